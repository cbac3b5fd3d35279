"""Journals the new rows of watched folders."""

import logging
import time
from typing import Any

from softsense.adapters.files.folder import WatchedFolder
from softsense.adapters.store.journal import Entry, Journal
from softsense.adapters.store.state import Store
from softsense.agent.setup import Setup
from softsense.packing import pack

log = logging.getLogger(__name__)


class Folders:
    """Build it only when the journal is drained: how far each folder was read is committed with its rows."""

    def __init__(self, setup: Setup, journal: Journal, store: Store) -> None:
        self._journal = journal
        self._unsaved: list[Entry] = []
        self.watched: dict[str, WatchedFolder] = {}
        self.activity: dict[str, dict[str, Any]] = {}
        for source in setup.config.source:
            if source.folder is not None:
                folder = self.watched[source.name] = WatchedFolder(
                    source, setup.signals, base=setup.path.parent
                )
                self.activity[source.name] = {"messages": 0, "rejects": 0, "received": None}
                if (mark := store.get("mark", f"folder {source.name}")) is not None:
                    folder.restore(mark)

    def poll(self) -> None:
        for name, folder in self.watched.items() if not self._unsaved else ():
            now = time.time_ns()
            readings, rejects = folder.poll(now)
            if folder.error:
                log.warning("%s", folder.error)
            if readings or rejects:
                marks = {f"folder {name}": pack(folder.snapshot())}
                self._unsaved.append(Entry(now, readings=readings, rejects=rejects, source=name, marks=marks))
                seen = self.activity[name]
                seen.update(
                    messages=seen["messages"] + len(readings),
                    rejects=seen["rejects"] + len(rejects),
                    received=now,
                )
        while self._unsaved:
            self._journal.append(self._unsaved[0])
            del self._unsaved[0]
