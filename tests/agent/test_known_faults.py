"""Faults that users of Telegraf, Node-RED and similar pipelines have reported, on real servers."""

import json
import socket
import time
from contextlib import ExitStack

import pytest

from softsense.adapters.mqtt import intake as intake_module
from softsense.adapters.mqtt.intake import Intake
from softsense.adapters.store.journal import Journal
from softsense.adapters.store.state import Store
from softsense.config import MqttSettings
from support.agent import Agent, Publisher, Subscriber, publish
from support.command import softsense
from support.mock_http import MockHttp
from support.servers import Mosquitto, free_port, wait_for

T0 = 1_700_000_000


def echo(topic="w/{asset}", settings="", name="echo"):
    source = f'[[source]]\ntopic = "{topic}"\n' if topic else ""
    return f'{source}[[model]]\nplugin = "support.plugins:Echo"\nname = "{name}"\n{settings}\n'


def numbered(count, start=0):
    return (("w/1", {"time": T0 + n, "x": n}) for n in range(start, start + count))


def stored(influxdb, agent, count, measurement="echo"):
    wait_for(lambda: influxdb.count(measurement) >= count, what=lambda: agent.log)
    return influxdb.query(f"SELECT * FROM {measurement}")


def metric(agent, name):
    return next(
        float(line.split()[-1])
        for line in agent.metrics().splitlines()
        if line.startswith(f"softsense_{name} ")
    )


def paced(broker, messages, rate):
    with Publisher(broker.port) as publisher:
        start = time.monotonic()
        for number, message in enumerate(messages):
            time.sleep(max(start + number / rate - time.monotonic(), 0))
            publisher.send([message])


@pytest.fixture
def default_broker(tmp_path):
    with Mosquitto(tmp_path / "mosquitto", queue=None) as server:
        yield server


def test_junk_does_not_use_up_the_window_or_flood_the_log(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb, echo(), web=True, mqtt='protocol = "3.1.1"') as agent:
        publish(broker, [("w/1", b"{")] * 2000 + list(numbered(1)))
        assert len(stored(influxdb, agent, 1)) == 1
        assert metric(agent, "rejects_total") == 2000
        assert len(agent.log.splitlines()) < 12


def test_a_webhook_that_never_answers_starves_nothing(tmp_path, broker, influxdb):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        body = echo() + f'[[notify]]\nwebhook = "http://127.0.0.1:{mute.getsockname()[1]}"'
        with (
            Agent(tmp_path, broker, influxdb, body) as agent,
            Subscriber(broker, "softsense/alarms/#") as listener,
        ):
            publish(broker, [("w/2", {"x": 2e9}), *numbered(4999)])
            assert len(stored(influxdb, agent, 5000)) == 5000
            assert wait_for(lambda: listener.messages)[0][0] == "softsense/alarms/2/high_y"
            agent.stop()


def test_a_slow_schedule_does_not_stall_at_the_window_of_20(tmp_path, default_broker, influxdb):
    options = {"mqtt": 'protocol = "3.1.1"', "influx": 'flush_interval = "60s"'}
    with Agent(tmp_path, default_broker, influxdb, echo(), **options) as agent:
        paced(default_broker, numbered(3000), 100)
        time.sleep(0.5)
        agent.stop()
    assert influxdb.count("echo") == 3000


def test_a_slow_model_does_not_overflow_the_brokers_queue(tmp_path, default_broker, influxdb):
    """At 50 ms a row the model would need 150 s, so it is hurried once all is published."""
    with Agent(
        tmp_path, default_broker, influxdb, echo(settings="settings.pause = 0.05"), mqtt='protocol = "3.1.1"'
    ) as agent:
        paced(default_broker, numbered(3000), 200)
        assert influxdb.count("echo") < 1000
        time.sleep(0.5)
        agent.kill()
        agent.configure(echo())
        agent.start()
        assert [point["y"] for point in stored(influxdb, agent, 3000)] == list(range(3000))


def test_what_the_broker_drops_raises_an_alarm(tmp_path, default_broker, influxdb):
    with Agent(tmp_path, default_broker, influxdb, echo()) as agent:
        wait_for(lambda: Store(tmp_path / "state").get("agent", "dropped") == 0)
        agent.stop()
        publish(default_broker, numbered(1200))
        agent.start()
        (alarm,) = wait_for(lambda: influxdb.query("SELECT * FROM alarms"), what=lambda: agent.log)
        assert alarm["alarm"] == "broker_dropped"
        assert alarm["value"] >= 1200 - len(stored(influxdb, agent, 1000)) > 0


