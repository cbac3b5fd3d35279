"""Chromium on the page of a real agent. The plant and the well are synthetic."""

import csv
import io
import re
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.agent import COAL, COAL_MODEL, WELL_MODEL, Agent, Subscriber, publish
from support.page import request, view
from support.servers import Mosquitto, wait_for

expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)>"
FORMULA = "=A1"
IRON_RICH = {"sio2": 36, "al2o3": 18, "fe2o3": 33, "cao": 4, "mgo": 1}
NOW = int(time.time())
OWN_PLUGIN = """
from softsense import Input, Output, Plugin

class Pump(Plugin):
    inputs = (Input("head", "m", hold=600),)
    outputs = (Output("pressure", "<b>kPa</b>"),)

    def predict(self, rows):
        return {"pressure": rows["head"] * 10}
"""
MODELS = """
[[source]]
topic = "plant/{asset}/tags"
[[model]]
plugin = "slagging"
[[model]]
plugin = "boiler_efficiency"
settings = { o2_basis = "dry" }
[[model]]
plugin = "own_pump:Pump"
name = "pump"
"""


def messages():
    yield f"plant/{MARKUP}/coal", COAL | IRON_RICH
    yield "plant/unit-2/coal", COAL | IRON_RICH
    yield f"plant/{FORMULA}/coal", COAL
    yield "plant/retired/coal", COAL | {"time": "2020-01-01T00:00:00Z"}
    yield "plant/unit-1/coal", COAL | {"time": NOW - 600, "sample": "S1"}
    yield "plant/unit-1/coal", {"sample": "S1", "carbon": 63.21}
    for second in range(10):
        yield (
            "plant/unit-1/tags",
            {"time": NOW - 10 + second, "flue_temp": 130 + second, "air_temp": 25, "flue_o2": 4},
        )
        yield "plant/pump-1/tags", {"time": NOW - 10 + second, "head": 1 + second}
    yield "plant/unit-1/coal", MARKUP.encode()
    yield "field/well-1/log", sand(2000)


def sand(top):
    return [
        {"depth": top + step / 4, "resistivity": 40, "porosity": 0.24, "permeability": 300}
        for step in range(20)
    ]


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "own_pump.py").write_text(OWN_PLUGIN)
    with Mosquitto(folder / "mosquitto") as broker, pytest.MonkeyPatch.context() as patch:
        running = Agent(folder, broker, body=COAL_MODEL + WELL_MODEL + MODELS, web=True)
        running.broker = broker
        patch.setenv("PYTHONPROFILEIMPORTTIME", "1")  # puts each import in the log
        with running:
            patch.undo()
            assert "uvicorn" not in running.log
            publish(broker, messages())
            wait_for(lambda: len(view(running, "overview")["assets"]) == 7, what=lambda: running.log)
            yield running
            assert "Traceback" not in running.log


@pytest.fixture
def visit(agent, page):
    """Opens a view, and afterwards checks that it ran no markup, had no error and asked no other host."""
    faults, urls = [], []
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.on("request", lambda asked: urls.append(asked.url))
    yield lambda name: page.goto(f"{agent.url}/#{name}")
    assert not faults and not page.locator("img").count()
    assert all(url.startswith(agent.url) for url in urls)


def panel(page, title):
    return page.locator(".panel", has=page.get_by_role("heading", name=title, exact=True))


def drawn(chart, name):
    expect(chart.locator(".legendtext", has_text=name).first).to_be_attached()
    return chart.locator(".plot").first.evaluate(
        "(plot, name) => plot.data.find((t) => t.name.includes(name))", name
    )


def test_the_overview_puts_alarms_first_and_marks_what_is_stale(visit, page):
    visit("")
    names = page.locator(".card h2")
    expect(names).to_have_text([MARKUP, "unit-2", FORMULA, "pump-1", "retired", "unit-1", "well-1"])
    expect(page.locator(".card", has=page.locator(".flag.stale")).locator("h2")).to_have_text(["retired"])
    expect(page.locator(".card", has_text="pump-1").locator(".value")).to_have_text("100.0 <b>kPa</b>")
    assert not page.evaluate("'Plotly' in window")
    page.get_by_label("Find assets").press_sequentially("<IMG")
    expect(names).to_have_text([MARKUP])
    names.get_by_role("link").click()
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(panel(page, "Slagging").locator(".tile", has_text="Slagging class")).to_contain_text("severe")


def test_an_alarms_state_is_not_broken_within_a_word(visit, page):
    visit("")
    page.wait_for_selector("td.state")
    count_lines = """() => {
        const cell = document.querySelector("td.state");
        cell.textContent = "unacknowledged";
        cell.parentElement.querySelector(".plain").textContent = "a long reason ".repeat(30);
        const range = document.createRange();
        range.selectNodeContents(cell);
        return range.getClientRects().length;
    }"""
    assert page.evaluate(count_lines) == 1


