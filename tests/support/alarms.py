"""Small synthetic models and rows for driving an alarm board."""

import numpy as np

from softsense.columns import SECOND
from softsense.contract import Alarm, Output
from softsense.engine.alarms import AlarmBoard, AlarmSetting, Watched
from softsense.records import Result

NOW = 1_800_000_000 * SECOND
DAY = 86400

COAL = Watched(
    "coal",
    "sample",
    [Alarm(name="slagging", signal="risk", above=0.5, deadband=0.15, priority="high", message="Blow soot.")],
    {"risk": "", "grade": "", "ash": "%"},
    outputs=[Output("risk", interval=True, valid=(0, 1)), Output("grade", text=True)],
)
BOILER = Watched(
    "boiler",
    "tag",
    [Alarm(name="low_efficiency", signal="efficiency", below=90)],
    {"efficiency": "%", "load": "MW", "ash": "%"},
    outputs=[Output("efficiency", "%", interval=True)],
)
WELL = Watched(
    "well",
    "log",
    [Alarm(name="wet", signal="water_cut", above=0.8, deadband=0.05)],
    {"water_cut": "fraction"},
    outputs=[Output("water_cut", "fraction", valid=(0, 1))],
)


def at(seconds):
    return NOW + np.round(np.asarray(seconds) * SECOND).astype(np.int64)


def board(*settings, models=(BOILER, COAL, WELL), sources=None):
    return AlarmBoard(models, [AlarmSetting(**setting) for setting in settings], sources)


def rows(model, seconds, asset="A", received=None, **signals):
    """Rows that arrive at their own time, unless `received` says otherwise. A scalar fills its column."""
    time = np.atleast_1d(at(seconds))
    columns = {"time": time}
    for name, values in {"asset": asset, **signals}.items():
        column = np.broadcast_to(values, len(time))
        columns[name.rstrip("_")] = column.astype(object if column.dtype.kind in "UO" else float)
    context = {name: columns.pop(name) for name in ("ash", "load") if name in columns}
    context["received"] = time if received is None else np.broadcast_to(at(received), len(time))
    return Result(model, columns, model, context)


def story(changes):
    """Each event with its time in seconds."""
    return [(change.event, round((change.time - NOW) / SECOND)) for change in changes]


def events(changes):
    return [change.event for change in changes]


class Disk:
    """Stands where the store does: keeps what a board says has changed, and restarts it."""

    def __init__(self):
        self.state = {}

    def restart(self, old, *settings, **options):
        self.state = {key: value for key, value in (self.state | old.changes()).items() if value is not None}
        new = board(*settings, **options)
        new.restore(self.state)
        return new
