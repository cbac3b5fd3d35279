"""A classifier for a few dozen to many thousand labels: boosted trees, steadied by a linear model."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from softsense.columns import Floats, Ints, Mask
from softsense_plugins.learners.classes import softmax, with_class
from softsense_plugins.learners.estimator import Classifier, folds_of, require, spread

_CANDIDATES = 48
"""Random splits tried for each level of a tree. Trying few keeps the trees from fitting noise."""
_LEAF_PENALTY = 3.0
_LINEAR_PENALTY = 10.0
_SUFFICIENT = 0.9
_CHUNK_ROWS = 2048
_DEPTHS = (4, 6)
_ROWS_A_LEAF = 20
_UNSEEN_PAIRS = 16
"""What follows each class starts from this many pairs in which it makes no difference."""
_CHAIN_POWER = 0.8
"""Below 1, since the inputs of a row already tell something of the row before."""


class TreeEnsemble(Classifier):
    """A weighted mean of the log-odds of two models that err differently.

    One is a ridge logistic regression. The other is Newton boosting of symmetric trees, which ask one
    question a level: that regularises them, and makes prediction a few comparisons and a table look-up.
    Unlabelled rows (None or NaN in y) help to set the scales.

    The last `spare_inputs` columns are ones that may mislead, and are used only if the others do not suffice.
    Without a `depth`, trees have four levels, and up to six as the labels allow.

    With `chained`, a row is its own inputs, then those of the row that it follows, then 1; or zeros after its
    own if it follows none. Its classes are weighted by how often each follows that row's likely classes. This
    too is left out if the inputs that are not spare suffice.
    """

    split_inputs_: Ints
    thresholds_: Floats
    leaves_: Floats
    slopes_: Floats
    intercepts_: Floats
    succession_: Floats | None = None
    """How many times likelier each class (a column) is after each class (a row) than in general."""

    def __init__(
        self,
        trees: int = 300,
        depth: int | None = None,
        rate: float = 0.13,
        linear_share: float = 0.2,
        spare_inputs: int = 0,
        chained: bool = False,
        random_state: int = 0,
    ) -> None:
        self.trees = trees
        self.depth = depth
        self.rate = rate
        self.linear_share = linear_share
        self.spare_inputs = spare_inputs
        self.chained = chained
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        require(self.trees >= 1, "trees must be at least 1.")
        require(self.depth is None or 1 <= self.depth <= 8, "depth must be from 1 to 8.")
        require(
            0 < self.rate <= 1 and 0 <= self.linear_share <= 1, "rate and linear_share must be in 0 to 1."
        )
        labels, known = with_class(y)
        inputs = self._training_inputs(X, len(labels))
        codes = self._classes(labels[known].tolist())
        low, self.offset_, high = np.percentile(inputs, [16, 50, 84], axis=0)
        self.scale_ = spread(np.maximum((high - low) / 2, 0.3 * inputs.std(axis=0)), self.offset_)
        require(not self.chained or inputs.shape[1] % 2, "Chained rows need two sets of inputs, and a flag.")
        own = inputs.shape[1] // 2 if self.chained else inputs.shape[1]
        require(0 <= self.spare_inputs < own, "spare_inputs must leave at least one input.")
        scaled = self._tamed(inputs[known, :own])
        if plain := bool(self.spare_inputs) and _suffice(scaled[:, : -self.spare_inputs], codes):
            scaled = scaled[:, : -self.spare_inputs]
        self._fit_linear(scaled, codes)
        self._fit_trees(scaled, codes)
        self.succession_ = self._succession(inputs[known], codes) if self.chained and not plain else None
        self.n_features_in_ = inputs.shape[1]
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        inputs = self._inputs(X)
        shares = self._alone(inputs)
        if self.succession_ is None:
            return shares
        own, before, follows = _links(inputs)
        # In a run of rows, the one before has just been classed.
        earlier = np.roll(shares, 1, axis=0)
        unseen = follows & np.concatenate([[True], (before[1:] != own[:-1]).any(axis=1)])[: len(own)]
        earlier[unseen] = self._alone(before[unseen])
        shares[follows] *= (earlier[follows] @ self.succession_) ** _CHAIN_POWER
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def _succession(self, inputs: Floats, codes: Ints) -> Floats:
        """The earlier row of a pair may have no label, so its estimated classes are counted."""
        _, before, follows = _links(inputs)
        pairs = self._alone(before[follows]).T @ np.eye(len(self.classes_))[codes[follows]]
        usual = (pairs.sum(axis=0) + 1) / (pairs.sum() + len(pairs))
        after = (pairs + _UNSEEN_PAIRS * usual) / (pairs.sum(axis=1, keepdims=True) + _UNSEEN_PAIRS)
        ratios: Floats = after / usual
        return ratios

    def _alone(self, inputs: Floats) -> Floats:
        """Class probabilities from each row's own inputs."""
        scaled = self._tamed(inputs[:, : len(self.slopes_)])
        odds = self.linear_share * (scaled @ self.slopes_ + self.intercepts_)
        for start in range(0, len(scaled), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            odds[rows] += (1 - self.linear_share) * self._tree_odds(scaled[rows])
        return softmax(odds)

    def _tamed(self, inputs: Floats) -> Floats:
        """Scaled, with long tails drawn in, so that one wild value cannot decide the linear model."""
        used = slice(inputs.shape[1])
        return 2 * np.arcsinh((inputs - self.offset_[used]) / self.scale_[used] / 2)

    def _fit_linear(self, scaled: Floats, codes: Ints) -> None:
        from sklearn.linear_model import LogisticRegression

        linear = LogisticRegression(C=1 / _LINEAR_PENALTY, max_iter=1000).fit(scaled, codes)
        # With two classes it gives only the second's odds against the first.
        to_classes = np.array([[-0.5, 0.5]]) if len(self.classes_) == 2 else np.eye(len(self.classes_))
        self.slopes_, self.intercepts_ = linear.coef_.T @ to_classes, linear.intercept_ @ to_classes

    def _fit_trees(self, scaled: Floats, codes: Ints) -> None:
        random = np.random.default_rng(self.random_state)
        columns, wanted = scaled.T.copy(), np.eye(len(self.classes_))[codes]
        depth = self.depth or int(np.clip(np.log2(len(scaled) / _ROWS_A_LEAF), *_DEPTHS))
        self.split_inputs_ = np.zeros((self.trees, depth), dtype=np.int64)
        self.thresholds_ = np.zeros((self.trees, depth))
        self.leaves_ = np.zeros((self.trees, 2**depth, len(self.classes_)))
        odds = np.zeros_like(wanted)
        for tree in range(self.trees):
            shares = softmax(odds)
            gradient, curvature = wanted - shares, shares * (1 - shares)
            moments = np.column_stack([gradient, curvature.mean(axis=1)])
            leaf = np.zeros(len(scaled), dtype=np.int64)
            for level in range(depth):
                split, threshold = _best_split(columns, moments, leaf, 2**level, random)
                self.split_inputs_[tree, level], self.thresholds_[tree, level] = split, threshold
                leaf = 2 * leaf + (columns[split] > threshold)
            members = np.eye(2**depth)[leaf].T
            step = members @ gradient / (members @ curvature + _LEAF_PENALTY)
            # Four decimals lose nothing, and make a model file a third of the size.
            self.leaves_[tree] = (self.rate * step).round(4)
            odds += self.leaves_[tree, leaf]

    def _tree_odds(self, scaled: Floats) -> Floats:
        columns = scaled.T.copy()
        leaf = np.zeros((self.trees, len(scaled)), dtype=np.uint8)
        for splits, thresholds in zip(self.split_inputs_.T, self.thresholds_.T, strict=True):
            leaf += leaf + (columns[splits] > thresholds[:, None])
        odds = np.zeros((len(scaled), len(self.classes_)))
        for values, reached in zip(self.leaves_, leaf, strict=True):
            odds += values.take(reached, axis=0)
        return odds


def _links(inputs: Floats) -> tuple[Floats, Floats, Mask]:
    """Of chained rows: their own inputs, those of the rows before, and which of them follow a row."""
    count = inputs.shape[1] // 2
    return inputs[:, :count], inputs[:, count:-1], inputs[:, -1] > 0


def _suffice(scaled: Floats, codes: Ints) -> bool:
    """Whether a linear discriminant already classes nearly all held-out rows rightly."""
    folds, right = folds_of(None, len(codes)), 0
    for fold in np.unique(folds):
        x, own = scaled[folds != fold], codes[folds != fold]
        seen, own = np.unique(own, return_inverse=True)
        means = np.array([x[own == code].mean(axis=0) for code in range(len(seen))])
        scatter = (x - means[own]).T @ (x - means[own])
        # Shrunk toward its diagonal, the more so the fewer the rows.
        shrinkage = np.diag(scatter.diagonal() * x.shape[1] / len(x) + 1e-6)
        slopes = np.linalg.solve(scatter + shrinkage, means.T)
        odds = scaled[folds == fold] @ slopes - (means.T * slopes).sum(axis=0) / 2
        right += int((seen[odds.argmax(axis=1)] == codes[folds == fold]).sum())
    return right >= _SUFFICIENT * len(codes)


def _best_split(
    columns: Floats, moments: Floats, leaf: Ints, leaves: int, random: np.random.Generator
) -> tuple[int, float]:
    """Of some random splits, the one that lowers the loss most when it is made in every leaf."""
    rows = len(leaf)
    splits = random.integers(len(columns), size=_CANDIDATES)
    pairs = columns[splits[:, None], random.integers(rows, size=(_CANDIDATES, 2))]
    thresholds = pairs.mean(axis=1)
    by_leaf = np.zeros((rows, leaves, moments.shape[1]), dtype=np.float32)
    by_leaf[np.arange(rows), leaf] = moments
    goes_right = (columns[splits] > thresholds[:, None]).astype(np.float32)
    right = (goes_right @ by_leaf.reshape(rows, -1)).reshape(_CANDIDATES, leaves, -1)
    sides = np.concatenate([right, by_leaf.sum(axis=0) - right], axis=1)
    gain = ((sides[..., :-1] ** 2).sum(axis=2) / (sides[..., -1] + _LEAF_PENALTY)).sum(axis=1)
    best = gain.argmax()
    return int(splits[best]), float(thresholds[best])
