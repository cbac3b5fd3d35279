"""paho, reading its socket in blocks.

Stock paho makes three system calls and several objects for each message, which costs more than all the
rest of the agent. This subclass takes PUBLISH packets straight from a buffer and leaves every other
packet to paho. It overrides private methods, so paho's version is capped and a test compares the two.
"""

import struct
from typing import Any

from paho.mqtt.client import PUBACK, PUBLISH, Client, MQTTv5, time_func
from paho.mqtt.enums import MQTTErrorCode

from softsense.adapters.decode.limits import PAYLOAD_BYTES, Cache
from softsense.records import Message

_BLOCK = 2**17
_LARGEST_PACKET = PAYLOAD_BYTES + 2**18
"""A longer one is cut here: what is left is still too long, and so is rejected."""


class BlockClient(Client):
    """For one connection. Messages gather in `messages` until the caller acknowledges them."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.messages: list[Message] = []
        self.packet_ids: list[int] = []
        """Along `messages`; 0 for QoS 0."""
        self.repeats: list[int] = []
        """The places in `messages` of those with the DUP flag."""
        self.bytes_held = 0
        self.now = 0
        """Set by the caller: the time of receipt to give to the next messages."""
        self._pieces: list[bytes] = []
        self._lacking = 0
        self._surplus = 0
        self._topics: Cache[bytes, str] = Cache()

    def acknowledge(self) -> None:
        """Acknowledge all the gathered messages in one write, and let go of them."""
        wanted = list(filter(None, self.packet_ids))
        self.messages, self.packet_ids, self.repeats, self.bytes_held = [], [], [], 0
        if wanted:
            words = [PUBACK << 8 | 2] * (2 * len(wanted))
            words[1::2] = wanted
            self._packet_queue(PUBACK, struct.pack(f">{len(words)}H", *words), 0, 1)

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        if self._sock is None:
            return MQTTErrorCode.MQTT_ERR_NO_CONN
        try:
            block = self._sock_recv(_BLOCK)
        except BlockingIOError:
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        except OSError:
            block = b""
        if not block:
            return self._loop_rc_handle(MQTTErrorCode.MQTT_ERR_CONN_LOST)
        self._last_bytes_received = time_func()
        if self._surplus:
            block, self._surplus = block[self._surplus :], max(self._surplus - len(block), 0)
        self._pieces.append(block)
        self._lacking -= len(block)
        if self._lacking > 0:
            return MQTTErrorCode.MQTT_ERR_SUCCESS
        try:
            return self._loop_rc_handle(self._split(b"".join(self._pieces)))
        except IndexError:
            return self._loop_rc_handle(MQTTErrorCode.MQTT_ERR_PROTOCOL)

    def _split(self, data: bytes) -> MQTTErrorCode:
        messages, packet_ids, topics, now = self.messages, self.packet_ids, self._topics, self.now
        has_properties = self._protocol == MQTTv5
        start, size, self._lacking = 0, len(data), 0
        while start + 1 < size:
            first, length, at = data[start], data[start + 1], start + 2
            if length > 127:
                length, at = _variable_length(data, start + 1)
            end = at + length
            kept = end if length <= _LARGEST_PACKET else at + _LARGEST_PACKET
            if kept > size:
                self._lacking = kept - size
                break
            if first & 0xF0 != PUBLISH:
                self._in_packet.update(
                    {"command": first, "remaining_length": length, "packet": bytearray(data[at:kept])}
                )
                if (code := self._packet_handle()) or self._sock is None:
                    return code
            else:
                body = at + 2 + (data[at] << 8 | data[at + 1])
                name = data[at + 2 : body]
                topic = topics.get(name) or topics.keep(
                    name, name.decode(errors="replace"), 200 + 2 * len(name)
                )
                if first & 6:
                    packet_id = data[body] << 8 | data[body + 1]
                    body += 2
                    if first & 8:
                        self.repeats.append(len(messages))
                else:
                    packet_id = 0
                if has_properties:
                    body = sum(_variable_length(data, body)) if data[body] else body + 1
                messages.append(Message(topic, data[body:kept], now, first & 1 == 1))
                packet_ids.append(packet_id)
            start = end
        self.bytes_held += min(start, size)
        self._surplus = max(start - size, self._surplus)
        self._pieces = [data[start:]] if start < size else []
        return MQTTErrorCode.MQTT_ERR_SUCCESS


def _variable_length(data: bytes, at: int) -> tuple[int, int]:
    """An MQTT variable byte integer, and where it ends: one past the data, if the data cuts it short."""
    value = 0
    for shift, byte in enumerate(data[at : at + 4]):
        value |= (byte & 127) << 7 * shift
        if byte < 128:
            return value, at + shift + 1
    if at + 4 <= len(data):
        raise IndexError("a length of more than four bytes")
    return 0, len(data) + 1
