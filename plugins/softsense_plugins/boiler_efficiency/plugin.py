"""Declares the inputs, and turns a heat balance into outputs."""

import numpy as np

from softsense import Alarm, Columns, Floats, Input, Output, Rows, Spec
from softsense.contract import Z90
from softsense.signals import GLOSSARY
from softsense.signals.coal_report import LATENT_HEAT
from softsense_plugins.boiler_efficiency.readings import Readings
from softsense_plugins.boiler_efficiency.settings import Settings, along
from softsense_plugins.physics.coal import WATER_PER_HYDROGEN, combustible_share
from softsense_plugins.physics.heat_loss import (
    Boiler,
    Coal,
    HeatBalance,
    Operation,
    ShortMethod,
    propagate,
    short_air_factor,
)

_LOSSES = {
    "dry_gas": "Heat in the dry flue gas",
    "fuel_water": "Sensible heat in the water from the coal's moisture and hydrogen",
    "air_moisture": "Heat in the air's moisture",
    "co": "Unburnt carbon monoxide",
    "unburnt": "Unburnt carbon in the ash",
    "ash_heat": "Heat in the ash",
    "surface": "Radiation and convection from the casing",
}
_LEAST_EFFICIENCY = 20.0
_EFFICIENCIES = (10.0, 110.0)
_GJ_PER_MWH = 3.6


