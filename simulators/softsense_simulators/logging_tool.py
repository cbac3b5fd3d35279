"""A logging tool in synthetic wells of a water-flooded sandstone. No real well."""

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from heapq import merge
from itertools import count

import numpy as np

from softsense.columns import Columns, Floats, concatenate, size_of, texts

STEP = 0.125
"""Metres between samples."""
CURVES = ("sp", "sonic", "resistivity", "shallow_resistivity", "gamma_ray")
"""Those that tell how far a layer is flooded."""
FLUIDS = {"rw": 0.021, "m": 1.79, "n": 2.45, "oil_viscosity": 0.61, "water_viscosity": 0.32}
"""The field's constants, under the names of `water_cut`'s settings."""

# The share of the movable oil that water has displaced.
_SWEEPS = {"unflooded": (0.0, 0.2), "weak": (0.51, 0.6), "medium": (0.65, 0.74), "strong": (0.86, 0.98)}
_STORY = ("unflooded", "strong", "weak", "unflooded", "medium", "strong")
_RESIDUAL_OIL = 0.25
_SHALE_RESISTIVITY = 1.6
_TOOL_RESPONSE = np.array([0.1, 0.2, 0.4, 0.2, 0.1])


def table(seed: int, wells: int = 8, layers: int = 24) -> Columns:
    """Wells' sands for training: `asset`, `depth`, the curves, `layer` and `layer_class`.

    The shale between the sands has no layer and no class.

    >>> sorted(set(table(seed=1, wells=1)["layer_class"]) - {None})
    ['medium', 'strong', 'unflooded', 'weak']
    """
    random = np.random.default_rng(seed)
    logs = []
    for number in range(wells):
        levels = random.permutation(np.resize(list(_SWEEPS), layers)).tolist()
        log = _measure(random, _drill(random, levels))
        logs.append({"asset": texts(size_of(log), f"synthetic-{number + 1}"), **log})
    return concatenate(logs)


def messages(
    seed: int, start: datetime, assets: Sequence[str] = ("well-1",), speed: float = 1.0, block: int = 4
) -> Iterator[tuple[float, str, bytes]]:
    """Seconds after `start`, topic and payload, without end: pass after pass down each well.

    `speed` is in metres a second, and a message holds `block` depths. At the default speed the tool has
    been through an oil sand, a shale and a flooded sand after 25 seconds.
    """
    tools = (
        _passes(np.random.default_rng([seed, number]), start, asset, speed, block)
        for number, asset in enumerate(assets)
    )
    return merge(*tools)


def _passes(
    random: np.random.Generator, start: datetime, asset: str, speed: float, block: int
) -> Iterator[tuple[float, str, bytes]]:
    well = _drill(random, _STORY * 2)
    samples = count()
    for number in count(1):
        log = _measure(random, well)
        del log["layer_class"]
        rows = [dict(zip(log, values, strict=True)) for values in zip(*map(list, log.values()), strict=True)]
        for first in range(0, len(rows), block):
            sent, seconds = [], 0.0
            for row in rows[first : first + block]:
                seconds = next(samples) * STEP / speed
                time = (start + timedelta(seconds=seconds)).isoformat()
                sent.append({"time": time, "pass": f"{start:%Y%m%dT%H%M%S}-{number}", **row})
            yield seconds, f"field/{asset}/log", json.dumps(sent if block > 1 else sent[0]).encode()


def _drill(random: np.random.Generator, levels: Sequence[str]) -> Columns:
    """The true rock: a shale above each sand, and one below the last."""
    beds = [_shale(random)]
    for number, level in enumerate(levels, 1):
        beds += [_sand(random, str(number), level), _shale(random)]
    rock = concatenate(beds)
    return {"depth": random.integers(1800, 2600) + STEP * np.arange(size_of(rock)), **rock}


def _samples(random: np.random.Generator, thinnest: float, thickest: float) -> int:
    return round(random.uniform(thinnest, thickest) / STEP)


def _shale(random: np.random.Generator) -> Columns:
    ones = np.ones(_samples(random, 2, 3.5))
    shale = random.uniform(0.75, 0.95) * ones
    return {"shale": shale, "porosity": 0.05 * ones, "swi": 0.95 * ones, "sweep": 0 * ones}


def _sand(random: np.random.Generator, name: str, level: str) -> Columns:
    size = _samples(random, 4, 7)
    # Sands fine upward, and water runs along their coarse base.
    downward = np.linspace(-1, 1, size)
    shale = random.uniform(0.08, 0.18) - 0.05 * downward
    sweep = random.uniform(*_SWEEPS[level]) + 0.04 * downward
    porosity = random.uniform(0.22, 0.27) - 0.2 * shale + 0.01 * sweep
    return {
        "shale": shale,
        "porosity": porosity,
        "swi": 0.12 + 0.55 * shale + 0.8 * (0.25 - porosity),
        "sweep": np.clip(sweep, 0, 1),
        "layer": texts(size, name),
        "layer_class": texts(size, level),
    }


def _measure(random: np.random.Generator, rock: Columns) -> Columns:
    """One pass of the tool, which blurs the beds' edges and adds noise."""

    def read(true: Floats, noise: float) -> Floats:
        blurred = np.convolve(np.pad(true, len(_TOOL_RESPONSE) // 2, "edge"), _TOOL_RESPONSE, "valid")
        return np.asarray(blurred + random.normal(0, noise, len(true)))

    shale, porosity, swi, sweep = (rock[name] for name in ("shale", "porosity", "swi", "sweep"))
    sw = swi + sweep * np.maximum(1 - swi - _RESIDUAL_OIL, 0)
    brine = porosity ** FLUIDS["m"] / FLUIDS["rw"]

    def resistivity(saturation: Floats) -> Floats:
        conductivity = brine * saturation ** FLUIDS["n"] + shale**2 / _SHALE_RESISTIVITY
        return np.exp(read(-np.log(conductivity), 0.03))

    curves = {
        "resistivity": resistivity(sw),
        "shallow_resistivity": resistivity(sw + 0.35 * np.maximum(1 - _RESIDUAL_OIL - sw, 0)),
        "porosity": read(porosity, 0.004),
        "permeability": 10 ** read(1.0 + 11 * (porosity - 0.1) - 2.2 * shale, 0.06),
        "gamma_ray": read(22 + 105 * shale, 2.5),
        "sp": read(-75 * (1 - shale) * (1 - 0.25 * sweep), 1.0),
        "sonic": read(55.5 + 133 * porosity + 35 * shale + 3 * sweep, 0.8),
    }
    labels = {name: rock[name] for name in ("layer", "layer_class")}
    return {"depth": rock["depth"], **{name: curve.round(4) for name, curve in curves.items()}, **labels}
