"""Which examples are held out together."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from softsense.columns import Ints, Mask, Texts, factorise, present
from softsense.errors import SoftsenseError

FOLDS = 5
_NEVER_HELD_OUT = -1


@dataclass(frozen=True)
class Folds:
    description: str
    fold: Ints
    """Each example's fold."""
    groups: Ints | None = None
    """What a learner should keep together when it tunes itself."""
    order: Ints | None = None
    """The examples from first to last, when a fold may be predicted only from those before it."""

    def splits(self) -> Iterator[tuple[Mask, Mask]]:
        """The examples to fit and those to predict, for each fold."""
        for number in range(self.fold.max() + 1):
            yield self.fold != number if self.order is None else self.fold < number, self.fold == number


def by_group(name: str, groups: Texts, labelled: Mask) -> Folds:
    from sklearn.model_selection import GroupKFold

    if not present(groups)[labelled].all():
        raise SoftsenseError(
            f"The column {name!r} is blank on {(~present(groups) & labelled).sum()} measured rows. "
            "Fill it in, or group by another column."
        )
    names, codes = np.unique(groups.astype(str), return_inverse=True)
    known = codes[labelled]
    count = len(np.unique(known))
    if count < 2:
        raise SoftsenseError(
            f"The column {name!r} has one value on all measured rows, so no group can be held out. "
            "Group by another column, or leave --group out."
        )
    fold_of_group = np.full(len(names), _NEVER_HELD_OUT)
    for number, (_, held) in enumerate(GroupKFold(min(FOLDS, count)).split(known, groups=known)):
        fold_of_group[known[held]] = number
    return Folds(f"{min(FOLDS, count)} folds by {name} ({count:,} groups)", fold_of_group[codes], codes)


def by_time(times: Ints, labelled: Mask) -> Folds:
    """The first three eighths are only fitted; each later eighth is predicted from all that came before."""
    order = np.argsort(times, kind="stable")
    part = _parts(labelled, order, FOLDS + 3)
    fold = np.maximum(part - 3, _NEVER_HELD_OUT)
    description = f"{FOLDS} periods, each predicted from the time before it"
    return Folds(description, fold, _parts(labelled, order, 20), order)


def by_position(labelled: Mask) -> Folds:
    """Neighbouring rows tend to be alike, so they stay together."""
    order = np.arange(len(labelled))
    return Folds(
        f"{FOLDS} blocks of neighbouring rows", _parts(labelled, order, FOLDS), _parts(labelled, order, 20)
    )


def by_class(classes: Texts) -> Folds:
    """Blocks of rows would hold out whole classes from a file that is sorted by class."""
    labelled = np.flatnonzero(present(classes))
    dealt = labelled[np.argsort(factorise(classes[labelled])[1], kind="stable")]
    fold = np.full(len(classes), _NEVER_HELD_OUT)
    fold[dealt] = np.arange(len(dealt)) % FOLDS
    return Folds(f"{FOLDS} folds with each class dealt evenly", fold)


def _parts(labelled: Mask, order: Ints, count: int) -> Ints:
    """Cut the examples, taken in this order, into runs with equally many labels."""
    part = np.empty(len(order), dtype=np.int64)
    part[order] = np.maximum(np.cumsum(labelled[order]) - 1, 0) * count // labelled.sum()
    return part
