"""The agent's session: journal, then acknowledge; reconnect for ever; publish on behalf of other threads."""

import logging
import socket
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from paho.mqtt.client import MQTTMessageInfo

from softsense.adapters.mqtt.connection import Connection
from softsense.adapters.store.journal import Entry, Journal
from softsense.adapters.store.state import Store
from softsense.config import MqttSettings
from softsense.errors import DeliveryError
from softsense.records import Message

DROPPED = "$SYS/broker/publish/messages/dropped"
BATCH = 2000
_BATCH_BYTES = 2**22
_MOST_HELD_BYTES = 2**25
_GATHER = 0.003
"""Seconds to wait for more messages to share a commit. A window as small as 3.1.1's cannot afford it."""
_LONGEST_RETRY = 3.0
log = logging.getLogger(__name__)


@dataclass
class _Parcel:
    messages: Sequence[tuple[str, bytes]]
    qos: int
    retain: bool
    sent: list[MQTTMessageInfo] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)
    delivered: bool = False


class Intake(threading.Thread):
    def __init__(self, settings: MqttSettings, filters: list[str], journal: Journal, store: Store) -> None:
        super().__init__(name="mqtt", daemon=True)
        self.settings = settings
        self.filters = filters
        """Replace the list to change the subscriptions."""
        self.paused = ""
        """Why nothing may be accepted now. The broker keeps what is not acknowledged."""
        self.disk_error = ""
        self.fault = "Not connected yet."
        """Empty while connected and subscribed."""
        self.listening = threading.Event()
        """Set once the first subscriptions are in place."""
        self.protocol = ""
        self.session_lost = False
        self.dropped: int | None = None
        """The broker's own count of messages that it discarded, for any client."""
        self._journal, self._store = journal, store
        self._parcels: deque[_Parcel] = deque()
        self._stopping = threading.Event()
        self._wake, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        self._recent: dict[int, tuple[str, bytes]] | None = None

    def publish(
        self, messages: Sequence[tuple[str, bytes]], qos: int = 1, retain: bool = False, wait: bool = True
    ) -> None:
        """With `wait`, returns once the broker has them all, or raises `DeliveryError`."""
        parcel = _Parcel(messages, qos, retain)
        if self.protocol:
            self._parcels.append(parcel)
            self._rouse()
            while wait and self.protocol and not parcel.done.wait(0.5):
                pass
        if wait and not parcel.delivered:
            raise DeliveryError("The broker is not connected.", 0.2)

    def stop(self) -> None:
        self._stopping.set()
        self._rouse()
        self.join(15)

    def _rouse(self) -> None:
        with suppress(OSError):
            self._waker.send(b".")

    def run(self) -> None:
        delay = 0.1
        while not self._stopping.is_set():
            started = time.monotonic()
            try:
                connection = Connection(self.settings, persistent=True)
                try:
                    self._serve(connection)
                finally:
                    self.protocol = ""
                    while self._parcels:
                        self._parcels.popleft().done.set()
                    connection.close()
            except Exception as error:
                self.fault = str(error) if isinstance(error, DeliveryError) else f"MQTT failed: {error!r}"
                log.warning("%s Trying again.", self.fault)
            delay = 0.1 if time.monotonic() - started > 10 else min(delay * 1.5, _LONGEST_RETRY)
            self._stopping.wait(delay)
        self._wake.close()
        self._waker.close()

    def _serve(self, connection: Connection) -> None:
        client = connection.client
        self.protocol = connection.protocol
        self._recent = None if connection.session_present else {}
        self.session_lost |= not connection.session_present
        gather = _GATHER if connection.protocol == "5" else 0.0
        subscribed: list[str] | None = None
        connection.subscribe([DROPPED], qos=0)
        while not self._stopping.is_set():
            if subscribed is not self.filters:
                subscribed = self.filters
                self._subscribe(connection, subscribed)
            blocked = self.paused or self.disk_error
            wait = 0.0 if client.messages and not blocked else 0.25
            connection.poll(wait, self._wake, read=client.bytes_held < _MOST_HELD_BYTES)
            self._note_subscriptions(connection)
            self._send_parcels(connection)
            if client.messages and not self.paused:
                if gather and len(client.messages) < BATCH // 4:
                    time.sleep(gather)
                while (
                    len(client.messages) < BATCH and client.bytes_held < _BATCH_BYTES and connection.poll(0)
                ):
                    pass
                self._accept(connection)

    def _subscribe(self, connection: Connection, filters: list[str]) -> None:
        connection.refused_filters.clear()
        # The session outlives the configuration. Dropped last, so that a topic in both lists has no gap.
        connection.subscribe(filters)
        if stale := sorted(set(self._store.get("mqtt", "filters", [])) - set(filters)):
            connection.client.unsubscribe(stale)
        with suppress(sqlite3.OperationalError):
            self._store.put("mqtt", "filters", filters)

    def _note_subscriptions(self, connection: Connection) -> None:
        if connection.subscribed:
            refused = [name for name in connection.refused_filters if name != DROPPED]
            fault = (
                f"The broker refuses a subscription to {', '.join(refused)}. Check its access list."
                if refused
                else ""
            )
            if fault != self.fault:
                self.fault = fault
                self.listening.set()
                listening = f"Listening at {self.settings.url} (MQTT {self.protocol})."
                log.log(logging.ERROR if fault else logging.INFO, fault or listening)

    def _send_parcels(self, connection: Connection) -> None:
        for parcel in list(self._parcels):
            if not parcel.sent:
                publish = connection.client.publish
                parcel.sent = [publish(*message, parcel.qos, parcel.retain) for message in parcel.messages]
            if all(not info.rc and info.is_published() for info in reversed(parcel.sent)):
                parcel.delivered = True
                self._parcels.remove(parcel)
                parcel.done.set()

    def _accept(self, connection: Connection) -> None:
        client = connection.client
        messages, packet_ids = client.messages, client.packet_ids
        skipped = set(filter(lambda place: self._seen(packet_ids[place], messages[place]), client.repeats))
        for place in (
            [p for p, packet_id in enumerate(packet_ids) if not packet_id] if 0 in packet_ids else ()
        ):
            if messages[place].topic == DROPPED:
                skipped.add(place)
                with suppress(ValueError):
                    self.dropped = int(messages[place].payload)
        if skipped:
            kept = [place for place in range(len(messages)) if place not in skipped]
            messages, packet_ids = [messages[p] for p in kept], [packet_ids[p] for p in kept]
        try:
            if messages:
                self._journal.append(Entry(messages[-1].received, messages, packet_ids))
        except sqlite3.OperationalError as error:
            self.disk_error = f"The journal cannot be written: {error}."
            log.error("%s Nothing is acknowledged until it can.", self.disk_error)
            self._stopping.wait(0.5)
            return
        self.disk_error = ""
        client.acknowledge()

    def _seen(self, packet_id: int, message: Message) -> bool:
        """Whether a message with the DUP flag was journalled before its acknowledgement went astray."""
        if self._recent is None:
            self._recent = {}
            for number, earlier in self._journal.last_delivered():
                self._recent.setdefault(number, (earlier.topic, earlier.payload))
        return self._recent.get(packet_id) == (message.topic, message.payload)
