"""Gives rejects another try under today's configuration."""

import time
from collections.abc import Sequence

from softsense.adapters.influx.writer import InfluxWriter
from softsense.adapters.store.journal import Entry
from softsense.agent.control import control
from softsense.agent.setup import Setup
from softsense.records import Reading, Reject


def rerun(setup: Setup, rejects: Sequence[tuple[int, Reject]]) -> list[int]:
    """Returns the numbers of those that are now taken whole. They are history, and alarm no one."""
    done: list[int] = []
    lines = {
        r.message.payload: number for number, r in rejects if r.source == "influxdb" and r.message.payload
    }
    if lines and setup.config.influxdb:
        refused = InfluxWriter(setup.config.influxdb).write(b"".join(line + b"\n" for line in lines))
        done += [lines[line] for line in lines.keys() - dict(refused).keys()]
    decoder = setup.decoder()
    readings: list[Reading] = []
    with control(setup) as agent:
        decoder.restore(agent.store.get("agent", "decoder", {}))
        for number, reject in rejects:
            if reject.source != "influxdb":
                found, faults = decoder.decode([reject.message])
                if found and not faults:
                    readings += found
                    done.append(number)
        for reading in readings:
            reading.historical = True
        if readings:
            agent.submit(Entry(time.time_ns(), readings=readings))
        agent.finish()
    return done
