"""What `train` and `evaluate` share: reading the examples, comparing learners, showing the result."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import sklearn  # noqa: F401  (loads OpenMP, which `threadpool_limits` can limit only once it is loaded)
from rich.console import Console
from rich.progress import Progress as ProgressBar
from threadpoolctl import threadpool_limits

from softsense.adapters.files.options import ReadOptions
from softsense.adapters.files.table import FAULT, Table
from softsense.columns import KEYS, Columns, Texts, present, size_of
from softsense.commands.options import tell
from softsense.discovery import create_plugin, plugin_class
from softsense.engine.table import TableRun
from softsense.errors import SoftsenseError
from softsense.learning import training
from softsense.learning.classes import class_counts
from softsense.learning.dataset import choose_folds, prepare, targets_of, training_run
from softsense.learning.model import Model
from softsense.learning.model_file import read_document
from softsense.learning.scores import Comparison, score_table
from softsense.learning.tasks import find_tasks
from softsense.learning.trainable import Trainable
from softsense.signals.coal_report import spellings
from softsense.signals.vocabulary import fold

Section = tuple[str, Any]
"""A heading, and a paragraph or a table."""


class NoExamples(SoftsenseError):
    """The file lacks the columns that training needs."""


def check_writable(source: Path, *paths: Path | None) -> None:
    """Refuse before the work rather than after it."""
    taken = [source.resolve()]
    for path in filter(None, paths):
        if path.resolve() in taken:
            raise SoftsenseError(f"{path} is named twice and would be overwritten. Choose another name.")
        if path.is_dir() or not path.parent.is_dir():
            raise SoftsenseError(f"{path} cannot be written. Name a file in a folder that exists.")
        taken.append(path.resolve())


def read_table(table: Table, run: TableRun) -> Columns:
    if missing := run.missing(table.sources):
        raise NoExamples(str(table.lacks(missing)))
    columns = table.read()
    tell(table.remarks())
    return columns


class Study:
    """A trainable plugin with a file's examples. With `keep_model` it keeps the model that it has."""

    def __init__(
        self,
        name: str,
        settings: dict[str, Any],
        path: Path,
        read: ReadOptions,
        group: str | None,
        keep_model: bool,
    ) -> None:
        if str(path) == "-" or path.is_fifo():
            raise SoftsenseError("A model records the file that it came from. Save the table, and name it.")
        self.path = path
        overview = Table(path, options=read)
        timed = group is not None and fold(group) in ("time", fold(overview.sources.get("time", "time")))
        plugin = _for_training(name, settings, _numeric_columns(overview, group), keep_model)
        run = training_run(plugin)
        # `--map COLUMN=` may have kept a column from becoming an input, and then names no signal.
        left_out = set(overview.headers) - {signal.name for signal in run.signals} - set(KEYS)
        read = replace(
            read, map={s: to for s, to in read.map.items() if to.column != "" or s not in left_out}
        )
        table = Table(path, run.signals, read, [group] if group and not timed else [])
        targets = [target.name for target in targets_of(plugin)]
        if not any(
            each in table.sources for target in targets for each in (*spellings(target), f"{target}_above")
        ):
            raise NoExamples(str(table.lacks([" or ".join(targets)])))
        self.columns = read_table(table, run)
        self.dataset = prepare(plugin, self.columns, measure=not (keep_model and plugin.model_path))
        self.plugin = self.dataset.examples.plugin
        self._group = (
            None if group is None else ("time", np.empty(0, object)) if timed else self._groups(group)
        )
        self._validation = ""

    def _groups(self, name: str) -> tuple[str, Texts]:
        column = self.columns[name]
        return name, np.where(present(column), column.astype(str).astype(object), np.array(None))

    def compare(self, learner: str | None, thorough: bool) -> training.Outcome:
        """Validate the learner, or without one the plugin's own beside the others."""
        name = learner or self.plugin.preferred_learner()
        training.check_learner(self.plugin, name)
        try:
            tasks, notes = find_tasks(self.dataset.examples)
            folds = choose_folds(self.dataset, tasks, self.columns, self._group)
            # The matrices are small: threads would only spin, and make the fit depend on the machine.
            with threadpool_limits(1), _progress() as progress:
                outcome = training.compare(tasks, folds, name, learner is None, thorough, progress)
        except SoftsenseError as error:
            raise SoftsenseError(f"{self.path}: {error} {self.passed_over}".rstrip()) from error
        outcome.notes[:0] = notes
        self._validation = folds.description
        return outcome

    @property
    def passed_over(self) -> str:
        reasons = [f"{reason} ({count:,})" for reason, count in self.dataset.passed_over.most_common(6)]
        unread = (
            f" {present(self.columns[FAULT]).sum():,} rows could not be read."
            if FAULT in self.columns
            else ""
        )
        return (f"Left out: {'; '.join(reasons)}." if reasons else "") + unread

    def sections(self, outcome: training.Outcome) -> list[Section]:
        heading = f"Held out: {self._validation}"
        notes = [self.passed_over, *outcome.notes]
        if self.plugin.classifies:
            labels = self.dataset.examples.rows[targets_of(self.plugin)[0].name]
            notes.insert(0, f"Examples by class: {class_counts(labels)}.")
        return [(heading, score_table(outcome.comparisons, outcome.chosen)), *(("", n) for n in notes if n)]

    def advice(self, model: Model) -> list[Section]:
        with np.errstate(all="ignore"):
            return list(self.plugin.with_model(model).advice(self.dataset.examples.rows))

    @property
    def checksum(self) -> str:
        with self.path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def model(self, outcome: training.Outcome, credit: str = "") -> Model:
        rows, inputs = self.dataset.rows, {}
        for entry in self.plugin.training_inputs():
            values = rows[entry.name][present(rows[entry.name])]
            if len(values) and values.dtype != object:
                inputs[entry.name] = {"least": float(values.min()), "greatest": float(values.max())}
        data = {"file": self.path.name, "sha256": self.checksum, "rows": size_of(self.columns)}
        record = {
            "softsense": version("softsense"),
            "plugin": self.plugin.plugin_name(),
            "settings": self.plugin.recorded_settings(),
            "data": data | ({"credit": credit} if credit else {}),
            "inputs": inputs,
            "validation": self._validation,
            "scores": [comparison.score() for comparison in outcome.chosen],
        }
        return Model(tuple(outcome.fits), record)


