"""Exact leave-one-out errors of the nearest-neighbour clustering network.

Leaving out a row that founded a centre changes which later rows found theirs, so subtracting it from the
sums is not enough. Instead the one pass is run for every left-out group at once, one column a group.
"""

import numpy as np

from softsense.columns import Floats, Ints
from softsense_plugins.learners.clustering import faded, lifted, ranked_anchors, reach


def held_out_estimates(rows: Floats, targets: Floats, groups: Ints, width: float) -> Floats:
    """Each row's estimate by a network trained, in order, on the rows of all other groups."""
    squares = lifted(rows) @ ranked_anchors(rows)
    owners = _owners(squares, groups, width)
    exponents = np.take_along_axis(squares, owners.T[groups], axis=1)
    left_out = groups[:, None] == groups
    exponents[left_out] = np.inf
    exponents -= exponents.min(axis=1, keepdims=True)
    exponents /= -width * width
    weights = faded(exponents)
    estimates: Floats = weights @ targets / weights.sum(axis=1, keepdims=True)
    return estimates


def _owners(squares: Floats, groups: Ints, width: float) -> Ints:
    """owners[row, group]: the founder of the cluster that the row is in, when that group is left out."""
    size, passes = len(groups), int(groups.max()) + 1
    owners = np.empty((size, passes), dtype=np.int64)
    founded = np.zeros((size, passes), dtype=bool)
    ever_founded = np.zeros(size, dtype=bool)
    close = squares <= reach(width)
    for row in range(size):
        near = np.flatnonzero(close[row] & ever_founded)
        owners[row] = row
        if len(near):
            near = near[squares[row, near].argsort()]
            present = founded[near]
            np.copyto(owners[row], near[present.argmax(axis=0)], where=present.any(axis=0))
        np.equal(owners[row], row, out=founded[row])
        founded[row, groups[row]] = False
        ever_founded[row] = founded[row].any()
    return owners
