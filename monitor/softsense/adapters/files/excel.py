"""Workbooks: xlsx, xlsm, xlsb, xls and ods."""

import io
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec

from softsense.adapters.files.grid import Block, Grid
from softsense.adapters.files.layout import Head, Namer
from softsense.adapters.files.xlsx import Looks, read_looks
from softsense.errors import SoftsenseError

LARGEST_UNPACKED = 2**29
_SECONDS = 300
_BLOCK_ROWS = 10_000

Cells = dict[int, list[str]]
"""A sheet's columns, by their numbers from 0."""


def read_workbook(path: Path, namer: Namer) -> list[Grid]:
    """The visible sheets that hold a table."""
    _check_size(path.stat().st_size)
    content = path.read_bytes()
    looks = _looks(content) if content.startswith(b"PK") else {}
    grids = []
    for name, cells in _sheets(content).items():
        if head := Head.find(next(_blocks(cells)), namer):
            _show(cells, looks.get(name, Looks()), head.lines[head.place])
            grids.append(head.grid(partial(_blocks, cells), namer, name))
    if not grids:
        raise SoftsenseError("No sheet has a header; the first row of the table must name its columns.")
    return grids


def _check_size(size: int) -> None:
    if size > LARGEST_UNPACKED:
        raise SoftsenseError(f"It unpacks to more than {LARGEST_UNPACKED >> 20} MB; save it as CSV.")


def _damaged(cause: str) -> SoftsenseError:
    cause = cause.partition("\n")[0][:200]
    return SoftsenseError(
        f"It is not a workbook that can be read ({cause}); save it again as xlsx, without a password."
    )


def _looks(content: bytes) -> dict[str, Looks]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            return read_looks(archive)
    except SoftsenseError:
        raise
    except Exception as error:  # zipfile, zlib and the XML parser each have many of their own
        raise _damaged(str(error)) from None


def _sheets(content: bytes) -> dict[str, Cells]:
    script = [sys.executable, "-P", str(Path(__file__).with_name("workbook_cells.py"))]
    try:
        done = subprocess.run(script, input=content, capture_output=True, timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise _damaged(f"it is not loaded after {_SECONDS} s") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace")
        raise _damaged(said if done.returncode == 1 and "Traceback" not in said else "its reader crashed")
    return msgspec.msgpack.decode(done.stdout, type=dict[str, Cells])


def _show(cells: Cells, looks: Looks, first_row: int) -> None:
    """Write out what the user sees below the header: percentages, and a merged cell in each of its rows."""
    for place, column in cells.items():
        for row in looks.percent.get(place, ()):
            with suppress(ValueError, IndexError):
                column[row] = f"{float(column[row]) * 100:.12g}%"
        done = first_row
        for run in sorted(looks.merged.get(place, ()), key=lambda run: run.start):
            if done <= run.start < (stop := min(run.stop, len(column))):
                column[run.start : stop], done = [column[run.start]] * (stop - run.start), stop


def _blocks(cells: Cells) -> Iterator[Block]:
    for start in range(0, max(map(len, cells.values())), _BLOCK_ROWS):
        rows = list(zip(*(column[start : start + _BLOCK_ROWS] for column in cells.values()), strict=True))
        yield Block.of(range(start + 1, start + 1 + len(rows)), rows)
