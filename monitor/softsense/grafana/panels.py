"""The kinds of panel. Colour is kept for what is abnormal, and for telling lines apart."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from softsense.columns import EXTRAPOLATED, GOOD
from softsense.contract import Output
from softsense.grafana.influxql import Points, quoted

Json: TypeAlias = dict[str, Any]

WIDTH = 24
_MOST_DEPTHS = 50_000
_OUTAGE_MS = 600_000
_CALM, _LINE = "#8e8e8e", "#5794f2"
_UNITS = {
    "": "none",
    "fraction": "none",
    "%": "percent",
    "°C": "celsius",
    "bytes": "decbytes",
    "share": "percentunit",
}
_ABNORMAL = {
    **dict.fromkeys(("unacknowledged", "severe", "impossible"), "red"),
    **dict.fromkeys(("acknowledged", "held", EXTRAPOLATED), "orange"),
    "shelved": "purple",
}


def _unit(unit: str) -> str:
    """Any but these is shown as written: Grafana would read `m` as minutes, and rescale others."""
    return _UNITS.get(unit, f"suffix: {unit}")


def _fixed(colour: str) -> Json:
    return {"mode": "fixed", "fixedColor": colour}


def _override(name: str, properties: Mapping[str, Any], matcher: str = "byName") -> Json:
    return {
        "matcher": {"id": matcher, "options": name},
        "properties": [{"id": key, "value": value} for key, value in properties.items()],
    }


def _colours(colours: Mapping[str, str]) -> list[Json]:
    options = {text: {"color": colour, "index": n} for n, (text, colour) in enumerate(colours.items())}
    return [{"type": "value", "options": options}]


def target(query: str, alias: str | None = None) -> Json:
    """Series named by the alias, or without one a table."""
    shape = {"resultFormat": "table"} if alias is None else {"resultFormat": "time_series", "alias": alias}
    return {"query": query, "rawQuery": True, **shape}


def _alias(points: Points, *first: str) -> str:
    return " ".join([*first, *(f"$tag_{tag}" for tag in points.by)])


def _panel(
    kind: str,
    title: str,
    about: str,
    targets: Sequence[Json],
    size: tuple[int, int],
    defaults: Json,
    options: Json,
    overrides: Sequence[Json] = (),
    transformations: Sequence[tuple[str, Json]] = (),
) -> Json:
    return {
        "type": kind,
        "title": title,
        "description": about,
        "gridPos": {"w": size[0], "h": size[1]},
        "targets": [{"refId": chr(ord("A") + n), **query} for n, query in enumerate(targets)],
        "fieldConfig": {"defaults": defaults, "overrides": list(overrides)},
        "options": options,
        "transformations": [{"id": name, "options": settings} for name, settings in transformations],
    }


def _graph_options() -> Json:
    return {
        "legend": {"showLegend": True, "displayMode": "list", "placement": "bottom", "calcs": []},
        "tooltip": {"mode": "multi", "sort": "none"},
    }


def _limit_lines(style: Json, limits: Sequence[float]) -> Json:
    """A graph's field defaults, with a dashed line at each limit."""
    steps = [{"color": "transparent", "value": None}, *({"color": "red", "value": v} for v in sorted(limits))]
    return {
        "custom": style | {"thresholdsStyle": {"mode": "dashed" if limits else "off"}},
        "thresholds": {"mode": "absolute", "steps": steps},
    }


def chart(
    title: str,
    points: Points,
    fields: Sequence[str],
    unit: str = "",
    *,
    about: str = "",
    band: tuple[str, str] | None = None,
    dots: Sequence[str] = (),
    limits: Sequence[float] = (),
    formula: str = "mean({})",
    stacked: bool = False,
    bars: bool = False,
) -> Json:
    """Numbers against time. `band` names the fields between which to shade; `dots` are drawn unjoined."""
    style: Json = {"lineWidth": 2, "spanNulls": _OUTAGE_MS, "showPoints": "auto"}
    if not points.steady:
        style |= {"lineInterpolation": "stepAfter", "showPoints": "always", "spanNulls": True}
    if bars:
        style = {"drawStyle": "bars", "showPoints": "never"}
    if stacked or bars:
        style |= {"stacking": {"mode": "normal", "group": "A"}, "fillOpacity": 50, "lineWidth": 0}
    alias = _alias(points, *["$col"] * (len(fields) > 1 or points.with_revisions or not points.by))
    targets = [target(points.over_time(fields, formula), alias)]
    unjoined = {"custom.drawStyle": "points", "custom.pointSize": 7}
    overrides = [_override(name, unjoined) for name in dots]
    transformations = []
    if points.with_revisions:
        transformations.append(
            ("renameByRegex", {"regex": r"(.*) (\d+)$", "renamePattern": "$1, revision $2"})
        )
        overrides.append(_override(r"/, revision \d+$/", unjoined | {"color": _fixed("orange")}, "byRegexp"))
    if band:
        first = Points(points.measurement, points.conditions, steady=points.steady)
        targets.append(target(first.over_time(band), "$col"))
        edge = {"custom.lineWidth": 0, "custom.showPoints": "never", "color": _fixed(_CALM)}
        overrides.append(_override(band[0], edge))
        overrides.append(_override(band[1], edge | {"custom.fillBelowTo": band[0], "custom.fillOpacity": 25}))
    defaults = _limit_lines(style, limits) | {"unit": _unit(unit), "color": {"mode": "palette-classic"}}
    return _panel(
        "timeseries", title, about, targets, (12, 8), defaults, _graph_options(), overrides, transformations
    )


