"""Matches the headers and keys that people write to signals."""

from collections.abc import Iterable
from dataclasses import dataclass

from softsense.signals.entry import Signal


@dataclass(frozen=True)
class Binding:
    """How a column feeds a signal: `value * scale + offset` is in the signal's unit."""

    signal: str
    scale: float = 1.0
    offset: float = 0.0
    text: bool = False
    rank: int = 0
    """Of two columns for one signal, the lower rank wins."""


class Vocabulary:
    """The wanted signals, and the row keys (`asset`, `time`, `sample`, `pass`, `depth`)."""

    def __init__(self, signals: Iterable[Signal]) -> None:
        self.signals = {signal.name: signal for signal in signals}

    def bind(self, header: str, unit: str | None = None) -> Binding | None:
        """What a header such as `Ash (%)` feeds, or None. An unknown unit raises `SoftsenseError`."""
        raise NotImplementedError

    def bind_to(self, signal: str, unit: str | None = None) -> Binding:
        """The binding for a column that the user mapped to `signal`, given in `unit`."""
        raise NotImplementedError
