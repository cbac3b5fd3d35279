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
        # Short enough that no row's weight underflows within a block.
        size = _BLOCK if forgetting > 0.5 else max(int(-100 / np.log10(forgetting)), 1)
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            weights = ages(len(rows[block]), forgetting)
            self.counts = self.counts * forgetting ** len(weights)
            places = self._place(rows[block], weights, limit)
            self.counts = np.maximum(
                self.counts + np.bincount(places, weights, len(self.counts)), _LEAST_COUNT
            )
            shares = (weights / self.counts[places])[:, None]
            np.add.at(self.means, places, (targets[block] - self.means[places]) * shares)

    def _place(self, rows: Floats, weights: Floats, limit: int) -> Ints:
        """Each row's centre, founding any that are needed. Rows of a replaced centre lose their weight."""
        lift, known, size = lifted(rows), len(self.centres), len(rows)
        ranked, rim = ranked_anchors(self.centres), reach(self.width)
        nearest, least = (
            _nearest(lift, ranked) if known else (np.zeros(size, np.int64), np.full(size, np.inf))
        )
        if least.max() <= rim:
            return nearest
        own = anchors(rows)
        between = own.T @ lift.T
        room = max(min(size, limit - known), 0)
        ranked = np.hstack([ranked, np.zeros((len(ranked), room))])
        running = np.append(self.counts, np.zeros(room))
        founder = np.full(known + room, -1)
        for row, weight in enumerate(weights.tolist()):
            if least[row] > rim:
                place = known if known < limit else int(running.argmin())
                later, distances = nearest[row + 1 :], least[row + 1 :]
                ranked[:, place] = own[:, row]
                ranked[-1, place] += _TIE * place
                if place == known:
                    known += 1
                elif len(orphans := (later == place).nonzero()[0]):
                    later[orphans], distances[orphans] = _nearest(lift[row + 1 + orphans], ranked)
                fresh = between[row, row + 1 :] + _TIE * place
                later[fresh < distances] = place
                np.minimum(distances, fresh, out=distances)
                nearest[row], founder[place], running[place] = place, row, 0.0
            running[nearest[row]] += weight
        weights[np.arange(size) < founder[nearest]] = 0.0
        self._found(rows, founder[:known])
        return nearest

    def _found(self, rows: Floats, founder: Ints) -> None:
        """Start an empty cluster at each place that has a founding row."""
        extra = len(founder) - len(self.centres)
        self.centres, self.counts, self.means = (
            np.concatenate([part, np.zeros((extra, *part.shape[1:]))])
            for part in (self.centres, self.counts, self.means)
        )
        new = founder >= 0
        self.centres[new], self.counts[new], self.means[new] = rows[founder[new]], 0.0, 0.0

    def predict(self, rows: Floats) -> Floats:
        """Σ A g / Σ B g. The greatest term is divided out first, so that far rows do not give 0/0."""
        exponents = anchors(self.centres) / -(self.width**2)
        exponents[-1] += np.log(self.counts)
        terms = lifted(rows) @ exponents
        terms -= terms.max(axis=1, keepdims=True)
        estimates: Floats = (faded(terms) @ self.means) / terms.sum(axis=1, keepdims=True)
        return estimates


def _nearest(lift: Floats, ranked: Floats) -> tuple[Ints, Floats]:
    squares = lift @ ranked
    places = squares.argmin(axis=1)
    return places, squares[np.arange(len(lift)), places]


def faded(exponents: Floats) -> Floats:
    """exp, in place. Results below 1e-130 are raised to that, since denormal numbers are slow."""
    return np.exp(np.maximum(exponents, -300.0, out=exponents), out=exponents)
