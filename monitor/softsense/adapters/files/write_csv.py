"""Columns as CSV in which a spreadsheet finds no formula."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import IO, Any

import numpy as np
import orjson

from softsense.columns import NO_TIME, SECOND, Columns, Ints, factorise, size_of, take

# A spreadsheet set to another locale also starts a cell after a semicolon or a tab.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]{0,100}[=+\-@＝＋－＠])""")
_NUMBER = re.compile(r"[+-]?\d+(?:\.\d+)?")
_NEEDS_CARE = ',;"\t\r\n=+@＝＋－＠'
_NEEDS_QUOTES = re.compile(r"""[,"\r\n]""")
_DEPTH_DECIMALS = 9
"""Enough to lose nothing but the noise of converting feet."""
_ROWS_AT_ONCE = 2000
"""Few enough for their text to stay in the processor's cache."""


def _cell(value: Any) -> str:
    text = "" if value is None else str(value)
    if not _NUMBER.fullmatch(text):
        text = _FORMULA.sub("'", text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _texts(values: list[Any]) -> list[str]:
    with suppress(TypeError):  # Some are not text.
        together = " " + " ".join(values)
        if not any(map(together.__contains__, _NEEDS_CARE)) and " -" not in together:
            return values
    return list(map({value: _cell(value) for value in set(values)}.__getitem__, values))


def _times(times: Ints) -> list[str]:
    """As `format_time` writes them, a column at a time."""
    if not len(times):
        return []
    unknown = times == NO_TIME
    seconds, nanos = np.divmod(np.where(unknown, 0, times), SECOND)
    written = orjson.dumps(seconds.astype("datetime64[s]"), option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].decode()
    fractions, codes = factorise(nanos)
    endings = np.array([f".{n:09d}".rstrip(".0") + "Z" for n in fractions], dtype=object)
    if len(endings) == 1 and not unknown.any():
        return f'{written}","'.replace('","', f"{endings[0]},").split(",")[:-1]
    return np.where(unknown, "", np.array(written.split('","'), dtype=object) + endings[codes]).tolist()  # type: ignore[no-any-return]


def number_rows(columns: Sequence[np.ndarray]) -> list[str]:
    """Each row's numbers in their shortest exact form, which orjson finds many times faster than Python.

    >>> number_rows([np.array([1.5, np.nan]), np.array([0.1, 2.0])])
    ['1.5,0.1', ',2.0']
    """
    matrix = np.column_stack(columns).astype(np.float64, order="C", copy=False)
    written = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    return (written.translate(None, b"nul") if b"n" in written else written).decode().split("],[")


def _fields(columns: Columns) -> Iterator[list[str]]:
    for floats, run in groupby(columns.items(), key=lambda item: item[1].dtype.kind == "f"):
        if floats:
            with np.errstate(over="ignore"):
                yield number_rows([c.round(_DEPTH_DECIMALS) if name == "depth" else c for name, c in run])
        else:
            yield from (
                _times(c) if name == "time" and c.dtype == np.int64 else _texts(c.tolist()) for name, c in run
            )


def write_csv(stream: IO[bytes], chunks: Iterable[Columns]) -> None:
    """Write UTF-8 under the first chunk's header. Times are ISO 8601 in UTC, and no value is a blank."""
    names: list[str] = []
    for chunk in filter(None, chunks):
        if not names:
            names = list(chunk)
            stream.write(f"{','.join(_texts(names))}\n".encode(errors="replace"))
        for start in range(0, size_of(chunk), _ROWS_AT_ONCE):
            part = take({name: chunk[name] for name in names}, slice(start, start + _ROWS_AT_ONCE))
            stream.write("\n".join(map(",".join, zip(*_fields(part), strict=True))).encode(errors="replace"))
            stream.write(b"\n")


def csv_bytes(columns: Columns) -> bytes:
    """One table as CSV.

    >>> csv_bytes({"asset": np.array(["=A1"], dtype=object), "ash": np.array([np.nan])})
    b"asset,ash\\n'=A1,\\n"
    """
    stream = io.BytesIO()
    write_csv(stream, [columns])
    return stream.getvalue()
