"""Enthalpies of the flue gases, as ideal gases."""

from typing import NamedTuple

import numpy as np

from softsense.columns import Floats

REFERENCE_TEMP = 25.0
AIR_OXYGEN = 0.2095
AIR_MOLAR_MASS = 28.96
WATER_MOLAR_MASS = 18.015
MOLAR_VOLUME = 22.414
"""Nm³/kmol."""

_KELVIN = 273.15
_GAS_CONSTANT = 8.314462618

# cp / R as a quartic in kelvin, from 200 to 1000 K (the NASA polynomials).
_CO2 = (2.35677352, 8.98459677e-3, -7.12356269e-6, 2.45919022e-9, -1.43699548e-13)
_SO2 = (3.2665338, 5.3237902e-3, 6.8437552e-7, -5.2810047e-9, 2.5590454e-12)
_N2 = (3.53100528, -1.23660987e-4, -5.02999437e-7, 2.43530612e-9, -1.40881235e-12)
_O2 = (3.78245636, -2.99673415e-3, 9.847302e-6, -9.68129508e-9, 3.24372836e-12)
_CO = (3.57953347, -6.1035368e-4, 1.01681433e-6, 9.07005884e-10, -9.04424499e-13)
_H2O = (4.19864056, -2.0364341e-3, 6.52040211e-6, -5.48797062e-9, 1.77197817e-12)
_ARGON = (2.5, 0, 0, 0, 0)
_AIR = np.array([AIR_OXYGEN, 0.7812, 0.0093]) @ np.array([_O2, _N2, _ARGON])

_EXPONENTS = np.arange(1, 6)
_INTEGRALS = _GAS_CONSTANT * np.array([_AIR, _H2O, _CO2, _SO2, _N2, _O2, _CO]) / _EXPONENTS
_REFERENCE_POWERS = ((REFERENCE_TEMP + _KELVIN) ** _EXPONENTS)[:, None]


class Enthalpies(NamedTuple):
    """kJ/kmol above 25 °C."""

    air: Floats
    water: Floats
    co2: Floats
    so2: Floats
    n2: Floats
    o2: Floats
    co: Floats


def _powers(celsius: Floats) -> Floats:
    kelvin = celsius + _KELVIN
    square = kelvin * kelvin
    fourth = square * square
    powers: Floats = np.array([kelvin, square, square * kelvin, fourth, fourth * kelvin]) - _REFERENCE_POWERS
    return powers


def enthalpies(celsius: Floats) -> Enthalpies:
    """From -70 to 700 °C.

    >>> enthalpies(np.array([140.0])).co2.round(1)
    array([4545.9])
    """
    return Enthalpies(*(_INTEGRALS @ _powers(celsius)))


def humid_air_enthalpy(celsius: Floats, vapour: Floats) -> Floats:
    """kJ above 25 °C for each kmol of dry air, which carries `vapour` kmol of water."""
    air, water = _INTEGRALS[:2] @ _powers(celsius)
    heat: Floats = air + vapour * water
    return heat
