"""Coal's gross and net heating value from its proximate analysis."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from softsense.columns import Columns, Floats, texts
from softsense.contract import Input, Output, Rows
from softsense.learning.trainable import Trainable, Variant
from softsense.signals.coal_report import AIR_DRIED, AS_RECEIVED, LATENT_HEAT
from softsense_plugins.physics.coal import combustible_share, latent_heat

TARGETS = ("gross_cv", "net_cv")
_TYPICAL_HYDROGEN = ((4, 10, 20, 30, 40), (1.75, 3.3, 4.7, 5.25, 5.5))
"""Volatile matter, and the median hydrogen of the USGS coals that have it; both % dry ash-free."""


def _combustible(rows: Rows) -> Floats:
    return combustible_share(rows["moisture"], rows["ash"])


def _basis(rows: Rows) -> NDArray[Any]:
    return rows["basis"] if "basis" in rows else texts(rows.size, AS_RECEIVED)


class HeatingValue(Trainable):
    """Gross and net heating value of coal, from moisture, ash and volatile matter."""

    default_learner: ClassVar[str] = "median_rbf"
    inputs: ClassVar[tuple[Input, ...]] = (
        Input("moisture"),
        Input("ash"),
        Input("volatile_matter"),
        Input("sulfur", optional=True, measured=True),
    )
    outputs: ClassVar[tuple[Output, ...]] = (
        Output("gross_cv", "MJ/kg", "Gross (higher) heating value", interval=True),
        Output("net_cv", "MJ/kg", "Net (lower) heating value", interval=True),
        Output("basis", "", "The basis of the analysis, and so of the answer", text=True),
    )

    def variants(self) -> tuple[Variant, ...]:
        # Moisture tells the rank, but only on the basis that the model was trained on.
        moistures = {"": ("moisture",), "air dried, ": ("moisture_ad",), "no total moisture, ": ()}
        return tuple(
            Variant((*moisture, "ash_dry", "volatile_daf", *sulfur), TARGETS, basis + words)
            for basis, moisture in moistures.items()
            for words, sulfur in (("with sulfur", ("sulfur_daf",)), ("proximate", ()))
        )

    def features(self, rows: Rows) -> Mapping[str, NDArray[Any]]:
        combustible, basis = _combustible(rows), _basis(rows)
        # Logarithms and roots spread out the low values, among which the ranks lie closest.
        moisture = np.log(2 + rows["moisture"] / (1 - rows["ash"] / 100))
        as_received = basis == AS_RECEIVED
        air_dried = np.False_ if as_received.all() else basis == AIR_DRIED
        return {
            "moisture": np.where(as_received, moisture, np.nan),
            "moisture_ad": np.where(air_dried, moisture, np.nan),
            "ash_dry": np.sqrt(rows["ash"] / (1 - rows["moisture"] / 100)),
            "volatile_daf": rows["volatile_matter"] / combustible,
            "sulfur_daf": np.log(0.3 + rows["sulfur"] / combustible),
        }

    def encode(self, rows: Rows, target: str, measured: Floats) -> Floats:
        return (measured + _evaporation(rows, target)) / _combustible(rows)

    def decode(self, rows: Rows, target: str, fitted: Floats) -> Floats:
        return fitted * _combustible(rows) - _evaporation(rows, target)

    def baselines(self, rows: Rows) -> Mapping[str, Mapping[str, NDArray[Any]]]:
        moisture, ash, volatile = rows["moisture"], rows["ash"], rows["volatile_matter"]
        fixed = 100 - moisture - ash - volatile
        return {
            "Majumder formula": {"gross_cv": 0.35 * fixed + 0.33 * volatile - 0.11 * moisture - 0.03 * ash}
        }

    def training_inputs(self) -> tuple[Input, ...]:
        return (*self.inputs, Input("hydrogen", optional=True))

    def examples(self, rows: Rows) -> Rows:
        """Either heating value gives the other, by the measured hydrogen or else a typical one."""
        combustible = _combustible(rows)
        typical = np.interp(rows["volatile_matter"] / combustible, *_TYPICAL_HYDROGEN) * combustible
        hydrogen = np.where(np.isnan(rows["hydrogen"]), typical, rows["hydrogen"])
        gap = latent_heat(hydrogen, rows["moisture"])
        return Rows(rows.columns | _both(rows["gross_cv"], rows["net_cv"], gap), rows.size, rows.text)

    def implied_labels(self, estimates: Columns, labels: Columns) -> Columns:
        return _both(labels["gross_cv"], labels["net_cv"], estimates["gross_cv"] - estimates["net_cv"])

    def predict(self, rows: Rows) -> Mapping[str, NDArray[Any]]:
        return {**super().predict(rows), "basis": _basis(rows)}


def _evaporation(rows: Rows, target: str) -> Floats | float:
    """The heat that the moisture takes from the net value. It does not scale with the combustible."""
    return LATENT_HEAT * rows["moisture"] if target == "net_cv" else 0.0


def _both(gross: Floats, net: Floats, gap: Floats) -> Columns:
    return {
        "gross_cv": np.where(np.isnan(gross), net + gap, gross),
        "net_cv": np.where(np.isnan(net), gross - gap, net),
    }