def _numeric_columns(table: Table, group: str | None) -> list[str]:
    """Less the group, and with a mapped column under the name of its signal."""
    mapped = table.options.map
    written = [group or "", *mapped, *(to.column or "" for to in mapped.values())]
    taken = {fold(name) for each in written for name in (each, each.rpartition(":")[0])}
    headers = [header for header in table.numeric_headers if fold(header) not in taken]
    return headers + [signal for signal, to in mapped.items() if to.column != "" and signal not in KEYS]


def _for_training(name: str, settings: dict[str, Any], headers: list[str], keep_model: bool) -> Trainable:
    kind = plugin_class(name)
    if not issubclass(kind, Trainable):
        raise NoExamples(
            f"{name} has no model to train: it computes its outputs. `softsense evaluate` scores it, and in "
            "service it learns a correction from measured values."
        )
    if settings.get("model") is not None:
        stored = read_document(Path(str(settings["model"])))["settings"]
        settings = {key: value for key, value in stored.items() if key in kind.recorded} | settings
        if not keep_model:
            del settings["model"]
    plugin = create_plugin(name, kind.training_settings(settings, headers))
    assert isinstance(plugin, Trainable)
    return plugin


@contextmanager
def _progress() -> Iterator[training.Progress]:
    console = Console(stderr=True)
    with ProgressBar(console=console, transient=True, disable=not console.is_terminal) as bar:
        job = bar.add_task("Fitting", total=None)
        yield lambda name, done, total: bar.update(job, description=f"{name:18}", completed=done, total=total)


def show(
    title: str,
    sections: Sequence[Section],
    plotted: Sequence[Comparison],
    curves: training.Curves,
    report: Path | None,
) -> None:
    """Print the sections, and write them with their plots to the report."""
    for heading, content in sections:
        lines = [content] if isinstance(content, str) else [*_aligned(content), ""]
        for line in [heading, *lines] if heading else lines:
            print(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line))
    if report:
        from softsense.web.training_report import training_report

        report.write_text(training_report(title, sections, plotted, curves), encoding="utf-8")
        print(f"Wrote {report}.")


def _aligned(table: Mapping[str, Sequence[Any]]) -> list[str]:
    columns = []
    for name, values in table.items():
        cells = [name, *map(_shown, values)]
        width, numeric = max(map(len, cells)), any(isinstance(value, float | int) for value in values)
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in cells])
    return ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]


def _shown(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.2f}" if 100 <= abs(value) < 1e12 else f"{value:#.4g}"
    return str(value)
