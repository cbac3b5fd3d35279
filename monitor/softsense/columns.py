"""Tables as dicts of equally long arrays.

Numbers are float64 with NaN for "no value"; text is an object array with None. These names say which
row it is, and are never signals: `asset`, `sample` and `pass` (text), `time` (int64 nanoseconds since
1970 UTC, `NO_TIME` when unknown) and `depth` (m).
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Texts: TypeAlias = NDArray[np.object_]
Mask: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
Columns: TypeAlias = dict[str, NDArray[Any]]

KEYS = ("asset", "time", "sample", "pass", "depth")
NO_TIME = -(2**63)
SECOND = 1_000_000_000

GOOD = "good"
EXTRAPOLATED = "extrapolated"


def size_of(columns: Mapping[str, NDArray[Any]]) -> int:
    return len(next(iter(columns.values()), ()))


def texts(size: int, value: str | None = None) -> Texts:
    column = np.empty(size, dtype=object)
    if value is not None:
        column.fill(value)  # np.full would copy the string for every row
    return column


def blank(size: int, text: bool = False) -> NDArray[Any]:
    return texts(size) if text else np.full(size, np.nan)


def present(column: NDArray[Any]) -> Mask:
    """Which rows have a value."""
    found: Mask = column.astype(bool) if column.dtype == object else ~np.isnan(column)
    return found


def answered(quality: Texts) -> Mask:
    """Which rows have an answer, rather than a reason for having none."""
    found: Mask = quality == GOOD
    if not found.all():
        others = ~found
        found[others] = quality[others] == EXTRAPOLATED
    return found


def classify(values: Floats, limits: Sequence[float], names: Sequence[str]) -> Texts:
    """Name the band that each value lies in. A value on a limit belongs to the band above.

    >>> classify(np.array([0.05, 0.4, np.nan]), [0.1, 0.4], ["low", "medium", "high"]).tolist()
    ['low', 'high', None]
    """
    band = np.searchsorted(limits, values, side="right")
    band[np.isnan(values)] = len(names)
    return np.array([*names, None], dtype=object)[band]


def take(columns: Mapping[str, NDArray[Any]], rows: Any) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def concatenate(tables: Sequence[Columns]) -> Columns:
    """Stack tables. A column that one of them lacks is blank there."""
    if len(tables) == 1:
        return tables[0]
    is_text = {name: column.dtype == object for table in tables for name, column in table.items()}
    return {
        name: np.concatenate([t[name] if name in t else blank(size_of(t), text) for t in tables])
        for name, text in is_text.items()
    }


def factorise(column: NDArray[Any]) -> tuple[list[Any], Ints]:
    """The distinct values in order of appearance, and each row's place among them."""
    values = column.tolist()
    places = {value: place for place, value in enumerate(dict.fromkeys(values))}
    if len(places) == 1:
        return list(places), np.zeros(len(values), dtype=np.int64)
    return list(places), np.fromiter(map(places.__getitem__, values), np.int64, len(values))


def groups(column: NDArray[Any]) -> Iterator[tuple[Any, Ints]]:
    """Each distinct value with the numbers of its rows, in order."""
    values, codes = factorise(column)
    order = np.argsort(codes, kind="stable")
    return zip(values, np.split(order, np.cumsum(np.bincount(codes))[:-1]), strict=False)
