"""An alarm change as JSON and as words."""

from typing import Any
from urllib.parse import quote

import msgspec

from softsense.engine.alarms import AlarmChange
from softsense.times import format_time


def topic_level(name: str) -> str:
    """Percent-encode what would split a topic, act as a wildcard, or make a broker hang up.

    >>> topic_level("Unit 1/锅炉#2")
    'Unit 1%2F锅炉%232'
    """
    return "".join(c if c.isprintable() and c not in "/+#%" else quote(c, safe="") for c in name)


def alarm_document(change: AlarmChange) -> dict[str, Any]:
    """Its fields, with times in ISO 8601. `id` is the same when a change is delivered twice."""
    document = msgspec.structs.asdict(change)
    for name in ("time", "received", "since", "shelved_until"):
        document[name] = format_time(document[name]) if document[name] else None
    where = f"{topic_level(change.asset)}/{topic_level(change.alarm)}"
    return document | {
        "id": f"{where}/{change.time}",
        "summary": f"{headline(change)}. {change.reason}".strip(),
    }


def mqtt_message(change: AlarmChange) -> tuple[str, bytes]:
    """To be published retained."""
    topic = f"softsense/alarms/{topic_level(change.asset)}/{topic_level(change.alarm)}"
    return topic, msgspec.json.encode(alarm_document(change))


def headline(change: AlarmChange) -> str:
    """One line, whatever the names hold: it becomes a mail's subject."""
    depth = "" if change.depth is None else f" at {change.depth:.1f} m"
    who = f" by {change.who}" if change.who else ""
    line = f"{change.asset}{depth}: {change.alarm} {change.event}{who} ({change.priority} priority)"
    return "".join(c if c.isprintable() else " " for c in line)
