"""Slow inputs joined to fast ones, and models chained by name."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import softsense
from softsense import Input
from softsense.engine.crew import Assignment
from support.engine import T0, Bench, S, reading
from support.plugins import Boiler, Coal, Counter, Echo, Negative, Twice, Windows


def tags(at, temp=140, **more):
    return reading(at, flue_temp=temp, flue_o2=4, **more)


def test_tags_take_the_coal_as_of_their_own_time():
    bench = Bench(m=Boiler()).feed(
        reading(0, ash=10, sulfur=1), reading(100, ash=20), tags(-5), tags(50), tags(150)
    )
    assert bench.column("m", "a", "s", "age", "quality") == [
        (None, None, None, "missing ash"), (10, 1, 50, "good"), (20, None, 50, "good"),
    ]  # fmt: skip


def test_the_bunker_delays_a_coal():
    bench = Bench(m=Boiler(delay=3600)).feed(
        reading(-9000, ash=10), reading(0, ash=20), tags(3599), tags(3600)
    )
    assert bench.column("m", "a", "age") == [(10, 12599), (20, 3600)]


def test_a_late_analysis_revises_its_own_period_only():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), reading(25, ash=30), *map(tags, (5, 10, 20, 30)))
    bench.feed(reading(10, ash=20)).settle()
    assert bench.column("m", "a") == [10, 10, 10, 30]
    assert bench.column("m_revised", "time", "a", "revision") == [
        (T0 + 10 * S, 20, "1"),
        (T0 + 20 * S, 20, "1"),
    ]


def test_late_carbon_in_ash_revises_its_period():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), *map(tags, (5, 10, 20)), reading(8, fly_ash_carbon=3))
    assert bench.settle().column("m_revised", "time", "carbon_in_ash") == [(T0 + 10 * S, 3), (T0 + 20 * S, 3)]


def test_holds_end_by_age_and_by_null():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), tags(0))
    bench.feed(
        reading(60, flue_temp=1e2), reading(61, flue_temp=1e2), reading(62, flue_temp=1e2, flue_o2=None)
    )
    bench.settle().feed(tags(86_401), reading(90_000, ash=None), tags(90_001)).settle()
    assert bench.column("m", "quality") == [
        "good", "good", "stale flue_o2", "missing flue_o2", "stale ash", "missing ash",
    ]  # fmt: skip


def test_a_frozen_probe_gives_no_value_until_it_moves():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), *map(tags, range(0, 640, 20)), tags(640, temp=141))
    assert bench.column("m", "quality") == ["good"] * 30 + ["frozen flue_temp"] * 2 + ["good"]


@given(st.randoms())
def test_simultaneous_tags_give_one_row_in_whatever_order_they_come(random):
    bench = Bench(m=Boiler()).feed(reading(0, ash=10))
    for t in range(1, 9):
        parts = [reading(t, flue_temp=100 + t), reading(t, flue_o2=t), reading(t, fly_ash_carbon=t)]
        random.shuffle(parts)
        bench.feed(*parts, elapsed=0.4)
    assert bench.settle().column("m", "t", "o", "carbon_in_ash") == [(100 + t, t, t) for t in range(1, 9)]
    assert not bench.points["m_revised"]


def test_a_far_future_time_blinds_nothing():
    century = 100 * 365 * 86400
    bench = Bench(m=Boiler()).feed(
        reading(0, ash=10), reading(century, ash=50), tags(century, temp=400), tags(5)
    )
    assert bench.column("m", "t", "a") == [(400, 50), (140, 10)]


@given(
    st.lists(
        st.tuples(st.integers(1, 20), st.sampled_from([1.0] * 12 + [2.0, 9.0, None])), min_size=1, max_size=80
    )
)
def test_a_table_and_a_stream_agree_on_lags_means_and_frozen_probes(steps):
    seconds = np.cumsum([gap for gap, _ in steps])
    values = [value for _, value in steps]
    bench = Bench(m=Windows()).feed(*(reading(int(t), p=v) for t, v in zip(seconds, values, strict=True)))
    table = softsense.predict(Windows, {"time": T0 + seconds * S, "p": np.array(values, dtype=float)})
    assert bench.column("m", "quality") == table["quality"].tolist()
    for name in "abc":
        np.testing.assert_allclose(np.array(bench.column("m", name), dtype=float), table[name])


def test_a_lag_and_a_mean_are_what_they_say():
    rows = [reading(t, p=p) for t, p in ((0, 1), (10, 2), (20, 9), (30, 3), (45, 0))]
    assert Bench(m=Windows()).feed(*rows).column("m", "a", "b", "c")[-1] == (0, 2, 2)


def test_models_chain_by_name_and_a_measurement_wins():
    bench = Bench(second=Twice(), first=Assignment("first", Echo(), learn=False))
    bench.feed(reading(0, x=1), reading(1, x=1, y=5), reading(2, y=7))
    assert bench.column("second", "z", "predicted") == [(2, 1), (10, 0), (14, 0)]
    assert bench.column("first", "y") == [1, 1]
    assert not bench.points["model_health"]


def test_a_plugin_that_raises_costs_only_its_own_rows():
    bench = Bench(m=Echo(), other=Negative()).feed(*(reading(t, x=x) for t, x in enumerate((5, -1, 6, 7))))
    assert bench.column("m", "y") == [5, None, 6, 7]
    assert bench.column("m", "quality")[1] == "plugin error: RuntimeError: minus one"
    assert bench.column("other", "minus_x") == [-5, 1, -6, -7]
    assert bench.engine.crews.models[0].failures == 1


def test_assets_have_their_own_settings_and_models():
    bench = Bench(
        m=Assignment("m", Echo(), {"b": Echo(gain=10)}), only=Assignment("only", None, {"c": Negative()})
    ).feed(*(reading(0, asset=asset, x=2) for asset in "abc"))
    assert sorted(bench.column("m", "asset", "y")) == [("a", 2), ("b", 20), ("c", 2)]
    assert bench.column("only", "asset") == ["c"]


def test_a_label_is_learnt_once_after_its_row_by_its_own_asset():
    bench = Bench(m=Counter()).feed(
        reading(0, sample="A", x=1, total=5), reading(1, x=1), reading(1, asset="b", x=1),
        reading(0, sample="A", x=1, total=5), reading(2, x=1),
        reading(sample="A", total=6), reading(3, x=1),
        reading(sample="B", total=1), reading(4, sample="B", x=1), reading(5, x=1),
    )  # fmt: skip
    assert bench.column("m", "total") == [0, 5, 0, 5, 6, 6, 7]


class Sum(Counter):
    """Remembers the inputs of the last label."""

    inputs = (Input("u", hold=60), Input("v", hold=60))

    def learn(self, rows, labels):
        self._total = float(rows["u"][0] + rows["v"][0])


@pytest.mark.parametrize("order", list(permutations(["u", "v", "total"])))
def test_a_label_waits_for_the_tags_of_its_own_instant(order):
    bench = Bench(m=Sum())
    for t in (1, 2, 3):
        bench.feed(*(reading(t, **{name: 10 * t}) for name in order), elapsed=1.5)
    assert bench.column("m", "total") == [0, 20, 40]


def test_a_label_between_instants_is_learnt_before_the_next_and_again_if_its_own_is_corrected():
    bench = Bench(m=Sum()).feed(reading(0, u=1, v=1), reading(5, total=7), reading(10, u=2, v=2, total=7))
    bench.feed(reading(20, u=0, v=0), reading(10, u=2, v=3), reading(30, u=0, v=0))
    assert bench.column("m", "total") == [0, 2, 4, 5]


def test_a_lagging_gateways_first_results_are_no_revisions():
    bench = Bench(m=Boiler(), other=Windows()).feed(reading(0, ash=10))
    bench.feed(*map(tags, range(5))).settle().feed(*(reading(t, p=1) for t in range(5))).settle()
    assert bench.column("other", "a") == [1] * 5
    assert not bench.points["other_revised"] and not bench.points["m_revised"]


def test_tags_sent_a_column_at_a_time_give_first_values_that_corrections_replace():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), reading(1, flue_temp=140)).settle()
    bench.feed(reading(1, flue_o2=4)).settle().feed(reading(1, flue_o2=5)).settle()
    assert bench.column("m", "time", "quality") == [(T0 + S, "missing flue_o2"), (T0 + S + 1, "good")]
    assert bench.column("m_revised", "time", "o") == [(T0 + S + 1, 5)]


def test_a_sheet_of_late_analyses_revises_each_row_once():
    bench = Bench(m=Boiler()).feed(*(tags(t, temp=100 + t % 2) for t in range(12_000)))
    bench.feed(*(reading(1000 * n, ash=n + 1) for n in range(12))).settle()
    assert bench.column("m_revised", "a", "revision") == [(t // 1000 + 1, "1") for t in range(12_000)]


def test_backfill_does_not_push_out_todays_coal():
    bench = Bench(memory=100_000, m=Boiler()).feed(reading(-9000, ash=10), reading(0, ash=30))
    bench.feed(*(reading(t, ash=10) for t in range(-8000, -3000)), tags(1))
    assert bench.column("m", "a") == [30]


def test_a_model_that_is_added_answers_repeated_rows_once():
    rows = [reading(0, x=1, ash=10), tags(1)]
    bench = Bench(old=Echo(), boiler=Boiler()).feed(*rows)
    bench.assignments += [Assignment("new", Negative()), Assignment("second", Boiler())]
    bench.restart().feed(*rows, *rows).settle()
    assert {name: len(points) for name, points in bench.points.items()} == dict.fromkeys(
        ("old", "boiler", "new", "second"), 1
    )


def test_a_plugin_whose_state_cannot_be_stored_is_set_aside():
    class Unstorable(Counter):
        def snapshot(self):
            return {"total": object()} if self._total else super().snapshot()

    bench = Bench(m=Unstorable()).feed(reading(0, x=1, total=1))
    assert bench.engine.changes() == []
    assert "cannot be stored" in bench.feed(reading(1, x=1)).column("m", "quality")[1]


def test_an_estimate_from_the_last_sample_feeds_a_model_of_tags():
    class Fast(Twice):
        inputs = (Input("y"), Input("flue_temp"))

    bench = Bench(fast=Fast(), first=Echo()).feed(reading(0, x=3), reading(9, flue_temp=140))
    assert bench.column("fast", "z", "predicted") == [(6, 1)]


def test_a_sheets_row_of_oxides_does_not_end_the_coal():
    class Oxide(Negative):
        inputs = (Input("x", signal="sio2"),)

    bench = Bench(m=Boiler(), oxide=Oxide()).feed(
        reading(0, ash=10, sio2=None), reading(1, ash=None, sio2=50)
    )
    assert bench.feed(tags(2)).column("m", "a") == [10]


def test_a_mended_date_moves_the_sample():
    bench = Bench(m=Boiler(), coal=Coal()).feed(reading(1000, sample="A", moisture=9, ash=10))
    bench.feed(reading(-50_000, sample="B", moisture=9, ash=20), tags(1500), tags(2500))
    bench.feed(
        reading(2000, sample="B", moisture=9, ash=20), reading(0, sample="B", moisture=9, ash=20)
    ).settle()
    assert bench.column("m_revised", "time", "a") == [(T0 + 2500 * S, 20)]
    assert bench.column("coal_revised", "time") == [T0 + 2000 * S]


def test_an_alarm_follows_a_correction_of_the_newest_sample_only():
    bench = Bench(m=Echo()).feed(reading(-20, x=1), reading(-10, x=1), reading(-20, x=2e9))
    assert not bench.alarms
    bench.feed(reading(-10, x=2e9), reading(-10, x=1))
    assert [alarm.event for alarm in bench.alarms] == ["raised", "cleared"]
