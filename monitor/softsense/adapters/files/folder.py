"""A watched folder, for the laboratory that only drops a sheet."""

import os
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np

from softsense.adapters.decode.limits import NAME_LENGTH
from softsense.adapters.decode.source import DEFAULT_ASSET, Source
from softsense.adapters.files.options import Mapped, ReadOptions
from softsense.adapters.files.readings import readings
from softsense.adapters.files.table import Table
from softsense.columns import KEYS, SECOND, Ints
from softsense.errors import SoftsenseError
from softsense.packing import pack
from softsense.records import Message, Reading, Reject
from softsense.signals import Signal

SETTLE = 2 * SECOND
"""For how long a file must have stayed the same."""
LARGEST_FILE = 64 * 2**20
MOST_ROWS = 200_000
"""In one file. A poll also starts no further file once it has this many."""
_FILES_A_POLL = 20
_REMEMBERED = 30 * 86400 * SECOND
"""For how long a file is known after it went, since shares go offline and programs save by renaming."""
_SUFFIXES = frozenset(
    (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".las", ".jsonl", ".ndjson", ".json")
)

Stamp = tuple[int, int]
"""A file's time of change and its size."""


def _no_digests() -> Ints:
    return np.empty(0, dtype=np.int64)


@dataclass
class _Known:
    stamp: Stamp | None = None
    rows: Ints = field(default_factory=_no_digests)
    """Digests of the rows as last saved, and of their faults."""
    earlier: Ints = field(default_factory=_no_digests)
    """Of rows without an identity that were there once. The engine could not tell that they came back."""
    faulty: bool = False
    seen: int = 0


def _digests(items: Iterable[Any]) -> Ints:
    """Equal items are numbered, so that a second identical analysis is a new row."""
    repeats = Counter[bytes]()
    digests = bytearray()
    for packed in map(pack, items):
        repeats[packed] += 1
        digests += blake2b(b"%d %s" % (repeats[packed], packed), digest_size=8).digest()
    return np.frombuffer(digests, dtype="<i8")


def _ends(digests: Ints) -> list[int]:
    return [*digests[:4].tolist(), *digests[-4:].tolist()]


def _content(row: Reading) -> Any:
    values = sorted(pair for pair in zip(row.signals, row.values, strict=True) if pair[1] is not None)
    return row.asset, row.time, row.sample, row.depth, row.log_pass, values


def read_options(source: Source) -> ReadOptions:
    feeds = {signal: feed for signal, (feed, *_) in source.map.items()}
    return ReadOptions(
        {signal: Mapped(feed.key, feed.unit, feed.scale, feed.offset) for signal, feed in feeds.items()},
        source.encoding,
        source.sheet,
        source.asset,
        zone=source.zone,
        day_first=source.day_first,
        decimal_comma=source.decimal_comma,
        nulls=source.nulls,
    )


