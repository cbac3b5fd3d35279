"""The work of `softsense evaluate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softsense.adapters.files.options import ReadOptions
from softsense.adapters.files.table import Table
from softsense.columns import answered, take
from softsense.commands.study import NoExamples, Section, Study, read_table
from softsense.contract import Plugin
from softsense.discovery import create_plugin, plugin_class
from softsense.engine.table import TableRun
from softsense.errors import SoftsenseError
from softsense.learning.dataset import measured_values, targets_of
from softsense.learning.scores import Comparison, bound_of, score_table
from softsense.learning.trainable import Trainable
from softsense.learning.training import Curves, check_learner

_IN_SERVICE = "learning in service"


def evaluation(
    name: str,
    settings: dict[str, Any],
    path: Path,
    read: ReadOptions,
    group: str | None,
    learner: str | None,
    learn: bool,
) -> tuple[list[Section], list[Comparison], Curves]:
    """The sections to show, the comparisons to plot, and the learners' curves."""
    try:
        study = Study(name, settings, path, read, group, keep_model=True)
    except NoExamples as error:
        # The file may still hold measured values of what the plugin computes.
        try:
            current = _as_configured(create_plugin(name, settings), path, read, learn)
        except NoExamples as other:
            raise (error if issubclass(plugin_class(name), Trainable) else other) from None
        return [("As configured", score_table(current))], current, {}

    if learner:
        check_learner(study.plugin, learner)
    current = _current_model(study, learn)
    sections: list[Section] = [("The plugin as it stands", score_table(current))] if current else []
    if (
        study.plugin.model_path
        and study.plugin.trained.record.get("data", {}).get("sha256") == study.checksum
    ):
        sections.append(("", "Its model was trained on this very file, so go by the held-out figures.\n"))
    only_the_file = study.plugin.model is not None and not (group or learner)
    try:
        outcome = study.compare(learner, thorough=not only_the_file)
    except SoftsenseError as error:
        if not current or group:
            raise
        return [*sections, ("", f"Learners are not compared. {error}")], current, {}
    model = study.plugin.trained if study.plugin.model_path else study.model(outcome)
    plotted = current if only_the_file else [*current, *outcome.chosen]
    return [*sections, *study.sections(outcome), *study.advice(model)], plotted, outcome.curves


def _current_model(study: Study, learn: bool) -> list[Comparison]:
    """The plugin's own answers on the study's examples, and its fixed formulas'."""
    plugin, rows, spec = study.plugin, study.dataset.examples.rows, study.plugin.spec()
    targets = [target.name for target in targets_of(plugin)]
    # Where a target is a plain output, score what `predict` gives, with its mass balance and limits.
    plain = {output.name for output in spec.outputs} - {entry.name for entry in spec.inputs}
    runs = plain.issuperset(targets) and set(spec.inputs) <= set(plugin.training_inputs())
    answers: dict[str, Mapping[str, NDArray[Any]]] = {}
    label = "model file" if plugin.model else "shipped model" if plugin.model_path else "untrained"
    with np.errstate(all="ignore"):
        if runs and (plugin.model_path or not plugin.needs_model):
            for method in (label, _IN_SERVICE) if learn else (label,):
                result = TableRun(plugin, learn=method == _IN_SERVICE, summarise=False).feed(study.columns)
                answers[method] = take(result, study.dataset.row_numbers)
        elif plugin.model_path:
            answers[label] = plugin.estimate(rows).columns
        answers |= plugin.baselines(rows) if answers else {}
    return _compared(targets, rows, answers)


def _as_configured(plugin: Plugin, path: Path, read: ReadOptions, learn: bool) -> list[Comparison]:
    learning = TableRun(plugin, learn=True, summarise=False)
    table = Table(path, learning.signals, read)
    columns = read_table(table, learning)
    answers = {"as configured": TableRun(plugin, summarise=False).feed(columns)}
    if learn:
        answers[_IN_SERVICE] = learning.feed(columns)
    targets = [output.name for output in learning.model.labels]
    if found := _compared(targets, measured_values(learning, columns)[0], answers):
        return found
    if not targets:
        raise SoftsenseError("This plugin has no output that a measured value can be compared with.")
    if set(targets) & table.sources.keys():
        quality = answers["as configured"]["quality"]
        reason = next(iter(quality[~answered(quality)]), "the measured values are blank or impossible")
        raise SoftsenseError(
            f"{path}: No row has both an estimate and a measured value: {reason}. Check the file."
        )
    raise NoExamples(str(table.lacks([" or ".join(targets)])))


def _compared(
    targets: list[str],
    measured: Mapping[str, NDArray[Any]],
    answers: Mapping[str, Mapping[str, NDArray[Any]]],
) -> list[Comparison]:
    found = [
        Comparison.of(
            "",
            target,
            method,
            measured=measured[target],
            predicted=columns[target],
            bound=bound_of(measured, target),
            low=columns.get(f"{target}_low"),
            high=columns.get(f"{target}_high"),
            confidence=columns.get("confidence"),
        )
        for target in targets
        for method, columns in answers.items()
        if target in columns
    ]
    return [comparison for comparison in found if len(comparison.measured)]
