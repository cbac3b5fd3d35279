"""The rock at each depth. Every property comes from the first of its sources that has a value there."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from softsense.columns import Floats, Ints, Mask
from softsense.contract import Rows
from softsense.signals import GLOSSARY
from softsense_plugins.physics import rock, saturation
from softsense_plugins.physics.rock import within
from softsense_plugins.water_cut.settings import Settings

SWI_SOURCES = ("log", "nmr", "setting", "fitted", "correlation", "buckles")
_FITTED_SWI = SWI_SOURCES.index("fitted")
POROSITY_SOURCES = ("log", "nmr", "density")

LOOSEST_ROCK = 0.5
"""A density porosity above this is coal or a washed-out hole, which would pass for excellent pay."""
_PLAINLY_OIL = 0.5
"""Rock with less water than this is not tight, whatever a correlation or a bad curve says of its Swi."""
_TRACE = 1e-6
"""Stands in for a porosity or permeability of zero, which shale is often given."""

Source: TypeAlias = Floats | float | None


class Estimate(NamedTuple):
    value: Floats
    sigma: Floats
    extrapolated: Mask


Fitted: TypeAlias = Callable[[str, Floats, Floats], Estimate | None]
"""A trained model's estimate of the named property, from porosity and permeability."""


def first_known(size: int, sources: Iterable[Source]) -> tuple[Floats, Ints]:
    """Each row's first value, and the number of its source. Sources that are not needed are not read."""
    values, origin = np.full(size, np.nan), np.zeros(size, dtype=np.int64)
    missing: Mask | bool = True
    for number, source in enumerate(sources):
        if source is not None:
            np.copyto(values, source, where=missing)
            np.copyto(origin, number, where=missing)
            missing = np.isnan(values)
            if not missing.any():
                break
    return values, origin


