"""The settings of `boiler_efficiency`."""

from itertools import pairwise
from typing import Annotated, Literal, Self, TypeAlias

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from softsense import Floats, Plugin
from softsense.durations import Duration
from softsense.errors import did_you_mean
from softsense.signals import GLOSSARY
from softsense.signals.boiler import FAST_HOLD, PROBES
from softsense.signals.coal import COAL_HOLD
from softsense.signals.slips import out_of_range
from softsense_plugins.physics.limits import RISING, within

Points: TypeAlias = tuple[tuple[float, float], ...]
CONTROLLED = ("flue_temp", "flue_o2", "flue_co", "fly_ash_carbon", "bottom_ash_carbon")
"""What the operator can move."""
_TAGS = (*CONTROLLED, "air_temp", "humidity", "load", "coal_flow", "support_fuel")
_USUAL = {
    "air_temp": (-45.0, 55.0),
    "flue_temp": (70.0, 220.0),
    "flue_o2": (0.5, 12.0),
    "flue_co": (0.0, 10_000.0),
    "humidity": (0.0, 0.04),
    "fly_ash_carbon": (0.0, 30.0),
    "bottom_ash_carbon": (0.0, 50.0),
}
"""Beyond these a reading is possible, but more likely in the wrong unit or from a failing instrument."""
_LEAST_BARE_SECONDS = 600


def _with_unit(value: object) -> object:
    if isinstance(value, str) and value.replace(".", "", 1).isdigit():
        value = float(value)
    if isinstance(value, int | float) and 0 < value < _LEAST_BARE_SECONDS:
        raise ValueError(
            f'{value:g} would be seconds. Give a unit: "{value:g}h", "{value:g}m" or "{value:g}s"'
        )
    return value


Lasting = Annotated[Duration, BeforeValidator(_with_unit)]
"""A time that is usually hours, so that a small bare number is a slip."""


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
    air_heater_leakage: Annotated[float, within("%", 0.5, 40, or_zero=True)] = Field(
        0,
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

    fly_ash_share: Annotated[float, within("%", 2, 100, or_zero=True)] = Field(
        90, description="% of the ash that leaves as fly ash."
    )
    bottom_ash_temp: float = Field(800, ge=25, le=1700, description="°C at which bottom ash leaves.")
    surface_loss: Annotated[float, within("%", 0.05, 10, or_zero=True)] = Field(
        0.4, description="% of the net heating value, at rated load."
    )
    fly_ash_carbon: Annotated[float, within("%", 0.1, 60, or_zero=True)] = Field(
        2, description="% combustible in fly ash, when not measured."
    )
    bottom_ash_carbon: Annotated[float, within("%", 0.1, 70, or_zero=True)] = Field(
        5, description="The same for bottom ash."
    )
    humidity: float = Field(0.01, ge=0, le=0.08, description="kg/kg of dry air, when not measured.")
    flue_co: float = Field(0, ge=0, le=50_000, description="ppm, when not measured.")
    sulfur: Annotated[float, within("%", 0.05, 10, or_zero=True)] = Field(
        0.8, description="% of the coal, when not measured."
    )
    uncertainty: Uncertainty = Field(Uncertainty(), description="Standard deviations of measured inputs.")

    rated_load: float | None = Field(None, gt=0, description="Full load, in the unit of the signal load.")
    min_load: Annotated[float, within("%", 1, 100)] = Field(
        35, description="% of rated_load under which there is no answer."
    )
    start_up_o2: Annotated[float, within("%", 1, 21)] = Field(
        15, description="% O2 above which the boiler is taken to be starting up."
    )
    bunker_delay: Lasting = Field(0, description="From the coal's sampling to its burning.")
    coal_hold: Lasting = Field(COAL_HOLD, description="How long a coal analysis stands.")
    tag_hold: Lasting = Field(
        FAST_HOLD,
        description="How long any tag's reading stands. A slow tag keeps its own hold if that is longer.",
    )
    holds: dict[str, Lasting] = Field(
        {}, description='The holds of single tags, such as { load = "12h" }. They override tag_hold.'
    )
    usual: dict[str, Annotated[tuple[float, float], RISING]] = Field(
        {}, description="A tag's range outside which a row is extrapolated, such as { air_temp = [0, 90] }."
    )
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

    @property
    def usual_ranges(self) -> dict[str, tuple[float, float]]:
        return _USUAL | self.usual

    def hold_of(self, tag: str, probe: str = "") -> float:
        own = GLOSSARY[tag].hold or FAST_HOLD
        general = max(own, self.tag_hold) if own > FAST_HOLD else self.tag_hold
        return self.holds.get(probe, self.holds.get(tag, general))

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        probes = self.o2_probes + self.flue_temp_probes
        for setting, known in (("holds", (*_TAGS, *probes)), ("usual", tuple(_USUAL))):
            for name in getattr(self, setting).keys() - known:
                listed = ", ".join(dict.fromkeys(known))
                raise ValueError(
                    f"{setting} has no tag {name!r}.{did_you_mean(name, known)} It takes {listed}"
                )
        targets = self.operating_targets
        if self.target_air_temp is not None:
            targets["air_temp"] = ((0, self.target_air_temp),)
        ranges = {
            name: (curve, GLOSSARY[name].unit, self.usual_ranges[name]) for name, curve in targets.items()
        }
        if self.target_efficiency:
            ranges["efficiency"] = (self.target_efficiency, "%", (30, 110))
        elif ranges or self.fuel_price is not None:
            raise ValueError(
                "The other targets and fuel_price explain the gap to target_efficiency, so set it too"
            )
        for name, (curve, unit, valid) in ranges.items():
            for _, value in curve:
                if not valid[0] <= value <= valid[1]:
                    order = ". Pairs are [load, value]" * (len(curve) > 1)
                    widen = f". If it is right, widen usual.{name}" * (name in _USUAL)
                    raise ValueError(
                        f"target_{name} must lie {out_of_range(value, unit, valid)}{order}{widen}"
                    )
        if self.rated_heat_input and not self.rated_load:
            raise ValueError("rated_heat_input needs rated_load")
        if len(set(probes)) < len(probes):
            raise ValueError("A probe is named twice in o2_probes and flue_temp_probes")
        return self
