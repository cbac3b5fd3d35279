"""From a row's inputs to the coal and the operating state, each value with its uncertainty."""

from functools import cache

import numpy as np

from softsense import Floats, Rows, Texts
from softsense.columns import EXTRAPOLATED, GOOD, Mask, present, texts
from softsense.signals.coal_report import AS_RECEIVED, CLOSURE
from softsense_plugins.boiler_efficiency.settings import Settings
from softsense_plugins.physics import coal as correlations
from softsense_plugins.physics.heat_loss import Coal, Operation

TYPICAL_SPREAD = {
    "fly_ash_carbon": 1.5,
    "bottom_ash_carbon": 4.0,
    "flue_co": 150.0,
    "humidity": 0.006,
    "sulfur": 1.0,
    "fly_ash_share": 6.0,
    "surface_loss": 0.2,
}
"""How far, as a standard deviation, a plant may be from each default."""
_NITROGEN_DAF = 1.5
_CORRELATION_SIGMA = 0.3
"""MJ/kg, of a heating value from the elements."""
_SHORT_SIGMAS = {"carbon": 1.3, "hydrogen": 0.25}
"""The errors in the elements that would match the short method's in its gas volumes."""
_HEATING_VALUES_DIFFER = 0.6
"""MJ/kg. Standards and rounding explain a tenth of this."""
_UNLIKE_ITS_ELEMENTS = 3.0
"""MJ/kg between a measured heating value and that of the measured elements: ten times the usual."""
_OVERLOAD = 1.25
_SOURCES = np.array(
    ["measured", "predicted elements", "predicted heating value", "predicted elements and heating value"],
    dtype=object,
)


