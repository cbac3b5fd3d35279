"""Fits and predicts on the dry ash-free basis, where coals of one rank look alike."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from softsense import Columns, Floats, Input, Output, Rows
from softsense.learning.trainable import Trainable, Variant
from softsense.signals.coal_report import AS_RECEIVED
from softsense_plugins.physics import coal

ELEMENTS = ("carbon", "hydrogen", "nitrogen", "oxygen")
_LEAST = 0.05
"""No element of a coal is below this, in % dry ash-free."""
_MOST_UNMEASURED_SULFUR = 8.0
_FEATURES = {
    "with sulfur and heating value": ("bed_moisture", "sulfur", "gross_cv"),
    "with heating value": ("bed_moisture", "gross_cv"),
    "with sulfur": ("bed_moisture", "sulfur"),
    "proximate": ("bed_moisture",),
    "dry, with sulfur and heating value": ("sulfur", "gross_cv"),
    "dry": (),
}


class CoalElements(Trainable):
    """Carbon, hydrogen, nitrogen and oxygen from the proximate analysis, with rank and CO2 factor."""

    typical_sulfur: float = Field(
        0.8, ge=0, le=10, description="Sulfur in %, for the rank of a coal whose sulfur is not given."
    )

    default_learner: ClassVar[str] = "median_rbf"
    inputs = (
        Input("moisture"),
        Input("ash"),
        Input("volatile_matter"),
        # Another model's estimate comes from the same analysis, and would only narrow the interval.
        *(
            Input(name, optional=True, measured=True)
            for name in ("fixed_carbon", "sulfur", "gross_cv", "net_cv")
        ),
    )
    outputs = (
        *(Output(name, "%", f"{name.capitalize()}, on the row's basis", interval=True) for name in ELEMENTS),
        Output("rank", description="Apparent rank by the method of ASTM D388", text=True),
        Output("co2_factor", "t/TJ", "CO2 for each TJ of net heat, with all the carbon burnt"),
        Output("basis", description="as received; or air dried or dry, without total moisture", text=True),
    )

    def variants(self) -> tuple[Variant, ...]:
        return tuple(Variant(("volatile", "ash", *more), ELEMENTS, name) for name, more in _FEATURES.items())

    def features(self, rows: Rows) -> Mapping[str, Floats]:
        moisture, ash, share = rows["moisture"], rows["ash"], _share(rows)
        gross = rows["gross_cv"]
        if "net_cv" in rows:
            net = rows["net_cv"]
            hydrogen = coal.seyler_hydrogen(moisture, ash, rows["volatile_matter"], net)
            gross = np.where(np.isnan(gross), net + coal.latent_heat(hydrogen, moisture), gross)
        return {
            "volatile": rows["volatile_matter"] / share,
            "ash": ash / (1 - moisture / 100),
            # Moisture is the best sign of rank, and a dried sample has lost it.
            "bed_moisture": np.where(moisture > 0, np.log(2 + moisture / (1 - ash / 100)), np.nan),
            "sulfur": np.log(0.5 + rows["sulfur"] / share),
            "gross_cv": gross / share,
        }

    def encode(self, rows: Rows, target: str, measured: Floats) -> Floats:
        return measured / _share(rows)

    def decode(self, rows: Rows, target: str, fitted: Floats) -> Floats:
        return np.minimum(np.maximum(fitted, _LEAST), 100) * _share(rows)

    def baselines(self, rows: Rows) -> Mapping[str, Mapping[str, Floats]]:
        return {"BEE formulas": coal.bee_elements(rows["moisture"], rows["ash"], rows["volatile_matter"])}

    def derive(self, rows: Rows, estimates: Columns) -> Columns:
        moisture, ash = rows["moisture"], rows["ash"]
        found, sulfur = _balance(estimates, _share(rows), rows["sulfur"])
        carbon, hydrogen, nitrogen, oxygen = (found[name] for name in ELEMENTS)

        latent = coal.latent_heat(hydrogen, moisture)
        gross = coal.channiwala_parikh(carbon, hydrogen, nitrogen, oxygen, sulfur, ash)
        for name, offset in (("net_cv", latent), ("gross_cv", 0.0)):
            if name in rows:
                measured = rows[name] + offset
                gross = np.where(np.isnan(measured), gross, measured)
        net = gross - latent
        found["co2_factor"] = coal.co2_factor(carbon, np.where(net > 0, net, np.nan))

        found["basis"] = rows["basis"]
        sulfur = np.where(np.isnan(rows["sulfur"]), self.typical_sulfur, sulfur)
        fixed_carbon = 100 - moisture - ash - rows["volatile_matter"]
        fixed_carbon, heat = coal.parr_basis(moisture, ash, fixed_carbon, sulfur, gross)
        # The lower ranks are told apart by the moist coal's heat.
        heat[rows["basis"] != AS_RECEIVED] = np.nan
        found["rank"] = coal.apparent_rank(fixed_carbon, heat)
        return found


def _share(rows: Rows) -> Floats:
    return coal.combustible_share(rows["moisture"], rows["ash"])


def _balance(estimates: Columns, share: Floats, sulfur: Floats) -> tuple[Columns, Floats]:
    """Make the elements fill the combustible matter, and return them with the sulfur that does so.

    Oxygen takes up the difference, as it does in a laboratory. Intervals move with their estimates.
    """
    whole, least = 100 * share, _LEAST * share
    others = estimates["carbon"] + estimates["hydrogen"] + estimates["nitrogen"]
    implied = np.minimum(
        np.maximum(whole - others - estimates["oxygen"], least), _MOST_UNMEASURED_SULFUR * share
    )
    sulfur = np.minimum(np.where(np.isnan(sulfur), implied, sulfur), whole - 2 * least)
    oxygen = np.maximum(whole - sulfur - others, least)
    scale = (whole - sulfur - oxygen) / others
    found = {
        name + end: estimates[name + end] * scale for name in ELEMENTS[:3] for end in ("", "_low", "_high")
    }
    shift = oxygen - estimates["oxygen"]
    found["oxygen"] = oxygen
    found["oxygen_low"] = np.maximum(estimates["oxygen_low"] + shift, 0)
    found["oxygen_high"] = estimates["oxygen_high"] + shift
    return found, sulfur
