"""What every format is read into: headers, and blocks of rows whose cells are still text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from softsense.columns import Ints

MOST_COLUMNS = 20_000
JOINER = "\x1f"
"""ASCII's unit separator. Rows go to polars joined by it, which is far quicker than as lists."""


@dataclass
class Block:
    lines: Ints
    """Each row's line in the file, from 1."""
    cells: pl.Series
    """A list of texts for each row."""
    faults: dict[int, str] = field(default_factory=dict)
    """Why a row could not be cut into cells, by its line."""

    @classmethod
    def joined(cls, lines: Sequence[int], rows: Sequence[str], faults: dict[int, str]) -> "Block":
        return cls(
            np.array(lines, dtype=np.int64), pl.Series(rows, dtype=pl.String).str.split(JOINER), faults
        )

    def column(self, place: int) -> pl.Series:
        return self.cells.list.get(place, null_on_oob=True).fill_null("").str.strip_chars()

    def only(self, rows: np.ndarray) -> "Block":
        return self if rows.all() else Block(self.lines[rows], self.cells.filter(rows), self.faults)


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
