"""A file as chunks of columns, under the glossary's names and in its units."""

import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from softsense.adapters.files import feeds
from softsense.adapters.files.formats import read_grids
from softsense.adapters.files.grid import MOST_COLUMNS, Grid
from softsense.adapters.files.layout import Namer
from softsense.adapters.files.options import ALL_SHEETS, ReadOptions
from softsense.adapters.files.sheet import FAULT, Sheet
from softsense.columns import Columns, concatenate
from softsense.errors import SoftsenseError
from softsense.signals import GLOSSARY, Signal
from softsense.signals.vocabulary import ROW_KEYS, Vocabulary

__all__ = ["FAULT", "Table"]

KEPT_FAULTS = 1000
_SHOWN_FAULTS = 5


class Table:
    """One CSV, Excel, JSON Lines or LAS file (`-` is standard input), read for the wanted signals.

    Chunks hold the signals and row keys that the file has, and as text the columns named in `keep`
    (a mapping gives them new names).
    `<signal>:bound` marks cells such as `>1500`. A row with a cell that cannot be read has no values, and
    its reason in the column `FAULT`. Both side columns are there only in the chunks that need them.
    """

    def __init__(
        self,
        path: Path | str,
        signals: Iterable[Signal] = (),
        options: ReadOptions | None = None,
        keep: Iterable[str] | Mapping[str, str] = (),
    ) -> None:
        self.path = Path(path)
        self.options = options = options or ReadOptions()
        self.notes: list[str] = []
        """Choices made on the user's behalf."""
        self.faults: list[tuple[int, str]] = []
        """The line and the reason for the first `KEPT_FAULTS` unreadable rows."""
        self.fault_count = 0
        vocabulary = Vocabulary(signals)
        keep = dict(keep) if isinstance(keep, Mapping) else {name: name for name in keep}
        # One set of maps serves `train` and `predict` alike, though only the first reads the labels.
        unread = (
            (GLOSSARY.keys() if vocabulary.signals else options.map.keys())
            - vocabulary.signals.keys()
            - set(ROW_KEYS)
        )
        options = replace(options, map={key: to for key, to in options.map.items() if key not in unread})
        named = [*keep.values(), *(mapped.column or "" for mapped in self.options.map.values())]
        namer = feeds.namer(vocabulary.signals.values(), named)
        with self._naming_the_file():
            self.stored = self._seekable()
            """Where the same table can be read again, even if it came through a pipe."""
            grids = read_grids(self.stored, options.encoding, namer)
            if any(len(grid.headers) > MOST_COLUMNS for grid in grids):
                raise SoftsenseError(f"It has more than {MOST_COLUMNS:,} columns.")
            chosen = self._choose(grids, vocabulary, namer)
            self._sheets = [Sheet(grid, vocabulary, options, keep, self.notes) for grid in chosen]

    @property
    def headers(self) -> list[str]:
        return [header for header in feeds.distinct(self._sheets[0].grid.headers) if header]

    @property
    def numeric_headers(self) -> list[str]:
        """The columns, other than row keys, that hold mostly numbers."""
        return self._sheets[0].numeric_headers()

    @property
    def sources(self) -> dict[str, str]:
        """The column that feeds each signal and row key."""
        return {name: str(feed) for name, feed in self._sheets[0].feeds.items()}

    def header_of(self, signal: str) -> str:
        """As `--map` names the column that feeds it."""
        return feeds.distinct(self._sheets[0].grid.headers)[self._sheets[0].feeds[signal].place]

    def chunks(self) -> Iterator[Columns]:
        """At least one chunk, which is empty for a file that has only its header."""
        self.faults, self.fault_count = [], 0
        with self._naming_the_file():
            for sheet in self._sheets:
                where = f"sheet {sheet.grid.name!r}: " if len(self._sheets) > 1 else ""
                for columns, faults in sheet.chunks():
                    self.fault_count += len(faults)
                    room = KEPT_FAULTS - len(self.faults)
                    self.faults += [(line, where + reason) for line, reason in faults[:room]]
                    yield columns

    def read(self) -> Columns:
        """The whole file at once."""
        return concatenate(list(self.chunks()))

    def remarks(self) -> list[str]:
        """What to tell the user once the file has been read: the notes, and the first unreadable rows."""
        lines = [f"{self.path}: {note}" for note in dict.fromkeys(self.notes)]
        lines += [f"{self.path}, line {line}: {reason}" for line, reason in self.faults[:_SHOWN_FAULTS]]
        if self.fault_count > _SHOWN_FAULTS:
            lines.append(
                f"{self.path}: {self.fault_count - _SHOWN_FAULTS:,} more rows cannot be read. A column "
                "that is not what its name says is left out with --map SIGNAL= ."
            )
        return lines

    def lacks(self, missing: list[str], example: str = "") -> SoftsenseError:
        """The error for required signals that no column feeds."""
        first = example or missing[0].split()[0].strip(",")
        words = [word.strip(",") for need in missing for word in need.split()]
        about = [
            f"{w}: {GLOSSARY[w].description}" for w in words[:4] if w in GLOSSARY and GLOSSARY[w].description
        ]
        hint = f" ({'; '.join(about)})" if about else ""
        return SoftsenseError(
            f"{self.path}: No column holds {', '.join(missing)}{hint}. Name the one that does with "
            f"--map {first}=COLUMN, or {first}=COLUMN:UNIT. Its columns: {feeds.listing(self.headers)}."
        )

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except SoftsenseError as error:
            raise SoftsenseError(f"{self.path}: {error}") from None
        except OSError as error:
            raise SoftsenseError(f"{self.path}: {error.strerror or error}.") from error

    def _seekable(self) -> Path:
        """A pipe can be read only once, so it is copied to a file that lives as long as this table."""
        piped = str(self.path) == "-"
        if not piped and not self.path.is_fifo():
            return self.path
        self._copy = tempfile.NamedTemporaryFile(prefix="stdin.")  # noqa: SIM115
        with sys.stdin.buffer if piped else self.path.open("rb") as stream:
            shutil.copyfileobj(stream, self._copy)
        self._copy.flush()
        return Path(self._copy.name)

    def _choose(self, grids: list[Grid], vocabulary: Vocabulary, namer: Namer) -> list[Grid]:
        wanted, names = self.options.sheet, [grid.name for grid in grids]
        if names == [""]:
            return grids
        if wanted not in (None, ALL_SHEETS):
            named = [grid for grid in grids if grid.name.strip().casefold() == wanted.strip().casefold()]
            numbered = [grid for number, grid in enumerate(grids, 1) if str(number) == wanted]
            if not named and not numbered:
                raise SoftsenseError(
                    f"It has no table in a sheet {wanted!r}; choose from {feeds.listing(names)}."
                )
            return named[:1] or numbered

        def score(grid: Grid) -> tuple[int, int]:
            known = set(map(namer, grid.headers)) - {None}
            mapped = sum(
                feeds.find_column(grid, to.column or "") is not None for to in self.options.map.values()
            )
            return len(known & vocabulary.signals.keys()) + mapped, 0 if vocabulary.signals else len(known)

        scores = [score(grid) for grid in grids]
        best = [grid for grid, points in zip(grids, scores, strict=True) if points == max(scores)]
        if max(scores) == (0, 0):
            best = best[:1]
        if len(best) > 1 and wanted is None:
            raise SoftsenseError(
                f"Several of its sheets or data sets fit: {feeds.listing(grid.name for grid in best)}. "
                f"Choose one with --sheet NAME, or all with --sheet '{ALL_SHEETS}'."
            )
        if others := [
            g.name for g, points in zip(grids, scores, strict=True) if any(points) and g not in best
        ]:
            self.notes.append(f"{best[0].name!r} is read, and not {feeds.listing(others)}; --sheet chooses.")
        return best
