"""One alarm rule with its defaults filled in, and how it judges rows."""

from dataclasses import dataclass
from math import inf, isfinite
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from softsense.columns import Columns, Floats, Mask, present
from softsense.contract import Z90
from softsense.engine.alarms.change import Priority
from softsense.engine.alarms.setting import AlarmSetting, Suppression, Watched

PAST, BAND, CLEAR, BLANK, SUPPRESSED = range(5)
"""The zones of a row: past the limit, within the deadband, beyond it, without a value, out of operation."""

TAG_DELAY = 60.0
THICKNESS = 2.0
SETTLE_SECONDS = 3600.0
SETTLE_METRES = 10.0
"""The default deadband is a guess, so a value that rests inside it for this long clears the alarm."""

_MIDDLE_CLASSES = ("medium", "moderate")
"""These border on the class that alarms, and so serve as its deadband."""


def default_deadband(limit: float, unit: str) -> float:
    """A twentieth of the limit, or less where the limit is large beside the signal's usual swing.

    >>> default_deadband(30, "%"), default_deadband(90, "%"), default_deadband(150, "°C")
    (1.5, 0.5, 3.0)
    """
    if limit == 0:
        return 1.0
    if unit in ("°C", "K", "°F"):
        return abs(limit) / 50
    return (100 - limit if unit == "%" and 50 < limit < 100 else abs(limit)) / 20


def _among(column: NDArray[Any], classes: tuple[str, ...]) -> Mask:
    wanted = {name.casefold() for name in classes}
    values = column.tolist()
    matches = {value for value in set(values) if isinstance(value, str) and value.casefold() in wanted}
    return np.fromiter(map(matches.__contains__, values), bool, len(values))


def _holds(state: Suppression, column: NDArray[Any]) -> Mask:
    if state.equals or column.dtype == object:
        return _among(column, state.equals)
    above, below = (
        (inf if state.above is None else state.above),
        (-inf if state.below is None else state.below),
    )
    return (column > above) | (column < below)


@dataclass(frozen=True)
class Rule:
    name: str
    signal: str
    unit: str
    above: float
    below: float
    equals: tuple[str, ...]
    probability: float | None
    deadband: float | None
    suppress: tuple[Suppression, ...]
    along_depth: bool
    on: float
    """The delays, in metres on a log and otherwise in seconds."""
    off: float
    settle: float
    priority: Priority
    message: str

    @classmethod
    def of(cls, name: str, setting: AlarmSetting, model: Watched) -> Self:
        if along_depth := model.kind == "log":
            on = off = THICKNESS if setting.thickness is None else setting.thickness
        else:
            usual = TAG_DELAY if model.kind == "tag" else 0.0
            on, off = usual if setting.on_delay is None else setting.on_delay, setting.off_delay or 0.0
        settle = max(off, SETTLE_METRES if along_depth else SETTLE_SECONDS)
        signal = setting.signal or ""
        output = model.output(signal)
        return cls(
            name=name,
            signal=signal,
            unit=model.units.get(signal, output.unit if output else ""),
            above=inf if setting.above is None else setting.above,
            below=-inf if setting.below is None else setting.below,
            equals=setting.equals,
            probability=setting.probability,
            deadband=setting.deadband,
            suppress=setting.suppress,
            along_depth=along_depth,
            on=on,
            off=off,
            settle=settle if setting.deadband is None else inf,
            priority=setting.priority or "medium",
            message=setting.message or "",
        )

    def can_read(self, table: Columns) -> bool:
        return self.signal in table and (table[self.signal].dtype == object) == bool(self.equals)

    def past(self, table: Columns) -> Mask:
        if self.equals:
            return _among(table[self.signal], self.equals)
        if self.below == -inf:
            return self._judged(table, 1) > self.above
        return (self._judged(table, 1) > self.above) | (self._judged(table, -1) < self.below)

    def zones(self, table: Columns, size: int) -> NDArray[np.int8]:
        zones = np.full(size, BLANK, dtype=np.int8)
        if self.can_read(table):
            zones[present(table[self.signal])] = CLEAR
            zones[self._near(table)] = BAND
            zones[self.past(table)] = PAST
        for state in self.suppress:
            if state.signal in table:
                zones[_holds(state, table[state.signal])] = SUPPRESSED
        return zones

    def _near(self, table: Columns) -> Mask:
        if self.equals:
            return _among(table[self.signal], _MIDDLE_CLASSES if self.deadband is None else ())
        near = np.zeros(len(table[self.signal]), dtype=bool)
        for side, limit in ((1, self.above), (-1, self.below)):
            if isfinite(limit):
                value = self._judged(table, side)
                band = default_deadband(limit, self.unit) if self.deadband is None else self.deadband
                inside = side * (limit - value) < band
                # A flag or a count that is back at a limit of zero can go no further.
                near |= inside & (value != 0) if limit == 0 and self.deadband is None else inside
        return near

    def _judged(self, table: Columns, side: int) -> Floats:
        """The value, or the quantile that passes the limit just when the chance reaches `probability`."""
        value: Floats = table[self.signal]
        if self.probability is None:
            return value
        reach = -side * NormalDist().inv_cdf(self.probability) / Z90
        end = table.get(f"{self.signal}_high" if reach > 0 else f"{self.signal}_low", value)
        quantile: Floats = value + reach * np.nan_to_num(np.abs(end - value))
        return quantile

    def limit_near(self, value: float | str | None) -> float | None:
        if self.equals:
            return None
        if isinstance(value, float) and isfinite(self.above) and isfinite(self.below):
            return self.above if value > (self.above + self.below) / 2 else self.below
        return self.above if isfinite(self.above) else self.below

    def describe(self, value: float | str | None, low: float | None, high: float | None, event: str) -> str:
        """What was seen, as a sentence."""
        if event == "suppressed":
            return f"Suppressed by {' or '.join(state.signal for state in self.suppress)}."
        limit = self.limit_near(value)
        if limit is None:
            return f"{self.signal} is {value}."
        unit = f" {self.unit}" if self.unit not in ("", "fraction") else ""
        seen = f"{self.signal} is {value:.5g}{unit}"
        if low is not None and high is not None:
            seen += f" (90 % interval {low:.4g} to {high:.4g})"
        if event == "cleared":
            return f"{seen}; the limit is {limit:g}{unit}."
        chance = (
            f"with a chance of {100 * self.probability:g} % or more of being " if self.probability else ""
        )
        lasted = f" for {self.on:g} {'m' if self.along_depth else 's'}" if self.on else ""
        return f"{seen}, {chance}{'above' if limit == self.above else 'below'} {limit:g}{unit}{lasted}."
