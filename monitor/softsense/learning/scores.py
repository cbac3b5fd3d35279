"""Estimates set against measurements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softsense.columns import Floats, present

_SCORE_COLUMNS: tuple[str, ...] = (
    "variant",
    "target",
    "method",
    "rows",
    "mae",
    "rmse",
    "bias",
    "coverage",
    "width",
)
_SCORE_COLUMNS += ("accuracy", "balanced_accuracy", "confidence", "kept")


def bound_of(columns: Mapping[str, NDArray[Any]], target: str) -> Floats:
    """+1 where the measurement is only known to be above its value, -1 below, and otherwise 0."""
    side = f"{target}:bound"
    bound: Floats = np.nan_to_num(columns[side]) if side in columns else np.zeros(len(columns[target]))
    return bound


def shortfall(measured: Floats, predicted: Floats, bound: Floats) -> Floats:
    """Measured less predicted. A bound (+1 for `>`, -1 for `<`) is missed only from its wrong side.

    >>> shortfall(np.full(3, 1500.0), np.array([1550.0, 1450.0, 1550.0]), np.array([0, 1, 1]))
    array([-50.,  50.,   0.])
    """
    error = measured - predicted
    return np.where(error * bound < 0, 0.0, error)


@dataclass(frozen=True)
class Comparison:
    """One method's answers for one target, on the rows that have both an answer and a measurement."""

    variant: str
    target: str
    method: str
    measured: NDArray[Any]
    predicted: NDArray[Any]
    bound: Floats
    low: Floats | None = None
    high: Floats | None = None
    confidence: Floats | None = None

    @classmethod
    def of(cls, variant: str, target: str, method: str, **columns: NDArray[Any] | None) -> "Comparison":
        given = {name: column for name, column in columns.items() if column is not None}
        both = present(given["measured"]) & present(given["predicted"])
        return cls(variant, target, method, **{name: column[both] for name, column in given.items()})

    @property
    def classes(self) -> bool:
        return bool(self.measured.dtype == object)

    @property
    def errors(self) -> Floats:
        return shortfall(self.measured, self.predicted, self.bound)

    @property
    def loss(self) -> float:
        """The mean absolute error, or the share of wrong classes."""
        return float(np.mean(self.measured != self.predicted if self.classes else np.abs(self.errors)))

    @property
    def covered(self) -> Floats:
        """1 where the interval holds the measurement, 0 where it does not, NaN where that is not known."""
        if self.low is None or self.high is None:
            return np.full(len(self.measured), np.nan)
        missed = shortfall(self.measured, np.clip(self.measured, self.low, self.high), self.bound) != 0
        undecided = (self.bound != 0) & (self.errors == 0)
        return np.where(np.isnan(self.low) | undecided, np.nan, ~missed)

    def score(self) -> dict[str, Any]:
        names = {"variant": self.variant, "target": self.target, "method": self.method}
        found: dict[str, Any] = names | {"rows": len(self.measured)}
        if self.classes:
            right = self.measured == self.predicted
            recalls = [right[self.measured == name].mean() for name in dict.fromkeys(self.measured)]
            found |= {"accuracy": right.mean(), "balanced_accuracy": np.mean(recalls)}
            if self.confidence is not None:
                found["confidence"] = self.confidence.mean()
        else:
            errors, covered = self.errors, self.covered
            found |= {"mae": self.loss, "rmse": np.sqrt(np.mean(errors**2)), "bias": -errors.mean()}
            if self.low is not None and self.high is not None and present(covered).any():
                found |= {"coverage": np.nanmean(covered), "width": np.nanmean(self.high - self.low)}
        return {
            key: float(f"{value:.5g}") if isinstance(value, float) else value for key, value in found.items()
        }


def score_table(comparisons: Sequence[Comparison], chosen: Sequence[Comparison] = ()) -> dict[str, list[Any]]:
    """A row a comparison, without the columns that none of them fills."""
    scores = [c.score() | {"kept": "*" if any(c is other for other in chosen) else ""} for c in comparisons]
    table = {name: [score.get(name) for score in scores] for name in _SCORE_COLUMNS}
    return {
        name: values for name, values in table.items() if any(value not in (None, "") for value in values)
    }
