"""Plain models that a learner has to beat."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from softsense.columns import Floats, Texts
from softsense.learning.learner import Learner

BOOSTING = "gradient boosting"
_RIDGES = np.geomspace(100, 1e-6, 9)
"""In rows' weight."""


class Mean:
    def fit(self, x: Floats, y: Floats, groups: Any = None) -> Self:
        self.mean = y.mean(axis=0)
        return self

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.mean, (len(x), 1))


class Linear:
    """Least squares on standardised features, with the ridge that best predicts rows left out in turn."""

    def fit(self, x: Floats, y: Floats, groups: Any = None) -> Self:
        mean, deviation = x.mean(axis=0), x.std(axis=0)
        deviation[deviation <= 1e-12 * np.abs(mean)] = np.inf
        self.slopes = _ridge_weights((x - mean) / deviation, y - y.mean(axis=0)) / deviation[:, None]
        self.intercept = y.mean(axis=0) - mean @ self.slopes
        return self

    def predict(self, x: Floats) -> Floats:
        found: Floats = x @ self.slopes + self.intercept
        return found

    def state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        restored = cls()
        restored.slopes, restored.intercept = state["slopes"], state["intercept"]
        return restored


def _ridge_weights(x: Floats, y: Floats) -> Floats:
    """For centred columns, with a ridge for each target. A row's leverage gives its error when left out."""
    left, singular, right = np.linalg.svd(x, full_matrices=False)
    along, squares, errors = left.T @ y, left**2, []
    for ridge in _RIDGES:
        kept = singular**2 / (singular**2 + ridge)
        unexplained = np.maximum(1 - 1 / len(x) - squares @ kept, 1e-12)
        errors.append((((y - left @ (kept[:, None] * along)) / unexplained[:, None]) ** 2).sum(axis=0))
    ridges = _RIDGES[np.argmin(errors, axis=0)]
    weights: Floats = right.T @ (singular[:, None] / (singular[:, None] ** 2 + ridges) * along)
    return weights


def _leaf_size(rows: int) -> int:
    return min(20, max(2, rows // 15))


class Boosting:
    def fit(self, x: Floats, y: Floats, groups: Any = None) -> Self:
        from sklearn.ensemble import HistGradientBoostingRegressor

        self.models = [
            HistGradientBoostingRegressor(min_samples_leaf=_leaf_size(len(x)), random_state=0).fit(x, column)
            for column in y.T
        ]
        return self

    def predict(self, x: Floats) -> Floats:
        return np.column_stack([model.predict(x) for model in self.models])


class _Classifier:
    def create(self, rows: int) -> Any:
        raise NotImplementedError

    def fit(self, x: Floats, y: Texts, groups: Any = None) -> Self:
        self.model = self.create(len(x)).fit(x, y)
        self.classes_ = self.model.classes_
        return self

    def predict_proba(self, x: Floats) -> NDArray[Any]:
        return np.asarray(self.model.predict_proba(x))


class CommonestClass(_Classifier):
    def create(self, rows: int) -> Any:
        from sklearn.dummy import DummyClassifier

        return DummyClassifier()


class Logistic(_Classifier):
    def create(self, rows: int) -> Any:
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        return make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))


class BoostedClasses(_Classifier):
    def create(self, rows: int) -> Any:
        from sklearn.ensemble import HistGradientBoostingClassifier

        return HistGradientBoostingClassifier(
            min_samples_leaf=_leaf_size(rows), early_stopping=False, random_state=0
        )


def baseline_learners(classes: bool) -> dict[str, Learner]:
    if classes:
        kinds: dict[str, type] = {
            BOOSTING: BoostedClasses,
            "logistic": Logistic,
            "commonest class": CommonestClass,
        }
    else:
        kinds = {BOOSTING: Boosting, "linear": Linear, "mean": Mean}
    return {name: Learner(kind) for name, kind in kinds.items()}
