"""A dashboard: its variables, and its panels laid out under headings."""

import json
from collections.abc import Mapping, Sequence

from softsense.grafana.panels import WIDTH, Json

DATA_SOURCE = "softsense-influxdb"
"""The uid of the provisioned data source."""


def data_source(uid: str = DATA_SOURCE) -> Json:
    return {"type": "influxdb", "uid": uid}


def variable(name: str, label: str, query: str, *, several: bool = False) -> Json:
    every = {"allValue": ".*", "current": {"text": "All", "value": "$__all"}} if several else {}
    return {
        "type": "query",
        "name": name,
        "label": label,
        "query": query,
        "refresh": 2,  # with the time range
        "sort": 7,  # unit-2 before unit-10
        "multi": several,
        "includeAll": several,
        **every,
    }


def board(
    uid: str,
    title: str,
    span: str,
    variables: Sequence[Json],
    sections: Mapping[str, Sequence[Json]],
    source: str = DATA_SOURCE,
) -> Json:
    """`span` is the time range that it opens with, such as `7d`."""
    queried = {"datasource": data_source(source)}
    panels: list[Json] = []
    top = 0
    for heading, section in sections.items():
        place = {"x": 0, "y": top, "w": WIDTH, "h": 1}
        panels.append({"type": "row", "title": heading, "collapsed": False, "panels": [], "gridPos": place})
        top += 1
        for line in _lines(section):
            width, height = WIDTH // len(line), line[0]["gridPos"]["h"]
            for column, panel in enumerate(line):
                place = {"x": column * width, "y": top, "w": width, "h": height}
                targets = [target | queried for target in panel["targets"]]
                panels.append(panel | queried | {"gridPos": place, "targets": targets})
            top += height
    return {
        "uid": uid,
        "title": title,
        "tags": ["softsense"],
        "schemaVersion": 41,
        "editable": True,
        "graphTooltip": 1,
        "timezone": "browser",
        "time": {"from": f"now-{span}", "to": "now"},
        "refresh": "1m",
        "links": [{"type": "dashboards", "title": "softsense", "tags": ["softsense"], "asDropdown": True}],
        "templating": {"list": [item | queried for item in variables]},
        "panels": [{"id": number, **panel} for number, panel in enumerate(panels, 1)],
    }


def _lines(panels: Sequence[Json]) -> list[list[Json]]:
    """Neighbours of one size share a line, as far as they fit."""
    lines: list[list[Json]] = []
    for panel in panels:
        size = panel["gridPos"]
        if lines and lines[-1][0]["gridPos"] == size and (len(lines[-1]) + 1) * size["w"] <= WIDTH:
            lines[-1].append(panel)
        else:
            lines.append([panel])
    return lines


def as_json(document: Json) -> bytes:
    return json.dumps(document, indent=1, ensure_ascii=False).encode() + b"\n"
