"""The self-organising process network of Wang and Liu, which labels unlabelled samples."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softsense.columns import Floats, Ints, Mask
from softsense_plugins.learners.classes import softmax, with_class
from softsense_plugins.learners.estimator import require
from softsense_plugins.learners.process_network import ProcessNetwork, spread_out, unit

_MOST_TO_COUNT = 500
"""Affinity propagation takes quadratic time, so it sees an even selection of at most this many samples."""
_STEEPNESS = 5.0
"""Turns supervised similarities into shares. It orders confidences, and changes no class."""


class SOPNN(ProcessNetwork):
    """A competitive layer alone. In y, None or NaN marks an unlabelled sample. `n_classes` picks the case:

    1. None, or as many as y names: supervised, a node a class. The winner moves toward a sample of its own
       class and away from any other.
    2. More than y names: unsupervised. Each group takes its labelled members' class; one without any becomes
       the class `unnamed 1`, `unnamed 2` and so on.
    3. "unknown": affinity propagation counts the classes, and then 1 or 2 applies.

    A group whose labelled members disagree is a failed labelling. It is marked in `failed_`, its unlabelled
    members stay None in `transduction_`, and `predict_proba` gives the shares of its labels.
    """

    supervised_: bool
    members_: Ints
    """How many labelled samples of each class (columns) each node (rows) won."""
    failed_: Mask
    transduction_: NDArray[Any]
    """The class of each training sample: its own label, or else its group's."""

    def __init__(
        self,
        n_classes: int | Literal["unknown"] | None = None,
        points: int = 16,
        rate: float = 0.05,
        decay: float = 0.8,
        max_passes: int = 5000,
        random_state: int = 0,
    ) -> None:
        self.n_classes = n_classes
        self.points = points
        self.rate = rate
        self.decay = decay
        self.max_passes = max_passes
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        labels, known = with_class(y)
        samples = self._samples(X, len(labels))
        self.classes_, codes = np.unique(np.array(labels[known].tolist()), return_inverse=True)
        count = self._count(samples)
        self.supervised_ = count <= len(self.classes_)
        if self.supervised_:
            self._teach(samples[known], self._classes(labels[known].tolist()))
        else:
            self._organise(samples, count)
        nodes = self._similarity(samples).argmax(axis=1)
        self._name_groups(nodes[known], codes)
        found = self.classes_[self.predict_proba(X).argmax(axis=1)].astype(object)
        found[self.failed_[nodes]] = None
        self.transduction_ = np.where(known, labels, found)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        similarity = self.similarity(X)
        if self.supervised_:
            return softmax(_STEEPNESS * similarity)
        shares = self.members_.astype(np.float64)
        unnamed = np.flatnonzero(~self.members_.any(axis=1))
        shares[unnamed, len(self.classes_) - len(unnamed) + np.arange(len(unnamed))] = 1
        found: Floats = (shares / shares.sum(axis=1, keepdims=True))[similarity.argmax(axis=1)]
        return found

    def _count(self, samples: Floats) -> int:
        named = len(self.classes_)
        if self.n_classes is None:
            return named
        if self.n_classes == "unknown":
            return self._count_by_affinity(samples)
        require(
            isinstance(self.n_classes, int) and max(named, 2) <= self.n_classes <= len(samples),
            f'The number of classes must be "unknown", or from {max(named, 2)} to {len(samples)} for these '
            f"labels and samples, not {self.n_classes!r}.",
        )
        return self.n_classes

    def _count_by_affinity(self, samples: Floats) -> int:
        from sklearn.cluster import affinity_propagation

        directions = unit(samples[:: -(-len(samples) // _MOST_TO_COUNT)])
        similarity = directions @ directions.T
        with warnings.catch_warnings(action="ignore"):
            # The least similarity, as the preference, asks for few and broad groups.
            exemplars, _ = affinity_propagation(
                similarity,
                preference=similarity.min(),
                damping=0.8,
                max_iter=500,
                random_state=self.random_state,
            )
        require(len(exemplars), "Affinity propagation found no groups. Give the number of classes.")
        return len(exemplars)

    def _teach(self, samples: Floats, codes: Ints) -> None:
        self.weights_ = np.array([samples[codes == code].mean(axis=0) for code in range(len(self.classes_))])
        longest = np.linalg.norm(samples, axis=1).max()
        for rate, order in self._passes(len(samples)):
            for row in order:
                node = self._winner(samples[row])
                weights = self.weights_[node]
                weights += (rate if node == codes[row] else -rate) * (samples[row] - weights)
                # A node that is mostly repelled would grow without end; its length has no part in r.
                if (square := weights @ weights) > longest**2:
                    weights *= longest / np.sqrt(square)

    def _organise(self, samples: Floats, count: int) -> None:
        self.weights_ = samples[spread_out(samples, count)]
        for rate, order in self._passes(len(samples)):
            for row in order:
                weights = self.weights_[self._winner(samples[row])]
                weights += rate * (samples[row] - weights)

    def _name_groups(self, nodes: Ints, codes: Ints) -> None:
        if not self.supervised_:
            unnamed = len(self.weights_) - len(np.unique(nodes))
            names = [*self.classes_.tolist(), *(f"unnamed {number + 1}" for number in range(unnamed))]
            self.classes_ = np.array(names, dtype=object) if unnamed else self.classes_
        self.members_ = np.zeros((len(self.weights_), len(self.classes_)), dtype=np.int64)
        np.add.at(self.members_, (nodes, codes), 1)
        self.failed_ = (np.count_nonzero(self.members_, axis=1) > 1) & (not self.supervised_)
