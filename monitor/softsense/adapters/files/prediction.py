"""Runs one file through a plugin, and writes what was asked for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from softsense.adapters.files.destination import destination
from softsense.adapters.files.options import ReadOptions
from softsense.adapters.files.passed_over import PassedOver
from softsense.adapters.files.readings import without_bounds
from softsense.adapters.files.table import FAULT, Table
from softsense.adapters.files.write_csv import write_csv
from softsense.adapters.files.write_las import write_las
from softsense.columns import GOOD, KEYS, Columns, Floats, blank, concatenate, present, size_of, take, texts
from softsense.contract import Output
from softsense.engine.table import TableRun
from softsense.errors import SoftsenseError
from softsense.signals import GLOSSARY, Signal

_SHOWN_QUALITIES = 8
_SHOWN_REMARKS = 8
_USUAL_CURVES = (
    "gamma_ray",
    "sp",
    "resistivity",
    "shallow_resistivity",
    "bulk_density",
    "neutron_porosity",
    "sonic",
)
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
        passed_over = PassedOver(table, run.model.feeds)
        with destination(job.output) as stream:
            results = self._results(
                table, passed_over, draw=bool(job.report) or (las and not run.spec.outputs)
            )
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
            self._report(job.report, table)
        sources = [f"{job.path}: {name} is read from {column}" for name, column in table.sources.items()]
        about_zones = [f"{job.path}: {line}" for line in run.remarks()[:_SHOWN_REMARKS]]
        # Among other files' rows, a failure would cost this file's, which are sound.
        if job.zones and about_zones and not job.one_of_many and not run.summaries():
            raise SoftsenseError(" ".join(about_zones))
        remarks = table.remarks() + passed_over.remarks() + about_zones + self._tally()
        return (sources if job.explain else []) + remarks

    def _results(self, table: Table, passed_over: PassedOver, draw: bool) -> Iterator[Columns]:
        for chunk in table.chunks():
            faults = chunk.pop(FAULT, None)
            kept = {name: chunk.pop(_KEPT + name) for name in self.job.keep}
            keys = {key: chunk[key] for key in KEYS if key in chunk}
            passed_over.count(chunk := without_bounds(chunk))
            result = self.run.feed(chunk)
            if faults is not None and result:
                result = result | {"quality": np.where(present(faults), faults, result["quality"])}
            self._qualities.update(result["quality"].tolist() if result else {GOOD: size_of(chunk)})
            if draw:
                inputs = {name: column for name, column in self.run.inputs.columns.items() if ":" not in name}
                self._drawn.append(inputs | result | keys)
            taken = keys.keys() | result.keys()
            yield keys | {f"{n}_given" if n in taken else n: column for n, column in kept.items()} | result
        self.run.model.raise_if_broken()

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

    def _about(self) -> dict[str, Output]:
        outputs: tuple[Output, ...] = self.run.spec.outputs or self.run.spec.summary_outputs
        return {
            name: replace(output, description=f"{output.description or output.name}{remark}")
            for output in outputs
            for name, remark in zip(
                output.columns, ("", ", 5th percentile", ", 95th percentile"), strict=False
            )
        }

    def _report(self, path: Path, table: Table) -> None:
        from softsense.web.log_plot import write_report

        summaries = self.run.summaries() or None
        layers, zones = (None, summaries) if self.run.spec.outputs else (summaries, None)
        title, outputs = (
            f"{self.title}: {self.job.path.name}",
            self.run.spec.outputs + self.run.spec.summary_outputs,
        )
        rows = concatenate(self._drawn)
        if "depth" in rows:
            rows = self._unread_curves(table, size_of(rows)) | rows
        write_report(path, title, rows, layers, zones, outputs=outputs)

    def _unread_curves(self, table: Table, size: int) -> Columns:
        """The usual curves that the plugin does not use. Read apart, a fault in one costs no answer."""
        used = {signal.name for signal in self.run.signals}
        others = [GLOSSARY[name] for name in _USUAL_CURVES if name not in used]
        try:
            again = Table(table.stored, [*self.run.signals, *others], self.job.read)
            found = [signal for signal in others if signal.name in again.sources]
            columns = without_bounds(again.read()) if found else {}
        except SoftsenseError as error:
            reason = str(error).removeprefix(f"{table.stored}: ")
            table.notes.append(f"The plot has only the curves that {self.title} reads. {reason}")
            return {}
        # In a workbook the further curves can make another sheet the better fit.
        if not table.sources.items() <= again.sources.items() or size_of(columns) != size:
            return {}
        return {signal.name: _possible(columns[signal.name], signal) for signal in found}

    def _tally(self) -> list[str]:
        total = self._qualities.total()
        if not total:
            return [f"{self.job.path}: It has a header and no rows."]
        lines = []
        if self._qualities[GOOD] < total:
            counts = [f"{name} ({count:,})" for name, count in self._qualities.most_common(_SHOWN_QUALITIES)]
            more = "; and others" if len(self._qualities) > _SHOWN_QUALITIES else ""
            lines.append(f"Rows by quality: {'; '.join(counts)}{more}.")
        if statuses := Counter(str(report.get("status")) for report in self.run.health):
            lines.append(
                f"Labels not simply learnt: {'; '.join(f'{s} ({n:,})' for s, n in statuses.items())}."
            )
            self.run.health.clear()
        return [f"{self.job.path}: {line}" for line in lines]


def _possible(values: Floats, signal: Signal) -> Floats:
    low, high = signal.valid or (-np.inf, np.inf)
    return np.where((low <= values) & (values <= high), values, np.nan)
