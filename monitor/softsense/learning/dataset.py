"""From a table's columns to examples and folds, by the engine's own path."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from pydantic import InstanceOf

from softsense.columns import NO_TIME, Columns, Ints, Texts, answered, present, size_of
from softsense.contract import Output, Plugin, Rows, Spec
from softsense.engine.table import TableRun
from softsense.errors import SoftsenseError
from softsense.learning import folds
from softsense.learning.answers import valid_range
from softsense.learning.classes import one_spelling
from softsense.learning.tasks import Examples, Task
from softsense.learning.trainable import Trainable

_FEWEST_ASSETS = 3


class _Reader(Plugin):
    """Stands in for a plugin that has no model yet, to have its inputs and labels prepared."""

    declared: InstanceOf[Spec]

    def spec(self) -> Spec:
        return self.declared


def targets_of(plugin: Trainable) -> list[Output]:
    spec = plugin.spec()
    outputs = {output.name: output for output in (*spec.summary_outputs, *spec.outputs)}
    names = dict.fromkeys(name for variant in plugin.variants() for name in variant.targets)
    return [replace(outputs.get(name) or Output(name, text=plugin.classifies), learn=True) for name in names]


def training_run(plugin: Trainable) -> TableRun:
    """Its `signals` and `missing` say what a training file must have."""
    spec = Spec(plugin.training_inputs(), tuple(targets_of(plugin)), uses=plugin.spec().uses)
    return TableRun(_Reader(declared=spec), learn=True)


def measured_values(run: TableRun, columns: Columns) -> tuple[Columns, Counter[str]]:
    """A table's labels on the basis of the estimates, less the impossible ones, which are counted."""
    values, impossible = run.model.label_values(columns, size_of(columns)), Counter[str]()
    for output in run.model.labels:
        if output.text:
            values[output.name] = one_spelling(values[output.name], output.classes)
        else:
            low, high = valid_range(output)
            column = values[output.name]
            wrong = (column < low) | (column > high) | np.isinf(column)
            values[output.name] = np.where(wrong, np.nan, column)
            impossible[f"impossible {output.name}"] = int(wrong.sum())
    return values, +impossible


@dataclass(frozen=True)
class Dataset:
    examples: Examples
    rows: Rows
    """The usable rows that the examples were made from."""
    passed_over: Counter[str]
    """Rows and values that were left out, by reason."""

    @property
    def row_numbers(self) -> Ints:
        return self.examples.rows["row"].astype(np.int64)


def prepare(plugin: Trainable, columns: Columns, measure: bool = True) -> Dataset:
    """With `measure`, the examples' plugin has the settings that `measured_settings` works out."""
    run, size = training_run(plugin), size_of(columns)
    inputs, quality = run.frame(columns)
    labels, passed_over = measured_values(run, columns)
    rows = Rows(inputs.columns | labels | {"row": np.arange(size)}, size, inputs.text)
    # A layer is cut from all of its rows, gaps included.
    if plugin.spec().outputs and not (usable := answered(quality)).all():
        passed_over.update(quality[~usable].tolist())
        rows = rows.take(usable)
    if not rows.size:
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in passed_over.most_common(3))
        raise SoftsenseError(
            f"No row can be used: {reasons or 'the file has none'}. Check its columns and units."
        )
    with np.errstate(all="ignore"):
        if measure and (settings := plugin.measured_settings(rows)):
            plugin = type(plugin).model_validate(
                plugin.model_dump(exclude_unset=True, by_alias=True) | settings
            )
        examples = plugin.examples(rows)
        return Dataset(Examples(plugin, examples, plugin.probes(rows, examples)), rows, passed_over)


def choose_folds(
    dataset: Dataset, tasks: list[Task], columns: Columns, group: tuple[str, Texts] | None
) -> folds.Folds:
    """By the group, or else by the first of asset, time, class and position that the table allows.

    The group `time` means by time.
    """
    labelled = np.logical_or.reduce([task.labelled for task in tasks])
    numbers = dataset.row_numbers
    times = columns["time"][numbers] if "time" in columns else None
    timed = times is not None and bool((times[labelled] != NO_TIME).all() and np.ptp(times[labelled]))
    if group and group[0] != "time":
        return folds.by_group(group[0], group[1][numbers], labelled)
    if group and not timed:
        raise SoftsenseError(
            "Validation by time needs a time on every measured row. Name its column with --map time=COLUMN."
        )
    if not group and "asset" in columns:
        assets = columns["asset"][numbers]
        if present(assets)[labelled].all() and len(set(assets[labelled])) >= _FEWEST_ASSETS:
            return folds.by_group("asset", assets, labelled)
    if times is not None and timed:
        return folds.by_time(times, labelled)
    return folds.by_class(tasks[0].y) if dataset.examples.plugin.classifies else folds.by_position(labelled)
