"""Queries as Grafana sends them, with its macros and variables still in them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from softsense.errors import SoftsenseError

# Grafana would fill in the first two as variables, and the rest are not stored as they are written.
_UNQUOTABLE = re.compile(r"\$[\w{]|\[\[|[\\\x00-\x1f\x7f\u2028\u2029]")


def quoted(name: str) -> str:
    r"""
    >>> print(quoted('6" line'))
    "6\" line"
    """
    if found := _UNQUOTABLE.search(name):
        raise SoftsenseError(f"Grafana cannot query {name!r}, because of the {found[0]!r} in it. Rename it.")
    return '"{}"'.format(name.replace('"', '\\"'))


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))


def chosen(tag: str, variable: str = "") -> str:
    """The condition that a tag has a variable's value. Without `:regex`, Grafana leaves a value that
    starts with a digit unescaped, and the well 15/9-19 would end the pattern."""
    return f"{quoted(tag)} =~ /^${{{variable or tag}:regex}}$/"


def tag_values(tag: str, measurements: Iterable[str], *conditions: str) -> str:
    where = f" WHERE {' AND '.join(conditions)}" if conditions else ""
    return f"SHOW TAG VALUES FROM {listed(measurements)} WITH KEY = {quoted(tag)}{where}"


@dataclass(frozen=True)
class Points:
    """The points of one measurement that a dashboard's variables choose."""

    measurement: str
    conditions: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    """The tags that tell one series from another."""
    steady: bool = False
    """They come every few seconds, so a gap is an outage and is drawn as one."""
    with_revisions: bool = False

    @property
    def revised(self) -> "Points":
        """These and their corrections, each revision a series of its own."""
        return replace(self, by=(*self.by, "revision"), with_revisions=True)

    def where(self, condition: str) -> "Points":
        return replace(self, conditions=(*self.conditions, condition))

    def select(self, columns: str, *, interval: str = "", timed: bool = True) -> str:
        """`timed` keeps to the dashboard's time range."""
        names = [self.measurement, *[f"{self.measurement}_revised"] * self.with_revisions]
        conditions = [*self.conditions, *["$timeFilter"] * timed]
        groups = [*[f"time({interval})"] * bool(interval), *map(quoted, self.by)]
        query = f"SELECT {columns} FROM {listed(names)}"
        query += f" WHERE {' AND '.join(conditions)}" if conditions else ""
        return query + (f" GROUP BY {', '.join(groups)}" if groups else "")

    def over_time(self, fields: Iterable[str], formula: str = "mean({})") -> str:
        columns = ", ".join(f"{formula.format(quoted(name))} AS {quoted(name)}" for name in fields)
        return f"{self.select(columns, interval='$__interval')} fill({'null' if self.steady else 'none'})"

    def newest(self, fields: Iterable[str], rows: int, *, timed: bool = True) -> str:
        """Whole rows of each series. `last()` would take the fields that a row lacks from older ones."""
        return f"{self.select(listed(fields), timed=timed)} ORDER BY time DESC LIMIT {rows}"
