"""Each asset's latest row of each model, kept up from the history so that the engine does nothing for it."""

import sqlite3
import threading
import time
from contextlib import suppress

import numpy as np

from softsense.adapters.store.history import SEPARATOR, History, newest_of_each, rows_of, series_keys
from softsense.adapters.store.state import Store
from softsense.columns import SECOND, Columns, concatenate, size_of
from softsense.engine.engine import HEALTH

_CLOCK_SKEW = 300 * SECOND
_TABLES_HELD = 256
_ROWS_HELD = 20_000
_RANK = ":rank"
_STATE = ("page", "latest 1")


class Latest:
    """It is stored, since the history of a quiet asset gives way to that of busy ones."""

    def __init__(self, store: Store) -> None:
        self._store, self._history = store, History(store)
        self._lock = threading.Lock()
        saved = store.get(*_STATE, {"position": 0, "tables": {}})
        self._tables: dict[str, Columns] = saved["tables"]
        self._position: int = saved["position"] if saved["position"] <= store.last("results") else 0
        self._wanted = set(self._tables)
        self._unsaved = False

    def tables(self, measurements: set[str]) -> dict[str, Columns]:
        """For those of the measurements that have any, a row an asset. The tables are never changed."""
        with self._lock:
            end = self._store.last("results")
            tables = {name: table for name, table in self._tables.items() if name in measurements}
            behind = dict.fromkeys(self._history.measurements(self._position) & measurements, self._position)
            for name, after in (behind | dict.fromkeys(measurements - self._wanted, 0)).items():
                if fresh := self._read(name, after, end):
                    tables[name] = _newest(name, [tables[name], fresh] if name in tables else [fresh])
                    self._unsaved = True
            self._tables, self._position, self._wanted = tables, end, measurements
            return tables

    def save(self) -> None:
        with self._lock, suppress(sqlite3.OperationalError):
            if self._unsaved:
                self._store.put(*_STATE, {"position": self._position, "tables": self._tables})
                self._unsaved = False

    def _read(self, name: str, after: int, end: int) -> Columns:
        now, ranks = time.time_ns(), dict[str, int]()
        found: list[Columns] = []
        held = 0
        for block in self._history.newest_first(name, after, end):
            assets = block.assets[1:-1].split(SEPARATOR)
            # Most blocks hold nothing newer than what is found already, and need not be unpacked.
            with suppress(KeyError):
                if min(map(ranks.__getitem__, assets)) >= block.last:
                    continue
            if not (table := rows_of(block)):
                continue
            times = table["time"]
            if name == HEALTH:
                # Its figures are running ones, so the last to be written count, whatever the sample's time.
                table[_RANK] = np.full(len(times), block.number)
            else:
                # A stamp from a wrong clock must not hide the true rows that follow it.
                table[_RANK] = np.where(times > now + _CLOCK_SKEW, now, times)
                table = _newest(name, [table])
                ranks.update(zip(table["asset"].tolist(), table[_RANK].tolist(), strict=True))
            found.append(table)
            if len(found) > _TABLES_HELD or (held := held + size_of(table)) > _ROWS_HELD:
                found, held = [_newest(name, found[::-1])], 0
        return _newest(name, found[::-1]) if found else {}


def _newest(name: str, tables: list[Columns]) -> Columns:
    table = concatenate(tables)
    return newest_of_each(table, series_keys(name), table[_RANK])
