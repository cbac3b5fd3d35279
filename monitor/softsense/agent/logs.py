"""Logging that a fault which repeats a million times cannot flood."""

import logging
import re
import time

_BURST = 5
_PERIOD = 60.0
_MOST_KINDS = 1000


class RateLimit(logging.Filter):
    """Lets a few records of each kind through a minute, and then says how many it held back."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[object, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        kind, now = (record.pathname, record.lineno, getattr(record, "kind", None)), time.monotonic()
        since, count = self._seen.get(kind, (now, 0))
        held_back = 0
        if now - since >= _PERIOD:
            since, count, held_back = now, 0, count - _BURST
        if len(self._seen) >= _MOST_KINDS:
            self._seen.clear()
        self._seen[kind] = (since, count + 1)
        if count >= _BURST:
            return False
        # A topic or an asset's name must not be able to forge a line, or drive the terminal.
        text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", record.getMessage()[:2000])
        record.msg, record.args = text + (f" ({held_back:,} more like this)" if held_back > 0 else ""), None
        return True


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(RateLimit())
    logging.basicConfig(
        format="%(asctime)s %(levelname)s %(message)s", handlers=[handler], level=logging.WARNING
    )
    logging.getLogger("softsense").setLevel(level)
    # It warns whenever a flush outlasts its interval, which is how a backlog drains.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
