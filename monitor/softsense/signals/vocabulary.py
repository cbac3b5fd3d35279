"""Matches the headers and keys that people write to signals."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from softsense.errors import SoftsenseError, did_you_mean
from softsense.signals import GLOSSARY
from softsense.signals.entry import Signal
from softsense.signals.units import find_conversion, is_unit, no_unit

LONGEST_HEADER = 200
_MOST_SPLITS = 12


def _key(name: str, aliases: str, unit: str = "") -> Signal:
    return Signal(name, unit, aliases=tuple(aliases.split()), text=not unit)


ROW_KEYS = {
    key.name: key
    for key in (
        _key(
            "asset",
            "asset_id asset_name well well_name well_id wellbore uwi boiler boiler_id unit unit_id unit_no"
            " 井号 井名 机组 机组号 机组编号 锅炉 炉号",
        ),
        _key(
            "time",
            "timestamp datetime ts sample_time sampling_time sampled_at 时间 日期时间 时间戳 采样时间"
            " 取样时间 date sample_date sampling_date date_sampled 日期 采样日期 取样日期 化验时间 化验日期",
        ),
        _key(
            "sample",
            "sample_id sample_no sample_number sample_name sample_code lab_id lab_no"
            " 样品编号 样品号 样号 煤样编号 试样编号 化验编号",
        ),
        _key("pass", "log_pass pass_no pass_id run run_no 趟次"),
        _key("depth", "dept md measured_depth depth_md dep 深度 井深 测深", unit="m"),
    )
}

# Longest first: "dry ash free" and "air dry" both contain "dry".
_BASES = {
    "_daf": r"dry[\s,_-]*(?:and )?ash[\s_-]*free|d\.?a\.?f|maf|干燥无灰基",
    "_ad": r"air[\s_-]*dr(?:y|ied)|as[\s_-]*determined|a\.?d\.?b?|空气干燥基|空干基|分析基",
    "": r"as[\s_-]*(?:received|rec'?d|fired)|a\.?r\.?b?|收到基",
    "_dry": r"moisture[\s_-]*free|dry|d\.?b|d|mf|干燥基|干基",
}
_BASIS = {
    suffix: re.compile(rf"(?<![a-z/])(?:{words})\.?(?:[\s_-]*basis)?(?![a-z0-9])", re.IGNORECASE)
    for suffix, words in _BASES.items()
}
_SUFFIX = re.compile(r"_(?:daf|ad|dry)$")
_PUNCTUATION = re.compile(r"[^\w%]|_")
_GAPS = re.compile(r"[\s_]+")
_SPLIT = re.compile(r"[\s_,/(\[{【]+|(?<![\s_,/(\[{【])[%°]")
_PARTS = re.compile(r"[,;()\[\]{}【】]")
_SET_OFF = re.compile(r"[\s_/]*[,(\[{【%°]")


@dataclass(frozen=True)
class Binding:
    """How a column feeds a signal: `value * scale + offset` is in the signal's unit."""

    signal: str
    scale: float = 1.0
    offset: float = 0.0
    text: bool = False
    rank: int = 0
    """Of two columns for one signal, the lower rank wins."""


class UnitError(SoftsenseError):
    """A header names a wanted signal, with a unit or basis in which it cannot be read."""

    def __init__(self, message: str, signal: str = "") -> None:
        super().__init__(message)
        self.signal = signal


def fold(name: str) -> str:
    """A name without its case, spaces and punctuation.

    >>> fold("Qnet,ar"), fold("ＳｉＯ₂")
    ('qnetar', 'sio2')
    """
    return _PUNCTUATION.sub("", unicodedata.normalize("NFKC", name).casefold())


def unit_in(header: str) -> str:
    """What a header says after its name, in brackets or after a comma.

    >>> unit_in("Heat (kcal/kg)"), unit_in("Heat")
    ('(kcal/kg)', '')
    """
    text = unicodedata.normalize("NFKC", header[:LONGEST_HEADER])
    found = _SET_OFF.search(text, 1)
    return text[found.start() :].strip(" _/,") if found else ""


def stem_of(signal: str) -> str:
    """A coal signal's name without its basis."""
    return _SUFFIX.sub("", signal)


def _split_basis(words: str) -> tuple[str | None, str]:
    for suffix, pattern in _BASIS.items():
        if found := pattern.search(words):
            return suffix, (words[: found.start()] + words[found.end() :]).strip(" _,;")
    return None, words


def basis_of(words: str) -> str | None:
    """The suffix of the coal basis that the words name, if any. As received has the empty one.

    >>> basis_of("Air-dried basis"), basis_of("% a.r."), basis_of("m3/d")
    ('_ad', '', None)
    """
    return _split_basis(words[:LONGEST_HEADER])[0]


def without_basis(words: str) -> str:
    return _split_basis(words[:LONGEST_HEADER])[1]


def _as_written(name: str) -> str:
    # In a tag's name punctuation counts: T1.1 is not T11.
    return _GAPS.sub("_", unicodedata.normalize("NFKC", name).casefold().strip())


