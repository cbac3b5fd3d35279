"""A new soft sensor from configuration alone."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from softsense.columns import KEYS, Columns, blank, texts
from softsense.contract import Input, Output, Rows, Spec
from softsense.durations import Duration
from softsense.errors import SoftsenseError, did_you_mean
from softsense.learning.answers import UNTRAINED
from softsense.learning.baselines import Linear
from softsense.learning.learner import Learner
from softsense.learning.model import matrix
from softsense.learning.trainable import Trainable, Variant
from softsense.signals import GLOSSARY, Kind
from softsense.signals.vocabulary import fold
from softsense_plugins.soft_sensor.window import Window

LINEAR = "linear"
MOST_INPUTS = 40


class Term(BaseModel):
    """One input: a signal, as it stood some time ago or averaged."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    signal: str = Field(pattern=r"^[^:]+$")
    lag: Duration = 0.0
    average: Duration = 0.0
    unit: str | None = None
    valid: tuple[float, float] | None = None
    hold: Duration | None = None
    frozen_after: Duration | None = None

    @property
    def name(self) -> str:
        lag, average = f" lag {self.lag:g}s" * bool(self.lag), f" mean {self.average:g}s" * bool(self.average)
        return self.signal + lag + average


def _term(value: object) -> object:
    return {"signal": value} if isinstance(value, str) else value


class SoftSensor(Trainable):
    """Any laboratory value from any signals, trained from a file or learnt from nothing in service."""

    target: str = Field(pattern=r"^[^:]+$", description="The name of the laboratory value to estimate.")
    signals: tuple[Annotated[Term, BeforeValidator(_term)], ...] = Field(
        alias="inputs",
        min_length=1,
        max_length=MOST_INPUTS,
        description='Signal names, or tables such as {signal = "o2", lag = "5m", average = "10m"}.',
    )
    unit: str = Field("", description="The target's unit, unless the glossary knows it.")
    valid: tuple[float, float] | None = Field(None, description="The least and greatest possible target.")
    kind: Kind = Field("tag", description="What inputs outside the glossary are: tag, sample or log.")
    learner: str | None = Field(None, description="By default the best in `train`, and linear from nothing.")

    # `inputs` is also a class attribute of every plugin, so that setting is stored under another name.
    model_config = ConfigDict(validate_by_name=True)

    needs_model: ClassVar[bool] = False
    recorded: ClassVar[tuple[str, ...]] = ("target", "inputs", "unit", "valid", "kind")

    _window: Window = PrivateAttr(default_factory=Window)

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [term.name for term in self.signals]
        if self.target in (*KEYS, "quality"):
            raise ValueError(f"the target cannot be called {self.target!r}. Give it another name")
        for term in self.signals:
            if fold(term.signal) == fold(self.target):
                raise ValueError(f"the target {self.target!r} is also an input. Take it out of `inputs`")
            if term.signal in KEYS and term.signal != "depth":
                raise ValueError(f"{term.signal!r} names a row and is no signal. Take it out of `inputs`")
            if names.count(term.name) > 1:
                raise ValueError(f"the input {term.name!r} is listed twice. List it once")
        for limits in (self.valid, *(term.valid for term in self.signals)):
            if limits and limits[0] >= limits[1]:
                raise ValueError(f"valid = {list(limits)} leaves no room. Write the lower limit first")
        if self.learner is not None and self.learner not in (known := self.learners()):
            hint = did_you_mean(self.learner, known)
            raise ValueError(f"there is no learner {self.learner!r}.{hint} Choose from: {', '.join(known)}")
        return self

    def spec(self) -> Spec:
        windowed = {term.signal for term in self.signals if term.lag or term.average}
        inputs = tuple(
            Input(
                term.name,
                term.unit,
                term.valid,
                hold=term.hold,
                kind="tag" if term.signal in windowed else self._kind_of(term.signal),
                signal=term.signal,
                delay=term.lag,
                average=term.average,
                frozen_after=term.frozen_after,
            )
            for term in self.signals
        )
        unit = GLOSSARY[self.target].unit if self.target in GLOSSARY else self.unit
        return Spec(inputs, (Output(self.target, unit, "The estimate", interval=True, valid=self.valid),))

    def _kind_of(self, signal: str) -> Kind | None:
        return None if signal in GLOSSARY or signal == "depth" else self.kind

    def variants(self) -> tuple[Variant, ...]:
        return (Variant(tuple(term.name for term in self.signals), (self.target,)),)

    def learners(self) -> dict[str, Learner]:
        return {LINEAR: Learner(Linear), **super().learners()}

    def preferred_learner(self) -> str:
        return self.learner or "auto"

    @classmethod
    def training_settings(cls, settings: dict[str, Any], numeric_headers: Sequence[str]) -> dict[str, Any]:
        if "inputs" in settings or "model" in settings or "target" not in settings:
            return settings
        inputs = [name for name in numeric_headers if fold(name) != fold(str(settings["target"]))]
        if not 0 < len(inputs) <= MOST_INPUTS:
            raise SoftsenseError(
                f"The file has {len(inputs)} other columns of numbers. Name from 1 to {MOST_INPUTS} of them, "
                'as in --set \'inputs=["flow", "pressure"]\'.'
            )
        return settings | {"inputs": inputs}

    @property
    def learns_itself(self) -> bool:
        """From nothing, the built-in correction is itself the linear learner."""
        return self.model is None and self.learner not in (None, LINEAR)

    def predict(self, rows: Rows) -> Mapping[str, NDArray[Any]]:
        if self.model is not None:
            found = self.estimate(rows)
            limits = self.valid or (-np.inf, np.inf)
            return {name: np.clip(c, *limits) for name, c in found.columns.items()} | {
                "quality": found.quality
            }
        estimate, quality = np.zeros(rows.size), texts(rows.size, UNTRAINED)
        if self.learner is not None and self._window.ready:
            x = matrix(rows, self.variants()[0].features)
            estimate, quality = self._window.predict(self.learners()[self.learner], x)
        # From nothing, the interval comes from the errors made in service.
        ends = {f"{self.target}_{end}": blank(rows.size) for end in ("low", "high")}
        return {self.target: estimate, **ends, "quality": quality}

    def learn(self, rows: Rows, labels: Columns) -> None:
        self._window.add(matrix(rows, self.variants()[0].features), labels[self.target])

    def snapshot(self) -> dict[str, Any]:
        return self._window.snapshot()

    def restore(self, state: dict[str, Any]) -> None:
        self._window = Window(**state)
