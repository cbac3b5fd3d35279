"""The configuration file."""

from softsense.config.loading import load_config
from softsense.config.schema import Config, InfluxSettings, ModelSettings, MqttSettings, WebSettings

__all__ = ["Config", "InfluxSettings", "ModelSettings", "MqttSettings", "WebSettings", "load_config"]
