"""Finds bed boundaries in a log that has no layer names.

A boundary is where the curves' means over a window on either side differ most. The rule is local and
symmetric, and it sums integers, so it gives the same cuts in any chunks and in either direction.
"""

from dataclasses import dataclass

import numpy as np

from softsense.columns import Columns, Floats, Ints, Mask, concatenate, size_of, take

TICKS = 10_000
"""Depths are whole tenths of a millimetre, and values whole ten-thousandths of their curve's scale."""
_LEAST_STEP = 10
"""Rows count as a millimetre apart at least, so that a stuck tool cannot fill a window without end."""


@dataclass(frozen=True)
class Cutter:
    window: int
    gap: int
    contrast: float

    def cut(self, held: Columns, new: Columns, final: bool) -> tuple[Columns, Columns]:
        """The rows whose `start` flag is now certain, and the rows to hold for the next call.

        Rows have `tick` and `values`. The held ones also serve as the window behind the new ones.
        """
        tables = [table for table in (held, new) if size_of(table)]
        if not tables:
            return {}, {}
        rows = concatenate(tables)
        steps = np.maximum(np.abs(np.diff(rows["tick"])), _LEAST_STEP)
        gaps = steps > self.gap
        along = np.concatenate([[0], np.cumsum(np.where(gaps, 4 * self.window, steps))])
        first = int(rows["passed"].sum())
        # A cut needs its rivals' scores, a window ahead, and they need a window beyond that.
        last = len(along) if final else int(np.searchsorted(along, along[-1] - 2 * self.window))
        if last <= first:
            return {}, rows
        start = np.concatenate([[True], gaps | self._boundaries(rows, along, gaps)])
        certain = take(rows | {"start": start}, slice(first, last))
        if final:
            return certain, {}
        behind = max(int(np.searchsorted(along, along[last - 1] - 2 * self.window)) - 1, 0)
        kept = np.arange(behind, len(along))
        return certain, take(rows, kept) | {"passed": kept < last}

    def _boundaries(self, rows: Columns, along: Ints, gaps: Mask) -> Mask:
        """Whether there is a boundary between each row and the next."""
        middle = (along[:-1] + along[1:]) / 2
        stretch = np.concatenate([[0], np.cumsum(gaps)])
        ends = np.concatenate([np.flatnonzero(gaps), [len(gaps)]])
        begins = np.concatenate([[0], ends[:-1] + 1])
        own = stretch[:-1]
        inside = (middle - self.window >= along[begins][own]) & (middle + self.window <= along[ends][own])
        scores = self._scores(rows["values"], along, middle)
        found = np.flatnonzero(inside & (scores > self.contrast**2))
        depth = rows["tick"][found] + rows["tick"][found + 1]
        boundaries = np.zeros(len(middle), dtype=bool)
        boundaries[found[_strongest(middle[found], scores[found], depth, self.window)]] = True
        return boundaries

    def _scores(self, values: Floats, along: Ints, middle: Floats) -> Floats:
        """The mean square, over the curves, of the step between the windows on either side."""
        after = np.arange(1, len(along))
        low = np.minimum(np.searchsorted(along, middle - self.window), after - 1)
        high = np.maximum(np.searchsorted(along, middle + self.window, side="right"), after + 1)
        total, curves = np.zeros(len(middle)), np.zeros(len(middle))
        for curve in values.T:
            known = ~np.isnan(curve)
            sums = _running(np.where(known, np.rint(curve * TICKS), 0).astype(np.int64))
            counts = _running(known)
            with np.errstate(invalid="ignore"):
                behind = (sums[1:-1] - sums[low]) / (counts[1:-1] - counts[low])
                step = (sums[high] - sums[1:-1]) / (counts[high] - counts[1:-1]) - behind
            total += np.fmax(step * step, 0)
            curves += ~np.isnan(step)
        return total / np.maximum(curves, 1) / TICKS**2


def _running(values: Ints | Mask) -> Ints:
    sums = np.zeros(len(values) + 1, dtype=np.int64)
    np.cumsum(values, out=sums[1:])
    return sums


def _strongest(place: Floats, score: Floats, depth: Ints, window: int) -> Mask:
    """Which candidates have no stronger one within the window. Of equals, the shallower wins."""
    strongest = np.ones(len(place), dtype=bool)
    for shift in range(1, len(place)):
        near = place[shift:] - place[:-shift] < window
        if not near.any():
            break
        earlier, later = score[:-shift], score[shift:]
        earlier_wins = (earlier > later) | ((earlier == later) & (depth[:-shift] <= depth[shift:]))
        strongest[shift:] &= ~(near & earlier_wins)
        strongest[:-shift] &= ~(near & ~earlier_wins)
    return strongest