@pytest.mark.parametrize("protocol", ["3.1.1", "5"])
def test_the_offline_queue_is_picked_up(tmp_path, default_broker, influxdb, protocol):
    with Agent(tmp_path, default_broker, influxdb, echo(), mqtt=f'protocol = "{protocol}"') as agent:
        agent.stop()
        publish(default_broker, numbered(100))
        softsense("check", agent.config)
        assert len(stored(influxdb, agent.start(), 100)) == 100
        assert f"MQTT {protocol})" in agent.log


def test_a_restarted_broker_is_subscribed_to_and_told_of_standing_alarms(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb, echo()) as agent:
        publish(broker, [("w/2", {"x": 2e9})])
        stored(influxdb, agent, 1)
        broker.stop(kill=True)
        broker.start()
        agent.wait_for_log("Listening at", 2)
        publish(broker, numbered(1))
        assert len(stored(influxdb, agent, 2)) == 2
        with Subscriber(broker, "softsense/alarms/#") as listener:
            assert wait_for(lambda: listener.messages)[0][1]["state"] == "unacknowledged"


def test_an_edited_topic_list_takes_effect(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb, echo("a/#"), mqtt='protocol = "3.1.1"', web=True) as agent:
        agent.stop()
        publish(broker, [("a/1", {"x": 1})] * 30)
        agent.configure(echo("b/#"))
        agent.start()
        wait_for(lambda: metric(agent, "unmatched_messages_total") == 30)
        publish(broker, [("a/1", {"x": 1}), ("b/1", {"x": 2})])
        assert [point["y"] for point in stored(influxdb, agent, 1)] == [2]
        assert metric(agent, "unmatched_messages_total") == 30


def test_an_exception_while_connecting_does_not_end_the_intake(tmp_path, broker, monkeypatch):
    faults, subscribe = [RuntimeError("once")], intake_module.Connection.subscribe

    def raise_once(self, *arguments, **options):
        if faults:
            raise faults.pop()
        subscribe(self, *arguments, **options)

    monkeypatch.setattr(intake_module.Connection, "subscribe", raise_once)
    journal = Journal(tmp_path)
    intake = Intake(MqttSettings(url=broker.url), ["w/#"], journal, Store(tmp_path))
    intake.start()
    assert intake.listening.wait(30)
    publish(broker, numbered(1))
    assert wait_for(journal.end) == 1 and not faults
    intake.stop()


def test_a_retained_reading_invents_no_data_and_the_silence_is_alarmed(tmp_path, broker, influxdb):
    body = '[[source]]\ntopic = "w/{asset}"\n[[model]]\nplugin = "support.plugins:Windows"\nname = "echo"\n'
    with Agent(
        tmp_path, broker, influxdb, body + '[[alarm]]\nname = "silent_source"\non_delay = "4s"'
    ) as agent:
        publish(broker, [("w/1", {"p": 1})], retain=True)
        stored(influxdb, agent, 1)
        for _ in range(3):
            agent.stop()
            agent.start()
        (alarm,) = wait_for(lambda: influxdb.query("SELECT * FROM alarms"), what=lambda: agent.log)
    assert (alarm["asset"], alarm["alarm"], influxdb.count("echo")) == ("1", "silent_source", 1)


def test_overlapping_topics_deliver_once(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb, echo("w/#") + echo("w/+", name="other")) as agent:
        publish(broker, [("w/1", {"x": 1}), ("w/1", {"x": 2})])
        for measurement in ("echo", "other"):
            assert [point["y"] for point in stored(influxdb, agent, 2, measurement)] == [1, 2]


def test_times_types_and_names_arrive_as_they_were_meant(tmp_path, broker, influxdb):
    instants = [T0, T0 * 10**3, T0 * 10**6, T0 * 10**9, "2023-11-15T06:13:20+08:00"]
    names = ["W1\\", "a b,c=d", "", "一号炉", "x\nstray v=1"]
    rows = [{"asset": f"t{n}", "time": instant, "x": 0} for n, instant in enumerate(instants)]
    rows += [{"asset": "fraction", "time": moment, "x": 0} for moment in (1700000000.3, 1700000000.7)]
    rows += [{"asset": "types", "time": T0 + n, "x": x} for n, x in enumerate([20, 20.1, "20.2", "ERR"])]
    rows += [{"asset": name, "time": T0, "x": 7} for name in names] + [{"asset": "last", "time": T0, "x": 1}]
    with Agent(tmp_path, broker, influxdb, echo("in")) as agent:
        publish(broker, (("in", row) for row in rows))
        wait_for(lambda: influxdb.query("SELECT * FROM echo WHERE asset = 'last'"))
        rejects = softsense("rejects", agent.config).stdout.splitlines()[1:]
    points = influxdb.query("SELECT * FROM echo")

    def of(wanted, field):
        return [point[field] for point in points if point["asset"].rstrip("01234") == wanted]

    assert of("t", "time") == [T0 * 10**9] * 5
    assert of("fraction", "time") == [T0 * 10**9 + 3 * 10**8, T0 * 10**9 + 7 * 10**8]
    assert of("types", "y") == [20, 20.1, 20.2, None]
    assert {"fieldKey": "y", "fieldType": "float"} in influxdb.query("SHOW FIELD KEYS FROM echo")
    odd = {point["asset"] for point in points if point["y"] == 7}
    assert {"W1%5C", "a b,c=d", "一号炉"} <= odd and len(odd) + len(rejects) == len(names) + 1
    assert {row["name"] for row in influxdb.query("SHOW MEASUREMENTS")} <= {"echo", "agent_health"}


