"""A contender starts on a queued session, and is timed until InfluxDB has every point."""

import sys
import time
from dataclasses import dataclass

from support.agent import Agent, publish

from benchmarks.speed.rig import cpu_seconds, differences, fresh_rig, peak_megabytes, spying
from benchmarks.speed.workloads import LABORATORY_OFFSET


@dataclass
class Run:
    messages: int
    values: int
    seconds: float
    cpu: float
    megabytes: float = float("nan")
    servers_cpu: float = float("nan")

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


def agent_for(rig, configuration):
    return Agent(rig.folder / "contender", rig.broker, rig.influxdb, configuration, web=True)


def softsense(rig, workload):
    """A contender is set up, and returns what starts its process. That writes to `contender/log`."""
    agent = agent_for(rig, workload.configuration)
    if workload.lessons:
        with agent:
            publish(rig.broker, workload.lessons)
            rig.wait_for_points(workload.measurement, len(workload.lessons), bool, lambda: agent.log)
            agent.stop()
        rig.influxdb.stop()
        rig.influxdb.start()  # which zeroes its counter
        rig.empty_database()
    return lambda: agent.start(wait=False).process


def drain(contender, workload, py_spy=""):
    with fresh_rig() as rig:
        rig.open_session(workload.filters)
        start = contender(rig, workload)
        publish(rig.broker, workload.messages)

        def servers_cpu():
            return cpu_seconds(rig.broker.process.pid) + cpu_seconds(rig.influxdb.process.pid)

        def read():
            used = (cpu_seconds(process.pid), peak_megabytes(process.pid), servers_cpu() - before)
            return Run(len(workload.messages), workload.values, time.monotonic() - started, *used)

        before, started = servers_cpu(), time.monotonic()
        with start() as process:
            try:
                with spying(process.pid, py_spy):
                    count, log = len(workload.points["time"]), rig.folder / "contender" / "log"
                    run = rig.wait_for_points(workload.measurement, count, read, log.read_text)
            finally:
                process.kill()
        _check(rig.stored(workload.measurement), workload, contender.__name__)
        return run


def _check(stored, workload, name):
    """No contender may win by doing less."""
    expected = workload.points
    learnt = expected.keys() - {"asset", "time", "basis"} if workload.lessons else ()
    faults = differences(stored, expected, learnt)
    if learnt and not faults:
        moved = stored["carbon"].cast(float) - expected["carbon"]
        least = stored.select("asset", moved=moved).group_by("asset").mean()["moved"].min()
        if least < LABORATORY_OFFSET / 4:
            faults = [f"an asset's carbon has moved by only {least:.2f} towards its laboratory's"]
    if faults:
        sys.exit(f"The points of {name} are wrong: {'; '.join(faults)}.")
