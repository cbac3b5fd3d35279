"""Notes which plugin is running, so that one which hangs or kills the process is known afterwards."""

import json
import mmap
import time
from pathlib import Path

_SIZE = 4096
_RUNNING = 256
DEATHS_ALLOWED = 9
"""At one message, for a plugin that a trial does not convict."""
_KILLED = "it killed the agent"


class Breadcrumb:
    """A mapped file: writing to it costs no system call, and it outlives the process."""

    def __init__(self, folder: Path, position: int) -> None:
        path = folder / "running"
        left = path.read_bytes().ljust(_SIZE, b"\0") if path.exists() else bytes(_SIZE)
        with path.open("r+b" if path.exists() else "w+b") as file:
            file.write(left[:_SIZE])
            file.flush()
            self._map = mmap.mmap(file.fileno(), _SIZE)
        self._running: tuple[str, float] | None = None
        try:
            noted, self._faults = json.loads(left[_RUNNING:].rstrip(b"\0"))
        except (ValueError, TypeError):
            noted = None
        if noted != position:
            self._faults = {}
        self._position = position
        name = left[:_RUNNING].rstrip(b"\0").decode(errors="replace")
        if name:
            deaths, why = self._faults.get(name, (0, _KILLED))
            self._note(name, deaths + 1, why)
        self.suspicious = bool(name) and name not in self.culprits
        """Whether the last process ended inside a plugin that is not known to be at fault."""
        self.watch("")

    @property
    def culprits(self) -> dict[str, str]:
        return {name: why for name, (deaths, why) in self._faults.items() if deaths > DEATHS_ALLOWED}

    def watch(self, name: str) -> None:
        self._running = (name, time.monotonic()) if name else None
        self._map[:_RUNNING] = name.encode()[:_RUNNING].ljust(_RUNNING, b"\0")

    def hung(self, timeout: float) -> str | None:
        """The plugin that has not returned in time, if any. It is noted for the next process."""
        running = self._running
        if running is None or time.monotonic() - running[1] < timeout:
            return None
        self.convict(running[0], f"it did not return within {timeout:g} s")
        return running[0]

    def convict(self, name: str, why: str = _KILLED) -> None:
        self._note(name, DEATHS_ALLOWED + 1, why)

    def advance(self, position: int) -> None:
        self._position = position

    def forgive(self) -> None:
        self._faults = {}
        self._map[_RUNNING:] = bytes(_SIZE - _RUNNING)

    def _note(self, name: str, deaths: int, why: str) -> None:
        self._faults[name] = (deaths, why)
        text = json.dumps([self._position, self._faults]).encode()
        self._map[_RUNNING:] = text.ljust(_SIZE - _RUNNING, b"\0")[: _SIZE - _RUNNING]
