"""Slagging and fouling indices. Oxides are mass % of laboratory ash, and temperatures are in °C."""

from typing import NamedTuple

import numpy as np

from softsense.columns import Floats, Mask


class Ash(NamedTuple):
    sio2: Floats
    al2o3: Floats
    fe2o3: Floats
    cao: Floats
    mgo: Floats
    na2o: Floats
    k2o: Floats
    tio2: Floats

    @property
    def fluxes(self) -> Floats:
        return self.fe2o3 + self.cao + self.mgo

    @property
    def lignitic(self) -> Mask:
        """Babcock & Wilcox's ash type, which is not the coal's rank. The other type is bituminous."""
        return self.fe2o3 <= self.cao + self.mgo

    @property
    def base_acid_ratio(self) -> Floats:
        return (self.fluxes + self.na2o + self.k2o) / (self.sio2 + self.al2o3 + self.tio2)

    @property
    def silica_ratio(self) -> Floats:
        """G, in %."""
        return 100 * self.sio2 / (self.sio2 + self.fluxes)

    @property
    def silica_alumina_ratio(self) -> Floats:
        return self.sio2 / self.al2o3


COMPOSITE_PER_KELVIN = -0.0023


def composite_index(ash: Ash, softening_temp: Floats) -> Floats:
    """R, the composite slagging index of Chinese practice. Higher is worse."""
    chemistry = 1.24 * ash.base_acid_ratio + 0.28 * ash.silica_alumina_ratio - 0.019 * ash.silica_ratio
    return chemistry + COMPOSITE_PER_KELVIN * softening_temp + 5.4


def sulfur_index(ash: Ash, sulfur_dry: Floats) -> Floats:
    """Babcock & Wilcox's Rs, from the sulfur in the dry coal. NaN for lignitic ash."""
    return np.where(ash.lignitic, np.nan, ash.base_acid_ratio * sulfur_dry)


def fusion_index(ash: Ash, deformation_temp: Floats, hemispherical_temp: Floats) -> Floats:
    """Babcock & Wilcox's Rs*, in °C. Lower is worse. NaN for bituminous ash."""
    return np.where(ash.lignitic, (hemispherical_temp + 4 * deformation_temp) / 5, np.nan)


def fouling_index(ash: Ash) -> Floats:
    """Babcock & Wilcox's Rf for bituminous ash, and the Na2O itself for lignitic ash."""
    return np.where(ash.lignitic, 1.0, ash.base_acid_ratio) * ash.na2o


def watt_fereday_t250(ash: Ash) -> Floats:
    """The temperature at which the slag's viscosity is 250 poise. The constants are unconfirmed.

    Fitted to British ashes, so it is NaN for lignitic ash and where the formula has no root.
    """
    scale = 100 / (ash.sio2 + ash.al2o3 + ash.fluxes)
    slope = scale * (0.00835 * ash.sio2 + 0.00601 * ash.al2o3) - 0.109
    level = scale * (0.0415 * ash.sio2 + 0.0192 * ash.al2o3 + 0.0276 * ash.fe2o3 + 0.0160 * ash.cao) - 3.92
    return np.sqrt(np.where(ash.lignitic | (slope <= 0), np.nan, 1e7 * slope / (2.398 - level))) + 150
