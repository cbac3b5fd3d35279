"""The recent rows of the assets that are being looked at. Only what is new is read again."""

import threading
from dataclasses import dataclass, field

import numpy as np

from softsense.adapters.store.history import History, newest_of_each, rows_of, series_keys
from softsense.adapters.store.state import Store
from softsense.columns import NO_TIME, Columns, concatenate, size_of, take

MOST_ROWS = 50_000
MOST_BLOCKS = 10_000
_BLOCKS_HELD = 256
_BYTES_KEPT = 16 * 2**20
_TRAILS_KEPT = 64


@dataclass
class Trail:
    rows: Columns = field(default_factory=dict)
    """In order of time."""
    since: int = NO_TIME
    position: int = 0
    version: int = 0
    """The last block that changed it."""
    cut_at: int | None = None
    """Set when rows before this time were left out, for being too many."""


class Trails:
    def __init__(self, store: Store) -> None:
        self._store, self._history = store, History(store)
        self._lock = threading.Lock()
        self._kept: dict[tuple[str, str, int], Trail] = {}

    def of(self, measurement: str, asset: str, until: int = 0, span: int = 0) -> Trail:
        """The rows from `span` before `until` onwards, or all of them."""
        key, since = (measurement, asset, span), until - span if span else NO_TIME
        with self._lock:
            trail = self._kept.pop(key, None)
            if trail is None or since < trail.since:
                trail = Trail()
            trail = self._kept[key] = self._continued(trail, measurement, asset, since)
            while len(self._kept) > 1 and (len(self._kept) > _TRAILS_KEPT or self._size() > _BYTES_KEPT):
                del self._kept[next(iter(self._kept))]
            return trail

    def _size(self) -> int:
        return sum(column.nbytes for trail in self._kept.values() for column in trail.rows.values())

    def _continued(self, old: Trail, measurement: str, asset: str, since: int) -> Trail:
        end, version, cut_at = self._store.last("results"), old.version, old.cut_at
        fresh: list[Columns] = []
        counts: dict[str, tuple[int, int]] = {}
        for block in self._history.newest_first(measurement, old.position, end, asset, since):
            blocks, rows = counts.get(block.measurement, (0, 0))
            if blocks >= MOST_BLOCKS or rows >= MOST_ROWS:
                # Earlier rows, or their revisions, go unread, so none that they could touch is shown.
                cut_at = max(block.last + 1, cut_at or NO_TIME)
                if block.measurement == measurement:
                    break
                continue
            fresh.append(rows_of(block, asset))
            counts[block.measurement] = (blocks + 1, rows + size_of(fresh[-1]))
            version = max(version, block.number)
            if len(fresh) > _BLOCKS_HELD:
                fresh = [concatenate(fresh[::-1])]
        table = old.rows
        if any(fresh):
            table = concatenate([table, *fresh[::-1]] if table else fresh[::-1])
            table = newest_of_each(table, (*series_keys(measurement), "time"), table["time"])
        if size_of(table) > MOST_ROWS:
            cut_at = max(int(table["time"][-MOST_ROWS]), cut_at or NO_TIME)
        if table and (first := np.searchsorted(table["time"], max(since, cut_at or NO_TIME))):
            table = take(table, np.arange(first, size_of(table)))
        return Trail(table, since, end, version, cut_at if cut_at and cut_at > since else None)
