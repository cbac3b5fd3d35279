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
_BLOCKS_REMEMBERED = 16


class Record(Struct, array_like=True, omit_defaults=True, gc=False):
    shape: int
    values: tuple[Value, ...]
    count: int
    """The ledger's count of readings when the row was first answered."""
    revision: int = 0
    sample: str | None = None
    depth: float | None = None
    log_pass: str | None = None
    last_count: int = 0
    """That count when it was last answered, if that was later."""
    stamps: dict[str, int] | None = None
    """By model, where a first value that came late is stored."""
    first_stamp: int | None = None
    """Of a sample whose time was mended. Its labels stay under this, so that none is learnt twice."""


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


def filled(signals: tuple[str, ...], values: tuple[Value, ...]) -> frozenset[str]:
    return frozenset(name for name, value in zip(signals, values, strict=True) if value is not None)


class Sheet:
    """Rows by time stamp, in order of arrival. They are kept encoded, at a third of the memory."""

    __slots__ = ("bumped", "expected", "held", "last_of_block", "names", "open", "records", "size")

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
        self.last_of_block: dict[int, int] = {}
        """The last stamp given to the rows of one time, which may be forgotten while more are coming."""
        self.bumped = 0
        self.size = 0

    def free_stamp(self, time: int) -> int:
        """The next nanosecond after a time that no other row has, or has had."""
        stamp = self.last_of_block.pop(time, time) + 1
        if stamp <= self.bumped < time + SECOND:
            stamp = self.bumped + 1
        while stamp in self.records:
            stamp += 1
        self.bumped = stamp
        return stamp

    def note_block(self, time: int, stamp: int) -> None:
        self.last_of_block[time] = stamp
        if len(self.last_of_block) > _BLOCKS_REMEMBERED:
            del self.last_of_block[next(iter(self.last_of_block))]

    def shrink(self, size: int) -> None:
        """Keep the rows that came last and those that are latest, so that backfill leaves today's coal."""
        count = max(ALWAYS_KEPT, len(self.records) * size // self.size)
        if count >= len(self.records):
            return
        kept = {*self.open, *islice(reversed(self.records), count // 2)}
        kept.update(sorted(self.records.keys() - kept)[-(count // 2) :])
        self.records = {stamp: data for stamp, data in self.records.items() if stamp in kept}
        self.names = {name: stamp for name, stamp in self.names.items() if stamp in kept}
        self.held = {}
        self._measure()

    def _measure(self) -> None:
        rows = sum(map(len, self.records.values())) + ROW_BYTES * len(self.records)
        self.size = rows + NAME_BYTES * len(self.names)

    def snapshot(self) -> list[Any]:
        expected = None if self.expected is None else sorted(self.expected)
        return [self.records, self.names, self.open, expected, self.last_of_block, self.bumped]

    def restore(self, state: list[Any]) -> None:
        self.records, self.names, waiting, expected, self.last_of_block, self.bumped = state
        self.open = {stamp: OpenRow(*row) for stamp, row in waiting.items()}
        self.expected = None if expected is None else frozenset(expected)
        self._measure()
