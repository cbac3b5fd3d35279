"""What every format is read into: headers, and blocks of rows whose cells are still text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from softsense.columns import Ints

MOST_COLUMNS = 20_000
JOINER = "\x1f"
"""ASCII's unit separator. A column joined by it is searched in one call."""


@dataclass
class Block:
    """Rows of cells, as offsets into UTF-8 text. Only the columns that are asked for become strings."""

    data: bytes
    """Each cell is followed by one byte at least."""
    begins: Ints
    ends: Ints
    lines: Ints
    """Each row's line in the file, from 1."""
    starts: Ints
    """Each row's first cell."""
    counts: Ints
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row could not be cut into cells, by its line."""

    @classmethod
    def cut(cls, text: str, first_line: int, separator: str) -> "Block":
        """Cut lines that hold no quotes. A space stands for any run of white space."""
        if not separator.isascii():
            text, separator = text.replace(separator, JOINER), JOINER
        data = f"{text}\n".encode(errors="replace")
        octets = np.frombuffer(data, np.uint8)
        breaks = octets == ord("\n")
        if separator == " ":
            edges = np.flatnonzero(np.diff(octets > ord(" "), prepend=False))
            begins, ends = edges[::2], edges[1::2]
        else:
            ends = np.flatnonzero(breaks | (octets == ord(separator)))
            begins = np.r_[0, ends[:-1] + 1]
        after = np.searchsorted(ends, np.flatnonzero(breaks), side="right")
        counts = np.diff(after, prepend=0)
        return cls(data, begins, ends, np.arange(len(after)) + first_line, after - counts, counts)

    @classmethod
    def of(
        cls, lines: Iterable[int], rows: Sequence[Sequence[str]], faults: dict[int, str] | None = None
    ) -> "Block":
        counts = np.fromiter(map(len, rows), np.int64)
        text = JOINER.join(chain(*rows, [""]))
        if text.count(JOINER) != counts.sum():
            return cls.of(lines, [[cell.replace(JOINER, " ") for cell in row] for row in rows], faults)
        data = text.encode(errors="replace")
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord(JOINER))
        starts = np.cumsum(counts) - counts
        return cls(
            data, np.r_[0, ends[:-1] + 1], ends, np.fromiter(lines, np.int64), starts, counts, faults or {}
        )

    def row(self, number: int) -> list[str]:
        cells = slice(self.starts[number], self.starts[number] + self.counts[number])
        spans = zip(self.begins[cells].tolist(), self.ends[cells].tolist(), strict=True)
        return [self.data[begin:end].decode().strip() for begin, end in spans]

    def rows(self) -> Iterator[list[str]]:
        return map(self.row, range(len(self.lines)))

    def column(self, place: int) -> list[str]:
        return self.joined(place).split(JOINER)[: len(self.lines)]

    def joined(self, place: int) -> str:
        """A column's cells, stripped, as one text."""
        there = place < self.counts
        if not there.any():
            return JOINER.join([""] * len(there))
        cells = np.where(there, self.starts + place, 0)
        sizes = np.where(there, self.ends[cells] - self.begins[cells], 0) + 1
        stops = np.cumsum(sizes)
        data, begins = np.frombuffer(self.data, np.uint8), self.begins[cells]
        if (sizes == sizes[0]).all():  # As times are. Whole cells copy far faster than their bytes.
            octets = sliding_window_view(data, int(sizes[0]))[begins].ravel()
        else:
            octets = data.take(np.arange(stops[-1]) + np.repeat(begins - (stops - sizes), sizes))
        octets[stops - 1] = ord(JOINER)
        text = octets[:-1].tobytes().decode()
        padded = ((octets <= ord(" ")) & (octets != ord(JOINER))).any() or not text.isascii()
        return JOINER.join(map(str.strip, text.split(JOINER))) if padded else text

    def only(self, rows: Any) -> "Block":
        return replace(self, lines=self.lines[rows], starts=self.starts[rows], counts=self.counts[rows])


@dataclass
class Grid:
    """One table of a file: its only one, a sheet, or a LAS data set."""

    headers: list[str]
    blocks: Callable[[], Iterator[Block]]
    """Starts again at each call."""
    name: str = ""
    first_line: int = 1
    """Rows before this line are not data."""
    units: dict[int, str] = field(default_factory=dict)
    """What stands under a header: a unit, a basis or a symbol."""
    groups: dict[int, str] = field(default_factory=dict)
    """The caption that spans a header."""
    full_rows: bool = False
    """Its writer fills every row, so in a shorter one a cell was lost and the rest may have moved."""
    null: float | None = None
    log: bool = False
    asset: str | None = None
    date: str | None = None
    day_first: bool | None = None
