"""Walsh functions on [0, 1]: an orthonormal basis, so the integral of a product is a dot product."""

import numpy as np

from softsense.columns import Floats
from softsense_plugins.learners.estimator import require


def walsh_functions(points: int) -> Floats:
    """One function a row, on equal steps, in order of sequency: row k changes sign k times.

    >>> walsh_functions(4).astype(int).tolist()
    [[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, -1, 1], [1, -1, 1, -1]]
    """
    require(points >= 1 and points & (points - 1) == 0, f"points must be a power of two, not {points}.")
    hadamard: Floats = np.ones((1, 1))
    while len(hadamard) < points:
        hadamard = np.block([[hadamard, hadamard], [hadamard, -hadamard]])
    return hadamard[np.argsort(np.count_nonzero(np.diff(hadamard), axis=1))]


def walsh_coefficients(samples: Floats) -> Floats:
    """Expand step functions, given by their values along the last axis.

    >>> walsh_coefficients(np.array([3.0, 3.0, 1.0, 1.0])).tolist()
    [2.0, 1.0, 0.0, 0.0]
    """
    points = samples.shape[-1]
    coefficients: Floats = samples @ walsh_functions(points).T / points
    return coefficients
