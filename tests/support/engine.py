"""An engine without the agent around it."""

from collections import defaultdict

import pytest

from softsense.engine.alarms import AlarmBoard
from softsense.engine.crew import Assignment, Crews
from softsense.engine.engine import Engine
from softsense.engine.ledger import Ledger
from softsense.engine.watching import describe
from softsense.packing import pack, unpack
from softsense.records import Reading

S = 10**9
T0 = 1_800_000_000 * S


def reading(at=None, asset="a", sample=None, depth=None, log_pass=None, **values):
    """`at` is in seconds after T0."""
    numbers = tuple(float(v) if isinstance(v, int) else v for v in values.values())
    time = None if at is None else T0 + round(at * S)
    return Reading(asset, tuple(values), numbers, T0, time, sample, depth, log_pass)


class Bench:
    def __init__(self, memory=10**8, max_assets=10_000, **plugins):
        self.options = memory, 1.0, max_assets
        self.assignments = [
            p if isinstance(p, Assignment) else Assignment(name, p) for name, p in plugins.items()
        ]
        self.points = defaultdict(list)
        self.alarms, self.refused, self.stored = [], [], {}
        self.engine = self._new()

    def _new(self):
        crews = Crews(self.assignments)
        return Engine(crews, Ledger(crews, *self.options), AlarmBoard(list(describe(crews)), []))

    def feed(self, *readings, elapsed=0.0):
        outcome = self.engine.process(readings, elapsed)
        self.alarms += outcome.alarms
        self.refused += outcome.refused
        for result in outcome.results:
            for values in zip(*(column.tolist() for column in result.columns.values()), strict=True):
                point = dict(zip(result.columns, values, strict=True))
                self.points[result.measurement].append(
                    {k: v for k, v in point.items() if v is not None and v == v and ":" not in k}
                )
        return self

    def settle(self):
        return self.feed(elapsed=10_000).feed(elapsed=10_000)

    def restart(self):
        """Go on in a new engine, from nothing but what the old one would have stored."""
        self.stored |= {(kind, model, asset): state for kind, model, asset, state in self.engine.changes()}
        pieces = [(name, pack(piece)) for name, piece in self.engine.ledger.snapshot()]
        self.engine = self._new()
        for name, piece in pieces:
            self.engine.ledger.restore(name, unpack(piece))
        for key, state in self.stored.items():
            self.engine.restore(*key, unpack(state))
        return self

    def column(self, measurement, *names):
        rows = [tuple(point.get(name) for name in names) for point in self.points[measurement]]
        return rows if len(names) > 1 else [row[0] for row in rows]

    def by_identity(self):
        keyed = [
            ((name, p["asset"], p["time"], p.get("revision"), p.get("model"), p.get("output")), p)
            for name, points in self.points.items()
            for p in points
        ]
        assert len(dict(keyed)) == len(keyed), "two points would overwrite each other"
        return dict(keyed)


def assert_same_points(found, expected):
    assert found.keys() == expected.keys()
    for key, point in expected.items():
        if found[key] != point:
            close = {
                n: pytest.approx(v, rel=1e-9, abs=1e-9) if type(v) is float else v for n, v in point.items()
            }
            assert found[key] == close, key
