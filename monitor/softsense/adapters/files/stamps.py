"""A column of times: in any spelling, as a date with a clock beside it, or as a spreadsheet's day numbers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo

import numpy as np
import polars as pl

from softsense.adapters.files.cells import Faults
from softsense.adapters.files.feeds import Feed
from softsense.adapters.files.grid import Block, Grid
from softsense.adapters.files.options import ReadOptions
from softsense.columns import NO_TIME, SECOND, Ints
from softsense.errors import SoftsenseError
from softsense.numbers import is_null
from softsense.signals.units import find_conversion
from softsense.signals.vocabulary import fold, unit_in
from softsense.times import EARLIEST_EPOCH, LATEST, day_order, parse_time

_CLOCK = r"^(?:1899-12-3[01] |190[04]-01-01 )?(\d\d?:\d\d.*)"
_ISO = r"^20\d\d-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(?:\.\d{1,9})?Z?$"
_DAY_OR_MONTH = r"^\d\d?[-/]\d\d?[-/]\d\d"
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_DAY_NUMBERS = (25_569, 73_051)  # 1970 to 2100
_SAMPLE = 200


def ambiguous(error: SoftsenseError) -> SoftsenseError | None:
    """The error with its cure for a file, if it is about the order of day and month."""
    text = str(error).replace("set day_first", "give --day-first or --month-first")
    return SoftsenseError(text) if text != str(error) else None


@dataclass
class Stamps:
    place: int
    zone: tzinfo
    day_first: bool | None
    clock: int | None = None
    """The column with the time of day, when the date has one of its own."""
    day_numbers: bool = False
    elapsed: tuple[int, float] | None = None
    """The start, and the seconds in a unit, when the column counts time from the start."""
    last: int | None = None

    @classmethod
    def plan(
        cls,
        grid: Grid,
        feeds: list[Feed],
        blocks: Callable[[], Iterator[Block]],
        first: Block,
        options: ReadOptions,
    ) -> "Stamps | None":
        """How to read the times from these columns, the best first. None if none of them holds any."""
        samples = {
            feed.place: (cells := first.column(feed.place)).filter(cells != "").head(_SAMPLE)
            for feed in feeds
        }
        clocks = [place for place, cells in samples.items() if _mostly(cells.str.contains(_CLOCK))]
        for feed in feeds:
            cells = samples[feed.place]
            if feed.place in clocks or (cells.is_empty() and len(feeds) > 1):
                continue
            stamps = cls(feed.place, options.zone, options.day_first, clocks[0] if clocks else None)
            counts = cells.cast(pl.Float64, strict=False)
            unit = grid.units.get(feed.place) or unit_in(feed.header) or feed.unit
            if (
                _mostly(counts.is_between(*_DAY_NUMBERS))
                and (fold(feed.header) != "time" or grid.name)
                and not unit
            ):
                stamps.day_numbers = True
            elif (
                unit
                and (size := find_conversion(unit, "s"))
                and _mostly(counts * size[0] < EARLIEST_EPOCH)
                and not _mostly(counts > 1.9e7)
            ):
                stamps.elapsed = (options.time or 0, size[0])
            elif stamps.day_first is None and cells.str.contains(_DAY_OR_MONTH).any():
                stamps.day_first = _stated_order(unit)
                if stamps.day_first is None:
                    stamps.day_first = day_order(t for b in blocks() for t in b.column(feed.place).unique())
            if cells.is_empty() or feed.binding.rank < 0 or stamps._reads_any(cells):
                return stamps
        return None

    def _reads_any(self, cells: pl.Series) -> bool:
        found = any(time != NO_TIME for time in self._parse(cells)[0])
        self.last = None
        return found

    def read(self, block: Block) -> tuple[Ints, Faults]:
        cells = block.column(self.place)
        if self.clock is not None and not self.day_numbers:
            clock = block.column(self.clock).str.replace(_CLOCK, "$1")
            day = cells.str.replace(r"[T ]00:00:00$", "")
            cells = (
                (day + " " + clock).str.strip_chars().zip_with(~day.str.contains(":") & (day != ""), cells)
            )
        return self._parse(cells)

    def _parse(self, cells: pl.Series) -> tuple[Ints, Faults]:
        times = self._plain(cells)
        rest = np.flatnonzero(times == NO_TIME)
        faults: Faults = {}
        previous = None
        for row, cell in zip(rest.tolist(), cells.gather(rest).to_list(), strict=True):
            if row and times[row - 1] != NO_TIME:
                self.last = int(times[row - 1])
            try:
                if previous == (row - 1, cell) and times[row - 1] != NO_TIME:
                    times[row] = times[row - 1]
                elif not is_null(cell):
                    times[row] = self._one(cell)
            except SoftsenseError as error:
                if order := ambiguous(error):
                    raise order from None
                faults[row] = str(error)
            previous = (row, cell)
        if len(times) and times[-1] != NO_TIME:
            self.last = int(times[-1])
        return times, faults

    def _plain(self, cells: pl.Series) -> Ints:
        """ISO 8601 in UTC or in a zone of fixed offset, which is what big files hold."""
        iso = cells.set(~cells.str.contains(_ISO), None)
        written = iso.str.strip_suffix("Z").str.replace("T", " ", literal=True)
        moments = written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="ns", strict=False, cache=False)
        times: Ints = moments.cast(pl.Int64).fill_null(NO_TIME).to_numpy(writable=True)
        local = (times != NO_TIME) & ~cells.str.ends_with("Z").to_numpy()
        if isinstance(self.zone, timezone):
            times[local] -= int(self.zone.utcoffset(None).total_seconds()) * SECOND
        else:
            times[local] = NO_TIME
        return times

    def _one(self, cell: str) -> int:
        if self.day_numbers or self.elapsed:
            try:
                count = float(cell.replace(",", "."))
                if (
                    self.elapsed
                    and abs(time := self.elapsed[0] + round(count * self.elapsed[1] * SECOND)) < LATEST
                ):
                    return time
                if _DAY_NUMBERS[0] <= count <= _DAY_NUMBERS[1]:
                    moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(count * 86400))
                    return parse_time(moment, self.zone, near=self.last)
            except (ValueError, OverflowError):
                pass
        return parse_time(cell, self.zone, self.day_first, self.last)


def _mostly(found: pl.Series) -> bool:
    return 2 * found.sum() > len(found)


def _stated_order(unit: str) -> bool | None:
    """What a header such as `Date (dd/mm/yyyy)` says."""
    return {"ddmm": True, "mmdd": False}.get(fold(unit)[:4])
