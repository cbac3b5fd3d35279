"""Plain tables for the terminal."""

import re
from collections.abc import Iterable, Sequence


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "") -> None:
    """The last column runs on. Control characters, which could drive the terminal, become spaces."""
    cells = [[re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", _text(cell)) for cell in row] for row in rows]
    if not cells:
        print(empty, end="\n" if empty else "")
        return
    widths = [max(map(len, column)) for column in zip(headers, *cells, strict=True)]
    for row in (headers, *cells):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def _text(cell: object) -> str:
    return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)
