"""The agent under a steady stream, and at rest."""

import json
import sys
import time

import numpy as np
import psutil

from benchmarks.speed.cases import CASES, configuration
from benchmarks.speed.rig import cpu_seconds, fresh_rig, spying
from benchmarks.speed.workloads import SAMPLE_CONFIGURATION, as_messages, coals, keys
from softsense.columns import SECOND
from softsense.times import parse_time
from support.agent import Publisher, Subscriber, publish
from support.page import chromium
from support.servers import wait_for

RATE = 5000
_BURST = 10
"""Messages to a write, which is one every 2 ms."""
_ASSETS = 101
_CHANGE_EVERY = 50
"""One message in this many raises or clears an alarm. It has no factor in common with `_ASSETS`."""
_RULE = '[[alarm]]\nname = "low_carbon"\nsignal = "carbon"\nbelow = 23\n'
_SHALY = {"moisture": 20.0, "ash": 52.0, "volatile_matter": 14.0}


def _stream(size):
    """Messages that lack their time, and the numbers of those that change an alarm."""
    table, shaly, changes = coals(size), np.zeros(size, dtype=bool), range(0, size, _CHANGE_EVERY)
    for row in changes:
        shaly[row::_ASSETS] = not shaly[row]
    table = {name: np.where(shaly, _SHALY[name], column) for name, column in table.items()}
    return as_messages({"asset": keys(size, _ASSETS)["asset"]} | table), changes


def latency(seconds, py_spy):
    """Each alarm change's milliseconds, and the agent's share of a core.

    A change carries the time of the row that made it. That is when the row was due to be published, so a
    publisher that is held up does not hide the delay.
    """
    messages, changes = _stream(int(seconds * RATE))
    arrivals = []
    with (
        fresh_rig() as rig,
        rig.agent(SAMPLE_CONFIGURATION + _RULE) as agent,
        Subscriber(rig.broker, "softsense/alarms/+/low_carbon") as subscriber,
        Publisher(rig.broker.port) as publisher,
        spying(agent.process.pid, py_spy),
    ):
        subscriber.client.on_message = lambda _c, _d, alarm: arrivals.append((time.time_ns(), alarm.payload))
        before, started = cpu_seconds(agent.process.pid), time.time_ns()
        for first in range(0, len(messages), _BURST):
            due = started + first * SECOND // RATE
            time.sleep(max(due - time.time_ns(), 0) / SECOND)
            stamp = b'{"time": "%bZ", ' % str(np.datetime64(due // 1000, "us")).encode()
            publisher.send(
                (topic, stamp + payload[1:]) for topic, payload in messages[first : first + _BURST]
            )
        share = (cpu_seconds(agent.process.pid) - before) / ((time.time_ns() - started) / SECOND)
        rig.wait_for_points("coal_elements", len(messages))
        wait_for(
            lambda: len(arrivals) >= len(changes), what=lambda: f"{len(changes)} alarms: {len(arrivals)}"
        )
    if len(arrivals) != len(changes):
        sys.exit(f"{len(arrivals)} alarm changes came for {len(changes)}.")
    return np.array([at - parse_time(json.loads(alarm)["time"]) for at, alarm in arrivals]) / 1e6, share


def idle(seconds, folder, py_spy):
    """Its share of a core and resident megabytes, once every plugin has answered, with the page open."""
    with fresh_rig() as rig, rig.agent(configuration(CASES, folder)) as agent:
        for plugin, case in CASES.items():
            table = case.table(200)
            publish(rig.broker, as_messages(table, f"field/{plugin}/rows"))
        wait_for(lambda: all(map(rig.influxdb.count, CASES)), what="every plugin's results")
        with chromium() as browser:
            page = browser.new_page()
            page.goto(agent.url)
            page.wait_for_selector(".card")
            time.sleep(2)
            before = cpu_seconds(agent.process.pid)
            with spying(agent.process.pid, py_spy):
                time.sleep(seconds)
            share = (cpu_seconds(agent.process.pid) - before) / seconds
            return share, psutil.Process(agent.process.pid).memory_info().rss / 1e6
