"""What `water_cut` gives for each depth."""

from softsense.contract import Alarm, Output
from softsense_plugins.water_cut.formation import SWI_SOURCES

NON_RESERVOIR = "non-reservoir"
FLUID_CLASSES = ("oil", "oil-water", "water")
FLOODING_LEVELS = ("unflooded", "weak", "medium", "strong")
ENDS = ("", "_low", "_high")


def fraction(name: str, description: str, interval: bool = False, partial: bool = False) -> Output:
    return Output(name, "fraction", description, interval, valid=(0, 1), learn=False, partial=partial)


FLUID_CLASS = Output("fluid_class", "", ", ".join([*FLUID_CLASSES, NON_RESERVOIR]), text=True, partial=True)
FLOODING_LEVEL = Output("flooding_level", "", ", ".join(FLOODING_LEVELS), text=True)
SURFACE_WATER_CUT = fraction("surface_water_cut", "Water's share of the liquid in the tank", interval=True)

OUTPUTS = (
    fraction("water_cut", "Water's share of the flow, by volume in the reservoir", interval=True),
    FLUID_CLASS,
    FLOODING_LEVEL,
    fraction("sw", "Water saturation", interval=True, partial=True),
    fraction("swi", "Irreducible water saturation", partial=True),
    fraction("krw", "Relative permeability to water"),
    fraction("kro", "Relative permeability to oil"),
    fraction("porosity", "The porosity used", partial=True),
    Output("permeability", "mD", "The permeability used", learn=False, partial=True),
    fraction("shale_volume", "The shale volume used", partial=True),
    Output("swi_source", "", ", ".join(SWI_SOURCES), text=True),
    Output("assumed", "", "The typical values that the row rests on", text=True),
)

HIGH_WATER_CUT = Alarm(
    name="high_water_cut",
    signal="water_cut",
    above=0.8,
    deadband=0.05,
    thickness=2.0,
    priority="high",
    message="This reservoir would produce mostly water. Check the zone before perforating it.",
)
