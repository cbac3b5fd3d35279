"""The water cut that a well is measured to produce."""

import numpy as np
from pydantic import Field

from softsense.columns import GOOD, Columns, Floats
from softsense.contract import Alarm, Input, Output, Plugin, Rows, Spec
from softsense.durations import Duration
from softsense_plugins.physics.production import water_cut_of_rates

_OUTPUTS = (
    Output(
        "measured_water_cut", "fraction", "Water's share of the liquid, by volume", valid=(0, 1), learn=False
    ),
    Output("liquid_rate", "m3/d", "Oil and water together", learn=False, partial=True),
)
_HIGH_WATER_CUT = Alarm(
    name="high_produced_water",
    signal="measured_water_cut",
    above=0.8,
    deadband=0.05,
    message="The well is producing mostly water. Compare it with the zones' predicted water cut.",
)
_QUALITIES = np.array([GOOD, "not flowing", "a rate by mass needs the setting oil_density"], dtype=object)


class ProducedWater(Plugin):
    """Measured water cut from a well's oil and water rates, to set beside the prediction from its logs."""

    oil_density: float | None = Field(None, ge=0.5, le=1.1, description="t/m3, for an oil rate by mass.")
    water_density: float = Field(1.0, ge=0.9, le=1.4, description="t/m3, for a water rate by mass.")
    min_liquid_rate: float = Field(0.0, ge=0, description="m3/d. At or below it the well is shut in.")
    hold: Duration = Field(900.0, description="How long one rate stands in while only the other arrives.")

    def spec(self) -> Spec:
        inputs = tuple(
            Input(f"{liquid}_{kind}", either=liquid, hold=self.hold)
            for liquid in ("oil", "water")
            for kind in ("rate", "mass_rate")
        )
        return Spec(inputs, _OUTPUTS, (_HIGH_WATER_CUT,))

    def predict(self, rows: Rows) -> Columns:
        oil, water = _volume(rows, "oil", self.oil_density), _volume(rows, "water", self.water_density)
        liquid = oil + water
        return {
            "measured_water_cut": water_cut_of_rates(oil, water),
            "liquid_rate": liquid,
            "quality": _QUALITIES[(liquid <= self.min_liquid_rate) + 2 * np.isnan(liquid)],
        }


def _volume(rows: Rows, liquid: str, density: float | None) -> Floats:
    by_volume = rows[f"{liquid}_rate"]
    return np.where(np.isnan(by_volume), rows[f"{liquid}_mass_rate"] / (density or np.nan), by_volume)
