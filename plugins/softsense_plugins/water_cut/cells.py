"""Gives each sample of a streaming log the thickness that it stands for."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softsense.columns import Columns, Floats, concatenate, size_of, take

SLACK = 1e-6
"""Metres. Thicknesses that are equal on paper compare as equal, whichever way they were summed."""


@dataclass
class Cells:
    """A sample reaches halfway to each neighbour, and nowhere into a gap.

    Positions run with the tool: depth going down, and minus the depth going up. Each sample is held back
    until the next one shows where it ends.
    """

    max_step: float
    direction: int = 0
    held: Columns = field(default_factory=dict)
    held_start: float | None = None

    def add(self, rows: Columns) -> Columns:
        """The samples that are now complete, with `start` and `end`. A depth already passed is left out."""
        rows = concatenate([self.held, rows]) if self.held else rows
        depth = rows["depth"]
        self.direction = self.direction_after(depth)
        position = depth * self.direction
        advances = np.append(True, position[1:] > np.maximum.accumulate(position)[:-1])
        if not advances.all():
            rows, position = take(rows, advances), position[advances]
        self.held = take(rows, [-1])
        if len(position) == 1:
            return {}
        step = np.diff(position)
        joined = step <= self.max_step + SLACK
        middle = position[:-1] + step / 2
        first = position[0] if self.held_start is None else self.held_start
        starts = np.append(first, np.where(joined, middle, position[1:]))
        self.held_start = float(starts[-1])
        return take(rows, slice(-1)) | {"start": starts[:-1], "end": np.where(joined, middle, position[:-1])}

    def last(self) -> Columns:
        """The held sample, as it would be if the log ended with it."""
        if self.held_start is None or not size_of(self.held):
            return {}
        return self.held | {"start": np.array([self.held_start]), "end": self.held["depth"] * self.direction}

    def direction_after(self, depth: Floats) -> int:
        """1 for down and -1 for up, by the first two depths that differ; 0 until then."""
        if self.direction:
            return self.direction
        moved = depth - (self.held["depth"] if self.held else depth)[0]
        return int(np.sign(moved[np.argmax(moved != 0)]))

    def state(self) -> dict[str, Any]:
        return dict(vars(self))
