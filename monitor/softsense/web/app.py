"""The routes of the web port, and the server that answers them."""

import asyncio
import socket
from typing import TYPE_CHECKING

import uvicorn
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from softsense.agent.health import examine
from softsense.config.schema import WebSettings
from softsense.web.guard import Guard
from softsense.web.monitoring import Metrics, verdict

if TYPE_CHECKING:
    from softsense.agent.service import Agent


def run(agent: "Agent", settings: WebSettings, listener: socket.socket, stopped: socket.socket) -> None:
    """Serve until the other end of `stopped` is closed."""

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            # uvicorn's own wakes ten times a second to see whether it should stop.
            stopped.setblocking(False)
            await asyncio.get_running_loop().sock_recv(stopped, 1)

    config = uvicorn.Config(
        Guard(_routes(agent), settings),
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


def _routes(agent: "Agent") -> Starlette:
    registry = CollectorRegistry()
    registry.register(Metrics(agent))
    ProcessCollector(registry=registry)

    def health(_: Request) -> Response:
        found = verdict(examine(agent))
        return JSONResponse(found, 503 if found["status"] == "failing" else 200)

    def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return Starlette(routes=[Route("/health", health), Route("/metrics", metrics)])
