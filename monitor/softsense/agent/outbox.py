"""The results that InfluxDB does not have yet."""

import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np

from softsense.adapters.influx.lines import lines
from softsense.adapters.influx.writer import InfluxWriter
from softsense.adapters.store.state import Commit, Store
from softsense.agent.retry import Retry
from softsense.columns import Columns, concatenate, size_of, take
from softsense.config import InfluxSettings
from softsense.packing import pack, unpack
from softsense.records import Message, Reject

ROWS = 4000
"""With the widest built-in results, a request stays under InfluxDB 3's limit of 10 MiB."""
_ROWS_A_TURN = 4 * ROWS
log = logging.getLogger(__name__)


class Outbox:
    def __init__(self, store: Store, settings: InfluxSettings) -> None:
        self.settings = settings
        self.retry = Retry()
        self.position: int = store.get("cursor", "influxdb", 0)
        self.counts: Counter[str] = Counter()
        """Points `written` and `refused` by this process."""
        self.closed = False
        self._store = store
        self._writer: InfluxWriter | None = None
        self._flushing = threading.Lock()
        with store.lock:
            sql = "SELECT total(rows), total(bytes) FROM results WHERE id > ?"
            rows, size = store.database.query(sql, self.position).fetchone()
            self._done = Counter(
                rows=store.written["rows"] - int(rows), bytes=store.written["bytes"] - int(size)
            )

    @property
    def rows(self) -> int:
        return max(self._store.written["rows"] - self._done["rows"], 0)

    @property
    def size(self) -> int:
        return max(self._store.written["bytes"] - self._done["bytes"], 0)

    def flush(self, seconds: float = float("inf")) -> None:
        """Write until nothing is waiting, the server fails, or the time is up."""
        deadline = time.monotonic() + seconds
        if not self._flushing.acquire(timeout=min(seconds, 60)):
            return
        try:
            if self._writer is None or self._writer.settings is not self.settings:
                self._writer = InfluxWriter(self.settings)
                self.retry.succeeded()
            while not (self.closed or self.retry.wait) and time.monotonic() < deadline:
                if self._write_next(self._writer) < ROWS:
                    break
        except Exception as error:
            self.retry.failed(error)
            log.warning("%s %s points are kept for later.", self.retry.fault, f"{self.rows:,}")
        finally:
            self._flushing.release()

    def _write_next(self, writer: InfluxWriter) -> int:
        blocks = self._store.results_after(self.position, _ROWS_A_TURN)
        if not blocks:
            return 0
        tables: dict[str, list[Columns]] = {}
        rejects = []
        for _, measurement, rows, _, data in blocks:
            try:
                columns = unpack(data)
            except (ValueError, TypeError, LookupError):
                rejects.append(self._reject(measurement, b"", f"{rows} stored results are damaged."))
            else:
                tables.setdefault(measurement, []).append(columns)
        refused = _write_side_by_side(writer, {name: concatenate(parts) for name, parts in tables.items()})
        rejects += [self._reject("line protocol", line, reason) for line, reason in refused]
        if self.retry.fault:
            log.info("InfluxDB is taking points again.")
        self.retry.succeeded()
        if rejects:
            log.error(
                "InfluxDB refused %d points; `softsense rejects` lists them. %s",
                len(rejects),
                rejects[0].reason,
            )
        rows = sum(block[2] for block in blocks)
        self.position = blocks[-1][0]
        self._done.update(rows=rows, bytes=sum(block[3] for block in blocks))
        self.counts.update(written=rows - len(rejects), refused=len(rejects))
        # On a full disk delivery must go on, since that is what makes room. A repeat is harmless.
        with suppress(sqlite3.OperationalError):
            self._store.commit(Commit({("cursor", "influxdb"): pack(self.position)}, rejects=rejects))
        return rows

    @staticmethod
    def _reject(topic: str, payload: bytes, reason: str) -> Reject:
        return Reject(Message(topic, payload, time.time_ns()), reason, "influxdb")


def _write_side_by_side(writer: InfluxWriter, tables: dict[str, Columns]) -> list[tuple[bytes, str]]:
    """InfluxDB parses a request on one core, so a backlog goes on two connections.

    The halves are cut by time, so that a correction cannot overtake the point that it replaces.
    """
    if sum(map(size_of, tables.values())) <= ROWS:
        return _write(writer, tables)
    halves: list[dict[str, Columns]] = [{}, {}]
    for measurement, table in tables.items():
        early = table["time"] < np.sort(table["time"])[size_of(table) // 2]
        halves[0][measurement], halves[1][measurement] = take(table, early), take(table, ~early)
    with ThreadPoolExecutor(2) as pool:
        return [line for refused in pool.map(partial(_write, writer), halves) for line in refused]


def _write(writer: InfluxWriter, tables: dict[str, Columns]) -> list[tuple[bytes, str]]:
    return [refused for body in _bodies(tables) for refused in writer.write(body)]


def _bodies(tables: dict[str, Columns]) -> Iterator[bytes]:
    parts: list[bytes] = []
    rows = 0
    for measurement, table in tables.items():
        for start in range(0, size_of(table), ROWS):
            parts.append(lines(measurement, piece := take(table, slice(start, start + ROWS))))
            if (rows := rows + size_of(piece)) >= ROWS:
                yield b"".join(parts)
                parts, rows = [], 0
    yield b"".join(parts)
