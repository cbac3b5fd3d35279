"""One asset's recent labels for one output, kept so that any of them can be corrected."""

from collections.abc import Collection, Sequence
from functools import cache
from math import isnan, nan
from typing import Any

import numpy as np

from softsense.columns import Floats
from softsense.contract import Z90
from softsense.learning.correction import Correction
from softsense.learning.judge import FOLLOWED, HELD, LEARNT, Case, Judge
from softsense.learning.uncertainty import conformal_quantile

FROZEN, CORRECTED, IMPOSSIBLE = "frozen", "corrected", "impossible"
"""An `impossible` entry has no measurement. It keeps the place for the value that corrects it."""
_UNLEARNT = (FROZEN, IMPOSSIBLE)
_SCORED = (LEARNT, FOLLOWED, FROZEN)
_OPENING = 12
"""The first labels have no history to be judged by, so they are judged by each other."""
_HEALTH_LABELS = 50
_ALLOWED_MISSES, _DRIFTING, _MOST_STRAIN = 0.3, 2.7, 3.0
"""A CUSUM of missed intervals: four in a row raise it to `_DRIFTING`, and ten hits bring it back to 0."""

MEASURED, BASE, HALF_WIDTH, PREDICTED, LOW, HIGH, CALIBRATED, _FEATURES = range(8)
"""The columns of an entry. `PREDICTED` to `HIGH` are as published, and `CALIBRATED` is 1 when that
interval was the site's own."""


