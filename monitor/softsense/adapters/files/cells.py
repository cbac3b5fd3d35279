"""Columns of text to numbers and names. Plain cells go through polars, and odd ones one by one."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from softsense.columns import Floats, Texts
from softsense.errors import SoftsenseError
from softsense.numbers import parse_number, split_unit
from softsense.signals.units import conversion
from softsense.signals.vocabulary import Binding

_BOUND = re.compile(r"(?:([<＜≤])|[>＞≥])=?\s*(.+)")
_NEGATIVE = re.compile(r"\(([\d.,\s]+)\)|(\d[\d.,\s]*)-")
_SPREADSHEET_TEXT = re.compile(r"""="(.*)"|'(.*)""")
_NO_TEXT = ["", "-", "--", "—", "?", "n/a", "#n/a", "na", "<na>", "nan", "null", "(null)"]
# With three digits after it, a mark could also part thousands.
_DECIMAL = (
    r"^[<>(+−-]?(?:0?{mark}\d+|\d+{mark}(?:\d\d?|\d{{4,}})|\d{{4,}}{mark}\d+"
    r"|\d+(?:[ \u00a0\u202f'{other}]\d{{3}})+{mark}\d+)(?:$|[^\d.,])"
)

Faults = dict[int, str]
"""Why a cell cannot be read, by its row."""


class Numbers(NamedTuple):
    values: Floats
    bounds: Floats | None
    """+1 for `>x`, -1 for `<x`, and otherwise 0."""
    faults: Faults


def proves_decimal_comma(columns: Iterable[pl.Series]) -> bool | None:
    """Which decimal mark the cells show, or None when they show both or neither."""
    comma = point = False
    for cells in columns:
        comma = comma or bool(cells.str.contains(_DECIMAL.format(mark=",", other=".")).any())
        point = point or bool(cells.str.contains(_DECIMAL.format(mark=r"\.", other=",")).any())
    return None if comma == point else comma


@lru_cache(maxsize=4096)
def _odd_number(cell: str, decimal_comma: bool | None) -> tuple[float, int, str | None] | str:
    """A cell's number, bound and own unit, or why it has none."""
    side = 0
    if quoted := _SPREADSHEET_TEXT.fullmatch(cell):
        cell = quoted[1] or quoted[2] or ""
    if (bound := _BOUND.fullmatch(cell)) and not bound[2][0].isalpha():
        side, cell = -1 if bound[1] else 1, bound[2]
    if negative := _NEGATIVE.fullmatch(cell):
        cell = f"-{negative[1] or negative[2]}"
    digits, unit = split_unit(cell)
    try:
        number = parse_number(digits, decimal_comma)
    except SoftsenseError as error:
        return str(error).replace("set decimal_comma", "give --decimal-comma or --decimal-point")
    return (np.nan, 0, None) if number is None else (number, side, unit)


def numbers(
    cells: pl.Series, binding: Binding, unit: str, nulls: Iterable[float], decimal_comma: bool | None
) -> Numbers:
    """The cells in the signal's `unit`."""
    plain = cells
    if decimal_comma:
        plain = cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    values = plain.cast(pl.Float64, strict=False).to_numpy(writable=True)
    odd = np.flatnonzero(~np.isfinite(values))
    values[odd] = np.nan
    odd = odd[(cells.gather(odd) != "").to_numpy()]
    bounds, faults, own_units = np.zeros(len(values)), {}, {}
    for row, cell in zip(odd.tolist(), cells.gather(odd).to_list(), strict=True):
        found = _odd_number(cell[:200], decimal_comma)
        if isinstance(found, str):
            faults[row] = found
            continue
        values[row], bounds[row], own_unit = found
        if own_unit:
            try:
                scale, offset = conversion(own_unit, unit or "%")
                own_units[row] = values[row] * scale + offset
            except SoftsenseError:
                faults[row] = f"{cell!r:.70} is not a number{f' in {unit}' if unit else ''}."
    values[np.isin(values, list(nulls))] = np.nan
    if (binding.scale, binding.offset) != (1, 0):
        with np.errstate(over="ignore"):
            values = values * binding.scale + binding.offset
    values[list(own_units)] = list(own_units.values())
    faults |= dict.fromkeys(np.flatnonzero(np.isinf(values)).tolist(), "the number is too large.")
    values[list(faults)] = np.nan
    return Numbers(values, bounds * np.sign(binding.scale) if bounds.any() else None, faults)


def names(cells: pl.Series) -> tuple[Texts, Faults]:
    """The cells as text, with None for a blank. A class may well be called "none", so that is text."""
    column: Texts = cells.set(cells.str.to_lowercase().is_in(_NO_TEXT), None).to_numpy(writable=True)
    garbled = cells.str.contains("\ufffd", literal=True).arg_true().to_list()
    return column, {row: f"{column[row]!r:.70} is garbled; name the file's --encoding." for row in garbled}
