"""One asset's remembered samples, or its log depths."""

from array import array
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct

from softsense.columns import SECOND
from softsense.records import Value

ROW_BYTES = 120
NAME_BYTES = 160
"""What Python spends on a stored row, and on its id or depth, beyond the data."""
ALWAYS_KEPT = 64


class Record(Struct, array_like=True, omit_defaults=True, gc=False):
    shape: int
    values: tuple[Value, ...]
    count: int
    """The ledger's count of readings when the row was first answered."""
    revision: int = 0
    sample: str | None = None
    depth: float | None = None
    log_pass: str | None = None


class OpenRow(Struct, array_like=True, gc=False):
    """A row that is waiting for more of its parts."""

    before: bytes
    """The record as last answered; empty for a new row."""
    deadline: float
    received: int
    historical: bool
    parts: int = 1


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(Record).decode


class Sheet:
    """Rows by time stamp, in order of arrival. They are kept encoded, at a third of the memory."""

    __slots__ = ("bumped", "expected", "held", "names", "open", "records", "size")

    def __init__(self) -> None:
        self.records: dict[int, bytes] = {}
        """An empty record only reserves its stamp."""
        self.names: dict[str, int] = {}
        """The stamp of each sample id, or pass and depth."""
        self.open: dict[int, OpenRow] = {}
        self.expected: frozenset[str] | None = None
        """The signals that this asset's rows come to in parts: empty if they come whole, None until known."""
        self.held: dict[object, array[int]] = {}
        """For each model that joins these samples, the sorted stamps of those that it can hold."""
        self.bumped = 0
        self.size = 0

    def free_stamp(self, time: int) -> int:
        """The time itself, or the next nanosecond that no other row has."""
        if time not in self.records:
            return time
        stamp = self.bumped if time <= self.bumped < time + SECOND else time
        while stamp in self.records:
            stamp += 1
        self.bumped = stamp
        return stamp

    def shrink(self, size: int) -> None:
        """Forget the rows that came first."""
        forgotten = len(self.records) - max(ALWAYS_KEPT, len(self.records) * size // self.size)
        if forgotten <= 0:
            return
        waiting = {stamp: self.records[stamp] for stamp in self.open}
        self.records = waiting | dict(islice(self.records.items(), forgotten, None))
        self.names = {name: stamp for name, stamp in self.names.items() if stamp in self.records}
        self.held = {}
        self._measure()

    def _measure(self) -> None:
        rows = sum(map(len, self.records.values())) + ROW_BYTES * len(self.records)
        self.size = rows + NAME_BYTES * len(self.names)

    def snapshot(self) -> list[Any]:
        expected = None if self.expected is None else sorted(self.expected)
        return [self.records, self.names, self.open, expected, self.bumped]

    def restore(self, state: list[Any]) -> None:
        self.records, self.names, waiting, expected, self.bumped = state
        self.open = {stamp: OpenRow(*row) for stamp, row in waiting.items()}
        self.expected = None if expected is None else frozenset(expected)
        self._measure()
