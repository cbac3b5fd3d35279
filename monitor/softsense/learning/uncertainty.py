"""How unusual a row is, and how far off its estimate may be."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np

from softsense.columns import Floats

COVERAGE = 0.9
LEAST_WIDENING = 1.5
"""An extrapolated row's interval is at least this many times as wide."""
_RANGE_MARGIN = 0.05
"""A feature may pass its training range by this share of it before the row is extrapolated; by more when
the rows were few."""
_ROWS_FOR_EACH_SLOPE = 60
"""With fewer residuals than this for each feature, all rows get the same width."""


@dataclass(frozen=True)
class Envelope:
    """Where the training rows lie: each feature's range, and an ellipsoid for their combinations."""

    low: Floats
    high: Floats
    mean: Floats
    whitening: Floats
    """Takes the ellipsoid to the unit sphere."""
    margin: float = _RANGE_MARGIN

    @classmethod
    def around(cls, x: Floats) -> Self:
        mean, deviation = x.mean(axis=0), x.std(axis=0)
        deviation[deviation == 0] = np.inf
        scaled = (x - mean) / deviation
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(x))
        # Few rows understate the thin directions, so those are thickened.
        whitening = axes / np.sqrt(np.abs(variances) + 0.01 + x.shape[1] / len(x))
        radius = np.quantile(np.linalg.norm(scaled @ whitening, axis=1), 0.995) * 1.25
        whitening /= deviation[:, None] * max(radius, 1e-9)
        return cls(x.min(axis=0), x.max(axis=0), mean, whitening, min(_RANGE_MARGIN + 8 / len(x), 0.4))

    @cached_property
    def _box(self) -> tuple[Floats, Floats]:
        reach = (self.high - self.low) * (0.5 + self.margin) + 1e-9 * (1 + np.abs(self.high))
        return (self.low + self.high) / 2, 1 / reach

    def distance(self, x: Floats) -> Floats:
        """At most 1 for a row like the training rows."""
        middle, inverse_reach = self._box
        white = (x - self.mean) @ self.whitening
        ellipsoid = np.sqrt(np.einsum("ij,ij->i", white, white))
        # Column by column: numpy reduces along a short last axis slowly.
        box = np.abs(((x - middle) * inverse_reach).T, order="C").max(axis=0)
        found: Floats = np.maximum(ellipsoid, box)
        return found


def widening(distance: Floats) -> Floats:
    """The factor on an interval's width at this distance from the training rows."""
    factor: Floats = np.where(distance > 1, LEAST_WIDENING * np.minimum(distance, 10), 1.0)
    return factor


def conformal_quantile(scores: Floats) -> float:
    """The bound that a new score stays under nine times in ten."""
    rank = ceil(COVERAGE * (len(scores) + 1))
    if rank > len(scores):
        return float(scores.max()) * rank / len(scores)
    return float(np.partition(scores, rank - 1)[rank - 1])


@dataclass(frozen=True)
class Spread:
    """Half the width of each target's 90 % interval, as a log-linear function of the features."""

    slopes: Floats
    level: Floats
    narrowest: Floats
    widest: Floats

    @classmethod
    def of(cls, x: Floats, residuals: Floats) -> Self:
        """Calibrate on residuals that were held out from the fit: one column a target."""
        size = np.abs(residuals)
        slopes = np.zeros((x.shape[1], size.shape[1]))
        if len(x) >= _ROWS_FOR_EACH_SLOPE * (x.shape[1] + 1):
            slopes = _log_linear_slopes(x, size)
        shape = x @ slopes
        narrowest, widest = np.quantile(shape, [0.02, 0.99], axis=0)
        centre = shape.mean(axis=0)
        scores = size / np.exp(np.clip(shape, narrowest, widest) - centre)
        level = np.log([max(conformal_quantile(column), 1e-12) for column in scores.T]) - centre
        return cls(slopes, level, narrowest, widest)

    def half_width(self, x: Floats) -> Floats:
        width: Floats = np.exp(
            np.minimum(np.maximum(x @ self.slopes, self.narrowest), self.widest) + self.level
        )
        return width


def _log_linear_slopes(x: Floats, size: Floats) -> Floats:
    """A gamma regression with a ridge, by Fisher scoring. An outlier counts as four times the usual size."""
    deviation = x.std(axis=0) + 1e-12
    scaled, ridge = (x - x.mean(axis=0)) / deviation, 0.02 * len(x) + 20
    information = scaled.T @ scaled + ridge * np.eye(x.shape[1])
    slopes = np.zeros((x.shape[1], size.shape[1]))
    for _ in range(4):
        ratio = size * np.exp(-np.clip(scaled @ slopes, -5, 5))
        excess = np.minimum(ratio / (ratio.mean(axis=0) + 1e-300), 4)
        slopes += np.linalg.solve(information, scaled.T @ excess - ridge * slopes)
    found: Floats = slopes / deviation[:, None]
    return found


def sharpen(probabilities: Floats, power: float) -> Floats:
    """Class probabilities raised to a power and normalised again, which keeps their order."""
    raised = np.clip(probabilities, 1e-6, None) ** power
    shares: Floats = raised / raised.sum(axis=1, keepdims=True)
    return shares
