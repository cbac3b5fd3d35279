"""What `water_cut` gives for each depth."""

from itertools import compress, product

from softsense.contract import Alarm, Output
from softsense_plugins.water_cut.formation import SWI_SOURCES

NON_RESERVOIR = "non-reservoir"
FLUID_CLASSES = ("oil", "oil-water", "water")
FLOODING_LEVELS = ("unflooded", "weak", "medium", "strong")
ENDS = ("", "_low", "_high")
_ASSUMPTIONS = ("curves", "swi", "matrix_density", "gr_limits")
ASSUMED = tuple(
    " ".join(compress(_ASSUMPTIONS, bits[::-1])) or "nothing" for bits in product((0, 1), repeat=4)
)


def fraction(name: str, description: str, interval: bool = False, partial: bool = False) -> Output:
    return Output(name, "fraction", description, interval, valid=(0, 1), learn=False, partial=partial)


def _one_of(name: str, classes: tuple[str, ...], partial: bool = False) -> Output:
    return Output(name, "", ", ".join(classes), classes=classes, partial=partial)


FLUID_CLASS = _one_of("fluid_class", (*FLUID_CLASSES, NON_RESERVOIR), partial=True)
FLOODING_LEVEL = _one_of("flooding_level", FLOODING_LEVELS)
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
    _one_of("swi_source", SWI_SOURCES),
    Output("assumed", "", "The typical values that the row rests on", classes=ASSUMED),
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
