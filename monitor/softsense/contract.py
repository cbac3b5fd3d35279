"""What a plugin declares, what it is given and what it returns."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from softsense.columns import Columns, Floats, Mask, blank
from softsense.durations import Duration
from softsense.signals import Kind

Z90 = 1.6448536269514722
"""A 90 % interval reaches this many standard deviations to each side."""


@dataclass(frozen=True)
class Input:
    """A value that a plugin reads. What is left out comes from the glossary entry of the same name."""

    name: str
    unit: str | None = None
    valid: tuple[float, float] | None = None
    """Outside these limits a required input refuses its row, and an optional one is passed over."""
    aliases: tuple[str, ...] = ()
    optional: bool = False
    either: str | None = None
    """Of the inputs that share this word, a row needs at least one."""
    measured: bool = False
    """Only a measurement will do: never fill it with another model's estimate."""
    hold: float | None = None
    """Seconds for which a value stands in for later rows."""
    kind: Kind | None = None
    """For a name outside the glossary: a `tag` when it has a hold, and otherwise part of a `sample`."""
    text: bool = False
    signal: str | None = None
    """The signal to read, when it is not `name`: for several lags of one tag."""
    delay: float = 0.0
    """Read the value as it stood this many seconds before the row: a lag, or a bunker."""
    average: float = 0.0
    """Read a tag's mean over this many seconds."""
    frozen_after: float | None = None
    """A tag that repeats one value for this many seconds, and `FROZEN_READINGS` times, has failed."""


FROZEN_READINGS = 20


@dataclass(frozen=True)
class Output:
    """A value that a plugin returns."""

    name: str
    unit: str = ""
    description: str = ""
    interval: bool = False
    """A main estimate: the plugin also returns `<name>_low` and `<name>_high`, its 90 % interval."""
    text: bool = False
    valid: tuple[float, float] | None = None
    learn: bool | None = None
    """Whether a measured value is a label. By default the main estimates' are, or without any, all
    numbers'. One that is also an input never is."""
    partial: bool = False
    """Kept on a row to which the plugin gives a reason instead of an answer."""

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name, f"{self.name}_low", f"{self.name}_high") if self.interval else (self.name,)


class Alarm(BaseModel):
    """A limit on one signal. A plugin lists its default alarms; the configuration changes or adds to them."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    signal: str
    above: float | None = None
    below: float | None = None
    equals: tuple[str, ...] = ()
    """Classes of a text signal that raise the alarm."""
    probability: float | None = None
    """Raise it when the chance of being past the limit, by the signal's interval, reaches this."""
    deadband: float = 0.0
    on_delay: Duration | None = None
    """By default none for a laboratory sample and 60 s for a tag."""
    off_delay: Duration = 0.0
    thickness: float | None = None
    """On a log, the metres over which the condition must hold; 2 by default."""
    priority: Literal["low", "medium", "high"] = "medium"
    message: str = ""
    """Why it matters and what to look at."""


@dataclass(frozen=True)
class Spec:
    """All that a plugin declares under its current settings."""

    inputs: tuple[Input, ...]
    outputs: tuple[Output, ...]
    """One set a row. A layer plugin has none: its summary is its result."""
    alarms: tuple[Alarm, ...] = ()
    uses: tuple[str, ...] = ()
    """Plugins that are run, with their defaults, for inputs that no configured model predicts."""
    summary_name: str = ""
    """The summary's measurement is `<model>_<summary_name>`, or `<model>` for a layer plugin."""
    summary_outputs: tuple[Output, ...] = ()


class Rows(Mapping[str, NDArray[Any]]):
    """The columns given to a plugin. They are shared, so never write to them.

    `name in rows` says whether the column was supplied at all. Reading an optional input that was not
    gives blanks. `asset`, `time` and `depth` are there when they are known.
    """

    def __init__(self, columns: Columns, size: int, text: frozenset[str] = frozenset()) -> None:
        self.columns = columns
        self.size = size
        self.text = text

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self.columns.get(name)
        return blank(self.size, name in self.text) if column is None else column

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, rows: Any) -> "Rows":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Rows(columns, len(np.empty(self.size, dtype=bool)[rows]), self.text)

    def predicted(self, name: str) -> Mask:
        """Where an input is another model's estimate and not a measurement."""
        return self.columns.get(f"{name}:predicted", np.zeros(self.size, dtype=bool))

    def sigma(self, name: str) -> Floats:
        """The standard deviation of a predicted input, by its model's interval; NaN where measured."""
        return self[f"{name}:sigma"]

    def sample_age(self) -> Floats:
        """Seconds from the joined laboratory sample's own time to the row's."""
        return self.columns.get(":sample_age", np.zeros(self.size))


class Summary:
    """Cuts one pass of one well's log into intervals, such as layers or zones, as its rows arrive.

    Rows come in order of arrival, in chunks of any size, with the plugin's inputs (blank where missing or
    impossible), its outputs, `quality`, `depth` and `time`. An interval is a row of the summary's outputs
    plus `quality` and `time`, that of the interval's first row.
    """

    def add(self, rows: Rows) -> Columns:
        """Take more rows and return the intervals that they close, or `{}`."""
        raise NotImplementedError

    def pending(self) -> Columns:
        """The intervals that would close if the log ended here, or `{}`. Changes no state."""
        raise NotImplementedError

    def snapshot(self) -> dict[str, Any]:
        """Plain data and arrays, of bounded size."""
        raise NotImplementedError

    def restore(self, state: dict[str, Any]) -> None:
        raise NotImplementedError


class Plugin(BaseModel):
    """A soft sensor. Its fields are its settings."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    inputs: ClassVar[tuple[Input, ...]] = ()
    outputs: ClassVar[tuple[Output, ...]] = ()
    alarms: ClassVar[tuple[Alarm, ...]] = ()

    def spec(self) -> Spec:
        """Override this when the declarations depend on the settings."""
        return Spec(tuple(self.inputs), tuple(self.outputs), tuple(self.alarms))

    def predict(self, rows: Rows) -> Mapping[str, NDArray[Any]]:
        """Return a column for each output, changing no state. Rows must not affect one another.

        Every row has its required inputs, within their ranges. An optional `quality` column holds `good`,
        `extrapolated` or the reason why a row has no answer.
        """
        raise NotImplementedError

    def derive(self, rows: Rows, estimates: Columns) -> Mapping[str, NDArray[Any]]:
        """Add or replace the columns that follow from the estimates, once the site's correction is in
        them: classes, a mass balance."""
        return {}

    def learn(self, rows: Rows, labels: Columns) -> None:
        """Learn from measured outputs (blank where not measured), in place of the built-in correction.

        A plugin that overrides this is copied for each asset and needs `snapshot` and `restore`.
        """
        raise NotImplementedError

    def snapshot(self) -> dict[str, Any]:
        """What was learnt, as plain data and arrays."""
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `snapshot` gave."""

    def summary(self) -> Summary:
        """A fresh summary, for a plugin whose spec has summary outputs."""
        raise NotImplementedError

    def files(self) -> list[Path]:
        """The files that the settings name. The agent reloads when one changes."""
        return [value for _, value in self if isinstance(value, Path)]
