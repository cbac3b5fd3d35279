"""Nearest-neighbour clustering: one pass, in which a row joins the nearest centre or founds a new one."""

from dataclasses import dataclass

import numpy as np

from softsense.columns import Floats, Ints
from softsense_plugins.learners.estimator import ages

# Gridded data puts rows exactly a width from a centre, or midway between two. Rounding, which varies with
# the size of a block, must not decide those cases: the first is inside, the second goes to the first centre.
_RIM = 1 + 1e-6
_TIE = 1e-13
_BLOCK = 256
_LEAST_COUNT = 1e-300


def lifted(rows: Floats) -> Floats:
    """Rows as [x, |x|², 1], which `lifted(rows) @ anchors(centres)` turns into squared distances."""
    lift = np.empty((len(rows), rows.shape[1] + 2))
    lift[:, :-2] = rows
    lift[:, -2] = np.vecdot(rows, rows)
    lift[:, -1] = 1.0
    return lift


def anchors(centres: Floats) -> Floats:
    return np.vstack([-2 * centres.T, np.ones(len(centres)), np.vecdot(centres, centres)])


def squared_distances(rows: Floats, centres: Floats) -> Floats:
    squares = lifted(rows) @ anchors(centres)
    return np.maximum(squares, 0.0, out=squares)


def neighbour_distances(centres: Floats, count: int) -> Floats:
    """Each centre's mean distance to its `count` nearest; 1 for a lone centre."""
    if len(centres) == 1:
        return np.ones(1)
    nearest = np.sort(squared_distances(centres, centres), axis=1)[:, 1 : count + 1]
    distances: Floats = np.sqrt(nearest).mean(axis=1)
    return distances


def ranked_anchors(centres: Floats) -> Floats:
    """Anchors by which, of two equally near centres, the first is the nearer."""
    ranked = anchors(centres)
    ranked[-1] += _TIE * np.arange(len(centres))
    return ranked


def reach(width: float) -> float:
    """The greatest squared distance at which a row joins a centre."""
    return width * width * _RIM + 1e-9


def founders(rows: Floats, width: float, limit: int) -> Ints | None:
    """The rows that found a centre, or None if there are more than `limit`."""
    found: list[int] = []
    waiting, lift = np.arange(len(rows)), lifted(rows)
    while len(waiting):
        if len(found) == limit:
            return None
        found.append(waiting[0])
        first = lift[0]
        outside = lift[:, :-1] @ np.append(-2 * first[:-2], 1.0) > reach(width) - first[-2]
        outside[0] = False
        waiting, lift = waiting[outside], lift.compress(outside, axis=0)
    return np.array(found, dtype=np.int64)


def covering(rows: Floats, radius: float, limit: int) -> Floats:
    """The centres that this radius gives, once it is widened enough to give no more than `limit`."""
    while (found := founders(rows, radius, limit)) is None:
        radius *= 1.2
    return rows[found]


@dataclass
class Clusters:
    """Centres, each with the count B of its rows and the mean A/B of their outputs."""

    width: float
    centres: Floats
    counts: Floats
    means: Floats

    def learn(self, rows: Floats, targets: Floats, limit: int, forgetting: float) -> None:
        """As if row by row. Once there are `limit` centres, a new one replaces that with the least count."""
        ranked = ranked_anchors(self.centres)
        for start in range(0, len(rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            if self._learn_block(rows[block], targets[block], ranked, limit, forgetting):
                ranked = ranked_anchors(self.centres)

    def _learn_block(
        self, rows: Floats, targets: Floats, ranked: Floats, limit: int, forgetting: float
    ) -> bool:
        """Returns whether the centres changed."""
        size, known = len(rows), len(self.centres)
        lift = lifted(rows)
        nearest, least = np.zeros(size, dtype=np.int64), np.full(size, np.inf)
        if known:
            squares = lift @ ranked
            nearest = squares.argmin(axis=1)
            least = squares[np.arange(size), nearest]
        outside = least > reach(self.width)
        changed = bool(outside.any())
        added = 0
        if changed:
            own = anchors(rows).T
            self._resize(max(known, min(known + int(outside.sum()), limit)))
        while outside[row := int(outside.argmax())]:
            later = slice(row + 1, size)
            place, orphans = known, None
            if known < limit:
                if known == len(self.centres):
                    self._resize(known + 1)
                known += 1
            else:
                self._add(nearest[added:row], targets[added:row], forgetting)
                added, place = row, int(self.counts.argmin())
                orphans = row + 1 + np.flatnonzero(nearest[later] == place)
            self.centres[place], self.means[place], self.counts[place] = rows[row], targets[row], 0.0
            nearest[row] = place
            fresh = lift[later] @ own[row] + _TIE * place
            np.putmask(nearest[later], fresh < least[later], place)
            np.minimum(least[later], fresh, out=least[later])
            if orphans is not None and len(orphans):
                squares = lift[orphans] @ ranked_anchors(self.centres)
                nearest[orphans], least[orphans] = squares.argmin(axis=1), squares.min(axis=1)
            outside[row] = False
            outside[later] = least[later] > reach(self.width)
        self._resize(known)
        self._add(nearest[added:], targets[added:], forgetting)
        return changed

    def _resize(self, size: int) -> None:
        extra = max(size - len(self.centres), 0)
        self.centres, self.counts, self.means = (
            np.concatenate([part, np.zeros((extra, *part.shape[1:]))]) if extra else part[:size]
            for part in (self.centres, self.counts, self.means)
        )

    def _add(self, places: Ints, targets: Floats, forgetting: float) -> None:
        weights = ages(len(places), forgetting)
        counts = self.counts * forgetting ** len(places) + np.bincount(places, weights, len(self.counts))
        self.counts = np.maximum(counts, _LEAST_COUNT)
        np.add.at(
            self.means, places, (targets - self.means[places]) * (weights / self.counts[places])[:, None]
        )

    def predict(self, rows: Floats) -> Floats:
        """Σ A g / Σ B g. The greatest term is divided out first, so that far rows do not give 0/0."""
        exponents = anchors(self.centres) / -(self.width**2)
        exponents[-1] += np.log(self.counts)
        terms = lifted(rows) @ exponents
        terms -= terms.max(axis=1, keepdims=True)
        estimates: Floats = (faded(terms) @ self.means) / terms.sum(axis=1, keepdims=True)
        return estimates


def faded(exponents: Floats) -> Floats:
    """exp, in place. Results below 1e-130 are raised to that, since denormal numbers are slow."""
    return np.exp(np.maximum(exponents, -300.0, out=exponents), out=exponents)
