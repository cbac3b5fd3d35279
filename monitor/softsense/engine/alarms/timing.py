"""Delays and deadband: when a run of rows becomes an alarm, and when it ends."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple, TypeAlias

import numpy as np
from msgspec import Struct

from softsense.columns import SECOND
from softsense.engine.alarms.change import Event
from softsense.engine.alarms.roster import grown
from softsense.engine.alarms.rule import BAND, BLANK, CLEAR, PAST, SUPPRESSED, Rule

LONGEST_STEP = 1.0
"""Metres. Two depths further apart say nothing of the rock between them."""

_ROUNDING = 1e-4

Seen: TypeAlias = tuple[float | str | None, float | None, float | None, int, int]
"""A row's value, the ends of its interval, its time and when it was received."""


class Timer(Struct, array_like=True, gc=False):
    """The state of one rule for one asset, while its alarm is pending or active."""

    zone: int
    place: float
    """The last row's depth in metres, or time in seconds."""
    log_pass: str | None
    active: bool = False
    held: float = 0.0
    """How much of the on-delay has run, or when active, of the off-delay."""
    lull: float = 0.0
    """How long the rows have not been past the limit."""
    seen: Seen | None = None
    """The last row, for a delay that the clock completes."""


class Turn(NamedTuple):
    row: int
    event: Event


class Timers:
    """One alarm's timers, by asset number."""

    def __init__(self) -> None:
        self.slots: list[Timer | None] = []
        self.running = np.zeros(0, dtype=bool)

    def grow(self, size: int) -> None:
        self.slots += [None] * (size - len(self.slots))
        self.running = grown(self.running, size, False)

    def put(self, code: int, timer: Timer | None) -> None:
        self.slots[code] = timer
        self.running[code] = timer is not None

    def advance(self, rule: Rule, rows: Iterable[tuple[int, int, int, float, str | None]]) -> list[Turn]:
        """Take rows as their number, asset, zone, place and pass. A place of NaN has no delay.

        This is the one loop over rows, and it sees only assets that are near an alarm.
        """
        turns = []
        slots, running = self.slots, self.running.data
        on, off, settle = rule.on - _ROUNDING, rule.off - _ROUNDING, rule.settle - _ROUNDING
        patience = rule.on + _ROUNDING
        along_depth = rule.along_depth
        longest = LONGEST_STEP if along_depth else inf
        for row, code, zone, place, log_pass in rows:
            timer = slots[code]
            if timer is None:
                if zone == PAST:
                    at_once = on < 0 or place != place
                    slots[code] = Timer(PAST, place, log_pass, at_once)
                    running[code] = True
                    if at_once:
                        turns.append(Turn(row, "raised"))
                continue
            before, gap = timer.zone, place - timer.place
            timer.zone, timer.place = zone, place
            if log_pass != timer.log_pass:
                timer.log_pass, timer.held, before = log_pass, 0.0, BLANK
                timer.lull, gap = (0.0 if timer.active or zone == PAST else inf), 0.0
            elif not gap >= 0:
                gap = -gap if along_depth and gap < 0 else 0.0
            step = 0.0 if before == BLANK or zone == BLANK else gap if gap < longest else longest
            if not timer.active:
                if zone == PAST:
                    timer.held += step
                    timer.lull = 0.0
                    if timer.held >= on or place != place:
                        timer.active, timer.held = True, 0.0
                        turns.append(Turn(row, "raised"))
                    continue
                # A dip into the deadband, or a few rows without an answer, do not restart the on-delay.
                if zone != CLEAR and zone != SUPPRESSED:
                    timer.held += step
                    if before != PAST:
                        timer.lull += gap
                    if timer.lull <= patience:
                        continue
            elif zone == PAST:
                timer.held = timer.lull = 0.0
                continue
            elif zone == BLANK:
                continue
            elif zone == SUPPRESSED:
                turns.append(Turn(row, "suppressed"))
            else:
                if before != PAST:
                    timer.lull += step
                timer.held = timer.held + step if zone == CLEAR and before > BAND else 0.0
                if timer.lull < settle and not (zone == CLEAR and (timer.held >= off or place != place)):
                    continue
                turns.append(Turn(row, "cleared"))
            slots[code] = None
            running[code] = False
        return turns

    def wait(self, rule: Rule, code: int, now: int) -> Event | None:
        """Let the last row stand until now, as that of a tag which reports only its changes does."""
        timer = self.slots[code]
        if timer is None or timer.seen is None or timer.zone == BLANK:
            return None
        quiet = (now - timer.seen[4]) / SECOND
        if timer.active:
            is_clear = timer.zone == CLEAR and timer.held + quiet >= rule.off
            if is_clear or (timer.zone != PAST and timer.lull + quiet >= rule.settle):
                self.put(code, None)
                return "cleared"
        elif timer.zone == PAST and timer.held + quiet >= rule.on:
            timer.active, timer.held = True, 0.0
            return "raised"
        elif timer.zone == BAND and timer.lull + quiet > 2 * rule.on:  # twice: the next row may be due now
            self.put(code, None)
        return None
