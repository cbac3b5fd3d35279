"""Finds the header in a table that people laid out: under titles, between captions and units."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from softsense.adapters.files.grid import Block, Grid
from softsense.numbers import is_null
from softsense.signals.units import is_unit
from softsense.signals.vocabulary import without_basis

HEAD_ROWS = 120
_VALUE = re.compile(r"[<>≤≥(=\s]*[-+−]?[.,]?\d[\d\s.,:/eEtTzZ+%)-]*")

Namer = Callable[[str], str | None]
"""The signal or row key that a header names, if any."""


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number or a date, and so not like a name."""
    return bool(_VALUE.fullmatch(cell))


@dataclass
class Head:
    """The first rows of a table, and which of them is its header."""

    lines: list[int]
    rows: list[list[str]]
    place: int
    known: int
    """How many signals and row keys the header names."""

    @classmethod
    def find(cls, block: Block, namer: Namer) -> "Head | None":
        """Take the row that names the most, and of equals the fullest and first."""
        numbered = zip(block.lines.tolist(), block.rows(), strict=True)
        filled = list(islice(((line, row) for line, row in numbered if any(row)), HEAD_ROWS))
        lines, rows = [line for line, _ in filled], [row for _, row in filled]
        scores: dict[int, tuple[int, int, int]] = {}
        for place, row in enumerate(rows):
            words = [cell for cell in row if cell and not is_value(cell)]
            units = place - 1 in scores and all(is_unit(word) or is_null(word) for word in words)
            if 2 * len(words) > sum(map(bool, row)) and not (units and len(words) <= scores[place - 1][1]):
                scores[place] = (len(set(map(namer, words)) - {None}), len(words), -place)
        if not scores:
            return None
        place = max(scores, key=scores.__getitem__)
        return cls(lines, rows, place, scores[place][0])

    @property
    def header(self) -> list[str]:
        return self.rows[self.place]

    @property
    def body(self) -> list[list[str]]:
        return self.rows[self.place + 1 :]

    def grid(self, blocks: Callable[[], Iterator[Block]], namer: Namer, name: str = "") -> Grid:
        headers = [" ".join(cell.lstrip("#").split()) for cell in self.header]
        grid = Grid(headers, blocks, name, self.lines[self.place] + 1)
        if self.place and self.lines[self.place - 1] == self.lines[self.place] - 1:
            _read_captions(grid, self.rows[self.place - 1], namer)
        for line, row in zip(self.lines[self.place + 1 :], self.body[:3], strict=False):
            if not _describes(headers, row, namer):
                break
            for place, cell in enumerate(row):
                if not is_null(cell.strip("-=:")):
                    grid.units[place] = f"{grid.units[place]}, {cell}" if place in grid.units else cell
            grid.first_line = line + 1
        return grid


def _read_captions(grid: Grid, above: list[str], namer: Namer) -> None:
    caption = ""
    for place, header in enumerate(grid.headers):
        cell = above[place] if place < len(above) else ""
        if cell and not header and namer(cell):
            # A cell merged over both rows keeps its text in the upper one.
            grid.headers[place], caption = cell, ""
        elif caption := cell or caption:
            grid.groups[place] = caption


def _describes(headers: list[str], row: list[str], namer: Namer) -> bool:
    """Whether a row holds units, bases or second names rather than data."""
    if any(is_value(cell) and cell not in ("1", "(1)") for cell in row):
        return False
    if not "".join(row).strip("-–—=:"):
        return True
    pairs = [(namer(header), cell) for header, cell in zip(headers, row, strict=False) if not is_null(cell)]
    return any(
        is_unit(without_basis(cell) or "%") or cell[0] + cell[-1] in ("()", "[]") or (name and namer(cell))
        for name, cell in pairs
        if name not in ("asset", "sample", "pass", "layer")
    )
