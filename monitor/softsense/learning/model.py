"""A trained model: one or more fitted learners, with the record of how they were made."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softsense.columns import Floats, Mask, present
from softsense.learning.uncertainty import Envelope, Spread


def matrix(features: Mapping[str, NDArray[Any]], names: Sequence[str]) -> Floats:
    """The named features side by side. A feature may itself be a block of columns."""
    return np.column_stack([features[name] for name in names]).astype(np.float64, copy=False)


def complete(x: Floats) -> Mask:
    """The rows without a gap. A product with zeros finds them faster than a test of each value."""
    with np.errstate(invalid="ignore"):
        return present(x @ np.zeros(x.shape[1]))


@dataclass(frozen=True)
class Fit:
    """One learner, fitted to the targets of one variant."""

    variant: str
    features: tuple[str, ...]
    targets: tuple[str, ...]
    learner: str
    estimator: Any
    envelope: Envelope
    spread: Spread | None = None
    """None for classes."""
    sharpness: float = 1.0
    """For classes: the power that made held-out confidence match accuracy."""
    probe_sharpness: float | None = None
    """The same on the plugin's `probes`, if it had any."""


@dataclass(frozen=True)
class Model:
    fits: tuple[Fit, ...]
    """Each target of a row is answered by the first fit whose features the row has."""
    record: dict[str, Any] = field(default_factory=dict)
    """The rest of the model file: `plugin`, `settings`, `data`, `inputs`, `validation` and `scores`."""
    digest: str = ""
