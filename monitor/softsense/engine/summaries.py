"""Zones and layers of the logs that are streaming in."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any
from zlib import crc32

import numpy as np

from softsense.columns import Columns, Ints, concatenate, groups, size_of, take, texts
from softsense.contract import Rows, Summary
from softsense.engine.model import Model
from softsense.records import Result

QUIET_SECONDS = 3.0
QUIET_INTERVALS = 5
MAX_OPEN_PASSES = 4
SUPERSEDED = "superseded"
_INTERVALS_REMEMBERED = 2000

Recall = Callable[[Model, str, str | None, int], Iterable[Rows] | None]
"""Gives a pass of an asset's log again from a row's time on, or None if that row is forgotten."""


def summary_rows(inputs: Rows, result: Columns, first_row: int = 0) -> Rows:
    """What a summary is given. Without times, row numbers stand in for them."""
    columns = inputs.columns | result
    if "time" not in columns:
        columns["time"] = np.arange(first_row, first_row + inputs.size)
    return Rows(columns, inputs.size, inputs.text)


@dataclass
class _Stream:
    summary: Summary
    first: int
    """The time of its first row."""
    heard: float
    """The engine's clock at its last."""
    longest_pause: float = 0.0
    flushed: bool = False
    historical: bool = False
    outdated: bool = False
    """Whether rows that the summary has taken were corrected since."""
    written: dict[int, tuple[int, int]] = field(default_factory=dict)
    """The intervals written, by time: a checksum of their values, and their revision."""


class Summaries:
    """A log never says that it has ended, so a quiet one has its open intervals written as they stand.
    If it goes on, or its depths are corrected, the intervals that change are revised."""

    def __init__(self) -> None:
        self._streams: dict[tuple[Model, str], dict[str | None, _Stream]] = {}
        self._changed: set[tuple[Model, str]] = set()
        self._unflushed: set[tuple[Model, str]] = set()

    def add(
        self, model: Model, rows: Rows, again: np.ndarray, clock: float, historical: bool
    ) -> list[Result]:
        """`again` marks the rows that were answered before."""
        results = []
        for asset, own in groups(rows["asset"]):
            passes = self._streams.setdefault((model, asset), {})
            self._changed.add((model, asset))
            self._unflushed.add((model, asset))
            for log_pass, part in groups(rows["pass"][own]) if "pass" in rows else [(None, slice(None))]:
                fresh = own[part][~again[own[part]]]
                if log_pass not in passes and not len(fresh):
                    continue
                stream = passes.pop(log_pass, None) or _Stream(
                    model.plugin.summary(), int(rows["time"][fresh[0]]), clock
                )
                passes[log_pass] = stream
                stream.longest_pause = max(clock - stream.heard, stream.longest_pause * 0.9)
                stream.heard, stream.flushed, stream.historical = clock, False, historical
                stream.outdated |= len(fresh) < len(own[part])
                if len(fresh):
                    closed = _intervals(model, stream.summary, [rows.take(fresh)], to_the_end=False)
                    results += _write(model, asset, log_pass, stream, closed)
            while len(passes) > MAX_OPEN_PASSES:
                oldest = passes.pop(log_pass := next(iter(passes)))
                results += _write(model, asset, log_pass, oldest, _intervals(model, oldest.summary, []))
        return results

    def flush(self, clock: float, recall: Recall) -> list[Result]:
        """Write the open intervals of the logs that have gone quiet."""
        results = []
        for model, asset in sorted(self._unflushed, key=lambda key: (key[0].name, key[1])):
            passes = self._streams[model, asset]
            for log_pass, stream in passes.items():
                quiet = max(QUIET_SECONDS, min(QUIET_INTERVALS * stream.longest_pause, 3600))
                if stream.flushed or clock - stream.heard < quiet:
                    continue
                rows = recall(model, asset, log_pass, stream.first) if stream.outdated else None
                if rows is not None:
                    stream.summary = model.plugin.summary()
                stream.flushed, stream.outdated = True, False
                self._changed.add((model, asset))
                table = _intervals(model, stream.summary, rows or [])
                if rows is not None and table is not None:
                    table = _with_the_superseded(table, stream)
                results += _write(model, asset, log_pass, stream, table)
            if all(stream.flushed for stream in passes.values()):
                self._unflushed.discard((model, asset))
        return results

    def changes(self, model: Model) -> dict[str, Any]:
        """The model's state for each asset that changed since the last call."""
        changed = {key for key in self._changed if key[0] is model}
        self._changed -= changed
        return {
            asset: {
                "settings": model.plugin.model_dump_json(),
                "passes": [
                    (log_pass, vars(stream) | {"summary": stream.summary.snapshot()})
                    for log_pass, stream in self._streams[model, asset].items()
                ],
            }
            for _, asset in changed
        }

    def restore(self, model: Model, asset: str, state: dict[str, Any]) -> None:
        passes = self._streams[model, asset] = {}
        self._unflushed.add((model, asset))
        for log_pass, stored in state["passes"]:
            stream = passes[log_pass] = _Stream(**stored | {"summary": model.plugin.summary()})
            if state["settings"] == model.plugin.model_dump_json():
                stream.summary.restore(stored["summary"])
            else:  # An interval is never half one setting and half another.
                stream.outdated, stream.flushed = True, False


