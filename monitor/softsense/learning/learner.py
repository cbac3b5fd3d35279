"""Learners by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from softsense.discovery import installed


@dataclass(frozen=True)
class Learner:
    """An estimator class with `fit(X, y, groups=None)`, `predict`, `state` and `from_state`.

    A classifier has `classes_` and `predict_proba`. A regressor takes one column of `y` a target.
    """

    kind: Any
    """The class, or an entry point that loads it."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    features: tuple[str, ...] | None = None
    """In place of the variant's."""
    unlabelled: bool = False
    """`fit` is also given the examples without a class, whose `y` is None."""
    context: Mapping[str, str] = field(default_factory=dict)
    """For classes: the block that comes with a feature, such as the same for a neighbour. It is given after
    all the features, and never makes a row extrapolated."""

    def load(self) -> Any:
        return self.kind if isinstance(self.kind, type) else self.kind.load()

    def create(self) -> Any:
        return self.load()(**self.parameters)


def installed_learners(classes: bool = False) -> dict[str, Learner]:
    group = "softsense.classifiers" if classes else "softsense.learners"
    return {name: Learner(entry) for name, entry in installed(group).items()}
