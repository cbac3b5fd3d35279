"""A dashboard for the models of a configuration, from what their plugins declare."""

from collections.abc import Container, Sequence
from hashlib import sha256
from math import isfinite

from softsense.agent.setup import Setup
from softsense.contract import Output
from softsense.engine.alarms.rulebook import Rulebook
from softsense.engine.model import Model
from softsense.engine.watching import describe
from softsense.errors import SoftsenseError, did_you_mean
from softsense.grafana.board import DATA_SOURCE, board, variable
from softsense.grafana.influxql import Points, chosen, tag_values
from softsense.grafana.panels import Json, estimate, table, timeline, track
from softsense.grafana.standard import CORRECTIONS, alarm_history

_SPANS = {"tag": "2d", "sample": "30d", "log": "90d"}


def configured_board(setup: Setup, names: Sequence[str] = (), title: str = "", source: str = "") -> Json:
    """`names` chooses among the models; `source` is the uid of Grafana's data source."""
    known = list(dict.fromkeys(model.name for model in setup.config.model))
    for name in names:
        if name not in known:
            raise SoftsenseError(
                f"{setup.path} has no model {name!r}.{did_you_mean(name, known)} It has {', '.join(known)}."
            )
    # A model has a variant for each set of settings per asset, and they may differ in their outputs.
    models = {
        name: [model for model in setup.crews.models if model.name == name and model.stored]
        for name in dict.fromkeys(names or known)
    }
    families, limits = _families(models), _limits(setup)
    variables = []
    sections: dict[str, list[Json]] = {}
    for number, family in enumerate(families, 1):
        asset = "asset" if number == 1 else f"asset{number}"
        of = f" ({family[0]})" if len(families) > 1 else ""
        variables.append(variable(asset, f"Asset{of}", tag_values("asset", family)))
        sections |= {name: _section(models[name], limits[name], chosen("asset", asset)) for name in family}
        sections[f"Alarms ({family[0]})"] = [alarm_history(chosen("asset", asset))]
    kinds = {model.wiring.kind for variants in models.values() for model in variants}
    span = next(span for kind, span in _SPANS.items() if kind in kinds)
    title = title or ", ".join([setup.config.mqtt.client_id, *dict.fromkeys(names)])
    # From the title, so that importing it again replaces it, and another agent's does not.
    uid = f"softsense-{sha256(title.encode(errors='replace')).hexdigest()[:12]}"
    return board(uid, title, span, variables, sections, source or DATA_SOURCE)


def _families(models: dict[str, list[Model]]) -> list[list[str]]:
    """Models that share a signal serve the same sort of asset, and so share a picker."""
    families: list[tuple[set[str], set[str]]] = []
    for name, variants in models.items():
        members, signals = {name}, {signal for model in variants for signal in model.wiring.signals}
        for family in [family for family in families if family[1] & signals]:
            families.remove(family)
            members, signals = members | family[0], signals | family[1]
        families.append((members, signals))
    ordered = [[name for name in models if name in members] for members, _ in families]
    return sorted(ordered, key=lambda family: list(models).index(family[0]))


def _section(variants: list[Model], limits: dict[str, list[float]], asset: str) -> list[Json]:
    model = variants[0]
    kind = model.wiring.kind
    points = Points(model.name, (asset,), steady=kind == "tag")
    outputs = {output.name: output for variant in variants for output in variant.spec.outputs}
    summary = {output.name: output for variant in variants for output in variant.spec.summary_outputs}
    panels = []
    for output in _plotted(list(outputs.values()), limits):
        lines = limits.get(output.name, [])
        panels.append(
            track(output.name, points, [output], lines)
            if kind == "log"
            else estimate(output.name, points, output, lines)
        )
    if outputs:
        if kind != "log":
            panels.append(
                timeline("Quality", points, "quality", "Good, extrapolated, or why there is no value.")
            )
        keys: dict[str, list[Output | str]] = {"log": [Output("depth", "m")], "sample": ["sample"], "tag": []}
        columns = [*keys[kind], "quality", *outputs.values()]
        panels.append(table("Newest results", points.revised, columns, about=CORRECTIONS))
    if summary:
        name = f"{model.name}_{model.spec.summary_name}" if outputs else model.name
        title = model.spec.summary_name.capitalize() or "Layers"
        intervals = Points(name, (asset,)).revised
        panels.append(table(title, intervals, [*summary.values(), "quality"], 1000, about=CORRECTIONS))
    return panels


def _plotted(outputs: list[Output], watched: Container[str]) -> list[Output]:
    """The main estimates and whatever an alarm watches; without main estimates, every number."""
    numbers = [output for output in outputs if not output.text]
    if not any(output.interval for output in numbers):
        return numbers
    return [output for output in numbers if output.interval or output.name in watched]


def _limits(setup: Setup) -> dict[str, dict[str, list[float]]]:
    """By model, the signals that alarms watch, with the limits that hold for every asset. A line at any
    other would mislead."""
    config = setup.config
    rulebook = Rulebook(list(describe(setup.crews)), config.alarm)
    named = {asset for model in config.model for asset in model.assets or model.asset_settings}
    # A pattern covers itself, and the empty name stands for the assets that nothing names.
    named |= {"", *(pattern for setting in config.alarm for pattern in setting.assets or ())}
    found: dict[str, list[set[tuple[str, float]]]] = {}
    for asset in named:
        for model, rules in rulebook.rules(asset).items():
            limits = {(rule.signal, limit) for rule in rules for limit in (rule.above, rule.below)}
            found.setdefault(model, []).append(limits)
    return {
        model: {
            signal: sorted(at for on, at in set.intersection(*each) if on == signal and isfinite(at))
            for signal, _ in set.union(*each)
        }
        for model, each in found.items()
    }
