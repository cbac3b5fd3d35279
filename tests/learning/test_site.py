"""Learning in service, on a synthetic site whose truth is known."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import PrivateAttr

from softsense import Input, Output, Plugin, Rows, SoftsenseError
from softsense.learning.site import Label, SiteLearning
from softsense.packing import pack, unpack


class Line(Plugin):
    gain: float = 2.0
    note: str = ""
    inputs = (Input("x"),)
    outputs = (Output("y", interval=True, valid=(0, 100)), Output("high", text=True))

    def predict(self, rows):
        y = 40 + self.gain * rows["x"]
        quality = np.where(rows["x"] < -5, "idle", "good").astype(object)
        return {"y": y, "y_low": y - 1, "y_high": y + 1, "quality": quality}

    def derive(self, rows, estimates):
        return {"high": np.where(estimates["y"] > 42, "yes", "no")}


class Averager(Plugin):
    """Answers with the mean of its labels."""

    inputs = (Input("x"),)
    outputs = (Output("y", valid=(0, 100)),)
    _seen: list = PrivateAttr(default_factory=list)

    def predict(self, rows):
        if not self._seen:
            return {"quality": np.full(rows.size, "no labels yet")}
        return {"y": np.full(rows.size, np.mean(self._seen))}

    def learn(self, rows, labels):
        self._seen.append(float(labels["y"][0]))
        if rows["x"][0] == 13:
            raise RuntimeError("unlucky")

    def snapshot(self):
        return {"seen": self._seen}

    def restore(self, state):
        self._seen = state["seen"]


class Site:
    def __init__(self, plugin=None):
        self.plugin = plugin or Line()
        self.learning = SiteLearning(self.plugin, self.plugin.outputs, self.plugin.outputs[:1])
        self.now, self.stored = 0, {}

    def tell(self, x, y, asset="a", key=None, predicted_at=None):
        self.now += 1
        key = self.now if key is None else key
        rows, values = Rows({"x": np.array([float(x)])}, 1), {"y": np.array([float(y)])}
        reports = self.learning.learn(Label(asset, key, key, predicted_at or key, self.now, rows, values))
        return reports[0] if reports else None

    def teach(self, count, offset=0.0, gain=2.0, noise=0.2, seed=0, asset="a"):
        random = np.random.default_rng(seed)
        xs = random.normal(size=count)
        return [self.tell(x, 40 + gain * x + offset + random.normal(0, noise), asset) for x in xs]

    def ask(self, x=0.0, asset="a"):
        rows = Rows({"x": np.array([x]), "asset": np.array([asset], dtype=object)}, 1)
        return {name: column[0] for name, column in self.learning.predict(rows).items()}

    def save(self):
        self.stored |= {asset: pack(state) for asset, state in self.learning.changes().items()}
        return self.stored

    def restarted(self, plugin=None):
        other = Site(plugin or self.plugin)
        other.now, other.stored = self.now, dict(self.save())
        for asset, data in self.stored.items():
            other.learning.restore(asset, unpack(data))
        return other


def test_it_learns_an_offset_and_a_slope_for_that_asset_alone():
    site = Site()
    site.teach(60, offset=3, gain=2.5)
    assert site.ask(0.0)["y"] == pytest.approx(43, abs=0.15)
    assert site.ask(1.0)["y"] == pytest.approx(45.5, abs=0.2)
    assert site.ask(0.0)["high"] == "yes"
    assert site.ask(0.0, "b") == {"y": 40, "y_low": 39, "y_high": 41, "quality": "good", "high": "no"}


def test_interleaved_assets_get_what_they_would_get_alone():
    site = Site()
    for number in range(20):
        site.teach(3, offset=number / 10, asset=f"u{number}")
    site.learning.reset("u3")
    site.teach(3, offset=-2, asset="")
    assets = np.array([f"u{number % 25}" for number in range(60)] + [None, ""], dtype=object)
    xs = np.linspace(-2, 2, len(assets))
    together = site.learning.predict(Rows({"x": xs, "asset": assets}, len(xs)))
    for name in ("y", "y_low", "y_high"):
        assert together[name] == pytest.approx(
            [site.ask(x, a or "")[name] for x, a in zip(xs, assets, strict=True)]
        )
    assert together["y"][3] == 40 + 2 * xs[3]
    assert site.learning.predict(Rows({"x": np.zeros(1)}, 1))["y"][0] == pytest.approx(38, abs=0.4)


@pytest.mark.parametrize(("typed", "status"), [(4310, "impossible"), (np.inf, "impossible"), (34.1, "held")])
def test_a_slip_changes_nothing(typed, status):
    site = Site()
    site.teach(30, offset=3)
    before = site.ask()
    assert site.tell(0, typed)["status"] == status
    assert site.ask() == before


@pytest.mark.parametrize("typed", [4.3, 36.0])
def test_a_slip_in_the_very_first_label_is_found_out(typed):
    site = Site()
    site.tell(0, typed)
    site.teach(5, offset=3)
    assert site.ask()["y"] == pytest.approx(43, abs=0.3)
    assert site.learning.export("a")["labels"][0]["status"] == {"y": "held"}


def test_a_true_change_is_followed_and_unlike_slips_are_not():
    site = Site()
    site.teach(40)
    assert {site.tell(0, y)["status"] for y in (4.0, 30.0, 14.0, 60.0)} == {"held"}
    site.teach(3)
    assert [report["status"] for report in site.teach(4, offset=6)] == ["held", "held", "followed", "learnt"]
    assert site.ask()["y"] == pytest.approx(46, abs=0.3)


def test_intervals_keep_their_coverage_as_the_site_drifts_and_grows_noisy():
    site, random, covered = Site(), np.random.default_rng(1), []
    for step in range(500):
        x = random.normal()
        y = 40 + 2 * x + step / 50 + random.normal(0, 0.1 if step < 200 else 0.8)
        answer = site.ask(x)
        covered.append(answer["y_low"] <= y <= answer["y_high"])
        site.tell(x, y)
    assert 0.85 <= np.mean(covered) <= 0.95
    assert 0.85 <= np.mean(covered[300:]) <= 0.95


def test_the_shipped_model_answers_when_it_does_better():
    site = Site()
    reports = [site.tell(0, 40 + error) for error in [0.8, -0.8] * 5]
    assert reports[-1]["answering"] == "shipped"
    assert site.ask()["y"] == 40
    assert site.teach(25, offset=1.5)[-1]["answering"] == "adapted"


@pytest.mark.parametrize("plugin", [Line(), Averager()])
@pytest.mark.parametrize("wrong", [41.0, 14.0, 4300.0])
def test_a_correction_leaves_what_the_right_value_would_have(plugin, wrong):
    sites = Site(plugin), Site(plugin)
    for site, value in zip(sites, (wrong, 41.5), strict=True):
        site.teach(15, offset=1, gain=0)
        site.tell(0.0, value, key=1000, predicted_at=16)
        site.teach(8, offset=1, gain=0, seed=1)
    assert sites[0].tell(0.0, 41.5, key=1000, predicted_at=16)["status"] == "corrected"
    assert sites[0].ask()["y"] == pytest.approx(sites[1].ask()["y"], abs=1e-12)


def test_a_label_sent_again_or_withdrawn():
    site, without = Site(), Site()
    site.teach(5, offset=1)
    without.teach(5, offset=1)
    site.tell(0, 41.6, key=6)
    before = site.ask()
    assert site.tell(0, 41.6, key=6) is None
    assert site.ask() == before
    site.tell(0, np.nan, key=6)
    assert site.ask() == without.ask() != before


@pytest.mark.parametrize("plugin", [Line(), Averager()])
def test_a_late_label_is_scored_against_what_was_published(plugin):
    site = Site(plugin)
    site.teach(6, offset=1)
    published = site.ask(0.5)
    site.now += 1
    predicted_at = site.now
    site.teach(10, offset=1.6, seed=1)
    assert site.ask(0.5)["y"] != published["y"]
    report = site.tell(0.5, 42.0, key=predicted_at)
    assert report["predicted"] == pytest.approx(published["y"], abs=1e-12)
    assert report.get("low") == pytest.approx(published.get("y_low"))


def test_running_figures_are_those_of_the_published_estimates():
    reports = Site().teach(30, offset=2)
    errors = np.array([report["predicted"] - report["measured"] for report in reports])
    inside = [report["low"] <= report["measured"] <= report["high"] for report in reports]
    assert reports[-1]["mae"] == pytest.approx(np.abs(errors).mean())
    assert reports[-1]["bias"] == pytest.approx(errors.mean())
    assert reports[-1]["coverage"] == pytest.approx(np.mean(inside))
    assert reports[-1]["drift"] == pytest.approx(2, abs=0.2) == reports[-1]["shipped_mae"]


def test_drifting_means_that_the_answers_miss_and_not_that_the_site_differs():
    site = Site()
    settled = site.teach(60, offset=3) + site.teach(30, offset=9, seed=1)
    assert not any(report["drifting"] for report in settled)
    site.learning.freeze("a", True)
    assert [report["drifting"] for report in site.teach(5, offset=5)] == [0, 0, 0, 1, 1]
    site.learning.freeze("a", False)
    flags = [report["drifting"] for report in site.teach(40, offset=5)]
    assert flags == sorted(flags, reverse=True)
    assert (flags[5], flags[-1]) == (1, 0)


def test_state_from_a_newer_version_is_refused():
    site = Site()
    site.teach(2)
    state = unpack(site.save()["a"])
    state["layout"]["version"] += 1
    with pytest.raises(SoftsenseError, match="newer softsense"):
        Site().learning.restore("a", state)


def test_a_row_without_an_answer_teaches_nothing():
    site = Site()
    assert site.tell(-6, 30)["status"] == "no estimate"
    assert site.ask()["y"] == 40


@pytest.mark.parametrize("plugin", [Line(), Averager()])
def test_freezing_thawing_and_resetting(plugin):
    site = Site(plugin)
    site.teach(10, offset=1, gain=0)
    before = site.ask()
    site.learning.freeze("a", True)
    site = site.restarted()
    assert {report["status"] for report in site.teach(10, offset=5)} == {"frozen"}
    site.tell(0, 41.3, key=10)
    assert site.ask() == before
    site.learning.freeze("a", False)
    assert 0 < abs(site.ask()["y"] - before["y"]) < 1
    assert len(json.loads(json.dumps(site.learning.export("a"), allow_nan=False))["labels"]) == 20
    site.learning.reset("a")
    assert site.learning.changes() == {"a": None}
    assert site.ask() == Site(plugin).ask()


LABELS = st.tuples(
    st.sampled_from([-6.0, -1.0, 0.0, 0.3, 2.0, 1e300]),
    st.sampled_from([41.0, 41.2, 43.0, 50.0, 50.1, 4.1, 4100.0, np.nan]),
    st.sampled_from("ab"),
    st.integers(1, 12),
)


@pytest.mark.parametrize("plugin", [Line(), Averager()])
@settings(max_examples=25, deadline=None, derandomize=True)
@given(labels=st.lists(LABELS, min_size=1, max_size=25))
def test_restarting_after_every_label_changes_nothing(plugin, labels):
    steady, killed = Site(plugin), Site(plugin)
    for label in labels:
        assert killed.tell(*label) == steady.tell(*label)
        killed = killed.restarted()
        assert killed.ask(0.5) == steady.ask(0.5)
        assert 0 <= steady.ask(0.5).get("y", 0) <= 100
    assert killed.save() == steady.save()


@pytest.mark.parametrize("plugin", [Line(), Averager()])
def test_state_is_bounded_and_old_labels_are_not_learnt_twice(plugin):
    site = Site(plugin)
    site.teach(260, offset=1)
    twin = site.restarted()
    for each in (site, twin):
        each.teach(100, offset=1, seed=1)
    assert twin.save() == site.save()
    assert len(site.learning.export("a")["labels"]) <= 250
    assert len(site.save()["a"]) < 100_000
    before = site.ask()
    assert site.tell(0, 41, key=3)["status"] == "too old"
    assert site.ask() == before
    site.tell(0, 41.1, key=400, predicted_at=360)
    site.tell(0, np.nan, key=400)
    assert site.ask() == before


def test_a_changed_model_learns_the_kept_labels_again():
    site = Site()
    site.teach(40, offset=3)
    assert site.restarted(Line(note="harmless")).learning.changes() == {}
    rebuilt, fresh = site.restarted(Line(gain=3.0)), Site(Line(gain=3.0))
    fresh.teach(40, offset=3)
    assert rebuilt.ask(1.0) == fresh.ask(1.0)
    assert rebuilt.ask(1.0)["y"] == pytest.approx(45, abs=0.2)


def test_state_for_other_inputs_is_discarded():
    class Other(Line):
        inputs = (Input("x", delay=60),)

    site = Site()
    site.teach(10, offset=3)
    assert site.restarted(Other()).ask()["y"] == 40


def test_a_plugin_that_learns_is_copied_for_each_asset_and_spared_slips():
    site = Site(Averager())
    values = [41.0, 42.0, 40.0, 41.5, 40.5, 41.0, 42.5, 39.5]
    for value in (*values, 4.1):
        site.tell(0, value)
    site.tell(0, 20, "b")
    rows = Rows({"x": np.zeros(4), "asset": np.array(["b", "c", "a", "b"], dtype=object)}, 4)
    found = site.learning.predict(rows)
    np.testing.assert_allclose(found["y"], [20, np.nan, np.mean(values), 20])
    assert found["quality"].tolist() == ["good", "no labels yet", "good", "good"]
    assert site.plugin.snapshot() == {"seen": []}


def test_a_lesson_on_which_the_plugin_fails_is_undone():
    site = Site(Averager())
    site.tell(0, 40)
    with pytest.raises(RuntimeError):
        site.tell(13, 41)
    site.tell(0, 42)
    assert site.ask()["y"] == 41
