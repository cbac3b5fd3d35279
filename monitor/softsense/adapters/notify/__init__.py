"""Delivers alarm changes: as retained MQTT messages, and to webhooks, Alertmanager and Apprise."""

from softsense.adapters.notify.channels import REFRESH_SECONDS, Channel, open_channel
from softsense.adapters.notify.message import alarm_document, mqtt_message, topic_level
from softsense.adapters.notify.setting import NotifySetting

__all__ = [
    "REFRESH_SECONDS",
    "Channel",
    "NotifySetting",
    "alarm_document",
    "mqtt_message",
    "open_channel",
    "topic_level",
]
