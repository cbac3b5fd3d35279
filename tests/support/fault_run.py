"""One seeded, synthetic stream through an undisturbed agent, and through one that suffers every fault."""

import json
import random
import resource
import select
import socket
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from itertools import islice
from math import isclose, sin

from support.agent import WELL_MODEL, Agent, publish
from support.command import softsense
from support.servers import InfluxDB, Mosquitto, wait_for

BODY = f"""
[[source]]
topic = "plant/{{asset}}/+"
[[model]]
plugin = "coal_elements"
[[model]]
plugin = "boiler_efficiency"
settings.o2_basis = "dry"
{WELL_MODEL}
"""
T0 = 1_700_000_000
JUNK = [b"{", b"\xff\xfe", b'{"ash": "ERR"', b"[[[[", b'{"time": "never", "ash": 1}']


def messages(seed):
    """Boiler tags, log depths, coal analyses that are late, and laboratory carbon that is later still."""
    chance, turns = random.Random(seed), Counter()
    while True:
        roll, unit = chance.random(), f"unit{chance.randrange(10)}"
        if roll < 0.05:
            yield f"plant/{unit}/coal", chance.choice(JUNK)
        elif roll < 0.35:
            well = unit.replace("unit", "well")
            step = turns[well] = turns[well] + 1
            curves = {"resistivity": 10 ** (0.4 + sin(step / 300)), "porosity": 0.2 + 0.17 * sin(step / 90)}
            yield f"field/{well}/log", {"time": T0 + step // 50, "depth": 1000 + step / 8, **curves}
        else:
            step = turns[unit] = turns[unit] + 1
            tags = {"flue_temp": chance.gauss(140, 2), "flue_o2": chance.gauss(4, 0.2), "air_temp": 20}
            yield f"plant/{unit}/tags", {"time": T0 + step, **tags}
            if step % 200 == 5:
                coal = {"moisture": chance.gauss(11, 1), "ash": chance.gauss(10, 1), "volatile_matter": 35}
                yield f"plant/{unit}/coal", {"time": T0 + step - 4, "sample": f"s{step // 200}", **coal}
            if step % 200 == 90:
                yield f"plant/{unit}/coal", {"sample": f"s{step // 200}", "carbon": chance.gauss(64, 1)}


class Cable(threading.Thread):
    """A TCP relay to the broker whose connections can be cut."""

    def __init__(self, port):
        super().__init__(daemon=True)
        self.target, self.server = port, socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self.server.getsockname()[1]}"
        self.cut = threading.Event()

    def run(self):
        with suppress(OSError):
            while True:
                near = self.server.accept()[0]
                self.cut.clear()
                with suppress(OSError), near, socket.create_connection(("127.0.0.1", self.target)) as far:
                    self._relay(near, far)

    def _relay(self, near, far):
        while not self.cut.is_set():
            for link in select.select([near, far], [], [], 0.05)[0]:
                if not (data := link.recv(2**14)):
                    return
                (far if link is near else near).sendall(data)


def _latest(influxdb, database, measurement, asset):
    """An asset's points by identity."""
    rows = influxdb.query(f"SELECT * FROM \"{measurement}\" WHERE asset = '{asset}'", database)
    if measurement == "water_cut_zones":
        # When a log pauses, its open zone is written, and is revised if it goes on.
        revised = influxdb.query(f"SELECT * FROM water_cut_zones_revised WHERE asset = '{asset}'", database)
        rows += sorted(revised, key=lambda row: int(row.pop("revision")))
    for place, row in enumerate(row for row in rows if row.get("alarm", "").endswith("model_drift")):
        row["time"] = place  # The agent's own alarms are timed by its clock.
    keys = ("time", "revision", "model", "output", "alarm")
    return {tuple(map(row.get, keys)): {k: v for k, v in row.items() if v is not None} for row in rows}


def _alike(one, other):
    if isinstance(one, dict):
        return one.keys() == other.keys() and all(_alike(one[key], other[key]) for key in one)
    if isinstance(one, list):
        return len(one) == len(other) and all(map(_alike, one, other))
    return one == other or (isinstance(one, float) and isclose(one, other, rel_tol=1e-7, abs_tol=1e-9))


def _disturb(fault, agent, broker, influxdb, cable):
    if fault == "kill":
        agent.kill()
        agent.start()
    elif fault == "cut":
        cable.cut.set()
    elif fault == "disk":
        # No file of the agent's may grow, which is how a full disk looks to it.
        resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    else:
        server = broker if fault == "broker" else influxdb
        server.stop()
        time.sleep(0.5)
        server.start()


def fault_run(folder, count, rounds=1, seed=1):
    """Returns the number of points compared in each measurement. Raises if the two runs differ."""
    chance = random.Random(seed)
    faults = ["kill", "broker", "influxdb", "cut", "disk", "kill"] * rounds
    chance.shuffle(faults)
    with ExitStack() as stack:
        influxdb = stack.enter_context(InfluxDB(folder / "influxdb"))
        agents = []
        for name in ("calm", "stormy"):
            influxdb.query(f"CREATE DATABASE {name}")
            broker = stack.enter_context(Mosquitto(folder / f"{name}-broker", persistent=True))
            cable = Cable(broker.port)
            stack.callback(cable.server.close)
            cable.start()
            agent = stack.enter_context(Agent(folder / name, cable, influxdb, BODY, database=name))
            agents.append(agent)
            stream = islice(messages(seed), count)
            for fault in faults if name == "stormy" else ():
                publish(broker, islice(stream, count // (2 * len(faults) + 1)))
                time.sleep(chance.random() / 20)
                _disturb(fault, agent, broker, influxdb, cable)
                publish(broker, islice(stream, count // (2 * len(faults) + 1)))
                if fault == "disk":
                    time.sleep(1.5)
                    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
            publish(broker, [*stream, ("plant/last/coal", {"moisture": 9, "ash": 9, "volatile_matter": 30})])
            last = "SELECT * FROM coal_elements WHERE asset = 'last'"
            wait_for(
                lambda q=last, n=name: time.sleep(0.3) or influxdb.query(q, n), 900, lambda a=agent: a.log
            )
            time.sleep(0.2)
        assets = [f"{kind}{number}" for kind in ("unit", "well") for number in range(10)]
        # The last zones are written once their logs have been quiet for some seconds.
        zones = [("water_cut_zones", asset) for asset in assets]
        wait_for(
            lambda: all(_alike(*(_latest(influxdb, d, *z) for d in ("calm", "stormy"))) for z in zones), 180
        )
        compared = Counter()
        measurements = ["coal_elements", "boiler_efficiency", "water_cut", "model_health"]
        for measurement in [
            *measurements,
            *(f"{m}_revised" for m in measurements),
            "water_cut_zones",
            "alarms",
        ]:
            for asset in assets:
                calm, stormy = (_latest(influxdb, name, measurement, asset) for name in ("calm", "stormy"))
                assert _alike(calm, stormy), f"{measurement} of {asset}: {len(calm)} and {len(stormy)} points"
                compared[measurement] += len(calm)
        learnt = [json.loads(softsense("learning", agent.config, "export").stdout) for agent in agents]
        assert learnt[0] and _alike(*learnt), "the learnt state differs"
        return compared
