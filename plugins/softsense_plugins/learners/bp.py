"""Back-propagation networks that state their precision in the manner of a survey adjustment."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from softsense.columns import Floats, Ints
from softsense_plugins.learners import perceptron
from softsense_plugins.learners.descent import minimise
from softsense_plugins.learners.estimator import (
    Classifier,
    Estimator,
    Regressor,
    folds_of,
    group_codes,
    numbers,
    require,
    spread,
)

MOST_NODES = 1000
_JACOBIAN_ROWS = 2048


class BPNetwork(Estimator):
    """What the regressor and the classifier share.

    hidden: the nodes of the hidden layer, or of each of several.
    decay: the penalty on the weights, against the sum of squared errors.
    steps, solver: see `descent.minimise`.

    `sigma0_` is each output's unit-weight error, sqrt(VᵀV / (q - 1)) over the q training residuals.
    These standard errors measure fit and sensitivity. They are not the error on new data.
    """

    layers_: list[Floats]
    level_: Floats
    output_scale_: Floats
    sigma0_: Floats

    def __init__(
        self,
        hidden: int | Sequence[int] = 10,
        decay: float = 0.03,
        steps: int = 300,
        solver: str = "lbfgs",
        random_state: int | None = 0,
    ) -> None:
        self.hidden = hidden
        self.decay = decay
        self.steps = steps
        self.solver = solver
        self.random_state = random_state

    def outputs(self, X: ArrayLike) -> Floats:
        """The output nodes' values, a column each."""
        return self._outputs(self._scaled(self._inputs(X)))

    def jacobian(self, X: ArrayLike) -> Floats:
        """The exact derivatives, in the data's own units, as rows by outputs by inputs."""
        slopes = perceptron.jacobians(self.layers_, self._scaled(self._inputs(X)), self._bounded)
        return slopes * (self.output_scale_[:, None] / self.scale_)

    def standard_errors(self, X: ArrayLike, cofactors: ArrayLike | None = None) -> Floats:
        """σ0 sqrt(Q_yy) for each row and output, where Q_yy = J Q_xx Jᵀ and Q_xx is `cofactors`, or I."""
        inputs, size = self._inputs(X), self.n_features_in_
        q_xx = np.eye(size) if cofactors is None else numbers(cofactors, "cofactors")
        require(q_xx.shape == (size, size), f"cofactors must be a {size} by {size} matrix.")
        q_yy = np.empty((len(inputs), len(self.sigma0_)))
        for start in range(0, len(inputs), _JACOBIAN_ROWS):
            slopes = self.jacobian(inputs[start : start + _JACOBIAN_ROWS]).reshape(-1, size)
            products = np.einsum("ij,ij->i", slopes if cofactors is None else slopes @ q_xx, slopes)
            q_yy[start : start + _JACOBIAN_ROWS] = products.reshape(-1, q_yy.shape[1])
        return self.sigma0_ * np.sqrt(q_yy)

    @property
    def fitted_errors_(self) -> Floats:
        """σ0 sqrt(Q_LL) of each output on the training rows, where Q_LL = Q - Q Aᵀ N⁺ A Q.

        With Q = I and A all ones, Aᵀ N⁺ A takes the mean of the m outputs, so Q_LL's diagonal is 1 - 1/m.
        """
        errors: Floats = self.sigma0_ * np.sqrt(1 - 1 / len(self.sigma0_))
        return errors

    @property
    def _bounded(self) -> bool:
        return self.role == "classifier"

    def _outputs(self, scaled: Floats) -> Floats:
        return (
            perceptron.activations(self.layers_, scaled, self._bounded)[-1] * self.output_scale_ + self.level_
        )

    def _train(self, inputs: Floats, targets: Floats) -> None:
        hidden = np.atleast_1d(self.hidden)
        require(
            hidden.dtype.kind == "i" and hidden.min() >= 1 and hidden.sum() <= MOST_NODES,
            f"hidden must be a whole number of nodes, or one a layer, from 1 to {MOST_NODES} in all.",
        )
        require(self.decay >= 0, "decay must be 0 or more.")
        require(len(inputs) > 1, "A standard error needs at least two rows. Add more.")
        scaled, wanted = self._standardise(inputs), (targets - self.level_) / self.output_scale_
        sizes = [inputs.shape[1], *hidden.tolist(), targets.shape[1]]
        start = perceptron.first_layers(sizes, np.random.default_rng(self.random_state))
        objective = partial(perceptron.loss_and_gradient, scaled, wanted, self._bounded, self.decay)
        self.layers_ = minimise(objective, start, self.solver, self.steps)
        self.sigma0_ = np.sqrt(((self._outputs(scaled) - targets) ** 2).sum(axis=0) / (len(inputs) - 1))