def test_an_operator_acknowledges_shelves_and_unshelves(agent, visit, page):
    def do(action, note=None):
        alarm.get_by_role("button", name=action, exact=True).click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text(f"{MARKUP}: severe slagging")
        if note:
            dialog.get_by_label("Note").fill(note)
        return dialog

    visit("alarms")
    alarm = panel(page, "Standing").locator("tr", has_text=MARKUP)
    with Subscriber(agent.broker, "softsense/alarms/#") as told:
        dialog = do("Acknowledge", "<i>seen</i>")
        dialog.get_by_label("Your name").fill("<b>shift A</b>")
        dialog.get_by_role("button", name="Acknowledge").click()
        expect(alarm).to_contain_text("acknowledged by <b>shift A</b><i>seen</i>")

        dialog = do("Shelve", "blend changed")
        dialog.get_by_label("For").select_option("8 hours")
        dialog.get_by_role("button", name="Shelve").click()
        expect(alarm).to_contain_text("shelved by <b>shift A</b>, 8 h left")

        do("Unshelve").get_by_role("button", name="Unshelve").click()
        expect(alarm).to_contain_text("unacknowledged")
        events = ["unshelved", "shelved", "acknowledged", "raised"]
        changes = panel(page, "Latest changes").locator("tr", has_text=MARKUP)
        expect(changes.locator("[data-label=Event]")).to_have_text(events)
        wait_for(lambda: any(said["who"] == "<b>shift A</b>" for _, said, _ in told.messages))
    expect(panel(page, "Standing").locator("tr", has_text="unit-2")).to_contain_text("unacknowledged")


def test_the_boiler_view_shows_efficiency_its_band_and_losses_that_add_up(visit, page):
    visit("asset?asset=unit-1")
    boiler = panel(page, "Boiler efficiency")
    line, band = drawn(boiler, "Estimate"), drawn(boiler, "90 % interval")
    assert line["y"] == sorted(line["y"], reverse=True) and len(set(line["y"])) == 10
    assert min(filter(None, band["y"])) < line["y"][-1] < line["y"][0] < max(filter(None, band["y"]))
    expect(boiler.locator(".tile .value").first).to_have_text(f"{line['y'][-1]:.2f} %")
    losses = [float(text.removesuffix(" %")) for text in boiler.locator(".loss .value").all_inner_texts()]
    assert line["y"][-1] + sum(losses) == pytest.approx(100, abs=0.05)
    assert drawn(panel(page, "Coal elements"), "Laboratory")["y"] == [63.21]
    # The browser is in Shanghai, and the chart's axis must agree with the times beside it.
    local = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(NOW - 1 + 8 * 3600))
    expect(boiler.locator("header")).to_contain_text(local)
    assert boiler.locator(".plot").evaluate("(plot) => plot.layout.xaxis.range[1]")[:15] == local[:15]

    boiler.get_by_role("button", name="Dry gas").click()
    expect(boiler.locator(".ytitle")).to_have_text("Loss dry gas (%)")


def test_a_sample_shows_its_analysis_and_a_trend_its_alarm_limit(visit, page):
    visit("asset?asset=unit-2")
    elements, slagging = panel(page, "Coal elements"), panel(page, "Slagging")
    ash = elements.locator(".analysis .line", has_text="Ash")
    assert float(ash.locator(".value").inner_text().split()[0]) == COAL["ash"]
    ash.click()
    assert drawn(elements, "Value")["y"] == [COAL["ash"]]
    expect(elements.locator(".ytitle")).to_have_text("Ash (%)")
    slagging.get_by_role("button", name="Slagging risk").click()
    expect(slagging.locator(".legendtext", has_text="Severe slagging limit")).to_be_attached()
    assert slagging.locator(".plot").evaluate("(plot) => plot.layout.shapes.map((s) => s.y0)") == [0.5]


def test_a_users_own_plugin_has_a_view_and_a_trend(visit, page):
    visit("asset?asset=pump-1")
    assert drawn(panel(page, "Pump"), "Value")["y"] == list(range(10, 101, 10))
    expect(page.locator(".ytitle")).to_have_text("Pressure (<b>kPa</b>)")


def test_the_well_view_follows_the_tool(agent, visit, page):
    visit("asset?asset=well-1")
    plot = page.locator(".log-chart .plot")
    expect(plot).to_contain_text("Water cut (v/v)")
    assert set(plot.evaluate("(plot) => plot.data.find((t) => t.name === 'R deep').x")) == {40}
    tight = [row | {"porosity": 0.02, "permeability": 0.001} for row in sand(2010)]
    publish(agent.broker, [("field/well-1/log", sand(2005) + tight)])
    expect(page.locator("[data-label='Bottom (m)']")).to_have_text([re.compile(r"^2009\.[78]")])
    wait_for(lambda: plot.evaluate("(plot) => plot.layout.yaxis.range[0]") > 2014.7)
    page.set_viewport_size({"width": 1100, "height": 700})
    wait_for(lambda: 1000 < plot.locator(".main-svg").first.bounding_box()["width"] < 1100)


