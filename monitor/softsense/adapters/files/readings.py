"""A file's rows as the readings that messages would have given."""

from itertools import repeat
from typing import Any

import numpy as np

from softsense.columns import KEYS, NO_TIME, Columns, present, size_of, take
from softsense.numbers import TRACE
from softsense.records import Reading
from softsense.signals import GLOSSARY


def without_bounds(columns: Columns) -> Columns:
    """Read bounds as in a message: a trace is half its detection limit, and any other is not a value.

    A lower bound goes to `<signal>_above` where the glossary has that signal.
    """
    plain = {name: column for name, column in columns.items() if not name.endswith(":bound")}
    for name in [name for name in plain if f"{name}:bound" in columns]:
        values, side = columns[name], columns[f"{name}:bound"]
        trace = (side < 0) & (values > 0) & (values <= TRACE)
        plain[name] = np.where(trace, values / 2, np.where(np.abs(side) == 1, np.nan, values))
        if (above := f"{name}_above") in GLOSSARY:
            plain[above] = np.where(side > 0, values, columns.get(above, np.nan))
    return plain


def _cells(column: np.ndarray) -> list[Any]:
    known = column != NO_TIME if column.dtype == np.int64 else present(column)
    cells: list[Any] = (
        column if known.all() else np.where(known, column.astype(object), np.array(None))
    ).tolist()
    return cells


def readings(columns: Columns, asset: str, received: int, historical: bool = False) -> list[Reading]:
    """One reading a row. `asset` is for rows that name none.

    A blank cell is an explicit null, and a row without any value yields nothing.

    >>> rows = {"ash": np.array([9.5, np.nan]), "sulfur": np.array([np.nan, np.nan])}
    >>> [(r.asset, r.signals, r.values) for r in readings(rows, "unit1", 0)]
    [('unit1', ('ash', 'sulfur'), (9.5, None))]
    """
    columns = without_bounds(columns)
    signals = tuple(name for name in columns if name not in KEYS and not name.startswith(":"))
    if not signals:
        return []
    columns = take(columns, np.any([present(columns[name]) for name in signals], axis=0))
    size = size_of(columns)
    keys = [_cells(columns[key]) if key in columns else repeat(None, size) for key in KEYS]
    values = zip(*(_cells(columns[name]) for name in signals), strict=True)
    return [
        Reading(own or asset, signals, row, received, time, sample, depth, log_pass, historical)
        for row, own, time, sample, log_pass, depth in zip(values, *keys, strict=True)
    ]
