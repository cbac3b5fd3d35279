"""The counter-propagation process network of Zhang and Liu."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from softsense.columns import Floats
from softsense_plugins.learners.estimator import require
from softsense_plugins.learners.process_network import ProcessNetwork, spread_out


class CPN(ProcessNetwork):
    """The winning node moves toward the sample, W += η (X - W), and its output weights toward the wanted
    output, v += β (d - v), which is Grossberg's rule. η starts at `rate` and β at `output_rate`; both shrink
    by `decay` each pass. Training ends when the root mean square error is within `tolerance`.

    With `levels`, the classes from lowest to highest, there is one output, the level as a number from 0 to 1,
    as published. Without them there is one output a class.
    """

    outputs_: Floats
    error_: float

    def __init__(
        self,
        nodes: int = 8,
        levels: Sequence[str] | None = None,
        points: int = 16,
        rate: float = 0.3,
        output_rate: float = 0.3,
        decay: float = 0.8,
        tolerance: float = 0.05,
        max_passes: int = 5000,
        random_state: int = 0,
    ) -> None:
        self.nodes = nodes
        self.levels = levels
        self.points = points
        self.rate = rate
        self.output_rate = output_rate
        self.decay = decay
        self.tolerance = tolerance
        self.max_passes = max_passes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        require(self.nodes >= 1, "nodes must be at least 1.")
        require(0 < self.output_rate <= 1, "output_rate must be above 0 and at most 1.")
        codes = self._classes(y)
        wanted = self._class_outputs()[codes]
        samples = self._samples(X, len(codes))
        first = spread_out(samples, self.nodes)
        self.weights_, self.outputs_ = samples[first], wanted[first]
        for rate, order in self._passes(len(samples)):
            output_rate = rate * self.output_rate / self.rate
            for row in order:
                node = self._winner(samples[row])
                self.weights_[node] += rate * (samples[row] - self.weights_[node])
                self.outputs_[node] += output_rate * (wanted[row] - self.outputs_[node])
            answers = self.outputs_[self._similarity(samples).argmax(axis=1)]
            self.error_ = float(np.sqrt(np.mean((answers - wanted) ** 2)))
            if self.error_ <= self.tolerance:
                break
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The winner's outputs. A level between two classes is shared by them, the nearer taking more."""
        answers: Floats = self.outputs_[self.similarity(X).argmax(axis=1)]
        if self.levels is None:
            return answers
        levels = self._class_outputs()[:, 0]
        order = levels.argsort()
        shares = [np.interp(answers[:, 0], levels[order], own[order]) for own in np.eye(len(levels))]
        return np.column_stack(shares)

    def _class_outputs(self) -> Floats:
        if self.levels is None:
            return np.eye(len(self.classes_))
        levels = list(self.levels)
        for name in self.classes_.tolist():
            require(name in levels, f"The class {name!r} is not among the levels {levels}. Add it to them.")
        return np.array([[levels.index(name) / (len(levels) - 1)] for name in self.classes_])
