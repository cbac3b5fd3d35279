"""What a set of signals means to an asset's models, worked out once for each set."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

from softsense.engine.model import Model
from softsense.signals import Kind

MAX_CACHED = 10_000
LABORATORY_HOLD = 6 * 3600 * 10**9
"""A tag that holds this long is a laboratory result: when it is late, its period is recomputed."""

Picker: TypeAlias = Callable[[Sequence[Any]], tuple[Any, ...]]


class Shape:
    """The signals of one kind in a row."""

    def __init__(self, kind: Kind, signals: tuple[str, ...], crew: Sequence[Model]) -> None:
        self.kind = kind
        self.signals = signals
        self.names = names = frozenset(signals)
        self.inputs = frozenset(name for model in crew for name in model.wiring.of_kind(kind) & names)
        own = [model for model in crew if model.wiring.kind == kind]
        self.readers = [model for model in own if model.stored and model.wiring.of_kind(kind) & names]
        self.meant = [model for model in own if model.wiring.anchors & names]
        self.stored = [model for model in self.meant if model.stored]
        self.unfinished = [model for model in self.stored if not model.wiring.complete(names)]
        self.finished = [model for model in self.stored if model not in self.unfinished]
        self.teaches = any(model.labels for model in self.readers)
        self.labelled = [
            model
            for model in crew
            if any(s.kind == kind and n in names for n, s in model.wiring.labels.items())
        ]
        self.joined = [
            model
            for model in crew
            if kind == "sample" and model.wiring.joins_sample and model.wiring.sample_anchors & names
        ]
        """The models that hold this analysis for their faster rows."""
        self.slow = [
            (model, feed)
            for model in self.readers
            for feed in model.wiring.tags.values()
            if feed.signal.name in names and feed.hold >= LABORATORY_HOLD
        ]
        self.number = -1
        """Its place in the ledger's table of shapes, once a row of it is stored."""


class Routes:
    def __init__(self, crew: Sequence[Model]) -> None:
        self.crew = crew
        self.parts: dict[tuple[str, ...], list[tuple[Shape, Picker | None]]] = {}
        self._shapes: dict[tuple[Kind, tuple[str, ...]], Shape] = {}
        self._wanted = {
            (signal.kind, name)
            for model in crew
            for table in (model.wiring.signals, model.wiring.labels)
            for name, signal in table.items()
        }

    def shape(self, kind: Kind, signals: tuple[str, ...]) -> Shape:
        if (kind, signals) not in self._shapes:
            if len(self._shapes) >= MAX_CACHED:
                self._shapes.clear()
            self._shapes[kind, signals] = Shape(kind, signals, self.crew)
        return self._shapes[kind, signals]

    def split(self, signals: tuple[str, ...]) -> list[tuple[Shape, Picker | None]]:
        """A reading's parts by kind, slowest first, each with what picks its values (None for all)."""
        parts: list[tuple[Shape, Picker | None]] = []
        kind: Kind
        for kind in ("sample", "tag", "log"):
            places = [place for place, name in enumerate(signals) if (kind, name) in self._wanted]
            if places:
                shape = self.shape(kind, tuple(signals[place] for place in places))
                parts.append((shape, None if len(places) == len(signals) else _picker(places)))
        if len(self.parts) >= MAX_CACHED:
            self.parts.clear()
        self.parts[signals] = parts
        return parts


def _picker(places: list[int]) -> Picker:
    return itemgetter(*places) if len(places) > 1 else itemgetter(slice(places[0], places[0] + 1))