def test_model_health_and_sources(visit, page):
    visit("models")
    expect(page.locator("tr.chosen [data-label=Laboratory]")).to_have_text("63.21 %")
    assert drawn(page.locator(".laboratory-chart"), "Laboratory")["y"] == [63.21]
    page.get_by_role("link", name="Sources").click()
    expect(panel(page, "Latest rejects").locator("[data-label=Payload]")).to_have_text([MARKUP])
    expect(panel(page, "Sources").locator("[data-label=Rejected]")).to_have_text(["1", "0", "0"])

    with page.expect_download() as download:
        page.get_by_role("link", name="coal_elements", exact=True).click()
    rows = list(csv.DictReader(io.StringIO(Path(download.value.path()).read_text("utf-8-sig"))))
    assert download.value.suggested_filename == "coal_elements.csv"
    assert [row["asset"] for row in rows] == [MARKUP, "unit-2", f"'{FORMULA}", "retired", "unit-1"]
    assert rows[3]["time"] == "2020-01-01T00:00:00Z"
    assert float(rows[3]["ash"]) == COAL["ash"] and not any(":" in name for name in rows[3])


def test_every_view_fits_a_phone(visit, page):
    page.set_viewport_size({"width": 360, "height": 740})
    views = {"overview": ".card", "alarms": "td", "sources": "td", "models": ".main-svg"}
    for name, ready in (
        views | {"asset?asset=unit-1": ".loss", "asset?asset=well-1": ".log-chart .main-svg"}
    ).items():
        visit(name)
        expect(page.locator(f"main > .{name.partition('?')[0]} {ready}").first).to_be_attached()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, name


@pytest.mark.parametrize(
    "path",
    [
        "/api/overview?page=first",
        "/api/trend?asset=unit-1&model=nothing",
        "/api/trend?asset=unit-1&model=coal_elements&output=rank",
        "/api/trend?asset=nobody&model=coal_elements&output=carbon",
        "/history.csv?measurement=coal_element",
    ],
)
def test_a_bad_question_is_refused_in_words(agent, path):
    reply = request(agent, path)
    assert (
        reply.status in (400, 404) and reply.headers["content-type"].startswith("text/plain") and reply.text
    )


def test_showing_all_this_loads_no_heavy_library(agent):
    view(agent, "log", asset="well-1", model="water_cut")
    request(agent, "/history.csv?measurement=water_cut")
    assert [name for name in ("uvicorn", "plotly", "polars") if name in agent.log] == ["uvicorn"]


def test_a_long_overview_fills_in_as_it_is_scrolled(agent, visit, page):
    publish(agent.broker, [(f"plant/yard-{number}/coal", COAL) for number in range(1, 201)])
    visit("")
    last = page.locator(".card").last
    expect(last).to_have_text("yard-200")
    last.scroll_into_view_if_needed()
    expect(last.locator(".reading")).to_contain_text("Carbon")


def test_a_long_period_of_a_fast_model_is_drawn_from_its_means(agent):
    start = NOW // 300 * 300 - 3 * 3600
    publish(agent.broker, [("plant/pump-2/tags", [{"time": start + 150 * n, "head": n} for n in range(7)])])
    asked = {"asset": "pump-2", "model": "pump", "output": "pressure"}
    wait_for(lambda: view(agent, "asset", asset="pump-2")["models"])
    recent = view(agent, "trend", **asked)
    assert recent["line"][1] == [0, 10, 20, 30, 40, 50, 60]
    assert view(agent, "trend", **asked, known=recent["version"]) is None
    wait_for(lambda: view(agent, "trend", **asked, seconds=86400)["means"])
    assert view(agent, "trend", **asked, seconds=86400)["line"][1] == [5, 25, 45]


def test_a_correction_shows_and_the_page_rides_out_a_restart(agent, visit, page):
    visit("")
    card = page.locator(".card", has_text="retired")
    before = card.locator(".value").inner_text()
    publish(agent.broker, [("plant/retired/coal", COAL | {"ash": 20, "time": "2020-01-01T00:00:00Z"})])
    expect(card).to_contain_text("revised")
    after = card.locator(".value").inner_text()
    assert float(after.split()[0]) < float(before.split()[0]) - 5

    agent.kill()
    expect(page.get_by_role("status")).to_contain_text("No answer from the agent")
    expect(page.locator("body")).to_have_class("lost")
    agent.start()
    expect(page.get_by_role("status")).to_have_text("")
    expect(card.locator(".value")).to_have_text(after)
