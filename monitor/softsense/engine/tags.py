"""One asset's remembered tags, and the value that each stood at as of any time."""

from array import array
from bisect import bisect_left, bisect_right
from math import nan
from typing import Any

import numpy as np
from msgspec import Struct

from softsense.contract import FROZEN_READINGS
from softsense.engine.feed import Feed
from softsense.records import Value

VALUE_BYTES = 22
ROW_BYTES = 30

UNANSWERED, UNFINISHED, ANSWERED, ANSWERED_LATE = range(4)
"""What a model has made of an instant. A late first value is stored a nanosecond after the point that said
what was missing."""


class Series:
    """One tag's values in order of time. A null is NaN, or None in a text tag."""

    __slots__ = ("repeats", "times", "values")

    def __init__(self, text: bool = False) -> None:
        self.times = array("q")
        self.values: Any = [] if text else array("d")
        self.repeats = array("I")
        """How many values before each one equal it without a break."""

    def put(self, time: int, value: Value) -> bool:
        """Store a value. Returns False if that changes nothing."""
        times, values, repeats = self.times, self.values, self.repeats
        if type(values) is array and type(value) is not float:
            value = nan
        if not times or time > times[-1]:
            repeats.append(repeats[-1] + 1 if times and value == values[-1] else 0)
            times.append(time)
            values.append(value)
            return True
        at = bisect_left(times, time)
        if times[at] != time:
            times.insert(at, time)
            values.insert(at, value)
            repeats.insert(at, 0)
        elif values[at] == value or (value != value and values[at] != values[at]):
            return False
        values[at] = value
        # A run that this value lengthens is left undercounted: at worst a frozen probe is seen later.
        for place in range(at, len(times)):
            count = repeats[place - 1] + 1 if place and values[place] == values[place - 1] else 0
            if place > at and count >= repeats[place]:
                break
            repeats[place] = count
        return True

    def has(self, time: int) -> bool:
        at = bisect_left(self.times, time)
        return at < len(self.times) and self.times[at] == time

    def read(self, feed: Feed, time: int) -> tuple[Value, str | None]:
        """The value as of a time, or why it is not to be trusted."""
        times = self.times
        end = time - feed.delay
        at = len(times) - 1
        if times[at] > end and (at := bisect_right(times, end) - 1) < 0:
            return None, None
        if end - times[at] > feed.hold:
            return None, "stale"
        repeats = self.repeats[at]
        if (
            repeats >= FROZEN_READINGS - 1
            and 0 < feed.frozen_after <= times[at] - times[max(at - repeats, 0)]
        ):
            return None, "frozen"
        if feed.average:
            window = np.frombuffer(self.values[bisect_right(times, end - feed.average) : at + 1])
            window = window[(window >= feed.valid[0]) & (window <= feed.valid[1])]
            if len(window):
                return float(window.sum()) / len(window), None
        return self.values[at], None


class OpenInstant(Struct, array_like=True, gc=False):
    """A time for which more tags may be on their way."""

    signals: tuple[str, ...]
    """The tags that are new or changed."""
    deadline: float
    received: int
    historical: bool


class Tags:
    __slots__ = ("answers", "counts", "open", "parted", "revisions", "series", "settled", "size", "times")

    def __init__(self) -> None:
        self.series: dict[str, Series] = {}
        self.times = array("q")
        """The rows that were answered, in order; the next three lie along it."""
        self.counts = array("q")
        self.revisions = array("I")
        self.answers = array("Q")
        self.open: dict[int, OpenInstant] = {}
        self.parted = False
        """Whether this asset sends the tags of one instant in several messages."""
        self.settled = False
        """Whether it has had the time to show all of its tags."""
        self.size = 0

    def place(self, time: int, count: int) -> int:
        """Where the row of a time is. It is made if need be."""
        at = len(self.times)
        if at and time <= self.times[-1] and self.times[at := bisect_left(self.times, time)] == time:
            return at
        self.times.insert(at, time)
        self.counts.insert(at, count)
        self.revisions.insert(at, 0)
        self.answers.insert(at, 0)
        return at

    def stamp(self, at: int, shift: int) -> int | None:
        """The time under which a model's result for a row is stored, if it has one."""
        answer = self.answers[at] >> shift & 3
        return None if answer == UNANSWERED else self.times[at] + (answer == ANSWERED_LATE)

    def shrink(self, size: int) -> None:
        """Forget the oldest rows, and the values that no remaining row holds."""
        forgotten = len(self.times) - max(FROZEN_READINGS, len(self.times) * size // self.size)
        if forgotten <= 0:
            return
        oldest = self.times[forgotten]
        del (
            self.times[:forgotten],
            self.counts[:forgotten],
            self.revisions[:forgotten],
            self.answers[:forgotten],
        )
        for series in self.series.values():
            cut = max(bisect_right(series.times, oldest) - 1, 0)
            del series.times[:cut], series.values[:cut], series.repeats[:cut]
        self._measure()

    def _measure(self) -> None:
        self.size = ROW_BYTES * len(self.times) + VALUE_BYTES * sum(
            len(s.times) for s in self.series.values()
        )

    def snapshot(self) -> list[Any]:
        series = {
            name: [
                s.times.tobytes(),
                s.values if type(s.values) is list else s.values.tobytes(),
                s.repeats.tobytes(),
            ]
            for name, s in self.series.items()
        }
        rows = [each.tobytes() for each in (self.times, self.counts, self.revisions, self.answers)]
        return [series, rows, self.open, self.parted, self.settled]

    def restore(self, state: list[Any]) -> None:
        stored, rows, waiting, self.parted, self.settled = state
        for name, (times, values, repeats) in stored.items():
            series = self.series[name] = Series()
            series.times, series.repeats = array("q", times), array("I", repeats)
            series.values = values if isinstance(values, list) else array("d", values)
        self.times, self.counts, self.revisions, self.answers = (
            array(code, raw) for code, raw in zip("qqIQ", rows, strict=True)
        )
        self.open = {time: OpenInstant(tuple(row[0]), *row[1:]) for time, row in waiting.items()}
        self._measure()
