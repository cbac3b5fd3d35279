"""Model state, results, alarm notices and rejects, committed together with the journal's position."""

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from softsense.adapters.store.database import Database
from softsense.columns import Columns, concatenate, size_of
from softsense.engine.alarms import AlarmChange
from softsense.packing import pack, unpack
from softsense.records import Message, Reject, Result

MAX_REJECTS = 10_000
MAX_REJECT_BYTES = 64 * 2**20
MAX_NOTICES = 100_000
_MOST_DELETED_AT_ONCE = 2**28

_SCHEMA = """
CREATE TABLE IF NOT EXISTS state (
    scope TEXT NOT NULL, key TEXT NOT NULL, data BLOB NOT NULL, UNIQUE (scope, key));
CREATE TABLE IF NOT EXISTS readings (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS results (
    id INTEGER PRIMARY KEY AUTOINCREMENT, measurement TEXT NOT NULL, rows INTEGER NOT NULL,
    bytes INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL, assets TEXT NOT NULL,
    data BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS results_by_measurement ON results (measurement, id, bytes, rows);
CREATE TABLE IF NOT EXISTS notices (id INTEGER PRIMARY KEY AUTOINCREMENT, data BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS rejects (
    id INTEGER PRIMARY KEY AUTOINCREMENT, received INTEGER NOT NULL, source TEXT NOT NULL,
    topic TEXT NOT NULL, reason TEXT NOT NULL, retained INTEGER NOT NULL, payload BLOB NOT NULL)
"""


@dataclass
class Commit:
    state: dict[tuple[str, str], bytes | None] = field(default_factory=dict)
    """By scope and key; None deletes."""
    readings: bytes | None = None
    """What the ledger took since its last snapshot, so that it can be rebuilt."""
    results: list[Result] = field(default_factory=list)
    notices: list[AlarmChange] = field(default_factory=list)
    rejects: list[Reject] = field(default_factory=list)


