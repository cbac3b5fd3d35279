"""The state of each alarm as operators know it: raised, acknowledged, shelved or normal."""

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from softsense.columns import SECOND
from softsense.engine.alarms.change import PRIORITY_RANK, AlarmChange, Event, State
from softsense.errors import SoftsenseError

LONGEST_SHELF = 366 * 86400.0
_LONGEST_TEXT = 1000


def _state(alarm: AlarmChange) -> State:
    if alarm.shelved_until is not None:
        return "shelved"
    if not alarm.active:
        return "normal"
    return "acknowledged" if alarm.acknowledged else "unacknowledged"


class Ledger:
    def __init__(self) -> None:
        self.latest: dict[tuple[str, str], AlarmChange] = {}
        """Kept after an alarm is over, so that the next change gets a later time."""
        self._shelved: dict[tuple[str, str], int] = {}
        self._changed: dict[tuple[str, str], None] = {}

    def is_active(self, asset: str, alarm: str) -> bool:
        last = self.latest.get((asset, alarm))
        return last is not None and last.active

    def report(self, findings: Iterable[AlarmChange]) -> list[AlarmChange]:
        """Record conditions that began or ended. Those of a shelved alarm are told to no one."""
        told = []
        for found in findings:
            last = self.latest.get((found.asset, found.alarm))
            if last is not None and last.active:
                # Receivers choose and identify alarms by priority, so one ends with that which it began with.
                found = replace(found, priority=last.priority)
            if last is not None and last.shelved_until is not None:
                found = replace(found, shelved_until=last.shelved_until, who=last.who, note=last.note)
            if found.active or last is None:
                change = self._record(replace(found, since=found.received))
            else:
                change = self._record(replace(found, since=last.since, acknowledged=last.acknowledged))
            if change.state != "shelved":
                told.append(change)
        return told

    def acknowledge(self, last: AlarmChange, who: str, now: int, note: str) -> list[AlarmChange]:
        if last.acknowledged or last.state == "shelved":
            return []
        return self._act(last, "acknowledged", now, who, note, acknowledged=True)

    def shelve(self, last: AlarmChange, who: str, now: int, seconds: float, note: str) -> list[AlarmChange]:
        if not 0 < seconds <= LONGEST_SHELF:
            raise SoftsenseError(
                "An alarm is shelved for more than no time and at most a year. To be rid of it for good, "
                "set `enabled = false` in its [[alarm]] table."
            )
        until = now + round(seconds * SECOND)
        return self._act(last, "shelved", now, who, note, shelved_until=until)

    def unshelve(self, last: AlarmChange, who: str, now: int) -> list[AlarmChange]:
        if last.state != "shelved":
            return []
        return self._act(last, "unshelved", now, who, "", shelved_until=None, acknowledged=not last.active)

    def end_shelving(self, now: int) -> list[AlarmChange]:
        due = [key for key, until in self._shelved.items() if until <= now]
        return [change for key in due for change in self.unshelve(self.latest[key], "", now)]

    def remove(self, last: AlarmChange, now: int) -> list[AlarmChange]:
        gone = replace(last, active=False, acknowledged=True, shelved_until=None)
        return self._act(gone, "removed", now, "", "", reason="The configuration no longer has this alarm.")

    def standing(self) -> list[AlarmChange]:
        """Most urgent first: the unacknowledged, then by priority, then the newest."""
        order = {"unacknowledged": 0, "acknowledged": 1, "normal": 2, "shelved": 3}
        return sorted(
            (last for last in self.latest.values() if last.state != "normal" or not last.acknowledged),
            key=lambda last: (order[last.state], -PRIORITY_RANK[last.priority], -last.since),
        )

    def changed(self) -> Iterator[AlarmChange]:
        keys, self._changed = self._changed, {}
        return (self.latest[key] for key in keys)

    def restore(self, last: AlarmChange) -> None:
        key = last.asset, last.alarm
        self.latest[key] = last
        if last.shelved_until is None:
            self._shelved.pop(key, None)
        else:
            self._shelved[key] = last.shelved_until

    def _act(
        self, last: AlarmChange, event: Event, now: int, who: str, note: str, **fields: Any
    ) -> list[AlarmChange]:
        if max(len(who), len(note)) > _LONGEST_TEXT:
            raise SoftsenseError(f"A name or note has at most {_LONGEST_TEXT} characters. Shorten it.")
        return [
            self._record(replace(last, event=event, time=now, received=now, who=who, note=note, **fields))
        ]

    def _record(self, change: AlarmChange) -> AlarmChange:
        key = change.asset, change.alarm
        time = max(change.time, self.latest[key].time + 1) if key in self.latest else change.time
        self.restore(replace(change, time=time, state=_state(change)))
        self._changed[key] = None
        return self.latest[key]
