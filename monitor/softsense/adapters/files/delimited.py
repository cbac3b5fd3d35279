"""CSV and its kin: cells between commas, semicolons, tabs, bars or spaces."""

import csv
import re
from collections.abc import Iterator
from functools import partial

from softsense.adapters.files.grid import Block, Grid
from softsense.adapters.files.layout import Head, Namer
from softsense.adapters.files.text import MOST_LINES_A_ROW, TextFile
from softsense.errors import SoftsenseError
from softsense.signals.vocabulary import without_basis

_SEPARATORS = "\t;|,， "
_HEAD = 2**16


def split(text: str, first_line: int, separator: str) -> Block:
    """Cut lines into cells. A space stands for any run of white space."""
    if '"' in text:
        return _split_quoted(text.replace("\t", " ") if separator == " " else text, first_line, separator)
    return Block.cut(text, first_line, separator)


def _split_quoted(text: str, first_line: int, separator: str) -> Block:
    lines = text.split("\n")
    lines = [f"{line.strip()}\n" if separator == " " else f"{line}\n" for line in lines]
    reader = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    starts, rows, faults = [], [], {}
    done = 0
    while done < len(lines):
        # A window bounds what a stray quotation mark can swallow, and the work of finding that out.
        start = done
        window = reader(lines[start : start + 2 * MOST_LINES_A_ROW], strict=True)
        try:
            for row in window:
                starts.append(first_line + done)
                rows.append(row)
                done = start + window.line_num
                if window.line_num >= MOST_LINES_A_ROW:
                    break
        except csv.Error:
            line = lines[done].rstrip()[: csv.field_size_limit()]
            if line.count('"') % 2 or len(line) == csv.field_size_limit():
                faults[first_line + done] = "a quotation mark is not closed"
            starts.append(first_line + done)
            rows.append(next(reader([line]), []))
            done += 1
    return Block.of(starts, rows, faults)


def _width(row: list[str]) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell), default=0)


def _fit(head: Head, separator: str) -> tuple[bool, bool, int]:
    """How well a separator explains the head. Titles hold spaces too, so those come last."""
    width, body = len(head.header), head.body
    agree = sum(len(row) == width or (separator != " " and 1 < _width(row) <= width) for row in body)
    regular = width > 1 and 2 * agree >= len(body)
    return regular and separator != " ", regular, head.known


def _rejoin(header: list[str], width: int) -> None:
    """Mend `Qnet,ar` and `Ash, %` typed without quotes into a header that commas separate."""
    for place in reversed(range(1, len(header))):
        if len(header) > width and header[place] and without_basis(header[place]) in ("", "%"):
            header[place - 1 : place + 1] = [f"{header[place - 1]},{header[place]}"]


def read_delimited(file: TextFile, namer: Namer) -> Grid:
    _, text = next(file.blocks(_HEAD), (1, ""))
    declared = re.match(r'"?sep=(.)"?\n', text)
    separators = declared[1] if declared and declared[1] != '"' else [s for s in _SEPARATORS if s in text]
    heads = {s: head for s in separators or "," if (head := Head.find(split(text, 1, s), namer))}
    if not heads:
        raise SoftsenseError("It has no header; the first row of the table must name its columns.")
    separator = max(heads, key=lambda s: _fit(heads[s], s))
    head = heads[separator]
    widest = max(map(len, head.body), default=0)
    if separator == "," and widest:
        _rejoin(head.header, widest)
    if len(head.body) > 1 and widest < _width(head.header):
        raise SoftsenseError(
            f"Line {head.lines[head.place]} names {_width(head.header)} columns, but no row below it has "
            f"more than {widest} cells. Put a name that holds a separator in quotes."
        )

    def blocks() -> Iterator[Block]:
        return (split(text, line, separator) for line, text in file.blocks())

    grid = head.grid(blocks, namer)
    short = sum(1 < len(row) < _width(head.header) for row in head.body)
    grid.full_rows = separator == " " or short <= max(1, len(head.body) // 10)
    return grid