class Store:
    """Results lie in blocks of columns. They are the local history, and after a cursor, an outbox."""

    def __init__(self, folder: Path, repair: bool = False) -> None:
        self.database = Database(folder / "state.db", _SCHEMA, repair)
        self.written: Counter[str] = Counter()
        """The `rows` and `bytes` of results committed by this process."""
        self.lock = threading.Lock()
        """Held while `written` and the table of results may disagree."""

    def commit(self, change: Commit) -> None:
        by_measurement: dict[str, list[Columns]] = {}
        for result in change.results:
            by_measurement.setdefault(result.measurement, []).append(result.columns)
        blocks = [_block(name, concatenate(tables)) for name, tables in by_measurement.items()]
        with self.lock:
            with self.database.transaction() as connection:
                gone = [key for key, data in change.state.items() if data is None]
                connection.executemany("DELETE FROM state WHERE scope = ? AND key = ?", gone)
                connection.executemany(
                    "INSERT INTO state VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
                    [(*key, data) for key, data in change.state.items() if data is not None],
                )
                if change.readings:
                    connection.execute("INSERT INTO readings (data) VALUES (?)", (change.readings,))
                connection.executemany("INSERT INTO results VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", blocks)
                connection.executemany(
                    "INSERT INTO notices VALUES (NULL, ?)", [(pack(n),) for n in change.notices]
                )
                connection.executemany(
                    "INSERT INTO rejects VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    [
                        (m.received, r.source, m.topic, r.reason, m.retained, m.payload)
                        for r in change.rejects[-MAX_REJECTS:]
                        for m in [r.message]
                    ],
                )
            self.written.update(
                rows=sum(block[1] for block in blocks), bytes=sum(block[2] for block in blocks)
            )

    def put(self, scope: str, key: str, value: Any) -> None:
        self.commit(Commit({(scope, key): None if value is None else pack(value)}))

    def get(self, scope: str, key: str, default: Any = None) -> Any:
        row = self.database.query("SELECT data FROM state WHERE scope = ? AND key = ?", scope, key).fetchone()
        return default if row is None else unpack(row[0])

    def scope(self, scope: str) -> Iterator[tuple[str, bytes]]:
        return iter(self.database.query("SELECT key, data FROM state WHERE scope = ? ORDER BY key", scope))

    def readings(self) -> Iterator[bytes]:
        return (data for (data,) in self.database.query("SELECT data FROM readings ORDER BY id"))

    def save_ledger(self, pieces: Iterable[tuple[str, Any]]) -> None:
        """Replace the ledger's snapshot, and with it the readings taken since the last one."""
        with self.database.transaction() as connection:
            connection.execute("DELETE FROM readings")
            connection.execute("DELETE FROM state WHERE scope = 'ledger'")
            for name, piece in pieces:
                # Streamed, since SQLite would make two more copies of a value of many megabytes.
                data = pack(piece)
                row = connection.execute(
                    "INSERT INTO state VALUES ('ledger', ?, zeroblob(?))", (name, len(data))
                )
                with connection.blobopen("state", "data", row.lastrowid or 0) as blob:
                    blob.write(data)

    def results_after(self, position: int, rows: int) -> list[tuple[int, str, int, int, bytes]]:
        """The next blocks, holding about so many rows: id, measurement, rows, bytes and data."""
        blocks = []
        sql = "SELECT id, measurement, rows, bytes, data FROM results WHERE id > ? ORDER BY id"
        cursor = self.database.query(sql, position)
        for block in cursor:
            blocks.append(block)
            if (rows := rows - block[2]) <= 0:
                break
        cursor.close()
        return blocks

    def last(self, table: str) -> int:
        return int(self.database.query(f"SELECT coalesce(max(id), 0) FROM {table}").fetchone()[0])

    def notices_after(self, position: int, most: int) -> list[tuple[int, AlarmChange]]:
        rows = self.database.query("SELECT * FROM notices WHERE id > ? ORDER BY id LIMIT ?", position, most)
        return [(number, msgspec.msgpack.decode(data, type=AlarmChange)) for number, data in rows.fetchall()]

    def rejects(self, most: int = MAX_REJECTS, source: str | None = None) -> list[tuple[int, Reject]]:
        """The latest rejects, newest first."""
        sql = "SELECT * FROM rejects WHERE coalesce(source = ?, 1) ORDER BY id DESC LIMIT ?"
        return [
            (number, Reject(Message(topic, payload, received, bool(retained)), reason, name))
            for number, received, name, topic, reason, retained, payload in self.database.query(
                sql, source, most
            )
        ]

    def forget_rejects(self, numbers: Sequence[int]) -> None:
        with self.database.transaction() as connection:
            connection.executemany("DELETE FROM rejects WHERE id = ?", [(number,) for number in numbers])

    def trim(self, history: int, delivered: int) -> None:
        """Bound the lists. Of the results up to `delivered`, each measurement keeps an equal share of the
        `history` bytes, or all that it has if that is less."""
        sql = "SELECT total(bytes), measurement FROM results WHERE id <= ? GROUP BY measurement ORDER BY 1"
        sizes = self.database.query(sql, delivered).fetchall()
        cuts = []
        for place, (size, measurement) in enumerate(sizes):
            share = min(size, history // (len(sizes) - place))
            history -= share
            if size > share:
                cuts.append((measurement, self._oldest_through(measurement, size - share, delivered)))
        with self.database.transaction() as connection:
            connection.executemany("DELETE FROM results WHERE measurement = ? AND id <= ?", cuts)
            connection.execute(
                "DELETE FROM notices WHERE id <= (SELECT max(id) FROM notices) - ?", (MAX_NOTICES,)
            )
            connection.execute(
                """DELETE FROM rejects WHERE id IN (SELECT id FROM (
                    SELECT id, count(*) OVER newer AS place, sum(length(payload)) OVER newer AS size
                    FROM rejects WINDOW newer AS (ORDER BY id DESC)) WHERE place > ? OR size > ?)""",
                (MAX_REJECTS, MAX_REJECT_BYTES),
            )
        self.database.release_space()

    def _oldest_through(self, measurement: str, excess: float, delivered: int) -> int:
        sql = "SELECT id, bytes FROM results WHERE measurement = ? AND id <= ? ORDER BY id"
        cursor = self.database.query(sql, measurement, delivered)
        last, excess = 0, min(excess, _MOST_DELETED_AT_ONCE)
        for last, size in cursor:  # noqa: B007
            if (excess := excess - size) <= 0:
                break
        cursor.close()
        return last


def _block(measurement: str, columns: Columns) -> tuple[Any, ...]:
    data, times = pack(columns), columns["time"]
    # Each name stands between two separators, so that `instr` finds the blocks that hold an asset.
    assets = "\x1f".join(["", *dict.fromkeys(columns["asset"].tolist()), ""])
    return (
        measurement,
        size_of(columns),
        len(data) + len(assets),
        int(times.min()),
        int(times.max()),
        assets,
        data,
    )
