"""What is summed over a zone, and the zone table that follows from the sums."""

import numpy as np

from softsense.columns import EXTRAPOLATED, GOOD, Columns, Floats, classify
from softsense.contract import Output, Rows
from softsense_plugins.physics.relperm import surface_water_cut
from softsense_plugins.water_cut.outputs import (
    ENDS,
    FLOODING_LEVEL,
    FLOODING_LEVELS,
    FLUID_CLASS,
    FLUID_CLASSES,
    NON_RESERVOIR,
    SURFACE_WATER_CUT,
    fraction,
)
from softsense_plugins.water_cut.settings import Settings

WELL_COVERED = 0.9
"""A zone with answers, or trustworthy ones, over less than this share of it is `extrapolated`."""

_SUMS = (
    *("logged", "net", "extrapolated", "pores", "water", "bound", "kh", "cut", "kh_cut", "flow"),
    *(f"water_flow{end}" for end in ENDS),
)
_LEAST_PERMEABILITY = 1e-9
_QUALITIES = np.array([GOOD, EXTRAPOLATED, NON_RESERVOIR, "no usable log"], dtype=object)


def zone_outputs(settings: Settings) -> tuple[Output, ...]:
    tested = (
        fraction("tested_water_cut", "The well test's water cut, by volume at the surface"),
        Output("water_cut_error", "fraction", "Predicted less tested, both at the surface"),
    )
    return (
        Output("zone", "", "pay, wet, or the name of a perforation or test", text=True),
        Output("top", "m"),
        Output("bottom", "m"),
        Output("gross_thickness", "m"),
        Output("net_thickness", "m", "Of reservoir"),
        fraction("water_cut", "Weighted by flow capacity and the fluids' mobility", interval=True),
        *([SURFACE_WATER_CUT] if settings.oil_volume_factor else []),
        fraction("water_cut_kh", "Weighted by flow capacity alone"),
        fraction("water_cut_mean", "The plain mean over net thickness"),
        *(tested if settings.well_tests else ()),
        FLUID_CLASS,
        FLOODING_LEVEL,
        fraction("porosity", "Weighted by thickness"),
        fraction("sw", "Weighted by pore volume"),
        fraction("swi", "Weighted by pore volume"),
        Output("permeability", "mD", "Weighted by thickness"),
        Output("flow_capacity", "mD.m", "Permeability times thickness"),
    )


def per_metre(rows: Rows, settings: Settings) -> Floats:
    """What a metre of each row adds to each sum: a row of the result for each of them."""
    cut, porosity = rows["water_cut"], rows["porosity"]
    net = ~np.isnan(cut)
    logged, extrapolated = net.copy(), net.copy()
    logged[~net] = rows["quality"][~net] == NON_RESERVOIR
    extrapolated[net] = rows["quality"][net] == EXTRAPOLATED
    k = np.maximum(rows["permeability"], _LEAST_PERMEABILITY)
    flow = k * (rows["krw"] / settings.water_viscosity + rows["kro"] / settings.oil_viscosity)
    volumes = (porosity, porosity * rows["sw"], porosity * rows["swi"])
    water_flows = (flow * rows[f"water_cut{end}"] for end in ENDS)
    terms = np.array([logged, net, extrapolated, *volumes, k, cut, k * cut, flow, *water_flows])
    np.copyto(terms[1:], 0.0, where=~net)
    return terms


def net_thickness(sums: Floats) -> Floats:
    found: Floats = sums[:, _SUMS.index("net")]
    return found


def zone_table(zones: Columns, settings: Settings) -> Columns:
    """From zones with `sums` (a row each), `whole` (the thickness meant to be logged) and `tested`."""
    total = dict(zip(_SUMS, zones["sums"].T, strict=True))
    net = total["net"]
    with np.errstate(invalid="ignore"):
        found = {f"water_cut{end}": total[f"water_flow{end}"] / total["flow"] for end in ENDS}
        found |= {
            "net_thickness": net,
            "water_cut_kh": total["kh_cut"] / total["kh"],
            "water_cut_mean": total["cut"] / net,
            "porosity": total["pores"] / net,
            "sw": total["water"] / total["pores"],
            "swi": total["bound"] / total["pores"],
            "permeability": total["kh"] / net,
            "flow_capacity": total["kh"],
        }
    factors = settings.oil_volume_factor or 1.0, settings.water_volume_factor
    found |= {f"surface_water_cut{e}": surface_water_cut(found[f"water_cut{e}"], *factors) for e in ENDS}
    found["tested_water_cut"] = zones["tested"]
    found["water_cut_error"] = found["surface_water_cut"] - zones["tested"]
    found["flooding_level"] = classify(found["water_cut"], settings.flooding_limits, FLOODING_LEVELS)
    found["fluid_class"] = classify(found["water_cut"], settings.fluid_limits, FLUID_CLASSES)
    found["fluid_class"][(net == 0) & (total["logged"] > 0)] = NON_RESERVOIR
    doubtful = total["logged"] < WELL_COVERED * zones["whole"]
    doubtful |= total["extrapolated"] > (1 - WELL_COVERED) * net
    quality = _QUALITIES[np.select([total["logged"] == 0, net == 0, doubtful], [3, 2, 1])]
    found |= zones
    table = {name: found[name] for output in zone_outputs(settings) for name in output.columns}
    return table | {"quality": quality, "time": zones["time"]}
