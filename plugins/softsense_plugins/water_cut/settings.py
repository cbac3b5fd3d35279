"""The settings of `water_cut`."""

from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from softsense.learning.trainable import Trainable
from softsense.signals.units import find_conversion, no_unit
from softsense_plugins.physics.limits import RISING
from softsense_plugins.physics.production import water_cut_of_rates
from softsense_plugins.physics.relperm import Corey, Curves, Let
from softsense_plugins.physics.swof import read_swof

Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Exponent = Annotated[float, Field(ge=0.5, le=10)]
Temperature = Annotated[float, Field(ge=-5, le=350)]
LetShape = tuple[Exponent, Annotated[float, Field(ge=1e-3, le=1e3)], Exponent]

_COREY_SETTINGS = {"water_exponent", "oil_exponent"}
_LET_SETTINGS = {"water_let", "oil_let"}
_END_POINT_SETTINGS = {"krw_max", "kro_max"}


class _Group(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)


class Uncertainty(_Group):
    """One standard deviation of each source of error."""

    resistivity: Fraction = Field(0.15, description="Of Rw/Rt, relative.")
    porosity: Fraction = 0.015
    m: Fraction = 0.1
    n: Fraction = 0.15
    sw: Fraction = Field(0.05, description="Of a supplied Sw.")
    swi: Fraction = Field(0.04, description="Of a supplied or NMR Swi.")
    correlated_swi: Fraction = Field(0.09, description="Of Swi from a correlation.")
    curves: Fraction = Field(0.03, description="Of your own curves, as a shift in mobile saturation.")
    learnt_curves: Fraction = Field(0.06, description="The same for a trained model's curves.")
    typical_curves: Fraction = Field(0.1, description="The same for the default curves.")


class CoreRanges(_Group):
    """The least and greatest of each property among a model's cores, and their median residual oil."""

    swi: tuple[Fraction, Fraction]
    porosity: tuple[Fraction, Fraction]
    permeability: tuple[Positive, Positive]
    sor: Fraction


class Span(_Group):
    """A depth range, written as `[top, bottom]` or as a table."""

    top: float
    bottom: float
    name: str = ""

    example: ClassVar[str] = "[[3840, 3880], [3900, 3912]], a [top, bottom] for each range"

    @model_validator(mode="before")
    @classmethod
    def _from_pair(cls, value: Any) -> Any:
        if isinstance(value, dict | Span):
            return value
        if cls is Span and isinstance(value, list | tuple) and len(value) == 2:
            return {"top": value[0], "bottom": value[1]}
        raise ValueError(f"write it like {cls.example}")

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.top >= self.bottom:
            raise ValueError(f"top ({self.top:g}) must be a smaller depth than bottom ({self.bottom:g})")
        return self


class WellTest(Span):
    """What a depth range produced at the surface."""

    oil: float = Field(ge=0)
    water: float = Field(ge=0)
    unit: str = Field(description="Of both rates, such as m3/d, bbl/d or t/d.")

    example: ClassVar[str] = '[{ top = 3840, bottom = 3880, oil = 6.1, water = 13.8, unit = "m3/d" }]'

    def water_cut(self, oil_density: float | None, water_density: float) -> float:
        """By volume."""
        oil, water = self.oil, self.water
        if oil + water == 0:
            raise ValueError(f"the well test at {self.top:g} has neither oil nor water")
        if self._is_by_mass():
            if oil_density is None:
                raise ValueError(f"a well test in {self.unit} needs the setting oil_density, in t/m3")
            oil, water = oil / oil_density, water / water_density
        return float(water_cut_of_rates(np.array(oil), np.array(water)))

    def _is_by_mass(self) -> bool:
        for target in ("m3/d", "t/d"):
            if not no_unit(self.unit) and find_conversion(self.unit, target):
                return target == "t/d"
        raise ValueError(f"{self.unit!r} is not a rate; give a well test in m3/d, bbl/d or t/d")


