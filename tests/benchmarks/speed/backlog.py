"""A contender starts on a queued session, and is timed until InfluxDB has every point.

A contender is a function that sets itself up on a rig, and returns what starts its process.
"""

import sys
import time

from benchmarks.speed.rig import Run, cpu_seconds, differences, fresh_rig, peak_megabytes, spying
from benchmarks.speed.workloads import LABORATORY_OFFSET
from softsense.columns import size_of
from support.agent import publish


def softsense(rig, workload):
    agent = rig.agent(workload.configuration)
    if workload.lessons:
        with agent:
            publish(rig.broker, workload.lessons)
            rig.wait_for_points(workload.measurement, len(workload.lessons))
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
        count = size_of(workload.points)
        run = timed(
            start, workload, lambda read: rig.wait_for_points(workload.measurement, count, read), py_spy
        )
        check(rig, workload, contender.__name__)
        return run


def timed(start, workload, wait, py_spy):
    """`wait` is given the means to read the meters, and returns their reading at the end of the work."""

    def read():
        used = (time.monotonic() - started, cpu_seconds(process.pid), peak_megabytes(process.pid))
        return Run(len(workload.messages), workload.values, *used)

    started = time.monotonic()
    with start() as process:
        try:
            with spying(process.pid, py_spy):
                return wait(read)
        finally:
            process.kill()


def check(rig, workload, name):
    """No contender may win by doing less."""
    stored, expected = rig.stored(workload.measurement), workload.points
    learnt = expected.keys() - {"asset", "time", "basis"} if workload.lessons else ()
    faults = differences(stored, expected, learnt)
    if learnt and not faults:
        moved = stored["carbon"].cast(float) - expected["carbon"]
        least = stored.select("asset", moved=moved).group_by("asset").mean()["moved"].min()
        if least < LABORATORY_OFFSET / 4:
            faults = [f"an asset's carbon has moved by only {least:.2f} towards its laboratory's"]
    if faults:
        sys.exit(f"The points of {name} are wrong: {'; '.join(faults)}.")
