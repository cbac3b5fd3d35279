"""When rows raise and clear an alarm."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from softsense.columns import take
from softsense.engine.alarms import AlarmSetting
from softsense.errors import SoftsenseError
from softsense.records import Result
from support.alarms import BOILER, COAL, DAY, Disk, at, board, events, rows, story

NAN = np.nan


def test_a_sample_alarms_at_once_and_says_what_where_and_why():
    (change,) = board().observe(rows("coal", 0, "Unit 1", risk=0.8, risk_low=0.6, risk_high=0.9))
    assert (change.asset, change.alarm, change.state) == ("Unit 1", "slagging", "unacknowledged")
    assert (change.value, change.low, change.high, change.limit) == (0.8, 0.6, 0.9, 0.5)
    assert change.reason == "risk is 0.8 (90 % interval 0.6 to 0.9), above 0.5."
    assert (change.priority, change.message) == ("high", "Blow soot.")


def test_the_deadband_affects_only_clearing_and_a_blank_nothing():
    changes = board().observe(rows("coal", range(7), risk=[0.45, NAN, 0.51, 0.36, NAN, 0.6, 0.34]))
    assert story(changes) == [("raised", 2), ("cleared", 6)]


def test_a_tag_needs_a_minute_and_a_recovery_restarts_it():
    efficiency = np.full(200, 88.0)
    efficiency[50] = efficiency[150:] = 92
    changes = board().observe(rows("boiler", range(200), efficiency=efficiency))
    assert story(changes) == [("raised", 111), ("cleared", 150)]


def test_spikes_far_apart_do_not_add_up():
    efficiency = np.where(np.arange(3600) % 600 < 30, 88, 90.1)
    assert board().observe(rows("boiler", range(3600), efficiency=efficiency)) == []


def test_the_off_delay_restarts_when_the_value_comes_back():
    alarms = board({"name": "low_efficiency", "on_delay": 0, "off_delay": "20s"})
    changes = alarms.observe(rows("boiler", range(0, 70, 10), efficiency=[88, 92, 92, 88, 92, 92, 92]))
    assert story(changes) == [("raised", 0), ("cleared", 60)]


@pytest.mark.parametrize("step", [1, 30, 60])
@pytest.mark.parametrize("shape", ["alternating", "noisy", "slow"])
@pytest.mark.parametrize(
    ("model", "signal", "limit", "swing", "settings"),
    [
        ("boiler", "efficiency", 90, 0.3, []),
        ("coal", "risk", 0.5, 0.1, []),
        ("coal", "ash", 30, 1, [{"name": "mine", "signal": "ash", "above": 30}]),
        ("boiler", "load", 0, 0.5, [{"name": "mine", "signal": "load", "above": 0}]),
    ],
)
def test_an_hour_of_hovering_raises_one_alarm(step, shape, model, signal, limit, swing, settings):
    seconds = np.arange(0, 3600, step)
    wobble = {
        "alternating": (-1.0) ** np.arange(len(seconds)),
        "noisy": np.random.default_rng(1).uniform(-1, 1, len(seconds)),
        "slow": np.sin(seconds / 200 + 0.1),
    }[shape]
    assert events(board(*settings).observe(rows(model, seconds, **{signal: limit + swing * wobble}))) == [
        "raised"
    ]


def test_a_value_resting_inside_the_default_deadband_clears_after_an_hour():
    changes = board().observe(rows("boiler", [0, 60, 120, 3000, 3720], efficiency=[88, 88, 90.2, 90.2, 90.2]))
    assert story(changes) == [("raised", 60), ("cleared", 3720)]


def test_a_flag_clears_when_it_is_back_at_zero():
    alarms = board({"name": "flag", "signal": "load", "above": 0, "on_delay": 0})
    assert events(alarms.observe(rows("boiler", [0, 1], load=[1, 0]))) == ["raised", "cleared"]


def test_a_class_hovering_with_its_neighbour_raises_one_alarm():
    alarms = board({"name": "bad", "signal": "grade", "equals": "Severe"})
    changes = alarms.observe(rows("coal", range(5), grade=["severe", "medium", None, "severe", "slight"]))
    assert story(changes) == [("raised", 0), ("cleared", 4)]


@pytest.mark.parametrize(("chance", "fires"), [(0.1, True), (0.15, True), (0.17, False), (0.9, False)])
def test_probability_follows_the_interval(chance, fires):
    # The limit is one standard deviation away: a chance of 15.9 %.
    alarms = board({"name": "low_efficiency", "probability": chance, "on_delay": 0})
    result = rows("boiler", 0, efficiency=91, efficiency_low=91 - 1.645, efficiency_high=95)
    assert bool(alarms.observe(result)) == fires


def test_suppression_ends_an_alarm_and_its_delay_starts_afresh():
    alarms = board({"name": "low_efficiency", "suppress": {"signal": "load", "below": 100}})
    load = [50, 50, 200, 200, 50, 200, NAN]
    changes = alarms.observe(rows("boiler", range(0, 420, 60), efficiency=80, load=load))
    assert story(changes) == [("raised", 180), ("suppressed", 240), ("raised", 360)]
    assert changes[1].state == "normal"


def log(*beds, start=1000.0, step=0.25, **more):
    water_cut = np.concatenate([np.full(round(metres / abs(step)), value) for metres, value in beds])
    depth = start + step * np.arange(len(water_cut))
    return rows("well", np.zeros(len(depth)), water_cut=water_cut, depth=depth, **more)


@pytest.mark.parametrize(("step", "depths"), [(0.25, [1007, 1032.75]), (-0.25, [993, 967.25])])
def test_one_wet_zone_raises_one_alarm_logged_down_or_up(step, depths):
    beds = [(5, 0.1), (10, 0.95), (0.75, 0.2), (5, 0.9), (5, NAN), (5, 0.9), (5, 0.1)]
    changes = board().observe(log(*beds, step=step))
    assert events(changes) == ["raised", "cleared"]
    assert [change.depth for change in changes] == depths


@pytest.mark.parametrize(
    ("beds", "fires"),
    [
        ([(1.75, 0.9), (1, 0.1), (1.75, 0.9)], False),
        ([(1, 0.9), (1.5, NAN), (0.75, 0.9)], False),
        ([(1.5, 0.9), (0.5, NAN), (1.5, 0.9)], True),
        ([(1.5, 0.9), (20, NAN), (1.5, 0.9)], False),
    ],
)
def test_only_wet_reservoir_counts_as_thickness(beds, fires):
    assert bool(board().observe(log(*beds))) == fires


def test_a_new_pass_starts_afresh():
    alarms = board()
    assert alarms.observe(log((1.5, 0.9), pass_="main")) == []
    assert alarms.observe(log((1.5, 0.9), start=1001.5, pass_="repeat")) == []
    assert [c.depth for c in alarms.observe(log((1, 0.9), start=1003, pass_="repeat"))] == [1003.5]


def test_two_wet_depths_far_apart_are_no_interval():
    assert board().observe(rows("well", [0, 1], water_cut=0.9, depth=[1000, 1100])) == []


def test_a_reading_without_depth_is_judged_alone():
    assert events(board().observe(rows("well", [0, 1], water_cut=[0.9, 0.1]))) == ["raised", "cleared"]


@pytest.mark.parametrize("start", [-400 * DAY, -3600, 3 * DAY])
def test_history_neither_raises_nor_clears_in_any_simulated_time(start):
    seconds = start + np.array([0, -7 * DAY, -60, 100, 50, 200])
    changes = board().observe(rows("coal", seconds, received=0, risk=[0.1, 0.9, 0.9, 0.9, 0.1, 0.1]))
    assert story(changes) == [("raised", start + 100), ("cleared", start + 200)]


@pytest.mark.parametrize("stray", [DAY, 20 * DAY, 70 * 365 * DAY])
@pytest.mark.parametrize("start", [-400 * DAY, -100])
def test_a_stamp_in_the_future_blinds_no_asset(stray, start):
    result = rows("boiler", [start, stray, start + 10, start + 70], received=0, efficiency=[92, 92, 88, 88])
    assert story(board().observe(result)) == [("raised", start + 70)]


def test_two_models_with_one_default_alarm_keep_apart():
    alarms = board(models=[COAL, replace(COAL, name="other")])
    assert [c.alarm for c in alarms.observe(rows("coal", 0, risk=0.9))] == ["slagging"]
    assert alarms.observe(rows("other", 1, risk=0.1)) == []
    assert [c.alarm for c in alarms.observe(rows("other", 2, risk=0.9))] == ["other.slagging"]


def test_models_that_share_no_asset_both_keep_the_plain_name():
    models = [replace(COAL, covers="A".__eq__), replace(COAL, name="other", covers="B".__eq__)]
    assert [c.alarm for c in board(models=models).observe(rows("other", 0, "B", risk=0.9))] == ["slagging"]


def test_a_measurement_that_two_models_read_alarms_once_as_a_sample():
    alarms = board({"name": "ashy", "signal": "ash", "above": 30})
    assert alarms.observe(rows("boiler", [0, 100], ash=40)) == []
    assert story(alarms.observe(rows("coal", 0, ash=40))) == [("raised", 0)]


def test_settings_for_some_assets_override_the_general_ones():
    alarms = board(
        {"name": "slagging", "assets": ["B*"], "above": 0.9},
        {"name": "slagging", "assets": "C", "enabled": False},
        {"name": "slagging", "above": 0.7, "priority": "low"},
    )
    changes = alarms.observe(
        rows("coal", range(5), ["A", "A", "B1", "B2", "C"], risk=[0.6, 0.8, 0.8, 0.95, 1])
    )
    assert [(c.asset, c.limit, c.priority) for c in changes] == [("A", 0.7, "low"), ("B2", 0.9, "low")]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ({"name": "slaging", "above": 0.6}, "Did you mean 'slagging'"),
        ({"name": "x", "signal": "rsk", "above": 0.6}, "Did you mean 'risk'"),
        ({"name": "x", "signal": "risk"}, "no limit"),
        ({"name": "wet", "above": 80}, "between 0 and 1"),
        ({"name": "x", "signal": "grade", "above": 1}, "Use `equals`"),
        ({"name": "x", "signal": "risk", "equals": "high"}, "is a number"),
        ({"name": "wet", "probability": 0.9}, "interval"),
        ({"name": "wet", "on_delay": "1m"}, "thickness"),
        ({"name": "slagging", "thickness": 2}, "no log"),
        ({"name": "slagging", "model": "cole"}, "Did you mean 'coal'"),
        ({"name": "slagging", "suppress": {"signal": "load", "below": 1}}, "same row"),
        ({"name": "slagging", "below": 0.2}, "when risk is above 0.5. Give `above`.*name the `signal`"),
        ({"name": "x", "signal": "ash", "below": 500}, "between 0 and 80 %, not 500"),
        ({"name": "wet", "above": -1}, "between 0 and 1"),
        ({"name": "backlog", "above": 5}, "agent's own"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(setting, words):
    with pytest.raises(SoftsenseError, match=words):
        board(setting)


@pytest.mark.parametrize(
    "fields", [{"abov": 1}, {"above": 1, "below": 2}, {"above": NAN}, {"deadband": -1}, {"probability": 90}]
)
def test_a_malformed_table_is_refused(fields):
    with pytest.raises(ValidationError):
        AlarmSetting(name="x", **fields)


@given(st.integers(0, 10_000), st.sampled_from(["boiler", "well"]), st.sets(st.integers(1, 149), max_size=20))
def test_batching_and_restarts_change_nothing(seed, model, cuts):
    random = np.random.default_rng(seed)
    seconds = np.arange(150) * 20 + random.choice([0, -200, DAY, 900 * DAY], 150, p=[0.85, 0.09, 0.03, 0.03])
    result = rows(
        model,
        seconds,
        random.choice(["A", "B", "C"], 150),
        received=np.arange(150) * 20,
        efficiency=random.choice([88, 88, 88, 90.1, 93, NAN], 150),
        load=random.choice([50, 200], 150, p=[0.05, 0.95]),
        water_cut=random.choice([0.9, 0.9, 0.9, 0.78, 0.1, 0.1, NAN], 150),
        depth=np.arange(150) * 0.3,
        pass_=np.repeat(["main", "repeat"], 75),
    )
    settings = [
        {"name": "low_efficiency", "suppress": {"signal": "load", "below": 100}, "off_delay": 10},
        {"name": "wet", "thickness": 0.5},
        {"name": "idle", "signal": "load", "below": 100, "on_delay": 0, "assets": ["B"]},
    ]
    whole = board(*settings).observe(result)
    alarms, disk, pieces = board(*settings), Disk(), []
    for part in np.split(np.arange(150), sorted(cuts)):
        pieces += alarms.observe(Result(model, take(result.columns, part), model, take(result.context, part)))
        alarms = disk.restart(alarms, *settings) if part[0] % 2 else alarms
    assert whole
    assert pieces == whole


def test_the_clock_completes_the_delays_of_a_quiet_tag():
    alarms = board({"name": "low_efficiency", "off_delay": 30}, models=[BOILER])
    assert alarms.observe(rows("boiler", [-1000, -980], received=0, efficiency=[88, 87])) == []
    assert alarms.tick(int(at(39))) == []
    (raised,) = alarms.tick(int(at(40)))
    assert (story([raised]), raised.value) == ([("raised", -940)], 87)
    assert alarms.observe(rows("boiler", -900, received=80, efficiency=95)) + alarms.tick(int(at(109))) == []
    assert events(alarms.tick(int(at(110)))) == ["cleared"]


def test_the_clock_completes_no_delay_after_a_row_without_an_answer():
    alarms = board()
    assert alarms.observe(rows("boiler", [0, 1], efficiency=[88, NAN])) + alarms.tick(int(at(500))) == []


def test_a_corrected_sample_moves_the_alarm_only_while_it_is_the_newest():
    alarms, disk = board(), Disk()
    assert events(alarms.observe(rows("coal", [0, 100], risk=[0.1, 0.9]))) == ["raised"]
    assert alarms.observe(rows("coal", 0, received=200, risk=0.2)) == []
    alarms = disk.restart(alarms)
    assert alarms.observe(rows("coal", 100, received=300, risk=0.8)) == []
    cleared = alarms.observe(rows("coal", 100, received=400, risk=0.1))
    assert alarms.observe(rows("coal", 0, received=500, risk=0.9)) == []
    raised = alarms.observe(rows("coal", 100, received=600, risk=0.7))
    assert [(c.event, c.value) for c in cleared + raised] == [("cleared", 0.1), ("raised", 0.7)]
    assert at(100) < cleared[0].time < raised[0].time
