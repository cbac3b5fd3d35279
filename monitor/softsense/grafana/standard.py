"""The provisioned dashboards. They read the built-in models under their default names."""

from dataclasses import replace

from softsense.contract import Output
from softsense.grafana.board import board, variable
from softsense.grafana.influxql import Points, chosen, tag_values
from softsense.grafana.panels import Json, chart, estimate, latest, table, timeline, track

CORRECTIONS = "A row with a revision corrects the one of the same time; the highest revision stands."
_ASSET = chosen("asset")
_LOSSES = ("dry_gas", "fuel_water", "air_moisture", "co", "unburnt", "ash_heat", "surface")
_PER_SECOND = "non_negative_derivative(max({}), 1s)"


def _of_asset(measurement: str, steady: bool = False) -> Points:
    return Points(measurement, (_ASSET,), steady=steady)


def _main(name: str, unit: str = "") -> Output:
    return Output(name, unit, interval=True)


def alarm_history(asset: str) -> Json:
    columns = ["event", "priority", "reason", "who", "note"]
    return table("Alarm history", Points("alarms", (asset,), ("asset", "alarm")), columns, 100)


def _standing_alarms() -> Json:
    return table(
        "Standing alarms",
        Points("alarms", (_ASSET,), ("asset", "alarm")),
        ["state", "priority", "reason", "message", "who"],
        1,
        about="Whatever the time range. Acknowledge and shelve them on the agent's own page.",
        timed=False,
        without=("state", "normal"),
    )


def plant() -> Json:
    boiler = _of_asset("boiler_efficiency", steady=True)
    coal, heat, ash, ignition = map(_of_asset, ("coal_elements", "heating_value", "slagging", "ignition"))
    efficiency = replace(_main("efficiency", "%"), description="On the net heating value")
    risk = Output("slagging_risk", "share", "The chance that the ash slags severely")
    elements = [Output(name, "%") for name in ("carbon", "hydrogen", "nitrogen", "oxygen")]
    averages = [Output(name, "%") for name in ("efficiency", "loss_dry_gas", "excess_air")]
    sections = {
        "Now": [
            latest("Efficiency", boiler, efficiency),
            latest("Quality of the efficiency", boiler, Output("quality")),
            latest("Excess air", boiler, Output("excess_air", "%")),
            _standing_alarms(),
        ],
        "Boiler": [
            estimate("Efficiency", boiler, efficiency),
            chart("Losses", boiler, [f"loss_{name}" for name in _LOSSES], "%", stacked=True),
            chart("Excess air", boiler, ["excess_air"], "%"),
            chart(
                "Shortfall from the target", boiler, ["efficiency_gap"], "%", about="With target_efficiency."
            ),
            timeline("Quality of the efficiency", boiler, "quality"),
            table("Period averages", _of_asset("boiler_efficiency_average"), [*averages, "rows"]),
        ],
        "Coal": [
            estimate("Net heating value", heat, _main("net_cv", "MJ/kg")),
            estimate("Carbon", coal, _main("carbon", "%")),
            estimate("Ignition index", ignition, _main("ignition_index")),
            estimate("Burnout index", ignition, _main("burnout_index")),
            table("Samples", coal.revised, ["sample", "quality", *elements, "basis"], about=CORRECTIONS),
        ],
        "Slagging": [
            estimate("Risk of severe slagging", ash, risk),
            estimate("Ash softening temperature", ash, _main("softening_temp", "°C")),
            table(
                "Ashes",
                ash.revised,
                ["sample", "quality", "slagging_class", risk, _main("slagging_index"), "softening_source"],
                about=CORRECTIONS,
            ),
        ],
    }
    models = [points.measurement for points in (boiler, coal, heat, ash, ignition)]
    units = variable("asset", "Unit", tag_values("asset", models))
    return board("softsense-plant", "Plant", "2d", [units], sections)


