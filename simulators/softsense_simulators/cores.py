"""Synthetic floods of tight sandstone cores. No real core."""

import numpy as np

from softsense.columns import Columns


def table(seed: int, cores: int = 30, points: int = 11) -> Columns:
    """`core`, `porosity`, `permeability`, `swi`, `sw`, `krw` and `kro`: a row for each point of each flood.

    The curves are Chierici's exponentials, a form that no plugin has.

    >>> len(set(table(seed=1)["core"]))
    30
    """
    random = np.random.default_rng(seed)

    def scatter(deviation: float, across: int = 1) -> np.ndarray:
        return random.normal(0, deviation, (cores, across))

    grade = random.uniform(0, 1, (cores, 1))
    porosity = 0.085 + 0.075 * grade + scatter(0.006)
    permeability = 10 ** (-0.8 + 1.7 * grade + scatter(0.12))
    swi = 0.44 - 0.2 * np.log10(np.sqrt(permeability / porosity) / 1.5) + scatter(0.015)
    sor = 0.3 - 0.04 * grade + scatter(0.012)
    s = np.linspace(0, 1, points)
    with np.errstate(divide="ignore"):
        ratio = s / (1 - s)
        krw = (0.14 + 0.16 * grade + scatter(0.015)) * np.exp(-(1.5 + scatter(0.1)) * ratio**-0.7)
    kro = np.exp(-(2.3 - 0.6 * grade + scatter(0.1)) * ratio**0.85)
    columns = {
        "porosity": porosity,
        "permeability": permeability,
        "swi": swi,
        "sw": swi + s * (1 - swi - sor),
        "krw": krw * np.exp(scatter(0.03, points)),
        "kro": np.minimum(kro * np.exp(scatter(0.03, points) * (s > 0)), 1),
    }
    names = np.array([f"synthetic-{number + 1}" for number in range(cores)], dtype=object)
    flat = {
        name: np.broadcast_to(values, (cores, points)).ravel().round(5) for name, values in columns.items()
    }
    return {"core": names.repeat(points), **flat}
