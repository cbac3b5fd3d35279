"""The settings of `flooded_layer`, and those that training fills in."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from softsense.columns import KEYS, Floats
from softsense.contract import Rows
from softsense.errors import SoftsenseError
from softsense.learning.trainable import Trainable
from softsense.signals import GLOSSARY
from softsense.signals.vocabulary import Vocabulary
from softsense_plugins.learners.estimator import spread

MOST_CURVES = 32
_RESERVED = (*KEYS, "layer", "layer_class", "top", "bottom", "quality", "row")
_LOGARITHMIC_UNITS = ("ohm.m", "mD")
_INVASION = ("resistivity", "shallow_resistivity")
_UNSCALED = (0.0, 1.0)
_LARGEST = 1e9
"""In scales. Larger values would overflow the integers that cutting sums."""


class Settings(Trainable):
    curves: tuple[str, ...] = Field(
        ("sp", "sonic", "resistivity", "shallow_resistivity"),
        min_length=1,
        max_length=MOST_CURVES,
        description="The curves to read. Left out, training takes every log curve that it recognises.",
    )
    classes: tuple[str, ...] = Field((), description="The class names, if any other label is a mistake.")
    ordered: bool = Field(False, description="`classes` run from lowest to highest: cpn has one output.")
    nodes: int = Field(8, ge=2, le=256, description="Competing nodes of cpn.")
    class_count: Annotated[int, Field(ge=2, le=256)] | Literal["unknown"] | None = Field(
        None, description="For sopnn: how many classes there are. By default, as many as are named."
    )
    cut: bool = Field(True, description="Cut rows into layers until the first that has a `layer`.")
    min_thickness: float = Field(1.0, ge=0.05, le=20, description="The thinnest layer to cut, in m.")
    contrast: float = Field(0.25, gt=0, le=100, description="The least step at a cut, in the curves' scales.")
    max_gap: float = Field(1.0, gt=0, le=1000, description="A longer gap in the log, in m, ends a cut layer.")
    log_curves: tuple[str, ...] | None = Field(
        None, description="Curves to take logarithms of. Training picks resistivities and the like."
    )
    scales: dict[str, tuple[float, Annotated[float, Field(gt=0)]]] = Field(
        {}, description="Each curve's mean and deviation, after any logarithm. Training measures them."
    )

    recorded: ClassVar[tuple[str, ...]] = ("curves", "log_curves", "scales")

    @field_validator("curves", "classes")
    @classmethod
    def _distinct(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if len({name.casefold() for name in names}) < len(names):
            raise ValueError("a name is listed twice")
        return names

    @field_validator("curves")
    @classmethod
    def _measurements(cls, curves: tuple[str, ...]) -> tuple[str, ...]:
        for name in curves:
            if not name or ":" in name or name.lower() in _RESERVED:
                raise ValueError(f"{name!r} cannot be a curve. List only the measured curves")
        return curves

    @model_validator(mode="after")
    def _order_needs_classes(self) -> Self:
        if self.ordered and len(self.classes) < 2:
            raise ValueError("`ordered` needs `classes`. List them from lowest to highest")
        return self

    @classmethod
    def training_settings(cls, settings: dict[str, Any], numeric_headers: Sequence[str]) -> dict[str, Any]:
        if "curves" in settings:
            return settings
        logs = {name: signal for name, signal in GLOSSARY.items() if signal.kind == "log" and not signal.text}
        vocabulary = Vocabulary(logs.values())
        found = {binding.signal for binding in map(vocabulary.bind, numeric_headers) if binding}
        curves = [name for name in logs if name in found]
        return settings | {"curves": curves} if curves else settings

    def measured_settings(self, rows: Rows) -> dict[str, Any]:
        logarithmic = self.log_curves
        if logarithmic is None:
            logarithmic = tuple(name for name in self.curves if _spans_decades(name, rows[name]))
        scales = {name: _scale(name, _transformed(rows[name], name in logarithmic)) for name in self.curves}
        return {"log_curves": logarithmic, "scales": scales | self.scales}

    def curve_values(self, rows: Rows) -> Floats:
        """A column a curve, in deviations from its mean."""
        values = np.empty((len(self.curves), rows.size))
        for column, name in zip(values, self.curves, strict=True):
            centre, scale = self.scales.get(name, _UNSCALED)
            column[:] = (_transformed(rows[name], name in (self.log_curves or ())) - centre) / scale
        return values.clip(-_LARGEST, _LARGEST, out=values).T

    def curve_pairs(self) -> list[tuple[int, int, float]]:
        """Resistivities read at different depths into the rock part where mud filtrate has invaded it."""
        if not set(_INVASION) <= set(self.curves):
            return []
        deep, shallow = (self.scales.get(name, _UNSCALED)[1] for name in _INVASION)
        return [(self.curves.index(_INVASION[0]), self.curves.index(_INVASION[1]), shallow / deep)]


def _transformed(values: Floats, logarithmic: bool) -> Floats:
    return np.log10(np.where(values > 0, values, np.nan)) if logarithmic else values


def _spans_decades(name: str, values: Floats) -> bool:
    if name in GLOSSARY:
        return GLOSSARY[name].unit in _LOGARITHMIC_UNITS
    known = values[~np.isnan(values)]
    if not len(known) or known.min() <= 0:
        return False
    low, middle, high = np.percentile(known, [5, 50, 95])
    return bool(high > 5 * low and high - middle > 2 * (middle - low))


def _scale(name: str, values: Floats) -> tuple[float, float]:
    known = values[~np.isnan(values)]
    if not len(known) or not np.ptp(known):
        fault = "is constant" if len(known) else "has no value that is possible in its unit"
        raise SoftsenseError(
            f"The curve {name!r} {fault}. Check it, or leave it out of the setting `curves`."
        )
    # Spikes are left out, but not a rare bed in an otherwise flat log.
    usual = known.clip(*np.percentile(known, [1, 99]))
    return float(usual.mean()), float(spread(usual.std(), usual.mean()))
