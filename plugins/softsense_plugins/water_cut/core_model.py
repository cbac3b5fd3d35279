"""What `softsense train water_cut` learns from cores: curves, Swi from pore structure, and permeability."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from softsense.columns import Columns, Floats, groups
from softsense.contract import Z90, Input, Rows
from softsense.learning.model import Fit
from softsense.learning.trainable import Variant
from softsense_plugins.physics import rock
from softsense_plugins.physics.relperm import mobile_range
from softsense_plugins.water_cut.formation import Estimate
from softsense_plugins.water_cut.learnt_curves import LearntCurves
from softsense_plugins.water_cut.settings import Settings

_CURVES = Variant(("sw", "swi", "porosity", "log_permeability"), ("krw", "kro"), "curves")
_SWI = Variant(("log_pore_structure",), ("swi",), "pore structure")
_PERMEABILITY = Variant(("porosity",), ("permeability",), "porosity")

ANY_VISCOSITIES = {"oil_viscosity": 1.0, "water_viscosity": 1.0}
"""For work on the rock alone, on which the fluids have no bearing."""


class CoreModel(Settings):
    default_learner: ClassVar[str] = "nn_rbf"
    needs_model: ClassVar[bool] = False
    recorded: ClassVar[tuple[str, ...]] = ("cores",)

    def variants(self) -> tuple[Variant, ...]:
        return _CURVES, _SWI, _PERMEABILITY

    @classmethod
    def training_settings(cls, settings: dict[str, Any], numeric_headers: Sequence[str]) -> dict[str, Any]:
        return ANY_VISCOSITIES | settings

    def training_inputs(self) -> tuple[Input, ...]:
        return (
            Input("porosity", valid=(0.001, 0.6)),
            Input("permeability", valid=(1e-6, 100_000)),
            Input("sw", valid=(0, 1), optional=True),
            Input("swi", optional=True),
        )

    def measured_settings(self, rows: Rows) -> dict[str, Any]:
        rows = rows.take(np.isfinite(rows["sw"] + rows["swi"] + rows["krw"] + rows["kro"]))
        if not rows.size:
            return {}
        properties = {name: rows[name] for name in ("swi", "porosity", "permeability")}
        core = np.unique(np.column_stack(list(properties.values())), axis=0, return_inverse=True)[1]
        sw, kro = rows["sw"], rows["kro"]
        residuals = [1 - sw[own][kro[own] == kro[own].min()].min() for _, own in groups(core)]
        ranges = {name: (values.min(), values.max()) for name, values in properties.items()}
        return {"cores": ranges | {"sor": round(float(np.median(residuals)), 4)}}

    def examples(self, rows: Rows) -> Rows:
        return Rows(rows.columns | _logarithms(rows["porosity"], rows["permeability"]), rows.size, rows.text)

    def encode(self, rows: Rows, target: str, measured: Floats) -> Floats:
        return np.log10(measured) if target == "permeability" else measured

    def decode(self, rows: Rows, target: str, fitted: Floats) -> Floats:
        return 10**fitted if target == "permeability" else rock.within(fitted)

    def baselines(self, rows: Rows) -> Mapping[str, Columns]:
        curves, sor = self.stated_curves
        porosity, permeability, swi = rows["porosity"], rows["permeability"], rows["swi"]
        krw, kro = curves(rock.within((rows["sw"] - swi) / mobile_range(swi, sor)))
        return {
            "curves of the settings": {"krw": krw, "kro": kro},
            "Coates": {"swi": rock.coates_swi(porosity, permeability, self.coates_constant)},
            "Timur": {"swi": rock.within(rock.timur_swi(porosity, permeability))},
        }

    @cached_property
    def _fits(self) -> dict[str, Fit]:
        return {target: fit for fit in self.trained.fits for target in fit.targets} if self.model else {}

    @cached_property
    def learnt_curves(self) -> LearntCurves | None:
        """The model's curves, unless it has none or the settings describe others."""
        if self.states_curves or self.cores is None or not self._fits.keys() >= set(_CURVES.targets):
            return None
        sor = self.sor if "sor" in self.model_fields_set else self.cores.sor

        def network(inputs: Floats) -> tuple[Floats, Floats]:
            found = self.estimate(Rows(dict(zip(_CURVES.features, inputs, strict=True)), inputs.shape[1]))
            return found.columns["krw"], found.columns["kro"]

        return LearntCurves.tabulate(network, self.cores, sor, self._fits["krw"].envelope)

    def fitted(self, target: str, porosity: Floats, permeability: Floats) -> Estimate | None:
        """The model's Swi or permeability, if it learnt that one."""
        fit = self._fits.get(target)
        if fit is None:
            return None
        features = _logarithms(porosity, permeability) | {"porosity": porosity}
        found = self.estimate(Rows({name: features[name] for name in fit.features}, len(porosity)))
        width = found.columns[f"{target}_high"] - found.columns[f"{target}_low"]
        return Estimate(found.columns[target], width / (2 * Z90), found.extrapolated)


def _logarithms(porosity: Floats, permeability: Floats) -> Columns:
    """Permeability spans decades, and on a linear scale one good core would crowd the rest together."""
    return {
        "log_permeability": np.log10(permeability),
        "log_pore_structure": np.log10(rock.pore_structure_index(porosity, permeability)),
    }
