"""A real agent process, and a bare MQTT client that shares no code with it."""

import json
import os
import signal
import socket
import struct
import subprocess
import textwrap
import threading
from itertools import islice
from pathlib import Path

import paho.mqtt.client as paho

from support.command import SOFTSENSE
from support.servers import free_port, get, wait_for

COAL = {"moisture": 11.1, "ash": 10.0, "volatile_matter": 35.0}
COAL_MODEL = '[[source]]\ntopic = "plant/{asset}/coal"\n[[model]]\nplugin = "coal_elements"\n'
WELL_SETTINGS = {"rw": 0.021, "m": 1.79, "n": 2.45, "oil_viscosity": 0.61, "water_viscosity": 0.32}
WELL_MODEL = (
    '[[source]]\ntopic = "field/{asset}/log"\n[[model]]\nplugin = "water_cut"\n[model.settings]\n'
    + "".join(f"{name} = {value}\n" for name, value in WELL_SETTINGS.items())
)


class Agent:
    """`body` follows [mqtt], [influxdb] and [web] in the configuration; `mqtt` and `influx` add keys."""

    def __init__(
        self,
        folder,
        broker,
        influxdb=None,
        body=COAL_MODEL,
        *,
        database="plant",
        mqtt="",
        influx="",
        web=False,
    ):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config = self.folder / "softsense.toml"
        self.port = free_port() if web else None
        self.process = None
        self.head = f'[mqtt]\nurl = "{getattr(broker, "url", broker)}"\n{mqtt}\n'
        if influxdb:
            self.head += (
                f'[influxdb]\nurl = "{getattr(influxdb, "url", influxdb)}"\nbucket = "{database}"\n{influx}\n'
            )
        if web:
            self.head += f"[web]\nport = {self.port}\n"
        self.configure(body)

    def configure(self, body):
        self.config.write_text(self.head + textwrap.dedent(body), encoding="utf-8")

    @property
    def log(self):
        return (self.folder / "log").read_text()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def metrics(self):
        return get(f"{self.url}/metrics").decode()

    def start(self, wait=True, **options):
        with (self.folder / "log").open("ab") as log:
            seen = self.log.count("Listening at")
            environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | options.pop("env", {})
            command = [*SOFTSENSE, "run", str(self.config)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=environment, **options)
        if wait:
            wait_for(
                lambda: self.log.count("Listening at") > seen or self.process.poll() is not None,
                what=lambda: self.log,
            )
            assert self.process.poll() is None, self.log
        return self

    def wait_for_log(self, text, count=1):
        wait_for(lambda: self.log.count(text) >= count, what=lambda: f"{text!r} in {self.log}")

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(60) == 0, self.log
        assert "Traceback" not in self.log, self.log

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def _packet(kind, body):
    length, size = b"", len(body)
    while size > 127:
        length, size = length + bytes([size & 127 | 128]), size >> 7
    return bytes([kind]) + length + bytes([size]) + body


class Publisher:
    """MQTT 3.1.1 at QoS 1, written a block at a time, which is fast enough to build a backlog."""

    def __init__(self, port):
        self.link = socket.create_connection(("127.0.0.1", port), 60)
        self.link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.link.sendall(_packet(0x10, b"\0\4MQTT\4\2\0\0\0\0"))
        self.replies = self.link.makefile("rb")
        assert self.replies.read(4) == b"\x20\2\0\0"

    def send(self, messages, retain=False):
        """Returns once the broker has acknowledged them all. A payload is bytes, or else is sent as JSON."""
        messages = iter(messages)
        while block := list(islice(messages, 500)):
            packets = []
            for number, (topic, payload) in enumerate(block, 1):
                name, body = (
                    topic.encode(),
                    payload if isinstance(payload, bytes) else json.dumps(payload).encode(),
                )
                packets.append(
                    _packet(
                        0x32 | retain, struct.pack(">H", len(name)) + name + struct.pack(">H", number) + body
                    )
                )
            self.link.sendall(b"".join(packets))
            assert len(self.replies.read(4 * len(block))) == 4 * len(block)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.replies.close()
        self.link.close()


def publish(broker, messages, retain=False):
    with Publisher(broker.port) as publisher:
        publisher.send(messages, retain)


class Subscriber:
    """Stock paho, gathering (topic, JSON payload, retained)."""

    def __init__(self, broker, topic):
        self.messages = []
        ready = threading.Event()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        self.client.on_connect = lambda client, *_: client.subscribe(topic, 1)
        self.client.on_subscribe = lambda *_: ready.set()
        self.client.on_message = lambda _c, _d, m: self.messages.append(
            (m.topic, json.loads(m.payload), m.retain)
        )
        self.client.connect("127.0.0.1", broker.port)
        self.client.loop_start()
        assert ready.wait(30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()
