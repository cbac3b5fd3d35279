"""Does to a query what Grafana 12 does before sending it, as read in its source."""

import json
import re
import time
from pathlib import Path

DEPLOY = Path(__file__).parents[2] / "deploy"
_SECONDS = {"h": 3600, "d": 86400}


def dashboards():
    return {path.stem: json.loads(path.read_bytes()) for path in (DEPLOY / "grafana/dashboards").iterdir()}


def rules():
    (group,) = json.loads((DEPLOY / "grafana/provisioning/alerting/softsense.json").read_bytes())["groups"]
    return {rule["uid"].removeprefix("softsense-"): rule for rule in group["rules"]}


def escaped(value):
    return re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", value)


def expand(query, seconds, **variables):
    """A variable of None is set to All."""
    query = re.sub(
        r"\$\{(\w+):regex\}", lambda m: ".*" if variables[m[1]] is None else escaped(variables[m[1]]), query
    )
    now = int(time.time() * 1000)
    query = query.replace("$timeFilter", f"time >= {now - seconds * 1000}ms and time <= {now}ms")
    return query.replace("$__interval", f"{max(seconds // 1000, 1)}s")


def span_of(dashboard):
    span = dashboard["time"]["from"].removeprefix("now-")
    return int(span[:-1]) * _SECONDS[span[-1]]


def options(influxdb, dashboard, name, **variables):
    (variable,) = (item for item in dashboard["templating"]["list"] if item["name"] == name)
    return sorted({row["value"] for row in influxdb.query(expand(variable["query"], 1, **variables))})


def panel(dashboard, title):
    return next(p for p in dashboard["panels"] if p["title"] == title and p["type"] != "row")


def rows_of(influxdb, dashboard, title, target=0, **variables):
    query = panel(dashboard, title)["targets"][target]["query"]
    return influxdb.query(expand(query, span_of(dashboard), **variables))


def rule_rows(influxdb, rule):
    first = rule["data"][0]
    return influxdb.query(expand(first["model"]["query"], first["relativeTimeRange"]["from"]))


def firing(influxdb, rule):
    """The series for which a rule's last value passes its threshold."""
    last = {}
    for row in rule_rows(influxdb, rule):
        tags = tuple(row.pop(tag) for tag in ("asset", "alarm") if tag in row)
        (last[tags],) = (value for name, value in row.items() if name != "time")
    test = rule["data"][2]["model"]["conditions"][0]["evaluator"]
    (limit,) = test["params"]
    return {tags for tags, value in last.items() if {"gt": value > limit, "lt": value < limit}[test["type"]]}
