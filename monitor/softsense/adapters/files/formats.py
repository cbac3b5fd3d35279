"""Tells a file's format from its content, since names mislead: many an `.xls` is text."""

import re
from pathlib import Path

from softsense.adapters.files.delimited import read_delimited
from softsense.adapters.files.grid import Grid
from softsense.adapters.files.json_lines import read_json
from softsense.adapters.files.las import read_las
from softsense.adapters.files.layout import Namer
from softsense.adapters.files.text import TextFile
from softsense.errors import SoftsenseError

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHERS = {b"%PDF": "a PDF", b"\x1f\x8b": "compressed", b"PAR1": "Parquet", b"LASF": "a lidar point cloud"}
_CURE = "save the table as CSV, xlsx, JSON Lines or a LAS log"


def read_grids(path: Path, encoding: str | None, namer: Namer) -> list[Grid]:
    with path.open("rb") as stream:
        magic = stream.read(4)
    if magic in _WORKBOOKS:
        from softsense.adapters.files.excel import read_workbook

        return read_workbook(path, namer)
    for start, kind in _OTHERS.items():
        if magic.startswith(start):
            raise SoftsenseError(f"It is {kind}; {_CURE}.")
    file = TextFile.open(path, encoding)
    with path.open(encoding=file.encoding, errors="replace") as text:
        try:
            head = text.read(2**16)
        except UnicodeError:
            head = "\0"
    head = re.sub(r"^```.*", "", head.lstrip("\ufeff")).lstrip()
    if not head:
        raise SoftsenseError("It is empty; export it again.")
    if head[:200].count("\0") > len(head[:200]) // 10:
        raise SoftsenseError(f"It is not text in {file.encoding}; name its --encoding, or {_CURE}.")
    if re.search(r"(?im)^[ \t]*~[vwc]", head):
        return read_las(file)
    if json := re.match(r"(?:(?:#|//).*\n\s*)*+(?=\{|\[\s*[{\]])", head):
        return [read_json(file, head[json.end() :])]
    if re.match(r"(?i)<(?:\?xml|html|!doctype|table)", head):
        raise SoftsenseError(f"It is a web page or XML; open it in a spreadsheet and {_CURE}.")
    return [read_delimited(file, namer)]
