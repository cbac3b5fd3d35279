"""Water cut at each depth of a well log."""

import numpy as np

from softsense.columns import EXTRAPOLATED, GOOD, Columns, Floats, Mask, Texts, classify
from softsense.contract import Z90, Input, Rows, Spec, Summary
from softsense_plugins.physics.relperm import fractional_flow, mobile_range, surface_water_cut
from softsense_plugins.physics.rock import within
from softsense_plugins.water_cut import outputs
from softsense_plugins.water_cut.core_model import CoreModel
from softsense_plugins.water_cut.formation import POROSITY_SOURCES, SWI_SOURCES, Formation
from softsense_plugins.water_cut.zone_sums import zone_outputs
from softsense_plugins.water_cut.zones import Zones

_BLOCK = 16384
"""Rows worked on at once: their temporaries stay in the processor's cache."""
_BAND = np.array([[0.0], [-Z90], [Z90]])

_SWI_SOURCES = np.array(SWI_SOURCES, dtype=object)
_QUALITIES = np.array(
    [
        GOOD,
        EXTRAPOLATED,
        "missing formation_temp",
        "missing shale_volume or gamma_ray",
        outputs.NON_RESERVOIR,
        "bulk_density too low: coal or a washout",
    ],
    dtype=object,
)
_ASSUMED = np.array(outputs.ASSUMED, dtype=object)


class WaterCut(CoreModel):
    """Saturations, relative permeability and water cut from well logs, by depth and by zone."""

    def spec(self) -> Spec:
        surface = [outputs.SURFACE_WATER_CUT] if self.oil_volume_factor else []
        return Spec(
            self._inputs(),
            (*outputs.OUTPUTS, *surface),
            (outputs.HIGH_WATER_CUT,),
            summary_name="zones",
            summary_outputs=zone_outputs(self),
        )

    def summary(self) -> Summary:
        return Zones(self)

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
            return self._block(rows)
        found: Columns = {}
        for start in range(0, rows.size, _BLOCK):
            block = slice(start, start + _BLOCK)
            for name, column in self._block(rows.take(block)).items():
                if not start:
                    found[name] = np.empty(rows.size, column.dtype)
                found[name][block] = column
        return found

    def _block(self, rows: Rows) -> Columns:
        rock = Formation(self, rows, self.fitted)
        flow, extrapolated = self._flow(rock)
        fluid_class = classify(flow["water_cut"], self.fluid_limits, outputs.FLUID_CLASSES)
        fluid_class[rock.non_reservoir] = outputs.NON_RESERVOIR
        return {
            **flow,
            **_with_interval("sw", within(rock.sw + _BAND * rock.sw_sigma)),
            "fluid_class": fluid_class,
            "flooding_level": classify(flow["water_cut"], self.flooding_limits, outputs.FLOODING_LEVELS),
            "swi": rock.swi,
            "porosity": rock.porosity,
            "permeability": rock.permeability,
            "shale_volume": rock.shale,
            "swi_source": _SWI_SOURCES.take(rock.swi_source),
            "assumed": self._assumed(rock),
            "quality": self._quality(rock, extrapolated),
        }

    def _flow(self, rock: Formation) -> tuple[Columns, Mask]:
        curves, sor = self.stated_curves
        shift = self.uncertainty.curves if self.states_curves else self.uncertainty.typical_curves
        extrapolated = rock.extrapolated
        if learnt := self.learnt_curves:
            curves, unlike_the_cores = learnt.of_rock(rock.swi, rock.porosity, rock.permeability)
            sor, shift = learnt.sor, self.uncertainty.learnt_curves
            extrapolated |= unlike_the_cores
        span = mobile_range(rock.swi, sor)
        s = (rock.sw - rock.swi) / span
        # Water cut rises with S, so the ends of S's interval give its own, however curved the relation is.
        variance = (rock.sw_sigma**2 + (rock.swi_sigma * (1 - within(s))) ** 2) / span**2 + shift**2
        krw, kro = curves(within(s + _BAND * np.sqrt(variance)))
        water_cut = fractional_flow(krw, kro, self.water_viscosity, self.oil_viscosity)
        water_cut += np.where(rock.non_reservoir, np.nan, 0.0)
        found = {"krw": krw[0], "kro": kro[0], **_with_interval("water_cut", water_cut)}
        if self.oil_volume_factor:
            surface = surface_water_cut(water_cut, self.oil_volume_factor, self.water_volume_factor)
            found |= _with_interval("surface_water_cut", surface)
        return found, extrapolated

    def _quality(self, rock: Formation, extrapolated: Mask) -> Texts:
        no_sw = np.isnan(rock.sw)
        no_shale = no_sw & np.isnan(rock.shale) & (self.sw_method != "archie")
        findings = (extrapolated, no_sw, no_shale, rock.non_reservoir, np.isnan(rock.porosity))
        code = np.zeros(len(no_sw), dtype=np.int64)
        for number, where in enumerate(findings, 1):
            code[where] = number
        return _QUALITIES.take(code)

    def _assumed(self, rock: Formation) -> Texts:
        given = self.model_fields_set
        code = 2 * rock.swi_is_typical + (not (self.states_curves or self.learnt_curves))
        if "matrix_density" not in given:
            code += 4 * (rock.porosity_source == POROSITY_SOURCES.index("density"))
        if not {"gr_clean", "gr_shale"} <= given:
            code += 8 * ((rock.shale_source > 0) & (rock.shale >= 0))
        found: Texts = _ASSUMED.take(code)
        return found


def _with_interval(name: str, band: Floats) -> Columns:
    return {name + end: values for end, values in zip(outputs.ENDS, band, strict=True)}
