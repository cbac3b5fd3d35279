"""Checks on settings that are limits or amounts."""

from itertools import pairwise

from pydantic import AfterValidator

from softsense.signals.slips import out_of_range


def _rising(limits: tuple[float, ...]) -> tuple[float, ...]:
    if any(lower >= upper for lower, upper in pairwise(limits)):
        raise ValueError("each must be above the one before")
    return limits


RISING = AfterValidator(_rising)


def within(unit: str, least: float, most: float, or_zero: bool = False) -> AfterValidator:
    """Refuse a number, or any of several, that is outside the range, naming the likely slip of unit."""

    def check(given: float | tuple[float, ...]) -> float | tuple[float, ...]:
        for value in given if isinstance(given, tuple) else (given,):
            if not (least <= value <= most or (or_zero and value == 0)):
                raise ValueError(f"it must be {'0, or ' * or_zero}{out_of_range(value, unit, (least, most))}")
        return given

    return AfterValidator(check)
