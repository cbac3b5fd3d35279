"""The curves that `water_cut` would use for one rock."""

import numpy as np

from softsense.errors import SoftsenseError
from softsense_plugins.physics.relperm import RockCurves, mobile_range
from softsense_plugins.physics.swof import read_swof
from softsense_plugins.water_cut.core_model import CoreModel


def curves_of_rock(
    plugin: CoreModel, swi: float | None, porosity: float | None, permeability: float | None
) -> tuple[RockCurves, bool]:
    """The curves, and whether a model had to extrapolate for them."""
    swi = plugin.swi if swi is None else swi
    if swi is None and plugin.swof:
        swi = read_swof(plugin.swof, plugin.swof_table).swi
    if swi is None:
        raise SoftsenseError("A table starts at the rock's irreducible water: give it with --swi.")
    (curves, sor), unlike = plugin.stated_curves, False
    if learnt := plugin.learnt_curves:
        if porosity is None or permeability is None:
            raise SoftsenseError("A model's curves depend on the rock: give --porosity and --permeability.")
        curves, outside = learnt.of_rock(*np.array([[swi], [porosity], [permeability]]))
        sor, unlike = learnt.sor, bool(outside[0])
    return RockCurves(curves, swi, 1 - swi - float(mobile_range(np.array(swi), sor))), unlike
