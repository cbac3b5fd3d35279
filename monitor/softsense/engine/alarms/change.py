"""What the world is told about an alarm."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np
from msgspec import Struct

from softsense.columns import Columns
from softsense.records import Result

Priority: TypeAlias = Literal["low", "medium", "high"]
State: TypeAlias = Literal["normal", "unacknowledged", "acknowledged", "shelved"]
Event: TypeAlias = Literal[
    "raised", "cleared", "suppressed", "removed", "acknowledged", "shelved", "unshelved"
]

PRIORITY_RANK = {"low": 0, "medium": 1, "high": 2}


class AlarmChange(Struct, frozen=True, kw_only=True):
    """One alarm of one asset, as an event left it."""

    asset: str
    alarm: str
    event: Event = "raised"
    state: State = "unacknowledged"
    active: bool = True
    """Whether the condition holds, shelved or not."""
    acknowledged: bool = False
    """False in the `normal` state means that the alarm came and went unseen."""
    priority: Priority = "medium"
    time: int
    """The row's own time, or else `received`. It rises strictly from one change of an alarm to the next."""
    received: int
    """When it happened by the agent's clock."""
    since: int = 0
    """When it was last raised, by the agent's clock."""
    model: str = ""
    signal: str = ""
    value: float | str | None = None
    low: float | None = None
    high: float | None = None
    unit: str = ""
    limit: float | None = None
    depth: float | None = None
    reason: str = ""
    """What was seen, in words."""
    message: str = ""
    """Why it matters and what to look at."""
    who: str = ""
    note: str = ""
    shelved_until: int | None = None

    @property
    def sounding(self) -> bool:
        """Whether it is raised and not shelved."""
        return self.state in ("unacknowledged", "acknowledged")


_TEXTS = (
    "asset",
    "alarm",
    "state",
    "event",
    "priority",
    "signal",
    "unit",
    "reason",
    "message",
    "who",
    "note",
)
_NUMBERS = ("active", "acknowledged", "low", "high", "limit", "depth")


def as_result(changes: Sequence[AlarmChange]) -> Result:
    """The points of the `alarms` measurement. A field keeps one type, so a class goes to `value_text`."""
    columns: Columns = {"time": np.array([change.time for change in changes], dtype=np.int64)}
    for name in _TEXTS:
        columns[name] = np.array([getattr(change, name) or None for change in changes], dtype=object)
    for name in _NUMBERS:
        columns[name] = np.array([getattr(change, name) for change in changes], dtype=float)
    values = [change.value for change in changes]
    columns["value"] = np.array([None if isinstance(v, str) else v for v in values], dtype=float)
    columns["value_text"] = np.array([v if isinstance(v, str) else None for v in values], dtype=object)
    return Result("alarms", columns)