class WatchedFolder:
    """Yields each row of each file once. It never changes the folder."""

    def __init__(self, source: Source, signals: Iterable[Signal], base: Path = Path()) -> None:
        """`base` is the folder that a relative path starts from."""
        assert source.folder is not None
        self.source, self.folder = source, base / source.folder.expanduser()
        self.error: str | None = None
        """Why the folder could not be listed at the last poll."""
        self._signals, self._options = list(signals), read_options(source)
        self._known: dict[str, _Known] = {}
        self._changing: dict[str, tuple[Stamp, int]] = {}
        self._holder: dict[int, str] | None = None
        """The latest file that starts or ends with a row, by the row's digest."""

    def poll(self, now: int | None = None) -> tuple[list[Reading], list[Reject]]:
        """The new or changed rows of the files that have stopped changing, the oldest file first."""
        now = time.time_ns() if now is None else now
        try:
            stamps, self.error = self._list(), None
        except OSError as error:
            told, self.error = self.error, f"{self.folder}: {error.strerror}; check the source's folder."
            return [], [] if told else [self._reject("", self.error, now)]
        for name in stamps.keys() & self._known.keys():
            self._known[name].seen = now
        self._known = {name: known for name, known in self._known.items() if now - known.seen < _REMEMBERED}
        self._changing = {
            name: waiting if (waiting := self._changing.get(name)) and waiting[0] == stamp else (stamp, now)
            for name, stamp in stamps.items()
            if name not in self._known or self._known[name].stamp != stamp
        }
        rows: list[Reading] = []
        rejects: list[Reject] = []
        self._holder, files = None, 0
        for name, (stamp, since) in sorted(self._changing.items(), key=lambda item: (item[1][0][0], item[0])):
            if abs(now - since) >= SETTLE and len(rows) < MOST_ROWS and files < _FILES_A_POLL:
                new, reasons = self._take(name, stamp, now)
                files += name in self._known and self._known[name].stamp == stamp
                rows += new
                rejects += [self._reject(name, reason, now) for reason in reasons]
        return rows, rejects

    def snapshot(self) -> dict[str, Any]:
        # A file with faults is read again after a restart or a reload, which may have mended its mapping.
        files = [
            (os.fsencode(name), None if known.faulty else known.stamp, known.rows, known.earlier, known.seen)
            for name, known in self._known.items()
        ]
        return {"version": 1, "files": files}

    def restore(self, state: dict[str, Any]) -> None:
        self._known = {
            os.fsdecode(name): _Known(stamp and tuple(stamp), rows, earlier, seen=seen)
            for name, stamp, rows, earlier, seen in state["files"]
        }

    def _list(self) -> dict[str, Stamp]:
        # Office's and LibreOffice's locks start with ~ or a dot; temporary files have other suffixes.
        paths = (p for p in self.folder.iterdir() if p.name[0] not in "~." and p.suffix.lower() in _SUFFIXES)
        return {path.name: stamp for path in paths if (stamp := _stamp(path)) and stamp[1]}

    def _reject(self, name: str, reason: str, now: int) -> Reject:
        path, reason = (text.encode(errors="replace").decode() for text in (str(self.folder / name), reason))
        return Reject(Message(path, b"", now), reason, self.source.name)

    def _take(self, name: str, stamp: Stamp, now: int) -> tuple[list[Reading], list[str]]:
        path, rows, whole = self.folder / name, None, self._known.get(name)
        try:
            rows, faults = self._read(path, stamp[1], now)
        except SoftsenseError as error:
            faults = [(str(error), str(error))]
            if isinstance(error.__cause__, OSError):  # locked or offline: try again, and tell once
                stamp = (0, 0)
        if stamp != (0, 0) and _stamp(path) != stamp:
            return [], []
        digests = _digests(map(_content, rows or ()))
        blames = _digests(cause.encode(errors="replace") for cause, _ in faults)
        before = whole or self._forerunner(digests)
        seen = np.concatenate([before.rows, before.earlier])
        if rows is None:
            self._known[name] = _Known(stamp, np.union1d(before.rows, blames), before.earlier, True, now)
        else:
            nameless = np.array([(r.time, r.sample, r.depth) == (None, None, None) for r in rows], dtype=bool)
            earlier = np.concatenate([np.setdiff1d(before.earlier, digests), digests[nameless]])[-MOST_ROWS:]
            self._known[name] = _Known(stamp, np.concatenate([digests, blames]), earlier, bool(faults), now)
        if self._holder is not None:
            self._holder |= dict.fromkeys(_ends(self._known[name].rows), name)
        new = [row for row, old in zip(rows or (), np.isin(digests, seen), strict=True) if not old]
        return new, [
            reason for (_, reason), old in zip(faults, np.isin(blames, seen), strict=True) if not old
        ]

    def _read(self, path: Path, size: int, now: int) -> tuple[list[Reading], list[tuple[str, str]]]:
        """The rows, and each fault's cause apart from its line (which moves) and with it."""
        too_big = SoftsenseError(
            f"{path}: A watched file may have {MOST_ROWS:,} rows and {LARGEST_FILE >> 20} MB; load this one "
            "with softsense replay."
        )
        if size > LARGEST_FILE:
            raise too_big
        table = Table(path, self._signals, self._options)
        if not table.sources.keys() - KEYS:
            raise table.lacks(["a signal that a model reads"], "SIGNAL")
        rows: list[Reading] = []
        for chunk in table.chunks():
            rows += readings(chunk, DEFAULT_ASSET, now)
            if len(rows) > MOST_ROWS:
                raise too_big
        if any(
            len(text or "") > NAME_LENGTH for row in rows for text in (row.asset, row.sample, row.log_pass)
        ):
            raise SoftsenseError(f"{path}: An asset, sample or pass has more than {NAME_LENGTH} characters.")
        return rows, [(cause, f"{path}, line {line}: {cause}") for line, cause in table.faults]

    def _forerunner(self, digests: Ints) -> _Known:
        """What a file of a new name was renamed from or saved from: one whose rows it mostly has."""
        if self._holder is None:
            self._holder = {row: name for name, known in self._known.items() for row in _ends(known.rows)}
        best, most = _Known(), 0
        for name in sorted({self._holder[row] for row in self._holder.keys() & digests.tolist()}):
            known = self._known[name]
            shared = int(np.isin(known.rows, digests).sum())
            # One equal row in two files that are both still there is more likely a second sample.
            if (
                shared > most
                and 2 * shared >= len(known.rows)
                and (shared > 1 or not _stamp(self.folder / name))
            ):
                best, most = known, shared
        return best


def _stamp(path: Path) -> Stamp | None:
    try:
        return (status.st_mtime_ns, status.st_size) if path.is_file() and (status := path.stat()) else None
    except OSError:
        return None
