"""Capped, jittered waits between tries."""

import random
import time

from softsense.errors import DeliveryError

_FIRST, _LONGEST, _LONGEST_ASKED = 0.25, 10.0, 3600.0


class Retry:
    def __init__(self) -> None:
        self.fault = ""
        self.failing_since: float | None = None
        self._delay = _FIRST
        self._next = 0.0

    @property
    def wait(self) -> float:
        return max(self._next - time.monotonic(), 0.0)

    def failed(self, error: Exception) -> None:
        """Only a `DeliveryError` is known to hold no secret, so only its text is kept."""
        known = isinstance(error, DeliveryError)
        self.fault = str(error) if known else f"Delivery failed with {type(error).__name__}."
        self.failing_since = self.failing_since or time.monotonic()
        asked = error.retry_after if isinstance(error, DeliveryError) else None
        delay = self._delay * random.uniform(0.5, 1) if asked is None else min(asked, _LONGEST_ASKED)
        self._next, self._delay = time.monotonic() + delay, min(self._delay * 2, _LONGEST)

    def succeeded(self) -> None:
        self.fault, self.failing_since, self._delay, self._next = "", None, _FIRST, 0.0
