"""Topics and tag names with `{placeholders}` in them."""

import re

PLACEHOLDER = re.compile(r"\{(\w+)\}")
SPARKPLUG = "spBv1.0"
REST = "_rest"
"""The group that holds what `#` matched."""


def topic_pattern(topic: str) -> re.Pattern[str]:
    """Matches what MQTT would deliver for the topic, and names its placeholders.

    >>> topic_pattern("plant/unit-{asset}/#").fullmatch("plant/unit-2/gas/o2").groupdict()
    {'asset': '2', '_rest': 'gas/o2'}
    """
    levels = topic.split("/")
    tail = ""
    if levels[-1] == "#":
        levels.pop()
        tail = f"(?:/(?P<{REST}>.*))?" if levels else f"(?P<{REST}>.*)"
    head = "/".join("[^/]*" if level == "+" else _fill(level, "[^/]*") for level in levels)
    return re.compile(("" if topic.startswith("$") else r"(?!\$)") + head + tail, re.DOTALL)


def tag_pattern(tag: str) -> re.Pattern[str]:
    """Each placeholder or `*` takes as little as it can, and the last takes the rest.

    >>> tag_pattern("*.{asset}.{signal}").fullmatch("Channel1.Unit2.Gas.O2").groupdict()
    {'asset': 'Unit2', 'signal': 'Gas.O2'}
    """
    return re.compile(".*?".join(_fill(part, ".+?") for part in tag.split("*")), re.DOTALL | re.IGNORECASE)


def subscription(topic: str) -> str:
    return "/".join("+" if "{" in level else level for level in topic.split("/"))


def _fill(text: str, wildcard: str) -> str:
    parts = PLACEHOLDER.split(text)
    return "".join(f"(?P<{part}>{wildcard})" if n % 2 else re.escape(part) for n, part in enumerate(parts))
