"""Fits one learner to one task, and validates it on held-out folds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from softsense.columns import Floats, Mask, blank, present
from softsense.errors import SoftsenseError
from softsense.learning.folds import Folds
from softsense.learning.learner import Learner
from softsense.learning.model import Fit, complete, matrix
from softsense.learning.scores import Comparison, shortfall
from softsense.learning.tasks import Task
from softsense.learning.uncertainty import Envelope, Spread, sharpen, widening

_CENSORED_PASSES = 6
_SETTLED = 0.02
"""Standard deviations of the target by which the values behind the bounds may still move."""
_OVERSHOOT = 1.6
"""EM creeps up on its answer from one side, so each step is lengthened."""
_POWERS = np.geomspace(0.05, 8, 45)
_FEWEST_TO_FIT = 3


@dataclass(frozen=True)
class Validation:
    comparisons: list[Comparison]
    """One a target."""
    spread: Spread | None = None
    sharpness: float = 1.0
    probe_sharpness: float | None = None


class Trial:
    """One learner on one task."""

    def __init__(self, task: Task, name: str, learner: Learner, folds: Folds) -> None:
        self.task, self.name, self.learner, self.folds = task, name, learner, folds
        self.latest: Any = None
        """The estimator that was fitted last."""
        self.own = learner.features or task.variant.features
        self.features = (*self.own, *(learner.context[name] for name in self.own if name in learner.context))
        self.x = matrix(task.examples.features, self.features)
        self.complete = complete(self.x)
        self.labelled = task.labelled & self.complete
        self.usable = self.complete if learner.unlabelled else self.labelled

    def final_fit(self, validation: Validation) -> Fit:
        variant, examples = self.task.variant, self.task.examples
        own = matrix(examples.features, self.own)
        return Fit(
            variant.name,
            self.features,
            variant.targets,
            self.name,
            self._fit(self.usable),
            Envelope.around(own[self.complete if examples.plugin.classifies else self.usable]),
            validation.spread,
            validation.sharpness,
            validation.probe_sharpness,
        )

    def validate(self, advance: Callable[[], None]) -> Validation:
        """Predict each fold from the others, calling `advance` after each."""
        splits = [(fitted & self.usable, held & self.labelled) for fitted, held in self.folds.splits()]
        splits = [
            (f, held) for f, held in splits if held.any() and (f & self.labelled).sum() >= _FEWEST_TO_FIT
        ]
        if len(splits) < 2:
            raise SoftsenseError(
                f"Too few rows are left to fit {self.task.variant.targets[0]} once a fold is held out. "
                "Add rows, or choose a --group with more, and more even, groups."
            )
        classes = self.task.examples.plugin.classifies
        return (self._validate_classes if classes else self._validate_numbers)(splits, advance)

    def _fit(self, chosen: Mask) -> Any:
        x, y, bounds = self.x[chosen], self.task.y[chosen], self.task.bounds[chosen]
        groups = None if self.folds.groups is None else self.folds.groups[chosen]
        if groups is not None and len(np.unique(groups)) < 2:
            groups = None
        estimator = self.learner.create().fit(x, y, groups=groups)
        filled = y
        for _ in range(_CENSORED_PASSES if bounds.any() else 0):
            step = _beyond_bounds(y, estimator.predict(x).reshape(y.shape), bounds) - filled
            if (np.abs(step).sum(axis=0) <= _SETTLED * y.std(axis=0) * np.abs(bounds).sum(axis=0)).all():
                break
            filled = filled + _OVERSHOOT * step
            estimator = self.learner.create().fit(x, filled, groups=groups)
        self.latest = estimator
        return estimator

    def _validate_numbers(self, splits: list[tuple[Mask, Mask]], advance: Callable[[], None]) -> Validation:
        task, x = self.task, self.x
        centre, widened = np.full(task.y.shape, np.nan), np.ones((len(x), 1))
        for fitted, held in splits:
            centre[held] = self._fit(fitted).predict(x[held]).reshape(held.sum(), -1)
            widened[held, 0] = widening(Envelope.around(x[fitted]).distance(x[held]))
            advance()
        residuals = shortfall(task.y, centre, task.bounds) / widened
        # An estimate beyond a bound says nothing of its error.
        telling = np.isfinite(residuals).all(axis=1) & ~((task.bounds != 0) & (residuals == 0)).any(axis=1)
        if not telling.any():
            raise SoftsenseError(
                f"{self.name} gave no estimate that can be checked. Add exactly measured rows."
            )
        reach = np.full(task.y.shape, np.nan)
        for _, held in splits:
            # A fold's intervals come from the other folds' residuals, or coverage would be 90 % by design.
            if (others := telling & ~held).any():
                reach[held] = Spread.of(x[others], residuals[others]).half_width(x[held]) * widened[held]
        comparisons = [
            self._compare(target, centre[:, place], reach[:, place])
            for place, target in enumerate(task.variant.targets)
        ]
        return Validation(comparisons, Spread.of(x[telling], residuals[telling]))

    def _compare(self, target: str, centre: Floats, reach: Floats) -> Comparison:
        examples = self.task.examples
        predicted, low, high = (
            examples.plugin.decode(examples.rows, target, end)
            for end in (centre, centre - reach, centre + reach)
        )
        return Comparison.of(
            self.task.variant.name,
            target,
            self.name,
            measured=examples.rows[target],
            predicted=predicted,
            bound=examples.bound(target),
            low=low,
            high=high,
        )

    def _validate_classes(self, splits: list[tuple[Mask, Mask]], advance: Callable[[], None]) -> Validation:
        y = self.task.y
        names = list(dict.fromkeys(y[self.labelled]))
        probabilities, asked = np.zeros((len(y), len(names))), np.zeros(len(y), dtype=bool)
        probed: list[tuple[Floats, Mask]] = []
        for fitted, held in splits:
            seen = set(y[fitted & present(y)])
            if len(seen) == 1:
                probabilities[held, names.index(seen.pop())] = 1
            else:
                estimator = self._fit(fitted)
                shares = estimator.predict_proba(self.x[held])
                for name, share in zip(estimator.classes_, shares.T, strict=True):
                    if name in names:
                        probabilities[held, names.index(name)] = share
                probed += self._probe(estimator, held)
            asked |= held
            advance()
        predicted, confidence = blank(len(y), text=True), blank(len(y))
        predicted[asked] = np.array(names, dtype=object)[probabilities[asked].argmax(axis=1)]
        power = _calibrated_power(probabilities[asked], predicted[asked] == y[asked])
        confidence[asked] = sharpen(probabilities[asked], power).max(axis=1)
        variant = self.task.variant
        comparison = Comparison.of(
            variant.name,
            variant.targets[0],
            self.name,
            measured=y,
            predicted=predicted,
            confidence=confidence,
            bound=np.zeros(len(y)),
        )
        if not probed:
            return Validation([comparison], sharpness=power)
        # A fold's estimator may lack a class, and the order of the columns does not matter here.
        width = max(shares.shape[1] for shares, _ in probed)
        shares = np.vstack([np.pad(each, ((0, 0), (0, width - each.shape[1]))) for each, _ in probed])
        probe_power = _calibrated_power(shares, np.concatenate([right for _, right in probed]))
        return Validation([comparison], sharpness=power, probe_sharpness=min(probe_power, power))

    def _probe(self, estimator: Any, held: Mask) -> list[tuple[Floats, Mask]]:
        """The probabilities for the probes of these examples, and which are right; or nothing."""
        examples = self.task.examples
        if examples.probes is None:
            return []
        x = matrix(examples.plugin.features(examples.probes), self.features)
        asked = held[examples.probes["example"]] & complete(x)
        if not asked.any():
            return []
        shares, truth = estimator.predict_proba(x[asked]), examples.probes[self.task.variant.targets[0]]
        return [(shares, np.asarray(estimator.classes_)[shares.argmax(axis=1)] == truth[asked])]


def _calibrated_power(probabilities: Floats, right: Mask) -> float:
    """The power under which confidence best predicts being right. A few lucky answers do not make it 1."""
    aim = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))
    losses = [np.mean((sharpen(probabilities, power).max(axis=1) - aim) ** 2) for power in _POWERS]
    return float(_POWERS[np.argmin(losses)])


def _beyond_bounds(y: Floats, fitted: Floats, bounds: Floats) -> Floats:
    """Replace each bound by the value expected beyond it, for normal errors: one EM step of a Tobit fit."""
    from scipy.special import erfcx

    deviation = np.sqrt(np.mean(shortfall(y, fitted, bounds) ** 2, axis=0)) + 1e-12
    gap = bounds * (y - fitted) / deviation
    inverse_mills = np.sqrt(2 / np.pi) / erfcx(gap / np.sqrt(2))
    return np.where(bounds == 0, y, fitted + bounds * deviation * inverse_mills)
