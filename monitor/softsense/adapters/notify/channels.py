"""The receivers of alarms. Each blocks, so each needs a thread of its own."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from softsense.adapters.notify.message import alarm_document, headline
from softsense.adapters.notify.post import Endpoint
from softsense.adapters.notify.setting import NotifySetting
from softsense.columns import SECOND
from softsense.engine.alarms import AlarmChange
from softsense.engine.alarms.change import PRIORITY_RANK
from softsense.errors import DeliveryError, SoftsenseError
from softsense.times import format_time

REFRESH_SECONDS = 60.0
_ALERT_LIFE = 3600 * SECOND
"""How long Alertmanager keeps an alert without hearing of it, so that a restart does not resolve it."""
_ALERTS_A_POST = 500
_LISTED_IN_A_DIGEST = 20


class Channel(ABC):
    def __init__(self, setting: NotifySetting) -> None:
        self.name = setting.name
        self._lowest = PRIORITY_RANK[setting.priority]

    @abstractmethod
    def send(self, changes: Sequence[AlarmChange]) -> None:
        """Deliver those that are wanted. After a `DeliveryError`, call it with the same again."""

    def refresh(self, standing: Iterable[Mapping[str, Any]]) -> None:  # noqa: B027
        """Repeat the standing alarms, every `REFRESH_SECONDS`, to a receiver that would forget them."""

    def _wanted(self, changes: Iterable[AlarmChange]) -> list[AlarmChange]:
        return [change for change in changes if PRIORITY_RANK[change.priority] >= self._lowest]


class Webhook(Channel):
    """One JSON object for each change."""

    def __init__(self, setting: NotifySetting, url: str) -> None:
        super().__init__(setting)
        self._endpoint = Endpoint(self.name, url, setting.headers, setting.timeout)
        self._delivered: set[AlarmChange] = set()
        """Of a batch that failed part of the way through."""

    def send(self, changes: Sequence[AlarmChange]) -> None:
        for change in self._wanted(changes):
            if change not in self._delivered:
                self._endpoint.post(alarm_document(change))
                self._delivered.add(change)
        self._delivered.difference_update(changes)


class Alertmanager(Channel):
    def __init__(self, setting: NotifySetting, url: str) -> None:
        super().__init__(setting)
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/api/v2/alerts") + "/api/v2/alerts"
        url = parts._replace(path=path).geturl()
        self._endpoint = Endpoint(self.name, url, setting.headers, setting.timeout)

    def send(self, changes: Sequence[AlarmChange]) -> None:
        alerts = [self._alert(change, time.time_ns()) for change in self._wanted(changes)]
        for start in range(0, len(alerts), _ALERTS_A_POST):
            self._endpoint.post(alerts[start : start + _ALERTS_A_POST])

    def refresh(self, standing: Iterable[Mapping[str, Any]]) -> None:
        alarms = (AlarmChange(**fields) for fields in standing)
        self.send([alarm for alarm in alarms if alarm.sounding])

    @staticmethod
    def _alert(change: AlarmChange, now: int) -> dict[str, Any]:
        """The labels are an alert's identity, so all that can change goes in the annotations."""
        labels = {"alertname": change.alarm, "asset": change.asset, "severity": change.priority}
        document = alarm_document(change) | {"description": change.message}
        told = (
            "summary",
            "description",
            "state",
            "model",
            "value",
            "low",
            "high",
            "unit",
            "limit",
            "depth",
            "who",
        )
        start = min(change.since, now)
        end = now + _ALERT_LIFE if change.sounding else max(start, min(change.received, now))
        return {
            "labels": labels | {"service": "softsense"},
            "annotations": {name: str(document[name]) for name in told if document[name] not in (None, "")},
            "startsAt": format_time(start),
            "endsAt": format_time(end),
        }


class Apprise(Channel):
    """Mail and chat. People hear when an alarm begins or ends, and get one digest of many at once."""

    def __init__(self, setting: NotifySetting, url: str) -> None:
        import apprise

        super().__init__(setting)
        for name in ("apprise", "urllib3"):  # their lines quote URLs and replies
            logging.getLogger(name).setLevel(logging.CRITICAL + 1)
        self._service = apprise.Apprise()
        if not self._service.add(url) or len(self._service) != 1:
            raise SoftsenseError(
                f"Apprise cannot use the URL of [[notify]] {self.name}. "
                "Give one URL in each table, in the form that Apprise documents for the service."
            )

    def send(self, changes: Sequence[AlarmChange]) -> None:
        news = [
            change
            for change in self._wanted(changes)
            if change.event in ("raised", "cleared", "suppressed", "removed")
            or change.state == "unacknowledged"
        ]
        if not news:
            return
        raised = [change for change in news if change.sounding]
        paragraphs = [self._paragraph(change) for change in news[-_LISTED_IN_A_DIGEST:]]
        if len(news) > len(paragraphs):
            paragraphs.append(
                f"And {len(news) - len(paragraphs)} earlier. `softsense alarms` lists what stands."
            )
        digest = f"Alarms: {len(raised)} raised, {len(news) - len(raised)} ended"
        is_urgent = any(change.priority == "high" for change in raised)
        if not self._service.notify(
            title=headline(news[0]) if len(news) == 1 else digest,
            body="\n\n".join(paragraphs),
            notify_type="failure" if is_urgent else "warning" if raised else "success",
            body_format="text",
        ):
            raise DeliveryError(
                f"{self.name} did not take the message. Try its URL with `apprise -vv -b test`."
            )

    @staticmethod
    def _paragraph(change: AlarmChange) -> str:
        lines = (headline(change), change.reason, change.message if change.sounding else "")
        return "\n".join(filter(None, (*lines, format_time(change.time))))


def open_channel(setting: NotifySetting) -> Channel:
    """Connects to nothing yet. Raises `SoftsenseError` for a URL that Apprise cannot use."""
    kinds = ((Webhook, setting.webhook), (Alertmanager, setting.alertmanager), (Apprise, setting.apprise))
    return next(kind(setting, url.get_secret_value()) for kind, url in kinds if url is not None)
