"""Boiler efficiency by heat losses, after the methods of GB/T 10184 and ASME PTC 4.

Everything is for one kg of coal as fired, with 25 °C as the reference. The boundary is the air heater's air
inlet and gas outlet. Fuel enters at 25 °C, and mill power, rejects and soot-blowing steam are left out.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from softsense.columns import Floats
from softsense_plugins.physics.gases import (
    AIR_MOLAR_MASS,
    AIR_OXYGEN,
    MOLAR_VOLUME,
    REFERENCE_TEMP,
    WATER_MOLAR_MASS,
    enthalpies,
    humid_air_enthalpy,
)

CARBON_HEAT = 33_700.0
"""kJ/kg of the combustible left in ash."""
CO_HEAT = 282_980.0
"""kJ/kmol."""
# Mass % of a kg of coal that make one kmol.
_C, _H2, _N2, _O2, _S, _H2O = 1201.1, 201.6, 2801.4, 3199.8, 3206.0, 100 * WATER_MOLAR_MASS
_AIR_CP, _VAPOUR_CP = 29.1, 33.6
"""kJ/(kmol K) near the reference. Only the sensitivities use them."""


class Coal(NamedTuple):
    """Mass % as fired, and the net heating value in MJ/kg."""

    carbon: Floats
    hydrogen: Floats
    nitrogen: Floats
    oxygen: Floats
    sulfur: Floats
    moisture: Floats
    ash: Floats
    net_cv: Floats


class Operation(NamedTuple):
    """In the units of the signals of these names; the surface loss in % of the net heating value."""

    flue_temp: Floats
    air_temp: Floats
    flue_o2: Floats
    flue_co: Floats
    humidity: Floats
    fly_ash_carbon: Floats
    bottom_ash_carbon: Floats
    surface_loss: Floats


class Boiler(NamedTuple):
    wet_o2: bool
    fly_ash_share: float
    bottom_ash_temp: float
    leakage: float = 0.0
    """Air that leaks in between the O2 probe and the gas thermometer, in mass % of the gas."""


class ShortMethod(NamedTuple):
    """Gas volumes from the heating value alone (GB/T 10184-1988 and DL/T 904; constants unconfirmed)."""

    air_factor: Floats
    """K2: Nm³ of theoretical air for each MJ released."""
    gas_factor: float = 0.98
    """K1: theoretical dry gas over theoretical air."""


def short_air_factor(volatile_daf: Floats) -> Floats:
    """K2 for anthracite, lean coal, two bands of bituminous coal, and long-flame coal or lignite."""
    factors = np.array([0.2659, 0.2608, 0.2620, 0.2570, 0.2620])
    return factors[np.searchsorted((10, 20, 30, 40), volatile_daf, side="right")]


class _Gas(NamedTuple):
    """kmol at the O2 probe, and the heat that gases carry at the exit temperature."""

    theoretical_air: Floats
    air: Floats
    dry: Floats
    dry_heat: Floats
    air_enthalpy: Floats
    water_enthalpy: Floats


class HeatBalance:
    """The losses, in % of the net heating value, and how they answer to each input."""

    def __init__(
        self, coal: Coal, state: Operation, boiler: Boiler, short: ShortMethod | None = None
    ) -> None:
        self.coal, self.state, self.boiler = coal, state, boiler
        self._per_kj = 0.1 / coal.net_cv
        self._fly_ash = coal.ash * (boiler.fly_ash_share / 100) / (100 - state.fly_ash_carbon)
        self._bottom_ash = coal.ash * (1 - boiler.fly_ash_share / 100) / (100 - state.bottom_ash_carbon)
        refuse = self._fly_ash + self._bottom_ash
        self._unburnt = refuse - coal.ash / 100
        self._water = coal.hydrogen / _H2 + coal.moisture / _H2O
        self._vapour = state.humidity * (AIR_MOLAR_MASS / WATER_MOLAR_MASS)
        self._gas = gas = self._mole_balance() if short is None else self._short_volumes(short)

        leak = boiler.leakage / 100 * (gas.air + (1 - refuse) / (AIR_MOLAR_MASS * (1 + state.humidity)))
        self._air = air = gas.air + leak
        self._entering_air = humid_air_enthalpy(state.air_temp, self._vapour)
        heats = {
            "dry_gas": gas.dry_heat + leak * gas.air_enthalpy,
            "fuel_water": self._water * gas.water_enthalpy,
            "air_moisture": air * self._vapour * gas.water_enthalpy,
            "co": gas.dry * state.flue_co * (CO_HEAT / 1e6),
            "unburnt": self._unburnt * CARBON_HEAT,
            "ash_heat": self._fly_ash * _ash_heat(state.flue_temp)
            + self._bottom_ash * _ash_heat(np.asarray(boiler.bottom_ash_temp)),
        }
        self.losses = {name: heat * self._per_kj for name, heat in heats.items()}
        self.losses["surface"] = state.surface_loss
        self.air_credit: Floats = air * self._entering_air * self._per_kj
        self.efficiency: Floats = self.air_credit - sum(self.losses.values()) + 100

    @property
    def excess_air(self) -> Floats:
        """At the O2 probe, in % of what the burnt coal needs."""
        return 100 * (self._gas.air / self._gas.theoretical_air - 1)

    def _mole_balance(self) -> _Gas:
        coal, o2, half_co = self.coal, self.state.flue_o2 / 100, self.state.flue_co / 2e6
        carbon = (coal.carbon - 100 * self._unburnt) / _C
        sulfur, nitrogen = coal.sulfur / _S, coal.nitrogen / _N2
        demand = carbon + sulfur + coal.hydrogen / (2 * _H2) - coal.oxygen / _O2
        growth = carbon + sulfur + nitrogen - demand
        # The O2 balance is linear in the air, wet or dry. CO leaves half its volume of oxygen unused.
        spare = (o2 - half_co) / (1 - half_co)
        wet = o2 * self.boiler.wet_o2
        air = (demand + spare * growth + wet * self._water) / (AIR_OXYGEN - spare - wet * self._vapour)
        dry = (air + growth) / (1 - half_co)
        h = enthalpies(self.state.flue_temp)
        heat = air * h.air + carbon * h.co2 + sulfur * h.so2 + nitrogen * h.n2 - demand * h.o2
        heat += dry * half_co * (2 * (h.co - h.co2) + h.o2)
        return _Gas(demand / AIR_OXYGEN, air, dry, heat, h.air, h.water)

    def _short_volumes(self, short: ShortMethod) -> _Gas:
        o2 = self.state.flue_o2 / 100
        released = self.coal.net_cv - self._unburnt * CARBON_HEAT / 1000
        theoretical = short.air_factor * released / MOLAR_VOLUME
        wet = o2 * self.boiler.wet_o2
        air = (0.21 * theoretical + wet * self._water) / (0.21 - o2 - wet * self._vapour)
        dry = air + (short.gas_factor - 1) * theoretical
        rise = (self.state.flue_temp - REFERENCE_TEMP) * MOLAR_VOLUME
        return _Gas(theoretical, air, dry, dry * 1.38 * rise, 1.38 * rise, 1.51 * rise)

    def sensitivities(self) -> dict[str, Floats | float]:
        """Points of efficiency for one unit of each input, to first order, at a fixed net heating value.

        Carbon, hydrogen and sulfur each take the place of oxygen, which is found by difference.
        """
        state, gas, losses, per_kj = self.state, self._gas, self.losses, self._per_kj
        o2 = state.flue_o2 / 100
        wet = o2 * self.boiler.wet_o2
        leaving_air = gas.air_enthalpy + self._vapour * gas.water_enthalpy
        # Points lost for each kmol of O2 that the air must bring.
        per_oxygen = (leaving_air - self._entering_air) * per_kj * self._air / gas.air
        per_oxygen /= AIR_OXYGEN - o2 - wet * self._vapour
        per_water = gas.water_enthalpy * per_kj + wet * per_oxygen
        sampled = gas.dry + self.boiler.wet_o2 * (self._water + self._vapour * gas.air)
        gas_loss = losses["dry_gas"] + losses["fuel_water"] + losses["air_moisture"]
        per_unburnt = CARBON_HEAT * per_kj - per_oxygen * (100 / _C)
        fly_heat, bottom_heat = _ash_heat(state.flue_temp), _ash_heat(np.asarray(self.boiler.bottom_ash_temp))
        per_fly = (per_unburnt + fly_heat * per_kj) / (100 - state.fly_ash_carbon)
        per_bottom = (per_unburnt + bottom_heat * per_kj) / (100 - state.bottom_ash_carbon)
        vapour_rise = gas.water_enthalpy - _VAPOUR_CP * (state.air_temp - REFERENCE_TEMP)
        freed = (1 - o2) / _O2
        return {
            "flue_temp": -gas_loss / (state.flue_temp - REFERENCE_TEMP) - self._fly_ash * 0.85 * per_kj,
            "air_temp": self._air * (_AIR_CP + self._vapour * _VAPOUR_CP) * per_kj,
            "flue_o2": -per_oxygen * sampled / 100,
            "flue_co": -gas.dry * (CO_HEAT * per_kj - per_oxygen / 2) / 1e6,
            "humidity": -self._air
            * (vapour_rise * per_kj + wet * per_oxygen)
            * (AIR_MOLAR_MASS / WATER_MOLAR_MASS),
            "fly_ash_carbon": -self._fly_ash * per_fly,
            "bottom_ash_carbon": -self._bottom_ash * per_bottom,
            "fly_ash_share": self.coal.ash / 100 * (per_bottom - per_fly),
            "surface_loss": -1.0,
            "carbon": -per_oxygen * (1 / _C + freed),
            "sulfur": -per_oxygen * (1 / _S + freed),
            "hydrogen": -per_oxygen * ((1 - o2) / (2 * _H2) + freed)
            - (per_water - gas.air_enthalpy * per_kj / 2) / _H2,
            "moisture": -per_water / _H2O,
            "ash": -(self._unburnt * per_unburnt + losses["ash_heat"]) / np.maximum(self.coal.ash, 0.01),
            "net_cv": (100 - self.efficiency - state.surface_loss) / self.coal.net_cv,
        }


def _ash_heat(celsius: Floats) -> Floats:
    """kJ/kg above the reference."""
    return (0.71 + 5.02e-4 * celsius) * (celsius - REFERENCE_TEMP)


def propagate(slopes: Mapping[str, Floats | float], sigmas: Mapping[str, Floats | float]) -> Floats:
    """The variance of a result whose inputs have independent errors."""
    return np.asarray(sum((slopes[name] * sigma) ** 2 for name, sigma in sigmas.items()))
