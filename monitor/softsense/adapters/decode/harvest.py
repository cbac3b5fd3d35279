"""Collects what one message yields."""

from msgspec import Struct

from softsense.adapters.decode import limits
from softsense.adapters.decode.binder import Binder, Slot
from softsense.errors import SoftsenseError
from softsense.numbers import lower_bound
from softsense.records import Message, Reading, Value

_FAULTS_SHOWN = 3
_KEYS_NOTED = 40


class Place(Struct, gc=False):
    """Which row a value belongs to, as far as the topic and the enclosing objects tell."""

    asset: str | None
    asset_is_set: bool = False
    """By the topic or the settings, which a key that merely looks like an asset does not overrule."""
    time: int | None = None
    sample: str | None = None
    depth: float | None = None
    log_pass: str | None = None
    bad: bool = False
    historical: bool = False


class Harvest:
    def __init__(self, message: Message) -> None:
        self.message = message
        self.readings: list[Reading] = []
        self.faults: dict[str, None] = {}
        self.matched = False
        self.distrusted = False
        """Whether a quality flag voided a value."""
        self.lists: list[str] = []
        """Paths of lists of objects that nothing said were rows."""
        self.tags = 0
        """How many records of single tags there were."""
        self.ignored: dict[str, None] = {}
        """The first keys and tags that fed nothing."""
        self._rows = 0
        self._parts: dict[tuple[object, ...], tuple[Reading, dict[str, Value]]] = {}

    def fault(self, text: str) -> None:
        if len(self.faults) <= _FAULTS_SHOWN:
            self.faults[text] = None

    def ignore(self, keys: list[str]) -> None:
        if keys and len(self.ignored) < _KEYS_NOTED:
            self.ignored.update(dict.fromkeys(keys[:_KEYS_NOTED]))

    def count(self, rows: int) -> None:
        self._rows += rows
        if self._rows > limits.ROWS_IN_MESSAGE:
            raise limits.OverLimit(f"It has over {limits.ROWS_IN_MESSAGE:,} rows; send it in parts.")

    def value(self, binder: Binder, slot: Slot, label: str, raw: object, bounds: dict[str, float]) -> Value:
        """One value, or None and a fault. `>1500` goes into `bounds`, if a model reads such bounds."""
        try:
            value = binder.value(slot, raw)
            above = f"{slot.signal}_above"
            if value is None and isinstance(raw, str) and above in binder.vocabulary.signals:
                limit = binder.value(slot, lower_bound(raw, binder.source.decimal_comma))
                if isinstance(limit, float):
                    bounds[above] = limit
        except SoftsenseError as error:
            self.fault(f"{label!r}: {error}")
            return None
        return value

    def add(
        self, asset: str | None, place: Place, signals: tuple[str, ...], values: tuple[Value, ...], part: bool
    ) -> None:
        self.matched = True
        asset = asset or place.asset
        if asset is None:
            return self.fault("Row refused: its asset is empty or missing.")
        if place.time is None and self.message.retained:
            return None  # Of unknown age: stamping it now would invent data for a dead sensor.
        row = (place.time, place.sample, place.depth, place.log_pass, place.historical)
        earlier = self._parts.get((asset, row)) if part else None
        if earlier and earlier[1].keys().isdisjoint(signals):
            return earlier[1].update(zip(signals, values, strict=True))
        reading = Reading(asset, signals, values, self.message.received, *row)
        self.readings.append(reading)
        if part:
            if earlier:
                _complete(*earlier)
            self._parts[asset, row] = reading, dict(zip(signals, values, strict=True))
        return None

    def finish(self) -> None:
        while self._parts:
            _complete(*self._parts.popitem()[1])

    def refuse(self, reason: str) -> None:
        """Give up on the whole message."""
        self.readings, self.faults = [], {reason: None}

    @property
    def reason(self) -> str:
        faults = list(self.faults)
        return " ".join(faults[:_FAULTS_SHOWN]) + (" And more." if len(faults) > _FAULTS_SHOWN else "")


def _complete(reading: Reading, joined: dict[str, Value]) -> None:
    reading.signals, reading.values = shared(tuple(joined)), tuple(joined.values())


_SHARED: limits.Cache[tuple[str, ...], tuple[str, ...]] = limits.Cache()


def shared(signals: tuple[str, ...]) -> tuple[str, ...]:
    """The one tuple that all readings of these signals have."""
    return _SHARED.get(signals) or _SHARED.keep(signals, signals, 200 + 8 * len(signals))