class Readings:
    def __init__(self, settings: Settings, rows: Rows) -> None:
        self._settings, self._rows = settings, rows
        self.sigmas: dict[str, Floats | float] = dict(vars(settings.uncertainty))
        self.spreads: dict[str, Floats] = {}
        self._faults: list[tuple[Mask, str]] = []
        self._unusual = np.zeros(rows.size, dtype=bool)
        self._defaulted = np.zeros(rows.size, dtype=np.uint8)
        for name in ("fly_ash_share", "surface_loss"):
            if name not in settings.model_fields_set:
                self._mark_default(name)
        self.operation = self._operation()
        self.coal, self.gross_cv, self.coal_source = self._coal()

    def refuse(self, rows: Mask, reason: str) -> None:
        """A row keeps the first reason that it is given."""
        self._faults.append((rows, reason))

    @property
    def quality(self) -> Texts:
        quality = texts(self._rows.size, GOOD)
        for rows, reason in [(self._unusual, EXTRAPOLATED), *reversed(self._faults)]:
            if rows.any():
                quality[rows] = reason
        return quality

    @property
    def defaulted(self) -> Texts:
        names: Texts = _default_names()[self._defaulted]
        return names

    def _mark_default(self, name: str, rows: Mask | None = None) -> None:
        """Without `rows`, for all of them."""
        bit, sigma = np.uint8(1 << list(TYPICAL_SPREAD).index(name)), self.sigmas[name]
        wider = np.maximum(TYPICAL_SPREAD[name], sigma)
        self._defaulted |= bit if rows is None else rows * bit
        self.sigmas[name] = wider if rows is None else np.where(rows, wider, sigma)

    def _or_default(self, name: str) -> Floats:
        if name not in self._rows:
            self._mark_default(name)
            return np.full(self._rows.size, getattr(self._settings, name), dtype=np.float64)
        self._take_sigma(name)
        absent = np.isnan(self._rows[name])
        self._mark_default(name, absent)
        return np.where(absent, getattr(self._settings, name), self._rows[name])

    def _take_sigma(self, name: str) -> None:
        """A predicted input brings its own model's uncertainty."""
        if f"{name}:sigma" in self._rows:
            self.sigmas[name] = np.fmax(self._rows.sigma(name), self.sigmas[name])

    def _operation(self) -> Operation:
        settings, rows = self._settings, self._rows
        surface_loss = np.full(rows.size, settings.surface_loss, dtype=np.float64)
        if settings.rated_load:
            self.refuse(rows["load"] < settings.rated_load * settings.min_load / 100, "low load")
            self._unusual |= rows["load"] > settings.rated_load * _OVERLOAD
            # The casing loses the same heat at any load.
            turndown = settings.rated_load / rows["load"]
            surface_loss *= turndown
            self.sigmas["surface_loss"] = self.sigmas["surface_loss"] * turndown
        if "support_fuel" in rows:
            self.refuse(rows["support_fuel"] > 0, "start-up or support firing")
        flue_o2 = self._probes("flue_o2", settings.o2_probes, settings.o2_tolerance)
        flue_temp = self._probes("flue_temp", settings.flue_temp_probes, settings.flue_temp_tolerance)
        self.refuse(flue_o2 > settings.start_up_o2, "start-up or probe in air: flue_o2 is above start_up_o2")
        self.refuse(flue_temp <= rows["air_temp"], "impossible flue_temp: not above air_temp")
        optional = map(self._or_default, ("flue_co", "humidity", "fly_ash_carbon", "bottom_ash_carbon"))
        co, humidity, fly, bottom = optional
        state = Operation(flue_temp, rows["air_temp"], flue_o2, co, humidity, fly, bottom, surface_loss)
        for name, (least, most) in settings.usual_ranges.items():
            if name in rows or name in ("flue_temp", "flue_o2"):
                values = getattr(state, name)
                self._unusual |= (values < least) | (values > most)
        return state

    def _probes(self, name: str, probes: tuple[str, ...], tolerance: float) -> Floats:
        """The median of the probes that work. Three outvote one that has drifted; two cannot."""
        columns = [self._rows[probe] for probe in probes if probe in self._rows]
        if len(columns) == 1:
            return columns[0]
        ordered = np.sort(np.column_stack(columns), axis=1)
        count, each = sum(map(present, columns), np.zeros(1, dtype=np.int64)), np.arange(len(ordered))
        lower, upper = ordered[each, (count - 1) // 2], ordered[each, count // 2]
        self.refuse(upper - lower > tolerance, f"{name} probes disagree")
        self.spreads[f"{name}_spread"] = np.where(count > 1, ordered[each, count - 1] - ordered[:, 0], np.nan)
        self.sigmas[name] = np.hypot(self.sigmas[name], (upper - lower) / 4)
        median: Floats = (lower + upper) / 2
        return median

    def _coal(self) -> tuple[Coal, Floats, Texts]:
        rows = self._rows
        moisture, ash, sulfur = rows["moisture"], rows["ash"], self._or_default("sulfur")
        self.refuse(rows["basis"] != AS_RECEIVED, "missing moisture: efficiency needs the total, as fired")
        self.refuse(moisture + ash >= 95, "cannot close: moisture and ash leave nothing to burn")
        if self._settings.method == "short":
            return self._short_coal(sulfur)

        carbon, hydrogen = rows["carbon"], rows["hydrogen"]
        self._take_sigma("carbon")
        self._take_sigma("hydrogen")
        share = correlations.combustible_share(moisture, ash)
        nitrogen = np.where(np.isnan(rows["nitrogen"]), _NITROGEN_DAF * share, rows["nitrogen"])
        by_difference = 100 * share - carbon - hydrogen - nitrogen - sulfur
        guessed = rows.predicted("carbon") | rows.predicted("hydrogen")
        oxygen_measured = self._measured("oxygen")
        # A predicted oxygen belongs with the predicted carbon, not with a measured one.
        keep = oxygen_measured | (rows.predicted("oxygen") & rows.predicted("carbon"))
        oxygen = np.where(keep, rows["oxygen"], np.maximum(by_difference, 0))

        unknown = np.where(np.isnan(rows["sulfur"]), 5.0, 0.0) + np.where(
            self._measured("nitrogen"), 0.0, 1.0
        )
        slack = CLOSURE + unknown + 5 * guessed
        unclosed = np.abs(by_difference - oxygen) > slack
        unclosed |= oxygen > 40 * share
        reason = "cannot close: the elements with moisture and ash do not add up to 100 %"
        self.refuse(unclosed & ~rows.predicted("carbon"), reason)

        latent = correlations.latent_heat(hydrogen, moisture)
        from_elements = (
            correlations.channiwala_parikh(carbon, hydrogen, nitrogen, oxygen, sulfur, ash) - latent
        )
        net_cv, gross_cv, estimated = self._heating_values(latent, from_elements, ~guessed)
        self._unusual |= ~guessed & (np.abs(net_cv - from_elements) > _UNLIKE_ITS_ELEMENTS)
        coal = Coal(carbon, hydrogen, nitrogen, oxygen, sulfur, moisture, ash, net_cv)
        return coal, gross_cv, _SOURCES[guessed + 2 * estimated]

    def _short_coal(self, sulfur: Floats) -> tuple[Coal, Floats, Texts]:
        rows = self._rows
        moisture, ash, volatile = rows["moisture"], rows["ash"], rows["volatile_matter"]
        # Seyler's hydrogen wants the net value; from a gross one, a second pass is within 0.01 points.
        gross_only = self._measured("gross_cv") & ~self._measured("net_cv") | np.isnan(rows["net_cv"])
        hydrogen = 5 * correlations.combustible_share(moisture, ash)
        for _ in range(2):
            net = np.where(
                gross_only, rows["gross_cv"] - correlations.latent_heat(hydrogen, moisture), rows["net_cv"]
            )
            hydrogen = np.maximum(correlations.seyler_hydrogen(moisture, ash, volatile, net), 0)
        self.sigmas |= _SHORT_SIGMAS
        unknown = np.full(rows.size, np.nan)
        net_cv, gross_cv, estimated = self._heating_values(
            correlations.latent_heat(hydrogen, moisture), net, np.False_
        )
        source = np.array(["short method", "short method and predicted heating value"], dtype=object)
        coal = Coal(unknown, hydrogen, unknown, unknown, sulfur, moisture, ash, net_cv)
        return coal, gross_cv, source[estimated.astype(np.int8)]

    def _measured(self, name: str) -> Mask:
        return present(self._rows[name]) & ~self._rows.predicted(name)

    def _heating_values(
        self, latent: Floats, fallback: Floats, prefer_fallback: Mask | np.bool_
    ) -> tuple[Floats, Floats, Mask]:
        """Net, gross, and where neither was measured. Either measured value beats any estimate."""
        rows = self._rows
        net, gross = rows["net_cv"], rows["gross_cv"]
        has_net, has_gross = self._measured("net_cv"), self._measured("gross_cv")
        estimated = ~(has_net | has_gross)
        differ = has_net & has_gross & (np.abs(gross - latent - net) > _HEATING_VALUES_DIFFER)
        self.refuse(differ, "gross_cv and net_cv disagree")
        if estimated.any():
            modelled = estimated & present(net) & ~prefer_fallback
            estimate_sigma = np.fmax(np.where(modelled, rows.sigma("net_cv"), np.nan), _CORRELATION_SIGMA)
            self.sigmas["net_cv"] = np.where(estimated, estimate_sigma, self.sigmas["net_cv"])
            net = np.where(estimated & ~modelled, fallback, net)
        net = np.where(has_gross & ~has_net, gross - latent, net)
        self.refuse(~(net > 1), "impossible net_cv")
        return net, np.where(has_gross, gross, net + latent), estimated


@cache
def _default_names() -> Texts:
    names = [
        " ".join(name for bit, name in enumerate(TYPICAL_SPREAD) if code >> bit & 1) or "none"
        for code in range(1 << len(TYPICAL_SPREAD))
    ]
    return np.array(names, dtype=object)
