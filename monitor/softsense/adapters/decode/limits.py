"""How much one message may hold, and how much the decoder remembers."""

from typing import TypeVar

from softsense.errors import SoftsenseError

PAYLOAD_BYTES = 8 * 2**20
NESTING = 16
KEYS_IN_ROW = 10_000
ROWS_IN_MESSAGE = 200_000
UNITS_IN_MESSAGE = 500
NAME_LENGTH = 256
"""Of an asset, a sample, a pass, a tag or a nested key's whole path."""
TOPIC_LENGTH = 1024
MAGNITUDE = 1e30
"""Controllers write the largest float, 3.4e38, for a failed reading."""
SPARKPLUG_METRICS = 500_000
SPARKPLUG_DEVICES = 20_000

_CACHED_BYTES = 32 * 2**20
Key = TypeVar("Key")
Item = TypeVar("Item")


class OverLimit(SoftsenseError):
    """Refuses the whole of a message, where other faults cost one value or one row."""


class Cache(dict[Key, Item]):
    """Starts afresh when it is full, so that ever new topics or keys cannot use up memory."""

    size = 0

    def keep(self, key: Key, item: Item, size: int) -> Item:
        """`size` is a rough count of bytes."""
        if self.size + size > _CACHED_BYTES:
            self.clear()
            self.size = 0
        self.size += size
        self[key] = item
        return item
