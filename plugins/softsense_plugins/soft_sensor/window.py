"""The latest labelled rows, and a learner fitted to them."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from softsense.columns import EXTRAPOLATED, GOOD, Floats, Texts, classify
from softsense.learning.learner import Learner
from softsense.learning.uncertainty import Envelope

FEWEST_ROWS = 10
MOST_ROWS = 500
_REFIT_AFTER = 0.05
"""The share of new rows that is worth fitting again for."""


@dataclass
class Window:
    table: Floats = field(default_factory=lambda: np.empty((0, 0)))
    """A row a label: the inputs, then the target."""
    fitted: int = 0
    """The learner is fitted to this many of the first rows."""

    @property
    def ready(self) -> bool:
        return self.fitted > 0

    def add(self, x: Floats, y: Floats) -> None:
        rows = np.column_stack([x, y])
        self.table = np.vstack([self.table.reshape(-1, rows.shape[1]), rows])
        if len(self.table) >= max(FEWEST_ROWS, self.fitted * (1 + _REFIT_AFTER)):
            self.table = self.table[-MOST_ROWS:]
            self.fitted = len(self.table)

    def predict(self, learner: Learner, x: Floats) -> tuple[Floats, Texts]:
        estimator, envelope = _fit(learner.load(), self.table[: self.fitted].tobytes(), self.fitted)
        return estimator.predict(x).ravel(), classify(envelope.distance(x), [1.0], [GOOD, EXTRAPOLATED])

    def snapshot(self) -> dict[str, Any]:
        return dict(vars(self))


# Fitting waits for a prediction, so that replaying a corrected history costs one fit and not one a label.
@lru_cache(maxsize=2048)
def _fit(kind: Any, data: bytes, rows: int) -> tuple[Any, Envelope]:
    table = np.frombuffer(data).reshape(rows, -1)
    return kind().fit(table[:, :-1], table[:, -1:]), Envelope.around(table[:, :-1])
