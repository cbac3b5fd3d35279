"""Opens the web port, and serves it from a thread of its own."""

import logging
import select
import socket
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from softsense.config.schema import WebSettings
from softsense.errors import SoftsenseError

if TYPE_CHECKING:
    from softsense.agent.service import Agent

log = logging.getLogger(__name__)


def serve(agent: "Agent", settings: WebSettings) -> Callable[[], None]:
    """Start serving, and return the function that stops it."""
    listener = _listen(settings)
    stop, stopped = socket.socketpair()

    def work() -> None:
        with listener, stopped:
            # The web libraries cost time and memory, so they are loaded for the first visitor.
            if stopped not in select.select([listener, stopped], [], [])[0]:
                from softsense.web.app import run

                run(agent, settings, listener, stopped)

    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    log.info("The page is at http://%s:%d/", host, listener.getsockname()[1])
    thread = threading.Thread(target=work, name="web", daemon=True)
    thread.start()

    def close() -> None:
        stop.close()
        thread.join(2)

    return close


def _listen(settings: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SoftsenseError(
            f"The page cannot listen on {settings.host}, port {settings.port}: {error.strerror}. "
            "Choose another host or port under [web]."
        ) from None