class Vocabulary:
    """The wanted signals, and the row keys (`asset`, `time`, `sample`, `pass`, `depth`).

    >>> ash = Vocabulary([Signal("ash", "%"), Signal("ash_dry", "%")])
    >>> ash.bind("Ash, % db").signal, ash.bind("DEPT", "F").scale, ash.bind("Remarks")
    ('ash_dry', 0.3048, None)
    """

    def __init__(self, signals: Iterable[Signal]) -> None:
        self.signals = {signal.name: signal for signal in signals}
        self._known = self.signals | ROW_KEYS
        self._written: dict[str, tuple[Signal, int]] = {}
        self._folded: dict[str, tuple[Signal, int]] = {}
        names = [(signal.name, signal, 0) for signal in self._known.values()]
        aliases = [(alias, s, rank) for s in self._known.values() for rank, alias in enumerate(s.aliases, 1)]
        for word, signal, rank in names + aliases:
            self._written.setdefault(_as_written(word), (signal, rank))
            if signal.name in GLOSSARY or signal.name in ROW_KEYS:
                self._folded.setdefault(fold(word), (signal, rank))
        self._folded.pop("", None)

    def bind(self, header: str, unit: str | None = None) -> Binding | None:
        """What a header such as `Ash (%)` feeds, or None. An unknown unit raises `SoftsenseError`.

        `unit`, from a row of units or a setting, takes the place of a unit in the header.
        """
        if len(header) > LONGEST_HEADER:
            return None
        for signal, rank, name, rest in self._readings(header):
            named = self._qualified(signal, rank, name, rest)
            if named is not None:
                signal, rank, own_unit = named
                if no_unit(unit):
                    return self._bound(signal, rank, header, own_unit)
                return self._bound(signal, rank, header, f"{own_unit}, {unit}" if own_unit else unit)
            # `Ash (furlongs)` is ash in an unknown unit, while `Ash fusion` is another column.
            if _SET_OFF.match(rest) and not signal.text:
                raise _refusal(header, signal, rest)
        return None

    def bind_to(self, signal: str, unit: str | None = None) -> Binding:
        """The binding for a column that the user mapped to `signal`, given in `unit`."""
        found = self._find(signal)
        if found is None:
            raise SoftsenseError(
                f"No model here reads a signal {signal!r}.{did_you_mean(signal, self._known)} "
                f"Known: {', '.join(name for name in self._known if name == stem_of(name))}."
            )
        return self._bound(found[0], 0, signal, unit)

    def _find(self, name: str) -> tuple[Signal, int] | None:
        if name in self._known:
            return self._known[name], 0
        return self._written.get(_as_written(name)) or self._folded.get(fold(name))

    def _readings(self, header: str) -> Iterator[tuple[Signal, int, str, str]]:
        """Each way to cut a header into a known name and the rest, the longest name first."""
        if found := self._find(header):
            yield *found, header, ""
        text = unicodedata.normalize("NFKC", header).strip()
        if text.startswith("%"):
            text = f"{text[1:].strip()} %"
        for cut in reversed([split.start() for split in islice(_SPLIT.finditer(text), _MOST_SPLITS)]):
            if found := self._find(text[:cut]):
                yield *found, text[:cut], text[cut:]

    def _qualified(self, signal: Signal, rank: int, name: str, rest: str) -> tuple[Signal, int, str] | None:
        """The signal, rank and unit that a name means with what follows it, if that is all understood."""
        bracketed = bool(_SET_OFF.match(rest))
        rest = rest.strip(" _/,")
        if no_unit(rest):
            return signal, rank, ""
        if signal.text:
            remark = bracketed and (signal.name == "time" or not is_unit(rest))
            return (signal, rank, "") if remark or (signal.name == "time" and fold(rest) == "utc") else None
        if not signal.unit:
            return (signal, rank, "") if bracketed else None
        if find_conversion(rest, signal.unit):
            return signal, rank, rest
        unit = ""
        for part in filter(None, (part.strip(" _/") for part in _PARTS.split(rest))):
            if other := self._synonym(signal, name, part):
                signal, rank = other
                continue
            rebased = self._rebased(signal, part)
            if rebased is None or not find_conversion(rebased[1], signal.unit):
                return None
            signal, unit = rebased[0], rebased[1] or unit
        return signal, rank, unit

    def _synonym(self, signal: Signal, name: str, word: str) -> tuple[Signal, int] | None:
        """What `Moisture (total)` or `灰分 (Aad)` names."""
        if word != "%" and (joined := self._find(f"{word} {name}") or self._find(f"{name} {word}")):
            return joined
        other = self._find(word)
        return other if other and signal.name in (other[0].name, stem_of(other[0].name)) else None

    def _rebased(self, signal: Signal, words: str) -> tuple[Signal, str] | None:
        """The signal on the basis that the words name, and the other words. None if it has no such basis."""
        suffix, rest = _split_basis(words)
        if suffix is None:
            return signal, words
        other = self.signals.get(stem_of(signal.name) + suffix)
        return (other, rest) if other and signal.name in (stem_of(other.name), other.name) else None

    def _bound(self, signal: Signal, rank: int, header: str, unit: str | None) -> Binding:
        if signal.text or not unit:
            return Binding(signal.name, text=signal.text, rank=rank)
        factors = find_conversion(unit, signal.unit)
        if factors is None:
            named = self._qualified(signal, rank, signal.name, unit[:LONGEST_HEADER])
            factors = find_conversion(named[2], named[0].unit) if named else None
            if named is None or factors is None:
                raise _refusal(header, signal, unit)
            signal = named[0]
        return Binding(signal.name, *factors, rank=rank)


def _refusal(header: str, signal: Signal, unit: str) -> UnitError:
    words = unit[:LONGEST_HEADER].strip(" _/,")
    words = words[1:-1] if words[:1] + words[-1:] in ("()", "[]") else words
    return UnitError(
        f"{header!r} would feed {signal.name}, but {words!r} is not a unit or basis that converts to "
        f"{signal.unit or 'its own'}.",
        signal.name,
    )