def test_nan_and_infinity_are_left_out(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb, echo().replace("Echo", "Unbounded")) as agent:
        publish(broker, [("w/1", {"x": 1})] + [("w/1", {"x": 0})] * 1000)
        first, second, *_ = stored(influxdb, agent, 1001)
    assert (first["c"], "a" in first, "b" in first) == (1.5, False, False)
    assert second["quality"] == "the plugin gave no value"
    assert len(agent.log.splitlines()) < 5


def test_a_point_that_is_refused_is_set_aside_and_can_be_run_again(tmp_path, broker):
    taken, too_old = [], [b"y=0.0,"]

    def answer(path, body):
        if any(mark in body for mark in too_old):
            return 500, "partial write: points beyond retention policy dropped=1"
        taken.extend(line for line in body.splitlines() if line.startswith(b"echo"))
        return (204,)

    with MockHttp(answer) as server, Agent(tmp_path, broker, server, echo()) as agent:
        publish(broker, numbered(1000))
        wait_for(lambda: len(taken) == 999)
        wait_for(lambda: "beyond retention" in softsense("rejects", agent.config).stdout)
        too_old.clear()
        assert "1 of 1" in softsense("rejects", agent.config, "rerun").stdout
    assert len(set(taken)) == 1000


def test_a_small_outbox_holds_back_the_broker_and_loses_nothing(tmp_path, broker, influxdb):
    influxdb.stop()
    with ExitStack() as stack:
        listener = stack.enter_context(Subscriber(broker, "softsense/alarms/#"))
        agent = stack.enter_context(
            Agent(tmp_path, broker, influxdb, echo() + '[limits]\noutbox = "300kB"', web=True)
        )
        publish(broker, numbered(50_000))
        agent.wait_for_log("Nothing more is acknowledged until")
        assert wait_for(lambda: listener.messages)[0][1]["alarm"] == "backlog"
        publish(broker, numbered(50_000, 50_000))
        time.sleep(1)
        assert metric(agent, "messages_total") <= 50_000
        agent.kill()
        influxdb.start()
        agent.start()
        wait_for(lambda: influxdb.count("echo") == 100_000, what=lambda: agent.log)


@pytest.mark.parametrize("name", ["state.db", "journal.db"])
def test_a_file_cut_mid_record_gives_what_is_readable_and_reports_the_rest(tmp_path, broker, influxdb, name):
    with Agent(tmp_path, broker, f"http://127.0.0.1:{(port := free_port())}", echo(), web=True) as agent:
        for part in range(10):
            publish(broker, numbered(1000, part * 1000))
            wait_for(lambda done=part * 1000 + 1000: metric(agent, "messages_total") == done)
        agent.stop()
        for each in (Store(tmp_path / "state"), Journal(tmp_path / "state")):
            each.database.close()
        with (tmp_path / "state" / name).open("r+b") as file:
            file.truncate(file.seek(0, 2) * 2 // 3 + 100)
        agent.config.write_text(agent.config.read_text().replace(f"http://127.0.0.1:{port}", influxdb.url))
        agent.start()
        publish(broker, [("w/after", {"x": 1})])
        wait_for(lambda: influxdb.query("SELECT * FROM echo WHERE asset = 'after'"), what=lambda: agent.log)
        assert influxdb.count("echo") > 5000
        (alarm,) = json.loads(softsense("alarms", agent.config, "--json").stdout)
    assert alarm["alarm"] == "store_damaged" and f"{name} was damaged" in alarm["reason"]


def test_sigterm_before_the_scheduled_write_drains(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb, echo(), influx='flush_interval = "1h"', web=True) as agent:
        publish(broker, numbered(10))
        wait_for(lambda: metric(agent, "messages_total") == 10)
        agent.stop()
    assert influxdb.count("echo") == 10
