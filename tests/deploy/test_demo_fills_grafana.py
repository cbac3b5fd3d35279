"""Every provisioned query, and those of `softsense dashboard`, against an InfluxDB that the demo fills."""

import json
import subprocess
import time
from importlib.resources import files
from string import Template

from softsense_simulators.logging_tool import FLUIDS
from support import grafana
from support.command import SOFTSENSE, softsense

CHOICES = {
    "softsense-plant": {"asset": "unit-1"},
    "softsense-wells": {"asset": "well-1"},
    "softsense-models": {"asset": "unit-1", "model": "coal_elements", "output": "carbon"},
    "softsense-alarms": {"asset": None},
    "softsense-agents": {"asset": None},
}
ONLY_AFTER_AN_OPERATOR_ACTS = {"who", "note"}


def checks_of(influxdb, dashboard, choices, whole_tables):
    """By name, functions that say what a query still lacks."""

    def lacking(query, whole):
        rows = influxdb.query(grafana.expand(query, grafana.span_of(dashboard), **choices))
        columns = {name for row in rows for name in row} - ONLY_AFTER_AN_OPERATOR_ACTS
        blank = {name for name in columns if all(row.get(name) is None for row in rows)}
        return blank if whole and rows else not rows

    for name, choice in choices.items():
        yield (
            f"{dashboard['title']}: ${name}",
            lambda name=name, choice=choice: (
                not (found := grafana.options(influxdb, dashboard, name, **choices))
                or choice not in (None, *found)
            ),
        )
    for panel in dashboard["panels"]:
        for target in panel.get("targets", ()):
            whole = whole_tables or panel["type"] != "table"
            yield (
                f"{dashboard['title']}: {panel['id']} {panel['title']} {target['refId']}",
                lambda query=target["query"], whole=whole: lacking(query, whole),
            )


def dashboard_for_the_demo(folder):
    text = Template(files("softsense_simulators").joinpath("demo.toml").read_text(encoding="utf-8"))
    fluids = ", ".join(f"{name} = {value}" for name, value in FLUIDS.items())
    config = folder / "demo.toml"
    config.write_text(text.substitute(broker_port=1, web_port=0, well_settings=fluids), encoding="utf-8")
    return json.loads(softsense("dashboard", config).stdout)


def test_every_query_returns_data(influxdb, tmp_path):
    command = [*SOFTSENSE, "demo", "--seconds", "120", "--port", "0", "--influxdb", influxdb.url]
    with (tmp_path / "log").open("wb") as log:
        demo = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        checks = {}
        for dashboard in grafana.dashboards().values():
            checks |= checks_of(influxdb, dashboard, CHOICES[dashboard["uid"]], whole_tables=True)
        # Its tables list every output, and some need inputs that the demo does not send.
        choices = {"asset": "unit-1", "asset2": "well-1", "asset3": "well-1"}
        checks |= checks_of(influxdb, dashboard_for_the_demo(tmp_path), choices, whole_tables=False)
        for uid, rule in grafana.rules().items():
            checks[uid] = lambda rule=rule: not grafana.rule_rows(influxdb, rule)
        assert len(checks) > 90

        while lacking := {name: found for name, check in checks.items() if (found := check())}:
            assert demo.poll() is None, (lacking, (tmp_path / "log").read_text())
            checks = {name: checks[name] for name in lacking}
            time.sleep(2)
    finally:
        demo.terminate()
        demo.wait(60)
