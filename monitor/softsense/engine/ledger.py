"""Decides what each reading is (a new row, a part, a repeat or a correction) and joins it to the past.

Readings are taken strictly one after another, so nothing here can depend on the size of a batch. No plugin
runs here either: the same readings always rebuild the same ledger.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from softsense.columns import SECOND
from softsense.engine import late_work, sheet_rows, tag_rows
from softsense.engine.book import Book
from softsense.engine.crew import Crews
from softsense.engine.desk import Desk, Step
from softsense.engine.routes import Routes
from softsense.errors import SoftsenseError
from softsense.records import Reading

_CLOCK_SET_BACK = 60 * SECOND
_SHRINK_TO = 0.85


class Ledger:
    def __init__(self, crews: Crews, memory: int, settle: float, max_assets: int) -> None:
        self._crews = crews
        self._memory = self._shrink_at = memory
        self._max_assets = max_assets
        self._routes: dict[int, Routes] = {}
        self._last_untimed = 0
        self.desk = Desk(crews.models, settle)
        self.books: dict[str, Book] = {}
        self.namesakes: list[tuple[str, str]] = []
        """Assets whose names differ only in case, for the caller to report."""
        self._spellings: dict[str, str] = {}

    def admit(
        self, readings: Sequence[Reading], elapsed: float, refused: list[tuple[Reading, str]]
    ) -> Iterator[Step]:
        """Yield the work that these readings, and then `elapsed` seconds, call for."""
        desk, books = self.desk, self.books
        for reading in readings:
            desk.count += 1
            time = reading.time
            if time is None:
                time = reading.received
                if self._last_untimed - _CLOCK_SET_BACK < time <= self._last_untimed:
                    time = self._last_untimed + 1
                self._last_untimed = time
            try:
                book = books.get(reading.asset) or self._open(reading.asset)
                parts = book.routes.parts.get(reading.signals) or book.routes.split(reading.signals)
                for shape, pick in parts:
                    add = tag_rows.add if shape.kind == "tag" else sheet_rows.add
                    add(book, shape, pick(reading.values) if pick else reading.values, reading, time)
            except SoftsenseError as error:
                refused.append((reading, str(error)))
            if desk.finished:
                yield from self._hand_over()
            if desk.size > self._shrink_at:
                self._shrink()
        desk.clock += elapsed
        for book in list(desk.waiting) if elapsed else ():
            sheet_rows.expire(book, book.samples)
            tag_rows.expire(book)
            sheet_rows.expire(book, book.logs)
            late_work.expire(book, elapsed)
            if not book.is_waiting:
                del desk.waiting[book]
            yield from self._hand_over()
        desk.finish_step()
        yield from self._hand_over()

    def _hand_over(self) -> list[Step]:
        steps, self.desk.finished = self.desk.finished, []
        return steps

    def _open(self, asset: str, stored: bool = False) -> Book:
        if len(self.books) >= self._max_assets and not stored:
            raise SoftsenseError(
                f"Asset {asset!r} is past the limit of {self._max_assets:,} assets. Check where the source "
                "takes the asset from, or raise max_assets under [limits]."
            )
        crew = self._crews.of(asset)
        if id(crew) not in self._routes:
            self._routes[id(crew)] = Routes(crew)
        book = Book(asset, self._routes[id(crew)], self.desk)
        if crew or stored:
            self.books[asset] = book
            if (other := self._spellings.setdefault(asset.casefold(), asset)) != asset:
                self.namesakes.append((other, asset))
        return book

    def _shrink(self) -> None:
        """Cut the longest memories to one common size, so that fast tags never push out rare samples."""
        tracks = sorted((t for b in self.books.values() for t in b.tracks), key=lambda t: t.size)
        room = int(self._memory * _SHRINK_TO)
        for place, track in enumerate(tracks):
            share = max(room, 0) // (len(tracks) - place)
            if track.size > share:
                track.shrink(share)
            room -= track.size
        self.desk.size = sum(track.size for track in tracks)
        self._shrink_at = max(self._memory, int(self.desk.size / _SHRINK_TO))

    def snapshot(self) -> Iterator[tuple[str, Any]]:
        """The state in pieces: what is shared under the empty name, then each asset's."""
        yield "", [self.desk.snapshot(), self._last_untimed]
        for asset, book in self.books.items():
            yield asset, book.snapshot()

    def restore(self, name: str, state: list[Any]) -> None:
        if name:
            self._open(name, stored=True).restore(state)
        else:
            self.desk.restore(state[0])
            self._last_untimed = state[1]