def _intervals(
    model: Model, summary: Summary, rows: Iterable[Rows], to_the_end: bool = True
) -> Columns | None:
    """What the rows close, and with `to_the_end` what is still open. None if the plugin fails."""
    if model.set_aside:
        return None
    tables = []
    try:
        for some in rows:
            with model.calling_plugin():
                tables.append(summary.add(some))
        with model.calling_plugin():
            tables.append(summary.pending() if to_the_end else {})
    except (Exception, SystemExit) as error:
        model.failed(error)
        return None
    return concatenate([table for table in tables if size_of(table)] or [{}])


def _with_the_superseded(table: Columns, stream: _Stream) -> Columns:
    """Adds a mark for each interval that was written and is no more."""
    gone = sorted(stream.written.keys() - set(table["time"].tolist() if table else ()))
    marks = {"time": np.array(gone, dtype=np.int64), "quality": texts(len(gone), SUPERSEDED)}
    return concatenate([part for part in (table, marks) if size_of(part)] or [{}])


def _write(
    model: Model, asset: str, log_pass: str | None, stream: _Stream, table: Columns | None
) -> list[Result]:
    if not table or not (size := size_of(table)):
        return []
    revisions = np.zeros(size, dtype=np.int64)
    names = sorted(table)
    rows = zip(*(table[name].tolist() for name in names), strict=True)
    for place, (time, row) in enumerate(zip(table["time"].tolist(), rows, strict=True)):
        # To nine digits, since the last ones depend on how the rows were batched.
        values = [f"{v:.9g}" if type(v) is float else v for v in row if v is not None and v == v]
        checksum, (before, revision) = crc32(repr(values).encode()), stream.written.get(time, (None, -1))
        revisions[place] = -1 if checksum == before else revision + 1
        stream.written[time] = (checksum, revision + (checksum != before))
    if len(stream.written) > _INTERVALS_REMEMBERED:
        stream.written = dict(list(stream.written.items())[-_INTERVALS_REMEMBERED // 2 :])
        stream.first = -1  # It could not be cut again without overwriting the forgotten intervals.
    table = {"asset": texts(size, asset), **table}
    if log_pass is not None:
        table["pass"] = texts(size, log_pass)
    name = f"{model.name}_{model.spec.summary_name}" if model.spec.outputs else model.name
    watched = "" if model.spec.outputs or stream.historical else model.name
    return split_revisions(Result(name, table, watched, {"received": table["time"]}), revisions)


def split_revisions(result: Result, revisions: Ints) -> list[Result]:
    """First results (revision 0) stay as they are; later ones go to `_revised`, and negative ones nowhere."""
    if not revisions.any():
        return [result]
    first, later = revisions == 0, revisions > 0
    revised = take(result.columns, later) | {"revision": revisions[later].astype(str).astype(object)}
    parts = [
        Result(result.measurement, take(result.columns, first), result.model, take(result.context, first)),
        Result(f"{result.measurement}_revised", revised),
    ]
    return [part for part in parts if part.size]
