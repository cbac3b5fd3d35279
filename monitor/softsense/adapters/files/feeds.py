"""Decides which column feeds which signal."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from softsense.adapters.files.grid import Grid
from softsense.adapters.files.layout import Namer
from softsense.adapters.files.options import Mapped
from softsense.errors import SoftsenseError, did_you_mean
from softsense.signals import GLOSSARY, Signal
from softsense.signals.units import find_conversion, is_unit
from softsense.signals.vocabulary import (
    ROW_KEYS,
    Binding,
    UnitError,
    Vocabulary,
    basis_of,
    fold,
    stem_of,
    unit_in,
)


@dataclass(frozen=True)
class Feed:
    place: int
    header: str
    binding: Binding
    unit: str = ""
    """As the file or the user gave it apart from the header."""

    def __str__(self) -> str:
        return f"{self.header} [{self.unit}]" if self.unit else self.header

    @property
    def basis_unsaid(self) -> bool:
        """Whether it is a coal value that a caption, or a column of bases, may put on another basis."""
        signal = self.binding.signal
        if signal == "moisture":  # total moisture is as received wherever it stands
            return fold(self.header.removesuffix(unit_in(self.header))) in ("moisture", "m", "水分")
        return f"{signal}_ad" in GLOSSARY and self.binding.rank >= 0 and not _names_basis(str(self))


def _names_basis(header: str) -> bool:
    """Also as a subscript, as in `Aar`."""
    return basis_of(header) is not None or fold(header.removesuffix(unit_in(header))).endswith("ar")


def namer(signals: Iterable[Signal], named: Iterable[str]) -> Namer:
    """Recognises the wanted signals, the whole glossary, and the columns that the user named."""
    vocabulary = Vocabulary([*signals, *GLOSSARY.values()])
    own = {fold(name) for written in named for name in (written, written.rpartition(":")[0])} - {""}

    @lru_cache(maxsize=2**14)
    def name(header: str) -> str | None:
        try:
            binding = vocabulary.bind(header)
        except UnitError as error:
            return error.signal
        return binding.signal if binding else header if fold(header) in own else None

    return name


def distinct(headers: list[str]) -> list[str]:
    """Number the repeats, so that `--map` can name each.

    >>> distinct(["ash", "ash", ""])
    ['ash', 'ash#2', '']
    """
    seen = Counter[str]()
    names = []
    for header in headers:
        seen[header] += 1
        names.append(f"{header}#{seen[header]}" if header and seen[header] > 1 else header)
    return names


def find_column(grid: Grid, name: str) -> int | None:
    """The column of this name: exactly, else but for case and punctuation, else but for its unit."""
    headers = distinct(grid.headers)
    bare = [header.removesuffix(unit_in(header)) for header in headers]
    for names, word in ((headers, name), (map(fold, headers), fold(name)), (map(fold, bare), fold(name))):
        places = [place for place, header in enumerate(names) if header == word]
        if word and len(places) == 1:
            return places[0]
    return None


def no_column(grid: Grid, name: str) -> SoftsenseError:
    headers = {header.lower(): header for header in distinct(grid.headers) if header}
    return SoftsenseError(
        f"It has no column {name!r}.{did_you_mean(name, headers)} Its columns: {listing(headers.values())}."
    )


def listing(names: Iterable[str], most: int = 40) -> str:
    shown = [name[:60] for name in names if name]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def candidates(grid: Grid, vocabulary: Vocabulary) -> tuple[list[Feed], list[tuple[int, UnitError]]]:
    """The columns whose headers name something wanted, and those among them that cannot be read."""
    feeds, refused = [], []
    for place, header in enumerate(distinct(grid.headers)):
        try:
            if feed := _by_header(grid, place, header, vocabulary):
                feeds.append(feed)
        except UnitError as error:
            refused.append((place, error))
    named = {feed.binding.signal for feed in feeds}
    if grid.log or ("depth" in named and any(GLOSSARY[n].kind == "log" for n in named & GLOSSARY.keys())):
        feeds = [feed for feed in feeds if not _coal_symbol(feed.header, feed.binding.signal)]
        refused = [
            (place, error) for place, error in refused if not _coal_symbol(grid.headers[place], error.signal)
        ]
    return feeds, refused


def _coal_symbol(header: str, signal: str) -> bool:
    """In a well log, M and N are Archie's exponents rather than moisture and nitrogen."""
    return len(header) <= 2 and signal in GLOSSARY and GLOSSARY[signal].kind == "sample"


