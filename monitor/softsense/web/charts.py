"""The data behind the charts. Each has a `version`, and is not built again for a browser that has it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from softsense.adapters.store.history import plain_inputs
from softsense.columns import SECOND, Columns, present, size_of, take
from softsense.engine.engine import HEALTH
from softsense.errors import SoftsenseError
from softsense.records import INPUT
from softsense.web.catalogue import Shown, label, models_of
from softsense.web.log_plot import log_layout
from softsense.web.report_page import literal_figure
from softsense.web.thinning import Thinner, lone
from softsense.web.trails import Trail, Trails
from softsense.web.views import View, Views, row_of

if TYPE_CHECKING:
    from softsense.agent.service import Agent

_USUAL_SPAN = {"tag": 3600, "sample": 90 * 86400}
_LONGEST_SPAN = 10 * 366 * 86400
_MOST_MARKERS = 400
_MOST_INTERVALS = 500


class Charts:
    def __init__(self, agent: "Agent", views: Views) -> None:
        self._agent, self._views = agent, views
        self._trails = Trails(agent.core.store)

    def trend(self, asset: str, name: str, output: str, seconds: int, known: str) -> View | None:
        """One output up to its latest row, with its interval, target, alarm limits and laboratory values."""
        model, table = self._model(asset, name), self._views.tables().get(name)
        if output not in (o.name for o in model.outputs + model.inputs if not o.text):
            raise SoftsenseError(f"{name} has no number named {output!r}.")
        if table is None or (row := row_of(table, asset)) is None:
            raise SoftsenseError(f"{name} has no result for {asset!r}.")
        seconds = min(seconds, _LONGEST_SPAN) if seconds > 0 else _USUAL_SPAN.get(model.kind, 86400)
        until, span = int(table["time"][row]), seconds * SECOND
        long = model.kind == "tag" and seconds > _USUAL_SPAN["tag"]
        trail = self._trails.of(f"{name}_average", asset, until, span) if long else Trail()
        if not (means := size_of(trail.rows) > 1):
            trail = self._trails.of(name, asset, until, span)
        checks = self._trails.of(HEALTH, asset)
        limits = self._agent.core.engine.alarms.limits(asset, name, output)
        if (version := f"{trail.version}.{checks.version}.{hash(tuple(limits))}") == known:
            return None
        labels = _labels(checks.rows, name, output)
        labels = take(labels, labels["time"] >= until - span) if "measured" in labels else {}
        return _series(trail.rows, output, model.kind == "sample") | {
            "version": version,
            "means": means,
            "limits": [{"label": label(alarm), "value": limit} for alarm, limit in limits],
            "cut_at": trail.cut_at,
            "laboratory": [labels["time"] / 1e6, labels["measured"]] if labels else None,
        }

    def laboratory(self, asset: str, name: str, output: str, known: str) -> View | None:
        trail = self._trails.of(HEALTH, asset)
        if str(trail.version) == known:
            return None
        labels = take(_labels(trail.rows, name, output), slice(-_MOST_MARKERS, None))
        return {"version": str(trail.version), "labels": {n: column.tolist() for n, column in labels.items()}}

    def log(self, asset: str, name: str, known: str) -> View | None:
        """The latest pass with the model's zones, and the layers of the well's first layer model."""
        model, setup = self._model(asset, name), self._agent.core.setup
        layered = [other.name for other in models_of(setup, asset) if other.kind == "layers"]
        wanted = (name, *layered[:1]) if model.kind == "log" else ()
        own = self._trails.of(model.intervals, asset) if model.intervals else Trail()
        trails = [self._trails.of(measurement, asset) for measurement in wanted]
        if (version := ".".join(str(trail.version) for trail in (own, *trails))) == known:
            return None
        rows, layers = (*(trail.rows for trail in trails), {}, {})[:2]
        intervals, last = own.rows, rows or own.rows
        log_pass = last["pass"][-1] if size_of(last) and "pass" in last else None
        if "pass" in intervals:
            intervals = take(intervals, intervals["pass"] == log_pass)
        figure = None
        if size_of(rows):
            units = {o.name.removeprefix(INPUT): o.unit for o in model.inputs + model.outputs}
            layers, zones = (t if {"top", "bottom"} <= t.keys() else {} for t in (layers, intervals))
            figure = literal_figure(log_layout(plain_inputs(rows), layers, zones, units))
        shown = take(intervals, slice(-_MOST_INTERVALS, None))
        return {
            "version": version,
            "figure": figure,
            "pass": log_pass,
            "cut_at": trails[0].cut_at if trails else None,
            "count": size_of(intervals),
            "columns": [
                {"name": o.name, "label": label(o.name), "unit": o.unit, "text": o.text}
                for o in model.interval_outputs
                if o.name in shown
            ],
            "intervals": {column: values.tolist() for column, values in shown.items()},
        }

    def _model(self, asset: str, name: str) -> Shown:
        for model in models_of(self._agent.core.setup, asset):
            if model.name == name:
                return model
        raise SoftsenseError(f"No model {name!r} serves {asset!r}.")


def _labels(health: Columns, model: str, output: str) -> Columns:
    return take(health, (health["model"] == model) & (health["output"] == output)) if health else {}


def _series(rows: Columns, output: str, samples: bool) -> View:
    """Samples stand alone, each with its interval. Anything else, or very many, makes a line and a band."""
    if output not in rows or not present(rows[output]).any():
        return {}
    times, ends = (
        rows["time"] / 1e6,
        [rows[end] for end in (f"{output}_low", f"{output}_high") if end in rows],
    )
    if samples and len(times) <= _MOST_MARKERS:
        return {"samples": [times, rows[output], *ends]}
    thinner = Thinner(times)
    places, values = thinner.line(rows[output])
    found: dict[str, Any] = {"line": [places, values], "dots": [places[lone(values)], values[lone(values)]]}
    if len(ends) == 2 and np.isfinite(ends[0] + ends[1]).any():
        found["band"] = thinner.band(*ends)
    if (target := rows.get(f"{output}_target")) is not None and np.isfinite(target).any():
        found["target"] = thinner.line(target)
    return found
