"""Decides who may ask: this machine, or whoever holds the token, and never another site's page."""

import hmac
import re
import time
from contextlib import suppress
from importlib.resources import files
from urllib.parse import parse_qs

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softsense.config.schema import WebSettings

LONGEST_BODY = 16_384
LOGIN_SECONDS = 30 * 86400

_THIS_MACHINE = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    # plotly styles its figures inline. No script runs but those served here.
    "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "x-frame-options": "DENY",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: WebSettings) -> None:
        self._app = app
        self._token = settings.token.get_secret_value().encode() if settings.token else b""
        # Browsers share cookies between the ports of a host, and so between agents.
        self._cookie = f"softsense-{settings.port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers[name] = value
                # Scripts are kept, and checked against their ETag. Data never is.
                headers["cache-control"] = "private, no-cache" if "etag" in headers else "no-store"
            await send(message)

        with suppress(ClientDisconnect):
            answer = await self._intercept(Request(scope, receive))
            await (answer or self._app)(scope, receive, send_guarded)

    async def _intercept(self, request: Request) -> Response | None:
        path, headers = request.scope["path"], request.headers
        if path == "/alive":
            return PlainTextResponse("alive\n")
        # A site can point its own name at this machine, but it cannot know the token.
        if not self._token and not _THIS_MACHINE.fullmatch(headers.get("host", "")):
            return PlainTextResponse("Use localhost, or set a token under [web] to use another name.", 403)
        if _from_another_site(request):
            return PlainTextResponse("Another site's page may not use this one.", 403)
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > LONGEST_BODY:
            return PlainTextResponse(f"Send at most {LONGEST_BODY:,} bytes, with a Content-Length.", 413)
        if not self._token:
            return None
        if (request.method, path) == ("POST", "/login"):
            return self._log_in(request, await request.body())
        if self._admitted(request):
            return None
        if path == "/":
            return _login_page("")
        return PlainTextResponse(
            "Log in, or send the header Authorization: Bearer TOKEN.", 401, {"www-authenticate": "Bearer"}
        )

    def _admitted(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return hmac.compare_digest(given.encode("latin-1").strip(), self._token)
        ticket = request.cookies.get(self._cookie, "")
        expiry = ticket.partition(".")[0]
        return (
            hmac.compare_digest(ticket.encode(), self._ticket(expiry).encode()) and int(expiry) > time.time()
        )

    def _ticket(self, expiry: str) -> str:
        """Outlives a restart, ends when the token changes, and does not give the token away."""
        return f"{expiry}.{hmac.digest(self._token, f'login until {expiry}'.encode(), 'sha256').hex()}"

    def _log_in(self, request: Request, body: bytes) -> Response:
        given = parse_qs(body.decode(errors="replace")).get("token", [""])[0]
        if not hmac.compare_digest(given.strip().encode(), self._token):
            return _login_page("That is not the token.")
        response = RedirectResponse("./", 303)
        response.set_cookie(
            self._cookie,
            self._ticket(str(int(time.time()) + LOGIN_SECONDS)),
            max_age=LOGIN_SECONDS,
            httponly=True,
            secure=request.headers.get("origin", "").startswith("https:"),
        )
        return response


def _from_another_site(request: Request) -> bool:
    """Browsers say where a request comes from. A link to the page may be followed from anywhere."""
    headers = request.headers
    if (site := headers.get("sec-fetch-site")) is not None:
        link = (request.method, request.scope["path"], headers.get("sec-fetch-dest")) == (
            "GET",
            "/",
            "document",
        )
        return site not in ("same-origin", "none") and not link
    # Over plain HTTP to another machine, they send only the origin.
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def _login_page(complaint: str) -> Response:
    page = files("softsense.web").joinpath("static", "login.html").read_text(encoding="utf-8")
    return HTMLResponse(page.replace("<!-- complaint -->", complaint), 401, {"www-authenticate": "Bearer"})
