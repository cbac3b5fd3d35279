"""Finds the signals that a key or tag feeds under one source's settings, and reads its values."""

import re
import reprlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

from softsense.adapters.decode import limits
from softsense.adapters.decode.patterns import tag_pattern
from softsense.adapters.decode.source import Feed, Source
from softsense.errors import SoftsenseError
from softsense.numbers import LAS_NULL, LOG_NULLS, NULL_MARKERS, is_null, parse_number, split_unit
from softsense.records import Value
from softsense.signals import GLOSSARY
from softsense.signals.vocabulary import ROW_KEYS, Binding, UnitError, Vocabulary, unit_in

ENVELOPES = frozenset(
    {"body", "curves", "d", "data", "fields", "items", "measurements", "metrics", "payload", "readings"}
    | {"records", "results", "rows", "samples", "tags", "telemetry", "value", "values"}
)
"""Wrappers that say nothing about what is in them. Any other nested key needs a mapping: `limits.ash` is
not `ash`."""

_ENVELOPE = re.compile(rf"(?:{'|'.join(sorted(ENVELOPES))})\.", re.IGNORECASE)
_VALUE_PART = re.compile(r"\.(?:v|val|value)$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Slot:
    """How one key feeds one signal or row key: `value * scale + offset` is in the signal's unit."""

    signal: str
    scale: float = 1.0
    offset: float = 0.0
    text: bool = False
    rank: int = 0
    asset: str | None = None
    nulls: frozenset[float] = frozenset()
    fault: str = ""
    """Why none of its values can be read."""


def unwrapped(key: str) -> Iterator[str]:
    """The key, then what is left as each envelope comes off.

    >>> list(unwrapped("data.fields.ash"))
    ['data.fields.ash', 'fields.ash', 'ash']
    """
    yield key
    while found := _ENVELOPE.match(key):
        yield (key := key[found.end() :])


def stem(key: str) -> str:
    """`ash` for `ash.value`."""
    return _VALUE_PART.sub("", key)


def name_of(raw: object, what: str) -> str | None:
    """An asset's, a sample's or a class's name. Well 7 is the same well as `"7"` and `7.0`."""
    if raw is None:
        return None
    if isinstance(raw, list | dict):
        raise SoftsenseError(f"the {what} is not text or a number.")
    name = raw.strip() if isinstance(raw, str) else str(raw).removesuffix(".0")
    if len(name) > limits.NAME_LENGTH:
        raise SoftsenseError(f"the {what} is longer than {limits.NAME_LENGTH} characters.")
    # Half a surrogate pair, which JSON can spell, could not be stored.
    return (name if name.isascii() else name.encode(errors="replace").decode()) or None


def label_of(raw: object, what: str) -> str | None:
    """A sample's or a pass's name. Two samples called `n/a` are not the same sample."""
    name = name_of(raw, what)
    return None if name is None or is_null(name) else name


class Binder:
    def __init__(self, source: Source, vocabulary: Vocabulary) -> None:
        self.source = source
        self.vocabulary = vocabulary
        self.zone = source.zone
        self._pattern = tag_pattern(source.tag) if source.tag else None
        self._null_words = {word.strip().lower() for word in source.nulls if isinstance(word, str)}
        self._nulls = frozenset({LAS_NULL, *(n for n in source.nulls if not isinstance(n, str))})
        self._keyed: dict[str, list[tuple[str, Feed]]] = {}
        self._keyless: dict[str, Feed] = {}
        self.mapped: set[str] = set()
        """The signals that only the keys named in the map may feed."""
        for name, feeds in source.map.items():
            for feed in feeds:
                self._add(name, feed)
        self.branches = {key[:n] for key in self._keyed for n, mark in enumerate(key) if mark == "."}
        """The paths that lead to a mapped key."""
        self.indexed = {
            key[: dot.start()] for key in self._keyed for dot in re.finditer(r"\.\d+(?![^.])", key)
        }
        """The paths of lists that the map reaches into, as `probes.0` does."""
        # No topic can hold + or #, so a gateway drops, replaces or escapes those in a tag's name.
        self._respelt = {
            re.sub("[+#]", instead, name).casefold(): name
            for name in (*vocabulary.signals, *self._keyed)
            for instead in ("", "_")
            if re.search("[+#]", name)
        }

    def _add(self, name: str, feed: Feed) -> None:
        try:
            if name in GLOSSARY and name not in self.vocabulary.signals:
                signal = name
            else:
                signal = self.vocabulary.bind_to(name, feed.unit).signal
        except SoftsenseError as error:
            raise SoftsenseError(f"In the map of source {self.source.name!r}: {error}") from error
        if feed.key is None:
            self._keyless[signal] = feed
        else:
            self._keyed.setdefault(feed.key.casefold(), []).append((signal, feed))
            self.mapped.add(signal)

    def maps(self, key: str) -> bool:
        return any(name.casefold() in self._keyed for name in unwrapped(key))

    def slots(self, key: str, unit: str | None = None) -> list[Slot]:
        """What a key feeds. `unit` is the one that the message states; a configured one overrules it."""
        found = self._slots(key, unit)
        if found is None and (name := self._respelt.get(key.casefold())):
            found = self._slots(name, unit)
        return found or []

    def _slots(self, key: str, unit: str | None) -> list[Slot] | None:
        spellings = list(dict.fromkeys((*unwrapped(key), *unwrapped(stem(key)))))
        name, asset = spellings[-1], None
        if self._pattern and (parts := self._pattern.fullmatch(name)):
            name, asset = parts["signal"], name_of(parts.groupdict().get("asset"), "asset")
        for spelling in (*spellings, name):
            if feeds := self._keyed.get(spelling.casefold()):
                return [
                    self._slot(signal, feed, feed.unit or unit or unit_in(spelling), asset)
                    for signal, feed in feeds
                    if signal in self.vocabulary.signals or signal in ROW_KEYS
                ]
        slot = self._by_name(name, unit, asset)
        if slot is None and name != key:
            slot = self._by_name(key, unit, None)  # A soft sensor's input may be named by its whole path.
        return None if slot is None or slot.signal in self.mapped else [slot]

    def _by_name(self, name: str, unit: str | None, asset: str | None) -> Slot | None:
        try:
            binding = self.vocabulary.bind(name, unit)
            if binding is None:
                return None
            slot = self._from_binding(binding, Feed(), asset)
        except UnitError as error:
            slot = Slot(error.signal, asset=asset, fault=str(error))
        feed = self._keyless.get(slot.signal)
        if feed is None:
            return slot
        if feed.unit:
            return replace(self._slot(slot.signal, feed, feed.unit, asset), rank=slot.rank)
        return self._from_binding(binding, feed, asset) if not slot.fault and binding else slot

    def _slot(self, signal: str, feed: Feed, unit: str | None, asset: str | None) -> Slot:
        try:
            return self._from_binding(self.vocabulary.bind_to(signal, unit), feed, asset)
        except SoftsenseError as error:
            return Slot(
                signal, asset=feed.asset or asset, fault=f"{error} Give its unit in the source's map."
            )

    def _from_binding(self, binding: Binding, feed: Feed, asset: str | None) -> Slot:
        signal = self.vocabulary.signals.get(binding.signal)
        nulls = self._nulls | LOG_NULLS if signal is None or signal.kind == "log" else self._nulls
        scale, offset = feed.scale * binding.scale, feed.offset * binding.scale + binding.offset
        return Slot(binding.signal, scale, offset, binding.text, binding.rank, feed.asset or asset, nulls)

    def value(self, slot: Slot, raw: object) -> Value:
        """The value in the signal's unit, or None for a null. An unusable one raises `SoftsenseError`."""
        if raw is None or raw != raw or (isinstance(raw, str) and raw.strip().lower() in self._null_words):
            return None
        if slot.fault:
            raise SoftsenseError(slot.fault)
        if slot.text:
            if isinstance(raw, int | float) and raw in slot.nulls:
                return None
            name = name_of(raw, slot.signal)
            # "none" is a fair name for a class, such as a level of flooding.
            return None if name is None or (name.lower() != "none" and name.lower() in NULL_MARKERS) else name
        if isinstance(raw, str):
            return self._from_text(slot, raw)
        if not isinstance(raw, int | float) or (isinstance(raw, bool) and not self._is_switch(slot)):
            raise SoftsenseError(f"{reprlib.repr(raw)} is not a number.")
        if raw in slot.nulls:
            return None
        if not -limits.MAGNITUDE < raw < limits.MAGNITUDE:
            raise SoftsenseError("the value is infinite, or too large to be a reading.")
        return raw * slot.scale + slot.offset

    def _is_switch(self, slot: Slot) -> bool:
        """Whether true and false make sense, as for a mill that runs or not: only outside the glossary."""
        return slot.signal not in GLOSSARY and slot.signal not in ROW_KEYS

    def _from_text(self, slot: Slot, text: str) -> Value:
        try:
            return self.value(slot, parse_number(text, self.source.decimal_comma))
        except SoftsenseError:
            number, unit = split_unit(text)
            signal = self.vocabulary.signals.get(slot.signal) or ROW_KEYS[slot.signal]
            if unit is None or not signal.unit or is_null(unit):
                raise
        binding = self.vocabulary.bind_to(slot.signal, unit)
        if binding.signal != slot.signal:
            raise SoftsenseError(f"{text!r} names another basis; send it as {binding.signal}.")
        own = replace(slot, scale=binding.scale, offset=binding.offset)
        return self.value(own, parse_number(number, self.source.decimal_comma))
