"""The coal plugins behind the agent's own decoder and engine, fed by hand and by the plant simulator."""

import json
from datetime import UTC, datetime
from itertools import islice, takewhile

import numpy as np
import pytest
from pytest import approx

from softsense import SoftsenseError, check_plugin
from softsense.agent.setup import Setup
from softsense.columns import SECOND, concatenate
from softsense.records import Message
from softsense_plugins.boiler_efficiency import BoilerEfficiency
from softsense_plugins.coal_elements import CoalElements
from softsense_plugins.ignition import Ignition
from softsense_plugins.slagging import Slagging
from softsense_simulators import laboratory, plant

START = datetime(2027, 1, 4, tzinfo=UTC)
EPOCH = int(START.timestamp())
HOUR = 3600
DRY_COAL = {"moisture": 8, "ash": 12, "volatile_matter": 30}
WET_COAL = {"moisture": 30, "ash": 6, "volatile_matter": 30}


class Agent:
    def __init__(self, folder, models, more=""):
        tables = "".join(
            f'[[model]]\nplugin = "{name}"\nsettings = {{ {given} }}\n' for name, given in models.items()
        )
        sources = "".join(f'[[source]]\ntopic = "plant/{{asset}}/{kind}"\n' for kind in ("coal", "boiler"))
        (folder / "agent.toml").write_text(f'[mqtt]\nurl = "mqtt://127.0.0.1:1883"\n{sources}{tables}{more}')
        setup = Setup(folder / "agent.toml")
        self.engine, self.decoder = setup.engine(), setup.decoder()
        self.results, self.alarms = [], []

    def send(self, messages):
        readings, rejects = self.decoder.decode(
            [
                Message(topic, json.dumps(payload).encode(), int((EPOCH + seconds) * SECOND))
                for seconds, topic, payload in messages
            ]
        )
        outcome = self.engine.process(readings, elapsed=10)
        assert not rejects and not outcome.refused
        self.results += outcome.results
        self.alarms += outcome.alarms

    def table(self, measurement, asset="1"):
        found = concatenate([result.columns for result in self.results if result.measurement == measurement])
        rows = np.flatnonzero(found["asset"] == asset)
        rows = rows[np.argsort(found["time"][rows], kind="stable")]
        return {name: column[rows] for name, column in found.items()}


def coal(hours, analysis, arrives=None):
    return (
        (hours if arrives is None else arrives) * HOUR,
        "plant/1/coal",
        {"time": EPOCH + hours * HOUR, **analysis},
    )


def tags(minute, **changes):
    values = {
        "flue_temp": 135 + minute % 2 / 1000,
        "air_temp": 25,
        "flue_o2": 4 + minute % 2 / 10_000,
    } | changes
    sent = {name: value for name, value in values.items() if value is not None}
    return minute * 60, "plant/1/boiler", {"time": EPOCH + minute * 60, **sent}


@pytest.fixture
def boiler(tmp_path):
    return lambda settings="", alarm="": Agent(
        tmp_path, {"boiler_efficiency": 'o2_basis = "dry"' + settings}, alarm and f"[[alarm]]\n{alarm}"
    )


def test_a_coal_burns_after_its_time_in_the_bunker(boiler):
    agent = boiler(', bunker_delay = "2h", coal_hold = "10h"')
    agent.send([coal(0, DRY_COAL), tags(60), tags(180), coal(4, WET_COAL), tags(300), tags(420), tags(1200)])
    found = agent.table("boiler_efficiency")
    assert found["quality"].tolist() == ["missing moisture", "good", "good", "good", "stale moisture"]
    assert found["coal_age"][1:4].tolist() == [3, 5, 3]
    gross = found["efficiency_gross"]
    assert gross[1] == approx(gross[2]) and gross[3] < gross[2] - 2


def test_a_late_analysis_revises_its_period_and_alarms_no_one(boiler):
    agent = boiler(", target_efficiency = 94")
    agent.send([coal(0, DRY_COAL), *map(tags, range(0, 180, 10))])
    agent.send([coal(1, {"moisture": 10, "ash": 50, "volatile_matter": 18}, arrives=3)])
    first, revised = agent.table("boiler_efficiency"), agent.table("boiler_efficiency_revised")
    assert revised["time"].tolist() == first["time"][6:].tolist()
    assert (first["efficiency_gap"] < 1).all() and (revised["efficiency_gap"] > 1).all()
    assert not agent.alarms
    agent.send(map(tags, range(181, 185)))
    assert [alarm.alarm for alarm in agent.alarms] == ["low_efficiency"]


@pytest.mark.parametrize(
    ("reading", "reason", "minute"), [(4.2, "frozen flue_o2", 65), (None, "stale flue_o2", 20)]
)
def test_a_failed_probe_gives_no_efficiency(boiler, reading, reason, minute):
    agent = boiler()
    agent.send([coal(0, DRY_COAL), *map(tags, range(5)), *(tags(m, flue_o2=reading) for m in range(5, 80))])
    quality = agent.table("boiler_efficiency")["quality"]
    assert quality.tolist() == ["good"] * minute + [reason] * (80 - minute)


