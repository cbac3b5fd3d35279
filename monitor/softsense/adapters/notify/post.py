"""Posts JSON to a URL that is a secret: no error or log line quotes it."""

import logging
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

import msgspec
from pydantic import SecretStr

from softsense.errors import DeliveryError

log = logging.getLogger(__name__)

_UNFIT_MESSAGE = (400, 413, 422)
_LONGEST_WAIT = 300.0


class Endpoint:
    def __init__(self, name: str, url: str, headers: Mapping[str, SecretStr], timeout: float) -> None:
        import urllib3

        logging.getLogger("urllib3").setLevel(logging.ERROR)  # below this it logs whole URLs
        parts = urlsplit(url)
        self._name = name
        self._url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
        self._headers = urllib3.HTTPHeaderDict({"Content-Type": "application/json"})
        if parts.username is not None:
            login = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            self._headers.update(urllib3.make_headers(basic_auth=login, basic_auth_encoding="utf-8"))
        self._headers.update({key: value.get_secret_value() for key, value in headers.items()})
        self._pool = urllib3.PoolManager(retries=False, timeout=timeout)

    def post(self, document: object) -> None:
        from urllib3.exceptions import HTTPError

        body = msgspec.json.encode(document)
        try:
            # A redirect could hand the headers to another host, and a reply's body could be endless.
            reply = self._pool.request(
                "POST", self._url, body=body, headers=self._headers, redirect=False, preload_content=False
            )
            reply.close()
        except (HTTPError, OSError, ValueError) as error:
            cause = getattr(error.__cause__, "strerror", None) or type(error).__name__
            raise DeliveryError(f"{self._name} cannot be reached ({cause}). Check its URL.") from None
        if reply.status in _UNFIT_MESSAGE:
            # Sending it again would get the same answer, and hold up every later alarm.
            log.error("%s refused an alarm with HTTP %d; it is not sent again.", self._name, reply.status)
        elif reply.status >= 300:
            cure = "It may be down or busy" if reply.status >= 429 else "Check its URL and credentials"
            wait = reply.headers.get("Retry-After", "")
            retry_after = min(float(wait), _LONGEST_WAIT) if wait.isdecimal() else None
            raise DeliveryError(f"{self._name} answered HTTP {reply.status}. {cure}.", retry_after)
