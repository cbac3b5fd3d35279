"""Delivery to a local webhook, Apprise's json:// and a real Alertmanager and Mosquitto."""

import json
import logging
import socket
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from paho.mqtt import publish, subscribe
from pydantic import ValidationError

from softsense.adapters.notify import NotifySetting, mqtt_message, open_channel
from softsense.columns import SECOND
from softsense.errors import DeliveryError, SoftsenseError
from support.alarms import NOW, board, rows
from support.servers import Alertmanager, Mosquitto, free_port, wait_for


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        status = self.server.answers.pop(0) if self.server.answers else 200
        if status == 200:
            self.server.bodies.append(body)
            self.server.headers = self.headers
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", "7")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies, server.answers, server.address = [], [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def channel(**table):
    return open_channel(NotifySetting(**table))


def coal(*risks, asset="Unit 1", alarms=None):
    seconds = [(time.time_ns() - NOW) / SECOND] * len(risks)
    return (alarms or board()).observe(
        rows("coal", seconds, asset, risk=risks, risk_low=0.05, risk_high=0.95)
    )


def test_a_webhook_gets_each_change_with_its_credentials(receiver, monkeypatch):
    monkeypatch.setenv("HOOK_KEY", "k3y")
    hook = channel(webhook=f"http://me:p%40ss@{receiver.address}/in", headers={"X-Key": "${HOOK_KEY}"})
    hook.send(coal(0.9, 0.1))
    raised, cleared = receiver.bodies
    assert (raised["asset"], raised["value"], raised["low"], raised["limit"]) == ("Unit 1", 0.9, 0.05, 0.5)
    assert (raised["state"], cleared["state"]) == ("unacknowledged", "normal")
    assert raised["id"] != cleared["id"]
    assert (receiver.headers["Authorization"], receiver.headers["X-Key"]) == ("Basic bWU6cEBzcw==", "k3y")


@pytest.mark.parametrize("status", [302, 401, 404, 429, 503])
def test_a_retry_sends_only_what_was_not_taken(receiver, status):
    hook, changes = channel(webhook=f"http://{receiver.address}"), coal(0.9, 0.1)
    receiver.answers = [200, status]
    with pytest.raises(DeliveryError, match=str(status)) as failure:
        hook.send(changes)
    assert failure.value.retry_after == 7
    hook.send(changes)
    assert [body["event"] for body in receiver.bodies] == ["raised", "cleared"]


def test_a_refused_message_holds_up_no_other(receiver, caplog):
    receiver.answers = [400]
    channel(webhook=f"http://{receiver.address}").send(coal(0.9, 0.1))
    assert [body["event"] for body in receiver.bodies] == ["cleared"]
    assert "HTTP 400" in caplog.text


def test_a_receiver_that_never_answers_times_out():
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(DeliveryError, match="Timeout"):
        channel(webhook=f"http://127.0.0.1:{mute.getsockname()[1]}", timeout="100ms").send(coal(0.9))


def test_lower_priorities_are_left_out(receiver):
    changes = coal(0.9, alarms=board({"name": "slagging", "priority": "low"})) + coal(0.9, asset="Unit 2")
    channel(webhook=f"http://{receiver.address}", priority="medium").send(changes)
    assert [body["asset"] for body in receiver.bodies] == ["Unit 2"]


@pytest.mark.parametrize(
    ("kind", "scheme"), [("webhook", "http"), ("alertmanager", "http"), ("apprise", "json")]
)
@pytest.mark.parametrize("is_up", [True, False])
def test_no_secret_reaches_a_log_or_an_error(receiver, caplog, kind, scheme, is_up):
    caplog.set_level(logging.DEBUG)
    receiver.answers = [500]
    address = receiver.address if is_up else f"127.0.0.1:{free_port()}"
    setting = NotifySetting(**{kind: f"{scheme}://me:s3cret@{address}/s3cret?key=s3cret"})
    with pytest.raises(DeliveryError) as failure:
        open_channel(setting).send(coal(0.9))
    assert "s3cret" not in "".join([caplog.text, repr(setting), *traceback.format_exception(failure.value)])


