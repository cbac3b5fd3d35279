"""The agent's threads, its schedule, and the taking up of a changed configuration."""

import gc
import logging
import os
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime

from apscheduler.schedulers.background import BackgroundScheduler

from softsense.adapters.mqtt.intake import Intake
from softsense.adapters.notify import open_channel
from softsense.adapters.store.lock import FolderLock
from softsense.adapters.store.state import Commit
from softsense.agent.averages import averages_for
from softsense.agent.core import BATCH, Core
from softsense.agent.couriers import ChannelCourier, Courier, MqttAlarms, MqttResults
from softsense.agent.folders import Folders
from softsense.agent.health import OwnAlarms, as_point, examine
from softsense.agent.outbox import ROWS, Outbox
from softsense.agent.setup import Setup, version_of
from softsense.errors import SoftsenseError

_IDLE = 0.2
_PACE = 0.010
"""The least time between small batches. It trades a little delay for much less work a message."""
_SURVEY_EVERY = 1.0
_RECORD_EVERY = 10.0
_DRAIN_SECONDS = 10.0
log = logging.getLogger(__name__)


class Agent:
    def __init__(self, setup: Setup) -> None:
        folder = setup.config.data_dir
        self._lock = FolderLock(folder)
        if not self._lock.acquire():
            raise SoftsenseError(
                f"Another softsense is using {folder}. Stop it, or give this one its own data_dir."
            )
        self.core = Core(setup)
        self.stopping = False
        self.reload_asked = False
        self.refusal = ""
        """Why the configuration on disk is not the one that runs."""
        self.started = time.time_ns()
        self.outbox: Outbox | None = None
        self.couriers: dict[str, Courier] = {}
        self.intake = Intake(setup.config.mqtt, setup.filters, self.core.journal, self.core.store)
        self._close_page: Callable[[], None] | None = None
        self._versions = dict(setup.versions)
        self._own_alarms = OwnAlarms(self)
        self._tidied = (-1, -1, -1)
        self.folders = Folders(setup, self.core.journal, self.core.store)
        self._scheduler = BackgroundScheduler(
            timezone=UTC, job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None}
        )
        self._chores = threading.Lock()
        """Held by scheduled work that a change of configuration must not cut in two."""
        self.core.give_up = lambda: self.stopping
        self.core.listeners.append(self._committed)

    def run(self) -> None:
        """Work until `stopping` is set, then drain."""
        core = self.core
        self._start_deliveries()
        self._scheduler.start()
        self._scheduler.add_job(self._guard, "interval", seconds=1)
        self._scheduler.add_job(self._tidy, "interval", seconds=5)
        # The collector counts objects, not bytes, and each failed write leaves its body in a cycle.
        self._scheduler.add_job(gc.collect, "interval", (1,), seconds=5)
        self._scheduler.add_job(gc.collect, "interval", minutes=2)
        self._open_page()
        self.intake.start()
        left_over = core.journal.end()
        while core.position < left_over and not self.stopping:
            core.step()
        self._start_chores()
        gc.freeze()  # What start-up built lives on, so the collector need not visit it again.
        surveyed, recorded, done = 0.0, time.monotonic(), 0
        while not self.stopping:
            started = time.monotonic()
            core.journal.written.clear()
            listening = not (self.intake.paused or self.intake.disk_error) and bool(
                self.intake.protocol or self.folders.watched
            )
            before, done = done, core.step(time.time_ns() if listening else None)
            if done < BATCH <= before:
                self._flush_now()
            if requests := core.decoder.outgoing():
                self.intake.publish(requests, qos=0, wait=False)
            if started - surveyed >= _SURVEY_EVERY:
                surveyed, record = started, started - recorded >= _RECORD_EVERY
                recorded = started if record else recorded
                self._survey(listening and done < BATCH, record)
                self._reload_if_changed()
            if done < BATCH:
                core.journal.written.wait(_IDLE)
                time.sleep(max(started + _PACE - time.monotonic(), 0))
        self._shut_down()

    def _drain(self, seconds: float = float("inf")) -> None:
        end, deadline = self.core.journal.end(), time.monotonic() + seconds
        while self.core.position < end and time.monotonic() < deadline:
            self.core.step()

    def _committed(self, change: Commit) -> None:
        for courier in self.couriers.values():
            if change.notices or (change.results and courier.table == "results"):
                courier.wake.set()
        if change.notices or (self.outbox and self.outbox.rows >= ROWS):
            self._flush_now()

    def _flush_now(self) -> None:
        """An alarm, a full request and the end of a backlog do not wait for the schedule."""
        if self.outbox and not self.outbox.retry.wait and (job := self._scheduler.get_job("flush")):
            job.modify(next_run_time=datetime.now(UTC))

    def _survey(self, listening: bool, record: bool) -> None:
        health, now = examine(self), time.time_ns()
        notices = self.core.engine.alarms.tick(now, listening)
        with suppress(sqlite3.OperationalError):
            notices += self._own_alarms.check(health, now)
        point = (
            [as_point(health, self.core.setup.config.mqtt.client_id, now)]
            if record and not health.full
            else []
        )
        self.core.commit(Commit(results=point, notices=notices))

    def _guard(self) -> None:
        """Runs on the scheduler, since it must work while the main thread is stuck."""
        if name := self.core.breadcrumb.hung(self.core.setup.config.limits.plugin_timeout):
            log.error("%s hangs. The agent restarts without it.", name)
            os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
        full = examine(self).full
        if full and not self.intake.paused:
            log.error("%s Nothing more is acknowledged until there is room.", full)
        self.intake.paused = full

    def _tidy(self) -> None:
        core = self.core
        readers = [courier.position for courier in self.couriers.values() if courier.table == "results"]
        delivered = min(
            [core.store.last("results"), *readers, *([self.outbox.position] if self.outbox else [])]
        )
        with suppress(sqlite3.OperationalError):
            core.journal.trim(core.position)
            if (state := (core.store.written["bytes"], delivered, core.counts["rejects"])) != self._tidied:
                core.store.trim(core.setup.config.limits.history, delivered)
                self._tidied = state

    def _start_chores(self) -> None:
        core = self.core
        self.folders = Folders(core.setup, core.journal, core.store)
        chores = {"folders": (1.0, [self.folders.poll] if self.folders.watched else [])}
        chores["averages"] = (5.0, [average.update for average in averages_for(core.setup, core.store)])
        for name, (seconds, work) in chores.items():
            if work:
                self._scheduler.add_job(
                    self._do, "interval", (core.setup, work), seconds=seconds, id=name, replace_existing=True
                )

    def _do(self, setup: Setup, work: list[Callable[[], None]]) -> None:
        with self._chores, suppress(sqlite3.OperationalError):
            for chore in work if setup is self.core.setup and not self.intake.paused else ():
                chore()

    def _start_deliveries(self) -> None:
        config, store = self.core.setup.config, self.core.store
        if config.influxdb is None:
            if self.outbox:
                self.outbox.closed, self.outbox = True, None
                self._scheduler.remove_job("flush")
        else:
            self.outbox = self.outbox or Outbox(store, config.influxdb)
            self.outbox.settings = config.influxdb
            every = config.influxdb.flush_interval
            self._scheduler.add_job(
                self.outbox.flush,
                "interval",
                seconds=every,
                id="flush",
                max_instances=2,  # One waits its turn, so that an alarm during a write is not left behind.
                replace_existing=True,
                next_run_time=datetime.now(UTC),
            )

        def standing() -> list[dict[str, object]]:
            return self.core.standing

        wanted: list[Courier] = [MqttAlarms(lambda: self.intake, store, standing)]
        wanted += [MqttResults(lambda: self.intake, store)] if config.mqtt.publish_results else []
        wanted += [ChannelCourier(open_channel(setting), store, standing) for setting in config.notify]
        couriers = {}
        for courier in wanted:
            running = couriers[courier.name] = self.couriers.get(courier.name, courier)
            if running is courier:
                courier.start()
            elif isinstance(running, ChannelCourier) and isinstance(courier, ChannelCourier):
                running.channel = courier.channel
        for name in self.couriers.keys() - couriers.keys():
            self.couriers[name].stop()
        for name, _ in list(store.scope("cursor")):
            if name != "influxdb" and name not in couriers:
                store.put("cursor", name, None)
        self.couriers = couriers

    def _open_page(self) -> None:
        if self._close_page:
            self._close_page()
        self._close_page = None
        if (web := self.core.setup.config.web) is not None:
            from softsense.web.server import serve

            self._close_page = serve(self, web)

    def _reload_if_changed(self) -> None:
        versions = {path: version_of(path) for path in self._versions}
        # A file that changed within the last moment may be half written.
        settled = all(
            time.time_ns() - version[0] > 3e8 or time.time_ns() < version[0]
            for version in versions.values()
            if version
        )
        if not self.reload_asked and (versions == self._versions or not settled):
            return
        self.reload_asked, self._versions, old = False, versions, self.core.setup
        try:
            setup = Setup(old.path)
            if setup.config.data_dir != old.config.data_dir:
                raise SoftsenseError("A new data_dir needs a restart.")
            with self._chores:
                self._drain()
                self.core.reconfigure(setup)
        except Exception as error:
            self.refusal = f"The changed configuration is refused, and the old one runs on. {error}"
            log.error("%s", self.refusal)
            return
        self.refusal, self._versions = "", dict(setup.versions)
        self._start_chores()
        self._start_deliveries()
        if setup.config.mqtt == old.config.mqtt:
            self.intake.filters = setup.filters if setup.filters != old.filters else old.filters
        else:
            self.intake.stop()
            self.intake = Intake(setup.config.mqtt, setup.filters, self.core.journal, self.core.store)
            self.intake.start()
        try:
            if setup.config.web != old.config.web:
                self._open_page()
        except SoftsenseError as error:
            self.refusal = str(error)
        log.info("The changed configuration is running. %s", self.refusal)

    def _shut_down(self) -> None:
        """Whatever there is no time for is durable, and is done at the next start."""
        self._scheduler.pause()
        self._drain(_DRAIN_SECONDS / 2)
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and any(
            c.waiting and not c.retry.fault for c in self.couriers.values()
        ):
            time.sleep(0.02)
        self.intake.stop()
        self._drain(_DRAIN_SECONDS / 2)
        for courier in self.couriers.values():
            courier.stop()
        if self._close_page:
            self._close_page()
        self.core.checkpoint()
        if self.outbox:
            last = threading.Thread(target=self.outbox.flush, args=(_DRAIN_SECONDS,), daemon=True)
            last.start()
            last.join(_DRAIN_SECONDS)
            self.outbox.closed = True
        self._scheduler.shutdown(wait=False)
        log.info("Stopped.")
