"""How the agent itself is doing, and the alarms that follow from that."""

import shutil
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from softsense.columns import Columns
from softsense.engine.alarms import AlarmChange
from softsense.records import Result

if TYPE_CHECKING:
    from softsense.agent.service import Agent

LOW_DISK = 500 * 10**6
FULL_DISK = 32 * 10**6
"""Intake stops with this much left, or a tenth of a small disk, so that alarms can still be stored."""
UNDELIVERED_SECONDS = 300.0
_DROPS_REMEMBERED = 600.0


@dataclass
class Health:
    problems: dict[str, str] = field(default_factory=dict)
    """By part: `broker`, `influxdb`, `backlog`, `disk`, `configuration`, a model, source or channel."""
    figures: dict[str, float] = field(default_factory=dict)
    full: str = ""
    """Why nothing more may be accepted."""


def examine(agent: "Agent") -> Health:
    """May be called from any thread."""
    core, intake, outbox = agent.core, agent.intake, agent.outbox
    config = core.setup.config
    messages, journal_bytes = core.journal.backlog(core.position)
    waiting = journal_bytes + (outbox.size if outbox else 0)
    disk = shutil.disk_usage(config.data_dir)
    health = Health(
        figures={
            **{name: core.counts[name] for name in ("messages", "rejects", "results")},
            "unmatched_messages": core.decoder.unmatched,
            "plugin_errors": sum(model.failures for model in core.engine.crews.models),
            "points_written": outbox.counts["written"] if outbox else 0,
            "points_refused": outbox.counts["refused"] if outbox else 0,
            "journal_messages": messages,
            "outbox_points": outbox.rows if outbox else 0,
            "backlog_bytes": waiting,
            "disk_free_bytes": disk.free,
            "assets": len(core.engine.ledger.books),
            "alarms_standing": sum(alarm["state"] != "normal" for alarm in core.standing),
            "broker_connected": not intake.fault,
            "broker_dropped": intake.dropped or 0,
        }
    )
    problems = {
        "broker": intake.fault,
        "configuration": agent.refusal,
        "influxdb": outbox.retry.fault if outbox else "",
    }
    problems["disk"] = core.disk_error or intake.disk_error
    if disk.free < LOW_DISK:
        problems["disk"] = problems["disk"] or f"{disk.free / 1e6:,.0f} MB are free for {config.data_dir}."
    if disk.free < min(FULL_DISK, disk.total // 10) or core.disk_error:
        health.full = problems["disk"]
    failing_since = outbox.retry.failing_since if outbox else None
    if waiting >= config.limits.outbox // 2 or (
        failing_since and time.monotonic() - failing_since > UNDELIVERED_SECONDS
    ):
        problems["backlog"] = (
            f"{health.figures['outbox_points']:,} points and {messages:,} messages are waiting, "
            f"{waiting / config.limits.outbox:.0%} of the outbox. {problems['influxdb']}"
        ).strip()
        if waiting >= config.limits.outbox:
            health.full = "The outbox is full."
    problems |= {f"model {name}": f"It is set aside: {why}." for name, why in core.set_aside.items()}
    problems |= {f"source {name}": folder.error or "" for name, folder in agent.folders.watched.items()}
    problems |= {
        name: courier.retry.fault for name, courier in agent.couriers.items() if not name.startswith("mqtt")
    }
    health.problems = {part: text for part, text in problems.items() if text}
    return health


class OwnAlarms:
    """Raised under the agent's `client_id` as their asset."""

    def __init__(self, agent: "Agent") -> None:
        self._agent = agent
        self._dropped: int | None = agent.core.store.get("agent", "dropped")
        self._drop = (0, -float("inf"))

    def check(self, health: Health, now: int) -> list[AlarmChange]:
        core = self._agent.core
        alarms, me, problems = core.engine.alarms, core.setup.config.mqtt.client_id, health.problems
        stopped = " Nothing more is acknowledged: the broker's queue must hold it." if health.full else ""
        damage = f"{core.journal.database.damage} {core.store.database.damage}".strip()
        found = []
        for name, text in (("disk_space", problems.get("disk")), ("backlog", problems.get("backlog"))):
            found += alarms.condition(me, name, bool(text), now, f"{text}{stopped}" if text else "", "high")
        found += alarms.condition(me, "store_damaged", bool(damage), now, damage, "high")
        for name in dict.fromkeys(model.name for model in core.engine.crews.models):
            why = core.set_aside.get(name)
            text = f"{name} is set aside: {why}. Mend it, then reload or restart." if why else ""
            found += alarms.condition(me, "plugin_failed", bool(why), now, text, "high", model=name)
        count = self._newly_dropped()
        text = f"The broker discarded {count:,} messages, for this or another client. Raise its queue limit."
        return found + alarms.condition(
            me, "broker_dropped", bool(count), now, text if count else "", "high", count or None
        )

    def _newly_dropped(self) -> int:
        total, before = self._agent.intake.dropped, self._dropped
        if total is not None and total != before:
            self._agent.core.store.put("agent", "dropped", total)
            self._dropped = total
            # A count that fell is a restarted broker's.
            if before is not None and (fresh := total - before if total > before else total):
                self._drop = (fresh, time.monotonic())
        return self._drop[0] if time.monotonic() - self._drop[1] < _DROPS_REMEMBERED else 0


def as_point(health: Health, agent: str, now: int) -> Result:
    figures: dict[str, Any] = health.figures | {"healthy": not health.problems}
    columns: Columns = {name: np.array([value], dtype=np.float64) for name, value in figures.items()}
    return Result(
        "agent_health", {"asset": np.array([agent], dtype=object), "time": np.array([now]), **columns}
    )
