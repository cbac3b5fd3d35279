"""Makes physical curves of a network's krw and kro.

A network answers point by point, so its curves wiggle and miss their ends. They are put right once, on a
grid of rocks. A weighted mean of such curves is as well behaved as they are, so any other rock's are too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from softsense.columns import Floats, Mask
from softsense.learning.uncertainty import Envelope
from softsense_plugins.physics.relperm import Curves, mobile_range
from softsense_plugins.physics.rock import within
from softsense_plugins.water_cut.settings import CoreRanges

_ROCK_NODES = 12
_SATURATION_NODES = 21
_LEAST_KR = 1e-9


def rising_from_zero(kr: Floats) -> Floats:
    """A near curve, along the last axis, that starts at 0, rises throughout and ends at 1 or less.

    >>> rising_from_zero(np.array([0.1, 0.4, 0.2, 0.5])).round(3)
    array([0.  , 0.25, 0.25, 0.5 ])
    """
    above = np.maximum.accumulate(kr, axis=-1)
    below = np.minimum.accumulate(kr[..., ::-1], axis=-1)[..., ::-1]
    even = (above + below) / 2
    # The slight slope keeps one phase flowing wherever the other stops.
    rise = even - even[..., :1] + np.linspace(0, _LEAST_KR, kr.shape[-1])
    curve: Floats = rise / rise[..., -1:] * within(even[..., -1:], _LEAST_KR)
    return curve


@dataclass(frozen=True)
class LearntCurves:
    krw: Floats
    kro: Floats
    """By Swi, porosity, log permeability and mobile saturation."""
    low: Floats
    high: Floats
    sor: float
    envelope: Envelope

    @classmethod
    def tabulate(
        cls,
        network: Callable[[Floats], tuple[Floats, Floats]],
        cores: CoreRanges,
        sor: float,
        known: Envelope,
    ) -> Self:
        """`network` takes rows of Sw, Swi, porosity and log permeability."""
        low, high = np.array([cores.swi, cores.porosity, np.log10(cores.permeability)]).T
        axes = [*np.linspace(low, high, _ROCK_NODES).T, np.linspace(0, 1, _SATURATION_NODES)]
        swi, porosity, log_permeability, s = np.meshgrid(*axes, indexing="ij")
        inputs = np.array([swi + s * mobile_range(swi, sor), swi, porosity, log_permeability])
        krw, kro = (kr.reshape(s.shape) for kr in network(inputs.reshape(4, -1)))
        kro = rising_from_zero(kro[..., ::-1])[..., ::-1].copy()
        return cls(rising_from_zero(krw), kro, low, high, sor, known)

    def of_rock(self, swi: Floats, porosity: Floats, permeability: Floats) -> tuple[Curves, Mask]:
        """Curves whose last axis runs over these rocks, and which rocks are unlike the cores."""
        from scipy.ndimage import map_coordinates

        rock = np.column_stack([swi, porosity, np.log10(np.maximum(permeability, _LEAST_KR))])
        halfway = swi + mobile_range(swi, self.sor) / 2
        unlike = self.envelope.distance(np.nan_to_num(np.column_stack([halfway, rock]))) > 1
        place = within((rock - self.low) / np.maximum(self.high - self.low, _LEAST_KR)).T * (_ROCK_NODES - 1)

        def curves(s: Floats) -> tuple[Floats, Floats]:
            where = np.array(np.broadcast_arrays(*place, s * (_SATURATION_NODES - 1)))
            blank = 0 * where.sum(axis=0)
            where = np.nan_to_num(where)
            krw, kro = (map_coordinates(t, where, order=1, mode="nearest") for t in (self.krw, self.kro))
            return within(krw) + blank, within(kro) + blank

        return curves, unlike