def wells() -> Json:
    log, rates = _of_asset("water_cut"), _of_asset("produced_water", steady=True)
    ends = [Output("top", "m"), Output("bottom", "m")]
    zones: list[Output | str] = ["zone", *ends, Output("net_thickness", "m"), _main("water_cut")]
    zones += ["fluid_class", "flooding_level", Output("flow_capacity", "mD.m"), "pass"]
    layers: list[Output | str] = ["layer", *ends, "layer_class", Output("confidence", "share"), "quality"]
    sections = {
        "Now": [_standing_alarms()],
        "Log": [
            track("Predicted water cut", log, [_main("water_cut")]),
            track("Water saturation, and the irreducible", log, [_main("sw"), Output("swi")]),
            track("Porosity and shale volume", log, [Output("porosity"), Output("shale_volume")]),
        ],
        "Zones and layers": [
            table("Zones", _of_asset("water_cut_zones").revised, zones, 1000, about=CORRECTIONS),
            table("Flooded layers", _of_asset("flooded_layer").revised, layers, 1000, about=CORRECTIONS),
        ],
        "Production": [
            estimate("Measured water cut", rates, Output("measured_water_cut")),
            estimate("Liquid rate", rates, Output("liquid_rate", "m3/d")),
        ],
    }
    well = variable("asset", "Well", tag_values("asset", ["water_cut", "flooded_layer", "produced_water"]))
    return board("softsense-wells", "Wells", "90d", [well], sections)


def alarms() -> Json:
    changes = Points("alarms", (_ASSET,), ("asset", "alarm"))
    raised = Points("alarms", (_ASSET,), ("alarm",)).where("\"event\" = 'raised'")
    sections = {
        "Now": [_standing_alarms()],
        "History": [
            timeline("States", changes, "state", "From each alarm's first change in the time range."),
            chart("Alarms raised", raised, ["event"], formula="count({})", bars=True),
            alarm_history(_ASSET),
        ],
    }
    assets = variable("asset", "Assets", tag_values("asset", ["alarms"]), several=True)
    return board("softsense-alarms", "Alarms", "7d", [assets], sections)


def model_health() -> Json:
    model, output = chosen("model"), chosen("output")
    labels = Points("model_health", (_ASSET, model, output))
    figures: list[Output | str] = ["labels", "mae", "shipped_mae", "bias", Output("coverage", "share")]
    sections = {
        "One output": [
            chart(
                "Predicted against the laboratory",
                labels,
                ["predicted", "measured"],
                about="Each prediction was made before its result was learnt. The band is its 90 % interval.",
                band=("low", "high"),
                dots=["measured"],
            ),
            chart(
                "Mean absolute error and bias",
                labels,
                ["mae", "shipped_mae", "bias"],
                about="In the output's unit. shipped_mae is the error without learning from this site.",
            ),
            chart("Results inside the 90 % interval", labels, ["coverage"], "share"),
            chart("Drift", labels, ["drift"], about="Laboratory less the shipped model, over ten results."),
            table(
                "Laboratory results",
                labels.revised,
                ["sample", "status", "measured", "predicted", "low", "high"],
            ),
        ],
        "Every output": [
            table(
                "Newest figures",
                Points("model_health", by=("asset", "model", "output")),
                ["status", *figures, "answering", "drifting"],
                1,
            )
        ],
    }
    variables = [
        variable("asset", "Asset", tag_values("asset", ["model_health"])),
        variable("model", "Model", tag_values("model", ["model_health"], _ASSET)),
        variable("output", "Output", tag_values("output", ["model_health"], _ASSET, model)),
    ]
    return board("softsense-models", "Model health", "90d", variables, sections)


def agent_health() -> Json:
    agents = Points("agent_health", (_ASSET,), ("asset",), steady=True)
    now: list[Output | str] = ["healthy", "broker_connected", "assets", "alarms_standing", "outbox_points"]
    faults = ["rejects", "unmatched_messages", "plugin_errors", "points_refused", "broker_dropped"]
    sections = {
        "Now": [
            table("Last heard", agents, now, 1, about="Each agent reports every ten seconds.", timed=False)
        ],
        "Flow": [
            chart("Messages and results", agents, ["messages", "results"], "/s", formula=_PER_SECOND),
            chart("Faults so far", agents, faults, formula="max({})", about="`softsense rejects` says why."),
            chart("Waiting", agents, ["journal_messages", "outbox_points"], formula="max({})"),
            chart("Healthy and connected", agents, ["healthy", "broker_connected"], formula="min({})"),
        ],
        "Disk": [
            chart("Backlog", agents, ["backlog_bytes"], "bytes", formula="max({})"),
            chart("Free space", agents, ["disk_free_bytes"], "bytes", formula="min({})"),
        ],
    }
    which = variable("asset", "Agents", tag_values("asset", ["agent_health"]), several=True)
    return board("softsense-agents", "Agent health", "24h", [which], sections)


BOARDS = (plant, wells, alarms, model_health, agent_health)
