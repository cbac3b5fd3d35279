"""What a user can say about how a file is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, tzinfo

ALL_SHEETS = "*"


@dataclass(frozen=True)
class Mapped:
    """The column that feeds a signal. `scale` and `offset` apply before the unit is converted."""

    column: str | None
    """`COLUMN` or `COLUMN:UNIT`. Blank leaves the signal unread, and None finds it by its usual names."""
    unit: str | None = None
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class ReadOptions:
    map: Mapping[str, Mapped] = field(default_factory=dict)
    encoding: str | None = None
    sheet: str | None = None
    """A sheet's name or number, a LAS file's data set, or `ALL_SHEETS`."""
    asset: str | None = None
    """For rows that name none. It also takes the place of a LAS header's well."""
    time: int | None = None
    """For a file without a column of times. It also takes the place of a LAS header's date."""
    zone: tzinfo = UTC
    day_first: bool | None = None
    decimal_comma: bool | None = None
    nulls: tuple[float | str, ...] = ()
    """Further ways in which this file says "no value"."""
