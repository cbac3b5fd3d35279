"""A site's correction to one estimate: a drifting level plus slopes, learnt one label at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from softsense.columns import Floats

RATES = np.array([0.02, 0.1, 0.3, 0.6, 1.0])
"""How far the level moves toward each label."""
RIDGES = np.array([0.3, 4.0, 30.0, 1e4])
"""How many labels' worth of evidence there is for a slope of zero."""
_SLOPE_MEMORY = 0.995
_LOSS_MEMORY = 0.98
_REACH = 5.0
"""Standard deviations of what was seen, past which the slopes are not trusted."""


@dataclass
class Line:
    """`level + clip(slopes · (x - centre), ±reach)`, to which an unknown feature adds nothing."""

    level: float
    reach: float
    slopes: Floats
    centre: Floats
    inverse_range: Floats
    """A feature is unlike those seen when its distance from the centre, times this, is over 1."""

    def at(self, features: Floats) -> float:
        offset = features - self.centre
        tilt = float(np.where(offset == offset, offset, 0.0) @ self.slopes)
        return self.level + min(max(tilt, -self.reach), self.reach)


@dataclass
class Correction:
    """One candidate for each rate and ridge, mixed by how well each has lately predicted.

    A candidate smooths the features and the residual at its rate, and regresses the residual's departure
    from its mean on the features' departures. A step in level therefore hardly disturbs the slopes, and no
    scale has to be known beforehand. The last column of `means` and `scatter` is the residual's.
    """

    means: Floats
    scatter: Floats
    slopes: Floats
    losses: Floats
    count: int = 0

    @classmethod
    def empty(cls, features: int) -> Self:
        grid, terms = (len(RATES), len(RIDGES)), features + 1
        means = np.full((len(RATES), terms), np.nan)
        return cls(means, np.zeros((len(RATES), terms, terms)), np.zeros((*grid, features)), np.zeros(grid))

    def learn(self, features: Floats, residual: float) -> None:
        point = np.append(features, residual)
        self.means = np.where(np.isnan(self.means), point, self.means)
        departure = np.where(np.isnan(point), 0.0, point - self.means)
        errors = departure[:, -1:] - (self.slopes @ departure[:, :-1, None])[..., 0]
        self.losses = _LOSS_MEMORY * self.losses + np.abs(errors)
        self.scatter = _SLOPE_MEMORY * self.scatter + departure[:, :, None] * departure[:, None, :]
        self.count += 1
        self.means = self.means + np.maximum(RATES, 1 / self.count)[:, None] * departure

        size = np.sqrt(self.scatter.diagonal(axis1=1, axis2=2)[:, :-1])
        inverse = 1 / np.where(size > 1e-100, size, np.inf)
        correlation = self.scatter[:, :-1, :-1] * inverse[:, :, None] * inverse[:, None, :]
        ridge = (RIDGES / self._seen(_SLOPE_MEMORY))[:, None, None] * np.eye(len(features))
        moments = (self.scatter[:, :-1, -1] * inverse)[:, None, :, None]
        self.slopes = np.linalg.solve(correlation[:, None] + ridge, moments)[..., 0] * inverse[:, None]

    def shift(self, step: float) -> None:
        """Move the level at once."""
        self.means = np.column_stack([self.means[:, :-1], self.means[:, -1] + step])

    def line(self) -> Line:
        centre = self.means[0, :-1]
        if not self.count:
            return Line(0.0, 0.0, np.zeros_like(centre), centre, np.zeros_like(centre))
        # The likelihood of Laplace errors, tempered because neighbouring candidates err together.
        losses = self.losses + 1e-300
        mix = (losses.min() / losses) ** (0.7 * self._seen(_LOSS_MEMORY))
        mix /= mix.sum()
        offset = np.where(np.isnan(centre), 0.0, centre - self.means[:, :-1])
        levels = self.means[:, -1:] + (self.slopes @ offset[:, :, None])[..., 0]
        ranges = _REACH * np.sqrt(self.scatter[0].diagonal() / self._seen(_SLOPE_MEMORY))
        slopes = mix.ravel() @ self.slopes.reshape(mix.size, -1)
        inverse_range = 1 / (ranges[:-1] + 1e-9 * np.abs(centre) + 1e-100)
        return Line(float((mix * levels).sum()), float(ranges[-1]), slopes, centre, inverse_range)

    def _seen(self, memory: float) -> float:
        return (1 - memory**self.count) / (1 - memory)
