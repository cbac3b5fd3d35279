"""What a plugin declares, what it is given and what it returns."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PydanticUserError

from softsense.columns import KEYS, Columns, Floats, Mask, blank
from softsense.durations import Duration, seconds
from softsense.errors import ContractError, did_you_mean
from softsense.signals import Kind

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

Z90 = 1.6448536269514722
"""A 90 % interval reaches this many standard deviations to each side."""


def _as_tuple(owner: object, field: str, kind: type) -> None:
    """Take a lone item, as from a forgotten comma, for a tuple of one, and a bare name for its `kind`."""
    given = getattr(owner, field)
    if type(given) is tuple and set(map(type, given)) <= {kind}:
        return
    lone = isinstance(given, str | BaseModel | Mapping) or not isinstance(given, Iterable)
    items = [given] if lone else list(given)
    for place, item in enumerate(items):
        if isinstance(item, str) and kind in (Input, Output):
            items[place] = kind(item)
        elif not isinstance(item, kind):
            wanted = "a name in quotes" if kind is str else f"{kind.__name__}(...)"
            raise ContractError(f"`{field}` holds {type(item).__name__}. Write each entry as {wanted}.")
    object.__setattr__(owner, field, tuple(items))


def _check_unit_and_range(entry: "Input | Output") -> None:
    valid: Any = entry.valid
    if not isinstance(entry.unit, str | None):
        raise ContractError(f"The unit of {entry.name!r} must be text. A range is valid=(low, high).")
    pair = isinstance(valid, tuple | list | np.ndarray) and len(valid) == 2 and None not in valid
    if valid is not None and not (pair and valid[0] <= valid[1]):
        raise ContractError(f"The range of {entry.name!r} is {valid!r}. Write valid=(low, high).")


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

    def __post_init__(self) -> None:
        _check_unit_and_range(self)
        _as_tuple(self, "aliases", str)
        for field in ("hold", "delay", "average", "frozen_after"):
            if isinstance(written := getattr(self, field), str):
                try:
                    object.__setattr__(self, field, float(str(seconds(written))))
                except ValueError as error:
                    raise ContractError(f"The {field} of {self.name!r}: {error}.") from None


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
    classes: tuple[str, ...] = ()
    """The words that it can be, in their natural order, which fixes their codes. Implies `text`."""

    def __post_init__(self) -> None:
        _check_unit_and_range(self)
        _as_tuple(self, "classes", str)
        if self.classes:
            object.__setattr__(self, "text", True)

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

    def __post_init__(self) -> None:
        kinds = {"inputs": Input, "outputs": Output, "alarms": Alarm, "uses": str, "summary_outputs": Output}
        for field, kind in kinds.items():
            _as_tuple(self, field, kind)


class Rows(Mapping[str, NDArray[Any]]):
    """The columns given to a plugin. They are shared, so never write to them.

    `name in rows` says whether the column was supplied at all. Reading an optional input that was not
    gives blanks. `asset`, `time` and `depth` are there when they are known. With `declared`, the names
    of the plugin's inputs, reading any other name is an error.
    """

    def __init__(
        self,
        columns: Columns,
        size: int,
        text: frozenset[str] = frozenset(),
        declared: frozenset[str] | None = None,
    ) -> None:
        self.columns = columns
        self.size = size
        self.text = text
        self.declared = declared

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self.columns.get(name)
        if column is None:
            self._check_declared(name.partition(":")[0], name)
            return blank(self.size, name in self.text)
        return column

    def _check_declared(self, *spellings: str) -> None:
        name = spellings[0]
        if self.declared is not None and self.declared.isdisjoint(spellings) and name not in KEYS:
            hint = did_you_mean(name, self.declared) or " Add it to `inputs`."
            raise ContractError(f"The plugin reads {name!r}, which is not among its inputs.{hint}")

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def take(self, rows: Any) -> "Rows":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Rows(columns, len(np.empty(self.size, dtype=bool)[rows]), self.text, self.declared)

    def predicted(self, name: str) -> Mask:
        """Where an input is another model's estimate and not a measurement."""
        self._check_declared(name)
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

    def remarks(self) -> list[str]:
        """What the user should know about the intervals of a log that ended here."""
        return []

    def snapshot(self) -> dict[str, Any]:
        """Plain data and arrays, of bounded size."""
        raise NotImplementedError

    def restore(self, state: dict[str, Any]) -> None:
        raise NotImplementedError


class _PluginType(ModelMetaclass):
    """Puts pydantic's complaint about an attribute without a type in a plugin author's terms."""

    def __new__(mcs, name: str, *parts: Any, **options: Any) -> type:
        try:
            return super().__new__(mcs, name, *parts, **options)
        except PydanticUserError as error:
            if error.code != "model-field-missing-annotation":
                raise
            word = error.message.partition("`")[2].partition(" ")[0]
            hint = did_you_mean(word, ("inputs", "outputs", "alarms", "uses"))
            raise ContractError(
                f"{name} has `{word} = ...`, which is neither a declaration nor a setting."
                + (hint or f" A setting needs a type, as in `{word}: float = 1.0`.")
            ) from None


class Plugin(BaseModel, metaclass=_PluginType):
    """A soft sensor. Its fields are its settings."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, defer_build=True)

    inputs: ClassVar[tuple[Input, ...]] = ()
    outputs: ClassVar[tuple[Output, ...]] = ()
    alarms: ClassVar[tuple[Alarm, ...]] = ()
    uses: ClassVar[tuple[str, ...]] = ()

    def spec(self) -> Spec:
        """Override this when the declarations depend on the settings."""
        return Spec(self.inputs, self.outputs, self.alarms, self.uses)

    def predict(self, rows: Rows) -> Mapping[str, NDArray[Any]]:
        """Return a column for each output, changing no state. Rows must not affect one another.

        Every row has its required inputs, within their ranges. An optional `quality` column holds `good`,
        `extrapolated` or the reason why a row has no answer.
        """
        raise lacks_predict(type(self))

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


def lacks_predict(kind: type[Plugin]) -> ContractError:
    own = [name for name, value in vars(kind).items() if callable(value) and not hasattr(Plugin, name)]
    found = f" It has {', '.join(own)}: is one of them misspelt?" if own else ""
    return ContractError(f"{kind.__name__} needs a method `predict(self, rows)`.{found}")
