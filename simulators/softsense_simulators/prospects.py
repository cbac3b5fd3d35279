"""Synthetic geochemical anomalies, scored from 0 to 1, with what a well would have found. No real survey."""

import numpy as np

from softsense.columns import Columns

# The oil and the gas charge typical of each class.
_CHARGES = {
    "oil and gas": (0.85, 0.85),
    "oil": (0.85, 0.2),
    "gas": (0.15, 0.85),
    "a little oil": (0.48, 0.12),
    "a little gas": (0.12, 0.48),
    "dry": (0.08, 0.08),
}
# How much of each score is due to oil, to gas and to the trap.
_RESPONSES = {
    "fluorescence": (0.9, 0.0, 0.0),
    "propane": (0.45, 0.45, 0.0),
    "ethylene": (0.1, 0.7, 0.0),
    "ethane": (0.1, 0.8, 0.0),
    "geology": (0.25, 0.25, 0.4),
    "gravity": (0.0, 0.0, 0.8),
    "magnetics": (0.15, 0.15, 0.4),
}


def table(seed: int, rows: int) -> Columns:
    """`sample`, seven scores and `class`. Every six rows hold each class once.

    >>> len(set(table(seed=1, rows=6)["class"]))
    6
    """
    random = np.random.default_rng(seed)
    rounds = np.tile(np.arange(len(_CHARGES)), (rows // len(_CHARGES) + 1, 1))
    kinds = random.permuted(rounds, axis=1).ravel()[:rows]
    charges = np.array(list(_CHARGES.values()))[kinds] + random.normal(0, 0.07, (rows, 2))
    trap = 0.3 + 0.5 * charges.max(axis=1) + random.normal(0, 0.15, rows)
    causes = np.column_stack([charges, trap])
    scores = {
        name: np.clip(0.05 + causes @ response + random.normal(0, 0.07, rows), 0, 1).round(2)
        for name, response in _RESPONSES.items()
    }
    names = np.array([f"synthetic-{number + 1}" for number in range(rows)], dtype=object)
    return {"sample": names, **scores, "class": np.array(list(_CHARGES), dtype=object)[kinds]}
