"""Well logs in LAS 1.2, 2.0 and 3.0.

The file is read here rather than by lasio, which loads it whole, cannot name the line of a fault,
and does not read the data sets of version 3.0.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from softsense.adapters.files.delimited import split
from softsense.adapters.files.grid import Block, Grid
from softsense.adapters.files.text import TextFile
from softsense.errors import SoftsenseError
from softsense.numbers import parse_number

LONGEST_HEADER = 100_000
MOST_SECTIONS = 500
_ITEM = re.compile(r"([^.:]*)\.?([^\s:]*)(.*)")
_CAPTION = re.compile(r"(?i)(?:LOG |WELL )?(?:WELL|NAME|DATE)|")
_SEPARATORS = {"COMMA": ",", "TAB": "\t"}
_RUN_ON = re.compile(r"(?<=\d)(?=-\d*\.\d)")
_TWO_POINTS = re.compile(r"-?\d*\.\d+\.\d*")


class _Item(NamedTuple):
    mnemonic: str
    unit: str
    rest: str

    def value(self, old: bool = False) -> str:
        """Version 1.2 writes a well's details after the colon, and later ones before it."""
        after = self.rest.partition(":")[2]
        if old and not _CAPTION.fullmatch(after.strip()):
            return after.strip()
        # Times hold colons too, with a digit on both sides.
        return re.split(r"(?<!\d):|:(?!\d\d)", self.rest, maxsplit=1)[0].strip()


@dataclass
class _Section:
    title: str
    line: int
    end: int = 2**62
    items: list[_Item] = field(default_factory=list)

    @property
    def name(self) -> str:
        return re.split(r"[\s|]", self.title.upper(), maxsplit=1)[0]

    @property
    def is_data(self) -> bool:
        return "_DATA" in self.name or (self.name.startswith("A") and "_" not in self.name)

    @property
    def is_definition(self) -> bool:
        return "_DEFINITION" in self.name or self.name in ("C", "CURVES") or self.name.startswith("CURVE")


def _sections(file: TextFile) -> list[_Section]:
    sections: list[_Section] = []
    kept = 0
    for first, text in file.blocks():
        if sections and sections[-1].is_data and "~" not in text:
            continue
        in_header = bool(sections) and not sections[-1].is_data
        for number, line in enumerate(map(str.strip, text.split("\n")), first):
            if line.startswith("~"):
                if sections:
                    sections[-1].end = number
                sections.append(_Section(line[1:].strip(), number))
                in_header = not sections[-1].is_data
            elif in_header and line and not line.startswith("#") and (item := _ITEM.match(line)):
                sections[-1].items.append(_Item(item[1].strip(), item[2], item[3]))
            else:
                continue
            if (kept := kept + 1) > LONGEST_HEADER or len(sections) > MOST_SECTIONS:
                raise SoftsenseError(
                    f"Line {number}: a LAS file may have {LONGEST_HEADER:,} header lines in "
                    f"{MOST_SECTIONS} sections."
                )
    return sections


def read_las(file: TextFile) -> list[Grid]:
    """The file's logs. Its other tables, such as tops and tests, are left out."""
    sections = _sections(file)
    header = {i.mnemonic.upper(): i for s in sections[::-1] if s.name[:1] in "VW" for i in s.items[::-1]}

    def value(mnemonic: str, old: bool = False) -> str:
        return header[mnemonic].value(old) if mnemonic in header else ""

    old = value("VERS").startswith("1")
    date_form = re.search(r"\{(D|M)", header["DATE"].rest.upper()) if "DATE" in header else None
    separator = _SEPARATORS.get(value("DLM").upper(), " ")
    index_unit = header["STRT"].unit if "STRT" in header else ""
    wrapped = value("WRAP").upper().startswith("Y")
    try:
        null = parse_number(value("NULL").replace(",", "."))
    except SoftsenseError:
        null = None
    grids: list[Grid] = []
    curves: list[_Item] = []
    for section in sections:
        if section.is_definition and ("_" not in section.name or section.name.startswith(("LOG", "CURVE"))):
            curves = section.items
        elif section.is_data and section.name.startswith(("A", "LOG")):
            if not curves:
                raise SoftsenseError(f"Line {section.line}: no ~Curve section names the data's columns.")
            grids.append(
                Grid(
                    [curve.mnemonic for curve in curves],
                    partial(_unwrapped if wrapped else _rows, file, section, separator, len(curves)),
                    name=str(len(grids) + 1),
                    units=dict(enumerate(curve.unit for curve in curves)) | {0: curves[0].unit or index_unit},
                    full_rows=True,
                    null=null,
                    log=True,
                    asset=value("WELL", old) or (value("UWI", old) if not old else None) or file.path.stem,
                    date=value("DATE", old) or None,
                    day_first=date_form[1] == "D" if date_form else None,
                )
            )
    if not grids:
        last = f"its last section starts on line {sections[-1].line}" if sections else "it has no sections"
        raise SoftsenseError(f"It has no ~A section, so no data; {last}. Export the log again.")
    return grids


def _texts(file: TextFile, section: _Section, separator: str) -> Iterator[tuple[int, str]]:
    for first, text in file.blocks():
        start, stop = max(section.line + 1 - first, 0), section.end - first
        if stop <= 0:
            return
        if start or stop <= text.count("\n"):
            text = "\n".join(text.split("\n")[start:stop])
        text = text.replace("\u00a0", " ")
        if "#" in text:
            text = re.sub(r"(?m)^[ \t]*#.*", "", text)
        yield first + start, text if separator == "," else text.replace(",", ".")


def _parted(cells: list[str]) -> list[str]:
    """Part values that overflowed a fixed width. With no sign between two, both are lost."""
    parts = [part for cell in cells for part in _RUN_ON.split(cell)]
    return [cell for part in parts for cell in [part] * (2 if _TWO_POINTS.fullmatch(part) else 1)]


def _rows(file: TextFile, section: _Section, separator: str, width: int) -> Iterator[Block]:
    for first, text in _texts(file, section, separator):
        block = split(text, first, separator)
        if separator == "\t" and block.counts.max() < width:
            block = split(text, first, " ")
        elif np.any((block.counts > 0) & (block.counts < width)):
            rows = [_parted(row) if len(row) < width else row for row in block.rows()]
            block = Block.of(block.lines, rows, block.faults)
        yield block


def _unwrapped(file: TextFile, section: _Section, separator: str, width: int) -> Iterator[Block]:
    row: list[str] = []
    start = opening = 0
    for first, text in _texts(file, section, separator):
        block = split(text, first, separator)
        lines, rows = [], []
        for line, cells in zip(block.lines.tolist(), block.rows(), strict=True):
            if not any(cells):
                continue
            cells = _parted(cells)
            start, opening = start if row else line, opening or len(cells)
            # After a lost value every later one would be read as another curve's.
            if len(row) + len(cells) > width or (not row and opening == 1 and len(cells) > 1):
                raise SoftsenseError(
                    f"Line {line}: a wrapped depth step at or just before it does not have {width} values."
                )
            row += cells
            if len(row) == width:
                lines.append(start)
                rows.append(row)
                row = []
        yield Block.of(lines, rows)
    if row:
        yield Block.of([start], [row])
