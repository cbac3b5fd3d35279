"""Grafana's alert rules. Those on alarms follow the agent's verdict, so that a limit is set in one place."""

from softsense.grafana.board import DATA_SOURCE
from softsense.grafana.influxql import Points, listed
from softsense.grafana.panels import Json, target

_AGENTS = Points("agent_health", by=("asset",))
# Written without `$labels`, which provisioning may take for an environment variable.
_ASSET, _ALARM = "{{ .Labels.asset }}", "{{ .Labels.alarm }}"
_NAMED = {"severe_slagging": "Severe slagging", "high_water_cut": "High water cut"}
_DAY = 86400


def _alarms(state: str, *conditions: str) -> str:
    """1 or 0 for each alarm whose state now passes a test, however long ago it last changed."""
    changes = Points("alarms", conditions, ("asset", "alarm"))
    newest = changes.select('last("active") AS "active", "state"', timed=False)
    return f'SELECT "active" FROM ({newest}) WHERE "state" {state} GROUP BY {listed(changes.by)}'


def _rule(
    uid: str,
    title: str,
    summary: str,
    query: str,
    *,
    severity: str = "high",
    below: bool = False,
    seconds: int = 900,
    lasting: str = "0s",
    no_data: str = "OK",
) -> Json:
    """Fires for each series whose last value is at least 1, or with `below` is 0."""
    limit = {"evaluator": {"type": "lt" if below else "gt", "params": [0.5]}}
    steps = {
        "A": (DATA_SOURCE, target(query, "")),
        "B": ("__expr__", {"type": "reduce", "expression": "A", "reducer": "last"}),
        "C": ("__expr__", {"type": "threshold", "expression": "B", "conditions": [limit]}),
    }
    return {
        "uid": f"softsense-{uid}",
        "title": title,
        "condition": "C",
        "data": [
            {
                "refId": step,
                "datasourceUid": source,
                "relativeTimeRange": {"from": seconds, "to": 0},
                "model": {"refId": step, **model},
            }
            for step, (source, model) in steps.items()
        ],
        "for": lasting,
        "noDataState": no_data,
        # A database that is down must not clear an alarm, and the rule on silence reports it.
        "execErrState": "KeepLast" if no_data == "OK" else no_data,
        "labels": {"service": "softsense", "severity": severity},
        "annotations": {"summary": summary},
    }


def alert_rules() -> Json:
    stands = f"{_ALARM} stands on {_ASSET}."
    beats = _AGENTS.select('count("healthy")', interval="5m")
    rules = [
        # An alarm's name may have its model's before it.
        *(
            _rule(name, title, stands, _alarms("!= 'shelved'", rf'"alarm" =~ /(^|\.){name}$/'))
            for name, title in _NAMED.items()
        ),
        _rule(
            "unacknowledged",
            "Alarm not acknowledged",
            f"Nobody has acknowledged {_ALARM} on {_ASSET}.",
            _alarms("= 'unacknowledged'"),
            severity="medium",
            lasting="15m",
        ),
        # Over a whole day, so that one silent agent among several still has a series, of zeros.
        _rule(
            "agent-silent",
            "Agent silent",
            f"Nothing from the agent {_ASSET} is reaching InfluxDB.",
            f"{beats} fill(0)",
            below=True,
            seconds=_DAY,
            lasting="3m",
            no_data="Alerting",
        ),
        _rule(
            "agent-unhealthy",
            "Agent unhealthy",
            f"The agent {_ASSET} has a problem; its /health says which.",
            _AGENTS.select('last("healthy")'),
            below=True,
            lasting="5m",
        ),
        _rule(
            "rejects",
            "Messages rejected",
            f"The agent {_ASSET} is rejecting messages; `softsense rejects` says why.",
            _AGENTS.select('spread("rejects")'),
            severity="low",
        ),
    ]
    group = {"orgId": 1, "name": "softsense", "folder": "softsense", "interval": "1m", "rules": rules}
    return {"apiVersion": 1, "groups": [group]}
