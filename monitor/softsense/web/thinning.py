"""Long series reduced to what a screen can show, with their extremes and their gaps."""

import numpy as np

from softsense.columns import Floats, Ints, Mask

BINS = 3000
_GAP_STEPS = 5
"""A step this many times the usual one is a gap, and no line is drawn across it."""


class Thinner:
    """For series along one rising axis, such as depth or time. NaN in a result lifts the pen."""

    def __init__(self, axis: Floats) -> None:
        self.axis = axis
        steps = np.diff(axis)
        self.step = float(np.median(steps[steps > 0])) if steps.any() else 0.0
        self._width = float(np.ptp(axis)) / BINS if len(axis) > 2 * BINS else 0.0
        self.bins = (
            ((axis - axis[0]) // self._width).astype(np.int64) if self._width else np.arange(len(axis))
        )
        self.gaps: Mask = np.concatenate([[False], steps > _GAP_STEPS * self.step])
        """Which rows follow a gap."""

    def line(self, values: Floats) -> tuple[Floats, Floats]:
        """Positions and values: each bin's least and greatest, and the ends of each unbroken run."""
        rows, run_starts, starts = self._groups(np.isfinite(values))
        values, sizes = values[rows], np.diff(starts, append=len(rows))
        kept = run_starts | np.roll(run_starts, -1)
        for extreme in (np.minimum, np.maximum):
            reaching = np.flatnonzero(values == extreme.reduceat(values, starts).repeat(sizes))
            kept[reaching[np.searchsorted(reaching, starts)]] = True
        breaks = np.flatnonzero(run_starts[kept])[1:]
        return np.insert(self.axis[rows[kept]], breaks, np.nan), np.insert(values[kept], breaks, np.nan)

    def band(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Positions and values of closed outlines that hold every interval."""
        rows, run_starts, starts = self._groups(np.isfinite(low) & np.isfinite(high))
        ends = np.append(starts[1:], len(rows))[: len(starts)] - 1
        points = 2 if self._width else 1
        places = self.axis[rows[np.column_stack([starts, ends])[:, :points].ravel()]]
        lows = np.minimum.reduceat(low[rows], starts).repeat(points)
        highs = np.maximum.reduceat(high[rows], starts).repeat(points)
        cuts = np.flatnonzero(run_starts[starts])[1:] * points
        runs = list(zip(*(np.split(column, cuts) for column in (places, lows, highs)), strict=True))
        return (
            np.concatenate([part for place, _, _ in runs for part in (place, place[::-1], [np.nan])]),
            np.concatenate([part for _, under, over in runs for part in (under, over[::-1], [np.nan])]),
        )

    def _groups(self, known: Mask) -> tuple[Ints, Mask, Ints]:
        """The known rows, which of them start a run, and where among them each bin of a run starts."""
        rows = np.flatnonzero(known)
        broken = (np.diff(rows) > 1) | (np.diff(np.cumsum(self.gaps)[rows]) > 0)
        run_starts = np.ones(len(rows), dtype=bool)
        run_starts[1:] = broken & (np.diff(self.axis[rows]) >= self._width)
        return rows, run_starts, np.flatnonzero(run_starts | (np.diff(self.bins[rows], prepend=-1) > 0))


def lone(values: Floats) -> Mask:
    """Points of a line that have no neighbour, and so need a marker to be seen."""
    known = np.pad(~np.isnan(values), 1)
    found: Mask = known[1:-1] & ~known[:-2] & ~known[2:]
    return found
