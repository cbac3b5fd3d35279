"""The class follows the softening temperature. The usual indices stand beside it as second opinions."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field, PrivateAttr

from softsense import Alarm, Columns, Floats, Input, Output, Rows, Spec, Texts
from softsense.columns import GOOD, classify, present
from softsense.contract import Z90
from softsense.learning.trainable import Trainable, Variant
from softsense_plugins.physics import ash as indices
from softsense_plugins.physics.ash import Ash
from softsense_plugins.physics.limits import RISING, within
from softsense_plugins.slagging import experience
from softsense_plugins.slagging.experience import CLASSES
from softsense_plugins.slagging.softening import Softening

_MAJOR = ("sio2", "al2o3", "fe2o3", "cao", "mgo")
_MINOR = ("na2o", "k2o", "tio2")
_STAGES = ("deformation_temp", "softening_temp", "hemispherical_temp", "fluid_temp")
_SOFTENING = "softening_temp"
_ASH_SOFTENS = (950.0, 1700.0)
_FOULING = ("low", "medium", "high", "severe")
_ASH_TYPES = np.array(["bituminous", "lignitic"], dtype=object)
_SOURCES = np.array(["predicted", "predicted within measured bounds", "measured"], dtype=object)
_DEFAULTED = np.array(
    [" ".join(name for bit, name in enumerate(_MINOR) if code >> bit & 1) or "none" for code in range(8)],
    dtype=object,
)
_Two = Annotated[tuple[float, float], RISING]
_Temperatures = Annotated[_Two, within("°C", 800, 1800)]
_Three = Annotated[tuple[float, float, float], RISING]

_INPUTS = (
    Input("sio2", valid=(1, 95)),
    Input("al2o3", valid=(0.5, 65)),
    *map(Input, _MAJOR[2:]),
    *(
        Input(name, optional=True, measured=True)
        for name in (*_MINOR, "so3", "sulfur", "sulfur_dry", "moisture", *_STAGES)
    ),
    *(Input(f"{name}_above", optional=True) for name in _STAGES[:2]),
)
_OUTPUTS = (
    Output(_SOFTENING, "°C", "Ash softening temperature, reducing atmosphere", interval=True),
    Output("softening_source", description="measured or predicted", text=True),
    Output("slagging_class", description="slight, medium or severe", classes=CLASSES, learn=True),
    Output("slagging_risk", "", "Probability that the class is severe", valid=(0, 1)),
    Output("slagging_index", "", "The composite index R; higher is worse", interval=True, learn=False),
    Output("disagreement", "", "Share of the indices that point to another class"),
    Output("ash_type", description="bituminous or lignitic, which chooses the indices", text=True),
    Output("base_acid_ratio"),
    Output("silica_ratio", "%"),
    Output("silica_alumina_ratio"),
    Output("sulfur_index", "", "Rs, for bituminous ash"),
    Output("fusion_index", "°C", "Rs*, for lignitic ash with measured fusion temperatures"),
    Output("t250", "°C", "Temperature at 250 poise, for bituminous ash"),
    Output("fouling_index", "", "Rf for bituminous ash, Na2O for lignitic ash"),
    Output("fouling_class", description="low, medium, high or severe", classes=_FOULING),
    Output("limit_shift", "K", "How far observed slagging has moved this unit's limits"),
    Output("defaulted", description="Oxides for which a typical value stood in", text=True),
)
_SEVERE = Alarm(
    name="severe_slagging",
    signal="slagging_risk",
    above=0.5,
    deadband=0.15,
    priority="high",
    message="This ash is likely to slag severely. Blow soot more often, watch the spray flow, or blend.",
)


class Slagging(Trainable):
    """Ash softening temperature, slagging class and risk, and the usual slagging and fouling indices."""

    softening_limits: _Temperatures = Field(
        (1260, 1390), description="°C. Severe below the first, slight from the second."
    )
    index_limits: _Two = Field((1.5, 2.5), description="Where the composite index turns medium, and severe.")
    base_acid_limits: _Two = Field((0.206, 0.4), description="The same for the base-to-acid ratio.")
    silica_alumina_limits: _Two = Field((1.87, 2.65), description="The same for SiO2 / Al2O3.")
    sulfur_index_limits: _Two = Field((0.6, 2.0), description="The same for Rs.")
    silica_ratio_limits: Annotated[_Two, within("%", 10, 100)] = Field(
        (66.1, 78.8), description="Severe below the first, slight from the second."
    )
    fusion_index_limits: _Temperatures = Field((1232, 1343), description="The same for Rs*, in °C.")
    t250_limits: _Temperatures = Field((1200, 1300), description="The same for T250, in °C.")
    fouling_limits: _Three = Field((0.2, 0.5, 1.0), description="Where Rf turns medium, high and severe.")
    sodium_limits: _Two = Field((3, 6), description="Na2O at which lignitic ash fouls highly, and severely.")
    low_flux_sodium_limits: _Two = Field(
        (1.2, 3), description="The same where Fe2O3 + CaO + MgO is under 20 %."
    )
    na2o: float = Field(0.5, ge=0, le=30, description="% in the base-to-acid ratio when it is not analysed.")
    k2o: float = Field(1.5, ge=0, le=15, description="The same for K2O.")
    tio2: float = Field(1.2, ge=0, le=15, description="The same for TiO2.")
    fusion_test_scatter: float = Field(25, gt=0, description="Standard deviation of a fusion test, in K.")

    _evidence: Floats = PrivateAttr(default_factory=experience.no_evidence)

    def spec(self) -> Spec:
        return Spec(_INPUTS, _OUTPUTS, (_SEVERE,))

    def variants(self) -> tuple[Variant, ...]:
        return (Variant(("log_base_acid", *_MAJOR[:4]), (_SOFTENING,)),)

    def features(self, rows: Rows) -> Mapping[str, Floats]:
        # Scaled to 100, so that it does not matter whether the laboratory reported free of SO3.
        scale = 100 / sum(rows[name] for name in _MAJOR)
        ratio = np.log(np.maximum(self._ash(rows).base_acid_ratio, 0.005))
        return {name: rows[name] * scale for name in _MAJOR[:4]} | {"log_base_acid": ratio}

    def _ash(self, rows: Rows) -> Ash:
        minor = (np.where(np.isnan(rows[name]), getattr(self, name), rows[name]) for name in _MINOR)
        return Ash(*(rows[name] for name in _MAJOR), *minor)

    def predict(self, rows: Rows) -> Columns:
        softening, source, quality = self._softening(rows)
        shift = experience.limit_shift(self._evidence)
        severe_below, slight_from = (limit + shift for limit in self.softening_limits)
        temperature = np.where(source == 2, rows[_SOFTENING], softening.quantile(0.5))
        low, high = softening.quantile(0.05), softening.quantile(0.95)
        level = 2 - np.searchsorted((severe_below, slight_from), temperature, side="right")

        absent = [np.isnan(rows[name]) for name in _MINOR]
        ash = self._ash(rows)
        found = self._indices(rows, ash, temperature) | self._fouling(ash._replace(na2o=rows["na2o"]))
        index = found["slagging_index"]
        return found | {
            _SOFTENING: temperature,
            "softening_temp_low": low,
            "softening_temp_high": high,
            "softening_source": _SOURCES[source],
            "slagging_class": np.array(CLASSES, dtype=object)[level],
            "slagging_risk": softening.chance_below(severe_below),
            "slagging_index_low": index + indices.COMPOSITE_PER_KELVIN * (high - temperature),
            "slagging_index_high": index + indices.COMPOSITE_PER_KELVIN * (low - temperature),
            "disagreement": self._disagreement(found, level),
            "limit_shift": np.full(rows.size, shift),
            "defaulted": _DEFAULTED[absent[0] + 2 * absent[1] + 4 * absent[2]],
            "quality": quality,
        }

    def _softening(self, rows: Rows) -> tuple[Softening, Any, Texts]:
        """The distribution, each row's place in `_SOURCES`, and the quality."""
        estimates = self.estimate(rows)
        centre, quality = estimates.columns[_SOFTENING], estimates.quality
        half_width = estimates.columns["softening_temp_high"] - centre
        centre = np.minimum(np.maximum(centre, _ASH_SOFTENS[0]), _ASH_SOFTENS[1])

        # The cone deforms, softens, rounds and flows in that order, so each stage bounds the others.
        exact = {name: _exact(rows, name) for name in _STAGES}
        floors = [exact["deformation_temp"], *(_floor(rows, name) for name in _STAGES[:2])]
        lowest, highest = np.fmax.reduce(floors), np.fmin(exact["hemispherical_temp"], exact["fluid_temp"])
        measured = present(exact[_SOFTENING])
        source = np.where(measured, 2, present(lowest) | present(highest))
        lowest[measured] = highest[measured] = np.nan
        centre = np.where(measured, exact[_SOFTENING], centre)
        half_width = np.where(measured, Z90 * self.fusion_test_scatter, half_width)
        quality[measured] = GOOD

        major = sum(rows[name] for name in _MAJOR)
        total = sum((np.fmax(rows[name], 0) for name in (*_MINOR, "so3") if name in rows), major)
        quality[(major < 35) | (total > 115)] = "cannot close: the ash oxides do not add up to about 100 %"
        quality[lowest > highest] = "the fusion temperatures are out of order"
        return Softening.of(centre, half_width, lowest, highest), source, quality

    def _indices(self, rows: Rows, ash: Ash, softening_temp: Floats) -> Columns:
        sulfur_dry = rows["sulfur"] / (1 - np.fmax(rows["moisture"], 0) / 100)
        sulfur_dry = np.where(np.isnan(sulfur_dry), rows["sulfur_dry"], sulfur_dry)
        deformation, hemispherical = _exact(rows, "deformation_temp"), _exact(rows, "hemispherical_temp")
        return {
            "ash_type": _ASH_TYPES[ash.lignitic.astype(np.int8)],
            "slagging_index": indices.composite_index(ash, softening_temp),
            "base_acid_ratio": ash.base_acid_ratio,
            "silica_ratio": ash.silica_ratio,
            "silica_alumina_ratio": ash.silica_alumina_ratio,
            "sulfur_index": indices.sulfur_index(ash, sulfur_dry),
            "fusion_index": indices.fusion_index(ash, deformation, hemispherical),
            "t250": indices.watt_fereday_t250(ash),
        }

    def _fouling(self, ash: Ash) -> Columns:
        index = indices.fouling_index(ash)
        classes = classify(index, self.fouling_limits, _FOULING)
        if (lignitic := ash.lignitic).any():
            rich = ash.fluxes >= 20
            for rows, limits in ((rich, self.sodium_limits), (~rich, self.low_flux_sodium_limits)):
                classes[lignitic & rows] = classify(index[lignitic & rows], limits, ("low", *_FOULING[2:]))
        return {"fouling_index": index, "fouling_class": classes}

    def _disagreement(self, found: Columns, level: Any) -> Floats:
        rising = {
            "slagging_index": self.index_limits,
            "base_acid_ratio": self.base_acid_limits,
            "silica_alumina_ratio": self.silica_alumina_limits,
            "sulfur_index": self.sulfur_index_limits,
        }
        falling = {
            "silica_ratio": self.silica_ratio_limits,
            "fusion_index": self.fusion_index_limits,
            "t250": self.t250_limits,
        }
        values = np.array([found[name] for name in rising | falling])
        lower, upper = np.array(list((rising | falling).values())).T[:, :, None]
        bands = (values >= lower).astype(np.int8) + (values >= upper)
        bands[len(rising) :] = 2 - bands[len(rising) :]
        known = ~np.isnan(values)
        share: Floats = (known & (bands != level)).sum(axis=0) / known.sum(axis=0)
        return share

    def learn(self, rows: Rows, labels: Columns) -> None:
        softening = self._softening(rows)[0]
        temperatures = softening.quantile(0.5)
        for row in np.flatnonzero(present(labels["slagging_class"])):
            seen = labels["slagging_class"][row]
            self._evidence = experience.observe(
                self._evidence, seen, temperatures[row], softening.scale[row], self.softening_limits
            )

    def snapshot(self) -> dict[str, Any]:
        return {"evidence": self._evidence}

    def restore(self, state: dict[str, Any]) -> None:
        self._evidence = np.asarray(state["evidence"], dtype=np.float64)


def _exact(rows: Rows, name: str) -> Floats:
    """A fusion temperature, where it is a value and not a bound."""
    bound = f"{name}:bound"
    return np.where(np.abs(rows[bound]) > 0, np.nan, rows[name]) if bound in rows else rows[name]


def _floor(rows: Rows, name: str) -> Floats:
    """The number in a result such as `>1500`."""
    bound, above = f"{name}:bound", rows[f"{name}_above"]
    return np.where(rows[bound] > 0, rows[name], above) if bound in rows else above
