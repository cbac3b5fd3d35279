"""Acknowledging, shelving, silence, the agent's own alarms, and restarts."""

import numpy as np
import pytest

from softsense.engine.alarms import as_result
from softsense.errors import SoftsenseError
from support.alarms import BOILER, DAY, Disk, at, board, events, rows, story


def now(seconds):
    return int(at(seconds))


def states(changes):
    return [change.state for change in changes]


def slagging():
    alarms = board()
    alarms.observe(rows("coal", 0, risk=0.9))
    return alarms


def test_an_acknowledged_alarm_leaves_the_list_when_it_clears():
    alarms = slagging()
    (change,) = alarms.acknowledge("A", "slagging", "shift B", now(1), "blending")
    assert (change.state, change.who, change.note, change.value) == (
        "acknowledged",
        "shift B",
        "blending",
        0.9,
    )
    assert alarms.acknowledge("A", "slagging", "shift C", now(2)) == []
    assert states(alarms.observe(rows("coal", 3, risk=0.1))) == ["normal"]
    assert alarms.standing() == []


def test_an_unseen_alarm_is_normal_when_clear_but_stays_listed():
    alarms = slagging()
    assert states(alarms.observe(rows("coal", 1, risk=0.1))) == ["normal"]
    assert [(a["state"], a["acknowledged"]) for a in alarms.standing()] == [("normal", False)]
    assert states(alarms.acknowledge("A", "slagging", "shift B", now(2))) == ["normal"]
    assert alarms.standing() == []


@pytest.mark.parametrize(("risk", "after"), [(0.9, "unacknowledged"), (0.1, "normal")])
def test_a_shelved_alarm_is_followed_in_silence_until_its_time_is_up(risk, after):
    alarms = slagging()
    assert states(alarms.shelve("A", "slagging", "shift B", now(1), 600)) == ["shelved"]
    assert alarms.observe(rows("coal", [2, 3, 4], risk=[0.1, 0.9, risk])) == []
    alarms = Disk().restart(alarms)
    assert alarms.tick(now(600)) == []
    assert states(alarms.tick(now(601))) == [after]
    assert alarms.tick(now(602)) == []


def test_shelving_can_be_undone():
    alarms = slagging()
    alarms.shelve("A", "slagging", "shift B", now(1), 600)
    assert states(alarms.unshelve("A", "slagging", "shift C", now(2))) == ["unacknowledged"]
    assert alarms.tick(now(700)) == []


@pytest.mark.parametrize(("risk", "after"), [(0.9, "unacknowledged"), (0.1, "normal")])
def test_an_alarm_can_be_shelved_before_it_is_raised(risk, after):
    alarms = slagging()
    alarms.observe(rows("coal", 0, "B", risk=0.1))
    for name in ("slagging", "silent_source"):
        assert states(alarms.shelve("B", name, "shift B", now(1), 600)) == ["shelved"]
    alarms = Disk().restart(alarms)
    assert alarms.tick(now(2)) == alarms.observe(rows("coal", 3, "B", risk=risk)) == []
    assert {c.alarm: c.state for c in alarms.tick(now(601))} == {"slagging": after, "silent_source": "normal"}


def test_mistakes_name_their_cure():
    with pytest.raises(SoftsenseError, match="asset named 'Z'"):
        slagging().shelve("Z", "slagging", "shift B", now(1), 600)
    with pytest.raises(SoftsenseError, match=r"no alarm 'dry'.*It has: .*wet"):
        slagging().shelve("A", "dry", "shift B", now(1), 600)
    with pytest.raises(SoftsenseError, match="not standing"):
        slagging().acknowledge("A", "wet", "shift B", now(1))
    with pytest.raises(SoftsenseError, match="Did you mean 'slagging'"):
        slagging().acknowledge("A", "slaging", "shift B", now(1))
    with pytest.raises(SoftsenseError, match="enabled = false"):
        slagging().shelve("A", "slagging", "shift B", now(1), float("inf"))


def test_points_never_collide_and_fields_keep_one_type():
    alarms = board({"name": "bad", "signal": "grade", "equals": "severe"})
    changes = alarms.observe(rows("coal", [5, 5], risk=[0.9, 0.1], grade="severe"))
    changes += Disk().restart(alarms).observe(rows("coal", 5, risk=0.9))
    points = as_result(changes).columns
    assert (points["time"][points["alarm"] == "slagging"] - now(5)).tolist() == [0, 1, 2]
    np.testing.assert_array_equal(points["value"], [0.9, np.nan, 0.1, 0.9])
    assert points["value_text"].tolist() == [None, "severe", None, None]


