import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from softsense.columns import NO_TIME, SECOND, concatenate, take, texts
from softsense.web.log_plot import log_figure, log_layout, write_report
from softsense.web.report_page import literal_figure
from softsense.web.series_plot import series_figure
from softsense.web.thinning import BINS, Thinner
from support.beds import bedded_log
from support.command import softsense
from support.data import data_file

MARKUP = '</script><img src=x onerror="document.title=1"><a href="x">link</a> & <b>'


def trace(figure, name):
    return next(each for each in figure.data if each.name == name)


def axis(figure, name):
    return figure.layout["xaxis" + trace(figure, name).xaxis[1:]]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, path):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.goto(path.as_uri())
    page.wait_for_selector(".main-svg")
    assert not faults
    return page


def test_the_volve_report_draws_its_tracks_offline(browser, tmp_path):
    fluids = ("rw=0.021", "m=1.79", "n=2.45", "oil_viscosity=0.61", "water_viscosity=0.32")
    options = [word for setting in fluids for word in ("--set", setting)]
    source = data_file("wells/volve_15-9-19-A.las")
    assert (
        softsense("predict", "water_cut", source, *options, "--report", tmp_path / "r.html").returncode == 0
    )
    page = opened(browser, tmp_path / "r.html")
    shown = set(page.locator("svg text").all_text_contents())
    assert {
        "Depth (m)",
        "R deep (Ω·m)",
        "Sw (v/v)",
        "krw",
        "kro",
        "Water cut (v/v)",
        "90 % interval",
    } <= shown
    shallow, deep = (
        page.locator(f".ytick text:text-is('{depth}')").bounding_box()["y"] for depth in (3600, 4000)
    )
    assert shallow < deep


def test_users_text_stays_text(browser, tmp_path):
    rows = bedded_log(3, asset=MARKUP)
    rows[MARKUP] = rows["tool_x"]
    words = {name: texts(1, MARKUP) for name in ("asset", "layer", "zone", "layer_class")}
    interval = words | {"top": np.array([1001.0]), "bottom": np.array([1003.0])}
    write_report(tmp_path / "r.html", MARKUP, rows, interval, interval)
    page = opened(browser, tmp_path / "r.html")
    assert page.title() == MARKUP
    assert page.locator("img, b, svg a").count() == 0
    assert page.locator("svg text").all_text_contents().count(MARKUP) >= 3


def test_the_plain_layout_is_escaped_as_the_figure_is():
    plain = literal_figure(log_layout({"depth": np.arange(3.0), "<b>": np.arange(3.0)}))
    assert plain["data"][0]["name"] == "&lt;b&gt;"


def test_scales_are_the_usual_ones_until_the_data_leave_them():
    rows = bedded_log(5) | {"gamma_ray": bedded_log(5)["tool_x"]}
    figure = log_figure(take(rows, slice(None, None, -1)))
    assert figure.layout.yaxis.range[0] > figure.layout.yaxis.range[1]
    assert axis(figure, "R deep").type == "log"
    assert 10 ** np.array(axis(figure, "R deep").range) == pytest.approx([0.2, 2000])
    assert axis(figure, "GR").range == (0, 150)
    assert axis(log_figure(rows | {"gamma_ray": 30 * rows["tool_x"]}), "GR").range == (0, 300)
    assert trace(figure, "tool_x").x.tolist() == rows["tool_x"].tolist()


def test_a_long_log_is_thinned_and_keeps_its_spikes():
    depth = 0.01 * np.arange(500_000)
    gamma_ray = 60 + np.sin(depth * 40)
    gamma_ray[[123_457, 400_001]] = 900, 1
    drawn = trace(log_figure({"depth": depth, "gamma_ray": gamma_ray}), "GR")
    assert len(drawn.x) < 2 * BINS + 10
    assert (drawn.y[drawn.x.argmax()], drawn.y[drawn.x.argmin()]) == (depth[123_457], depth[400_001])


@settings(max_examples=30)
@given(st.integers(0, 999), st.sampled_from([1, 2, 50, 20_000]), st.sampled_from([0, 0.3, 0.999, 1]))
def test_thinning_keeps_extremes_and_invents_nothing(seed, size, nulls):
    random = np.random.default_rng(seed)
    depth, values = np.cumsum(random.exponential(size=size)), random.normal(size=size)
    values[random.random(size) < nulls] = np.nan
    known, thinner = values[~np.isnan(values)], Thinner(depth)
    for places, kept in (thinner.line(values), thinner.band(values, values)):
        assert len(places) == len(kept)
        kept = kept[~np.isnan(kept)]
        assert np.isin(kept, known).all()
        assert (kept.min(initial=9), kept.max(initial=-9)) == (known.min(initial=9), known.max(initial=-9))


def test_no_line_crosses_a_gap_or_a_null():
    depth = np.array([0, 1, 2, 3, 4, 50, 51.0])
    np.testing.assert_equal(
        Thinner(depth).line(np.array([1, 1, np.nan, 2, 2, 3, 3]))[0], [0, 1, np.nan, 3, 4, np.nan, 50, 51]
    )


def test_each_well_and_pass_has_its_own_plot_and_layers(tmp_path):
    logs = [bedded_log(2, asset=asset) for asset in "AAB"]
    rows = concatenate(
        [log | {"pass": texts(len(log["depth"]), name)} for log, name in zip(logs, "121", strict=True)]
    )
    layers = {
        "asset": texts(1, "B"),
        "pass": texts(1, "1"),
        "top": np.array([1000.25]),
        "bottom": np.array([1001.0]),
    }
    write_report(tmp_path / "r.html", "wells", rows, layers)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    before, _, after = page.partition("<h2>B, pass 1</h2>")
    assert "<h2>A, pass 1</h2>" in before
    assert "<h2>A, pass 2</h2>" in before
    assert "<h2>Layers</h2>" not in before
    assert ">1000.25</td>" in after


@pytest.mark.parametrize(
    ("time", "kind"), [(SECOND * np.array([9, 5, 7]), "date"), (np.full(3, NO_TIME), "linear")]
)
def test_results_without_depth_are_drawn_with_bands_against_time_or_row(time, kind):
    carbon = np.array([60.0, 62, 61])
    rows = {"time": time, "carbon": carbon, "carbon_low": carbon - 1, "carbon_high": carbon + 1}
    figure = series_figure(rows, ["carbon"], {})
    assert (figure.layout.xaxis.type, figure.layout.yaxis.title.text) == (kind, "carbon (%)")
    assert trace(figure, "carbon").y.tolist() == ([62, 61, 60] if kind == "date" else [60, 62, 61])
    assert np.nanmax(trace(figure, "90 % interval").y) == 63


def test_nothing_to_draw_is_said_and_is_no_error(tmp_path):
    assert not log_figure({}).data
    assert not log_figure({"depth": np.ones(1), "sw": np.full(1, np.nan)}).data
    write_report(tmp_path / "r.html", "empty", {"carbon": np.full(2, np.nan)})
    assert "No row has a number" in (tmp_path / "r.html").read_text(encoding="utf-8")
