"""Line protocol, built a column at a time."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from softsense.columns import Columns, Ints, factorise, groups, size_of
from softsense.records import INPUT

_MORE_TAGS = {"alarms": ("alarm",), "model_health": ("model", "output")}
_LONGEST_TEXT = 4000
_ROWS_AT_ONCE = 250
"""Few enough for their cells to stay in the processor's cache."""
_INEXPRESSIBLE = re.compile(r"[\\\x00-\x1f\x7f\u2028\u2029]")


@lru_cache(maxsize=65_536)
def _name(text: str, special: str = ", =") -> bytes:
    """Backslashes and control characters cannot be written in a name, so they are percent-encoded."""
    text = _INEXPRESSIBLE.sub(lambda found: f"%{ord(found[0]):02X}", text)
    return re.sub(f"[{special}]", r"\\\g<0>", text).encode(errors="replace")


def _string(text: Any) -> bytes:
    one_line = re.sub(r"[\r\n]", " ", str(text)[:_LONGEST_TEXT])
    return b'"%b"' % re.sub(r'["\\]', r"\\\g<0>", one_line).encode(errors="replace")


def _numbers(column: np.ndarray) -> list[bytes]:
    return orjson.dumps(np.ascontiguousarray(column), option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].split(b",")


def lines(measurement: str, columns: Columns) -> bytes:
    """One line a row. Every number is a float, a blank field is left out, and so is a row with no field."""
    size = size_of(columns)
    tag_keys = {"asset", "revision", *_MORE_TAGS.get(measurement.removesuffix("_revised"), ())}
    keys = sorted(tag_keys & columns.keys())
    keys += [
        name for name in columns if name not in tag_keys and name != "time" and not name.startswith(INPUT)
    ]
    cells: list[np.ndarray] = []
    filled = np.empty((size, len(keys)), dtype=bool)
    for place, name in enumerate(keys):
        column = columns[name]
        if column.dtype == object:
            words, codes = factorise(column)
            spelt = [(_name(word) if name in tag_keys else _string(word)) if word else b"" for word in words]
            cells.append(np.array(spelt, dtype=object)[codes])
            filled[:, place] = np.array([bool(word) for word in spelt])[codes]
        else:
            cells.append(column.astype(np.float64, copy=False))
            filled[:, place] = np.isfinite(cells[-1])

    def alike(rows: slice | Ints) -> bytes:
        """The lines of rows that have the same blanks."""
        used = np.flatnonzero(filled[rows][0]).tolist()
        tags = sum(keys[place] in tag_keys for place in used)
        if len(used) == tags:
            return b""
        leads = [(b" " if n == tags else b",") + _name(keys[at]) + b"=" for n, at in enumerate(used)]
        leads[0] = _name(measurement, ", ") + leads[0]
        chosen = [*(cells[place][rows] for place in used), columns["time"][rows]]
        return b"".join(_interleaved([*leads, b" "], chosen))

    if (filled == filled[:1]).all():
        return alike(slice(None)) if size else b""
    # Back in the rows' order, since of two lines for one point InfluxDB keeps the later.
    in_order = np.empty(size, dtype=object)
    patterns = np.packbits(filled, axis=1)
    for _, rows in groups(patterns.view(f"V{patterns.shape[1]}").ravel()):
        in_order[rows] = np.array(alike(rows).splitlines(keepends=True) or [b""], dtype=object)
    return b"".join(in_order.tolist())


def _interleaved(leads: list[bytes], columns: list[np.ndarray]) -> Iterator[bytes]:
    """A line for each row, with each cell after its lead."""
    line = [*(piece for lead in leads for piece in (lead, b"")), b"\n"]
    for start in range(0, len(columns[0]), _ROWS_AT_ONCE):
        pieces = line * min(len(columns[0]) - start, _ROWS_AT_ONCE)
        for place, column in enumerate(columns):
            some = column[start : start + _ROWS_AT_ONCE]
            pieces[2 * place + 1 :: len(line)] = some.tolist() if some.dtype == object else _numbers(some)
        yield b"".join(pieces)
