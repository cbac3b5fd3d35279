"""Each way of telling someone has its own thread and cursor, so that a dead one holds up no other."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import msgspec
import orjson

from softsense.adapters.mqtt.intake import Intake
from softsense.adapters.notify import REFRESH_SECONDS, Channel, mqtt_message, topic_level
from softsense.adapters.store.state import Store
from softsense.agent.retry import Retry
from softsense.columns import Columns
from softsense.engine.alarms import AlarmChange
from softsense.packing import unpack
from softsense.records import INPUT
from softsense.times import format_time

Standing = Callable[[], list[dict[str, Any]]]
log = logging.getLogger(__name__)


class Courier(threading.Thread):
    table = "notices"

    def __init__(self, name: str, store: Store) -> None:
        super().__init__(name=name, daemon=True)
        self.retry = Retry()
        self.wake = threading.Event()
        self.stopping = False
        self._store = store
        position = store.get("cursor", name)
        if position is None:  # A new channel is not told of the past.
            store.put("cursor", name, position := store.last(self.table))
        self.position: int = position

    @property
    def waiting(self) -> int:
        return max(self._store.last(self.table) - self.position, 0)

    def deliver_next(self) -> int | None:
        """Deliver something, and return the position reached; None when there is nothing."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Called whenever all is delivered."""

    def run(self) -> None:
        while not self.stopping:
            self.wake.clear()
            try:
                while not self.stopping and (position := self.deliver_next()) is not None:
                    self.position = position
                    self.retry.succeeded()
                    with suppress(sqlite3.OperationalError):
                        self._store.put("cursor", self.name, position)
                self.refresh()
            except Exception as error:
                self.retry.failed(error)
                log.warning("%s: %s Trying again.", self.name, self.retry.fault, extra={"kind": self.name})
                time.sleep(self.retry.wait)
            else:
                self.retry.succeeded()
                self.wake.wait(2.0)

    def stop(self) -> None:
        self.stopping = True
        self.wake.set()


class ChannelCourier(Courier):
    def __init__(self, channel: Channel, store: Store, standing: Standing) -> None:
        super().__init__(channel.name, store)
        self.channel = channel
        self._standing = standing
        self._refreshed = -float("inf")

    def deliver_next(self) -> int | None:
        # One at a time, so that a failure never repeats a mail that was sent.
        for position, change in self._store.notices_after(self.position, 1):
            self.channel.send([change])
            return position
        return None

    def refresh(self) -> None:
        if time.monotonic() - self._refreshed >= REFRESH_SECONDS:
            self.channel.refresh(self._standing())
            self._refreshed = time.monotonic()


class MqttAlarms(Courier):
    def __init__(self, intake: Callable[[], Intake], store: Store, standing: Standing) -> None:
        super().__init__("mqtt alarms", store)
        self._intake, self._standing = intake, standing
        self._told: set[tuple[str, str]] = set()
        """The alarms published since the broker was found to have lost its state."""

    def deliver_next(self) -> int | None:
        notices = self._store.notices_after(self.position, 200)
        if not notices:
            return None
        intake = self._intake()
        intake.publish([mqtt_message(change) for _, change in notices], retain=True)
        if intake.session_lost:
            self._told |= {(change.asset, change.alarm) for _, change in notices}
        return notices[-1][0]

    def refresh(self) -> None:
        """A broker that has lost our session has lost the retained alarms too."""
        intake = self._intake()
        if intake.session_lost:
            standing = [msgspec.convert(alarm, AlarmChange) for alarm in self._standing()]
            if self.waiting:
                return
            forgotten = [alarm for alarm in standing if (alarm.asset, alarm.alarm) not in self._told]
            intake.publish([mqtt_message(alarm) for alarm in forgotten], retain=True)
            intake.session_lost, self._told = False, set()


class MqttResults(Courier):
    table = "results"

    def __init__(self, intake: Callable[[], Intake], store: Store) -> None:
        super().__init__("mqtt results", store)
        self._intake = intake

    def deliver_next(self) -> int | None:
        blocks = self._store.results_after(self.position, 500)
        if not blocks:
            return None
        wanted = [(name, data) for _, name, _, _, data in blocks if name != "alarms"]
        messages = [message for name, data in wanted for message in _result_messages(name, unpack(data))]
        for start in range(0, len(messages), 500):
            self._intake().publish(messages[start : start + 500])
        return blocks[-1][0]


def _result_messages(measurement: str, columns: Columns) -> Iterator[tuple[str, bytes]]:
    columns = {name: column for name, column in columns.items() if not name.startswith(INPUT)}
    for values in zip(*(column.tolist() for column in columns.values()), strict=True):
        row = {
            name: value
            for name, value in zip(columns, values, strict=True)
            if value == value and value is not None
        }
        topic = f"softsense/results/{topic_level(row['asset'])}/{topic_level(measurement)}"
        yield topic, orjson.dumps(row | {"time": format_time(row["time"])})
