"""Compares learners and baselines on the same folds, and fits the chosen one."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from softsense.columns import Floats, blank
from softsense.errors import SoftsenseError, did_you_mean
from softsense.learning.baselines import BOOSTING, baseline_learners
from softsense.learning.fitting import Trial, Validation
from softsense.learning.folds import Folds
from softsense.learning.learner import Learner
from softsense.learning.model import Fit
from softsense.learning.scores import Comparison
from softsense.learning.tasks import Task
from softsense.learning.trainable import Trainable

AUTO = "auto"
_RIVALS_UP_TO = 3_000
_BOOSTING_UP_TO = 70_000
"""Measured values, over all variants: each about ten seconds' work."""

Curves = dict[str, dict[str, Floats]]
"""By title: `width`, and the `mae` and `mse` at each."""

Progress = Callable[[str, int, int], None]
"""Told what is being fitted, how many fits are done, and how many there are."""


@dataclass
class Outcome:
    comparisons: list[Comparison] = field(default_factory=list)
    chosen: list[Comparison] = field(default_factory=list)
    """Those of the learner that each task would keep."""
    fits: list[Fit] = field(default_factory=list)
    curves: Curves = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def check_learner(plugin: Trainable, name: str) -> None:
    known = [*plugin.learners(), AUTO]
    if name not in known:
        raise SoftsenseError(
            f"{plugin.plugin_name()} has no learner {name!r}.{did_you_mean(name, known)} "
            f"Choose from: {', '.join(known)}."
        )


def compare(
    tasks: list[Task], folds: Folds, learner: str, rivals: bool, thorough: bool, progress: Progress
) -> Outcome:
    """Validate `learner` and the baselines, and with `rivals` or `auto` every other learner too.

    Unless `thorough`, a large job leaves out what is slow and is only there to be compared with.
    """
    plugin, outcome = tasks[0].examples.plugin, Outcome()
    values = sum(int(task.labelled.sum()) * len(task.variant.targets) for task in tasks)
    learners, baselines = plugin.learners(), baseline_learners(plugin.classifies)
    if learner != AUTO:
        skipped = [name for name in learners if name != learner and not thorough and values > _RIVALS_UP_TO]
        if not thorough and values > _BOOSTING_UP_TO:
            del baselines[BOOSTING]
            skipped.append(BOOSTING)
        learners = {n: kind for n, kind in learners.items() if n == learner or (rivals and n not in skipped)}
        if skipped:
            outcome.notes.append(f"Not tried, for speed: {', '.join(skipped)}. `--learner auto` tries all.")
    baselines = {name: kind for name, kind in baselines.items() if name not in learners}
    steps = len(tasks) * ((len(learners) + len(baselines)) * (int(folds.fold.max()) + 1) + 1)
    done = 0

    def advance(name: str) -> None:
        nonlocal done
        done += 1
        progress(name, done, steps)

    for task in tasks:
        tried = _validate(task, folds, learners | baselines, learner, advance, outcome.notes)
        eligible = [name for name in tried if name in learners and learner in (name, AUTO)]
        if not eligible:
            raise SoftsenseError(outcome.notes[-1].partition(" is left out: ")[2])
        trial, validation = tried[_best({name: tried[name][1] for name in eligible})]
        outcome.fits.append(trial.final_fit(validation))
        advance(trial.name)
        outcome.curves |= _width_curves(task, tried, outcome.fits[-1])
        outcome.chosen += validation.comparisons
        found = [comparison for _, each in tried.values() for comparison in each.comparisons]
        found += _formulas(task, folds)
        for target in task.variant.targets:
            outcome.comparisons += sorted((c for c in found if c.target == target), key=lambda c: c.loss)
    outcome.notes = list(dict.fromkeys(outcome.notes))
    return outcome


def _validate(
    task: Task,
    folds: Folds,
    learners: dict[str, Learner],
    needed: str,
    advance: Callable[[str], None],
    notes: list[str],
) -> dict[str, tuple[Trial, Validation]]:
    tried = {}
    for name, learner in learners.items():
        trial = Trial(task, name, learner, folds)
        try:
            tried[name] = trial, trial.validate(partial(advance, name))
        except ValueError as error:
            if name == needed:
                raise SoftsenseError(f"{name}: {error}") from error
            notes.append(f"{name} is left out: {error}")
    return tried


def _width_curves(task: Task, tried: dict[str, tuple[Trial, Validation]], kept: Fit) -> Curves:
    """The search of each learner that chooses a width: on all the rows if it was kept, else on a fold's."""
    curves = {}
    for name, (trial, _) in tried.items():
        estimator = kept.estimator if name == kept.learner else trial.latest
        if search := getattr(estimator, "width_errors_", None):
            for place, target in enumerate(task.variant.targets):
                errors = {error: search[error][:, place] for error in ("mae", "mse")}
                title = ", ".join(filter(None, (target, task.variant.name, name)))
                curves[title] = {"width": search["width"], **errors}
    return curves


def _best(validations: dict[str, Validation]) -> str:
    """The least error, with each target's taken relative to the learners' mean so that units do not count."""
    losses = np.array([[c.loss for c in validation.comparisons] for validation in validations.values()])
    return list(validations)[int((losses / (losses.mean(axis=0) + 1e-300)).mean(axis=1).argmin())]


def _formulas(task: Task, folds: Folds) -> list[Comparison]:
    """The baselines that need no fitting, on the rows that the learners were scored on."""
    examples, found = task.examples, []
    scored = task.labelled & (folds.fold >= 0)
    formulas = {name: dict(columns) for name, columns in examples.plugin.baselines(examples.rows).items()}
    if folds.order is not None:
        formulas["last value"] = {}
        ordered = folds.order[task.labelled[folds.order]]
        ordered = ordered[np.argsort(examples.rows["asset"][ordered].astype(str), kind="stable")]
        for target in task.variant.targets:
            held = formulas["last value"][target] = blank(len(scored), examples.plugin.classifies)
            held[ordered[1:]] = examples.rows[target][ordered[:-1]]
    for name, columns in formulas.items():
        for target in set(columns) & set(task.variant.targets):
            comparison = Comparison.of(
                task.variant.name,
                target,
                name,
                measured=examples.rows[target][scored],
                predicted=columns[target][scored],
                bound=examples.bound(target)[scored],
            )
            found += [comparison] if len(comparison.measured) else []
    return found
