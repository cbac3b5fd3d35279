"""Columns as CSV in which a spreadsheet finds no formula."""

import io
from collections.abc import Iterable
from typing import IO

import numpy as np
import polars as pl

from softsense.columns import NO_TIME, Columns

# A spreadsheet set to another locale also starts a cell after a semicolon or a tab.
_FORMULA = r"""(^|[;\t\r\n])([\s"]*[=+\-@＝＋－＠])"""
_NUMBER = r"^[+-]?\d+(?:\.\d+)?$"
_DEPTH_DECIMALS = 9
"""Enough to lose nothing but the noise of converting feet."""


def _inert(cells: pl.Series) -> pl.Series:
    if not cells.str.contains(_FORMULA).any():
        return cells
    return cells.zip_with(cells.str.contains(_NUMBER), cells.str.replace_all(_FORMULA, "$1'$2"))


def _series(name: str, column: np.ndarray) -> pl.Series:
    if column.dtype.kind in "OU":
        return _inert(pl.Series(column.tolist(), dtype=pl.String, strict=False))
    if name == "time" and column.dtype == np.int64:
        return pl.Series(column).replace(NO_TIME, None).cast(pl.Datetime("ns"))
    return pl.Series(column.round(_DEPTH_DECIMALS) if name == "depth" else column, nan_to_null=True)


def write_csv(stream: IO[bytes], chunks: Iterable[Columns]) -> None:
    """Write UTF-8 under the first chunk's header. Times are ISO 8601 in UTC, and no value is a blank."""
    names: list[str] = []
    for chunk in filter(None, chunks):
        first, names = not names, names or list(chunk)
        headers = _inert(pl.Series(names, dtype=pl.String))
        frame = pl.DataFrame({h: _series(n, chunk[n]) for h, n in zip(headers, names, strict=True)})
        # Through a buffer, so that a closed pipe or a full disk is Python's own error.
        buffer = io.BytesIO()
        frame.write_csv(buffer, include_header=first, datetime_format="%Y-%m-%dT%H:%M:%S%.fZ")
        stream.write(buffer.getbuffer())


def csv_bytes(columns: Columns) -> bytes:
    """One table as CSV.

    >>> csv_bytes({"asset": np.array(["=A1"], dtype=object), "ash": np.array([np.nan])})
    b"asset,ash\\n'=A1,\\n"
    """
    stream = io.BytesIO()
    write_csv(stream, [columns])
    return stream.getvalue()
