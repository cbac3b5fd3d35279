"""Hands work to the running agent through its journal, or does it here when none is running."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from softsense.adapters.store.journal import Command, Entry, Journal
from softsense.adapters.store.lock import FolderLock
from softsense.adapters.store.state import Store
from softsense.agent.averages import averages_for
from softsense.agent.core import ANSWERS_KEPT, Core
from softsense.agent.outbox import Outbox
from softsense.agent.setup import Setup
from softsense.errors import SoftsenseError

_PATIENCE = 60.0
_LONG_ENOUGH = 86400.0


class Control:
    def __init__(self, journal: Journal, store: Store, core: Core | None = None) -> None:
        self.journal, self.store = journal, store
        self.core = core
        """Set when there is no agent, and this process does the work."""

    def submit(self, entry: Entry) -> int:
        """Journal an entry and wait until it is processed. Returns its position."""
        position = self.journal.append(entry)
        self.wait_for(position)
        return position

    def wait_for(self, position: int) -> None:
        seen, deadline = -1, 0.0
        while (reached := self.store.get("agent", "position", 0)) < position:
            if reached != seen:
                seen, deadline = reached, time.monotonic() + _PATIENCE
            if self.core:
                self.core.step()
            elif time.monotonic() > deadline:
                raise SoftsenseError(
                    "The agent is not answering. What was asked is kept, and is done when it does."
                )
            else:
                time.sleep(0.01)

    def finish(self) -> str:
        """Without an agent, answer the rows that wait for parts and write to InfluxDB from here.

        Returns what is left for the agent to do, if anything.
        """
        if self.core is None:
            return ""
        self.core.step(elapsed=_LONG_ENOUGH)
        while self.core.engine.ledger.desk.waiting:
            self.core.step(elapsed=_LONG_ENOUGH)
        for averages in averages_for(self.core.setup, self.store):
            averages.update(finished=True)
        if (settings := self.core.setup.config.influxdb) is None:
            return ""
        outbox = Outbox(self.store, settings)
        outbox.flush()
        return f"{outbox.retry.fault} {outbox.rows:,} points wait for the next run." if outbox.rows else ""

    def command(self, command: Command) -> None:
        position = self.submit(Entry(time.time_ns(), command=command))
        if refusal := self.store.get("answer", str(position % ANSWERS_KEPT)):
            raise SoftsenseError(refusal)


@contextmanager
def control(setup: Setup) -> Iterator[Control]:
    folder = setup.config.data_dir
    lock = FolderLock(folder)
    try:
        if lock.acquire():
            core = Core(setup)
            yield Control(core.journal, core.store, core)
            core.close()
        else:
            yield Control(Journal(folder), Store(folder))
    finally:
        lock.release()


def existing_store(setup: Setup) -> Store:
    if not (setup.config.data_dir / "state.db").exists():
        raise SoftsenseError(
            f"{setup.config.data_dir} holds no state yet. Start the agent with `softsense run`."
        )
    return Store(setup.config.data_dir)
