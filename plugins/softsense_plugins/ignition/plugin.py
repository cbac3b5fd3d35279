"""Screening formulas, until the site's own tests are trained on."""

from collections.abc import Mapping
from typing import Annotated, ClassVar

from pydantic import Field

from softsense import Alarm, Columns, Floats, Input, Output, Rows, Spec
from softsense.columns import EXTRAPOLATED, GOOD, classify, texts
from softsense.contract import Z90
from softsense.learning.trainable import Trainable, Variant
from softsense_plugins.physics import ignition
from softsense_plugins.physics.coal import combustible_share
from softsense_plugins.physics.limits import RISING

_EASE = ("very hard", "hard", "medium", "easy", "very easy")
_INDICES = ("ignition_index", "burnout_index")
_BY_FUEL_RATIO = ("easy", "medium", "hard")
_COAL_VOLATILE_DAF = (3, 65)
_Limits = Annotated[tuple[float, float, float, float], RISING]


class Ignition(Trainable):
    """Ignition and burnout indices of a coal, and their classes, from the proximate analysis."""

    ignition_limits: _Limits = Field(
        (4.02, 4.67, 5.00, 5.59), description="Where ignition becomes hard, medium, easy and very easy."
    )
    burnout_limits: _Limits = Field((2.5, 3.0, 4.4, 5.29), description="The same for burnout.")
    fz_limits: _Limits = Field((0.5, 1.0, 1.5, 2.0), description="The same for Fz.")
    fuel_ratio_limits: Annotated[tuple[float, float], RISING] = Field(
        (1.5, 2.5), description="Where the fuel ratio passes from easy to medium, and to hard."
    )
    ignition_scatter: float = Field(
        0.3, gt=0, description="Assumed standard deviation of a tested ignition index about the formula."
    )
    burnout_scatter: float = Field(0.6, gt=0, description="The same for the burnout index.")

    needs_model: ClassVar[bool] = False
    default_learner: ClassVar[str] = "immune_rbf"

    def spec(self) -> Spec:
        inputs = (
            *map(Input, ("moisture", "ash", "volatile_matter")),
            Input("fixed_carbon", optional=True),
            Input("moisture_ad", optional=True),
        )
        outputs = (
            Output("ignition_index", "", "Ignition stability, Rw; higher is easier", interval=True),
            Output("ignition_class", classes=_EASE),
            Output("burnout_index", "", "Burnout, Rj; higher is easier", interval=True),
            Output("burnout_class", classes=_EASE),
            Output("fuel_ratio", "", "Fixed carbon over volatile matter"),
            Output("fuel_ratio_class", classes=_BY_FUEL_RATIO),
            Output("fz", "", "Fu Weibiao's ignition index; it needs moisture_ad"),
            Output("fz_class", classes=_EASE),
            Output("method", description="Where the indices come from", text=True),
        )
        hard = Alarm(
            name="hard_ignition",
            signal="ignition_index",
            below=self.ignition_limits[1],
            deadband=0.05,
            priority="low",
            message="This coal is hard to ignite. Watch flame stability at low load, and the mill fineness.",
        )
        return Spec(inputs, outputs, (hard,))

    def variants(self) -> tuple[Variant, ...]:
        # One each, since a site may have tested only one of them.
        return tuple(Variant(("volatile_daf", "ash", "moisture"), (name,), name) for name in _INDICES)

    def features(self, rows: Rows) -> Mapping[str, Floats]:
        volatile = rows["volatile_matter"] / combustible_share(rows["moisture"], rows["ash"])
        return {"volatile_daf": volatile, "ash": rows["ash"], "moisture": rows["moisture"]}

    def baselines(self, rows: Rows) -> Mapping[str, Mapping[str, Floats]]:
        return {"screening formula": self._screen(rows)}

    def _screen(self, rows: Rows) -> Columns:
        volatile = self.features(rows)["volatile_daf"]
        return {
            "ignition_index": ignition.ignition_index(volatile),
            "burnout_index": ignition.burnout_index(volatile),
        }

    def predict(self, rows: Rows) -> Columns:
        found = self._screen(rows)
        for name, scatter in zip(_INDICES, (self.ignition_scatter, self.burnout_scatter), strict=True):
            found[f"{name}_low"], found[f"{name}_high"] = (
                found[name] - Z90 * scatter,
                found[name] + Z90 * scatter,
            )
        volatile = self.features(rows)["volatile_daf"]
        found["quality"] = classify(volatile, _COAL_VOLATILE_DAF, (EXTRAPOLATED, GOOD, EXTRAPOLATED))
        method = "screening estimate"
        if self.model_path:
            trained = self.estimate(rows)
            found |= trained.columns | {"quality": trained.quality}
            method = "trained " + " and ".join(name for name in _INDICES if name in trained.columns)
        return found | {"method": texts(rows.size, method)}

    def derive(self, rows: Rows, estimates: Columns) -> Columns:
        moisture, volatile, residual = rows["moisture"], rows["volatile_matter"], rows["moisture_ad"]
        fixed_carbon = 100 - moisture - rows["ash"] - volatile
        air_dried = (100 - residual) / (100 - moisture)
        fz = ignition.fu_index(residual, volatile * air_dried, fixed_carbon * air_dried)
        fuel_ratio = fixed_carbon / volatile
        return {
            "ignition_class": classify(estimates["ignition_index"], self.ignition_limits, _EASE),
            "burnout_class": classify(estimates["burnout_index"], self.burnout_limits, _EASE),
            "fuel_ratio": fuel_ratio,
            "fuel_ratio_class": classify(fuel_ratio, self.fuel_ratio_limits, _BY_FUEL_RATIO),
            "fz": fz,
            "fz_class": classify(fz, self.fz_limits, _EASE),
        }
