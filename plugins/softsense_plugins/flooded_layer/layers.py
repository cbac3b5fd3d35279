"""Gathers a stream of log rows into layers, each resampled over its own thickness."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softsense.columns import Columns, Floats, Ints, Mask, concatenate, present, size_of, take
from softsense_plugins.flooded_layer.cutting import TICKS, Cutter

POINTS = 16
MOST_ROWS = 1024
"""A longer layer keeps every second, fourth, ... row, which bounds the state whatever its thickness."""


@dataclass
class LayerStream:
    """One pass of one well. Rows have `tick`, `depth`, `values` (a column a curve), `name` and `time`.

    Rows are cut into layers until the first that has a name. From then on only names make layers. Arrays are
    replaced and never changed, so a shallow copy can be run ahead.
    """

    cutter: Cutter
    named: bool = False
    held: Columns = field(default_factory=dict)
    """Rows near the end, among which a cut may yet be found."""
    open: Columns = field(default_factory=dict)
    """The rows so far of the last layer."""

    def add(self, rows: Columns, final: bool = False) -> Columns:
        """The layers that these rows close: their names, extents, times and `profile`."""
        parts = []
        has_name = present(rows["name"])
        if not self.named:
            self.named = bool(has_name.any())
            leading = take(rows, slice(has_name.argmax() if self.named else None))
            leading = select(leading, present(np.fmax.reduce(leading["values"], axis=1)))
            leading["passed"] = np.zeros(size_of(leading), dtype=bool)
            certain, self.held = self.cutter.cut(self.held, leading, final or self.named)
            parts.append({name: column for name, column in certain.items() if name != "passed"})
        if self.named:
            own = select(rows, has_name)
            names = own["name"]
            before = self.open["name"][-1] if self.open else None
            parts.append(own | {"start": np.concatenate([names[:1] != before, names[1:] != names[:-1]])})
        return self._gather([part for part in parts if size_of(part)], final)

    def state(self) -> dict[str, Any]:
        return {"named": self.named, "held": self.held, "open": self.open}

    def _gather(self, parts: list[Columns], final: bool) -> Columns:
        if not parts and not (final and self.open):
            return {}
        tables, count = [self.open] if self.open else [], int(self.open["number"][-1]) + 1 if self.open else 0
        for part in parts:
            tables.append(part | {"number": np.arange(count, count + size_of(part))})
            count += size_of(part)
        rows = _thinned(concatenate(tables))
        closed = size_of(rows) if final else int(np.flatnonzero(rows["start"])[-1])
        self.open = {} if final else take(rows, np.arange(closed, size_of(rows)))
        return _layers(take(rows, slice(closed))) if closed else {}


def select(rows: Columns, chosen: Mask) -> Columns:
    return dict(rows) if chosen.all() else take(rows, chosen)


def _extents(start: Mask) -> tuple[Ints, Ints]:
    """Each layer's first row and number of rows."""
    first = np.flatnonzero(start)
    return first, np.diff(first, append=len(start))


def _thinned(rows: Columns) -> Columns:
    """The stride depends on the count alone and only ever doubles, so thinning early changes nothing."""
    first, sizes = _extents(rows["start"])
    last, number = first + sizes - 1, rows["number"]
    counts = number[last] - number[first] + 1
    if counts.max() <= MOST_ROWS:
        return rows
    strides = 2 ** np.ceil(np.log2(np.maximum(counts / MOST_ROWS, 1))).astype(np.int64)
    kept = (number - number[first].repeat(sizes)) % strides.repeat(sizes) == 0
    kept[last] = True
    return take(rows, kept)


def _layers(rows: Columns) -> Columns:
    first, sizes = _extents(rows["start"])
    top, bottom = (extreme.reduceat(rows["depth"], first) for extreme in (np.minimum, np.maximum))
    counts = rows["number"][first + sizes - 1] - rows["number"][first] + 1
    names = rows["name"][first]
    unnamed = ~present(names)
    names[unnamed] = [f"L{depth:.2f}" for depth in top[unnamed].tolist()]
    return {
        "layer": names,
        "top": top,
        "bottom": bottom,
        "time": rows["time"][first],
        "last_time": rows["time"][first + sizes - 1],
        "rising": rows["depth"][first] > rows["depth"][first + sizes - 1],
        "step": (bottom - top) / np.maximum(counts - 1, 1),
        "named": ~unnamed,
        "profile": _profiles(rows["tick"], rows["values"], first, sizes),
    }


def _profiles(tick: Ints, values: Floats, first: Ints, sizes: Ints) -> Floats:
    """Layers by curves by points, from top to bottom. A curve that is null on most of a layer is all NaN.

    The layers are laid end to end on one axis, so that one call interpolates them all. The axis is in whole
    numbers, so that a layer's place on it has no effect, even in the last digit.
    """
    top = np.minimum.reduceat(tick, first)
    span = np.maximum.reduceat(tick, first) - top
    origin = (np.cumsum(span + TICKS) - span) * (POINTS - 1)
    place = ((origin - top * (POINTS - 1)).repeat(sizes) + tick * (POINTS - 1)).astype(np.float64)
    if (place[1:] < place[:-1]).any():
        order = np.argsort(place, kind="stable")
        place, values = place[order], values[order]
    wanted = (origin[:, None] + span[:, None] * np.arange(POINTS)).astype(np.float64)
    profiles = np.full((len(first), values.shape[1], POINTS), np.nan)
    for number, curve in enumerate(values.T):
        known = ~np.isnan(curve)
        if known.all():
            profiles[:, number] = np.interp(wanted, place, curve)
        elif known.any():
            counts = np.add.reduceat(known, first, dtype=np.int64)
            enough, ends, places = 2 * counts >= sizes, np.cumsum(counts), place[known]
            # Nulls at a layer's edge must not be filled from its neighbour.
            own = wanted[enough].clip(places[(ends - counts)[enough], None], places[ends[enough] - 1, None])
            profiles[enough, number] = np.interp(own, places, curve[known])
    return profiles
