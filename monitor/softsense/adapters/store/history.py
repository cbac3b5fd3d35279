"""Reads results back from the local history. A revision takes the place of the row that it revises."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from softsense.adapters.store.state import Store
from softsense.columns import NO_TIME, Columns, Ints, concatenate, factorise, size_of, take, texts
from softsense.engine.engine import HEALTH
from softsense.packing import unpack
from softsense.records import INPUT

REVISED = "_revised"
SEPARATOR = "\x1f"
_BLOCKS_AT_ONCE = 256
_BYTES_AT_ONCE = 2**21
_column_names = msgspec.msgpack.Decoder(dict[str, msgspec.Raw]).decode


class Block(msgspec.Struct):
    number: int
    measurement: str
    last: int
    """The latest time in it."""
    assets: str
    data: bytes


def series_keys(measurement: str) -> tuple[str, ...]:
    """The columns that, with the time, tell one row of a measurement from another."""
    return ("asset", "model", "output") if measurement == HEALTH else ("asset",)


def plain_inputs(table: Columns) -> Columns:
    """A model's stored inputs under their own names. An output of the same name comes first."""
    return {
        name if name.removeprefix(INPUT) in table else name.removeprefix(INPUT): column
        for name, column in table.items()
    }


def newest_of_each(table: Columns, keys: Iterable[str], rank: Ints) -> Columns:
    """For each key its row of highest rank; of equals a revision, and then the one further down."""
    codes = [table[key] if key == "time" else factorise(table[key])[1] for key in keys]
    revised = table["revision"].astype(bool) if "revision" in table else np.zeros(len(rank), dtype=bool)
    order = np.lexsort([revised, rank, *codes])
    ends = np.append(np.diff(np.array(codes)[:, order]).any(axis=0), True)
    return take(table, order[ends[: len(order)]])


class History:
    """May be used from any thread. It holds no cursor open, which would keep SQLite's log growing."""

    def __init__(self, store: Store) -> None:
        self._database = store.database

    def measurements(self, after: int = 0) -> set[str]:
        """Those with a block after the given one."""
        sql = "SELECT DISTINCT measurement FROM results " + ("NOT INDEXED " if after else "") + "WHERE id > ?"
        return {name.removesuffix(REVISED) for (name,) in self._database.query(sql, after)}

    def newest_first(
        self, measurement: str, after: int, through: int, asset: str | None = None, since: int = NO_TIME
    ) -> Iterator[Block]:
        """The blocks of a measurement and of its revisions, the revisions first."""
        for name in (measurement + REVISED, measurement):
            for page in self._pages(name, after, through, asset, since, "DESC"):
                yield from page

    def _pages(
        self, name: str, after: int, through: int, asset: str | None, since: int = NO_TIME, order: str = "ASC"
    ) -> Iterator[list[Block]]:
        sql = f"""SELECT id, measurement, last, assets, data FROM results INDEXED BY results_by_measurement
            WHERE measurement = ? AND id > ? AND id <= ? AND last >= ? AND instr(assets, ?)
            ORDER BY id {order}"""
        wanted = SEPARATOR if asset is None else SEPARATOR + asset + SEPARATOR
        while True:
            cursor, page, size = self._database.query(sql, name, after, through, since, wanted), [], 0
            for row in cursor:
                page.append(Block(*row))
                if (size := size + len(row[-1])) >= _BYTES_AT_ONCE or len(page) >= _BLOCKS_AT_ONCE:
                    break
            cursor.close()
            if not page:
                return
            yield page
            after, through = (page[-1].number, through) if order == "ASC" else (after, page[-1].number - 1)

    def export(self, measurement: str, through: int, asset: str | None = None) -> Iterator[Columns]:
        """Every row in chunks of the same columns, in order of arrival, with the revised ones last."""
        both = (measurement, measurement + REVISED)
        names: dict[str, Any] = {"asset": None, "time": None}
        for name in both:
            for page in self._pages(name, 0, through, asset):
                for block in page:
                    with suppress(ValueError):
                        names |= dict.fromkeys(_column_names(block.data))

        def chunks(name: str) -> Iterator[tuple[Columns, Iterator[tuple[Any, ...]]]]:
            for page in self._pages(name, 0, through, asset):
                if table := concatenate([rows_of(block, asset) for block in page]):
                    keys = (table[key].tolist() for key in (*series_keys(measurement), "time"))
                    yield table, zip(*keys, strict=True)

        revisions: dict[tuple[Any, ...], int] = {}
        for _, identities in chunks(both[1]):
            for identity in identities:
                revisions[identity] = revisions.get(identity, 0) + 1

        def final(identity: tuple[Any, ...], revised: bool) -> bool:
            if revised and identity in revisions:
                revisions[identity] -= 1
            return not revisions.get(identity)

        for name in both:
            for table, identities in chunks(name):
                if revisions:
                    table = take(
                        table, np.fromiter(map(final, identities, repeat(name != measurement)), bool)
                    )
                yield plain_inputs({column: table.get(column, texts(size_of(table))) for column in names})

    def rejects(self, each: int, payload_bytes: int) -> list[tuple[int, str, str, str, bytes]]:
        """Each source's latest, newest first: when, source, topic, reason and the payload's start."""
        sql = """SELECT received, source, topic, reason, substr(payload, 1, ?) FROM rejects WHERE id IN (
            SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY source ORDER BY id DESC) AS place
            FROM rejects) WHERE place <= ?) ORDER BY id DESC"""
        return self._database.query(sql, payload_bytes, each).fetchall()


def rows_of(block: Block, asset: str | None = None) -> Columns:
    """A damaged block has none, so that it does not take the rest of the history with it."""
    try:
        table: Columns = unpack(block.data)
    except (ValueError, TypeError, IndexError):
        return {}
    if asset is None or block.assets == SEPARATOR + asset + SEPARATOR:
        return table
    return take(table, np.flatnonzero(table["asset"] == texts(1, asset)))
