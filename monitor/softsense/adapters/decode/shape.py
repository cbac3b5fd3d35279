"""Which keys of a row are about its values (tag name, unit, quality), and what quality flags mean."""

import re

from softsense.adapters.decode.binder import Binder, stem, unwrapped
from softsense.signals.vocabulary import ROW_KEYS

VALUE_KEYS = ("value", "v", "val")
TIME_KEYS = ("sourcetimestamp", "t", "ts", "time", "timestamp")
"""Of one tag's record, in order of preference."""
_TAG_KEYS = ("tag", "tagname", "tag_name", "signal", "metric", "id", "nodeid", "name", "key")
_UNIT_KEYS = ("unit", "units", "uom", "eu")
_STATUS_CODES = ("statuscode", "status_code", "statuscode.code")
_ROW_FLAGS = ("quality", "q")
_RECORD_FLAGS = (*_ROW_FLAGS, *_STATUS_CODES, "status")
_RECORD_KEYS = frozenset({*VALUE_KEYS, *TIME_KEYS, *_TAG_KEYS, *_UNIT_KEYS, *_RECORD_FLAGS})

# Telegraf writes OPC UA's flags as sentences: "The operation succeeded. StatusGood (0x0)".
_GOOD = re.compile(r"(?:^|status)good|^(?:ok|true|valid|normal)\b")
_BAD = re.compile(r"(?:^|status)(?:bad|uncertain)|^(?:false|stale|invalid|error|fault|fail|questionable)")
_OPC_DA_GOOD = range(192, 220)
_OPC_UA_UNCERTAIN = 0x4000_0000


class Shape:
    """Places among a row's keys. A row with a value key is one tag's record."""

    def __init__(self, keys: tuple[str, ...], binder: Binder, named: bool) -> None:
        self.keys = keys
        chosen = binder.source.keys
        places: dict[str, int] = {}
        for key, place in sorted((key, place) for place, key in enumerate(keys)):
            if not binder.maps(key):
                for name in unwrapped(key.casefold()):
                    places.setdefault(name, place)

        def find(setting: str | None, usual: tuple[str, ...]) -> int | None:
            names = (setting.casefold(),) if setting else usual
            return next((places[name] for name in names if name in places), None)

        def beside(key: str, usual: tuple[str, ...]) -> int | None:
            start = stem(key).casefold()
            return find(None, tuple(f"{start}{joint}{name}" for name in usual for joint in "._"))

        self.value = find(chosen.value, VALUE_KEYS)
        if self.value is not None and not (named or chosen.value) and _has_signals(keys, binder):
            self.value = None  # Beside named signals, `v` is a version number or volatile matter.
        record = self.value is not None
        self.tag = find(chosen.tag, _TAG_KEYS) if record else None
        self.time = find(None, TIME_KEYS) if record else None
        self.flag = find(chosen.quality, _RECORD_FLAGS if record else _ROW_FLAGS)
        self.flags = {
            place: flag for place, key in enumerate(keys) if (flag := beside(key, _RECORD_FLAGS)) is not None
        }
        """For a value with its own flag, such as `ash_quality`, where that is."""
        self.units = {key: unit for key in keys if (unit := beside(key, _UNIT_KEYS)) is not None}
        if self.value is not None and (unit := find(chosen.unit, _UNIT_KEYS)) is not None:
            self.units[keys[self.value]] = unit
        about = (self.tag, self.flag, *self.flags.values(), *self.units.values())
        self.about_values = dict.fromkeys(place for place in about if place is not None)


def _has_signals(keys: tuple[str, ...], binder: Binder) -> bool:
    others = (key for key in keys if _RECORD_KEYS.isdisjoint(unwrapped(key.casefold())))
    return any(slot.signal not in ROW_KEYS for key in others for slot in binder.slots(key))


def is_good(key: str, flag: object, good: tuple[bool | float | str, ...]) -> bool | None:
    """Whether a quality flag vouches for its value. None when the flag is of no known convention.

    >>> [is_good("q", flag, ()) for flag in (True, 192, 0, "Uncertain", "premium")]
    [True, True, False, False, None]
    """
    if flag is None or (flag is True and not good):
        return True
    if isinstance(flag, list | dict):
        return None
    word = str(flag).strip().lower().removesuffix(".0")
    if good:
        return any(word == str(one).lower().removesuffix(".0") for one in good)
    if word.isdecimal() and len(word) < 12:
        code, key = int(word), key.casefold()
        if key.endswith(_STATUS_CODES):
            return code < _OPC_UA_UNCERTAIN
        if key.endswith("status"):
            return None
        return code == 1 or code in _OPC_DA_GOOD
    return True if _GOOD.search(word) else False if _BAD.search(word) else None
