"""Which curves share a track of a log plot, with the trade's scales and colours."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import cycle
from math import ceil, floor, log10

import numpy as np

from softsense.columns import KEYS, Columns, Floats, present
from softsense.signals import GLOSSARY

WATER, OIL, SAND = "#1565c0", "#1b8a3a", "#f2d14b"
_MOST_OTHER_TRACKS = 8
_OFF_SCALE = 0.5
"""A scale is widened when more than this per cent of a curve would run off either side."""


@dataclass(frozen=True)
class Curve:
    name: str
    label: str
    unit: str
    scale: tuple[float, float]
    """At the track's left and right edges."""
    colour: str
    dash: str = "solid"
    logarithmic: bool = False
    fixed: bool = False


def _fraction(name: str, label: str, scale: tuple[float, float], colour: str, dash: str = "solid") -> Curve:
    return Curve(name, label, "v/v", scale, colour, dash, fixed=max(scale) == 1)


_TRACKS = (
    (
        Curve("gamma_ray", "GR", "gAPI", (0, 150), OIL),
        Curve("sp", "SP", "mV", (-80, 20), WATER, "dash"),
        _fraction("shale_volume", "Vsh", (0, 1), "#a1887f"),
    ),
    (
        Curve("resistivity", "R deep", "Ω·m", (0.2, 2000), "#c62828", logarithmic=True),
        Curve("shallow_resistivity", "R shallow", "Ω·m", (0.2, 2000), WATER, "dot", logarithmic=True),
    ),
    (
        # The limestone-compatible pair of scales: widening one would make their crossover meaningless.
        Curve("bulk_density", "RHOB", "g/cm³", (1.95, 2.95), "#c62828", fixed=True),
        Curve("neutron_porosity", "NPHI", "v/v", (0.45, -0.15), WATER, "dot", fixed=True),
        Curve("sonic", "DT", "µs/ft", (140, 40), "#7b1fa2"),
    ),
    (
        _fraction("porosity", "Porosity", (0.4, 0), "#212121"),
        _fraction("nmr_porosity", "NMR porosity", (0.4, 0), "#ef6c00", "dot"),
        _fraction("nmr_bound_fluid", "Bound fluid", (0.4, 0), "#8d6e63"),
        _fraction("nmr_free_fluid", "Free fluid", (0.4, 0), "#00838f"),
    ),
    (Curve("permeability", "k", "mD", (0.01, 10_000), "#ad1457", logarithmic=True, fixed=True),),
    (_fraction("sw", "Sw", (1, 0), WATER), _fraction("swi", "Swi", (1, 0), "#8d6e63")),
    (
        Curve("krw", "krw", "", (0, 1), WATER, fixed=True),
        Curve("kro", "kro", "", (0, 1), OIL, fixed=True),
    ),
    (
        _fraction("water_cut", "Water cut", (0, 1), WATER),
        _fraction("surface_water_cut", "At surface", (0, 1), "#00838f", "dot"),
    ),
)
_CLASS_COLOURS = {
    **dict.fromkeys(("oil", "unflooded"), OIL),
    **dict.fromkeys(("water", "strong"), WATER),
    **dict.fromkeys(("oil-water", "medium"), "#4dc3c9"),
    **dict.fromkeys(("non-reservoir", "shale"), "#b8b8b0"),
    "pay zone": "#b5e0c0",
    "wet zone": "#dbe8f8",
    "zone": "#ffe0c2",
    "weak": "#a5d66f",
    "sandstone": SAND,
    "shaly_sandstone": "#d99a4e",
    "limestone": "#80b7f0",
}
_OTHER_COLOURS = ("#e69f00", "#cc79a7", "#009e73", "#d55e00", "#56b4e9", "#7e57c2", "#795548", "#0072b2")


def tracks_for(rows: Columns, units: Mapping[str, str]) -> list[list[Curve]]:
    """The usual tracks that have data, then one for each other curve."""
    drawn = [name for name in measures(rows) if np.isfinite(rows[name]).any()]
    tracks = [[curve for curve in track if curve.name in drawn] for track in _TRACKS]
    usual = {curve.name for track in tracks for curve in track}
    others = [name for name in drawn if name not in usual][:_MOST_OTHER_TRACKS]
    fitted = [_fitted(track, rows) for track in tracks if track]
    return fitted + [
        [Curve(name, name, unit_of(name, units), _round_range(rows[name]), "#37474f")] for name in others
    ]


def measures(rows: Columns) -> list[str]:
    """The columns of numbers, less the keys, side channels and ends of intervals."""
    ends = {name + end for name in rows for end in ("_low", "_high")}
    numbers = (name for name, column in rows.items() if column.dtype.kind == "f")
    return [name for name in numbers if name not in KEYS and name not in ends and ":" not in name]


def unit_of(name: str, units: Mapping[str, str]) -> str:
    return units.get(name) or (GLOSSARY[name].unit if name in GLOSSARY else "")


def class_colours(names: Iterable[str]) -> dict[str, str]:
    spare = cycle(_OTHER_COLOURS)
    return {name: _CLASS_COLOURS.get(name) or next(spare) for name in sorted(names)}


def _fitted(track: list[Curve], rows: Columns) -> list[Curve]:
    """Curves on one scale are widened together."""
    fitted = []
    for curve in track:
        values = np.concatenate([rows[other.name] for other in track if other.scale == curve.scale])
        values = values[np.isfinite(values) & (values > 0 if curve.logarithmic else present(values))]
        # Density is tied to the neutron's scale only when there is a neutron.
        alone = curve.name == "bulk_density" and all(other.name != "neutron_porosity" for other in track)
        stays = (curve.fixed and not alone) or not len(values)
        fitted.append(curve if stays else replace(curve, scale=_widened(curve, values)))
    return fitted


def _widened(curve: Curve, values: Floats) -> tuple[float, float]:
    """By whole decades, or by halves of the usual span."""
    low, high = sorted(curve.scale)
    least, most = np.percentile(values, [_OFF_SCALE, 100 - _OFF_SCALE])
    if curve.logarithmic:
        low /= 10 ** min(max(ceil(log10(low / least)), 0), 2)
        high *= 10 ** max(ceil(log10(most / high)), 0)
    else:
        half = (high - low) / 2
        low -= half * max(ceil((low - least) / half), 0)
        high += half * max(ceil((most - high) / half), 0)
    return (low, high) if curve.scale[0] < curve.scale[1] else (high, low)


def _round_range(values: Floats) -> tuple[float, float]:
    known = values[np.isfinite(values)]
    least, most = float(known.min()), float(known.max())
    if least == most:
        return least - 1, most + 1
    step = 10.0 ** floor(log10(most / 2 - least / 2))
    return floor(least / step) * step, ceil(most / step) * step
