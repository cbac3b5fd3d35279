"""A SQLite file in which every commit is durable, and from which a damaged one's rows are saved."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from softsense.errors import SoftsenseError

FORMAT_VERSION = 1
_GIVE_UP_AFTER = 100_000
log = logging.getLogger(__name__)


class Database:
    """Threads share one writing connection and each read through their own."""

    def __init__(self, path: Path, schema: str, repair: bool = False) -> None:
        """With `repair`, which needs the folder's lock, a damaged file is replaced by what it yields."""
        self.path = path
        self.damage = ""
        """What was found and done, if the file was damaged."""
        self._lock = threading.RLock()
        self._readers = threading.local()
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o750)
        broken = self._move_if_damaged() if repair else None
        try:
            self._writer = self._connect()
            version = self._writer.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise SoftsenseError(f"{path} was written by a later softsense. Install that version.")
            if version == 0:
                self._writer.executescript(
                    "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
                    f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
                )
            self._writer.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 33554432")
        except sqlite3.Error as error:
            raise SoftsenseError(
                f"{path} cannot be opened: {error}. Check the disk and its permissions."
            ) from None
        if broken:
            self.damage = f"{path.name} was damaged. {self._salvage(broken)} The original is {broken.name}."
            log.error(self.damage)

    def _connect(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            self._writer.execute("BEGIN IMMEDIATE")
            with self._writer:
                yield self._writer

    def query(self, sql: str, *values: Any) -> sqlite3.Cursor:
        if not hasattr(self._readers, "connection"):
            self._readers.connection = self._connect()
            self._readers.connection.execute("PRAGMA cache_size = -512")
        cursor: sqlite3.Cursor = self._readers.connection.execute(sql, values)
        return cursor

    def release_space(self) -> None:
        """Give the room of a drained backlog back to the disk."""
        with self._lock:
            if self._writer.execute("PRAGMA freelist_count").fetchone()[0] > 2048:
                self._writer.executescript("PRAGMA incremental_vacuum(2048)")

    def close(self) -> None:
        if hasattr(self._readers, "connection"):
            self._readers.connection.close()
        with self._lock:
            self._writer.close()

    def _move_if_damaged(self) -> Path | None:
        try:
            with closing(self._connect()) as connection:
                if connection.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
                    return None
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                return None
        broken = self.path.with_name(f"{self.path.stem}-damaged-{time.strftime('%Y%m%d-%H%M%S')}.db")
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                Path(f"{self.path}{suffix}").rename(f"{broken}{suffix}")
        return broken

    def _salvage(self, broken: Path) -> str:
        """Copy row by row, stepping over those that cannot be read."""
        tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        saved, incomplete = 0, []
        with closing(sqlite3.connect(broken)) as source, self.transaction() as target:
            source.execute("PRAGMA writable_schema = ON")  # lets SQLite read a file that was cut short
            for (table,) in target.execute(tables).fetchall():
                last = failures = 0
                while failures < _GIVE_UP_AFTER:
                    try:
                        row = source.execute(
                            f"SELECT rowid, * FROM {table} WHERE rowid > ? LIMIT 1", (last,)
                        ).fetchone()
                    except sqlite3.DatabaseError:
                        last, failures = last + 1, failures + 1
                        incomplete.append(table) if table not in incomplete else None
                        continue
                    if row is None:
                        break
                    target.execute(
                        f"INSERT OR IGNORE INTO {table} VALUES ({','.join('?' * len(row[1:]))})", row[1:]
                    )
                    last, failures, saved = max(row[0], last + 1), 0, saved + 1
            # Cursors must not point past the ids of rows that are yet to be written.
            with suppress(sqlite3.DatabaseError):
                counters = source.execute("SELECT name, seq FROM sqlite_sequence").fetchall()
                target.execute("DELETE FROM sqlite_sequence")
                target.executemany("INSERT INTO sqlite_sequence VALUES (?, ?)", counters)
        lost = f"part of {', '.join(incomplete)} is lost" if incomplete else "none was found unreadable"
        return f"{saved:,} records were saved; {lost}."
