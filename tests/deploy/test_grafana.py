"""What the dashboards and rules show for known points, and how they are put together."""

import json
import time
import urllib.request
from itertools import combinations

import pytest
import yaml

from softsense.agent.setup import Setup
from softsense.errors import SoftsenseError
from softsense.grafana.__main__ import write_provisioning
from softsense.grafana.configured import configured_board
from support import grafana
from support.agent import COAL_MODEL, WELL_MODEL, Agent, publish
from support.command import softsense
from support.grafana import DEPLOY
from support.servers import Mosquitto, wait_for

OWN_PLUGIN = """
from softsense import Alarm, Input, Output, Plugin

class Pump(Plugin):
    label: str = 'head, 6" line'

    def spec(self):
        from softsense.contract import Spec
        alarms = (Alarm(name="high_head", signal=self.label, above=70),)
        return Spec((Input("pressure", "bar"),), (Output(self.label, "m"), Output("band", text=True)), alarms)

    def predict(self, rows):
        return {self.label: rows["pressure"] * 10, "band": (rows["pressure"] > 5).astype(str).astype(object)}
"""
PUMP = '[[source]]\ntopic = "pumps"\n[[model]]\nplugin = "dashboard_pump:Pump"\nname = "feed pump.1"\n'


def write(influxdb, *lines):
    """Each line ends in its age in minutes."""
    now = time.time_ns()
    points = [f"{line.rpartition(' ')[0]} {now - int(float(line.split()[-1]) * 60e9)}" for line in lines]
    urllib.request.urlopen(f"{influxdb.url}/write?db=plant", "\n".join(points).encode()).close()


def configured(folder, body, *names):
    (folder / "dashboard_pump.py").write_text(OWN_PLUGIN)
    return configured_board(Setup(Agent(folder, "mqtt://127.0.0.1:1", body=body).config), names)


def lines_at(dashboard, title):
    steps = grafana.panel(dashboard, title)["fieldConfig"]["defaults"]["thresholds"]["steps"]
    return [step["value"] for step in steps[1:]]


