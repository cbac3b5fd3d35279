"""Files of history, merged by time and handed to the journal."""

import hashlib
import heapq
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from softsense.adapters.decode.source import DEFAULT_ASSET
from softsense.adapters.files.options import Mapped, ReadOptions
from softsense.adapters.files.readings import readings
from softsense.adapters.files.table import Table
from softsense.adapters.store.journal import Entry
from softsense.adapters.store.state import Store
from softsense.agent.control import Control
from softsense.agent.setup import Setup
from softsense.columns import KEYS, NO_TIME, take
from softsense.errors import SoftsenseError
from softsense.packing import pack, unpack
from softsense.records import Reading

_ROWS_AN_ENTRY = 2000


class Backfill:
    """How far it got is committed with the results, so a second run goes on from there."""

    def __init__(self, setup: Setup, paths: Sequence[Path], options: ReadOptions) -> None:
        self.skipped = 0
        self._untimed = 0
        self._notes: list[str] = []
        self._first_block = 0
        self._tables = [
            Table(path, setup.signals, self._like_the_sources(setup, path, options)) for path in paths
        ]
        for table in self._tables:
            _check(table)
        # Of rows at one time, the coal comes before the tags that it is joined to.
        tags = {signal.name for signal in setup.signals if signal.kind == "tag"}
        self._tables.sort(key=lambda table: not tags.isdisjoint(table.sources))
        digest = hashlib.sha256(repr((options, setup.config.model)).encode())
        for path in paths:
            if not path.is_file():
                raise SoftsenseError(f"{path} is a pipe. Save it as a file, so that a replay can be resumed.")
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self._mark = f"replay {digest.hexdigest()}"

    def _like_the_sources(self, setup: Setup, path: Path, options: ReadOptions) -> ReadOptions:
        """A historian's export has the tag names and units that the sources already map."""
        headers = {header.casefold(): header for header in Table(path, (), options).headers}
        mapped: dict[str, set[Mapped]] = {}
        for source in setup.config.source:
            for signal, feeds in source.map.items():
                for feed in feeds:
                    header = headers.get((feed.key or "").casefold())
                    if header and signal not in options.map and feed.asset in (None, options.asset):
                        mapped.setdefault(signal, set()).add(
                            Mapped(header, feed.unit, feed.scale, feed.offset)
                        )
        for signal, ways in mapped.items():
            if len(ways) > 1:
                raise SoftsenseError(
                    f"{path}: The sources map {signal} in several ways. Choose one with --map."
                )
        if mapped:
            self._notes.append(f"{path}: Read as the sources map them: {', '.join(mapped)}.")
        return replace(
            options, map={signal: ways.pop() for signal, ways in mapped.items()} | dict(options.map)
        )

    def run(self, agent: Control) -> Iterator[int]:
        """Yields the count of rows so far."""
        agent.wait_for(agent.journal.end())
        self._first_block = agent.store.last("results")
        rows = heapq.merge(*map(self._rows, self._tables), key=lambda reading: reading.time or 0)
        done = self.skipped = sum(1 for _ in islice(rows, agent.store.get("mark", self._mark, 0)))
        yield done
        while some := list(islice(rows, _ROWS_AN_ENTRY)):
            done += len(some)
            agent.submit(Entry(time.time_ns(), readings=some, marks={self._mark: pack(done)}))
            yield done

    def _rows(self, table: Table) -> Iterator[Reading]:
        for chunk in table.chunks():
            if "time" not in chunk:
                raise SoftsenseError(
                    f"{table.path} has no times. Name their column with --map time=COLUMN, or give --time."
                )
            if "depth" not in chunk:
                chunk = take(chunk, np.argsort(chunk["time"], kind="stable"))
            timed = np.flatnonzero(chunk["time"] != NO_TIME)
            self._untimed += len(readings(take(chunk, chunk["time"] == NO_TIME), "", 0))
            for start in range(0, len(timed), _ROWS_AN_ENTRY):
                part = take(chunk, timed[start : start + _ROWS_AN_ENTRY])
                yield from readings(part, DEFAULT_ASSET, time.time_ns(), historical=True)

    def remarks(self, store: Store) -> list[str]:
        """What was chosen or left out, and what has come of the rows so far."""
        lines = [*self._notes, *(line for table in self._tables for line in table.remarks())]
        tallies: dict[str, Counter[str]] = {}
        position, end = self._first_block, store.last("results")
        while position < end and (blocks := store.results_after(position, 50_000)):
            position = blocks[-1][0]
            for _, measurement, _, _, data in blocks:
                if "quality" in (columns := unpack(data)):
                    tallies.setdefault(measurement, Counter()).update(columns["quality"].tolist())
        for measurement, tally in tallies.items():
            counts = (f"{count:,} {quality}" for quality, count in tally.most_common(4))
            lines.append(f"{measurement}: {', '.join(counts)}.")
        return lines + ([f"{self._untimed:,} rows have no time and were left out."] if self._untimed else [])


def _check(table: Table) -> None:
    if table.sources.keys() <= set(KEYS):
        raise SoftsenseError(
            f"{table.path}: No column holds a signal that a configured model reads. Name them with "
            f"--map SIGNAL=COLUMN. Its columns: {', '.join(table.headers)}."
        )
    if table.sources.keys().isdisjoint(("time", "sample", "depth")):
        raise SoftsenseError(
            f"{table.path} has no time, sample id or depth to tell its rows apart. "
            "Name the column with --map time=COLUMN or --map sample=COLUMN."
        )
