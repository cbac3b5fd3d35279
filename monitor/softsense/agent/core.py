"""From the journal through the engine to one commit."""

import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from softsense.adapters.store.journal import Command, Entry, Journal
from softsense.adapters.store.state import Commit, Store
from softsense.agent.breadcrumb import Breadcrumb
from softsense.agent.recovery import engine_changes, ledger_entry, recover
from softsense.agent.setup import Setup
from softsense.agent.trial import killer
from softsense.columns import SECOND
from softsense.engine.alarms import AlarmChange, as_result
from softsense.engine.engine import Outcome
from softsense.errors import SoftsenseError
from softsense.packing import pack
from softsense.records import Message, Reading, Reject

BATCH = 2000
ANSWERS_KEPT = 100
_SHORTEST_TICK = 0.1
_LONGEST_TICK = 0.3
"""A longer gap is an outage, and does not count against rows that are waiting for their parts."""
log = logging.getLogger(__name__)


class Core:
    """Needs the folder's lock. Only one thread may call it."""

    def __init__(self, setup: Setup) -> None:
        folder = setup.config.data_dir
        self.journal = Journal(folder, repair=True)
        self.store = Store(folder, repair=True)
        self.position: int = self.store.get("agent", "position", 0)
        self.counts: Counter[str] = Counter(self.store.get("agent", "counts", {}))
        """`messages`, `rejects` and `results`, since the folder was made."""
        self.journal.continue_after(self.position)
        self.breadcrumb = Breadcrumb(folder, self.position)
        if self.breadcrumb.suspicious and (name := killer(setup, BATCH, list(self.breadcrumb.culprits))):
            self.breadcrumb.convict(name)
        self._culprits = self.breadcrumb.culprits
        self.disk_error = ""
        self.give_up: Callable[[], bool] = lambda: True
        """Whether to stop waiting for a disk that cannot be written."""
        self.listeners: list[Callable[[Commit], None]] = []
        """Told of each commit once it is durable."""
        self._heard_until = 0
        self._logged = sum(map(len, self.store.readings()))
        self._take_up(setup)

    def _take_up(self, setup: Setup) -> None:
        engine = recover(setup, self.store, self._culprits, self.breadcrumb.watch)
        self.setup, self.engine, self.decoder = setup, engine, setup.decoder()
        self.decoder.restore(self.store.get("agent", "decoder", {}))
        self.standing = engine.alarms.standing()
        """The alarms as of the last commit, for other threads to read."""

    @property
    def set_aside(self) -> dict[str, str]:
        """The models that are no longer called, and why."""
        return {model.name: model.set_aside for model in self.engine.crews.models if model.set_aside}

    def reconfigure(self, setup: Setup) -> None:
        """Carry the state over to another configuration. Plugins that were set aside get another try."""
        self.checkpoint()
        activity, self._culprits = self.decoder.activity, {}
        self.breadcrumb.forgive()
        self._take_up(setup)
        for name, now in self.decoder.activity.items():
            if before := activity.get(name):
                now.messages, now.rejects, now.received = before.messages, before.rejects, before.received

    def checkpoint(self) -> None:
        if self._logged:
            self._durably(lambda: self.store.save_ledger(self.engine.ledger.snapshot()))
            self._logged = 0

    def step(self, now: int | None = None, elapsed: float | None = None) -> int:
        """Process the next entries, and return how many messages they held (at least one an entry).

        `now` is given while the agent is listening, so that time passes although nothing arrives.
        """
        numbered = self.journal.after(self.position, BATCH)
        change = Commit()
        entries: list[Entry] = []
        for number, entry in numbered:
            if entry is None:
                change.rejects.append(
                    Reject(Message("", b"", time.time_ns()), "A journal entry is damaged.", "journal")
                )
            elif entry.command and entries:
                break  # A command waits for the rows before it.
            else:
                entries.append(entry)
            position = number
            if entry and entry.command:
                change.state["answer", str(number % ANSWERS_KEPT)] = pack(
                    self._obey(entry, entry.command, change)
                )
                break
        readings = self._decode(entries, change)
        if elapsed is None:
            elapsed = self._elapsed(entries[-1].received if entries else now)
        if readings or elapsed:
            self._process(readings, elapsed, change)
        if entries:
            self._note_sources(entries, change)
        if numbered:
            self.counts.update(messages=sum(len(entry.messages) for entry in entries))
            change.state["agent", "position"] = pack(position)
        self.commit(change)
        if numbered:
            self.position = position
            self.breadcrumb.advance(position)
        if self._logged > max(self.setup.config.limits.memory // 2, 2**20):
            self.checkpoint()
        return max(sum(len(e.messages) + len(e.readings) or 1 for e in entries), bool(numbered))

    def _elapsed(self, until: int | None) -> float:
        if until is None or 0 <= (gap := (until - self._heard_until) / SECOND) < _SHORTEST_TICK:
            return 0.0
        self._heard_until = until
        return min(max(gap, 0.0), _LONGEST_TICK)

    def _decode(self, entries: Sequence[Entry], change: Commit) -> list[Reading]:
        readings: list[Reading] = []
        for entry in entries:
            decoded, rejects = self.decoder.decode(entry.messages)
            readings += decoded + entry.readings
            change.rejects += rejects + entry.rejects
            change.state |= {("mark", key): mark for key, mark in entry.marks.items()}
        if (tables := self.decoder.snapshot()) is not None:
            change.state["agent", "decoder"] = pack(tables)
        return readings

    def _process(self, readings: list[Reading], elapsed: float, change: Commit) -> None:
        desk = self.engine.ledger.desk
        clock, was_waiting = desk.clock, bool(desk.waiting)
        try:
            outcome = self.engine.process(readings, elapsed)
        except Exception as error:
            log.exception("The engine failed, which is a fault in softsense. Looking for the row at fault.")
            readings, outcome = self._without_culprits(readings, elapsed, error)
        if readings or was_waiting:
            change.readings = ledger_entry(clock, elapsed, readings)
            self._logged += len(change.readings)
        change.results += outcome.results
        change.notices += outcome.alarms
        for reading, reason in outcome.refused:
            change.rejects.append(Reject(Message(reading.asset, b"", reading.received), reason, "engine"))
        for kind, note in outcome.notes:
            log.warning(note, extra={"kind": kind})

    def _without_culprits(
        self, readings: list[Reading], elapsed: float, error: Exception
    ) -> tuple[list[Reading], Outcome]:
        """Halve the batch from the stored state, since the journal would bring the same row back for ever."""

        def attempt(some: list[Reading], seconds: float = 0.0) -> Outcome | None:
            self.engine = recover(self.setup, self.store, self._culprits, self.breadcrumb.watch)
            try:
                return self.engine.process(some, seconds)
            except Exception:
                return None

        refused = []
        while (outcome := attempt(readings, elapsed)) is None:
            if not readings:
                raise error
            sound, failing = 0, len(readings)
            while failing - sound > 1:
                middle = (sound + failing) // 2
                sound, failing = (middle, failing) if attempt(readings[:middle]) else (sound, middle)
            refused.append(
                (readings[sound], f"The engine failed on it, which is a fault in softsense: {error!r:.200}")
            )
            readings = readings[:sound] + readings[failing:]
        outcome.refused += refused
        return readings, outcome

    def _note_sources(self, entries: Sequence[Entry], change: Commit) -> None:
        heard: dict[str, Mapping[str, Reading]] = {
            entry.source: {reading.asset: reading for reading in entry.readings}
            for entry in entries
            if entry.source
        }
        for name, activity in self.decoder.activity.items():
            heard[name], activity.latest = activity.latest, {}
        for name, latest in heard.items():
            served = [asset for asset in latest if asset in self.engine.ledger.books]
            if served:
                routes, signals = self.engine.ledger.books[served[0]].routes, latest[served[0]].signals
                if parts := routes.parts.get(signals) or routes.split(signals):
                    change.notices += self.engine.alarms.heard(
                        name, served, entries[-1].received, parts[-1][0].kind
                    )

    def _obey(self, entry: Entry, command: Command, change: Commit) -> str:
        """Carry out a command. Returns why it could not be, or nothing."""
        alarms, who = self.engine.alarms, (command.asset, command.name, command.who, entry.received)
        try:
            if command.action == "acknowledge":
                change.notices += alarms.acknowledge(*who, command.note)
            elif command.action == "shelve":
                change.notices += alarms.shelve(*who, command.seconds, command.note)
            elif command.action == "unshelve":
                change.notices += alarms.unshelve(*who)
            elif (model := self.engine.crews.find(command.asset, command.name)) is None or not model.labels:
                return f"No model {command.name!r} learns for {command.asset!r}."
            elif command.action == "reset":
                model.site.reset(command.asset)
                change.notices += alarms.condition(
                    command.asset, "model_drift", False, entry.received, model=model.name
                )
            else:
                model.site.freeze(command.asset, command.action == "freeze")
        except SoftsenseError as error:
            return str(error)
        return ""

    def announce(self, notices: list[AlarmChange]) -> None:
        self.commit(Commit(notices=notices))

    def commit(self, change: Commit) -> None:
        change.state |= engine_changes(self.engine)
        if not (change.state or change.readings or change.results or change.notices or change.rejects):
            return
        self.counts.update(rejects=len(change.rejects), results=sum(result.size for result in change.results))
        change.state["agent", "counts"] = pack(dict(self.counts))
        if change.notices:
            change.results.append(as_result(change.notices))
        self._durably(lambda: self.store.commit(change))
        if change.notices:
            self.standing = self.engine.alarms.standing()
        for listener in self.listeners:
            listener(change)
        for reject in change.rejects[:3]:
            log.warning(
                "Rejected from %s: %s", reject.message.topic, reject.reason, extra={"kind": reject.source}
            )
        for notice in change.notices[:20]:
            said = f"{notice.asset}: {notice.alarm} {notice.event}. {notice.reason}"
            log.warning("Alarm %s", said, extra={"kind": f"alarm {notice.alarm}"})

    def _durably(self, write: Callable[[], Any]) -> None:
        """The engine has moved on, so a failed commit can only be tried again."""
        while True:
            try:
                write()
            except sqlite3.OperationalError as error:
                self.disk_error = f"{self.store.database.path} cannot be written: {error}."
                log.error("%s Waiting for room; nothing is lost.", self.disk_error)
                if self.give_up():
                    raise SoftsenseError(self.disk_error) from None
                time.sleep(0.5)
            else:
                self.disk_error = ""
                return

    def close(self) -> None:
        self.checkpoint()
        self.store.database.close()
        self.journal.database.close()
