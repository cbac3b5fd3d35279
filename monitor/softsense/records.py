"""What passes between the adapters and the engine. Times are nanoseconds since 1970 UTC."""

from dataclasses import dataclass, field
from typing import TypeAlias

from msgspec import Struct

from softsense.columns import Columns, size_of

INPUT = "input:"
"""Begins the name of a result's column that holds an input. It is kept for the page, and sent nowhere."""

Value: TypeAlias = float | str | None


class Message(Struct, array_like=True, gc=False):
    """One MQTT message as journalled."""

    topic: str
    payload: bytes
    received: int
    retained: bool = False


class Reading(Struct, array_like=True, gc=False):
    """One decoded row, or a part of one."""

    asset: str
    signals: tuple[str, ...]
    """Glossary names. Readings of one shape share one tuple."""
    values: tuple[Value, ...]
    """In the glossary's units: finite floats, or text for a text signal. None is an explicit null."""
    received: int
    time: int | None = None
    """The row's own time, if it has one."""
    sample: str | None = None
    depth: float | None = None
    log_pass: str | None = None
    historical: bool = False
    """Backfill: its results are stored, and alarm no one."""


class Reject(Struct, array_like=True):
    """A message, or a part of one, that could not be used."""

    message: Message
    reason: str
    source: str = ""


@dataclass
class Result:
    """Points of one measurement: `asset`, `time` and fields. `revision`, where present, is a tag."""

    measurement: str
    columns: Columns
    model: str = ""
    """The model whose alarms watch these rows; empty for revisions, backfill and bookkeeping."""
    context: Columns = field(default_factory=dict)
    """For alarms, and not stored: `received`, and the model's inputs."""

    @property
    def size(self) -> int:
        return size_of(self.columns)
