"""Decides, label by label, what one asset's one output learns, and how wide its interval is."""

from dataclasses import dataclass, field
from functools import cached_property
from math import exp, inf, isnan
from statistics import fmean, median
from typing import Any, NamedTuple, Self

import numpy as np

from softsense.columns import Floats
from softsense.contract import Z90
from softsense.learning.correction import Correction, Line
from softsense.learning.uncertainty import COVERAGE, conformal_quantile

LEARNT, HELD, FOLLOWED = "learnt", "held", "followed"
"""A label is `followed` when it confirms the held ones before it as a true change."""

SLIP_SIGMAS = 5.0
_FIRST_LABEL_SIGMAS = 8.0
"""Of the shipped model's error: the first label carries the site's whole offset."""
_CLIP = 0.55
"""A label pulls no harder than one at this share of the limit for a slip."""
_TO_CONFIRM = 3
_ENOUGH_ERRORS = 5
_INTERVAL_ERRORS = 100
_LIMIT_ERRORS = 40
_LOSS_MEMORY = 0.96
_COVERAGE_GAIN = 0.05


class Case(NamedTuple):
    """One measured value beside the uncorrected estimate for its row."""

    key: int
    measured: float
    base: float
    half_width: float
    """Of the uncorrected interval; 0 without one."""
    missed: float
    """1 or 0 by whether the interval that was published missed it; NaN when that was not a learnt one."""
    features: Floats


@dataclass
class Judge:
    corrects: bool
    """False for a plugin that learns by itself: its labels are screened and its intervals calibrated."""
    correction: Correction
    errors: list[float] = field(default_factory=list)
    """Sizes of the latest errors on sound labels, each made before that label was learnt."""
    half_widths: list[float] = field(default_factory=list)
    surprises: list[float] = field(default_factory=list)
    """The same with held labels counted at the limit, so that a noisier site raises its own limit."""
    held: list[Case] = field(default_factory=list)
    """The unbroken run of held labels."""
    adapted_loss: float = 0.0
    shipped_loss: float = 0.0
    log_stretch: float = 0.0
    """Adaptive conformal inference: rises with each miss and falls with each hit."""
    count: int = 0

    @cached_property
    def line(self) -> Line:
        return self.correction.line()

    @property
    def adapted(self) -> bool:
        """Whether the correction answers, rather than the shipped model."""
        return self.count > 0 and self.adapted_loss <= self.shipped_loss

    def consider(self, case: Case, suspect: bool) -> dict[int, str]:
        """Learn the label or hold it aside. Returns the new status of each label that this decides."""
        error, limit = self._error(case), self._limit(case)
        if not (abs(error) > limit or (suspect and len(self.errors) < _ENOUGH_ERRORS)):
            self.held = []
            self._learn(case, limit)
            return {case.key: LEARNT}
        self.held = [*self.held[1 - _TO_CONFIRM :], case]
        steps = [self._error(each) for each in self.held]
        if not _agree(steps, limit):
            if self.count and limit < inf:
                self.surprises = [*self.surprises[1 - _LIMIT_ERRORS :], limit]
            return {case.key: HELD}
        self.correction.shift(median(steps))
        self.line, self.adapted_loss = self.correction.line(), min(self.adapted_loss, self.shipped_loss)
        self.surprises = self.surprises[: max(len(self.surprises) + 1 - len(steps), 0)]
        confirmed, self.held = self.held, []
        for each in confirmed:
            self._learn(each, limit)
        return {each.key: LEARNT for each in confirmed} | {case.key: FOLLOWED}

    def interval(self) -> tuple[float, float]:
        """Each side of the interval becomes `stretch` times the shipped side, plus `pad`."""
        if not self.errors:
            return 1.0, 0.0
        # Half the width follows the shipped interval, which knows an unusual row; half is fixed.
        usual = fmean(self.half_widths)
        sizes = np.array(self.errors)
        if usual == 0:
            enough = len(sizes) >= _ENOUGH_ERRORS - 1
            return 1.0, conformal_quantile(sizes) * exp(self.log_stretch) if enough else 0.0
        factor = conformal_quantile(sizes / (np.array(self.half_widths) + usual)) * exp(self.log_stretch)
        trust = min(len(sizes) / 12, 1.0)
        return 1 - trust + trust * factor, trust * factor * usual

    def answer(self) -> Line:
        return self.line if self.adapted else Correction.empty(len(self.line.centre)).line()

    def _error(self, case: Case) -> float:
        return case.measured - case.base - self.line.at(case.features)

    def _limit(self, case: Case) -> float:
        """The largest error that is not taken for a slip."""
        shipped, known = case.half_width / Z90, len(self.surprises)
        if not self.count and shipped:
            return _FIRST_LABEL_SIGMAS * shipped
        if known < _ENOUGH_ERRORS and not shipped:
            return inf
        # The 80th percentile of a normal error's size is 1.28 standard deviations.
        recent = sorted(self.surprises)[int(0.8 * known)] / 1.28 if known else 0.0
        usual = fmean(self.half_widths[-_LIMIT_ERRORS:] or [0.0])
        recent *= max(1.0, (case.half_width + usual) / (2 * usual)) if usual else 1.0
        doubt = 0.8**known
        sigma = doubt * (shipped or 2 * recent) + (1 - doubt) * recent
        return max(SLIP_SIGMAS * sigma, case.half_width, 1e-3 * abs(case.measured))

    def _learn(self, case: Case, limit: float) -> None:
        residual, error = case.measured - case.base, self._error(case)
        if isnan(residual):
            return
        if self.count or not self.corrects:
            shown = abs(error if self.adapted else residual)
            self.errors = [*self.errors[1 - _INTERVAL_ERRORS :], shown]
            self.half_widths = [*self.half_widths[1 - _INTERVAL_ERRORS :], case.half_width]
            self.surprises = [*self.surprises[1 - _LIMIT_ERRORS :], abs(error)]
        if not isnan(case.missed):
            moved = self.log_stretch + _COVERAGE_GAIN * (case.missed - (1 - COVERAGE))
            self.log_stretch = min(max(moved, -0.4), 1.0)
        self.adapted_loss = _LOSS_MEMORY * self.adapted_loss + abs(error)
        self.shipped_loss = _LOSS_MEMORY * self.shipped_loss + abs(residual)
        if self.corrects:
            pull = min(max(error, -_CLIP * limit), _CLIP * limit) if self.count else error
            self.correction.learn(case.features, residual - error + pull)
            self.line = self.correction.line()
        self.count += 1

    def snapshot(self) -> dict[str, Any]:
        """Lists and arrays are replaced, never changed, so a snapshot can share them."""
        state = {name: value for name, value in vars(self).items() if name != "line"}
        return state | {"correction": dict(vars(self.correction)), "held": [list(case) for case in self.held]}

    @classmethod
    def restored(cls, state: dict[str, Any]) -> Self:
        parts: dict[str, Any] = {
            "correction": Correction(**state["correction"]),
            "held": [Case(*c) for c in state["held"]],
        }
        return cls(**state | parts)


def _agree(steps: list[float], limit: float) -> bool:
    """Whether held labels in a row tell of one change. Slips differ from each other."""
    nearest = min(map(abs, steps))
    one_side = min(steps) > 0 or max(steps) < 0
    return len(steps) >= _TO_CONFIRM and one_side and max(steps) - min(steps) <= max(0.6 * nearest, limit / 2)