@dataclass
class Formation:
    """Reads one block of rows. A property is blank where none of its sources has a value."""

    settings: Settings
    rows: Rows
    fitted: Fitted

    def __post_init__(self) -> None:
        settings, size = self.settings, self.rows.size
        self.porosity, self.porosity_source = first_known(size, self._porosities())
        self.pores = np.maximum(self.porosity, _TRACE)
        self.shale, self.shale_source = first_known(size, self._shale_volumes())
        self.shale_or_none = np.fmax(self.shale, 0)
        self._nmr_swi = self._swi_from_nmr()
        self._fitted_permeability: Estimate | None = None
        self._fitted_swi: Estimate | None = None

        known, self._permeability_source = first_known(size, self._permeabilities())
        swi, self.swi_source = first_known(size, self._swis(np.maximum(known, _TRACE)))
        self.swi = within(swi, *GLOSSARY["swi"].valid)
        self.permeability = first_known(size, self._completed(known))[0]

        self.sw, self.sw_sigma = self._saturation()
        self.non_reservoir = (
            (self.porosity < settings.min_porosity)
            | (self.shale > settings.max_shale_volume)
            | (self.rows.columns.get("permeability", np.inf) < settings.min_permeability)
            | ((self.swi > settings.max_swi) & ~(self.sw < _PLAINLY_OIL))
        )

    @property
    def swi_sigma(self) -> Floats:
        errors = self.settings.uncertainty
        sigma = np.where(self.swi_source < _FITTED_SWI, errors.swi, errors.correlated_swi)
        if self._fitted_swi:
            # With permeability itself estimated, the fit is no better than a correlation.
            fitted = (self.swi_source == _FITTED_SWI) & (self._permeability_source == 0)
            np.copyto(sigma, self._fitted_swi.sigma, where=fitted)
        return sigma

    @property
    def swi_is_typical(self) -> Mask:
        return self.swi_source > _FITTED_SWI

    @property
    def extrapolated(self) -> Mask:
        """Where a trained model was asked about rock unlike its cores."""
        found = np.zeros(self.rows.size, dtype=bool)
        if self._fitted_swi:
            found |= self._fitted_swi.extrapolated & (self.swi_source == _FITTED_SWI)
        if self._fitted_permeability:
            found |= self._fitted_permeability.extrapolated & (self._permeability_source == 2)
        return found

    def _porosities(self) -> Iterator[Source]:
        logs = self.rows.columns
        yield logs.get("porosity")
        yield logs.get("nmr_porosity")
        if "bulk_density" in logs:
            settings = self.settings
            found = rock.density_porosity(
                logs["bulk_density"], settings.matrix_density, settings.fluid_density
            )
            yield np.where(found > LOOSEST_ROCK, np.nan, found)

    def _shale_volumes(self) -> Iterator[Source]:
        logs = self.rows.columns
        yield logs.get("shale_volume")
        if "gamma_ray" in logs:
            yield rock.gamma_ray_index(logs["gamma_ray"], self.settings.gr_clean, self.settings.gr_shale)

    def _swi_from_nmr(self) -> Floats | None:
        rows = self.rows
        if "nmr_bound_fluid" not in rows and "nmr_free_fluid" not in rows:
            return None
        bound, free = rows["nmr_bound_fluid"], rows["nmr_free_fluid"]
        total = first_known(rows.size, (rows["nmr_porosity"], bound + free, self.pores))[0]
        swi = first_known(rows.size, (bound, total - free))[0] / total
        return np.where(swi > 0, np.minimum(swi, 1), np.nan)

    def _permeabilities(self) -> Iterator[Source]:
        yield self.rows.columns.get("permeability")
        yield None if self._nmr_swi is None else self._correlated_permeability(self._nmr_swi)
        self._fitted_permeability = self.fitted("permeability", self.pores, self.rows["permeability"])
        yield self._fitted_permeability.value if self._fitted_permeability else None

    def _completed(self, permeability: Floats) -> Iterator[Source]:
        yield permeability
        yield self._correlated_permeability(self.swi)

    def _correlated_permeability(self, swi: Floats) -> Floats:
        if self.settings.correlation == "timur":
            return rock.timur_permeability(self.pores, swi)
        return rock.coates_permeability(self.pores, swi, self.settings.coates_constant)

    def _swis(self, permeability: Floats) -> Iterator[Source]:
        settings = self.settings
        yield self.rows.columns.get("swi")
        yield self._nmr_swi
        yield settings.swi
        self._fitted_swi = self.fitted("swi", self.pores, permeability)
        yield self._fitted_swi.value if self._fitted_swi else None
        if settings.correlation == "timur":
            yield rock.timur_swi(self.pores, permeability)
        else:
            yield rock.coates_swi(self.pores, permeability, settings.coates_constant)
        yield rock.buckles_swi(self.pores, self.shale_or_none, settings.bulk_volume_water)

    def _temperatures(self) -> Iterator[Source]:
        settings = self.settings
        yield self.rows.columns.get("formation_temp")
        yield settings.formation_temp
        if settings.temp_gradient is not None:
            yield settings.surface_temp + settings.temp_gradient * np.maximum(self.rows["depth"], 0)

    def _saturation(self) -> tuple[Floats, Floats]:
        """Sw, not capped at 1, and its standard deviation."""
        settings, errors, rows = self.settings, self.settings.uncertainty, self.rows
        if settings.rw is None or "resistivity" not in rows:
            return rows["sw"], np.full(rows.size, errors.sw)
        rw: Floats | float = settings.rw
        if settings.rw_temp is not None:
            rw = saturation.arps(
                settings.rw, settings.rw_temp, first_known(rows.size, self._temperatures())[0]
            )
        r0 = saturation.wet_resistivity(self.pores, rw, settings.a * settings.b, settings.m)
        if settings.sw_method == "archie" or settings.rsh is None:
            sw = saturation.archie(rows["resistivity"], r0, settings.n)
        else:
            method = saturation.indonesia if settings.sw_method == "indonesia" else saturation.simandoux
            sw = method(rows["resistivity"], r0, settings.n, self.shale, settings.rsh)
        # From n·ln Sw = ln(a·b·Rw/Rt) - m·ln φ, to first order.
        variance = (settings.m * errors.porosity / self.pores) ** 2 + errors.resistivity**2
        variance += (errors.m * np.log(self.pores)) ** 2 + (errors.n * np.log(sw)) ** 2
        sigma = np.sqrt(variance) * sw / settings.n
        if "sw" in rows:
            unknown = np.isnan(sw)
            np.copyto(sw, rows["sw"], where=unknown)
            np.copyto(sigma, errors.sw, where=unknown)
        return sw, sigma
