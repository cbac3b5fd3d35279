"""Moves a unit's class limits toward the slagging that it has seen."""

import numpy as np

from softsense import Floats, SoftsenseError
from softsense_plugins.slagging.softening import logistic

CLASSES = ("slight", "medium", "severe")
_SYNONYMS = {
    "slight": ("slight", "none", "light", "low", "轻微"),
    "medium": ("medium", "moderate", "中等"),
    "severe": ("severe", "heavy", "high", "严重"),
}

_SHIFTS = np.arange(-300.0, 301.0, 5.0)
_PRIOR = -0.5 * (_SHIFTS / 60) ** 2
"""Units are taken to differ from the configured limits by about 60 K."""
_JUDGEMENT = 20.0
"""Logistic scale, in K, of load, soot-blowing and the observer's eye."""
_SLIPS = 0.05
_MEMORY = 0.99
"""Old observations fade, since a furnace changes with each overhaul."""


def _level(seen: str) -> int:
    for level, name in enumerate(CLASSES):
        if seen.strip().lower() in _SYNONYMS[name]:
            return level
    raise SoftsenseError(f"An observed slagging_class is {seen!r}; write one of {', '.join(CLASSES)}.")


def no_evidence() -> Floats:
    return np.zeros(len(_SHIFTS))


def observe(
    evidence: Floats, seen: str, softening: float, scale: float, limits: tuple[float, float]
) -> Floats:
    """Add one observation to the log-likelihood of each shift of the limits: an ordered logit."""
    severe, not_slight = (
        logistic((limit + _SHIFTS - softening) / np.hypot(scale, _JUDGEMENT)) for limit in limits
    )
    chance = (1 - not_slight, not_slight - severe, severe)[_level(seen)]
    return _MEMORY * evidence + np.log((1 - _SLIPS) * chance + _SLIPS / len(CLASSES))


def limit_shift(evidence: Floats) -> float:
    """The posterior mean, in K. It is positive for a unit that slags more readily than its limits say."""
    if not evidence.any():
        return 0.0
    weights = np.exp(evidence + _PRIOR - (evidence + _PRIOR).max())
    return float(weights @ _SHIFTS / weights.sum())
