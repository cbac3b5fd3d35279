"""Water saturation from resistivity. Resistivities are in ohm·m, and Sw is not capped at 1."""

import numpy as np

from softsense.columns import Floats

_NEWTON_STEPS = 6


def arps(rw: float, measured_at: float, temp: Floats) -> Floats:
    """A sodium chloride brine's resistivity at another temperature (°C).

    >>> arps(0.1, 25.0, np.array([71.5]))
    array([0.05])
    """
    return rw * (measured_at + 21.5) / (temp + 21.5)


def wet_resistivity(porosity: Floats, rw: Floats | float, a: float, m: float) -> Floats:
    """R0 = a·Rw / φ^m, the resistivity of clean rock that is full of water."""
    return a * rw * porosity**-m


def archie(rt: Floats, r0: Floats, n: float) -> Floats:
    """Sw = (R0 / Rt)^(1/n), for clean rock.

    >>> archie(np.array([20.0]), wet_resistivity(np.array([0.25]), 0.05, 1, 2), 2)
    array([0.2])
    """
    return (r0 / rt) ** (1 / n)


def indonesia(rt: Floats, r0: Floats, n: float, shale: Floats, rsh: float) -> Floats:
    """Poupon and Leveaux: 1/√Rt = (Vsh^(1 - Vsh/2) / √Rsh + 1/√R0) · Sw^(n/2)."""
    return archie(rt, (shale ** (1 - shale / 2) / rsh**0.5 + r0**-0.5) ** -2, n)


def simandoux(rt: Floats, r0: Floats, n: float, shale: Floats, rsh: float) -> Floats:
    """1/Rt = Sw^n / R0 + Vsh·Sw / Rsh, for any n of at least 1."""
    clean, shaly = rt / r0, rt * shale / rsh
    # Either term alone overstates Sw, at most twofold, so Newton's steps descend on the root from there.
    sw = 1 / np.maximum(clean ** (1 / n), shaly)
    for _ in range(_NEWTON_STEPS):
        term = clean * sw ** (n - 1)
        sw = sw - ((term + shaly) * sw - 1) / (n * term + shaly)
    return sw
