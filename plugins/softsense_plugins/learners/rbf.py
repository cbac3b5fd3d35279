"""The default regressor: nearest-neighbour centres, wide Gaussians, a linear term and ridge weights."""

import numpy as np

from softsense.columns import Floats, Ints
from softsense_plugins.learners.clustering import (
    anchors,
    covering,
    lifted,
    neighbour_distances,
    squared_distances,
)
from softsense_plugins.learners.estimator import FOLDS, OnlineRegressor, ages, folds_of, require, spread

WIDTHS = (0.6, 1.2, 2.4)
"""Candidates, as multiples of the root of the number of inputs, which is a typical row's length."""
RIDGES = (1e-3, 1e-2, 0.1, 1.0, 10.0, 1e3)
SEARCH_ROWS = 10_000
_BLOCK = 2048


class RBF(OnlineRegressor):
    """f(x) = b + a·x + Σ w exp(-|x - c|² / σ²), on standardised inputs.

    width: σ, in standard deviations. ridge: the penalty on w. Both are cross-validated by default, by
    group when `fit` is given groups, and the ridge for each output.
    max_centres: the cap. In service a row far from every centre founds one, at the cap in place of the
    least used.
    forgetting: what each row's weight is multiplied by when another arrives.

    `partial_fit` is recursive least squares in information form. It keeps ΦᵀΦ and Φᵀy, not the inverse, so
    the ridge is never forgotten and a long steady spell cannot wind the gain up.

    >>> x = np.linspace(0, 6, 200)[:, None]
    >>> RBF().fit(x, np.sin(x[:, 0])).predict([[np.pi / 2]]).round(2)
    array([1.])
    """

    for_updates = ("early_rows_", "gram_", "moments_")
    splits_work = True

    centres_: Floats
    width_: float
    novelty_: float
    """A row further than this from every centre founds one."""
    ridges_: Floats
    level_: Floats
    """Each output's mean in the first fit, which is taken off before the sums."""
    gram_: Floats
    moments_: Floats
    """ΦᵀΦ and Φᵀy. The columns of Φ are the Gaussians, the inputs and 1."""
    exponents_: Floats
    weights_: Floats
    slopes_: Floats

    def __init__(
        self,
        max_centres: int = 200,
        width: float | None = None,
        ridge: float | None = None,
        forgetting: float = 1.0,
        warm_up: int = 200,
        random_state: int | None = 0,
    ) -> None:
        self.max_centres = max_centres
        self.width = width
        self.ridge = ridge
        self.forgetting = forgetting
        self.warm_up = warm_up
        self.random_state = random_state

    def _predict(self, scaled: Floats) -> Floats:
        lift = lifted(scaled)
        units = lift @ self.exponents_
        return np.exp(units, out=units) @ self.weights_ + lift @ self.slopes_

    def _fit(self, inputs: Floats, targets: Floats, groups: Ints | None) -> None:
        require(self.width is None or self.width > 0, "width must be above 0.")
        require(self.ridge is None or self.ridge > 0, "ridge must be above 0.")
        scaled, size = self._standardise(inputs), len(inputs)
        self.level_ = targets.mean(axis=0)
        random = np.random.default_rng(self.random_state)
        sample = random.permutation(size)[:SEARCH_ROWS]
        self.centres_ = covering(scaled[sample], 0.1 * np.sqrt(scaled.shape[1]), self.max_centres)
        self._search(scaled[sample], targets[sample] - self.level_, folds_of(groups, size)[sample])
        # With many inputs, ordinary rows lie far apart, and must not all found centres.
        self.novelty_ = max(self.width_ / 3, float(np.quantile(neighbour_distances(self.centres_, 1), 0.98)))
        self.gram_, self.moments_ = self._sums(scaled, targets - self.level_, self.forgetting)
        self._solve()

    def _search(self, scaled: Floats, targets: Floats, folds: Ints) -> None:
        """Set the width and the ridges. A fold's error follows from its sums, with no second pass."""
        widths = [self.width] if self.width else [w * np.sqrt(scaled.shape[1]) for w in WIDTHS]
        # The strongest ridge comes first, and so wins when there are too few rows to tell.
        ridges = np.array([self.ridge] if self.ridge else RIDGES[::-1])
        errors = np.zeros((len(widths), len(ridges), targets.shape[1]))
        if len(widths) * len(ridges) > 1 and len(scaled) >= FOLDS:
            errors += (targets**2).sum(axis=0)
            for width, curve in zip(widths, errors, strict=True):
                self._set_width(width)
                parts = [self._sums(scaled[folds == k], targets[folds == k], 1.0) for k in np.unique(folds)]
                gram, moments = (np.sum(each, axis=0) for each in zip(*parts, strict=True))
                for held_gram, held_moments in parts:
                    for place, ridge in enumerate(ridges):
                        weights = self._ridge_weights(gram - held_gram, moments - held_moments, ridge)
                        curve[place] += (weights * (held_gram @ weights - 2 * held_moments)).sum(axis=0)
        least = errors.min(axis=1)
        best = int((least / spread(least.min(axis=0), np.zeros(1))).sum(axis=1).argmin())
        self._set_width(widths[best])
        self.ridges_ = ridges[errors[best].argmin(axis=0)]

    def _set_width(self, width: float) -> None:
        self.width_ = float(width)
        self.exponents_ = anchors(self.centres_) / -(width**2)

    def _design(self, scaled: Floats) -> Floats:
        return np.hstack([np.exp(lifted(scaled) @ self.exponents_), scaled, np.ones((len(scaled), 1))])

    def _sums(self, scaled: Floats, targets: Floats, forgetting: float) -> tuple[Floats, Floats]:
        terms = len(self.centres_) + scaled.shape[1] + 1
        gram, moments = np.zeros((terms, terms)), np.zeros((terms, targets.shape[1]))
        roots = np.sqrt(ages(len(scaled), forgetting))[:, None]
        for start in range(0, len(scaled), _BLOCK):
            block = slice(start, start + _BLOCK)
            design = self._design(scaled[block])
            design *= roots[block]
            gram += design.T @ design
            moments += design.T @ (targets[block] * roots[block])
        return gram, moments

    def _ridge_weights(self, gram: Floats, moments: Floats, ridge: float) -> Floats:
        # A strong ridge switches the Gaussians off, and must leave the linear model standing.
        penalty = np.full(len(gram), min(ridge, 0.1))
        penalty[: len(self.centres_)], penalty[-1] = ridge, 1e-8
        return np.linalg.solve(gram + np.diag(penalty), moments).astype(np.float64, copy=False)

    def _solve(self) -> None:
        weights = np.empty_like(self.moments_)
        for ridge in set(self.ridges_.tolist()):
            outputs = self.ridges_ == ridge
            weights[:, outputs] = self._ridge_weights(self.gram_, self.moments_[:, outputs], ridge)
        units = len(self.centres_)
        self.weights_ = weights[:units]
        self.slopes_ = np.vstack([weights[units:-1], np.zeros_like(self.level_), weights[-1] + self.level_])

    def _update(self, scaled: Floats, targets: Floats) -> None:
        require(
            self.gram_ is not None,
            "This RBF was stored for prediction only. To go on learning, store `state()` or fit it again.",
        )
        start = 0
        while start < len(scaled):
            rows = scaled[start : start + self.chunk_rows]
            novel = squared_distances(rows, self.centres_).min(axis=1) > self.novelty_**2
            count = int(novel.argmax()) if novel.any() else len(rows)
            if count == 0:
                self._found(rows[0])
                count = 1
            gram, moments = self._sums(
                rows[:count], targets[start : start + count] - self.level_, self.forgetting
            )
            kept = self.forgetting**count
            self.gram_, self.moments_ = kept * self.gram_ + gram, kept * self.moments_ + moments
            start += count
        self._solve()

    def _found(self, centre: Floats) -> None:
        """Add a Gaussian. Past rows are gone, so its values on them are interpolated from the other terms."""
        units = len(self.centres_)
        design = self._design(self.centres_)
        values = np.exp(-squared_distances(self.centres_, centre[None]) / self.width_**2)
        blend = self._ridge_weights(design.T @ design, design.T @ values, 1e-4)
        change = np.insert(np.eye(len(blend)), [units], blend, axis=1)
        self.centres_ = np.vstack([self.centres_, centre])
        if units >= self.max_centres:
            idlest = int(self.gram_.diagonal()[:units].argmin())
            change, self.centres_ = (
                np.delete(change, idlest, axis=1),
                np.delete(self.centres_, idlest, axis=0),
            )
        self.gram_, self.moments_ = change.T @ self.gram_ @ change, change.T @ self.moments_
        self._set_width(self.width_)