def _about(output: Output, *remarks: str) -> str:
    return " ".join([f"{output.description.rstrip('.')}."] * bool(output.description) + list(remarks))


def estimate(title: str, points: Points, output: Output, limits: Sequence[float] = ()) -> Json:
    """One output against time, with its interval and any corrections."""
    band = (output.columns[1], output.columns[2]) if output.interval else None
    about = _about(
        output, *["The band is the 90 % interval."] * output.interval, "Orange dots are corrections."
    )
    return chart(title, points.revised, [output.name], output.unit, about=about, band=band, limits=limits)


def track(title: str, points: Points, outputs: Sequence[Output], limits: Sequence[float] = ()) -> Json:
    """Outputs of one unit against depth. They are dots, since a line would zigzag between two passes."""
    fields = [name for output in outputs for name in output.columns]
    edges = [name for output in outputs for name in output.columns[1:]]
    about = _about(
        outputs[0],
        f"The newest {_MOST_DEPTHS:,} depths logged in the time range, as first computed.",
        *["Grey dots bound the 90 % interval."] * bool(edges),
    )
    overrides = [
        _override("depth", {"unit": _unit("m")}),
        _override(outputs[0].name, {"color": _fixed(_LINE)}),
        *(_override(name, {"color": _fixed(_CALM), "custom.pointSize": 2}) for name in edges),
    ]
    defaults = _limit_lines({"drawStyle": "points", "pointSize": 4}, limits)
    defaults |= {"unit": _unit(outputs[0].unit), "color": {"mode": "palette-classic"}}
    transformations: list[tuple[str, Json]] = [
        ("organize", {"excludeByName": {"Time": True}}),
        ("sortBy", {"sort": [{"field": "depth"}]}),
    ]
    targets = [target(points.newest(["depth", *fields], _MOST_DEPTHS))]
    options = _graph_options() | {"xField": "depth"}
    return _panel("trend", title, about, targets, (WIDTH, 7), defaults, options, overrides, transformations)


def latest(title: str, points: Points, output: Output) -> Json:
    """The newest row's value and its time. A row without a value shows a dash, never an older number."""
    options = {
        "reduceOptions": {"calcs": ["last"], "fields": f"/^(Time|{output.name})$/", "values": False},
        "colorMode": "none",
        "graphMode": "none",
        "textMode": "value",
        "orientation": "horizontal",
    }
    # Every row has a quality, so the newest is found even when it has no value.
    targets = [target(points.newest(dict.fromkeys([output.name, "quality"]), 1))]
    overrides = [_override("Time", {"unit": "dateTimeFromNow"})]
    defaults = {"unit": _unit(output.unit), "noValue": "–"}
    return _panel("stat", title, _about(output), targets, (4, 4), defaults, options, overrides)


def timeline(title: str, points: Points, field: str, about: str = "") -> Json:
    """A text field against time. Any value that is not known to be normal stands out."""
    colours = dict.fromkeys((GOOD, "normal"), _CALM) | _ABNORMAL
    defaults = {"color": _fixed("yellow"), "mappings": _colours(colours), "custom": {"fillOpacity": 70}}
    if points.steady:
        defaults["custom"] = {"fillOpacity": 70, "spanNulls": _OUTAGE_MS}
    options = {"mergeValues": True, "showValue": "auto", "rowHeight": 0.9, "legend": {"showLegend": False}}
    query = points.over_time([field], "last({})") if points.steady else points.select(quoted(field))
    targets = [target(query, _alias(points) or field)]
    size = (WIDTH, 9 if points.by else 4)
    return _panel("state-timeline", title, about, targets, size, defaults, options)


def table(
    title: str,
    points: Points,
    columns: Iterable[Output | str],
    rows: int = 200,
    *,
    about: str = "",
    timed: bool = True,
    without: tuple[str, str] | None = None,
) -> Json:
    """The newest rows of each series. `without` hides those in which a field has a value; unlike a
    condition in the query, it does not bring an older row up in their place."""
    outputs = [Output(column) if isinstance(column, str) else column for column in columns]
    units = {name: output.unit for output in outputs for name in output.columns}
    overrides = [_override(name, {"unit": _unit(unit)}) for name, unit in units.items() if unit]
    # Grafana would otherwise round a depth to the metre.
    overrides += [_override(name, {"decimals": 2}) for name, unit in units.items() if unit == "m"]
    defaults = {
        "color": _fixed("text"),
        "mappings": _colours(_ABNORMAL),
        "custom": {"filterable": True, "minWidth": 110, "cellOptions": {"type": "color-text"}},
    }
    options = {"showHeader": True, "cellHeight": "sm", "sortBy": [{"displayName": "Time", "desc": True}]}
    transformations: list[tuple[str, Json]] = []
    if without:
        hidden = {"fieldName": without[0], "config": {"id": "equal", "options": {"value": without[1]}}}
        transformations.append(("filterByValue", {"type": "exclude", "match": "any", "filters": [hidden]}))
    targets = [target(points.newest(units, rows, timed=timed))]
    return _panel("table", title, about, targets, (WIDTH, 8), defaults, options, overrides, transformations)
