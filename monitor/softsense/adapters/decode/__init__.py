"""MQTT messages to readings, by configuration alone. No I/O and no clock."""

from softsense.adapters.decode.decoder import Decoder
from softsense.adapters.decode.explanation import explain
from softsense.adapters.decode.routes import Activity
from softsense.adapters.decode.source import Source

__all__ = ["Activity", "Decoder", "Source", "explain"]
