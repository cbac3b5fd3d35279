"""Workbooks: xlsx, xlsm, xlsb, xls and ods."""

import io
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import fastexcel
import numpy as np
import polars as pl

from softsense.adapters.files.grid import Block, Grid
from softsense.adapters.files.layout import Head, Namer
from softsense.adapters.files.xlsx import Looks, read_looks
from softsense.errors import SoftsenseError

LARGEST_UNPACKED = 2**29
_BLOCK_ROWS = 10_000


def read_workbook(path: Path, namer: Namer) -> list[Grid]:
    """The visible sheets that hold a table."""
    _check_size(path.stat().st_size)
    content = path.read_bytes()
    try:
        sheets = list(_sheets(content))
    except (SoftsenseError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a damaged file can also make the Rust reader panic
        cause = " ".join(str(error).partition("\nContext")[0].split())[:200]
        raise SoftsenseError(
            f"It is not a workbook that can be read ({cause}); save it again as xlsx, without a password."
        ) from None
    grids = []
    for name, frame, looks in sheets:
        if head := Head.find(next(_blocks(frame)), namer):
            shown = _as_shown(frame, looks, head.lines[head.place])
            grids.append(head.grid(partial(_blocks, shown), namer, name))
    if not grids:
        raise SoftsenseError("No sheet has a header; the first row of the table must name its columns.")
    return grids


def _check_size(size: int) -> None:
    if size > LARGEST_UNPACKED:
        raise SoftsenseError(f"It unpacks to more than {LARGEST_UNPACKED >> 20} MB; save it as CSV.")


def _sheets(content: bytes) -> Iterator[tuple[str, pl.DataFrame, Looks]]:
    """Each sheet as text, with its columns named by their numbers."""
    looks = {}
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            looks = read_looks(archive)
    book = fastexcel.read_excel(content)
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.visible == "visible" and sheet.height and sheet.width:
            frame = sheet.to_polars()
            frame.columns = [str(column.absolute_index) for column in sheet.selected_columns]
            yield name, frame, looks.get(name, Looks())


def _as_shown(frame: pl.DataFrame, looks: Looks, first_row: int) -> pl.DataFrame:
    """Write out what the user sees below the header: percentages, and a merged cell in each of its rows."""
    rows = np.arange(frame.height)
    for place in {int(name) for name in frame.columns} & (looks.percent.keys() | looks.merged.keys()):
        cells = frame[str(place)]
        percent = (cells.cast(pl.Float64, strict=False) * 100).round_sig_figs(12).cast(pl.String) + "%"
        cells = percent.zip_with(
            percent.is_not_null() & pl.Series(np.isin(rows, looks.percent.get(place, []))), cells
        )
        origin = rows.copy()
        for run in looks.merged.get(place, ()):
            if run.start >= first_row:
                origin[run.start : run.stop] = run.start
        frame = frame.with_columns(cells.gather(origin).alias(str(place)))
    return frame


def _blocks(frame: pl.DataFrame) -> Iterator[Block]:
    for start in range(0, frame.height, _BLOCK_ROWS):
        rows = frame.slice(start, _BLOCK_ROWS).fill_null("").rows()
        yield Block.of(range(start + 1, start + 1 + len(rows)), rows)
