"""The agent between real Mosquitto and real InfluxDB."""

import csv
import io
import json
import time
from contextlib import ExitStack

import lasio
import numpy as np
import pytest

from support.agent import COAL, COAL_MODEL, WELL_MODEL, WELL_SETTINGS, Agent, Subscriber, publish
from support.command import softsense
from support.data import data_file
from support.mock_http import MockHttp
from support.servers import Alertmanager, wait_for

WELL_OPTIONS = [f"--set={name}={value}" for name, value in WELL_SETTINGS.items()]
SLAGGING_ASH = {"sio2": 36, "al2o3": 17, "fe2o3": 33, "cao": 6, "mgo": 1}


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def assert_same(points, rows):
    assert len(points) == len(rows) > 0
    for name in rows[0].keys() & points[0].keys() - {"time", "asset"}:
        found, expected = [point[name] for point in points], [row[name] or None for row in rows]
        if any(isinstance(value, str) for value in found):
            assert found == expected, name
        else:
            np.testing.assert_allclose(
                np.array(found, float), np.array(expected, float), rtol=1e-7, atol=1e-9, err_msg=name
            )


def volve_messages():
    log = lasio.read(data_file("wells/volve_15-9-19-A.las"))
    columns = {name: np.where(np.isnan(log[name]), None, log[name]).tolist() for name in log.keys()}  # noqa: SIM118
    return [
        ("field/volve/log", dict(zip(columns, row, strict=True)))
        for row in zip(*columns.values(), strict=True)
    ]


def test_real_files_over_mqtt_equal_predict(tmp_path, broker, influxdb):
    coal_file, log_file = data_file("coal/us_coals.csv"), data_file("wells/volve_15-9-19-A.las")
    inputs = ("moisture", "ash", "volatile_matter", "fixed_carbon", "sulfur", "gross_cv")
    coals = [{name: float(row[name]) for name in inputs if row[name]} for row in table(coal_file.read_text())]
    elements = table(softsense("predict", "coal_elements", coal_file).stdout)
    depths = table(
        softsense("predict", "water_cut", log_file, *WELL_OPTIONS, "--zones", tmp_path / "z.csv").stdout
    )
    zones = table((tmp_path / "z.csv").read_text())
    with Agent(tmp_path, broker, influxdb, COAL_MODEL + WELL_MODEL) as agent:
        publish(broker, [*(("plant/unit1/coal", coal) for coal in coals), *volve_messages()])
        for name, rows in (("coal_elements", elements), ("water_cut", depths), ("water_cut_zones", zones)):
            wait_for(lambda n=name, r=rows: influxdb.count(n) >= len(r), what=lambda: agent.log)
            assert_same(influxdb.query(f"SELECT * FROM {name}"), rows)
        agent.stop()
    assert influxdb.count("coal_elements", "carbon") == len(coals)
    assert not influxdb.query("SELECT * FROM /_revised/")


