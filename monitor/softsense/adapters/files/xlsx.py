"""What an xlsx workbook says beyond its values: percent formats, merged cells, and its extent."""

import re
from dataclasses import dataclass, field
from xml.etree import ElementTree
from zipfile import ZipFile

from softsense.errors import SoftsenseError

MOST_CELLS = 30_000_000
_BUILT_IN_PERCENT = {"9", "10"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')
_CELL = rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d{1,7})"'
_MERGE = re.compile(rb'mergeCell ref="([A-Z]{1,3})(\d{1,7}):\1(\d{1,7})"')


@dataclass
class Looks:
    """By column. Columns and rows count from 0."""

    percent: dict[int, list[int]] = field(default_factory=dict)
    """The rows that store 0.111 and show 11.1 %."""
    merged: dict[int, list[range]] = field(default_factory=dict)
    """Runs of rows that show the first one's value."""


def _column(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1


def _percent_styles(archive: ZipFile) -> list[int]:
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    formats = _BUILT_IN_PERCENT | {
        form.get("numFmtId")
        for form in styles.iterfind("{*}numFmts/{*}numFmt")
        if "%" in _LITERAL.sub("", form.get("formatCode", ""))
    }
    return [
        n for n, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf")) if style.get("numFmtId") in formats
    ]


def _check_extent(name: str, xml: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far cell could take all memory."""
    filled = _CELL + rb"[^>/]*>"
    height = max(map(int, re.findall(rb'row r="(\d{1,7})"', xml)), default=0)
    if height * 16_384 > MOST_CELLS:
        corner = [0, 0]
        for cell in re.finditer(filled, xml) if re.search(rb'c r="[A-Z]{2}', xml) else ():
            corner = [max(corner[0], _column(cell[1]) + 1), max(corner[1], int(cell[2]))]
        if corner[0] * corner[1] > MOST_CELLS:
            raise SoftsenseError(
                f"Sheet {name!r} spans more than {MOST_CELLS:,} cells; delete stray ones, or save it as CSV."
            )


def read_looks(archive: ZipFile) -> dict[str, Looks]:
    """For each sheet by name. Other zipped workbooks, such as ods, give none."""
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.get("Target", "") for link in links}
    styles = b"|".join(b"%d" % style for style in _percent_styles(archive))
    found = {}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        part = next((parts[link] for key, link in sheet.items() if key.endswith("}id")), "")
        xml, name = archive.read(part[1:] if part.startswith("/") else f"xl/{part}"), sheet.get("name", "")
        _check_extent(name, xml)
        found[name] = looks = Looks()
        for letters, row in re.findall(_CELL + rb'[^<>]*? s="(?:%s)"' % styles, xml) if styles else ():
            looks.percent.setdefault(_column(letters), []).append(int(row) - 1)
        for letters, top, bottom in _MERGE.findall(xml):
            looks.merged.setdefault(_column(letters), []).append(range(int(top) - 1, int(bottom)))
    return found