def _by_header(grid: Grid, place: int, header: str, vocabulary: Vocabulary) -> Feed | None:
    unit = grid.units.get(place, "")
    binding = vocabulary.bind(grid.headers[place], unit)
    if binding is None and grid.log and not place and is_unit(unit) and find_conversion(unit, "m"):
        # A log's first curve is its index, under whatever name.
        binding = replace(vocabulary.bind_to("depth", unit), rank=len(ROW_KEYS["depth"].aliases) + 1)
    if binding is None:
        return None
    # Under the caption "Dry basis", a plain `Ash` is not as received.
    caption = basis_of(grid.groups.get(place, ""))
    unsaid = Feed(place, grid.headers[place], binding, unit).basis_unsaid
    if caption and unsaid and f"{binding.signal}{caption}" in GLOSSARY:
        unit = f"{unit}, {caption[1:]}".lstrip(", ")
        binding = vocabulary.bind(grid.headers[place], unit) or binding
    return Feed(place, header, binding, unit)


def _by_map(grid: Grid, signal: str, mapped: Mapped, vocabulary: Vocabulary, own: list[Feed]) -> Feed:
    name, unit = mapped.column or "", mapped.unit
    if ":" in name and unit is None and name not in grid.headers:
        name, _, unit = name.rpartition(":")
    plain, place = vocabulary.bind_to(signal), find_column(grid, name)
    if place is None:
        raise no_column(grid, name)
    header = distinct(grid.headers)[place]
    same = [feed.binding for feed in own if (feed.place, feed.binding.signal) == (place, plain.signal)]
    stated = ", ".join(filter(None, (unit_in(grid.headers[place]), grid.units.get(place))))
    try:
        binding = (
            same[0] if same and unit is None else vocabulary.bind_to(signal, stated if unit is None else unit)
        )
    except UnitError as error:
        cure = vocabulary.signals.get(plain.signal, ROW_KEYS["depth"]).unit
        raise SoftsenseError(f"{error} Give the unit, as in --map '{signal}={header}:{cure}'.") from None
    offset = mapped.offset * binding.scale + binding.offset
    binding = replace(binding, scale=mapped.scale * binding.scale, offset=offset, rank=-1)
    return Feed(place, header, binding, unit or grid.units.get(place, ""))


def _completed(grid: Grid, vocabulary: Vocabulary, maps: Mapping[str, Mapped]) -> dict[str, Mapped]:
    """Find the columns of the signals that are given only a unit or a scale."""
    completed = {}
    for signal, to in maps.items():
        if to.column is None or to.column.startswith(":"):
            found, refused = candidates(grid, vocabulary)
            places = [
                (feed.binding.signal, feed.place) for feed in sorted(found, key=lambda f: f.binding.rank)
            ]
            places += [(error.signal, place) for place, error in refused]
            wanted = vocabulary.bind_to(signal).signal
            header = next((distinct(grid.headers)[place] for name, place in places if name == wanted), "")
            to = replace(to, column=header, unit=(to.column or "")[1:] or to.unit)
        completed[signal] = to
    return completed


def choose(
    grid: Grid, vocabulary: Vocabulary, maps: Mapping[str, Mapped], notes: list[str]
) -> dict[str, Feed]:
    """One column for each signal and row key that the grid has."""
    found, refused = candidates(grid, vocabulary)
    maps = _completed(grid, vocabulary, maps)
    mapped = [_by_map(grid, signal, to, vocabulary, found) for signal, to in maps.items() if to.column]
    chosen = {feed.binding.signal: feed for feed in mapped}
    settled = {vocabulary.bind_to(signal).signal for signal in maps} | set(chosen)
    taken = {feed.place: feed.binding.signal for feed in mapped}
    for feed in sorted(found, key=lambda feed: feed.binding.rank):
        signal = feed.binding.signal
        # A mapped column is no longer what its header says, though NMR porosity may serve as porosity too.
        other = taken.get(feed.place, signal)
        if signal in settled or not (signal.endswith(other) or other.endswith(signal)):
            continue
        first = chosen.setdefault(signal, feed)
        if first is not feed and first.binding == feed.binding and signal not in ROW_KEYS:
            cure = f"choose with --map '{signal}={first.header}' or --map '{signal}={feed.header}'"
            if not grid.log:
                raise SoftsenseError(f"Two columns hold {signal}; {cure}.")
            notes.append(f"Two curves hold {signal} and the first is read; {cure}.")
    headers = distinct(grid.headers)
    for place, error in refused:
        if place in taken or error.signal in settled:
            continue
        if stem_of(error.signal) in map(stem_of, chosen):
            notes.append(f"{error} Another column is read instead.")
            continue
        unit = (vocabulary.signals | ROW_KEYS)[error.signal].unit
        raise SoftsenseError(
            f"{error} Give the unit, as in --map '{error.signal}={headers[place]}:{unit}', or leave the "
            f"column out with --map {error.signal}= ."
            + ("" if str(error).isascii() else " If it is garbled, set --encoding.")
        )
    return chosen