@pytest.mark.parametrize(
    "table",
    [
        {},
        {"webhook": "127.0.0.1/s3cret"},
        {"webhook": "http://127.0.0.1:s3cret"},
        {"webhook": "http://127.0.0.1/s3cret", "apprise": "json://127.0.0.1"},
        {"webhook": "http://127.0.0.1", "headers": {"X-Key": "s3cret\nX: y"}},
        {"apprise": "nosuch://s3cret"},
    ],
)
def test_a_bad_table_is_refused_without_quoting_it(table):
    with pytest.raises((ValidationError, SoftsenseError)) as failure:
        channel(**table)
    assert "s3cret" not in str(failure.value)


def test_a_channel_keeps_its_name_when_its_secret_changes(monkeypatch):
    names = set()
    for key in ("old", "new"):
        monkeypatch.setenv("HOOK_KEY", key)
        names.add(channel(webhook="http://127.0.0.1/${HOOK_KEY}").name)
    assert len(names) == 1
    assert channel(webhook="http://127.0.0.1/other").name not in names


def test_apprise_tells_people_of_alarms_and_sums_up_a_flood(receiver):
    chat, alarms = channel(apprise=f"json://{receiver.address}"), board()
    chat.send(coal(0.9, asset="Unit\n1", alarms=alarms))
    chat.send(alarms.acknowledge("Unit\n1", "slagging", "shift B", time.time_ns()))
    chat.send([change for number in range(50) for change in coal(0.9, asset=f"U{number}", alarms=alarms)])
    one, flood = receiver.bodies
    assert (one["title"], one["type"]) == ("Unit 1: slagging raised (high priority)", "failure")
    assert "risk is 0.9 (90 % interval 0.05 to 0.95), above 0.5.\nBlow soot." in one["message"]
    assert flood["title"] == "Alarms: 50 raised, 0 ended"


def test_alertmanager_fires_resolves_and_is_reminded(tmp_path):
    alarms = board()
    with Alertmanager(tmp_path) as server:
        manager = channel(alertmanager=server.url)
        manager.send(coal(0.9, alarms=alarms))
        manager.send(alarms.acknowledge("Unit 1", "slagging", "shift B", time.time_ns()))
        (alert,) = wait_for(server.alerts)
        labels = {"alertname": "slagging", "asset": "Unit 1", "severity": "high", "service": "softsense"}
        assert alert["labels"] == labels
        assert (alert["annotations"]["value"], alert["annotations"]["who"]) == ("0.9", "shift B")

        server.stop(kill=True)
        assert server.start().alerts() == []
        manager.refresh(alarms.standing())
        assert [again["startsAt"] for again in server.alerts()] == [alert["startsAt"]]

        manager.send(alarms.shelve("Unit 1", "slagging", "shift B", time.time_ns(), 60))
        manager.refresh(alarms.standing())
        assert server.alerts() == []
        manager.send(alarms.unshelve("Unit 1", "slagging", "shift B", time.time_ns()))
        assert len(server.alerts()) == 1
        manager.send(coal(0.1, 0.9, alarms=alarms))
        assert len(server.alerts()) == 1
        manager.send(coal(0.1, alarms=alarms))
        assert server.alerts() == []


def test_mosquitto_retains_an_alarm_for_any_asset_name(tmp_path):
    assets = ["a/b", "a%2Fb", "#", "+", "a\nb", "a\0b", "\uffff", "锅炉 1", "<img src=x onerror=alert(1)>"]
    messages = [(*mqtt_message(coal(0.9, asset=asset)[0]), 1, True) for asset in assets]
    assert len({message[0] for message in messages}) == len(assets)
    assert messages[-2][0] == "softsense/alarms/锅炉 1/slagging"
    with Mosquitto(tmp_path) as broker:
        publish.multiple(messages, "127.0.0.1", broker.port)
        kept = subscribe.simple(
            "softsense/alarms/+/slagging", msg_count=len(assets), hostname="127.0.0.1", port=broker.port
        )
    assert sorted(json.loads(message.payload)["asset"] for message in kept) == sorted(assets)
