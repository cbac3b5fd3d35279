"""What the configuration says about alarms, and about the models that they watch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from softsense.contract import Alarm, Output
from softsense.durations import Duration
from softsense.engine.alarms.change import Priority
from softsense.signals import Kind

SILENT_SOURCE = "silent_source"
AGENT_ALARMS = (
    SILENT_SOURCE,
    "model_drift",
    "backlog",
    "disk_space",
    "broker_dropped",
    "plugin_failed",
    "store_damaged",
)

Words = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


@dataclass(frozen=True)
class Watched:
    """A configured model. Where its settings differ by asset, there is one of these for each variant."""

    name: str
    kind: Kind
    alarms: Sequence[Alarm]
    units: Mapping[str, str]
    """Of its outputs and inputs."""
    covers: Callable[[str], bool] = lambda asset: True
    outputs: Sequence[Output] = ()

    def output(self, signal: str) -> Output | None:
        return next((output for output in self.outputs if signal in output.columns), None)

    def has(self, signal: str) -> bool:
        return signal in self.units or self.output(signal) is not None


class _Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    above: float | None = None
    below: float | None = None
    equals: Words = ()

    @model_validator(mode="after")
    def _limits_agree(self) -> Self:
        if self.equals and (self.above is not None or self.below is not None):
            raise ValueError("give `equals` for a class, or `above` and `below` for a number, not both")
        if self.above is not None and self.below is not None and self.below >= self.above:
            raise ValueError("every value is past one of these limits: `below` must be less than `above`")
        return self


class Suppression(_Limits):
    """An operating state in which an alarm means nothing, read from the same row."""

    signal: str

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.above is None and self.below is None and not self.equals:
            raise ValueError("`suppress` needs `above`, `below` or `equals`")
        return self


class AlarmSetting(_Limits):
    """One `[[alarm]]` table: a new rule, or the changes to the alarm of that name."""

    name: str = Field(min_length=1, max_length=200)
    signal: str | None = None
    probability: float | None = Field(None, gt=0, lt=1)
    deadband: float | None = Field(None, ge=0)
    on_delay: Duration | None = None
    off_delay: Duration | None = None
    thickness: float | None = Field(None, ge=0)
    priority: Priority | None = None
    message: str | None = None
    model: str | None = None
    assets: Words | None = Field(None, min_length=1)
    enabled: bool = True
    suppress: Annotated[
        tuple[Suppression, ...], BeforeValidator(lambda given: [given] if isinstance(given, dict) else given)
    ] = ()

    @property
    def signals(self) -> tuple[str, ...]:
        """The signals that it reads, the watched one first."""
        names = (self.signal, *(state.signal for state in self.suppress))
        return tuple(dict.fromkeys(name for name in names if name))

    def covers(self, asset: str) -> bool:
        return self.assets is None or any(asset == a or fnmatchcase(asset, a) for a in self.assets)