class BPRegressor(BPNetwork, Regressor):
    """Logistic hidden nodes and linear outputs. The parameters are `BPNetwork`'s."""

    def _fit(self, inputs: Floats, targets: Floats, groups: Ints | None) -> None:
        self.level_ = targets.mean(axis=0)
        self.output_scale_ = spread(targets.std(axis=0), self.level_)
        self._train(inputs, targets)

    def _predict(self, scaled: Floats) -> Floats:
        return self._outputs(scaled)


class BPClassifier(BPNetwork, Classifier):
    """One output in (0, 1) a class; the largest wins. The parameters are `BPNetwork`'s.

    >>> BPClassifier().fit([[0], [1], [8], [9]], ["dry", "dry", "oil", "oil"]).predict([[7]]).tolist()
    ['oil']
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        codes = self._classes(y)
        inputs, classes = self._training_inputs(X, len(codes)), len(self.classes_)
        require(classes <= MOST_NODES, f"y has {classes} classes. For a measured value use BPRegressor.")
        self.level_, self.output_scale_ = np.zeros(classes), np.ones(classes)
        self._train(inputs, np.eye(classes)[codes])
        self.n_features_in_ = inputs.shape[1]
        self._name_inputs(X)
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The outputs, scaled to add up to 1."""
        outputs = self.outputs(X)
        shares: Floats = outputs / outputs.sum(axis=1, keepdims=True)
        return shares


@dataclass(frozen=True)
class Structure:
    """A candidate's errors, each a mean over the outputs."""

    hidden: int | Sequence[int]
    fitted_error: float
    prediction_error: float
    held_out_error: float
    """Cross-validated: the share of rows classed wrongly, or the mean absolute error."""


def rank_structures(
    network: BPRegressor | BPClassifier,
    structures: Sequence[int | Sequence[int]],
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    new_rows: ArrayLike | None = None,
) -> list[Structure]:
    """Train `network` with each hidden structure, and rank them by the standard error of prediction on
    `new_rows` (by default X), least first. That favours a close fit, so check `held_out_error` too."""
    inputs, truth = numbers(X, "X"), np.asarray(y)
    ranking = []
    for hidden in structures:
        candidate = type(network)(**network.get_params()).set_params(hidden=hidden).fit(inputs, truth)
        fitted = float(candidate.fitted_errors_.mean())
        predicted = float(candidate.standard_errors(inputs if new_rows is None else new_rows).mean())
        ranking.append(
            Structure(hidden, fitted, predicted, _held_out_error(candidate, inputs, truth, groups))
        )
    return sorted(ranking, key=lambda structure: structure.prediction_error)


def _held_out_error(
    network: BPRegressor | BPClassifier, inputs: Floats, truth: Floats, groups: ArrayLike | None
) -> float:
    folds, errors = folds_of(group_codes(groups, len(inputs)), len(inputs)), []
    for fold in np.unique(folds):
        held = folds == fold
        found = network.fit(inputs[~held], truth[~held]).predict(inputs[held])
        errors.append(
            found != truth[held] if isinstance(network, BPClassifier) else np.abs(found - truth[held])
        )
    return float(np.concatenate(errors).mean())
