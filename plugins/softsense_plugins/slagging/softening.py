"""What is known of an ash's softening temperature: an estimate, cut off by whatever was measured."""

from typing import NamedTuple

import numpy as np

from softsense import Floats

SCALES_IN_90 = float(np.log(19))
"""A logistic distribution's 90 % interval reaches this many scales to each side."""
_FURTHEST = 12.0
"""Scales. A bound further off than this drags the estimate along, which keeps the arithmetic sound."""


def logistic(z: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(z / 2)


class Softening(NamedTuple):
    """A logistic distribution between two bounds. Its tails suit the errors, and its quantiles are closed."""

    centre: Floats
    scale: Floats
    below: Floats
    """The share of the whole distribution under the lower bound."""
    within: Floats

    @classmethod
    def of(cls, centre: Floats, half_width: Floats, lowest: Floats, highest: Floats) -> "Softening":
        """The bounds are NaN where there is none."""
        scale = half_width / SCALES_IN_90
        lowest = np.fmax(lowest, -np.inf)
        highest = np.maximum(np.fmin(highest, np.inf), lowest + 1)
        centre = np.minimum(np.maximum(centre, lowest - _FURTHEST * scale), highest + _FURTHEST * scale)
        below = logistic((lowest - centre) / scale)
        return cls(centre, scale, below, logistic((highest - centre) / scale) - below)

    def quantile(self, share: float) -> Floats:
        whole = self.below + share * self.within
        return self.centre + self.scale * np.log(whole / (1 - whole))

    def chance_below(self, limit: float) -> Floats:
        share = (logistic((limit - self.centre) / self.scale) - self.below) / self.within
        return np.minimum(np.maximum(share, 0), 1)
