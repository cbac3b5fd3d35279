"""Screening estimates of how readily a coal ignites and burns out. Their constants are unconfirmed."""

from softsense.columns import Floats


def ignition_index(volatile_daf: Floats) -> Floats:
    """Rw, the ignition stability index, from dry ash-free volatile matter of about 5 to 55 %."""
    return 3.59 + 0.054 * volatile_daf


def burnout_index(volatile_daf: Floats) -> Floats:
    """Rj, the burnout index, from dry ash-free volatile matter of about 5 to 55 %."""
    return 1.22 + 0.11 * volatile_daf


def fu_index(moisture_ad: Floats, volatile_ad: Floats, fixed_carbon_ad: Floats) -> Floats:
    """Fu Weibiao's Fz, from air-dried mass %. It mainly separates coals of low volatile matter.

    >>> round(fu_index(2, 6, 72), 3)
    0.461
    """
    return (volatile_ad + moisture_ad) ** 2 * fixed_carbon_ad / 10_000
