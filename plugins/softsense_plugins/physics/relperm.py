"""Oil-water relative permeability and fractional flow.

Curves are functions of the mobile saturation S = (Sw - Swi) / (1 - Swi - Sor), from 0 to 1, so that one
set serves rock of any Swi. Each gives krw = 0 at S = 0 and kro = 0 at S = 1, and is monotonic between.
"""

from dataclasses import dataclass
from typing import Protocol, TypeAlias

import numpy as np

from softsense.columns import Floats

Shape: TypeAlias = tuple[float, float, float]

LEAST_MOBILE_SHARE = 0.2
"""Of the pore space above Swi, this much stays mobile in rock too tight for the given Sor."""


class Curves(Protocol):
    def __call__(self, s: Floats, /) -> tuple[Floats, Floats]:
        """krw and kro at mobile saturations from 0 to 1."""


@dataclass(frozen=True)
class Corey:
    """krw = krw_max · S^nw and kro = kro_max · (1 - S)^no.

    >>> Corey(0.3, 1.0, 3, 2)(np.array([0.5]))
    (array([0.0375]), array([0.25]))
    """

    krw_max: float
    kro_max: float
    water_exponent: float
    oil_exponent: float

    def __call__(self, s: Floats) -> tuple[Floats, Floats]:
        return self.krw_max * s**self.water_exponent, self.kro_max * (1 - s) ** self.oil_exponent


@dataclass(frozen=True)
class Let:
    """Lomeland, Ebeltoft and Thomas: kr = kr_max · x^L / (x^L + E (1 - x)^T), x being S or 1 - S."""

    krw_max: float
    kro_max: float
    water_let: Shape
    oil_let: Shape

    def __call__(self, s: Floats) -> tuple[Floats, Floats]:
        return self.krw_max * _let(s, *self.water_let), self.kro_max * _let(1 - s, *self.oil_let)


def _let(x: Floats, lower: float, elevation: float, top: float) -> Floats:
    rising = x**lower
    return rising / (rising + elevation * (1 - x) ** top)


@dataclass(frozen=True)
class Tabulated:
    """Straight lines between the rows of a table."""

    s: Floats
    krw: Floats
    kro: Floats

    def __call__(self, s: Floats) -> tuple[Floats, Floats]:
        return np.interp(s, self.s, self.krw), np.interp(s, self.s, self.kro)


@dataclass(frozen=True)
class RockCurves:
    """Curves with the end points of the rock that they describe."""

    curves: Curves
    swi: float
    sor: float

    def at(self, sw: Floats) -> tuple[Floats, Floats]:
        return self.curves(np.clip((sw - self.swi) / (1 - self.swi - self.sor), 0, 1))


def mobile_range(swi: Floats, sor: float) -> Floats:
    """1 - Swi - Sor, kept above zero."""
    return np.maximum(1 - sor - swi, LEAST_MOBILE_SHARE * (1 - swi))


def fractional_flow(krw: Floats, kro: Floats, water_viscosity: float, oil_viscosity: float) -> Floats:
    """fw = 1 / (1 + (kro/krw)(μw/μo)), by volume in the reservoir, without gravity or capillary pressure.

    >>> fractional_flow(np.array([0.0, 0.1]), np.array([1.0, 0.4]), 0.5, 2.0)
    array([0. , 0.5])
    """
    return krw / (krw + kro * (water_viscosity / oil_viscosity))


def surface_water_cut(fw: Floats, oil_volume_factor: float, water_volume_factor: float) -> Floats:
    """The water cut in the tank, where oil has shrunk by Bo and water by Bw.

    >>> surface_water_cut(np.array([0.5]), 1.5, 1.0)
    array([0.6])
    """
    return fw / (fw + (1 - fw) * (water_volume_factor / oil_volume_factor))
