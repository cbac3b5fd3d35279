"""The long reliability runs, on synthetic messages.

python tests/benchmarks/endurance.py faults [MESSAGES]
python tests/benchmarks/endurance.py soak [MINUTES]
python tests/benchmarks/endurance.py outbox [POINTS]
"""

import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from support.agent import COAL_MODEL, Agent, Publisher
from support.fault_run import BODY, T0, fault_run
from support.servers import InfluxDB, Mosquitto, wait_for

ASSETS = 1000


def faults(folder, count=1_000_000):
    compared = fault_run(folder, count, rounds=3)
    print(
        f"{count:,} messages and 18 faults: the same learnt state, and the same points in {dict(+compared)}"
    )


def _start(stack, folder, body):
    influxdb = stack.enter_context(InfluxDB(folder / "influxdb"))
    influxdb.query("CREATE DATABASE plant")
    broker = stack.enter_context(Mosquitto(folder / "broker"))
    agent = stack.enter_context(Agent(folder / "agent", broker, influxdb, body, web=True))
    return influxdb, stack.enter_context(Publisher(broker.port)), agent


def _report(agent, when):
    print(f"{when}: {psutil.Process(agent.process.pid).memory_info().rss / 1e6:.0f} MB", flush=True)


def _figure(agent, name):
    lines = agent.metrics().splitlines()
    return next(float(line.split()[-1]) for line in lines if line.startswith(f"softsense_{name} "))


def soak(folder, minutes=20):
    """Each boiler sends its tags twice a second and a coal every 2 s, and ten have all their coals labelled.

    At that pace the bounded memories of rows and of labels are full within the first half.
    """
    chance = random.Random(1)
    with ExitStack() as stack:
        _, publisher, agent = _start(stack, folder, BODY)
        start = time.monotonic()
        for step in range(minutes * 120):
            batch = []
            for unit in range(ASSETS):
                turn, stamp = step + unit, {"time": T0 + step / 2}
                tags = {"flue_temp": chance.gauss(140, 2), "flue_o2": chance.gauss(4, 0.2), "air_temp": 20}
                coal = {"moisture": chance.gauss(11, 1), "ash": chance.gauss(10, 1), "volatile_matter": 35}
                coal |= {"carbon": chance.gauss(64, 1)} if unit < 10 else {}
                batch += [(f"plant/u{unit}/coal", stamp | coal)] * (turn % 4 == 0 or step == 0)
                batch.append((f"plant/u{unit}/tags", stamp | tags))
            publisher.send(batch)
            time.sleep(max(start + (step + 1) / 2 - time.monotonic(), 0))
            if (step + 1) % 120 == 0:
                _report(agent, f"minute {(step + 1) // 120}, {_figure(agent, 'results_total'):,.0f} results")
        agent.stop()


def outbox(folder, points=5_000_000):
    """InfluxDB is down until all the points are waiting."""
    chance = random.Random(1)
    with ExitStack() as stack:
        influxdb, publisher, agent = _start(stack, folder, COAL_MODEL)
        influxdb.stop()
        for done in range(0, points, 100_000):
            publisher.send(
                (
                    f"plant/u{n % ASSETS}/coal",
                    b'{"time":%d,"moisture":%.2f,"ash":10,"volatile_matter":35}'
                    % (T0 + n // 100, 9 + chance.random()),
                )
                for n in range(done, done + 100_000)
            )
            wait_for(lambda d=done: time.sleep(0.2) or _figure(agent, "outbox_points") >= d + 100_000, 300)
            if (done + 100_000) % 500_000 == 0:
                _report(
                    agent,
                    f"{done + 100_000:,} waiting, {_figure(agent, 'backlog_bytes') / 1e6:.0f} MB on disk",
                )
        influxdb.start()
        wait_for(lambda: time.sleep(2) or _figure(agent, "outbox_points") < 10, 3600)
        _report(agent, f"{influxdb.count('coal_elements'):,} points in InfluxDB")


if __name__ == "__main__":
    runs = {run.__name__: run for run in (faults, soak, outbox)}
    if len(sys.argv) < 2 or sys.argv[1] not in runs:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        runs[sys.argv[1]](Path(temporary), *map(int, sys.argv[2:]))
