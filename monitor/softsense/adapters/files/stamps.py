"""A column of times: in any spelling, as a date with a clock beside it, or as a spreadsheet's day numbers."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone, tzinfo

import numpy as np

from softsense.adapters.files.cells import Faults, floats
from softsense.adapters.files.feeds import Feed
from softsense.adapters.files.grid import JOINER, Block, Grid
from softsense.adapters.files.options import ReadOptions
from softsense.columns import NO_TIME, SECOND, Ints
from softsense.errors import SoftsenseError
from softsense.numbers import is_null
from softsense.signals.units import find_conversion, is_unit
from softsense.signals.vocabulary import fold, unit_in
from softsense.times import LATEST, day_order, parse_time

_CLOCK = re.compile(r"(?:1899-12-3[01] |190[04]-01-01 )?(\d\d?:\d\d.*)")
_MIDNIGHT = re.compile(r"[T ]00:00:00$")
_ISO = re.compile(rf"(?:20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d{{1,9}})?+Z?+{JOINER})*+", re.ASCII)
_DAY_OR_MONTH = re.compile(r"\d\d?[-/]\d\d?[-/]\d\d")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_FIRST_DAY, _LAST_DAY = 25_569, 73_051  # 1970 and 2100
_LEAST_COMPACT_DATE = 19_000_101
_SAMPLE = 200


def ambiguous(error: SoftsenseError) -> SoftsenseError | None:
    """The error with its cure for a file, if it is about the order of day and month."""
    text = str(error).replace("set day_first", "give --day-first or --month-first")
    return SoftsenseError(text) if text != str(error) else None


def _mostly(found: "list[bool] | np.ndarray") -> bool:
    return 2 * int(np.sum(found)) > len(found)


@dataclass
class Stamps:
    feed: Feed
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
        samples = {feed.place: list(filter(None, first.column(feed.place)))[:_SAMPLE] for feed in feeds}
        clocks = [
            place for place, cells in samples.items() if _mostly([bool(_CLOCK.match(c)) for c in cells])
        ]
        for feed in feeds:
            cells = samples[feed.place]
            if feed.place in clocks or (not cells and any(samples.values())):
                continue
            stamps = cls(feed, options.zone, options.day_first, clocks[0] if clocks else None)
            counts = floats([cell.replace(",", ".") for cell in cells])
            unit = feed.unit or grid.units.get(feed.place) or unit_in(feed.header)
            size = find_conversion(unit, "s") if is_unit(unit) else None
            like_days = _mostly((counts >= _FIRST_DAY) & (counts <= _LAST_DAY))
            in_days = like_days and size is not None and size[0] == 86400  # No run lasts 70 years.
            if size and not in_days and _mostly(counts < _LEAST_COMPACT_DATE):
                stamps.elapsed = (options.time or 0, size[0])
            elif like_days:
                # Outside a workbook, a bare `time` of 46000 is as likely seconds of the day.
                in_workbook = bool(grid.name) and not grid.log
                stamps.day_numbers = in_days or in_workbook or fold(feed.header) != "time"
            elif stamps.day_first is None and any(map(_DAY_OR_MONTH.match, cells)):
                stamps.day_first = {"ddmm": True, "mmdd": False}.get(fold(unit)[:4])
                if stamps.day_first is None:
                    stamps.day_first = day_order(
                        t for b in blocks() for t in dict.fromkeys(b.column(feed.place))
                    )
            if not cells or feed.binding.rank < 0 or (stamps._parse(cells, first.lines)[0] != NO_TIME).any():
                return stamps
        return None

    def read(self, block: Block) -> tuple[Ints, Faults]:
        cells = block.column(self.feed.place)
        if self.clock is not None:
            cells = list(map(self._with_clock, cells, block.column(self.clock)))
        return self._parse(cells, block.lines)

    def _with_clock(self, date: str, clock: str) -> str:
        day = _MIDNIGHT.sub("", self._calendar(date))
        if is_null(day) or is_null(clock) or ":" in day:
            return date
        return f"{day} {found[1] if (found := _CLOCK.match(clock)) else clock}"

    def _calendar(self, cell: str) -> str:
        with suppress(ValueError):
            if self.day_numbers and _FIRST_DAY <= (days := float(cell.replace(",", "."))) <= _LAST_DAY:
                return str(_SPREADSHEET_EPOCH + timedelta(seconds=round(days * 86400)))
        return cell

    def _parse(self, cells: list[str], lines: Ints) -> tuple[Ints, Faults]:
        if (plain := self._plain(cells)) is not None:
            return plain, {}
        times, faults, previous = [], {}, None
        for row, cell in enumerate(cells):
            try:
                if cell != previous:
                    time, previous = NO_TIME if is_null(cell) else self._one(cell), cell
                    self.last = self.last if time == NO_TIME else time
                times.append(time)
            except SoftsenseError as error:
                if order := ambiguous(error):
                    raise SoftsenseError(f"Line {lines[row]}: {order}") from None
                times.append(NO_TIME)
                faults[row] = str(error)
        return np.array(times, dtype=np.int64), faults

    def _plain(self, cells: list[str]) -> Ints | None:
        """The times if all are ISO 8601, in UTC or in a zone of fixed offset, as in most big files."""
        text = JOINER.join(cells)
        shift = 0
        if text.count("Z") != len(cells):
            if "Z" in text or not isinstance(self.zone, timezone):
                return None
            shift = int(self.zone.utcoffset(None).total_seconds()) * SECOND
        if _ISO.fullmatch(text + JOINER):
            with suppress(ValueError):
                return (
                    np.array(text.replace("Z", "").split(JOINER), dtype="datetime64[ns]").view(np.int64)
                    - shift
                )
        return None

    def _one(self, cell: str) -> int:
        if self.elapsed:
            with suppress(ValueError, OverflowError):
                time = self.elapsed[0] + round(float(cell.replace(",", ".")) * self.elapsed[1] * SECOND)
                if abs(time) < LATEST:
                    return time
        return parse_time(self._calendar(cell), self.zone, self.day_first, self.last)
