"""What `/health` and `/metrics` say."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from prometheus_client.metrics_core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from softsense.agent.health import Health, examine

if TYPE_CHECKING:
    from softsense.agent.service import Agent

VITAL = ("broker", "influxdb", "backlog")
_COUNTERS = {
    "messages": "MQTT messages processed.",
    "rejects": "Messages and rows that could not be used.",
    "results": "Rows of results stored.",
    "unmatched_messages": "Messages on a topic that no source reads.",
    "plugin_errors": "Exceptions raised by plugins.",
    "points_written": "Points that InfluxDB took.",
    "points_refused": "Points that InfluxDB refused for good.",
}
_GAUGES = {
    "journal_messages": "Messages acknowledged and not yet processed.",
    "outbox_points": "Points waiting for InfluxDB.",
    "backlog_bytes": "Size of the waiting messages and points.",
    "disk_free_bytes": "Free space for data_dir.",
    "assets": "Assets known.",
    "alarms_standing": "Alarms that are not normal.",
    "broker_connected": "1 while connected to the broker and subscribed.",
    "broker_dropped": "Messages that the broker says it has discarded, for any client.",
}


def verdict(health: Health) -> dict[str, Any]:
    """`failing` when data is not getting in or out, and `degraded` for any other problem."""
    failing = health.full or any(part in health.problems for part in VITAL)
    status = "failing" if failing else "degraded" if health.problems else "ok"
    return {"status": status, "problems": health.problems, "figures": health.figures}


def source_activity(agent: "Agent") -> dict[str, dict[str, Any]]:
    """Each source's `messages` and `rejects` since the start, and when one was last `received`."""
    return {
        name: {"messages": seen.messages, "rejects": seen.rejects, "received": seen.received}
        for name, seen in agent.core.decoder.activity.items()
    } | agent.folders.activity


class Metrics(Collector):
    """No series is labelled by asset: their number is up to whoever publishes."""

    def __init__(self, agent: "Agent") -> None:
        self._agent = agent

    def collect(self) -> Iterator[Metric]:
        agent = self._agent
        health = examine(agent)
        for name, value in health.figures.items():
            if name in _COUNTERS:
                yield CounterMetricFamily(f"softsense_{name}", _COUNTERS[name], value)
            else:
                yield GaugeMetricFamily(f"softsense_{name}", _GAUGES.get(name, name), value)
        sound = verdict(health)["status"] != "failing"
        yield GaugeMetricFamily("softsense_healthy", "1 while /health answers 200.", sound)
        yield GaugeMetricFamily(
            "softsense_start_time_seconds", "When the agent started.", agent.started / 1e9
        )

        problems = GaugeMetricFamily("softsense_problem", "1 for each part that has one.", labels=["part"])
        for part in dict.fromkeys([*VITAL, "disk", "configuration", *health.problems]):
            problems.add_metric([part], part in health.problems)
        alarms = GaugeMetricFamily(
            "softsense_alarms", "Standing alarms.", labels=["alarm", "priority", "state"]
        )
        for labels, count in Counter(
            (a["alarm"], a["priority"], a["state"]) for a in agent.core.standing
        ).items():
            alarms.add_metric(labels, count)
        yield from (problems, alarms)

        messages = CounterMetricFamily("softsense_source_messages", "Messages read.", labels=["source"])
        rejects = CounterMetricFamily("softsense_source_rejects", "Messages rejected.", labels=["source"])
        heard = GaugeMetricFamily(
            "softsense_source_last_message_time_seconds", "When the last one came.", labels=["source"]
        )
        for name, seen in source_activity(agent).items():
            messages.add_metric([name], seen["messages"])
            rejects.add_metric([name], seen["rejects"])
            if seen["received"]:
                heard.add_metric([name], seen["received"] / 1e9)
        yield from (messages, rejects, heard)
