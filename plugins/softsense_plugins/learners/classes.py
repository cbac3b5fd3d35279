"""Class labels with blanks among them, and class probabilities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softsense.columns import Floats, Mask
from softsense_plugins.learners.estimator import require


def with_class(y: ArrayLike) -> tuple[NDArray[Any], Mask]:
    """The labels, and which of them are not None, NaN or empty."""
    labels = np.asarray(y, dtype=object)
    require(labels.ndim == 1, f"y must be one column of classes, but its shape is {labels.shape}.")
    return labels, np.array([label == label and label not in (None, "") for label in labels], dtype=bool)


def softmax(odds: Floats) -> Floats:
    """Probabilities from log-odds, a row each."""
    raised = np.exp(odds - odds.max(axis=1, keepdims=True))
    shares: Floats = raised / raised.sum(axis=1, keepdims=True)
    return shares
