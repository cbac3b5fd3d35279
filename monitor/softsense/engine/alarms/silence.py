"""Notices when a source stops sending for an asset."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from softsense.columns import SECOND, Ints
from softsense.engine.alarms.roster import Roster, grown

INTERVALS = 10
SHORTEST_SILENCE = 300.0
_GAPS_KEPT = 16
_ONE_DELIVERY = 0.5
"""Seconds. Messages closer than this, such as a sheet's rows, say nothing of the usual interval."""
_GAPS_TO_LEARN = 4
_FIRST_GUESS = 86400.0
"""A laboratory or a logging tool is taken to send daily until it has shown its pace."""

_ENTRY = np.dtype(
    [("heard", "<i8"), ("count", "<i8"), ("gaps", "<f4", _GAPS_KEPT), ("steady", "?"), ("silent", "?")]
)


class SourceWatch:
    def __init__(self, shortest_for: Callable[[str], float]) -> None:
        self._shortest_for = shortest_for
        self._roster = Roster()
        self._entries = np.zeros(0, dtype=_ENTRY)
        self._shortest = np.zeros(0)

    @property
    def size(self) -> int:
        return len(self._roster.names)

    @property
    def assets(self) -> list[str]:
        return self._roster.names

    def _enrol(self, assets: Sequence[str]) -> Ints:
        known = self.size
        codes = self._roster.codes(assets)
        if added := self._roster.names[known:]:
            self._entries = grown(self._entries, self._roster.capacity, 0)
            self._shortest = grown(self._shortest, self._roster.capacity, np.inf)
            self._shortest[known : known + len(added)] = [self._shortest_for(asset) for asset in added]
        return codes

    def heard(self, assets: Sequence[str], now: int, steady: bool) -> list[str]:
        """Returns the assets that had been silent."""
        codes = self._enrol(assets)
        entries = self._entries
        before = entries["heard"][codes]
        due = (now - before >= _ONE_DELIVERY * SECOND) | entries["silent"][codes]
        if not due.any():
            return []
        codes, before = codes[due], before[due]
        again = codes[before > 0]
        entries["gaps"][again, entries["count"][again] % _GAPS_KEPT] = (now - before[before > 0]) / SECOND
        entries["count"][again] += 1
        entries["heard"][codes] = now
        entries["steady"][codes] = steady
        back = codes[entries["silent"][codes]]
        entries["silent"][back] = False
        self._roster.touch(codes)
        return [self._roster.names[code] for code in dict.fromkeys(back.tolist())]

    def tick(self, now: int) -> list[str]:
        """Returns the assets that have just fallen silent."""
        quiet = (now - self._entries["heard"]) / SECOND
        codes = ((quiet >= self._shortest) & ~self._entries["silent"]).nonzero()[0]
        if not len(codes):
            return []
        entries = self._entries[codes]
        # The second longest gap: neither a burst nor one outage changes it.
        gaps = np.sort(entries["gaps"], axis=1)
        usual = np.where(entries["count"] > 1, gaps[:, -2], gaps[:, -1])
        unknown = ~entries["steady"] & (entries["count"] < _GAPS_TO_LEARN)
        codes = codes[quiet[codes] >= INTERVALS * np.where(unknown, np.maximum(usual, _FIRST_GUESS), usual)]
        self._entries["silent"][codes] = True
        self._roster.touch(codes)
        return [self._roster.names[code] for code in codes.tolist()]

    def silent_for(self, asset: str, now: int) -> float | None:
        """Seconds, or None for an asset that is not silent."""
        code = self._roster.find(asset)
        if code is None or not self._entries["silent"][code]:
            return None
        return float(now - self._entries["heard"][code]) / SECOND

    def excuse(self, gap: int, now: int) -> None:
        """Leave out a time in which nothing could be heard."""
        codes = np.arange(self.size)
        self._entries["heard"][codes] = np.minimum(self._entries["heard"][codes] + gap, now)
        self._roster.touch(codes)

    def pages(self) -> Iterator[tuple[int, Any]]:
        """The pages that changed."""
        for page, codes in self._roster.touched():
            yield page, (self._roster.names[codes], self._entries[codes].tobytes())

    def restore(self, page: Any) -> None:
        assets, entries = page
        codes = self._enrol(assets)
        self._entries[codes] = np.frombuffer(entries, _ENTRY)
        self._entries["silent"][codes] &= np.isfinite(self._shortest[codes])