class BoilerEfficiency(Settings):
    """Boiler efficiency by heat losses, with every loss, its interval and the gap to a target."""

    def spec(self) -> Spec:
        uses = ("heating_value",) if self.method == "short" else ("coal_elements", "heating_value")
        return Spec((*self._tags(), *self._coal_inputs()), self._outputs(), self._alarms(), uses)

    def _tags(self) -> tuple[Input, ...]:
        probes = tuple(
            Input(
                probe,
                GLOSSARY[name].unit,
                GLOSSARY[name].valid,
                either=name,
                kind="tag",
                hold=self.hold_of(name, probe),
                average=self.smoothing,
                frozen_after=self.frozen_after or None,
            )
            for name, probes in (("flue_temp", self.flue_temp_probes), ("flue_o2", self.o2_probes))
            for probe in probes
        )
        curves = [self.target_efficiency or (), *self.operating_targets.values()]
        optional = ["flue_co", "humidity", "fly_ash_carbon", "bottom_ash_carbon", "support_fuel"]
        optional += ["coal_flow"] * (self.fuel_price is not None)
        optional += ["load"] * (not self.rated_load and any(len(curve) > 1 for curve in curves))
        required = ("air_temp", "load") if self.rated_load else ("air_temp",)
        others = (
            Input(name, optional=name in optional, hold=self.hold_of(name)) for name in (*required, *optional)
        )
        return (*probes, *others)

    def _coal_inputs(self) -> tuple[Input, ...]:
        short = self.method == "short"
        required = ("moisture", "ash", *(("volatile_matter",) if short else ("carbon", "hydrogen")))
        optional = ("sulfur", "net_cv", "gross_cv", *(() if short else ("nitrogen", "oxygen")))
        return tuple(
            Input(
                name,
                optional=name in optional,
                hold=self.coal_hold,
                delay=self.bunker_delay,
                measured=name == "gross_cv",
            )
            for name in required + optional
        )

    def _outputs(self) -> tuple[Output, ...]:
        losses = _LOSSES | ({"latent": "Evaporating the coal's water"} if self.loss_basis == "gross" else {})
        outputs = [
            Output(
                "efficiency", "%", "On the net heating value", interval=True, valid=_EFFICIENCIES, learn=False
            ),
            Output(
                "efficiency_gross",
                "%",
                "On the gross heating value",
                interval=True,
                valid=_EFFICIENCIES,
                learn=False,
            ),
            *(Output(f"loss_{name}", "%", about) for name, about in losses.items()),
            Output("air_credit", "%", "Heat that the air brings above 25 °C; negative for colder air"),
            Output("excess_air", "%", "At the O2 probe"),
            Output("flue_o2_spread", "%", "Highest probe less lowest", partial=True),
            Output("flue_temp_spread", "K", "Highest probe less lowest", partial=True),
            Output("coal_age", "h", "Since the coal was sampled", partial=True),
            Output("coal_source", description="What of the coal was measured or predicted", text=True),
            Output("defaulted", description="Inputs for which a typical value stood in", text=True),
        ]
        if self.target_efficiency:
            outputs.append(Output("efficiency_target", "%", "At this load"))
            outputs.append(Output("efficiency_gap", "%", "Target less efficiency", valid=(-80, 80)))
        if self.target_air_temp is not None:
            outputs.append(Output("gap_weather", "%", "The part of the gap due to the air temperature"))
        if self.operating_targets:
            outputs.append(Output("gap_operator", "%", "The part that the operating targets would win back"))
            outputs.append(Output("gap_coal", "%", "The rest, which this coal imposes"))
        if self.fuel_price is not None:
            outputs.append(Output("gap_cost", "/h", "The fuel that the gap wastes, in the price's currency"))
        return tuple(outputs)

    def _alarms(self) -> tuple[Alarm, ...]:
        if not self.target_efficiency:
            return ()
        message = "Efficiency is below its target. Look at the O2, the gas temperature and the carbon in ash."
        return (
            Alarm(
                name="low_efficiency",
                signal="efficiency_gap",
                above=self.allowed_gap,
                deadband=0.2,
                message=message,
            ),
        )

    def predict(self, rows: Rows) -> Columns:
        readings = Readings(self, rows)
        balance = self._balance(rows, readings.coal, readings.operation)
        efficiency, to_gross = balance.efficiency, readings.coal.net_cv / readings.gross_cv
        readings.refuse(~(efficiency > _LEAST_EFFICIENCY), "impossible losses: check the units of the inputs")
        readings.refuse(~(balance.excess_air > -50), "impossible unburnt carbon: more than the coal holds")

        scale = to_gross if self.loss_basis == "gross" else 1.0
        found = {f"loss_{name}": loss * scale for name, loss in balance.losses.items()}
        if self.loss_basis == "gross":
            found["loss_latent"] = 100 * (1 - to_gross)
        slopes = balance.sensitivities()
        gross_slopes = _on_gross(slopes, efficiency, to_gross, readings.gross_cv)
        for name, value, its_slopes in (
            ("efficiency", efficiency, slopes),
            ("efficiency_gross", efficiency * to_gross, gross_slopes),
        ):
            reach = Z90 * np.sqrt(propagate(its_slopes, readings.sigmas))
            found |= {name: value, f"{name}_low": value - reach, f"{name}_high": value + reach}
        if self.target_efficiency:
            found |= self._gap(rows, balance, along(self.target_efficiency, _load(rows)))
        return {
            **found,
            **readings.spreads,
            "air_credit": balance.air_credit * scale,
            "excess_air": balance.excess_air,
            "coal_age": rows.sample_age() / 3600,
            "coal_source": readings.coal_source,
            "defaulted": readings.defaulted,
            "quality": readings.quality,
        }

    def _balance(self, rows: Rows, coal: Coal, state: Operation) -> HeatBalance:
        boiler = Boiler(
            self.o2_basis == "wet", self.fly_ash_share, self.bottom_ash_temp, self.air_heater_leakage
        )
        if self.method != "short":
            return HeatBalance(coal, state, boiler)
        factor = short_air_factor(rows["volatile_matter"] / combustible_share(coal.moisture, coal.ash))
        if self.short_air_factor:
            factor.fill(self.short_air_factor)
        return HeatBalance(coal, state, boiler, ShortMethod(factor, self.short_gas_factor))

    def _gap(self, rows: Rows, balance: HeatBalance, target: Floats) -> Columns:
        """Step from the boiler as it is to the target: the operation, the weather, then the coal."""
        gap = target - balance.efficiency
        found = {"efficiency_target": target, "efficiency_gap": gap}
        state, reached = balance.state, balance.efficiency
        steps = {"gap_operator": {name: along(c, _load(rows)) for name, c in self.operating_targets.items()}}
        if self.target_air_temp is not None:
            steps["gap_weather"] = {"air_temp": np.full(rows.size, self.target_air_temp)}
        for name, changes in steps.items():
            if changes:
                state = state._replace(**changes)
                stepped = self._balance(rows, balance.coal, state).efficiency
                found[name], reached = stepped - reached, stepped
        if self.operating_targets:
            found["gap_coal"] = target - reached
        if self.fuel_price is not None:
            heat_input = rows["coal_flow"] * balance.coal.net_cv
            if self.rated_heat_input and self.rated_load:
                by_load = rows["load"] * (self.rated_heat_input * _GJ_PER_MWH / self.rated_load)
                heat_input = np.where(np.isnan(heat_input), by_load, heat_input)
            found["gap_cost"] = self.fuel_price * heat_input * gap / target
        return found


def _load(rows: Rows) -> Floats:
    """Load is no input when every target is a constant."""
    return rows["load"] if "load" in rows else np.full(rows.size, np.nan)


def _on_gross(
    slopes: dict[str, Floats | float], efficiency: Floats, to_gross: Floats, gross_cv: Floats
) -> dict[str, Floats | float]:
    """The slopes of `efficiency * net / gross`. Hydrogen and moisture also move the latent heat."""
    gross: dict[str, Floats | float] = {name: slope * to_gross for name, slope in slopes.items()}
    per_latent = efficiency * to_gross / gross_cv
    gross["hydrogen"] -= per_latent * (LATENT_HEAT * WATER_PER_HYDROGEN)
    gross["moisture"] -= per_latent * LATENT_HEAT
    gross["net_cv"] += efficiency * (1 - to_gross) / gross_cv
    return gross
