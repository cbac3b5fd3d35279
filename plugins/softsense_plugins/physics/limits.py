"""Class limits as a setting."""

from itertools import pairwise

from pydantic import AfterValidator


def _rising(limits: tuple[float, ...]) -> tuple[float, ...]:
    if any(lower >= upper for lower, upper in pairwise(limits)):
        raise ValueError("each must be above the one before")
    return limits


RISING = AfterValidator(_rising)
