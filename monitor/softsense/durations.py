"""Durations as people write them in settings."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|min|s|m|h|d)\s*")


def seconds(value: object) -> object:
    """Read "500ms", "5m" or "1h30m". A bare number is seconds.

    >>> seconds("1h30m")
    5400.0
    """
    if not isinstance(value, str) or value.replace(".", "", 1).isdigit():
        return value
    text = value.strip().lower()
    if not text or _PART.sub("", text):
        raise ValueError(f'{value!r} is not a duration; write it like "500ms", "30s", "5m", "2h" or "3d"')
    return sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(text))


Duration = Annotated[float, BeforeValidator(seconds), Field(ge=0, le=100 * 365 * 86400)]
"""A pydantic field type that holds seconds."""
