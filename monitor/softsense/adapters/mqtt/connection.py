"""Opening a connection: TLS, login, and MQTT 5 or else 3.1.1."""

import secrets
import select
import socket
import ssl
import time
from contextlib import suppress
from typing import Any

from paho.mqtt.client import MQTTv5, MQTTv311
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from softsense.adapters.mqtt.block_client import BlockClient
from softsense.adapters.store.journal import WINDOW
from softsense.config import MqttSettings
from softsense.errors import DeliveryError

_NEVER_EXPIRE = 0xFFFFFFFF
_ANSWER_WITHIN = 10.0
_WRONG_PROTOCOL = ("Unsupported protocol version", "Protocol error", "Malformed packet")


class Connection:
    """A client that the broker has accepted. It is not reconnected: open another."""

    def __init__(self, settings: MqttSettings, persistent: bool) -> None:
        """Only the agent is `persistent`; all else connects clean, under a throwaway id."""
        self.settings = settings
        self.session_present = False
        self.refused_filters: list[str] = []
        self._awaited: dict[int | None, list[str]] = {}
        self._closed_because = ""
        versions = {"5": [MQTTv5], "3.1.1": [MQTTv311]}.get(settings.protocol, [MQTTv5, MQTTv311])
        for version in versions:
            try:
                refusal = self._open(version, persistent)
            except ssl.SSLCertVerificationError as error:
                raise self._error(
                    f"has a certificate that is not trusted ({error.verify_message}). Check ca_file"
                ) from None
            except (OSError, ValueError) as error:
                raise self._error(f"cannot be reached: {getattr(error, 'strerror', None) or error}") from None
            if refusal is None:
                return
            self.client._sock_close()
            if refusal and refusal not in _WRONG_PROTOCOL:
                raise self._error(
                    f"refuses the connection: {refusal}. Check username, password and client_id"
                )
        raise self._error(
            f"closed the connection{f' ({refusal})' if refusal else ''}. "
            "Check the port, whether it wants mqtts://, and any client certificate"
        )

    def _error(self, what: str) -> DeliveryError:
        return DeliveryError(f"The broker at {self.settings.url} {what}.")

    def _open(self, version: MQTTProtocolVersion, persistent: bool) -> str | None:
        """None when accepted, else the broker's reason, which is empty if it gave none."""
        settings = self.settings
        client = self.client = BlockClient(
            CallbackAPIVersion.VERSION2,
            settings.client_id if persistent else f"softsense{secrets.token_hex(7)}",
            clean_session=None if version == MQTTv5 else not persistent,
            protocol=version,
            reconnect_on_failure=False,
        )
        answers: list[Any] = []
        client.on_connect = lambda _client, _data, flags, reason, _properties: answers.append((flags, reason))
        client.on_subscribe = self._subscribed
        client.on_disconnect = self._disconnected
        client.on_socket_open = _send_at_once
        if settings.username is not None:
            client.username_pw_set(
                settings.username, settings.password.get_secret_value() if settings.password else None
            )
        if settings.tls:
            client.tls_set_context(tls_context(settings))
        options: dict[str, Any] = {}
        if version == MQTTv5:
            properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            properties.ReceiveMaximum = WINDOW
            properties.SessionExpiryInterval = _NEVER_EXPIRE if persistent else 0
            options = {"clean_start": not persistent, "properties": properties}
        client.connect(*settings.address, keepalive=int(settings.keepalive), **options)
        deadline = time.monotonic() + _ANSWER_WITHIN
        while not answers and time.monotonic() < deadline:
            try:
                self.poll(0.2)
            except DeliveryError:
                break
        if not answers:
            return ""
        flags, reason = answers[0]
        self.session_present = flags.session_present
        return str(reason) if reason.is_failure else None

    @property
    def protocol(self) -> str:
        return "5" if self.client.protocol == MQTTv5 else "3.1.1"

    @property
    def subscribed(self) -> bool:
        return not self._awaited

    def subscribe(self, filters: list[str], qos: int = 1) -> None:
        for start in range(0, len(filters), 100):
            some = filters[start : start + 100]
            self._awaited[self.client.subscribe([(name, qos) for name in some])[1]] = some

    def _subscribed(self, _client: Any, _data: Any, mid: int, reasons: list[Any], _properties: Any) -> None:
        asked = self._awaited.pop(mid, [])
        self.refused_filters += [
            name for name, reason in zip(asked, reasons, strict=False) if reason.is_failure
        ]

    def _disconnected(self, _client: Any, _data: Any, flags: Any, reason: Any, _properties: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._closed_because = f": {reason}"

    def poll(self, timeout: float, wake: socket.socket | None = None, read: bool = True) -> bool:
        """Do one turn of network work. Returns whether anything was read; raises once the link is lost."""
        client = self.client
        link = client.socket()
        readable: list[Any] = []
        if link is not None:
            buffered = read and isinstance(link, ssl.SSLSocket) and link.pending()
            watched = [each for each in (link if read else None, wake) if each]
            readable, writable, _ = select.select(
                watched, [link] if client.want_write() else [], [], 0 if buffered else timeout
            )
            readable += [link] if buffered else []
            client.now = time.time_ns()
            if wake is not None and wake in readable:
                wake.recv(4096)
            failed = (link in readable and client.loop_read()) or (writable and client.loop_write())
            if not (failed or client.loop_misc() or client.socket() is None):
                return link in readable
        raise self._error(f"dropped the connection{self._closed_because}")

    def close(self) -> None:
        """Send what is queued, acknowledgements above all, and say goodbye."""
        link = self.client.socket()
        if isinstance(link, socket.socket):
            # Closing with data unread resets the link, and the broker may then miss our last writes.
            with suppress(OSError), socket.fromfd(link.fileno(), link.family, link.type) as same:
                link.settimeout(1.0)
                self.client.disconnect()
                same.settimeout(1.0)
                deadline = time.monotonic() + 1.0
                while time.monotonic() < deadline and same.recv(2**16):
                    pass
        self.client._sock_close()


def _send_at_once(_client: Any, _data: Any, link: Any) -> None:
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


def tls_context(settings: MqttSettings) -> ssl.SSLContext:
    """Certificate and host name are always verified."""
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            password = settings.key_password.get_secret_value() if settings.key_password else ""
            context.load_cert_chain(settings.cert_file, settings.key_file, password)
    except OSError as error:
        files = ", ".join(
            str(path) for path in (settings.ca_file, settings.cert_file, settings.key_file) if path
        )
        raise DeliveryError(
            f"The TLS files under [mqtt] cannot be used ({files}): {error.strerror}."
        ) from None
    return context
