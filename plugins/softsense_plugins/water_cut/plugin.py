"""Water cut at each depth of a well log."""

from itertools import compress, product

import numpy as np

from softsense.columns import EXTRAPOLATED, GOOD, Columns, Floats, classify
from softsense.contract import Z90, Alarm, Input, Output, Rows, Spec
from softsense_plugins.physics.relperm import fractional_flow, mobile_range, surface_water_cut
from softsense_plugins.physics.rock import within
from softsense_plugins.water_cut.formation import POROSITY_SOURCES, SWI_SOURCES, Formation
from softsense_plugins.water_cut.settings import Settings

NON_RESERVOIR = "non-reservoir"
FLUID_CLASSES = ("oil", "oil-water", "water")
FLOODING_LEVELS = ("unflooded", "weak", "medium", "strong")

_BLOCK = 16384
"""Rows worked on at once: their temporaries stay in the processor's cache."""
_BAND = np.array([[0.0], [-Z90], [Z90]])
_ENDS = ("", "_low", "_high")

_QUALITIES = (
    GOOD,
    EXTRAPOLATED,
    "missing shale_volume or gamma_ray",
    "missing formation_temp",
    NON_RESERVOIR,
    "bulk_density too low: coal or a washout",
)
_ASSUMPTIONS = ("curves", "swi", "matrix_density", "gr_limits")
_WORDS = {
    "quality": _QUALITIES,
    "swi_source": SWI_SOURCES,
    "assumed": [
        " ".join(compress(_ASSUMPTIONS, flags[::-1])) or "nothing"
        for flags in product((False, True), repeat=len(_ASSUMPTIONS))
    ],
}
_TEXTS = {name: np.array(words, dtype=object) for name, words in _WORDS.items()}


def _fraction(name: str, description: str, interval: bool = False, partial: bool = False) -> Output:
    return Output(name, "fraction", description, interval, valid=(0, 1), learn=False, partial=partial)


_OUTPUTS = (
    _fraction("water_cut", "Water's share of the flow, by volume in the reservoir", interval=True),
    Output("fluid_class", "", "oil, oil-water, water or non-reservoir", text=True, partial=True),
    Output("flooding_level", "", "unflooded, weak, medium or strong", text=True),
    _fraction("sw", "Water saturation", interval=True, partial=True),
    _fraction("swi", "Irreducible water saturation", partial=True),
    _fraction("krw", "Relative permeability to water"),
    _fraction("kro", "Relative permeability to oil"),
    _fraction("porosity", "The porosity used", partial=True),
    Output("permeability", "mD", "The permeability used", learn=False, partial=True),
    _fraction("shale_volume", "The shale volume used", partial=True),
    Output("swi_source", "", ", ".join(SWI_SOURCES), text=True),
    Output("assumed", "", "The typical values that the row rests on", text=True),
)
_SURFACE = _fraction("surface_water_cut", "Water's share of the liquid in the tank", interval=True)
_HIGH_WATER_CUT = Alarm(
    name="high_water_cut",
    signal="water_cut",
    above=0.8,
    deadband=0.05,
    thickness=2.0,
    priority="high",
    message="This reservoir would produce mostly water. Check the zone before perforating it.",
)


class WaterCut(Settings):
    """Saturations, relative permeability and water cut from well logs, by depth and by zone."""

    def spec(self) -> Spec:
        outputs = (*_OUTPUTS, _SURFACE) if self.oil_volume_factor else _OUTPUTS
        return Spec(self._inputs(), outputs, (_HIGH_WATER_CUT,))

    def _inputs(self) -> tuple[Input, ...]:
        saturation = [Input("sw")]
        if self.rw is not None:
            saturation = [Input(name, either="saturation") for name in ("resistivity", "sw")]
        porosity = [Input(name, either="porosity") for name in ("porosity", "nmr_porosity", "bulk_density")]
        others = ["permeability", "swi", "nmr_bound_fluid", "nmr_free_fluid", "shale_volume", "gamma_ray"]
        if self.rw_temp is not None:
            others.append("formation_temp")
        return (*saturation, *porosity, *(Input(name, optional=True) for name in others))

    def predict(self, rows: Rows) -> Columns:
        if rows.size <= _BLOCK:
            found = self._block(rows)
        else:
            found = {}
            for start in range(0, rows.size, _BLOCK):
                block = slice(start, start + _BLOCK)
                for name, column in self._block(rows.take(block)).items():
                    if not start:
                        found[name] = np.empty(rows.size, column.dtype)
                    found[name][block] = column
        return found

    def _block(self, rows: Rows) -> Columns:
        rock = Formation(self, rows, lambda *_: None)
        flow = self._flow(rock)
        water_cut = flow["water_cut"]
        fluid_class = classify(water_cut, self.fluid_limits, FLUID_CLASSES)
        fluid_class[rock.non_reservoir] = NON_RESERVOIR
        codes = {
            "quality": self._quality(rock),
            "swi_source": rock.swi_source,
            "assumed": self._assumed(rock),
        }
        return {
            **flow,
            **_with_interval("sw", within(rock.sw + _BAND * rock.sw_sigma)),
            **{name: _TEXTS[name].take(code) for name, code in codes.items()},
            "fluid_class": fluid_class,
            "flooding_level": classify(water_cut, self.flooding_limits, FLOODING_LEVELS),
            "swi": rock.swi,
            "porosity": rock.porosity,
            "permeability": rock.permeability,
            "shale_volume": rock.shale,
        }

    def _flow(self, rock: Formation) -> Columns:
        curves, sor = self.stated_curves
        span = mobile_range(rock.swi, sor)
        s = (rock.sw - rock.swi) / span
        # Water cut rises with S, so the ends of S's interval give its own, however curved the relation is.
        shift = self.uncertainty.curves if self.states_curves else self.uncertainty.typical_curves
        variance = (rock.sw_sigma**2 + (rock.swi_sigma * (1 - within(s))) ** 2) / span**2 + shift**2
        krw, kro = curves(within(s + _BAND * np.sqrt(variance)))
        water_cut = fractional_flow(krw, kro, self.water_viscosity, self.oil_viscosity)
        water_cut += np.where(rock.non_reservoir, np.nan, 0.0)
        found = {"krw": krw[0], "kro": kro[0], **_with_interval("water_cut", water_cut)}
        if self.oil_volume_factor:
            surface = surface_water_cut(water_cut, self.oil_volume_factor, self.water_volume_factor)
            found |= _with_interval("surface_water_cut", surface)
        return found

    def _quality(self, rock: Formation) -> Floats:
        no_sw = np.isnan(rock.sw)
        no_shale = no_sw & np.isnan(rock.shale) & (self.sw_method != "archie")
        code = np.zeros(len(no_sw), dtype=np.int64)
        findings = (
            rock.extrapolated,
            no_shale,
            no_sw & ~no_shale,
            rock.non_reservoir,
            np.isnan(rock.porosity),
        )
        for number, where in enumerate(findings, 1):
            code[where] = number
        return code

    def _assumed(self, rock: Formation) -> Floats:
        given = self.model_fields_set
        code = 2 * (rock.swi_source > SWI_SOURCES.index("fitted")) + (not self.states_curves)
        if "matrix_density" not in given:
            code += 4 * (rock.porosity_source == POROSITY_SOURCES.index("density"))
        if not {"gr_clean", "gr_shale"} <= given:
            code += 8 * ((rock.shale_source > 0) & (rock.shale >= 0))
        return code


def _with_interval(name: str, band: Floats) -> Columns:
    return {name + end: values for end, values in zip(_ENDS, band, strict=True)}
