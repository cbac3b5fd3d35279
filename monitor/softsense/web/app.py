"""Runs the application on uvicorn."""

import asyncio
import socket
from typing import TYPE_CHECKING

import uvicorn

from softsense.config.schema import WebSettings
from softsense.web.guard import Guard
from softsense.web.latest import Latest
from softsense.web.routes import application

if TYPE_CHECKING:
    from softsense.agent.service import Agent


def run(
    agent: "Agent", latest: Latest, settings: WebSettings, listener: socket.socket, stopped: socket.socket
) -> None:
    """Serve until the other end of `stopped` is closed."""

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            # uvicorn's own wakes ten times a second to see whether it should stop.
            stopped.setblocking(False)
            await asyncio.get_running_loop().sock_recv(stopped, 1)

    config = uvicorn.Config(
        Guard(application(agent, latest), settings),
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=1,
    )
    Server(config).run([listener])
