"""Fits Corey or LET curves to the points of one core flood."""

from typing import Literal, TypeAlias

import numpy as np

from softsense.columns import Floats
from softsense.errors import SoftsenseError
from softsense_plugins.physics.relperm import Corey, Curves, Let, RockCurves

Form: TypeAlias = Literal["corey", "let"]

# Each parameter's first guess and limits. LET's E is fitted as its logarithm.
_END_POINTS = [(0.3, 1e-4, 1.0), (0.8, 1e-4, 1.0)]
_SHAPES = {
    "corey": [(3.0, 1.0, 10.0), (2.0, 1.0, 10.0)],
    "let": [(2.5, 1.0, 10.0), (0.3, -2.0, 2.0), (1.2, 0.5, 10.0)] * 2,
}
_FEWEST_POINTS = {"corey": 3, "let": 5}
_LARGEST_KR = 1.5
"""A little over 1 is scatter; much more is per cent."""
_NARROWEST = 0.02


def fit_curves(
    sw: Floats,
    measured: Floats,
    form: Form = "corey",
    swi: float | None = None,
    sor: float | None = None,
    errors: Floats | None = None,
) -> RockCurves:
    """`measured` has a row of krw and one of kro, blank where not measured; `errors` are their error bars.

    Without error bars, square roots are compared: the small values decide the water cut, and would
    otherwise count for nothing. An end point that is not given is read off the points, or else fitted.
    """
    from scipy.optimize import least_squares

    known = np.isfinite(measured + sw)
    _check(sw, measured, known, form)
    flowing = known & (measured > 0)
    least_sw, greatest_sw = sw[known.any(axis=0)].min(), sw[flowing[1]].max()
    if swi is None and (known[0] & ~flowing[0] & (sw == least_sw)).any():
        swi = float(least_sw)
    if sor is None and (stopped := known[1] & (sw > greatest_sw)).any():
        sor = float(1 - sw[stopped].min())
    if (least_sw if swi is None else swi) + (1 - greatest_sw if sor is None else sor) > 1 - _NARROWEST:
        raise SoftsenseError("Swi and Sor leave no mobile oil. Check them, and that Sw is a fraction.")

    def rock(x: Floats) -> RockCurves:
        own_swi = float(x[0] * least_sw) if swi is None else swi
        own_sor = float(x[1] * (1 - greatest_sw)) if sor is None else sor
        return RockCurves(_curves(form, x[2:].tolist()), own_swi, own_sor)

    def misfit(x: Floats) -> Floats:
        fitted = np.array(rock(x).at(sw))
        if errors is not None:
            return np.asarray(((fitted - measured) / errors)[known])
        return np.asarray(np.sqrt(fitted[known]) - np.sqrt(np.maximum(measured[known], 0)))

    guess, low, high = np.array([(0.8, 0.0, 1.0)] * 2 + _END_POINTS + _SHAPES[form]).T
    return rock(least_squares(misfit, guess, bounds=(low, high)).x)


def _curves(form: Form, x: list[float]) -> Curves:
    if form == "corey":
        return Corey(*x)
    return Let(x[0], x[1], (x[2], 10 ** x[3], x[4]), (x[5], 10 ** x[6], x[7]))


def _check(sw: Floats, measured: Floats, known: np.ndarray, form: Form) -> None:
    for name, kr, own, sign in zip(("krw", "kro"), measured, known, (1, -1), strict=True):
        if (count := len(np.unique(sw[own]))) < _FEWEST_POINTS[form]:
            raise SoftsenseError(
                f"The {form} form needs {name} at {_FEWEST_POINTS[form]} saturations, and has {count}."
            )
        if sw[own].min() < 0 or sw[own].max() > 1 or kr[own].max() > _LARGEST_KR:
            raise SoftsenseError(f"Sw and {name} must be fractions. For per cent, use --map sw=COLUMN:%.")
        if kr[own].max() <= 0 or sign * np.cov(sw[own], kr[own])[0, 1] <= 0:
            raise SoftsenseError(
                "krw must rise with Sw, and kro fall. Check that the columns are not swapped."
            )
