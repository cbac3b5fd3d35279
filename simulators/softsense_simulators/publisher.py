"""Publishes timed messages at QoS 1."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import orjson
from paho.mqtt.client import MQTTMessageInfo

from softsense.adapters.mqtt.connection import Connection
from softsense.config import MqttSettings
from softsense.errors import SoftsenseError

_IN_FLIGHT = 20


def publish(
    settings: MqttSettings,
    messages: Iterable[tuple[float, str, Any]],
    seconds: float | None = None,
    stopping: Callable[[], bool] = lambda: False,
) -> int:
    """Send each at its number of seconds from now, and return how many the broker took."""
    connection = Connection(settings, persistent=False)
    unconfirmed: deque[MQTTMessageInfo] = deque()
    refusals: list[str] = []
    connection.client.on_publish = lambda _c, _d, _mid, reason, _p: refusals.extend(
        [str(reason)] * reason.is_failure
    )

    def confirm(allowed: int) -> None:
        while len(unconfirmed) > allowed:
            if unconfirmed[0].is_published():
                unconfirmed.popleft()
            else:
                connection.poll(0.1)
        if refusals:
            raise SoftsenseError(f"The broker refuses the messages: {refusals[0]}. Check its access list.")

    count, start = 0, time.monotonic()
    with suppress(KeyboardInterrupt):
        for due, topic, payload in messages:
            while (wait := start + min(due, seconds or due) - time.monotonic()) > 0 and not stopping():
                connection.poll(min(wait, 0.2))
            if stopping() or (seconds is not None and max(due, time.monotonic() - start) > seconds):
                break
            body = payload if isinstance(payload, bytes) else orjson.dumps(payload)
            try:
                unconfirmed.append(connection.client.publish(topic, body, qos=1))
            except ValueError as error:
                raise SoftsenseError(f"Nothing can be published to {topic!r}: {error}") from None
            count += 1
            confirm(_IN_FLIGHT)
    confirm(0)
    connection.close()
    return count
