"""`rbf`, fitted for the least absolute error."""

import numpy as np

from softsense.columns import Floats, Ints
from softsense_plugins.learners.rbf import RBF

_PASSES = 12
_CORNER = 0.5
"""Residuals beyond this multiple of their median size count by their sign alone."""


class MedianRBF(RBF):
    """Follows the median, so that weathered coals and misread temperatures do not pull the fit.

    This is Huber's estimate, by least squares on targets whose residuals are clipped. The sums stay those of
    `rbf`, so it goes on learning in the same way.
    """

    def _fit(self, inputs: Floats, targets: Floats, groups: Ints | None) -> None:
        super()._fit(inputs, targets, groups)
        design = self._design(self._scaled(inputs))
        units = len(self.centres_)
        for _ in range(_PASSES):
            fitted = design[:, :units] @ self.weights_ + design[:, units:] @ np.delete(
                self.slopes_, -2, axis=0
            )
            residuals = targets - fitted
            corner = _CORNER * np.median(np.abs(residuals), axis=0)
            # Half a Newton step: the loss curves only for the rows inside the corner.
            gain = 0.5 / np.maximum((np.abs(residuals) <= corner).mean(axis=0), 0.25)
            self.moments_ = design.T @ (fitted - self.level_ + gain * np.clip(residuals, -corner, corner))
            self._solve()