class Settings(Trainable):
    oil_viscosity: float = Field(gt=0, le=1e6, description="The oil's viscosity in the reservoir, in cP.")
    water_viscosity: float = Field(gt=0, le=100, description="The water's viscosity in the reservoir, in cP.")

    rw: Positive | None = Field(None, description="Water resistivity, ohm·m. Without it Sw must be supplied.")
    rw_temp: Temperature | None = Field(None, description="°C at which `rw` holds, if not the formation's.")
    formation_temp: Temperature | None = Field(None, description="°C, where there is no temperature curve.")
    surface_temp: Temperature = Field(15.0, description="°C at depth 0, for `temp_gradient`.")
    temp_gradient: float | None = Field(None, gt=0, le=0.2, description="°C per m, in place of a constant.")
    a: float = Field(1.0, gt=0, le=10, description="Archie's tortuosity factor.")
    b: float = Field(1.0, gt=0, le=10, description="The coefficient of the resistivity index.")
    m: float = Field(2.0, ge=1, le=5, description="The cementation exponent.")
    n: float = Field(2.0, ge=1, le=10, description="The saturation exponent.")
    sw_method: Literal["archie", "indonesia", "simandoux"] = Field(
        "archie", description="The last two are for shaly sand."
    )
    rsh: Positive | None = Field(None, description="Shale resistivity, ohm·m, for a shaly-sand method.")

    matrix_density: float = Field(2.65, ge=2, le=3.5, description="g/cm3, for porosity from density.")
    fluid_density: float = Field(1.0, ge=0.1, le=1.5, description="g/cm3, of the fluid that the tool sees.")
    gr_clean: float = Field(20.0, ge=0, description="Gamma ray of clean rock, gAPI.")
    gr_shale: Positive = Field(120.0, description="Gamma ray of shale, gAPI.")
    swi: float | None = Field(None, gt=0, lt=1, description="One Swi for every depth without a logged one.")
    correlation: Literal["coates", "timur"] = Field("coates", description="Between Swi and permeability.")
    coates_constant: Positive = Field(100.0, description="C in K = (C φ² (1 - Swi) / Swi)².")
    bulk_volume_water: float = Field(
        0.04, gt=0, le=0.3, description="φ·Swi of clean rock, for Swi where permeability is unknown too."
    )

    min_porosity: Fraction = Field(0.08, description="Reservoir has at least this porosity.")
    min_permeability: float = Field(0.1, ge=0, description="And this permeability in mD, where it is logged.")
    max_shale_volume: Fraction = Field(0.5, description="And at most this much shale.")
    max_swi: float = Field(0.8, gt=0, le=0.99, description="And at most this much irreducible water.")

    sor: float = Field(0.25, ge=0, le=0.8, description="Residual oil. A table or a model brings its own.")
    krw_max: float = Field(0.3, gt=0, le=1, description="krw at residual oil.")
    kro_max: float = Field(1.0, gt=0, le=1, description="kro at irreducible water.")
    water_exponent: Exponent = Field(3.0, description="Corey's exponent for water.")
    oil_exponent: Exponent = Field(2.0, description="Corey's exponent for oil.")
    water_let: LetShape | None = Field(None, description="[L, E, T] for water, in place of Corey curves.")
    oil_let: LetShape | None = Field(None, description="[L, E, T] for oil.")
    swof: Path | None = Field(None, description="A file of SWOF tables, in place of Corey curves.")
    swof_table: int = Field(1, ge=1, description="Which of its tables.")
    cores: CoreRanges | None = Field(None, description="Comes from the model file; leave it out.")

    oil_volume_factor: float | None = Field(None, ge=0.9, le=5, description="Bo, for the surface water cut.")
    water_volume_factor: float = Field(1.0, ge=0.9, le=1.5, description="Bw.")
    fluid_limits: Annotated[tuple[Fraction, Fraction], RISING] = Field(
        (0.1, 0.9), description="Water cuts between oil, oil-water and water."
    )
    flooding_limits: Annotated[tuple[Fraction, Fraction, Fraction], RISING] = Field(
        (0.1, 0.4, 0.8), description="Water cuts between unflooded, weak, medium and strong."
    )
    uncertainty: Uncertainty = Field(default_factory=Uncertainty, description="What the intervals rest on.")

    perforations: tuple[Span, ...] = Field((), max_length=1000, description="Zones, as [top, bottom].")
    well_tests: tuple[WellTest, ...] = Field(
        (), max_length=1000, description="Each with top, bottom, oil, water and unit."
    )
    depth_unit: Literal["m", "ft"] = Field("m", description="Of `perforations` and `well_tests`.")
    oil_density: float | None = Field(None, ge=0.5, le=1.1, description="t/m3, for a test by mass.")
    water_density: float = Field(1.0, ge=0.9, le=1.4, description="t/m3, for a test by mass.")
    min_zone_thickness: float = Field(1.0, ge=0, description="Net metres below which a zone is left out.")
    zone_gap: float = Field(1.0, ge=0, description="A thicker break, in m, ends a detected zone.")
    max_step: Positive = Field(2.0, description="Depths further apart, in m, have a gap between them.")
    max_overlap: float = Field(30.0, ge=0, description="A longer jump back, in m, begins another pass.")

    @field_validator("perforations", "well_tests", mode="before")
    @classmethod
    def _take_a_lone_range(cls, value: Any) -> Any:
        """What is not a list of ranges is one range, so a mistake in it is reported once."""
        listed = isinstance(value, list | tuple)
        return value if listed and not (value and isinstance(value[0], int | float)) else [value]

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        given = self.model_fields_set
        shapes = [given & _COREY_SETTINGS, self.water_let or self.oil_let, self.swof]
        faults = {
            f"sw_method {self.sw_method!r} needs the settings rw and rsh": self.sw_method != "archie"
            and not (self.rw and self.rsh),
            "rw_temp needs the setting rw": self.rw_temp is not None and self.rw is None,
            "formation_temp and temp_gradient correct rw from rw_temp, so set that too": self.rw_temp is None
            and (self.formation_temp is not None or self.temp_gradient is not None),
            "Set formation_temp or temp_gradient, not both": self.formation_temp is not None
            and self.temp_gradient is not None,
            "gr_shale must be above gr_clean": self.gr_shale <= self.gr_clean,
            "water_let and oil_let go together": (self.water_let is None) != (self.oil_let is None),
            "Set only one of Corey exponents, LET shapes and swof": sum(map(bool, shapes)) > 1,
            "A SWOF table has its own krw_max and kro_max": self.swof and given & _END_POINT_SETTINGS,
            "perforations must not overlap": any(
                upper[1] > lower[0]
                for upper, lower in pairwise(sorted((p.top, p.bottom) for p in self.perforations))
            ),
        }
        for message, found in faults.items():
            if found:
                raise ValueError(message)
        for test in self.well_tests:
            test.water_cut(self.oil_density, self.water_density)
        _ = self.stated_curves  # A bad table stops the start, and not each row.
        return self

    @cached_property
    def states_curves(self) -> bool:
        """Whether the user described the curves, rather than leaving the typical ones."""
        return bool(self.model_fields_set & {"swof", *_COREY_SETTINGS, *_LET_SETTINGS, *_END_POINT_SETTINGS})

    @cached_property
    def stated_curves(self) -> tuple[Curves, float]:
        """The curves that the settings describe, and their residual oil."""
        if self.swof:
            table = read_swof(self.swof, self.swof_table)
            return table.curves, self.sor if "sor" in self.model_fields_set else table.sor
        if self.water_let and self.oil_let:
            return Let(self.krw_max, self.kro_max, self.water_let, self.oil_let), self.sor
        return Corey(self.krw_max, self.kro_max, self.water_exponent, self.oil_exponent), self.sor
