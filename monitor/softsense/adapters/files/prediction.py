"""Runs one file through a plugin, and writes what was asked for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from softsense.adapters.files.destination import destination
from softsense.adapters.files.options import ReadOptions
from softsense.adapters.files.readings import without_bounds
from softsense.adapters.files.table import FAULT, Table
from softsense.adapters.files.write_csv import write_csv
from softsense.adapters.files.write_las import write_las
from softsense.columns import GOOD, KEYS, Columns, blank, concatenate, present, size_of, take, texts
from softsense.contract import Output
from softsense.engine.table import TableRun
from softsense.errors import SoftsenseError

_SHOWN_REASONS = 6
_KEPT = ":kept "


@dataclass(frozen=True)
class Job:
    path: Path
    read: ReadOptions
    output: Path | None = None
    zones: Path | None = None
    report: Path | None = None
    keep: tuple[str, ...] = ()
    explain: bool = False
    one_of_many: bool = False
    """Its rows will stand among other files' rows, so they name their file."""


@dataclass
class Prediction:
    run: TableRun
    job: Job
    title: str
    _qualities: Counter[str] = field(default_factory=Counter)
    _drawn: list[Columns] = field(default_factory=list)

    def write(self) -> list[str]:
        """Returns what the user should be told."""
        run, job = self.run, self.job
        run.restart()
        table = Table(job.path, run.signals, job.read, {_KEPT + name: name for name in job.keep})
        if missing := run.missing(table.sources):
            raise table.lacks(missing)
        las = job.output is not None and job.output.suffix.lower() == ".las"
        with destination(job.output) as stream:
            results = self._results(table, draw=bool(job.report) or (las and not run.spec.outputs))
            if not run.spec.outputs:
                for _ in results:
                    pass
                results = iter([self._by_depth() if las else self._summaries()])
            if las:
                write_las(stream, concatenate(list(results)), self._about())
            else:
                write_csv(stream, map(self._with_file, results))
        if job.zones:
            with destination(job.zones) as stream:
                write_csv(stream, [self._with_file(self._summaries())])
        if job.report:
            self._report(job.report)
        sources = [f"{job.path}: {name} is read from {column}" for name, column in table.sources.items()]
        return (sources if job.explain else []) + table.remarks() + self._tally()

    def _results(self, table: Table, draw: bool) -> Iterator[Columns]:
        for chunk in table.chunks():
            faults = chunk.pop(FAULT, None)
            kept = {name: chunk.pop(_KEPT + name) for name in self.job.keep}
            keys = {key: chunk[key] for key in KEYS if key in chunk}
            result = self.run.feed(without_bounds(chunk))
            if faults is not None and result:
                result = result | {"quality": np.where(present(faults), faults, result["quality"])}
            self._qualities.update(result["quality"].tolist() if result else {GOOD: size_of(chunk)})
            if draw:
                inputs = {name: column for name, column in self.run.inputs.columns.items() if ":" not in name}
                self._drawn.append(inputs | result | keys)
            taken = keys.keys() | result.keys()
            yield keys | {f"{n}_given" if n in taken else n: column for n, column in kept.items()} | result

    def _with_file(self, columns: Columns) -> Columns:
        name = str(self.job.path).encode(errors="replace").decode()
        return {"file": texts(size_of(columns), name)} | columns if self.job.one_of_many else columns

    def _summaries(self) -> Columns:
        """The zones or layers; just their header when there are none."""
        names = [name for output in self.run.spec.summary_outputs for name in output.columns]
        return self.run.summaries() or {name: blank(0) for name in ("asset", *names, "quality")}

    def _by_depth(self) -> Columns:
        """A layer plugin's layers as curves."""
        rows, layers = concatenate(self._drawn), self._summaries()
        keys = {key: rows[key] for key in KEYS if key in rows}
        if "depth" not in keys or not size_of(layers) or not {"top", "bottom"} <= layers.keys():
            raise SoftsenseError(f"{self.job.path}: It has no layers by depth to write as LAS; write CSV.")
        layers = take(layers, np.argsort(layers["top"]))
        found = take(layers, (np.searchsorted(layers["top"], keys["depth"], side="right") - 1).clip(0))
        inside = (found["top"] <= keys["depth"]) & (keys["depth"] <= found["bottom"])
        return {n: np.where(inside, c, blank(1, c.dtype == object)) for n, c in found.items()} | keys

    def _about(self) -> dict[str, tuple[str, str]]:
        outputs: tuple[Output, ...] = self.run.spec.outputs or self.run.spec.summary_outputs
        return {
            name: (output.unit, f"{output.description or output.name}{remark}")
            for output in outputs
            for name, remark in zip(
                output.columns, ("", ", 5th percentile", ", 95th percentile"), strict=False
            )
        }

    def _report(self, path: Path) -> None:
        from softsense.web.log_plot import write_report

        summaries = self.run.summaries() or None
        layers, zones = (None, summaries) if self.run.spec.outputs else (summaries, None)
        title, outputs = (
            f"{self.title}: {self.job.path.name}",
            self.run.spec.outputs + self.run.spec.summary_outputs,
        )
        write_report(path, title, concatenate(self._drawn), layers, zones, outputs=outputs)

    def _tally(self) -> list[str]:
        total = self._qualities.total()
        if not total:
            return [f"{self.job.path}: It has a header and no rows."]
        extrapolated = self._qualities.pop("extrapolated", 0)
        del self._qualities[GOOD]
        lines = [f"{extrapolated:,} of {total:,} rows are extrapolated."] if extrapolated else []
        if self._qualities:
            reasons = [f"{why} ({count:,})" for why, count in self._qualities.most_common(_SHOWN_REASONS)]
            more = "; and others" if len(self._qualities) > _SHOWN_REASONS else ""
            lines.append(
                f"{self._qualities.total():,} of {total:,} rows have no answer: {'; '.join(reasons)}{more}."
            )
        if statuses := Counter(str(report.get("status")) for report in self.run.health):
            lines.append(
                f"Labels not simply learnt: {'; '.join(f'{s} ({n:,})' for s, n in statuses.items())}."
            )
            self.run.health.clear()
        return [f"{self.job.path}: {line}" for line in lines]
