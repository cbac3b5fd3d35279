"""A fresh broker and database for each run, and the means to watch them without loading them."""

import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import urllib.parse
from contextlib import ExitStack, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median

import numpy as np
import paho.mqtt.client as paho
import polars as pl
import psutil
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from softsense.columns import present
from support.agent import Agent
from support.servers import InfluxDB, Mosquitto, get

CLIENT_ID = "softsense"
"""Every contender takes up the same queued session."""
_BROKER = (
    "allow_anonymous true",
    "max_inflight_messages 10000",  # Node-RED cannot ask for a receive maximum, and would be given 20.
    "set_tcp_nodelay true",  # Or the publisher waits 40 ms for each block's acknowledgements.
)
_PATIENCE = 60


@dataclass
class Run:
    messages: int
    values: int
    seconds: float
    cpu: float
    megabytes: float

    @property
    def rate(self):
        return self.messages / self.seconds

    @property
    def value_rate(self):
        return self.values / self.seconds

    @property
    def cost(self):
        """Microseconds of CPU a message."""
        return self.cpu / self.messages * 1e6


def median_run(runs):
    """Each figure's own median."""
    return Run(*map(median, zip(*map(astuple, runs), strict=True)))


@dataclass
class Rig:
    folder: Path
    broker: Mosquitto
    influxdb: InfluxDB

    def contender_folder(self):
        """Where whatever is timed keeps its files and its `log`."""
        (folder := self.folder / "contender").mkdir(exist_ok=True)
        return folder

    def agent(self, configuration):
        return Agent(self.contender_folder(), self.broker, self.influxdb, configuration, web=True)

    def open_session(self, filters):
        """Subscribe and leave, so that the broker queues what is published next."""
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, CLIENT_ID, protocol=paho.MQTTv5)
        client.on_connect = lambda *_: client.subscribe([(name, 1) for name in filters])
        client.on_subscribe = lambda *_: client.disconnect()
        client.connect("127.0.0.1", self.broker.port, clean_start=False, properties=lasting_session())
        client.loop_forever()

    def empty_database(self):
        self.influxdb.query("DROP DATABASE plant")
        self.influxdb.query("CREATE DATABASE plant")

    def points_taken(self):
        """InfluxDB's own counter, which costs it next to nothing to read."""
        return self.influxdb.write_counters()["pointsWrittenOK"]

    def points_in(self, measurement):
        """Waiting for a pause between writes would add to the contender's time."""
        return sum(
            row["count"] for row in self.influxdb.glance(f'SELECT count(quality) FROM "{measurement}"')
        )

    def wait_for_points(self, measurement, count, read=lambda: None):
        """What `read()` gave at the moment when InfluxDB had them all.

        The counter includes other measurements, such as alarms, so a query confirms it.
        """
        wanted, seen, moved = count, -1, time.monotonic()
        while True:
            if (taken := self.points_taken()) >= wanted:
                reading = read()
                if (stored := self.points_in(measurement)) >= count:
                    return reading if self.points_taken() == taken else read()
                wanted = taken + count - stored
            if taken != seen:
                seen, moved = taken, time.monotonic()
            if time.monotonic() - moved > _PATIENCE:
                log = (self.contender_folder() / "log").read_text()
                sys.exit(f"Only {self.points_in(measurement):,} of {count:,} points came.\n{log}")
            time.sleep(0.02)

    def stored(self, measurement):
        form = urllib.parse.urlencode({"q": f'SELECT * FROM "{measurement}"', "db": "plant", "epoch": "ns"})
        table = get(f"{self.influxdb.url}/query?{form}", Accept="application/csv")
        return pl.read_csv(table, infer_schema=False).drop("name", "tags")


def lasting_session():
    properties = Properties(PacketTypes.CONNECT)
    properties.SessionExpiryInterval, properties.ReceiveMaximum = 3600, 65535
    return properties


@contextmanager
def fresh_rig():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="softsense-benchmark-")))
        broker = stack.enter_context(Mosquitto(folder / "mosquitto", *_BROKER))
        rig = Rig(folder, broker, stack.enter_context(InfluxDB(folder / "influxdb")))
        rig.empty_database()
        yield rig


def differences(stored, expected, exempt=()):
    """How a contender's points differ from those expected. The values of `exempt` fields may."""
    fields = {name for name, column in expected.items() if name == "time" or present(column).any()}
    if set(stored.columns) != fields:
        return [f"these fields are missing or extra: {sorted(fields ^ set(stored.columns))}"]
    if len(stored) != len(expected["time"]):
        return [f"{len(stored):,} points for {len(expected['time']):,}"]
    faults = []
    for name in sorted(fields - set(exempt)):
        wanted = expected[name]
        if wanted.dtype == np.float64:
            same = np.isclose(stored[name].cast(float).to_numpy(), wanted, 1e-7, 1e-9, equal_nan=True)
        else:
            same = stored[name].cast(int if name == "time" else str).to_numpy() == wanted
        if not same.all():
            row = int(same.argmin())
            faults.append(
                f"{name} differs in {(~same).sum():,} points: {stored[name][row]} for {wanted[row]}"
            )
    return faults


def cpu_seconds(pid):
    """Of all the process's threads and children, since it started."""
    return sum(psutil.Process(pid).cpu_times()[:4])


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


@contextmanager
def spying(pid, arguments):
    """Keep py-spy on a process, if there are arguments for it."""
    if not arguments:
        yield
        return
    program = Path(sys.executable).with_name("py-spy")
    command = [program if program.exists() else "py-spy", *shlex.split(arguments), "--pid", str(pid)]
    with subprocess.Popen(command, stdout=sys.stderr) as spy:
        try:
            yield
        finally:
            spy.send_signal(signal.SIGINT)