def test_nothing_is_lost_or_doubled_by_kills_and_an_outage(tmp_path, broker, influxdb):
    """The messages have no identity of their own, so only the journal can tell a redelivery."""
    count = 100_000
    body = '[[source]]\ntopic = "n/{asset}"\n[[model]]\nplugin = "support.plugins:Echo"\nname = "echo"'
    with Agent(tmp_path, broker, influxdb, body) as agent:
        for part in range(5):
            publish(broker, (("n/a", {"x": n}) for n in range(part * count // 5, (part + 1) * count // 5)))
            time.sleep(0.01 * part)
            agent.kill()
            if part == 1:
                influxdb.stop()
                outage = time.monotonic()
            agent.start()
        time.sleep(max(outage + 20 - time.monotonic(), 0))
        influxdb.start()
        wait_for(lambda: influxdb.count("echo") >= count, what=lambda: agent.log)
        agent.stop()
    assert [point["y"] for point in influxdb.query("SELECT y FROM echo")] == list(range(count))


def test_kills_between_labels_leave_the_same_learnt_state(tmp_path, broker):
    rows = table(data_file("coal/plant_lab.csv").read_text())[:60]
    messages = []
    for number, row in enumerate(rows):
        analysis = {name: float(row[name]) for name in COAL} | {"time": 1_700_000_000 + number * 3600}
        messages.append(("plant/u/coal", analysis | {"sample": f"s{number}"}))
        if number >= 3:
            messages.append(
                ("plant/u/coal", {"sample": f"s{number - 3}", "net_cv": float(rows[number - 3]["net_cv"])})
            )
    body = COAL_MODEL.replace("coal_elements", "heating_value")
    with ExitStack() as stack:
        calm, killed = (
            stack.enter_context(Agent(tmp_path / name, broker, body=body, mqtt=f'client_id = "{name}"'))
            for name in ("calm", "killed")
        )
        for start in range(0, len(messages), 40):
            publish(broker, messages[start : start + 40])
            time.sleep(0.02)
            killed.kill()
            killed.start()

        def learnt(agent):
            found = json.loads(softsense("learning", agent.config, "export", "u").stdout)
            return found if found and len(found[0]["labels"]) == 57 else None

        assert wait_for(lambda: learnt(killed)) == wait_for(lambda: learnt(calm))
        assert "is frozen" in softsense("learning", calm.config, "freeze", "u").stdout
        assert "frozen" in softsense("learning", calm.config).stdout
        killed.stop()
        softsense("learning", killed.config, "reset", "u")
        assert "Nothing has been learnt" in softsense("learning", killed.config).stdout


def test_each_alarm_reaches_every_receiver_once_across_a_restart(tmp_path, broker, influxdb):
    with ExitStack() as stack:
        hook = stack.enter_context(MockHttp())
        manager = stack.enter_context(Alertmanager(tmp_path / "alertmanager"))
        listener = stack.enter_context(Subscriber(broker, "softsense/alarms/#"))
        body = COAL_MODEL.replace("coal_elements", "slagging") + WELL_MODEL
        body += f'[[notify]]\nwebhook = "{hook.url}"\n[[notify]]\nalertmanager = "{manager.url}"\n'
        agent = stack.enter_context(Agent(tmp_path, broker, influxdb, body, influx='flush_interval = "1h"'))

        def send(step):
            wet = [
                {"depth": 3000 + 5 * step + n / 4, "resistivity": 0.35, "porosity": 0.22} for n in range(20)
            ]
            publish(broker, [("plant/u1/coal", SLAGGING_ASH), ("field/w1/log", wet)])

        def heard():
            return [
                sorted(tuple(topic.split("/")[2:]) for topic, _, _ in listener.messages),
                sorted((point["asset"], point["alarm"]) for point in influxdb.query("SELECT * FROM alarms")),
                sorted((told["asset"], told["alarm"]) for told in (json.loads(r[2]) for r in hook.requests)),
                sorted(
                    (alert["labels"]["asset"], alert["labels"]["alertname"]) for alert in manager.alerts()
                ),
            ]

        expected = [[("u1", "severe_slagging"), ("w1", "high_water_cut")]] * 4
        send(0)
        wait_for(lambda: heard() == expected, what=heard)
        assert "severe_slagging" in softsense("alarms", agent.config).stdout
        agent.kill()
        agent.start()
        send(1)
        shelve = ("alarms", agent.config, "shelve", "w1", "high_water_cut", "--who", "shift A", "--for")
        assert "needs a unit" in softsense(*shelve, "8", check=False).stderr
        assert "is shelved until 20" in softsense(*shelve, "2h").stdout
        wait_for(lambda: len(listener.messages) > 2)
        assert [(told["state"], told["who"]) for _, told, _ in listener.messages[2:]] == [
            ("shelved", "shift A")
        ]
        assert "nosuch" in softsense("alarms", agent.config, "ack", "u1", "nosuch", check=False).stderr
        publish(broker, [("plant/u1/coal", {"sio2": 55, "al2o3": 35, "fe2o3": 3, "cao": 1, "mgo": 0.5})])
        wait_for(lambda: listener.messages[-1][1]["state"] == "normal")
        with Subscriber(broker, "softsense/alarms/u1/#") as late:
            assert [(told["state"], kept) for _, told, kept in wait_for(lambda: late.messages)] == [
                ("normal", True)
            ]


def test_results_are_republished_and_never_read_back(tmp_path, broker):
    body = COAL_MODEL.replace('"plant/{asset}/coal"', '"#"\nasset = "u"')
    with Agent(tmp_path, broker, body=body, mqtt="publish_results = true") as agent:
        with Subscriber(broker, "softsense/results/u/coal_elements") as listener:
            publish(broker, [("in", COAL | {"time": "2027-01-04T08:00:00Z"})])
            (_, result, _), *_ = wait_for(lambda: listener.messages)
            agent.stop()
        assert len(listener.messages) == 1
    assert result["time"].startswith("2027-01-04T08:00:00") and 55 < result["carbon"] < 70
    assert "Nothing has been learnt" in softsense("learning", agent.config).stdout


def test_a_boiler_is_averaged_and_revised_when_its_coal_is_late(tmp_path, broker, influxdb):
    body = '[[source]]\ntopic = "p/{asset}/{signal}"\n[[source]]\ntopic = "lab/{asset}"\n'
    body += '[[model]]\nplugin = "boiler_efficiency"\nsettings.o2_basis = "dry"'
    start = 1_700_000_100
    tags = [
        (f"p/u/{name}", {"time": start + n, "value": value + n % 3})
        for n in range(0, 900, 10)
        for name, value in (("flue_o2", 4), ("air_temp", 25), ("flue_temp", 140))
    ]
    with Agent(tmp_path, broker, influxdb, body) as agent:
        publish(broker, [("lab/u", COAL | {"time": start - 60}), *tags])
        means = wait_for(
            lambda: influxdb.query("SELECT * FROM boiler_efficiency_average"), what=lambda: agent.log
        )
        publish(broker, [("lab/u", COAL | {"moisture": 25, "time": start + 600})])
        revised = wait_for(lambda: influxdb.query("SELECT * FROM boiler_efficiency_revised"))
    first = [point["efficiency"] for point in influxdb.query("SELECT * FROM boiler_efficiency")]
    assert len(first) == 90
    assert [(mean["time"] // 10**9, mean["rows"]) for mean in means] == [(start, 30), (start + 300, 30)]
    assert means[0]["efficiency"] == pytest.approx(np.mean(first[:30]))
    assert len(revised) == 30 and all(
        p["efficiency"] < old for p, old in zip(revised, first[60:], strict=True)
    )


def test_real_tag_names_one_a_topic_drive_a_soft_sensor(tmp_path, broker, influxdb):
    rows = table(data_file("coal/boiler_tags.csv").read_text())[:3000]
    target, inputs = (
        "AIR_8301A.AV_0#",
        ["TE_8313B.AV_0#", "PT_8313C.AV_0#", "FT_8301.AV_0#", "ZZQBCHLL.AV_0#"],
    )
    # MQTT forbids # in a topic, so a gateway drops it.
    messages = [
        (f"dcs/b1/{name[:-1]}", {"time": row["date"], "value": float(row[name])})
        for number, row in enumerate(rows)
        for name in list(row)[1:]
        if name != target or number % 60 == 0
    ]
    body = '[[source]]\ntopic = "dcs/{asset}/{signal}"\n[[model]]\nplugin = "soft_sensor"\nname = "o2"\n'
    body += f"settings = {{ target = {target!r}, inputs = {inputs} }}"
    with Agent(tmp_path, broker, influxdb, body) as agent:
        publish(broker, messages)
        wait_for(lambda: influxdb.count("o2") == len(rows), what=lambda: agent.log)
    estimates = np.array([point.get(target) for point in influxdb.query("SELECT * FROM o2")], dtype=float)[
        1000:
    ]
    truth = np.array([float(row[target]) for row in rows])
    assert np.abs(estimates - truth[1000:]).mean() < np.abs(np.repeat(truth[::60], 60) - truth)[1000:].mean()
