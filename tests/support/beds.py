"""A synthetic log of beds with known flooding levels."""

import numpy as np

LEVELS = ("unflooded", "weak", "medium", "strong")
CURVES = ["sp", "resistivity", "tool_x"]
STEP = 0.125


def bedded_log(beds=60, seed=0, asset="W1"):
    """Neighbouring beds always differ. `tool_x` is outside the glossary."""
    random = np.random.default_rng(seed)
    levels = np.cumsum(random.integers(1, 4, beds)) % 4
    sizes = random.integers(16, 40, beds)
    level = levels.repeat(sizes)
    noise = random.normal(size=(3, len(level)))
    return {
        "asset": np.array([asset] * len(level), dtype=object),
        "layer": np.array([f"B{number}" for number in range(beds)], dtype=object).repeat(sizes),
        "depth": 1000 + STEP * np.arange(len(level)),
        "sp": -60 + 15 * level + noise[0],
        "resistivity": 10 ** (1.8 - 0.4 * level + 0.02 * noise[1]),
        "tool_x": 5 + 3 * (level % 2) + 0.2 * noise[2],
        "layer_class": np.array(LEVELS, dtype=object)[level],
    }


def without(table, *names):
    return {name: column for name, column in table.items() if name not in names}
