"""What the two process networks share: inputs that are functions, and a layer of competing nodes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from softsense.columns import Floats, Ints
from softsense_plugins.learners.estimator import Classifier, require, spread
from softsense_plugins.learners.walsh import walsh_coefficients

_SETTLED = 1e-3
"""Training ends with a pass that moves no weight by this many standard deviations."""


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300)
    return scaled


def spread_out(samples: Floats, count: int) -> Ints:
    """Samples to start the nodes at, so that none is dead: the first, then the least like those chosen."""
    directions = unit(samples)
    chosen, likeness = [0], directions @ directions[0]
    while len(chosen) < min(count, len(samples)):
        likeness[chosen] = np.inf
        chosen.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, directions @ directions[chosen[-1]])
    return np.array(chosen)


class ProcessNetwork(Classifier):
    """A row of X holds curves of `points` samples each, one after another. Columns left over after the
    last whole curve, such as the thickness, are constant functions.

    Each function is scaled as a whole, which keeps its shape, and expanded in Walsh functions. The node
    with the greatest similarity, r = ∫X·W dt / sqrt(∫X·X dt ∫W·W dt), wins.
    """

    points: int
    rate: float
    decay: float
    max_passes: int
    random_state: int
    weights_: Floats
    """A row a node: the Walsh coefficients of its weight functions."""
    passes_: int

    def similarity(self, X: ArrayLike) -> Floats:
        """r for each row and node."""
        return self._similarity(self._expand(self._inputs(X)))

    def _similarity(self, samples: Floats) -> Floats:
        return unit(samples) @ unit(self.weights_).T

    def _samples(self, X: ArrayLike, targets: int) -> Floats:
        """Learn the scales, and expand the training rows."""
        require(self.points >= 1, "points must be a power of two.")
        require(0 < self.rate <= 1 and 0 < self.decay <= 1, "rate and decay must be above 0 and at most 1.")
        require(self.max_passes >= 1, "max_passes must be at least 1.")
        inputs = self._training_inputs(X, targets)
        self._standardise(inputs)
        curves = self._curves(inputs)
        level = curves.mean(axis=(0, 2))
        self.offset_[: curves[0].size] = level.repeat(self.points)
        self.scale_[: curves[0].size] = spread(curves.std(axis=(0, 2)), level).repeat(self.points)
        self.n_features_in_ = inputs.shape[1]
        return self._expand(inputs)

    def _curves(self, inputs: Floats) -> Floats:
        count = inputs.shape[1] // self.points
        return inputs[:, : count * self.points].reshape(len(inputs), count, self.points)

    def _expand(self, inputs: Floats) -> Floats:
        scaled = self._scaled(inputs)
        coefficients = walsh_coefficients(self._curves(scaled))
        width = coefficients.shape[1] * self.points
        scaled[:, :width] = coefficients.reshape(len(scaled), width)
        return scaled

    def _passes(self, samples: int) -> Iterator[tuple[float, list[int]]]:
        """Each pass's learning rate and order of samples, until the weights settle."""
        random = np.random.default_rng(self.random_state)
        for done in range(self.max_passes):
            before = self.weights_.copy()
            self.passes_ = done + 1
            yield self.rate * self.decay**done, random.permutation(samples).tolist()
            if np.abs(self.weights_ - before).max() < _SETTLED:
                return

    def _winner(self, sample: Floats) -> int:
        squares = np.einsum("ij,ij->i", self.weights_, self.weights_)
        return int((self.weights_ @ sample / np.sqrt(squares + 1e-300)).argmax())
