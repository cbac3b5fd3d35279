"""Tells of a file's values and columns that a plugin did without, though the rows were answered."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence

import numpy as np

from softsense.adapters.files.table import Table
from softsense.columns import Columns
from softsense.engine.feed import Feed
from softsense.signals import GLOSSARY
from softsense.signals.vocabulary import fold

_WORDS = re.compile(r"[^\W_]{2,}")
_NO_FRACTION = 1.5
"""Up to here a value is a fraction that overshoots, such as an Swi of 1 in shale, and not per cent."""


class PassedOver:
    def __init__(self, table: Table, feeds: Sequence[Feed]) -> None:
        self._table = table
        self._feeds = {feed.signal.name: feed for feed in feeds if not feed.signal.text}
        self._values, self._outside, self._per_cent = Counter[str](), Counter[str](), Counter[str]()

    def count(self, chunk: Columns) -> None:
        for name in self._feeds.keys() & chunk.keys():
            values, (low, high) = chunk[name], self._feeds[name].valid
            outside = values[(values < low) | (values > high)]
            self._values[name] += int(np.count_nonzero(values == values))
            self._outside[name] += len(outside)
            self._per_cent[name] += int(np.count_nonzero((outside > _NO_FRACTION) & (outside <= 100 * high)))

    def remarks(self) -> list[str]:
        lines = [self._out_of_range(name) for name in self._feeds if self._outside[name]]
        return [f"{self._table.path}: {line}" for line in (*lines, *self._unread()) if line]

    def _out_of_range(self, name: str) -> str:
        feed, header, count = self._feeds[name], self._table.header_of(name), self._outside[name]
        mostly = 2 * count > self._values[name]
        if feed.required and not mostly:
            return ""  # The rows' quality says so.
        limits = f"{feed.valid[0]:g} to {feed.valid[1]:g} {feed.signal.unit}".strip()
        fate = "refused" if feed.required else "passed over"
        line = f"{header}: {count:,} of {self._values[name]:,} values are {fate}, as {name} is {limits}."
        if not mostly:
            return line
        if feed.signal.unit == "fraction" and 2 * self._per_cent[name] > count:
            return f"{line} They look like per cent: {_option(name, header + ':%')}"
        return f"{line} If they are in another unit: {_option(name, header + ':UNIT')}"

    def _unread(self) -> list[str]:
        """Only columns with a word for the missing input in their header, since a log has many others."""
        table, lines = self._table, []
        fed = table.sources
        known = {fold(word) for s in GLOSSARY.values() for word in (s.name, *s.aliases)}
        taken = {table.header_of(name) for name in fed}
        spare = [header for header in table.headers if header not in taken and fold(header) not in known]
        satisfied: set[str | None] = set()
        for name, feed in self._feeds.items():
            if name in fed:
                satisfied |= {feed.declared.either} - {None}
            elif feed.declared.either not in satisfied and name not in table.options.map:
                words = {fold(word) for word in (name, *feed.signal.aliases)}
                alike = [h for h in spare if not words.isdisjoint(map(fold, _WORDS.findall(h)))]
                if header := next((h for h in alike if h in table.numeric_headers), None):
                    cure = _option(name, header)
                    lines.append(f"No column gives {name}, and {header} is not read. To use it: {cure}")
        return lines


def _option(name: str, column: str) -> str:
    return f"--map {shlex.quote(f'{name}={column}')}"
