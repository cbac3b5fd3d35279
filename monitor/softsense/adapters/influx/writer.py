"""Sends lines, and tells a server that is down from one that refuses some of them."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from time import time

from softsense.config import InfluxSettings
from softsense.errors import DeliveryError

_BAD_LINES = re.compile(r"partial write|pars|conflict|retention|line|field|column|points|invalid", re.I)
_BAD_SETUP = re.compile(
    r"org(id|anization)?\b|not found|bucket (is )?required|database is required|db name", re.I
)
_TRIES_WITHOUT_SUCCESS = 40
_SLOW_RETRY = 5.0


@dataclass
class _Reply:
    status: int
    text: str
    retry_after: float | None = None


@dataclass
class _Attempt:
    refused: list[tuple[bytes, str]] = field(default_factory=list)
    accepted: bool = False
    """Whether the server has shown that it reads lines at all."""
    tries: int = 0


class InfluxWriter:
    def __init__(self, settings: InfluxSettings) -> None:
        from influxdb_client import InfluxDBClient

        self.settings = settings
        self._client = InfluxDBClient(
            settings.url,
            timeout=int(settings.timeout * 1000),
            retries=False,
            ssl_ca_cert=settings.ca_file and str(settings.ca_file),
        )
        self._headers = {"Content-Type": "text/plain; charset=utf-8"}
        self._secrets = [s.get_secret_value() for s in (settings.token, settings.password) if s]
        if settings.token:
            self._headers["Authorization"] = f"Token {self._secrets[0]}"
        elif settings.password:
            login = b64encode(f"{settings.username}:{self._secrets[0]}".encode()).decode()
            self._secrets.append(login)
            self._headers["Authorization"] = f"Basic {login}"
        # Every version takes a user and password on the old path, and 2.x only there.
        self._old_path = settings.username is not None

    def write(self, body: bytes) -> list[tuple[bytes, str]]:
        """Store the lines. Returns those that the server will never take, each with its reason.

        Raises `DeliveryError` when the same lines should be sent again later.
        """
        attempt = _Attempt()
        if body:
            self._send(body, attempt)
        if attempt.refused and not attempt.accepted:
            raise DeliveryError(f"InfluxDB refuses the write: {attempt.refused[0][1]}", _SLOW_RETRY)
        return attempt.refused

    def probe(self) -> None:
        """Check the address, login and bucket without storing anything."""
        reply = self._post(b"# softsense\n")
        if reply.status not in (200, 204) and (error := self._fault(reply)):
            raise error

    def close(self) -> None:
        self._client.close()

    def _send(self, body: bytes, attempt: _Attempt) -> None:
        reply = self._post(body)
        attempt.tries += 1
        # Some other web server at that address may well say 200, but with a page.
        if reply.status == 204 or (reply.status == 200 and not reply.text):
            attempt.accepted = True
            return
        if error := self._fault(reply):
            raise error
        attempt.accepted |= reply.status == 413 or bool(_BAD_LINES.search(reply.text))
        reason = f"HTTP {reply.status}: {self._told(reply.text)}"
        if not attempt.accepted and attempt.tries > _TRIES_WITHOUT_SUCCESS:
            raise DeliveryError(f"InfluxDB refuses the write: {reason}", _SLOW_RETRY)
        count = body.count(b"\n")
        if count == 1 or re.search(rf"retention policy dropped={count}\b", reply.text):
            attempt.refused += [(line, reason) for line in body.splitlines()]
            return
        middle = body.rfind(b"\n", 0, len(body) // 2) + 1 or body.find(b"\n") + 1
        self._send(body[:middle], attempt)
        self._send(body[middle:], attempt)

    def _fault(self, reply: _Reply) -> DeliveryError | None:
        """The error for a reply that is not about particular lines."""
        about_lines = "partial write" in reply.text or "pars" in reply.text
        if reply.status in (413, 422) or (reply.status == 500 and "partial write" in reply.text):
            return None
        if reply.status == 400 and (about_lines or not _BAD_SETUP.search(reply.text)):
            return None
        words = self._told(reply.text).rstrip(".")
        said = f"InfluxDB at {self.settings.url} answered HTTP {reply.status}: {words}."
        if reply.status in (408, 429) or (reply.status >= 500 and "not found" not in reply.text):
            return DeliveryError(said, reply.retry_after)
        cure = "the token, or username and password" if reply.status in (401, 403) else "url, org and bucket"
        return DeliveryError(f"{said} Check {cure} under [influxdb]; the bucket must exist.", _SLOW_RETRY)

    def _post(self, body: bytes) -> _Reply:
        old_path = self._old_path  # Another thread may be finding out the same.
        reply = self._request(body, old_path)
        if reply.status == 404 and not re.search("bucket|database|org", reply.text):
            self._old_path = not old_path
            reply = self._request(body, not old_path)
        return reply

    def _request(self, body: bytes, old_path: bool) -> _Reply:
        from influxdb_client.rest import ApiException
        from urllib3.exceptions import HTTPError

        database, _, policy = self.settings.bucket.partition("/")
        query = (
            {"db": database, "rp": policy}
            if old_path
            else {"org": self.settings.org, "bucket": self.settings.bucket}
        )
        try:
            response = self._client.api_client.call_api(
                "/write" if old_path else "/api/v2/write",
                "POST",
                query_params=[(key, value) for key, value in (query | {"precision": "ns"}).items() if value],
                header_params=dict(self._headers),
                body=body,
                _preload_content=False,
                _return_http_data_only=True,
            )
            return _Reply(response.status, _words(response.data))
        except ApiException as error:
            if error.status:
                return _Reply(error.status, _words(error.body), _seconds(error.headers.get("Retry-After")))
            cause = error.reason
        except (HTTPError, OSError, ValueError) as error:
            cause = re.sub(r"^.*?(\[Errno -?\d+\] |\): )", "", str(error.__cause__ or error))
        raise DeliveryError(f"InfluxDB at {self.settings.url} cannot be reached: {self._told(cause)}.")

    def _told(self, words: str) -> str:
        """A server's words, fit for a log."""
        for secret in filter(None, self._secrets):
            words = words.replace(secret, "***")
        words = " ".join(words.split())
        return words if len(words) <= 400 else f"{words[:300]} … {words[-90:]}"


def _words(body: bytes | str | None) -> str:
    return (body.decode(errors="replace") if isinstance(body, bytes) else body or "").strip()


def _seconds(retry_after: str | None) -> float | None:
    if not retry_after:
        return None
    try:
        return (
            float(retry_after)
            if retry_after.isdigit()
            else parsedate_to_datetime(retry_after).timestamp() - time()
        )
    except ValueError:
        return None
