"""Lags, averages, bunker delays and frozen probes, for a table whose every row has every column.

`tags.Series` gives the same answers for values that arrive one at a time.
"""

import numpy as np

from softsense.columns import (
    NO_TIME,
    SECOND,
    Columns,
    Floats,
    Ints,
    Texts,
    concatenate,
    groups,
    size_of,
    take,
    texts,
)
from softsense.contract import FROZEN_READINGS
from softsense.engine.feed import Feed
from softsense.engine.wiring import Wiring
from softsense.errors import SoftsenseError

_LATER_ROWS_KEPT = 20_000
"""Enough to resume after some late rows, while a table that runs newest first is not kept whole."""


class TableJoin:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._feeds = [f for f in wiring.tags.values() if f.delay or f.average or f.frozen_after]
        self._delay = wiring.sample_delay if wiring.joins_sample else 0
        self._reach = max([self._delay, *(f.delay + f.average + f.frozen_after for f in self._feeds)])
        self._earlier: dict[str | None, Columns] = {}

    def join(self, columns: Columns, size: int) -> Columns:
        feeds = [feed for feed in self._feeds if feed.signal.name in columns]
        if not (feeds or self._delay) or not size:
            return columns
        if "time" not in columns:
            if self._delay or any(feed.delay or feed.average for feed in feeds):
                raise SoftsenseError(
                    "Lags, averages and delays need each row's time. Add a time column, or name it with "
                    "--map time=COLUMN."
                )
            return columns
        delayed = [
            n for n in columns if self._delay and n.partition(":")[0] in self._wiring.of_kind("sample")
        ]
        read = {name: columns[name] for name in ("time", *delayed, *(feed.signal.name for feed in feeds))}
        assets = columns.get("asset")
        if assets is None or assets.tolist().count(assets[0]) == size:
            return columns | self._one_asset(None if assets is None else assets[0], read, feeds, delayed)
        parts = list(groups(assets))
        joined = concatenate(
            [self._one_asset(asset, take(read, rows), feeds, delayed) for asset, rows in parts]
        )
        return columns | take(joined, np.argsort(np.concatenate([rows for _, rows in parts])))

    def _one_asset(self, asset: str | None, new: Columns, feeds: list[Feed], delayed: list[str]) -> Columns:
        size = size_of(new)
        known = concatenate([self._earlier[asset], new]) if asset in self._earlier else new
        own = np.arange(size_of(known) - size, size_of(known))
        if np.count_nonzero(known["time"][1:] < known["time"][:-1]):
            order = np.argsort(known["time"], kind="stable")
            known, own = take(known, order), np.argsort(order)[own]
        times = known["time"]
        untimed = new["time"] == NO_TIME
        now = np.where(untimed, NO_TIME // 2, new["time"])
        joined: Columns = {}
        for feed in feeds:
            values, faults = _read(feed, times, known[feed.signal.name], now, own)
            joined[feed.column] = values
            if faults is not None:
                joined[f"{feed.column}:fault"] = faults
        if delayed:
            held = np.searchsorted(times, now - self._delay, side="right") - 1
            none = (held < 0) | (times[held] == NO_TIME)
            stale = ~none & (now - self._delay - times[held] > self._wiring.sample_hold)
            for name in delayed:
                nothing = None if known[name].dtype == object else np.nan
                joined[name] = np.where(none | stale, nothing, known[name][held])  # type: ignore[arg-type]
            joined[":sample_age"] = np.where(none, np.nan, (now - times[held]) / SECOND)
            joined[":sample_fault"] = _marks(stale, "stale")
        start = int(np.searchsorted(times, max(int(now[-1]) - self._reach, NO_TIME))) - FROZEN_READINGS
        end = min(int(own.max()) + _LATER_ROWS_KEPT, len(times))
        self._earlier[asset] = take(known, np.arange(max(start, 0), end))
        return joined


def _read(feed: Feed, times: Ints, values: Floats, now: Ints, own: Ints) -> tuple[Floats, Texts | None]:
    may_freeze = feed.frozen_after and len(values) >= FROZEN_READINGS
    if not (may_freeze or feed.delay or feed.average):
        return values[own], None
    end = now - feed.delay
    held = np.searchsorted(times, end, side="right") - 1 if feed.delay else own
    none = (held < 0) | ((times[held] == NO_TIME) & bool(feed.delay))
    stale = ~none & (end - times[held] > feed.hold) & bool(feed.delay)
    frozen = np.zeros(len(now), dtype=bool)
    if may_freeze:
        changes = np.r_[True, values[1:] != values[:-1]]
        since = np.maximum.accumulate(np.where(changes, np.arange(len(values)), 0))[held]
        frozen = (held - since + 1 >= FROZEN_READINGS) & (times[held] - times[since] >= feed.frozen_after)
        frozen &= ~none & ~stale & (times[since] != NO_TIME)
    found = values[held]
    if feed.average:
        usable = (values >= feed.valid[0]) & (values <= feed.valid[1]) & np.isfinite(values)
        # Extended precision, so that a mean does not depend on how many rows came before its window.
        sums = np.r_[0, np.cumsum(np.where(usable, values, 0), dtype=np.longdouble)]
        counts = np.r_[0, np.cumsum(usable)]
        first = np.minimum(np.searchsorted(times, end - feed.average, side="right"), held + 1)
        count = counts[held + 1] - counts[first]
        mean = ((sums[held + 1] - sums[first]) / np.maximum(count, 1)).astype(np.float64)
        found = np.where(count > 0, mean, found)
    failed = none | stale | frozen
    if not failed.any():
        return found, None
    faults = _marks(stale, "stale")
    faults[frozen] = "frozen"
    return np.where(failed, None if found.dtype == object else np.nan, found), faults  # type: ignore[arg-type]


def _marks(rows: np.ndarray, word: str) -> Texts:
    marks = texts(len(rows))
    marks[rows] = word
    return marks
