"""Everything that came in, in order, from before it is acknowledged until after it is processed."""

import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

from softsense.adapters.store.database import Database
from softsense.records import Message, Reading, Reject

WINDOW = 8192
"""The most messages that a broker may have sent without having our acknowledgement."""

_SCHEMA = """CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, messages INTEGER NOT NULL, data BLOB NOT NULL)"""


class Command(Struct):
    """What an operator asked for."""

    action: str
    asset: str
    name: str
    """The alarm or the model."""
    who: str = ""
    seconds: float = 0.0
    note: str = ""


class Entry(Struct, omit_defaults=True):
    received: int
    messages: list[Message] = []
    packet_ids: list[int] = []
    readings: list[Reading] = []
    """From files, which are decoded before they are journalled."""
    rejects: list[Reject] = []
    source: str = ""
    command: Command | None = None
    marks: dict[str, bytes] = {}
    """How far a file has been read, packed, to be committed together with its results."""


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Entry).decode


class Journal:
    def __init__(self, folder: Path, repair: bool = False) -> None:
        self.database = Database(folder / "journal.db", _SCHEMA, repair)
        self.written = threading.Event()

    def append(self, entry: Entry) -> int:
        """Make an entry durable, and return its position."""
        data = _encode(entry)
        with self.database.transaction() as connection:
            row = (len(entry.messages) + len(entry.readings), data)
            position = connection.execute("INSERT INTO entries (messages, data) VALUES (?, ?)", row).lastrowid
        self.written.set()
        return position or 0

    def after(self, position: int, messages: int, most_bytes: int = 2**22) -> list[tuple[int, Entry | None]]:
        """The next entries, holding about so many messages. One that is damaged is None."""
        entries: list[tuple[int, Entry | None]] = []
        cursor = self.database.query("SELECT * FROM entries WHERE id > ? ORDER BY id", position)
        for number, count, data in cursor:
            entries.append((number, _read(data)))
            messages, most_bytes = messages - max(count, 1), most_bytes - len(data)
            if messages <= 0 or most_bytes <= 0:
                break
        cursor.close()
        return entries

    def end(self) -> int:
        return int(self.database.query("SELECT coalesce(max(id), 0) FROM entries").fetchone()[0])

    def backlog(self, position: int) -> tuple[int, int]:
        """The messages and bytes after a position."""
        sql = "SELECT total(messages), total(length(data)) FROM entries WHERE id > ?"
        messages, size = self.database.query(sql, position).fetchone()
        return int(messages), int(size)

    def last_delivered(self) -> Iterator[tuple[int, Message]]:
        """The messages whose acknowledgement may not have arrived, newest first, with their packet ids."""
        left = WINDOW
        cursor = self.database.query("SELECT data FROM entries ORDER BY id DESC")
        for (data,) in cursor:
            if (entry := _read(data)) and entry.packet_ids:
                pairs = [pair for pair in zip(entry.packet_ids, entry.messages, strict=True) if pair[0]]
                yield from pairs[::-1][:left]
                if (left := left - len(pairs)) <= 0:
                    break
        cursor.close()

    def trim(self, position: int, most_kept: int = 2**25) -> None:
        """Delete what is processed, except enough to recognise a redelivery."""
        sql = "SELECT id, messages, length(data) FROM entries WHERE id <= ? ORDER BY id DESC"
        kept = 0
        cursor = self.database.query(sql, position)
        for number, count, size in cursor:
            if kept >= WINDOW or most_kept <= 0:
                cursor.close()
                with self.database.transaction() as connection:
                    connection.execute("DELETE FROM entries WHERE id <= ?", (number,))
                self.database.release_space()
                return
            kept, most_kept = kept + max(count, 1), most_kept - size

    def continue_after(self, position: int) -> None:
        """Make sure that new entries count on from the state's position, even in a journal that was lost."""
        if self.end() < position:
            with self.database.transaction() as connection:
                connection.execute("INSERT INTO entries VALUES (?, 0, ?)", (position, _encode(Entry(0))))


def _read(data: bytes) -> Entry | None:
    try:
        return _decode(data)
    except (ValueError, TypeError):
        return None
