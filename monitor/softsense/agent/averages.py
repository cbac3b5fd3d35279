"""Means of a fast model's results over fixed periods, as `<model>_average`."""

import json
import time
from itertools import zip_longest
from typing import Any

import numpy as np

from softsense.adapters.store.state import Commit, Store
from softsense.agent.setup import Setup
from softsense.columns import SECOND, Columns, answered, concatenate, factorise, take, texts
from softsense.packing import pack, unpack
from softsense.records import Result

_ROWS_AT_ONCE = 20_000
_PERIODS_REMEMBERED = 300
_NEAR = 3600 * SECOND


class Averages:
    """A period is written once: when rows for a later one have come and its own have stopped, or when
    nothing has come for a whole period."""

    def __init__(self, store: Store, model: str, period: float) -> None:
        self._store, self._model, self._period = store, model, int(period * SECOND)
        self._scope = json.dumps(["average", model, period])
        self._assets: dict[str, dict[str, Any]] = {
            a: unpack(data) for a, data in store.scope(self._scope) if a
        }
        self._position: int = store.get(self._scope, "", 0)

    def update(self, finished: bool = False) -> None:
        """With `finished`, no more rows are expected for any but each asset's latest period."""
        started, touched = self._position, set[tuple[str, int]]()
        sql = "SELECT id, rows, data FROM results WHERE measurement = ? AND id > ? ORDER BY id"
        tables: list[Columns] = []
        count = 0
        for number, rows, data in self._store.database.query(sql, self._model, started):
            self._position = number
            tables.append(unpack(data))
            if (count := count + rows) >= _ROWS_AT_ONCE:
                touched |= self._add(concatenate(tables))
                tables, count = [], 0
        if tables:
            touched |= self._add(concatenate(tables))
        closed = self._close(set() if finished else touched)
        changed = {asset for asset, _ in touched} | {asset for asset, _, _ in closed}
        if changed or self._position != started:
            state: dict[tuple[str, str], bytes | None] = {
                (self._scope, a): pack(self._assets[a]) for a in changed
            }
            state[self._scope, ""] = pack(self._position)
            self._store.commit(Commit(state, results=[self._points(closed)] if closed else []))

    def _add(self, table: Columns) -> set[tuple[str, int]]:
        table = take(table, answered(table["quality"]))
        assets, codes = factorise(table["asset"])
        periods, places = np.unique(table["time"] // self._period, return_inverse=True)
        keys, group = np.unique(codes * len(periods) + places, return_inverse=True)
        names = [name for name, column in table.items() if column.dtype == np.float64]
        known = [~np.isnan(table[name]) for name in names]
        sums = np.array(
            [np.bincount(group, np.where(k, table[n], 0)) for n, k in zip(names, known, strict=True)]
        )
        counts = np.array([np.bincount(group, k) for k in known])
        rows, touched = np.bincount(group).tolist(), set()
        for place, key in enumerate(keys.tolist() if names else ()):
            asset, period = assets[key // len(periods)], int(periods[key % len(periods)])
            state = self._assets.setdefault(asset, {"open": {}, "done": []})
            if period not in state["done"]:
                sofar = state["open"].setdefault(period, {"rows": 0, "totals": {}})
                sofar["rows"], sofar["heard"] = sofar["rows"] + rows[place], time.time()
                for name, total, number in zip(
                    names, sums[:, place].tolist(), counts[:, place].tolist(), strict=True
                ):
                    before = sofar["totals"].get(name, (0.0, 0.0))
                    sofar["totals"][name] = (before[0] + total, before[1] + number)
                touched.add((asset, period))
        return touched

    def _close(self, busy: set[tuple[str, int]]) -> list[tuple[str, int, dict[str, Any]]]:
        closed, quiet_since = [], time.time() - self._period / SECOND
        for asset, state in self._assets.items():
            periods = sorted(state["open"])
            for period, following in zip_longest(periods, periods[1:]):
                # One far ahead may be a wrong clock, and says nothing of what has passed.
                passed = following is not None and (following - period - 1) * self._period < _NEAR
                if (asset, period) not in busy and (passed or state["open"][period]["heard"] < quiet_since):
                    closed.append((asset, period, state["open"].pop(period)))
                    state["done"] = [*state["done"][-_PERIODS_REMEMBERED:], period]
        return closed

    def _points(self, closed: list[tuple[str, int, dict[str, Any]]]) -> Result:
        columns: Columns = {
            "asset": np.array([asset for asset, _, _ in closed], dtype=object),
            "time": np.array([period * self._period for _, period, _ in closed], dtype=np.int64),
            "rows": np.array([sofar["rows"] for _, _, sofar in closed], dtype=np.float64),
        }
        for name in dict.fromkeys(name for _, _, sofar in closed for name in sofar["totals"]):
            total, number = np.array([sofar["totals"].get(name, (0, 0)) for _, _, sofar in closed]).T
            columns[name] = np.where(number > 0, total / np.maximum(number, 1), np.nan)
        return Result(f"{self._model}_average", columns | {"quality": texts(len(closed), "good")})


def averages_for(setup: Setup, store: Store) -> list[Averages]:
    fast = {model.name for model in setup.crews.models if model.wiring.kind == "tag" and model.spec.outputs}
    periods = {
        model.name: model.average for model in setup.config.model if model.name in fast and model.average
    }
    return [Averages(store, name, period) for name, period in periods.items()]
