"""What the broker and the database manage alone, with a client that does as little as it can."""

import socket
import struct
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from benchmarks.speed.backlog import check
from benchmarks.speed.rig import CLIENT_ID, Run, cpu_seconds, fresh_rig, lasting_session, peak_megabytes
from softsense.adapters.influx.lines import lines
from softsense.columns import size_of, take
from support.agent import publish

_LINES = 5000
"""The size of request that InfluxDB recommends."""


def _measure(server, workload, work):
    pid = server.process.pid
    before, started = cpu_seconds(pid), time.monotonic()
    work()
    seconds = time.monotonic() - started
    return Run(
        len(workload.messages), workload.values, seconds, cpu_seconds(pid) - before, peak_megabytes(pid)
    )


def broker_alone(workload):
    with fresh_rig() as rig:
        rig.open_session(workload.filters)
        publish(rig.broker, workload.messages)
        return _measure(rig.broker, workload, lambda: _acknowledge(rig.broker.port, len(workload.messages)))


def _acknowledge(port, count):
    """Take up the session and acknowledge its messages a block at a time, reading only their packet ids."""
    name = struct.pack(">H", len(CLIENT_ID)) + CLIENT_ID.encode()
    connect = b"\0\4MQTT\5\0\0\0" + lasting_session().pack() + name
    with socket.create_connection(("127.0.0.1", port), 60) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.sendall(bytes([0x10, len(connect)]) + connect)
        data = b""
        while count:
            data += (block := link.recv(2**20))
            assert block, "the broker hung up"
            at, ids = 0, []
            while at + 3 <= len(data):
                size, body = data[at + 1], at + 2
                if size > 127:  # No message here needs a third byte of length.
                    size, body = size - 128 + (data[body] << 7), body + 1
                if body + size > len(data):
                    break
                if data[at] >> 4 == 3:
                    after_topic = body + 2 + data[body + 1]
                    ids.append(b"\x40\2" + data[after_topic : after_topic + 2])
                at = body + size
            link.sendall(b"".join(ids))
            data, count = data[at:], count - len(ids)


def influxdb_alone(workload):
    starts = range(0, size_of(workload.points), _LINES)
    bodies = [lines(workload.measurement, take(workload.points, slice(at, at + _LINES))) for at in starts]
    with fresh_rig() as rig, ThreadPoolExecutor(2) as writers:

        def write(body):
            urllib.request.urlopen(f"{rig.influxdb.url}/write?db=plant", body, timeout=120).close()

        run = _measure(rig.influxdb, workload, lambda: list(writers.map(write, bodies)))
        check(rig, workload, "InfluxDB alone")
        return run
