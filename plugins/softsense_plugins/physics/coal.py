"""Correlations between a coal's analyses. Mass % and MJ/kg, all on one basis, unless stated.

Hydrogen and oxygen exclude those of the moisture.
"""

import numpy as np

from softsense.columns import Floats, Texts, classify
from softsense.signals.coal_report import LATENT_HEAT

WATER_PER_HYDROGEN = 8.936
CO2_PER_CARBON = 44.009 / 12.011
BTU_PER_LB = 0.002326
"""In MJ/kg."""

_BY_HEAT = (
    "Lignite B",
    "Lignite A",
    "Subbituminous C",
    "Subbituminous B",
    "Subbituminous A",
    "High volatile C bituminous",
    "High volatile B bituminous",
    "High volatile A bituminous",
)
_BY_CARBON = (
    "Medium volatile bituminous",
    "Low volatile bituminous",
    "Semianthracite",
    "Anthracite",
    "Meta-anthracite",
)


def combustible_share(moisture: Floats, ash: Floats) -> Floats:
    """The dry ash-free matter in a kg of coal. Divide by it to go to that basis."""
    return 1 - (moisture + ash) / 100


def latent_heat(hydrogen: Floats, moisture: Floats) -> Floats:
    """Gross less net heating value: the heat that evaporates the coal's water at 25 °C.

    >>> round(27.113 - latent_heat(4.5, 11.12), 4)
    25.8596
    """
    return LATENT_HEAT * (WATER_PER_HYDROGEN * hydrogen + moisture)


def channiwala_parikh(
    carbon: Floats, hydrogen: Floats, nitrogen: Floats, oxygen: Floats, sulfur: Floats, ash: Floats
) -> Floats:
    """Gross heating value from the elements, for any solid fuel (Channiwala and Parikh 2002)."""
    gain = 0.3491 * carbon + 1.1783 * hydrogen + 0.1005 * sulfur
    return gain - 0.1034 * oxygen - 0.0151 * nitrogen - 0.0211 * ash


def seyler_hydrogen(moisture: Floats, ash: Floats, volatile_matter: Floats, net_cv: Floats) -> Floats:
    """Hydrogen by Seyler's formula, H = 0.069 (Q / 100 + V) - 2.86, dry ash-free with Q gross in cal/g.

    Solved here for a known net heating value. From anthracite to lignite; the constants are unconfirmed.
    """
    per_mj = 0.069 * 10 / 4.1868
    known = per_mj * (net_cv + LATENT_HEAT * moisture) + 0.069 * volatile_matter
    return (known - 2.86 * combustible_share(moisture, ash)) / (1 - per_mj * LATENT_HEAT * WATER_PER_HYDROGEN)


def bee_elements(moisture: Floats, ash: Floats, volatile_matter: Floats) -> dict[str, Floats]:
    """The Indian Bureau of Energy Efficiency's formulas, as fired, in the printing with V - 0.1 A."""
    fixed_carbon, volatile = 100 - moisture - ash - volatile_matter, volatile_matter - 0.1 * ash
    return {
        "carbon": 0.97 * fixed_carbon + 0.7 * volatile - moisture * (0.6 - 0.01 * moisture),
        "hydrogen": 0.036 * fixed_carbon + 0.086 * volatile - 0.0035 * moisture**2 * (1 - 0.02 * moisture),
        "nitrogen": 2.10 - 0.020 * volatile_matter,
    }


def parr_basis(
    moisture: Floats, ash: Floats, fixed_carbon: Floats, sulfur: Floats, gross_cv: Floats
) -> tuple[Floats, Floats]:
    """Dry mineral-matter-free fixed carbon (%), and moist mineral-matter-free heating value (Btu/lb)."""
    organic = np.maximum(100 - 1.08 * ash - 0.55 * sulfur, moisture + 1)
    carbon = 100 * (fixed_carbon - 0.15 * sulfur) / (organic - moisture)
    return carbon, 100 * (gross_cv / BTU_PER_LB - 50 * sulfur) / organic


def apparent_rank(fixed_carbon: Floats, heat: Floats) -> Texts:
    """The class of ASTM D388, from `parr_basis`. Apparent, as a plant's sample lacks its bed moisture.

    From 10,500 to 11,500 Btu/lb the coal is taken not to agglomerate.
    """
    rank = classify(heat, (6300, 8300, 9500, 10500, 11500, 13000, 14000), _BY_HEAT)
    high = fixed_carbon >= 69
    rank[high] = classify(fixed_carbon[high], (78, 86, 92, 98), _BY_CARBON)
    return rank


def co2_factor(carbon: Floats, net_cv: Floats) -> Floats:
    """Tonnes of CO2 for each TJ of net heat, with all the carbon burnt."""
    return 10 * CO2_PER_CARBON * carbon / net_cv
