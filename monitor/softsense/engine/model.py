"""A configured plugin: from joined columns to checked inputs to results."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from traceback import extract_tb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softsense.columns import (
    EXTRAPOLATED,
    GOOD,
    KEYS,
    Columns,
    Mask,
    Texts,
    answered,
    blank,
    concatenate,
    present,
    take,
    texts,
)
from softsense.contract import Z90, Input, Plugin, Rows
from softsense.engine.feed import Feed, label_outputs, resolve
from softsense.engine.wiring import Wiring
from softsense.errors import ContractError, SoftsenseError
from softsense.learning.site import SiteLearning
from softsense.signals import coal
from softsense.signals.coal_report import harmonise

_COAL = frozenset(signal.name for signal in coal.SIGNALS)
_LARGEST = float(np.finfo(np.float64).max)
_UNSURE = ":extrapolated"
_PROBES = 64
_any = np.count_nonzero
"""For a few rows it takes a third of the time of `any`, and every column is asked."""


class Verdicts:
    """The first reason, if any, why each row cannot be answered."""

    def __init__(self, size: int) -> None:
        self.quality = texts(size, GOOD)
        self.refused: Mask | None = None

    def refuse(self, rows: Mask, reason: str | Texts) -> None:
        if not _any(rows):
            return
        fresh = rows if self.refused is None else rows & ~self.refused
        self.quality[fresh] = texts(1, reason) if isinstance(reason, str) else reason[fresh]
        self.refused = rows if self.refused is None else self.refused | rows


class Model:
    """`upstream` gives, for each input that another model can estimate, that model."""

    def __init__(
        self, name: str, plugin: Plugin, upstream: Mapping[str, "Model"], learn: bool = True
    ) -> None:
        self.name = name
        self.plugin = plugin
        self.spec = spec = plugin.spec()
        self.upstream = dict(upstream)
        self.feeds = [upstream[i.name].supply(i) if i.name in upstream else resolve(i) for i in spec.inputs]
        self.labels = label_outputs(spec.outputs, spec.inputs) if learn else ()
        wirings = {name: model.wiring for name, model in upstream.items()}
        self.wiring: Wiring = Wiring(self.feeds, spec.outputs + spec.summary_outputs, self.labels, wirings)
        self.site = SiteLearning(plugin, spec.outputs, self.labels)
        self.stored = True
        """False for a model that runs only to feed others."""
        self.watches_only = False
        """True for one that only shows raw signals to the alarms."""
        self.set_aside = ""
        """Why the plugin is no longer called, if so."""
        self.strict = False
        """Let the plugin's `SoftsenseError` through, for a caller who can act on it."""
        self.watch: Callable[[str], None] = lambda name: None
        """Told the model's name before plugin code runs, and "" after."""
        self.failures = 0
        self.last_failure = ""
        self.only_failure: BaseException | None = None
        """When `strict`: what the plugin raised, as long as it has done nothing else."""
        self._has_answered = False
        self._declared = frozenset(entry.name for entry in spec.inputs)
        self._text = frozenset(feed.declared.name for feed in self.feeds if feed.signal.text)
        self._reads_coal = not _COAL.isdisjoint(self.wiring.own.keys() | self.wiring.labels.keys())
        self._read = {*KEYS, *self.wiring.own, *(feed.column for feed in self.feeds)}

    def supply(self, wanted: Input) -> Feed:
        """Another model's input, when this model estimates it."""
        name = wanted.signal or wanted.name
        return resolve(wanted, self.wiring.kind, next(o.unit for o in self.spec.outputs if o.name == name))

    def frame(self, joined: Columns, size: int) -> tuple[Rows, Verdicts]:
        """The inputs as the plugin sees them, and why some rows have none to speak of."""
        verdicts = Verdicts(size)
        columns = {name: c for name, c in joined.items() if name.partition(":")[0] in self._read}
        if self._reads_coal:
            columns, reasons = harmonise(columns, size)
            if reasons is not None:
                verdicts.refuse(present(reasons), reasons)
        # Keys, and what the conversion of bases adds, pass through unchecked.
        inputs = {name: c for name, c in columns.items() if name in KEYS or name not in joined}
        if ":sample_age" in joined:
            inputs[":sample_age"] = joined[":sample_age"]
        estimates: dict[Model, Columns] = {}
        alternatives: dict[str, list[Feed]] = {}
        for feed in self.feeds:
            name = feed.declared.name
            if feed.declared.either:
                alternatives.setdefault(feed.declared.either, []).append(feed)
            if feed.column in columns:
                inputs[name] = self._checked(feed, columns, verdicts)
                for side in ("bound", "fault"):
                    if f"{feed.column}:{side}" in columns:
                        inputs[f"{name}:{side}"] = columns[f"{feed.column}:{side}"]
            if name in self.upstream:
                self._fill(feed, inputs, estimates, joined, size)
            if feed.required:
                self._require([feed], inputs, columns, joined, verdicts)
        for group in alternatives.values():
            self._require(group, inputs, columns, joined, verdicts)
        return Rows(inputs, size, self._text, self._declared), verdicts

    def _checked(self, feed: Feed, columns: Columns, verdicts: Verdicts) -> NDArray[Any]:
        values = columns[feed.column]
        if feed.signal.text:
            return values
        impossible = (values < max(feed.valid[0], -_LARGEST)) | (values > min(feed.valid[1], _LARGEST))
        if _any(impossible):
            if feed.required:
                verdicts.refuse(impossible, f"impossible {feed.signal.name}")
            values = np.where(impossible, np.nan, values)
        return values if (feed.scale, feed.offset) == (1, 0) else values * feed.scale + feed.offset

    def _fill(
        self, feed: Feed, inputs: Columns, estimates: dict["Model", Columns], joined: Columns, size: int
    ) -> None:
        """Put another model's estimate where there is no measurement."""
        name, signal = feed.declared.name, feed.signal.name
        measured = inputs[name] if name in inputs else blank(size, feed.signal.text)
        wanted = ~present(measured)
        if not _any(wanted):
            return
        source = self.upstream[name]
        if source not in estimates:
            slower = source.wiring.kind == "sample" != self.wiring.kind
            estimates[source] = (
                source.once_a_run(joined, size) if slower else source.evaluate(joined, size)[0]
            )
        result = estimates[source]
        estimate = result[signal]
        used = wanted & present(estimate)
        if not feed.signal.text:
            used &= (estimate >= feed.valid[0]) & (estimate <= feed.valid[1])
            estimate = estimate * feed.scale + feed.offset
        inputs[name] = np.where(used, estimate, measured)
        inputs[f"{name}:predicted"] = used
        if f"{signal}_high" in result:
            width = (result[f"{signal}_high"] - result[f"{signal}_low"]) * feed.scale
            inputs[f"{name}:sigma"] = np.where(used, width / (2 * Z90), np.nan)
        if _UNSURE not in result:
            result[_UNSURE] = result["quality"] == EXTRAPOLATED
        if not feed.declared.optional:
            inputs[_UNSURE] = inputs.get(_UNSURE, np.False_) | (used & result[_UNSURE])

    def _require(
        self, group: list[Feed], inputs: Columns, columns: Columns, joined: Columns, verdicts: Verdicts
    ) -> None:
        given = [present(inputs[feed.declared.name]) for feed in group if feed.declared.name in inputs]
        lacking = ~reduce(np.logical_or, given) if given else np.ones(len(verdicts.quality), dtype=bool)
        if not _any(lacking):
            return
        for feed in group:
            faults = joined.get(":sample_fault" if feed.signal.kind == "sample" else f"{feed.column}:fault")
            if faults is not None:
                for fault in ("stale", "frozen"):
                    verdicts.refuse(lacking & (faults == fault), f"{fault} {feed.signal.name}")
            if feed.column in columns:
                verdicts.refuse(lacking & present(columns[feed.column]), f"impossible {feed.signal.name}")
        verdicts.refuse(lacking, "missing " + " or ".join(dict.fromkeys(f.signal.name for f in group)))

    def evaluate(self, joined: Columns, size: int) -> tuple[Columns, Rows]:
        """Every output and `quality` for each row, and the inputs that they came from."""
        rows, verdicts = self.frame(joined, size)
        result: Columns = {}
        quality = verdicts.quality
        if self.spec.outputs and size:
            if verdicts.refused is None:
                result = self._predict(rows)
                quality = result.pop("quality")
            elif not verdicts.refused.all():
                usable = np.flatnonzero(~verdicts.refused)
                answers = self._predict(rows.take(usable))
                quality[usable] = answers.pop("quality")
                for name, column in answers.items():
                    result[name] = blank(size, column.dtype == object)
                    result[name][usable] = column
        if _UNSURE in rows and rows[_UNSURE].any():
            quality = np.where(rows[_UNSURE] & (quality == GOOD), texts(1, EXTRAPOLATED), quality)
        ordered = {
            name: result[name] if name in result else blank(size, output.text)
            for output in self.spec.outputs
            for name in output.columns
        }
        return ordered | {"quality": quality}, rows

    def once_a_run(self, joined: Columns, size: int) -> Columns:
        """`evaluate`, once for each run of rows that hold the same analysis."""
        if size == 1:
            return self.evaluate(joined, size)[0]
        starts = np.zeros(size, dtype=bool)
        starts[:1] = True
        for name, column in joined.items():
            if name in self.wiring.signals or name == "asset":
                bits = column if column.dtype == object else np.ascontiguousarray(column).view(np.int64)
                starts[1:] |= bits[1:] != bits[:-1]
        if starts.all():
            return self.evaluate(joined, size)[0]
        result = self.evaluate(take(joined, starts), int(starts.sum()))[0]
        return take(result, np.cumsum(starts) - 1)

    def label_values(self, joined: Columns, size: int) -> Columns:
        """The measured outputs in these rows, on the basis of the estimates."""
        if self._reads_coal:
            known = self._read | self.wiring.labels.keys()
            joined = harmonise({n: c for n, c in joined.items() if n.partition(":")[0] in known}, size)[0]
        values = {
            out.name: joined[out.name] if out.name in joined else blank(size, out.text) for out in self.labels
        }
        return values | {
            f"{name}:bound": joined[f"{name}:bound"] for name in values if f"{name}:bound" in joined
        }

    @contextmanager
    def calling_plugin(self) -> Iterator[None]:
        self.watch(self.name)
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            self.watch("")

    def failed(self, error: BaseException) -> str:
        """Count a fault in the plugin's code, and describe it."""
        if self.strict and isinstance(error, SoftsenseError):
            raise error
        self.failures += 1
        if self.strict and not self._has_answered:
            self.only_failure = error
        kind = "" if isinstance(error, ContractError) else f"{type(error).__name__}: "
        self.last_failure = f"plugin error: {kind}{error}"[:200]
        return self.last_failure

    def raise_if_broken(self) -> None:
        """Give up on a plugin that has raised on every row so far."""
        if (error := self.only_failure) is not None:
            self.only_failure = None
            place = extract_tb(error.__traceback__)[-1]
            raise ContractError(
                f"{type(self.plugin).__name__} fails on every row tried: {type(error).__name__}: {error} "
                f"({place.filename}, line {place.lineno})."
            ) from error

    def _predict(self, rows: Rows) -> Columns:
        """Halve a batch on which the plugin raises, until only the rows at fault have no answer."""
        if self.set_aside:
            return {"quality": texts(rows.size, f"plugin set aside: {self.set_aside}")}
        try:
            with self.calling_plugin():
                result = self._tidy(self.site.predict(rows), rows.size)
            self._has_answered, self.only_failure = True, None
            return result
        except (Exception, SystemExit) as error:
            if rows.size == 1 or (self.strict and isinstance(error, SoftsenseError)):
                return {"quality": texts(1, self.failed(error))}
        if self.strict and not self._has_answered and rows.size >= _PROBES:
            # Rows from all over the batch tell a broken plugin from a bad stretch, before the long halving.
            for row in np.linspace(0, rows.size - 1, _PROBES, dtype=np.int64):
                self._predict(rows.take([row]))
            self.raise_if_broken()
        half = rows.size // 2
        return concatenate([self._predict(rows.take(part)) for part in (slice(half), slice(half, None))])

    def _tidy(self, raw: Columns, size: int) -> Columns:
        quality = _column(raw["quality"], size, True) if "quality" in raw else texts(size, GOOD)
        refused = ~answered(quality) if "quality" in raw else None
        if refused is not None and not refused.any():
            refused = None
        result: Columns = {}
        empty: Mask | None = np.ones(size, dtype=bool)
        for output in self.spec.outputs:
            for name in output.columns:
                if name not in raw:
                    continue
                column = _column(raw[name], size, output.text)
                if not output.text and _any(np.isinf(column)):
                    column = np.where(np.isinf(column), np.nan, column)
                if refused is not None and not output.partial:
                    column = np.where(refused, blank(1, output.text), column)
                result[name] = column
                if empty is not None:
                    empty &= ~present(column)
                    empty = empty if empty.any() else None
        if empty is not None:
            quality = np.where(empty & answered(quality), texts(1, "the plugin gave no value"), quality)
        return result | {"quality": quality}


def _column(values: NDArray[Any], size: int, text: bool) -> NDArray[Any]:
    if text and values.dtype != object:
        values = values.astype(str)
    column = values.astype(object if text else np.float64, copy=False)
    if column.ndim == 0:
        return np.repeat(column, size)
    if column.shape != (size,):
        raise ValueError(f"an output has shape {column.shape} for {size} rows")
    return column
