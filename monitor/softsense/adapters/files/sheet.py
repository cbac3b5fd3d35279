"""Reads the rows of one grid."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from softsense.adapters.files import cells, feeds
from softsense.adapters.files.feeds import Feed
from softsense.adapters.files.grid import JOINER, Block, Grid
from softsense.adapters.files.layout import is_value
from softsense.adapters.files.options import ReadOptions
from softsense.adapters.files.stamps import Stamps, ambiguous
from softsense.columns import KEYS, Columns, blank, groups, present, texts
from softsense.errors import SoftsenseError
from softsense.numbers import LAS_NULL, LOG_NULLS, is_null
from softsense.signals import GLOSSARY
from softsense.signals.vocabulary import ROW_KEYS, Binding, Vocabulary, basis_of, fold
from softsense.times import parse_time

FAULT = ":fault"

_TOTAL_WORDS = r"(?i:(?:sub|grand )?totals?|sum|averages?|avg|mean|合计|总计|小计|平均值?|均值) ?[:：]?"
_TOTALS = re.compile(_TOTAL_WORDS)
_TOTALS_NOTE = "Rows of totals and averages are not read."
_NO_ROWS = Block.of([], [])
_BASIS_HEADERS = ("basis", "reportingbasis", "analysisbasis", "基准")

RowFaults = dict[int, tuple[str, str]]
"""By row: a short reason to stand as its quality, and the whole story."""


class Sheet:
    def __init__(
        self, grid: Grid, vocabulary: Vocabulary, options: ReadOptions, keep: dict[str, str], notes: list[str]
    ) -> None:
        self.grid, self.options, self.notes = grid, options, notes
        self.signals = vocabulary.signals | ROW_KEYS
        self.feeds = feeds.choose(grid, vocabulary, options.map, notes)
        self.width = max((place for place, header in enumerate(grid.headers, 1) if header), default=0)
        self.first = next(self._blocks(), _NO_ROWS)
        self.stamps = self._plan_times(vocabulary)
        self.asset = options.asset or grid.asset
        self.time = self._header_time() if options.time is None and not self.stamps else options.time
        self.basis = next(
            (p for p, header in enumerate(grid.headers) if fold(header) in _BASIS_HEADERS), None
        )
        for name, header in keep.items():
            self._keep(name, header)
        self.decimal_comma = options.decimal_comma
        if self.decimal_comma is None:
            numeric = (feed.place for feed in self.feeds.values() if not feed.binding.text)
            self.decimal_comma = cells.proves_decimal_comma(map(self.first.column, numeric))

    def _keep(self, name: str, header: str) -> None:
        if name in self.feeds or (name == "asset" and self.asset):
            return
        place = feeds.find_column(self.grid, header)
        if place is None:
            raise feeds.no_column(self.grid, header)
        self.feeds[name] = Feed(place, self.grid.headers[place], Binding(name, text=True))

    def _plan_times(self, vocabulary: Vocabulary) -> Stamps | None:
        best = self.feeds.pop("time", None)
        if best is None:
            return None
        others = [
            feed for feed in feeds.candidates(self.grid, vocabulary)[0] if feed.binding.signal == "time"
        ]
        others = sorted((feed for feed in others if feed.place != best.place), key=lambda f: f.binding.rank)
        stamps = Stamps.plan(self.grid, [best, *others], self._blocks, self.first, self.options)
        if stamps is None:
            self.notes.append(
                f"Column {best.header!r} holds no dates, so it is not read. Plain numbers may be days or "
                "seconds: --map time=COLUMN:d takes a spreadsheet's days, and :s the seconds since --time."
            )
        else:
            self.feeds["time"] = stamps.feed
        return stamps

    def _header_time(self) -> int | None:
        grid, options = self.grid, self.options
        if grid.date is None:
            return None
        try:
            return parse_time(
                grid.date, options.zone, options.day_first if grid.day_first is None else grid.day_first
            )
        except SoftsenseError as error:
            self.notes.append(f"The header's date is not used; --time gives one. {ambiguous(error) or error}")
            return None

    def numeric_headers(self) -> list[str]:
        keys = {feed.place for name, feed in self.feeds.items() if name in KEYS}
        sample = self.first.only(slice(1000))
        found = []
        for place, header in enumerate(feeds.distinct(self.grid.headers)):
            filled = [cell for cell in sample.column(place) if not is_null(cell)]
            if header and place not in keys and 2 * sum(map(is_value, filled)) > len(filled):
                found.append(header)
        return found

    def _blocks(self) -> Iterator[Block]:
        """The blocks that hold data, without empty rows, comments, totals and repeats of the header."""
        header = list(filter(None, self.grid.headers))
        start = self.grid.headers.index(header[0]) if header else 0
        repeat = re.escape(header[0]) if header else ""
        doubtful = re.compile(rf"{JOINER}(?:[#`]|(?:|{repeat}|{_TOTAL_WORDS}){JOINER})")
        for block in self.grid.blocks():
            data = block.lines >= self.grid.first_line
            leads = block.column(start)
            for place in range(start + 1, start + 4):
                if all(leads):
                    break
                leads = [lead or cell for lead, cell in zip(leads, block.column(place), strict=True)]
            if doubtful.search(f"{JOINER}{JOINER.join(set(leads))}{JOINER}"):
                for row, lead in enumerate(leads):
                    if data[row] and doubtful.match(f"{JOINER}{lead}{JOINER}"):
                        data[row] = self._is_data(block, row, header)
            if data.any():
                yield block.only(data)

    def _is_data(self, block: Block, row: int, header: list[str]) -> bool:
        filled, line = list(filter(None, block.row(row))), int(block.lines[row])
        if line in block.faults or not filled:
            return line in block.faults
        if _TOTALS.fullmatch(filled[0]):
            if _TOTALS_NOTE not in self.notes:
                self.notes.append(_TOTALS_NOTE)
            return False
        comment = filled[0].startswith(("# ", "```")) and not any(map(is_value, filled))
        return not comment and filled != header

    def chunks(self) -> Iterator[tuple[Columns, list[tuple[int, str]]]]:
        """Each chunk with the line and the reason for its unreadable rows."""
        if self.stamps:
            self.stamps.last = None
        blocks = self._blocks()
        for block in chain([next(blocks, _NO_ROWS)], blocks):
            faults = self._misshapen(block)
            columns = self._columns(block, faults)
            if self.basis is not None:
                self._rebase(block, columns, faults)
            if faults:
                rows = list(faults)
                for name in [name for name in columns if name not in KEYS and not name.startswith(":")]:
                    columns[name][rows] = None if columns[name].dtype == object else np.nan
                columns[FAULT] = texts(len(block.lines))
                columns[FAULT][rows] = [short for short, _ in faults.values()]
            yield columns, [(int(block.lines[row]), faults[row][1]) for row in sorted(faults)]

    def _misshapen(self, block: Block) -> RowFaults:
        counts, width = block.counts, len(self.grid.headers)
        wrong = counts < self.width if self.grid.full_rows else np.zeros(len(counts), dtype=bool)
        if (counts > width).any():
            wrong |= np.array(block.column(width), dtype=object).astype(bool)
        for row in np.flatnonzero(counts > width + 1).tolist():
            wrong[row] = any(block.row(row)[width:])
        reasons = {
            row: f"it has {counts[row]} cells where the header has {self.width}"
            for row in np.flatnonzero(wrong).tolist()
        }
        broken = np.flatnonzero(np.isin(block.lines, list(block.faults))).tolist()
        reasons |= {row: block.faults[block.lines[row]] for row in broken}
        return {row: ("unreadable row", f"{reason}.") for row, reason in reasons.items()}

    def _columns(self, block: Block, faults: RowFaults) -> Columns:
        size = len(block.lines)
        columns: Columns = {}
        markers = [null for null in self.options.nulls if isinstance(null, str)]
        for name, feed in self.feeds.items():
            if name == "time" and self.stamps:
                columns[name], junk = self.stamps.read(block)
            else:
                written = block.joined(feed.place)
                if markers:
                    written = JOINER.join("" if cell in markers else cell for cell in written.split(JOINER))
                if feed.binding.text:
                    columns[name], junk = cells.names(written.split(JOINER)[:size])
                else:
                    columns[name], bounds, junk = self._numbers(name, feed, written, size)
                    if bounds is not None:
                        columns[f"{name}:bound"] = bounds
            for row, reason in junk.items():
                faults.setdefault(row, (f"unreadable {name}", f"{feed.header}: {reason}"))
        if self.asset:
            assets = columns.setdefault("asset", texts(size))
            assets[~present(assets)] = self.asset
        if self.time is not None and not self.stamps:
            columns["time"] = np.full(size, self.time, dtype=np.int64)
        return columns

    def _numbers(self, name: str, feed: Feed, written: str, size: int) -> cells.Numbers:
        signal = self.signals[name]
        nulls = {LAS_NULL, *(n for n in (self.grid.null, *self.options.nulls) if isinstance(n, int | float))}
        if self.grid.log or signal.kind == "log" or name == "depth":
            nulls |= LOG_NULLS
        return cells.numbers(written, size, feed.binding, signal.unit, nulls, self.decimal_comma)

    def _rebase(self, block: Block, columns: Columns, faults: RowFaults) -> None:
        """Where a column gives each row's basis, move its plainly named coal values to that basis."""
        assert self.basis is not None
        stated = np.array(block.column(self.basis), dtype=object)
        plain = [name for name, feed in self.feeds.items() if feed.basis_unsaid]
        for word, rows in groups(stated):
            suffix = "" if is_null(word) else basis_of(word)
            for name in plain if suffix != "" else ():
                if f"{name}{suffix}" in self.signals:
                    columns.setdefault(f"{name}{suffix}", blank(len(stated)))[rows] = columns[name][rows]
                    columns[name][rows] = np.nan
                elif suffix is None or f"{name}{suffix}" in GLOSSARY:
                    reason = ("unreadable basis", f"{name} cannot be read on the basis {word!r:.70}.")
                    faults.update(dict.fromkeys(rows.tolist(), reason))
