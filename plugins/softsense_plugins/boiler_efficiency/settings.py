"""The settings of `boiler_efficiency`."""

from itertools import pairwise
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from softsense import Floats, Plugin
from softsense.durations import Duration
from softsense.signals import GLOSSARY
from softsense.signals.boiler import FAST_HOLD, PROBES
from softsense.signals.coal import COAL_HOLD

Points: TypeAlias = tuple[tuple[float, float], ...]
CONTROLLED = ("flue_temp", "flue_o2", "flue_co", "fly_ash_carbon", "bottom_ash_carbon")
"""What the operator can move."""


def _as_points(value: object) -> object:
    return ((0.0, value),) if isinstance(value, int | float | str) else value


def _by_load(points: Points) -> Points:
    if not points or any(left[0] >= right[0] for left, right in pairwise(points)):
        raise ValueError("give one number, or [load, value] pairs in order of load")
    return points


Curve = Annotated[Points, BeforeValidator(_as_points), AfterValidator(_by_load)]
"""One number, or [load, value] pairs. It is straight between the pairs and level beyond them."""


def along(curve: Points, load: Floats) -> Floats:
    if len(curve) == 1:
        return np.full(len(load), curve[0][1])
    values: Floats = np.interp(load, *np.array(curve).T)
    return values


Sigma = Annotated[float, Field(ge=0)]


class Uncertainty(BaseModel):
    """Standard deviations of measured values, in their own units. They include the error of sampling."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    flue_temp: Sigma = 2.5
    air_temp: Sigma = 1.5
    flue_o2: Sigma = 0.3
    flue_co: Sigma = 20
    humidity: Sigma = 0.001
    fly_ash_carbon: Sigma = 0.4
    bottom_ash_carbon: Sigma = 1.5
    fly_ash_share: Sigma = 2
    surface_loss: Sigma = 0.05
    carbon: Sigma = 0.5
    hydrogen: Sigma = 0.1
    sulfur: Sigma = 0.08
    moisture: Sigma = 0.5
    ash: Sigma = 0.5
    net_cv: Sigma = 0.2


class Settings(Plugin):
    o2_basis: Literal["dry", "wet"] = Field(
        description="dry for an extractive analyser with a cooler, wet for a zirconia probe in the duct."
    )
    air_heater_leakage: float = Field(
        0,
        ge=0,
        le=40,
        description="Air leaking in between the O2 probe and the gas thermometer, % of the gas.",
    )
    method: Literal["elements", "short"] = Field(
        "elements",
        description="A mole balance on measured or predicted elements, or the proximate-only method.",
    )
    short_air_factor: float | None = Field(
        None, ge=0.2, le=0.35, description="The short method's K2; by default it follows the volatile matter."
    )
    short_gas_factor: float = Field(0.98, ge=0.9, le=1.05, description="The short method's K1.")
    loss_basis: Literal["net", "gross"] = Field(
        "net", description="The heating value that losses are a % of."
    )

    fly_ash_share: float = Field(90, ge=0, le=100, description="% of the ash that leaves as fly ash.")
    bottom_ash_temp: float = Field(800, ge=25, le=1700, description="°C at which bottom ash leaves.")
    surface_loss: float = Field(0.4, ge=0, le=10, description="% of the net heating value, at rated load.")
    fly_ash_carbon: float = Field(2, ge=0, le=60, description="% combustible in fly ash, when not measured.")
    bottom_ash_carbon: float = Field(5, ge=0, le=70, description="The same for bottom ash.")
    humidity: float = Field(0.01, ge=0, le=0.08, description="kg/kg of dry air, when not measured.")
    flue_co: float = Field(0, ge=0, le=50_000, description="ppm, when not measured.")
    sulfur: float = Field(0.8, ge=0, le=10, description="% of the coal, when not measured.")
    uncertainty: Uncertainty = Field(Uncertainty(), description="Standard deviations of measured inputs.")

    rated_load: float | None = Field(None, gt=0, description="Full load, in the unit of the signal load.")
    min_load: float = Field(35, gt=0, le=100, description="% of rated_load under which there is no answer.")
    start_up_o2: float = Field(
        15, gt=0, description="% O2 above which the boiler is taken to be starting up."
    )
    bunker_delay: Duration = Field(0, description="From the coal's sampling to its burning.")
    coal_hold: Duration = Field(COAL_HOLD, description="How long a coal analysis stands.")
    tag_hold: Duration = Field(FAST_HOLD, description="How long an O2 or gas temperature reading stands.")
    frozen_after: Duration = Field(
        3600, description="A probe that repeats itself this long has failed; 0 is off."
    )
    smoothing: Duration = Field(0, description="Use each probe's mean over this time.")
    o2_probes: tuple[str, ...] = Field(
        ("flue_o2", *(f"flue_o2_{letter}" for letter in PROBES)), min_length=1, description="Their signals."
    )
    flue_temp_probes: tuple[str, ...] = Field(
        ("flue_temp", *(f"flue_temp_{letter}" for letter in PROBES)),
        min_length=1,
        description="Their signals.",
    )
    o2_tolerance: float = Field(3, gt=0, description="Points by which a lone pair of O2 probes may differ.")
    flue_temp_tolerance: float = Field(40, gt=0, description="The same for gas temperatures, in K.")

    target_efficiency: Curve | None = Field(None, description="% of the net heating value, against load.")
    target_flue_temp: Curve | None = Field(None, description="The gas temperature that the target assumes.")
    target_flue_o2: Curve | None = Field(None, description="The O2 that the target assumes.")
    target_flue_co: Curve | None = Field(None, description="The CO that the target assumes.")
    target_fly_ash_carbon: Curve | None = Field(None, description="The fly ash combustible that it assumes.")
    target_bottom_ash_carbon: Curve | None = Field(None, description="The same for bottom ash.")
    target_air_temp: float | None = Field(
        None, ge=-50, le=100, description="The air temperature that it assumes."
    )
    allowed_gap: float = Field(1, ge=0, description="Points below the target that raise low_efficiency.")
    fuel_price: float | None = Field(None, ge=0, description="For each GJ of net heat, in any currency.")
    rated_heat_input: float | None = Field(
        None, gt=0, description="MW of net heat at rated_load, for the cost when coal_flow is not measured."
    )

    @property
    def operating_targets(self) -> dict[str, Points]:
        return {name: curve for name in CONTROLLED if (curve := getattr(self, f"target_{name}"))}

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        ranges = {name: (curve, GLOSSARY[name].valid) for name, curve in self.operating_targets.items()}
        if self.target_efficiency:
            ranges["efficiency"] = (self.target_efficiency, (30, 110))
        elif ranges or self.fuel_price is not None or self.target_air_temp is not None:
            raise ValueError(
                "The other targets and fuel_price explain the gap to target_efficiency, so set it too"
            )
        for name, (curve, (low, high)) in ranges.items():
            if not all(low <= value <= high for _, value in curve):
                raise ValueError(
                    f"target_{name} must lie between {low:g} and {high:g}; pairs are [load, value]"
                )
        if self.rated_heat_input and not self.rated_load:
            raise ValueError("rated_heat_input needs rated_load")
        probes = self.o2_probes + self.flue_temp_probes
        if len(set(probes)) < len(probes):
            raise ValueError("A probe is named twice in o2_probes and flue_temp_probes")
        return self