@pytest.mark.parametrize(
    ("settings", "later"),
    [
        ("", ["stale air_temp"] * 2),
        (', tag_hold = "12h"', ["good", "stale air_temp"]),
        (', holds = { air_temp = "1d" }', ["stale load"] * 2),
        (', tag_hold = "1d", holds = { load = "5h" }', ["good", "stale load"]),
    ],
)
def test_tags_sent_only_on_change_stand_as_long_as_the_user_says(boiler, settings, later):
    agent = boiler(", rated_load = 600" + settings)
    agent.send([coal(0, DRY_COAL), tags(0, load=500), tags(240, air_temp=None), tags(781, air_temp=None)])
    assert agent.table("boiler_efficiency")["quality"].tolist() == ["good", *later]


@pytest.mark.parametrize("target", ["", ", target_efficiency = 93"])
def test_low_efficiency_below_a_limit_watches_the_efficiency(boiler, target):
    agent = boiler(target, 'name = "low_efficiency"\nbelow = 92')
    agent.send([coal(0, DRY_COAL), *map(tags, range(5))])
    assert not agent.alarms
    agent.send(tags(minute, flue_temp=190) for minute in range(5, 10))
    assert [(a.alarm, a.signal, a.limit) for a in agent.alarms] == [("low_efficiency", "efficiency", 92)]


@pytest.mark.parametrize(
    ("alarm", "words"),
    [
        ('name = "weak"\nsignal = "net_cv"\nbelow = 5000', "For 5000 kcal/kg, write 20.93"),
        ('name = "weak"\nsignal = "net_cv"\nabove = 5000', "between 2 and 39"),
        ('name = "low_efficiency"\nbelow = 0.92', "write 92"),
        ('name = "low_efficiency"\nabove = 92', "efficiency_gap lies"),
        ('name = "airy"\nsignal = "flue_o2"\nabove = 0.06', "write 6"),
        ('name = "severe_slagging"\nbelow = 0.2', "name the `signal`"),
    ],
)
def test_a_limit_in_the_wrong_unit_is_refused(tmp_path, alarm, words):
    efficiency = 'o2_basis = "dry", target_efficiency = 93'
    with pytest.raises(SoftsenseError, match=words):
        Agent(
            tmp_path,
            {"heating_value": "", "slagging": "", "boiler_efficiency": efficiency},
            f"[[alarm]]\n{alarm}",
        )


def test_a_rule_may_watch_for_a_probe_beyond_its_range(boiler):
    agent = boiler(alarm='name = "in_air"\nsignal = "flue_o2"\nabove = 20')
    agent.send(tags(minute, flue_o2=20.9) for minute in range(3))
    assert [alarm.alarm for alarm in agent.alarms] == ["in_air"]


def test_the_alarm_follows_a_correction_of_the_newest_sample_only(tmp_path):
    agent, lean = Agent(tmp_path, {"ignition": ""}), DRY_COAL | {"volatile_matter": 8}
    for hour, analysis, arrives, events in [
        (0, DRY_COAL, 0, []),
        (1, lean, 1, ["raised"]),
        (0, DRY_COAL | {"ash": 13}, 2, []),
        (1, DRY_COAL, 3, ["cleared"]),
        (0, lean, 4, []),
    ]:
        agent.alarms = []
        agent.send([coal(hour, analysis, arrives)])
        assert [alarm.event for alarm in agent.alarms] == events


def test_a_lean_coal_hovering_at_the_limit_raises_one_alarm(tmp_path):
    agent = Agent(tmp_path, {"ignition": ""})
    volatiles = (30, 15.8, 16.2, 15.8, 16.2)  # the limit is at 16
    agent.send(coal(hour, DRY_COAL | {"volatile_matter": value}) for hour, value in enumerate(volatiles))
    assert [(alarm.alarm, alarm.event) for alarm in agent.alarms] == [("hard_ignition", "raised")]


def test_the_simulated_plant_tells_its_story_in_a_minute(tmp_path):
    efficiency = 'o2_basis = "wet", rated_load = 600, frozen_after = "10s"'
    models = {"coal_elements": "", "ignition": "", "slagging": "", "boiler_efficiency": efficiency}
    agent = Agent(tmp_path, models)
    story = plant.messages(1, START, ["1"], day=60, period=0.5)
    agent.send(takewhile(lambda message: message[0] < 60, story))
    assert [(alarm.alarm, alarm.event) for alarm in agent.alarms] == [
        ("severe_slagging", "raised"),
        ("severe_slagging", "cleared"),
    ]
    assert "learnt" in agent.table("model_health")["status"]
    found = agent.table("boiler_efficiency")
    assert set(found["quality"]) == {"good", "low load"}
    assert 92 < np.nanmin(found["efficiency"]) < np.nanmax(found["efficiency"]) < 96
    assert "measured" in agent.table("boiler_efficiency_revised")["coal_source"]


@pytest.mark.parametrize("simulator", [laboratory, plant])
def test_simulators_are_seeded_and_in_order(simulator):
    first, again, other = (list(islice(simulator.messages(seed, START), 300)) for seed in (1, 1, 2))
    assert first == again != other
    assert np.all(np.diff([seconds for seconds, _, _ in first]) >= 0)


@pytest.mark.parametrize(
    "plugin",
    [
        CoalElements(),
        Ignition(),
        Slagging(),
        BoilerEfficiency(
            o2_basis="wet", rated_load=600, target_efficiency=93, target_flue_o2=3, fuel_price=3
        ),
        BoilerEfficiency(o2_basis="dry", method="short"),
    ],
    ids=lambda plugin: type(plugin).__name__,
)
def test_the_contract(plugin):
    check_plugin(plugin)