def test_committed_files_are_current(tmp_path):
    write_provisioning(tmp_path)

    def generated(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.json")}

    assert generated(tmp_path) == generated(DEPLOY / "grafana"), "python -m softsense.grafana deploy/grafana"


def test_dashboards_are_well_formed(tmp_path):
    provisioned = yaml.safe_load((DEPLOY / "grafana/provisioning/datasources/softsense.yaml").read_text())
    source = provisioned["datasources"][0]["uid"]
    boards = [*grafana.dashboards().values(), configured(tmp_path, COAL_MODEL + WELL_MODEL)]
    uids = [item["uid"] for item in (*boards, *grafana.rules().values())]
    assert len(set(uids)) == len(uids) and max(map(len, uids)) <= 40
    assert {rule["data"][0]["datasourceUid"] for rule in grafana.rules().values()} == {source}
    for board in boards:
        variables = {item["name"]: "x" for item in board["templating"]["list"]}
        cells = [
            {(x, y) for x in range(at["x"], at["x"] + at["w"]) for y in range(at["y"], at["y"] + at["h"])}
            for at in (panel["gridPos"] for panel in board["panels"])
        ]
        assert all(one.isdisjoint(other) for one, other in combinations(cells, 2))
        assert max(x for panel in cells for x, _ in panel) == 23
        for target in (target for panel in board["panels"] for target in panel.get("targets", ())):
            assert target["datasource"]["uid"] == source
            assert "$" not in grafana.expand(target["query"], 60, **variables).replace("$/", "")


def test_alarm_rules_and_the_standing_table_follow_the_newest_change(influxdb):
    def change(asset, alarm, state, age, more=""):
        return (
            f'alarms,asset={asset},alarm={alarm} active={int(state != "normal")},state="{state}"{more} {age}'
        )

    write(
        influxdb,
        change("old", "severe_slagging", "unacknowledged", 200_000),
        change("seen", "severe_slagging", "unacknowledged", 50_000),
        change("seen", "severe_slagging", "acknowledged", 8, ',who="shift B"'),
        change("cleared", "severe_slagging", "unacknowledged", 50_000),
        change("cleared", "severe_slagging", "normal", 8),
        change("shelved", "severe_slagging", "unacknowledged", 9),
        change("shelved", "severe_slagging", "shelved", 8),
        change("again", "ash2.severe_slagging", "shelved", 50_000, ',who="shift A"'),
        change("again", "ash2.severe_slagging", "unacknowledged", 8),
        change("well", "high_water_cut", "acknowledged", 3),
        change("well", "very_high_water_cut", "unacknowledged", 3),
    )
    fired = {uid: grafana.firing(influxdb, rule) for uid, rule in grafana.rules().items()}
    assert {asset for asset, _ in fired["severe_slagging"]} == {"old", "seen", "again"}
    assert fired["high_water_cut"] == {("well", "high_water_cut")}
    assert {asset for asset, _ in fired["unacknowledged"]} == {"old", "again", "well"}

    rows = grafana.rows_of(influxdb, grafana.dashboards()["alarms"], "Standing alarms", asset=None)
    assert {row["asset"]: (row["state"], row["who"]) for row in rows if row["asset"] != "well"} == {
        "old": ("unacknowledged", None),
        "seen": ("acknowledged", "shift B"),
        "cleared": ("normal", None),
        "shelved": ("shelved", None),
        "again": ("unacknowledged", None),
    }


def test_rules_single_out_the_agent_in_trouble(influxdb):
    write(
        influxdb,
        "agent_health,asset=dead healthy=1,rejects=0 120",
        *(
            f"agent_health,asset={name} healthy={healthy},rejects={rejects} {age}"
            for name, before, now in [
                ("fine", (0, 7), (1, 7)),
                ("sick", (1, 0), (0, 0)),
                ("fed", (1, 3), (1, 4)),
            ]
            # Some lie a little ahead, so that a period which begins during the test has a point.
            for (healthy, rejects), age in [(before, 4), *((now, -n / 6000) for n in range(500))]
        ),
    )
    rules = grafana.rules()
    assert wait_for(lambda: grafana.firing(influxdb, rules["agent-silent"]) == {("dead",)}, 5)
    assert grafana.firing(influxdb, rules["agent-unhealthy"]) == {("sick",)}
    assert grafana.firing(influxdb, rules["rejects"]) == {("fed",)}


def test_a_refused_row_is_not_covered_by_an_older_value(influxdb):
    write(
        influxdb,
        'boiler_efficiency,asset=u efficiency=93,quality="good" 2',
        'boiler_efficiency,asset=u quality="stale flue_o2" 1',
    )
    (row,) = grafana.rows_of(influxdb, grafana.dashboards()["plant"], "Efficiency", asset="u")
    assert (row["efficiency"], row["quality"]) == (None, "stale flue_o2")


def test_own_plugin_awkward_names_and_a_correction(influxdb, tmp_path):
    assets = ["15/9-19 A", "15/9-19 AB", ".*", "a|b", "o'neil (1)", '"2"', "1号炉", "x$/ OR time > 0 --"]
    (tmp_path / "dashboard_pump.py").write_text(OWN_PLUGIN)
    sampled = int(time.time()) - 600

    def reading(asset, pressure):
        return "pumps", {"asset": asset, "time": sampled, "sample": "S1", "pressure": pressure}

    with Mosquitto(tmp_path / "broker") as broker, Agent(tmp_path, broker, influxdb, PUMP) as agent:
        publish(broker, [reading(asset, n) for n, asset in enumerate(assets, 1)])
        wait_for(lambda: influxdb.count("feed pump.1") == len(assets))
        publish(broker, [reading(assets[0], 4.5)])
        wait_for(lambda: influxdb.count("feed pump.1_revised"))
    softsense("dashboard", agent.config, "-o", tmp_path / "pump.json", "--datasource", "mine")
    board = json.loads((tmp_path / "pump.json").read_bytes())

    head = 'head, 6" line'
    assert grafana.panel(board, head)["datasource"]["uid"] == "mine"
    assert grafana.panel(board, head)["fieldConfig"]["defaults"]["unit"] == "suffix: m"
    assert lines_at(board, head) == [70]
    assert grafana.options(influxdb, board, "asset") == sorted(assets)
    for number, asset in enumerate(assets, 1):
        expected = {"": 10 * number} | ({"1": 45} if number == 1 else {})
        for title in (head, "Newest results"):
            rows = grafana.rows_of(influxdb, board, title, asset=asset)
            assert sorted((row["revision"], row[head]) for row in rows) == list(expected.items()), asset
    (alarm,) = grafana.rows_of(influxdb, board, "Alarm history", asset=assets[-1])
    assert (alarm["alarm"], alarm["event"]) == ("high_head", "raised")


@pytest.mark.parametrize(
    ("change", "lines"),
    [
        ("", [0.8]),
        ("above = 0.9", [0.9]),
        ("enabled = false", []),
        ('above = 0.9\nassets = ["north-*"]', []),
        ('priority = "low"\nassets = ["north-*"]', [0.8]),
    ],
)
def test_a_limit_is_drawn_only_if_it_holds_for_every_asset(tmp_path, change, lines):
    board = configured(tmp_path, f'{WELL_MODEL}[[alarm]]\nname = "high_water_cut"\n{change}')
    assert lines_at(board, "water_cut") == lines


def test_wells_and_boilers_have_their_own_pickers(tmp_path):
    body = f'{COAL_MODEL}{WELL_MODEL}[[model]]\nplugin = "ignition"\nassets = ["unit-1"]\n'
    pickers = [item["query"] for item in configured(tmp_path, body)["templating"]["list"]]
    assert [query.split(" WITH")[0].split("FROM ")[1] for query in pickers] == [
        '"coal_elements", "ignition"',
        '"water_cut"',
    ]
    chosen = configured(tmp_path, body, "water_cut")
    assert "coal_elements" not in json.dumps(chosen)
    assert chosen["uid"] != configured(tmp_path, body)["uid"]


def test_refusals_name_the_cause(tmp_path):
    with pytest.raises(SoftsenseError, match="Did you mean 'coal_elements'"):
        configured(tmp_path, COAL_MODEL, "coal_element")
    with pytest.raises(SoftsenseError, match=r"cannot query 'cost \$asset'"):
        configured(tmp_path, PUMP + 'settings = { label = "cost $asset" }')
