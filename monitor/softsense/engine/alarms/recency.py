"""Tells an asset's news from its history.

A row is history when the asset has shown a later one. Rows stamped ahead of the agent's clock are compared
only with one another, so that one wrong stamp hides none of the true ones that follow.
"""

import numpy as np

from softsense.columns import NO_TIME, SECOND, Ints, Mask
from softsense.engine.alarms.roster import grown

CLOCK_SLACK = 300 * SECOND
HORIZON = 30 * 86400 * SECOND
"""A stamp further ahead than this is not believed at all."""

_NEVER = -(2**62)


def believed(time: Ints, received: Ints) -> Mask:
    found: Mask = (time <= received + HORIZON) & (time != NO_TIME)
    return found


class Recency:
    def __init__(self, tolerance: int) -> None:
        self._tolerance = tolerance
        self.latest = np.zeros((0, 2), dtype=np.int64)
        """For each asset: of its rows up to the present, and of those ahead."""

    def grow(self, size: int) -> None:
        self.latest = grown(self.latest, size, _NEVER)

    def begin(self, code: int, time: int, received: int) -> None:
        """An asset whose first row is ahead lives in simulated time, so the real past is history to it."""
        if received + CLOCK_SLACK < time <= received + HORIZON:
            self.latest[code, 0] = received - CLOCK_SLACK

    def note(self, codes: Ints, time: Ints, received: Ints) -> None:
        ahead = time > received + CLOCK_SLACK
        if ahead.any():
            time = np.where(believed(time, received), time, _NEVER)
        np.maximum.at(self.latest.reshape(-1), 2 * codes + ahead, time)

    def news(self, codes: Ints, time: Ints, received: Ints) -> Mask:
        """Which rows are not history. Ask before `note`, with all the rows of each asset in question."""
        news = np.ones(len(codes), dtype=bool)
        rows = believed(time, received).nonzero()[0]
        slots = (2 * codes + (time > received + CLOCK_SLACK))[rows]
        order = np.argsort(slots.astype(np.min_scalar_type(self.latest.size)), kind="stable")
        rows, slots = rows[order], slots[order]
        time = time[rows]
        latest = np.maximum(self.latest.reshape(-1)[slots], time)
        # A running maximum within each asset, by doubling. Rows that are in order need one round.
        reach = 1
        while (late := (slots[reach:] == slots[:-reach]) & (latest[reach:] < latest[:-reach])).any():
            latest[reach:] = np.where(late, latest[:-reach], latest[reach:])
            reach *= 2
        news[rows] = time >= latest - self._tolerance
        return news
