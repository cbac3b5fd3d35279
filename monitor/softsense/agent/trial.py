"""Tells a plugin that kills the agent from a `kill -9` or power cut that struck while it ran.

The entries that were being processed are run again in a process of their own, which commits nothing.
"""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from softsense.adapters.store.journal import Journal
from softsense.adapters.store.state import Store
from softsense.agent.recovery import recover
from softsense.agent.setup import Setup

_FILE = "trial"
_LONG_ENOUGH = 3600.0


def killer(setup: Setup, messages: int, set_aside: list[str]) -> str | None:
    """The model in whose code the trial dies, if any."""
    path = setup.config.data_dir / _FILE
    command = [sys.executable, "-m", __name__, str(setup.path), str(messages), *set_aside]
    with suppress(subprocess.TimeoutExpired, OSError):
        path.write_bytes(b"")
        subprocess.run(
            command, capture_output=True, timeout=setup.config.limits.plugin_timeout + 10, check=False
        )
        return path.read_text(encoding="utf-8") or None
    return None


def _run(setup: Setup, messages: int, set_aside: list[str]) -> None:
    folder = setup.config.data_dir
    store, decoder = Store(folder), setup.decoder()

    def watch(name: str) -> None:
        (folder / _FILE).write_text(name, encoding="utf-8")

    engine = recover(setup, store, dict.fromkeys(set_aside, "it killed the agent"), watch)
    decoder.restore(store.get("agent", "decoder", {}))
    for _, entry in Journal(folder).after(store.get("agent", "position", 0), messages):
        if entry:
            engine.process(decoder.decode(entry.messages)[0] + entry.readings)
    engine.process([], _LONG_ENOUGH)
    engine.changes()


if __name__ == "__main__":
    _run(Setup(Path(sys.argv[1])), int(sys.argv[2]), sys.argv[3:])
