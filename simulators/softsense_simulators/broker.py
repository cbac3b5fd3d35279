"""An embedded MQTT 3.1.1 broker on loopback, for the demo."""

import asyncio
import logging
import socket
import threading
from concurrent.futures import Future

from amqtt.broker import Broker


def free_port(preferred: int = 0) -> int:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", preferred))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def start_broker() -> int:
    """Returns its port. It runs until the process ends."""
    port = free_port()
    started: Future[None] = Future()
    for name in ("amqtt", "transitions", "asyncio"):  # They report each probe for MQTT 5 as a fault.
        logging.getLogger(name).setLevel(logging.CRITICAL)

    async def serve() -> None:
        try:
            await Broker(
                {
                    "listeners": {"default": {"type": "tcp", "bind": f"127.0.0.1:{port}"}},
                    "plugins": {
                        "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
                    },
                }
            ).start()
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(None)
        await asyncio.Event().wait()

    threading.Thread(target=asyncio.run, args=(serve(),), name="broker", daemon=True).start()
    started.result()
    return port
