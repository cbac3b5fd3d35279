"""One number that was sent or saved as text."""

import re
from math import isfinite

from softsense.errors import SoftsenseError

NULL_MARKERS = frozenset(
    {"", "-", "--", "---", "—", "——", "–", "/", "?", ".", "无", "空", "未测", "未检", "未检出", "缺失"}
    | {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "-nan", "null", "(null)", "none", "nil", "missing"}
    | {"nd", "n.d.", "n/d", "bdl", "<lod", "<dl"}
)
"""Ways to write "no value", in lower case."""

LAS_NULL = -999.25
"""No instrument reads this, so it is a null for any signal."""
LOG_NULLS = frozenset({LAS_NULL, -999.0, -9999.0, -9999.25, -999.99, -9999.99, -99999.0})
"""Nulls in a log curve or a depth. A furnace draught of -999 Pa is real."""

TRACE = 1.0
"""`<x` up to this is a detection limit. Above it, as in `<1100` °C, half of it would be far off."""

_PLAIN = str.maketrans("０１２３４５６７８９．，－−＋＜＞％\u00a0\u202f\u2009’", "0123456789.,--+<>%   '")
_BOUND = re.compile(r"(<=?|>=?|≤|≥)\s*(.+)")
_DIGITS = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
_WITH_UNIT = re.compile(r"(.*?\d\.?)\s*((?![eEdD][+-]?\d)(?:[^\W\d_]|[%‰°℃℉]).*)")
_LONGEST = 64


def is_null(text: str) -> bool:
    return text.strip().lower() in NULL_MARKERS


def parse_number(text: str, decimal_comma: bool | None = None) -> float | None:
    """A finite number, or None for a null marker. Anything else raises `SoftsenseError`.

    A trace below a detection limit counts as half the limit. Any other bound is not a value: None.
    `decimal_comma` settles `1,234`, which is otherwise refused.

    >>> [parse_number(text) for text in ("20.2", "10,5", "1,234.5", "<0.01", ">1538", "n/a")]
    [20.2, 10.5, 1234.5, 0.005, None, None]
    """
    if not decimal_comma and "_" not in text:
        try:
            if isfinite(number := float(text)):
                return number
        except ValueError:
            pass
    word = text.translate(_PLAIN).strip().lower()
    if word in NULL_MARKERS:
        return None
    bound = _BOUND.fullmatch(word)
    digits = _with_point(bound[2] if bound else word, decimal_comma) if len(word) <= _LONGEST else ""
    if not (_DIGITS.fullmatch(digits) and isfinite(number := float(digits))):
        raise SoftsenseError(f"{text!r:.70} is not a number.")
    if bound:
        return number / 2 if bound[1][0] in "<≤" and 0 < number <= TRACE else None
    return number


def lower_bound(text: str, decimal_comma: bool | None = None) -> float | None:
    """The limit that a value is only known to exceed, for text that `parse_number` accepts.

    >>> lower_bound("> 1538"), lower_bound("1538")
    (1538.0, None)
    """
    bound = _BOUND.fullmatch(text.translate(_PLAIN).strip())
    return parse_number(bound[2], decimal_comma) if bound and bound[1][0] in ">≥" else None


def split_unit(text: str) -> tuple[str, str | None]:
    """A number and the unit written after it, if any.

    >>> split_unit("12.5 %"), split_unit("1e3")
    (('12.5', '%'), ('1e3', None))
    """
    found = len(text) <= _LONGEST and _WITH_UNIT.fullmatch(text.translate(_PLAIN).strip())
    return (found[1], found[2]) if found else (text, None)


def _with_point(word: str, decimal_comma: bool | None) -> str:
    """The digits without grouping, with a decimal point, and with Fortran's exponent as Python's."""
    if grouped := _GROUPED.fullmatch(word):
        mark = grouped[1]
        could_be_decimal = mark in ",." and sum(map(word.count, ",.")) == 1
        if could_be_decimal and mark == "," and decimal_comma is None:
            raise SoftsenseError(
                f"The comma in {word!r} could mark decimals or thousands; set decimal_comma."
            )
        if not could_be_decimal or (mark == ",") != bool(decimal_comma):
            word = word.replace(mark, "")
    return word.replace(",", ".").replace("d", "e")
