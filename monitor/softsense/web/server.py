"""Opens the web port, and serves it from a thread of its own."""

import logging
import select
import socket
import threading
from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING

from softsense.config.schema import WebSettings
from softsense.errors import SoftsenseError
from softsense.web.catalogue import followed
from softsense.web.latest import Latest

if TYPE_CHECKING:
    from softsense.agent.service import Agent

_FOLLOW_EVERY = 10.0
_SAVE_AFTER_ROUNDS = 30
log = logging.getLogger(__name__)


def serve(agent: "Agent", settings: WebSettings) -> Callable[[], None]:
    """Start serving, and return the function that stops it."""
    listener = _listen(settings)
    stop, stopped = socket.socketpair()
    closing = threading.Event()
    latest = Latest(agent.core.store)

    def follow() -> None:
        for round_ in count(1):
            last = closing.wait(_FOLLOW_EVERY)
            latest.tables(followed(agent.core.setup))
            if last or round_ % _SAVE_AFTER_ROUNDS == 0:
                latest.save()
            if last:
                return

    def work() -> None:
        with listener, stopped:
            # The web libraries cost time and memory, so they are loaded for the first visitor.
            if stopped not in select.select([listener, stopped], [], [])[0]:
                from softsense.web.app import run

                run(agent, latest, settings, listener, stopped)

    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    log.info("The page is at http://%s:%d/", host, listener.getsockname()[1])
    threads = [threading.Thread(target=job, name="web", daemon=True) for job in (work, follow)]
    for thread in threads:
        thread.start()

    def close() -> None:
        stop.close()
        closing.set()
        for thread in threads:
            thread.join(2)

    return close


def _listen(settings: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SoftsenseError(
            f"The page cannot listen on {settings.host}, port {settings.port}: {error.strerror}. "
            "Choose another host or port under [web]."
        ) from None
    # Connections inherit this. Without it each small answer waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
