"""Columns of text to numbers and names. Plain cells are read together, and odd ones one by one."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import orjson

from softsense.adapters.files.grid import JOINER
from softsense.columns import Floats, Texts
from softsense.errors import SoftsenseError
from softsense.numbers import parse_number, split_unit
from softsense.signals.units import conversion
from softsense.signals.vocabulary import Binding

_BOUND = re.compile(r"(?:([<＜≤])|[>＞≥])=?\s*(.+)")
_NEGATIVE = re.compile(r"\(([\d.,\s]+)\)|(\d[\d.,\s]*)-")
_SPREADSHEET_TEXT = re.compile(r"""="(.*)"|'(.*)""")
_NO_TEXT = {"", "-", "--", "—", "?", "n/a", "#n/a", "na", "<na>", "nan", "null", "(null)"}


def _decimals(mark: str, other: str) -> re.Pattern[str]:
    """A cell whose mark cannot part thousands, as it could with three digits after it."""
    grouped = rf"\d{{1,3}}(?:[ \u00a0\u202f'{other}]\d{{3}})+"
    return re.compile(
        rf"{JOINER}[<>(+−-]?(?:(?:0?|\d{{4,}}|{grouped}){mark}\d+|\d+{mark}(?:\d\d?|\d{{4,}}))(?![\d.,])"
    )


_COMMAS, _POINTS = _decimals(",", "."), _decimals(r"\.", ",")
_SWAP_MARKS = str.maketrans(",.", ".?")

Faults = dict[int, str]
"""Why a cell cannot be read, by its row."""


class Numbers(NamedTuple):
    values: Floats
    bounds: Floats | None
    """+1 for `>x`, -1 for `<x`, and otherwise 0."""
    faults: Faults


def proves_decimal_comma(columns: Iterable[list[str]]) -> bool | None:
    """Which decimal mark the cells show, or None when they show both or neither."""
    text = "".join(JOINER + JOINER.join(cells) for cells in columns)
    comma, point = "," in text and bool(_COMMAS.search(text)), bool(_POINTS.search(text))
    return None if comma == point else comma


def _float(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def floats(cells: list[str], decimal_comma: bool | None = None) -> Floats:
    """The plain numbers, with NaN for any other cell."""
    text = JOINER.join(cells)
    if decimal_comma or "_" in text:  # Python reads 1_0 as ten
        text = text.translate(_SWAP_MARKS) if decimal_comma else text
        cells = text.replace("_", "?").split(JOINER)[: len(cells)]
    try:
        values = np.array([cell or "nan" for cell in cells] if "" in cells else cells, dtype=np.float64)
    except ValueError:
        values = np.fromiter(map(_float, cells), np.float64, len(cells))
    values[np.isinf(values)] = np.nan
    return values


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


def _all_plain(text: str) -> Floats | None:
    """The numbers if every cell is one as JSON writes them, which orjson reads without making strings."""
    octets = text.encode()
    if octets and not octets.translate(None, b"0123456789.+-eE" + JOINER.encode()):
        with suppress(orjson.JSONDecodeError):
            values = orjson.loads(b"[%s]" % octets.replace(JOINER.encode(), b","))
            return np.fromiter(values, np.float64, len(values))
    return None


def numbers(
    text: str, size: int, binding: Binding, unit: str, nulls: Iterable[float], decimal_comma: bool | None
) -> Numbers:
    """The `size` cells of a joined column, in the signal's `unit`."""
    cells: list[str] = []
    values = None if decimal_comma else _all_plain(text)
    if values is None:
        cells = text.split(JOINER)[:size]
        values = floats(cells, decimal_comma)
    bounds, faults, own_units = np.zeros(len(values)), {}, {}
    for row in np.flatnonzero(np.isnan(values)).tolist():
        if not (cell := cells[row]):
            continue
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


def _name(cell: str) -> str | None:
    # Names that look the same must be one asset, though a Mac or a web page spelt them differently.
    return None if cell.lower() in _NO_TEXT else unicodedata.normalize("NFC", cell).replace("\u00a0", " ")


def names(cells: list[str]) -> tuple[Texts, Faults]:
    """The cells as text, with None for a blank. A class may well be called "none", so that is text."""
    text = JOINER.join(cells)
    if text.isascii() and _NO_TEXT.isdisjoint(text.lower().split(JOINER)):
        return np.array(cells, dtype=object), {}
    known = {cell: _name(cell) for cell in set(cells)}
    garbled = [row for row, cell in enumerate(cells) if "\ufffd" in cell] if "\ufffd" in text else []
    faults = {row: f"{cells[row]!r:.70} is garbled; name the file's --encoding." for row in garbled}
    return np.array([known[cell] for cell in cells], dtype=object), faults
