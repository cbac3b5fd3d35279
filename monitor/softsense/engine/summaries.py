"""Zones and layers of the logs that are streaming in."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softsense.columns import Columns, groups, size_of, take, texts
from softsense.contract import Rows, Summary
from softsense.engine.model import Model
from softsense.packing import pack
from softsense.records import Result

QUIET_SECONDS = 3.0
QUIET_INTERVALS = 5
MAX_OPEN_PASSES = 4


def summary_rows(inputs: Rows, result: Columns, first_row: int = 0) -> Rows:
    """What a summary is given. Without times, row numbers stand in for them."""
    columns = inputs.columns | result
    if "time" not in columns:
        columns["time"] = np.arange(first_row, first_row + inputs.size)
    return Rows(columns, inputs.size, inputs.text)


@dataclass
class _Stream:
    summary: Summary
    heard: float
    """The engine's clock at the last row."""
    longest_pause: float = 0.0
    flushed: bool = False
    historical: bool = False
    written: dict[int, tuple[bytes, int]] = field(default_factory=dict)
    """Intervals written while the log was quiet, by time: their values and revision."""


class Summaries:
    """A log never says that it has ended, so a quiet one has its open intervals written as they stand.
    If it goes on and they change, they are revised."""

    def __init__(self) -> None:
        self._streams: dict[tuple[Model, str], dict[str | None, _Stream]] = {}
        self._changed: set[tuple[Model, str]] = set()
        self._unflushed: set[tuple[Model, str]] = set()

    def add(self, model: Model, rows: Rows, clock: float, historical: bool) -> list[Result]:
        results = []
        for asset, own in groups(rows["asset"]):
            passes = self._streams.setdefault((model, asset), {})
            self._changed.add((model, asset))
            self._unflushed.add((model, asset))
            for log_pass, part in groups(rows["pass"][own]) if "pass" in rows else [(None, slice(None))]:
                stream = passes.pop(log_pass, None) or _Stream(model.plugin.summary(), clock)
                passes[log_pass] = stream
                stream.longest_pause = max(clock - stream.heard, stream.longest_pause * 0.9)
                stream.heard, stream.flushed, stream.historical = clock, False, historical
                results += self._write(model, asset, log_pass, stream, rows.take(own[part]))
            while len(passes) > MAX_OPEN_PASSES:
                oldest = next(iter(passes))
                results += self._write(model, asset, oldest, passes.pop(oldest), None)
        return results

    def flush(self, clock: float) -> list[Result]:
        """Write the open intervals of the logs that have gone quiet."""
        results = []
        for key in sorted(self._unflushed, key=lambda key: (key[0].name, key[1])):
            for log_pass, stream in self._streams[key].items():
                quiet = max(QUIET_SECONDS, min(QUIET_INTERVALS * stream.longest_pause, 3600))
                if not stream.flushed and clock - stream.heard >= quiet:
                    stream.flushed = True
                    self._changed.add(key)
                    results += self._write(*key, log_pass, stream, None)
            if all(stream.flushed for stream in self._streams[key].values()):
                self._unflushed.discard(key)
        return results

    def _write(
        self, model: Model, asset: str, log_pass: str | None, stream: _Stream, rows: Rows | None
    ) -> list[Result]:
        if model.set_aside:
            return []
        try:
            with model.calling_plugin():
                table = stream.summary.pending() if rows is None else stream.summary.add(rows)
        except (Exception, SystemExit) as error:
            model.failed(error)
            return []
        size = size_of(table)
        if not size:
            return []
        revisions = np.zeros(size, dtype=np.int64)
        if rows is None or stream.written:
            for row, time in enumerate(table["time"].tolist()):
                values = pack(take(table, slice(row, row + 1)))
                before, revision = stream.written.pop(time, (b"", -1))
                revisions[row] = -1 if values == before else revision + 1
                if rows is None:
                    stream.written[time] = (values, max(revision, int(revisions[row])))
        table = {"asset": texts(size, asset), **table}
        if log_pass is not None:
            table["pass"] = texts(size, log_pass)
        name = f"{model.name}_{model.spec.summary_name}" if model.spec.outputs else model.name
        watched = "" if model.spec.outputs or stream.historical else model.name
        return split_revisions(Result(name, table, watched, {"received": table["time"]}), revisions)

    def changes(self, model: Model) -> dict[str, Any]:
        """The model's state for each asset that changed since the last call."""
        changed = {key for key in self._changed if key[0] is model}
        self._changed -= changed
        return {
            asset: {
                "settings": model.plugin.model_dump_json(),
                "passes": [
                    (
                        log_pass,
                        s.summary.snapshot(),
                        s.heard,
                        s.longest_pause,
                        s.flushed,
                        s.historical,
                        s.written,
                    )
                    for log_pass, s in self._streams[model, asset].items()
                ],
            }
            for _, asset in changed
        }

    def restore(self, model: Model, asset: str, state: dict[str, Any]) -> None:
        if state["settings"] != model.plugin.model_dump_json():
            return  # An interval is never half one setting and half another.
        passes = self._streams[model, asset] = {}
        self._unflushed.add((model, asset))
        for log_pass, snapshot, *progress in state["passes"]:
            passes[log_pass] = _Stream(model.plugin.summary(), *progress)
            passes[log_pass].summary.restore(snapshot)


def split_revisions(result: Result, revisions: np.ndarray) -> list[Result]:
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