def test_a_restart_in_mid_delay_neither_loses_nor_repeats_and_downtime_does_not_count():
    alarms, disk = board(), Disk()
    assert alarms.observe(rows("boiler", 0, efficiency=88)) + alarms.tick(now(40)) == []
    alarms = disk.restart(alarms)
    assert alarms.tick(now(1000)) + alarms.tick(now(1019)) == []
    assert events(alarms.tick(now(1020))) == ["raised"]
    alarms = disk.restart(alarms)
    assert alarms.tick(now(2000)) + alarms.observe(rows("boiler", [2000, 2100], efficiency=88)) == []
    assert [alarm["state"] for alarm in alarms.standing()] == ["unacknowledged"]


def test_only_what_changed_is_stored_again():
    alarms = board()
    assets = [f"unit {number}" for number in range(1000)]
    alarms.observe(rows("coal", np.zeros(1000), assets, risk=0.9))
    assert len(alarms.changes()) > 1000
    assert alarms.changes() == {}
    alarms.observe(rows("coal", 1, "unit 500", risk=0.1))
    assert len(alarms.changes()) == 2


@pytest.mark.parametrize(
    ("settings", "options"), [([{"name": "slagging", "enabled": False}], {}), ([], {"models": [BOILER]})]
)
def test_an_alarm_whose_rule_is_gone_clears_and_can_return(settings, options):
    disk = Disk()
    alarms = disk.restart(slagging(), *settings, **options)
    assert [(c.event, c.state) for c in alarms.tick(now(5))] == [("removed", "normal")]
    assert alarms.standing() == []
    assert events(disk.restart(alarms).observe(rows("coal", 6, risk=0.9))) == ["raised"]


def hear(alarms, times, source="tags", kind="tag"):
    return [c for t in times for c in alarms.heard(source, ["A", "A"], now(t), kind) + alarms.tick(now(t))]


@pytest.mark.parametrize(
    ("times", "kind", "allowed"),
    [
        (range(20), "tag", 300),
        ([0], "tag", 300),
        (range(0, 6000, 600), "tag", 6000),
        ([*range(20), *range(5000, 5005)], "tag", 300),
        ([0], "sample", 10 * DAY),
        ([shift * 28800 + row for shift in range(4) for row in range(3)], "sample", 287980),
    ],
)
def test_a_source_is_silent_after_ten_usual_intervals_and_five_minutes(times, kind, allowed):
    alarms = board()
    assert hear(alarms, times, kind=kind) + alarms.tick(now(times[-1] + allowed - 1)) == []
    (change,) = alarms.tick(now(times[-1] + allowed))
    assert (change.asset, change.alarm, change.value) == ("A", "silent_source", allowed)
    assert alarms.tick(now(times[-1] + 2 * allowed)) == []
    assert events(hear(alarms, [times[-1] + 3 * allowed])) == ["cleared"]


def test_a_living_source_does_not_cover_for_a_dead_one():
    alarms = board()
    hear(alarms, [0], "dead")
    (change,) = hear(alarms, range(0, 900, 10), "living")
    assert change.reason == "Nothing from dead for 5 min."
    assert events(Disk().restart(alarms, sources=["living"]).tick(now(900))) == ["removed"]


def test_downtime_is_no_silence_but_a_dead_source_alarms_across_restarts():
    alarms, disk, changes = board(), Disk(), []
    hear(alarms, [0])
    for start in (DAY, 2 * DAY, 3 * DAY, 4 * DAY):
        alarms = disk.restart(alarms)
        changes += alarms.tick(now(start)) + alarms.tick(now(start + 100))
    assert story(changes) == [("raised", 3 * DAY + 100)]


def test_time_without_the_broker_is_no_silence():
    alarms = board()
    assert hear(alarms, [0]) + alarms.tick(now(1000), listening=False) + alarms.tick(now(1299)) == []
    assert events(alarms.tick(now(1300))) == ["raised"]


def test_silence_can_be_shortened_or_disabled():
    quick, never = (
        board({"name": "silent_source", "on_delay": 20}),
        board({"name": "silent_source", "enabled": False}),
    )
    assert events(hear(quick, range(5)) + quick.tick(now(24))) == ["raised"]
    assert hear(never, range(5)) + never.tick(now(DAY)) == []


def test_the_agents_own_alarms_change_once_and_follow_the_settings():
    alarms = board({"name": "backlog", "priority": "low"}, {"name": "disk_space", "enabled": False})
    (change,) = alarms.condition("agent", "backlog", True, now(0), "Points are waiting.", "high", 5)
    assert (change.priority, change.reason, change.value) == ("low", "Points are waiting.", 5)
    assert alarms.condition("agent", "backlog", True, now(1)) == []
    assert alarms.condition("agent", "disk_space", True, now(1)) == []
    assert states(alarms.condition("agent", "backlog", False, now(2))) == ["normal"]


def test_an_alarm_ends_with_the_priority_that_it_began_with():
    alarms = board()
    alarms.condition("A", "model_drift", True, now(0), priority="high", model="coal")
    assert alarms.condition("A", "model_drift", False, now(1), model="boiler") == []
    (change,) = alarms.condition("A", "model_drift", False, now(1), model="coal")
    assert (change.alarm, change.priority) == ("coal.model_drift", "high")
