"""What belongs to the agent's process as a whole: threads, signals and the way out."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from softsense.agent.logs import start_logging
from softsense.tuning import reuse_freed_memory, use_one_numeric_thread

if TYPE_CHECKING:
    from softsense.agent.service import Agent


def prepare_process(level: int = logging.INFO) -> None:
    """Call it before numpy is imported."""
    use_one_numeric_thread()
    reuse_freed_memory()
    gc.set_threshold(50_000, 20, 20)  # The rows that pass hold no cycles.
    sys.setswitchinterval(0.001)  # An alarm passes through three threads, and waits this long at each turn.
    start_logging(level)


def run_until_signalled(agent: "Agent", afterwards: Callable[[], None] = lambda: None) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: setattr(agent, "stopping", True))
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda *_: setattr(agent, "reload_asked", True))
    try:
        agent.run()
    finally:
        afterwards()
    # All is durable, and a write to a server that never answers must not hold up the exit.
    sys.stdout.flush()
    os._exit(0)