class Track:
    """The judge's state is always that of `start` after considering the entries in order."""

    def __init__(self, features: int, corrects: bool) -> None:
        self.start = _untaught(features, corrects)
        self.judge = Judge.restored(self.start)
        self.status: dict[int, str] = {}
        """By label key, in the order of `entries`."""
        self.entries: Floats = np.empty((0, _FEATURES + features))
        self.strain = 0.0
        self.drifting = False

    def entry(self, key: int) -> Floats | None:
        return self.entries[list(self.status).index(key)] if key in self.status else None

    def enter(self, key: int, entry: Floats | None, frozen: bool) -> str | None:
        """Add, replace or with None withdraw one label. Returns its new status, if it has one."""
        earlier = self.entry(key)
        if earlier is None:
            if entry is not None:
                self._add(key, entry, frozen)
                self._watch(entry, self.status[key])
            return self.status.get(key)
        if entry is not None:
            # Only the measurement changes: by now the plugin may have learnt the first version of it.
            if not self.judge.corrects or np.array_equal(
                entry[_FEATURES:], earlier[_FEATURES:], equal_nan=True
            ):
                entry = np.r_[entry[MEASURED], earlier[BASE:]]
            if np.array_equal(entry, earlier, equal_nan=True):
                return None
        self._replace(key, entry)
        return CORRECTED if self.teaches(key) else self.status.get(key)

    def _add(self, key: int, entry: Floats, frozen: bool) -> None:
        self.entries = np.vstack([self.entries, entry])
        self.status[key] = _first_status(entry, frozen)
        if self.status[key] in _UNLEARNT:
            return
        if not self.start["count"] and sum(s not in _UNLEARNT for s in self.status.values()) <= _OPENING:
            self.judge = self._replay(self.status)
        else:
            self._record(self.judge.consider(_case(key, entry), suspect=False))

    def _watch(self, entry: Floats, status: str) -> None:
        measured, _, _, predicted, low, high, calibrated = entry[:_FEATURES].tolist()
        if isnan(low) and len(self.judge.errors) >= _OPENING:
            reach = conformal_quantile(np.array(self.judge.errors))
            low, high = predicted - reach, predicted + reach
        # The shipped model's misses before the first label was learnt are no news.
        if not isnan(measured + low) and (calibrated or status in (HELD, FROZEN)):
            missed = not low <= measured <= high
            # A change that was followed counts as one miss, not three.
            step = (missed - _ALLOWED_MISSES) * (-1 if status == FOLLOWED and missed else 1)
            self.strain = min(max(self.strain + step, 0.0), _MOST_STRAIN)
            self.drifting = self.strain >= _DRIFTING or (self.drifting and self.strain > 1e-9)

    def _replace(self, key: int, entry: Floats | None) -> None:
        """Carry on as if the label had been this from the first, or with None had never come."""
        place = list(self.status).index(key)
        self.entries = np.delete(self.entries, place, axis=0)
        if entry is None:
            del self.status[key]
        else:
            self.entries = np.insert(self.entries, place, entry, axis=0)
            self.status[key] = _first_status(entry, self.status[key] == FROZEN)
        self.judge = self._replay(self.status)

    def settle(self, keys: Collection[int]) -> None:
        """Keep what these labels taught, and drop the labels."""
        status = dict(self.status)
        self.start = self._replay(keys).snapshot()
        self.entries = self.entries[np.array([key not in keys for key in status], dtype=bool)]
        self.status = {key: value for key, value in status.items() if key not in keys}

    def teaches(self, key: int) -> bool:
        return self.status.get(key) in (LEARNT, FOLLOWED)

    def health(self) -> dict[str, float | str]:
        """Running figures over the latest sound labels, of the estimates as they were published."""
        sound = self.entries[np.array([status in _SCORED for status in self.status.values()], dtype=bool)]
        sound = sound[~np.isnan(sound[:, PREDICTED] + sound[:, MEASURED])][-_HEALTH_LABELS:]
        found: dict[str, float | str] = {"labels": float(self.judge.count), "drifting": float(self.drifting)}
        if len(sound):
            measured, base, _, predicted, low, high = sound[:, :CALIBRATED].T
            found["mae"] = float(np.abs(predicted - measured).sum() / len(sound))
            found["bias"] = float((predicted - measured).sum() / len(sound))
            if bounded := np.count_nonzero(~np.isnan(low)):
                found["coverage"] = np.count_nonzero((low <= measured) & (measured <= high)) / bounded
            if self.judge.corrects:
                found["shipped_mae"] = float(np.abs(base - measured).sum() / len(sound))
                found["answering"] = "adapted" if self.judge.adapted else "shipped"
            found["drift"] = float((measured - base)[-10:].sum() / min(len(sound), 10))
        return found

    def describe(self, features: Sequence[str]) -> dict[str, Any]:
        """The running figures and the correction, as plain data."""
        if not self.judge.corrects:
            return dict(self.health())
        line = self.judge.line
        terms = {
            name: {"centre": centre, "slope": slope}
            for name, centre, slope in zip(features, line.centre.tolist(), line.slopes.tolist(), strict=True)
            if not isnan(centre)
        }
        return self.health() | {"correction": {"level": line.level, "reach": line.reach, "terms": terms}}

    def _replay(self, keys: Collection[int]) -> Judge:
        judge = Judge.restored(self.start)
        cases = [
            _case(key, entry)
            for (key, status), entry in zip(self.status.items(), self.entries, strict=True)
            if status not in _UNLEARNT
        ]
        suspects = set() if judge.count else _odd_ones(cases[:_OPENING], judge.corrects)
        for case in cases:
            if case.key in keys:
                self._record(judge.consider(case, case.key in suspects))
        return judge

    def _record(self, decided: dict[int, str]) -> None:
        self.status |= {key: status for key, status in decided.items() if key in self.status}

    def snapshot(self) -> dict[str, Any]:
        return {
            "judge": self.judge.snapshot(),
            "start": self.start if self.start["count"] or self.start["held"] else None,
            "keys": list(self.status),
            "status": np.array(list(self.status.values()), dtype=object),
            "entries": self.entries,
            "watch": [self.strain, self.drifting],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.judge, self.entries = Judge.restored(state["judge"]), state["entries"]
        self.start = state["start"] or self.start
        self.strain, self.drifting = state["watch"]
        self.status = dict(zip(state["keys"], state["status"], strict=True))


@cache
def _untaught(features: int, corrects: bool) -> dict[str, Any]:
    """Where a track starts until its first labels are settled. All of them share it."""
    return Judge(corrects, Correction.empty(features)).snapshot()


def _first_status(entry: Floats, frozen: bool) -> str:
    return FROZEN if frozen else IMPOSSIBLE if isnan(entry[MEASURED]) else LEARNT


def _case(key: int, entry: Floats) -> Case:
    measured, base, half_width, _, low, high, calibrated = entry[:_FEATURES].tolist()
    missed = float(not low <= measured <= high) if calibrated and not isnan(low) else nan
    return Case(key, measured, base, half_width, missed, entry[_FEATURES:].copy())


def _odd_ones(cases: list[Case], corrects: bool) -> set[int]:
    """The labels that lie far from the rest of these few."""
    shipped = float(np.median([case.half_width for case in cases] or [0.0])) / Z90
    if len(cases) < (3 if shipped else 5):
        return set()
    measured = np.array([case.measured for case in cases])
    # A plugin that learns by itself starts from anywhere, so its first residuals mean little.
    values = measured - np.array([case.base for case in cases]) if corrects else measured
    distance = np.abs(values - np.median(values))
    spread = 1.48 * float(np.median(distance))
    if corrects and shipped:
        limit = 5 * max(spread, shipped)
    else:
        limit = 10 * max(spread, shipped, 0.02 * abs(float(np.median(measured))))
    return {case.key for case, far in zip(cases, distance > limit, strict=True) if far and limit}
