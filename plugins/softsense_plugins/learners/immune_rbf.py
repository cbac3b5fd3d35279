"""The immune RBF network of Lian (Southeast University, 2005)."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from softsense.columns import Floats, Ints
from softsense_plugins.learners.clustering import faded, neighbour_distances
from softsense_plugins.learners.descent import minimise
from softsense_plugins.learners.estimator import Regressor, require, spread
from softsense_plugins.learners.immune_network import memory_cells

_TINY = 1e-300
_RLS_BLOCK = 64
_GRADIENT_BLOCK = 1024

BASES: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats, Floats], Floats]]] = {
    "gaussian": (lambda s: faded(-s), lambda s, value: -value),
    "thin_plate": (lambda s: s * np.log(s) / 2, lambda s, value: value / s + 0.5),
    "multiquadric": (lambda s: np.sqrt(1 + s), lambda s, value: 0.5 / value),
    "inverse_multiquadric": (lambda s: 1 / np.sqrt(1 + s), lambda s, value: -0.5 * value * value * value),
}
"""Each basis and its derivative, as functions of s = (distance / width)²."""


class ImmuneRBF(Regressor):
    """An immune network picks the centres and recursive least squares the weights. Gradient descent then
    refines centres, widths and weights together.

    basis: `gaussian`, `thin_plate`, `multiquadric` or `inverse_multiquadric`.
    width_per_input: give each centre a width along each input.
    suppression: the least distance between centres, in standard deviations; by default a quarter of the root
    of the number of inputs. It is widened as far as `max_centres` needs.
    ridge: the penalty on the weights; recursive least squares starts from P = I / ridge.
    steps, solver: the refinement; see `descent.minimise`.

    >>> x = np.linspace(0, 6, 200)[:, None]
    >>> ImmuneRBF().fit(x, np.sin(x[:, 0])).predict([[np.pi / 2]]).round(1)
    array([1.])
    """

    centres_: Floats
    log_widths_: Floats
    weights_: Floats
    """A row a centre, then the bias; for standardised outputs."""
    level_: Floats
    output_scale_: Floats

    def __init__(
        self,
        basis: str = "gaussian",
        width_per_input: bool = False,
        suppression: float | None = None,
        max_centres: int = 40,
        generations: int = 10,
        ridge: float = 0.1,
        steps: int = 200,
        solver: str = "descent",
        random_state: int | None = 0,
    ) -> None:
        self.basis = basis
        self.width_per_input = width_per_input
        self.suppression = suppression
        self.max_centres = max_centres
        self.generations = generations
        self.ridge = ridge
        self.steps = steps
        self.solver = solver
        self.random_state = random_state

    def _fit(self, inputs: Floats, targets: Floats, groups: Ints | None) -> None:
        require(self.basis in BASES, f"basis must be one of {', '.join(BASES)}, not {self.basis!r}.")
        require(
            min(self.max_centres, self.generations) >= 1, "max_centres and generations must be at least 1."
        )
        require(self.ridge > 0, "ridge must be above 0.")
        require(self.suppression is None or self.suppression > 0, "suppression must be above 0.")
        scaled, size = self._standardise(inputs), inputs.shape[1]
        self.level_ = targets.mean(axis=0)
        self.output_scale_ = spread(targets.std(axis=0), self.level_)
        wanted = (targets - self.level_) / self.output_scale_
        suppression = self.suppression or 0.25 * np.sqrt(size)
        random = np.random.default_rng(self.random_state)
        centres = memory_cells(scaled, suppression, self.max_centres, self.generations, random)
        widths = 2 * neighbour_distances(centres, 2)  # so that neighbours overlap
        log_widths = np.tile(np.log(widths)[:, None], size if self.width_per_input else 1)
        units = BASES[self.basis][0](_squares(scaled, centres, log_widths))
        weights = recursive_least_squares(np.hstack([units, np.ones((len(units), 1))]), wanted, self.ridge)
        objective = partial(loss_and_gradient, self.basis, self.ridge, scaled, wanted)
        self.centres_, self.log_widths_, self.weights_ = minimise(
            objective, [centres, log_widths, weights], self.solver, self.steps
        )

    def _predict(self, scaled: Floats) -> Floats:
        units = BASES[self.basis][0](_squares(scaled, self.centres_, self.log_widths_))
        estimates: Floats = (
            units @ self.weights_[:-1] + self.weights_[-1]
        ) * self.output_scale_ + self.level_
        return estimates


def recursive_least_squares(design: Floats, targets: Floats, ridge: float) -> Floats:
    """The usual update of the weights and of P, taken a block of rows at a time."""
    weights = np.zeros((design.shape[1], targets.shape[1]))
    covariance = np.eye(design.shape[1]) / ridge
    for start in range(0, len(design), _RLS_BLOCK):
        rows = design[start : start + _RLS_BLOCK]
        seen = rows @ covariance
        gain = np.linalg.solve(np.eye(len(rows)) + seen @ rows.T, seen).T
        weights += gain @ (targets[start : start + _RLS_BLOCK] - rows @ weights)
        covariance -= gain @ seen
        covariance = (covariance + covariance.T) / 2
    return weights


def loss_and_gradient(
    basis: str, ridge: float, inputs: Floats, targets: Floats, parameters: Sequence[Floats]
) -> tuple[float, list[Floats]]:
    """(Σ error² + ridge Σ weight²) / 2n, and its gradient in centres, log widths and weights."""
    centres, log_widths, weights = parameters
    value, slope = BASES[basis]
    loss, by_weight = ridge * np.vdot(weights, weights), ridge * weights
    sums = np.zeros((len(centres), 2 * inputs.shape[1] + 1))
    for start in range(0, len(inputs), _GRADIENT_BLOCK):
        rows = inputs[start : start + _GRADIENT_BLOCK]
        squares = _squares(rows, centres, log_widths)
        units = value(squares)
        errors = units @ weights[:-1] + weights[-1] - targets[start : start + _GRADIENT_BLOCK]
        loss += np.vdot(errors, errors)
        by_weight += np.vstack([units.T @ errors, errors.sum(axis=0)])
        sums += ((errors @ weights[:-1].T) * slope(squares, units)).T @ _powers(rows)
    second, first, zeroth = np.split(sums, [inputs.shape[1], -1], axis=1)
    factor = -2 * np.exp(-2 * log_widths)
    by_centre = factor * (first - centres * zeroth)
    by_width = factor * (second - 2 * centres * first + centres**2 * zeroth)
    if log_widths.shape[1] == 1:
        by_width = by_width.sum(axis=1, keepdims=True)
    return float(loss) / (2 * len(inputs)), [part / len(inputs) for part in (by_centre, by_width, by_weight)]


def _powers(rows: Floats) -> Floats:
    return np.hstack([rows * rows, rows, np.ones((len(rows), 1))])


def _squares(rows: Floats, centres: Floats, log_widths: Floats) -> Floats:
    """Σ ((x - c) / width)² for each row and centre; never quite 0, where the thin plate has a logarithm."""
    precision = np.exp(-2 * log_widths) * np.ones_like(centres)
    pulled = precision * centres
    squares = _powers(rows) @ np.hstack([precision, -2 * pulled, np.vecdot(pulled, centres)[:, None]]).T
    return np.maximum(squares, _TINY, out=squares)
