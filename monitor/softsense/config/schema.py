"""Every table and key of the configuration."""

from collections import Counter
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ByteSize, ConfigDict, Field, field_validator, model_validator

from softsense.adapters.decode import Source
from softsense.adapters.notify import NotifySetting
from softsense.durations import Duration
from softsense.engine.alarms import AlarmSetting
from softsense.secrets import Secret, expand

Text = Annotated[str, BeforeValidator(expand)]
_RESERVED = ("alarms", "model_health", "agent_health")
_SUFFIXES = ("_revised", "_average")


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)


def _checked_url(url: str, schemes: tuple[str, ...]) -> str:
    try:
        parts = urlsplit(url.strip())
        fits = parts.scheme in schemes and parts.hostname and parts.port != 0
    except ValueError:
        fits = False
    if not fits:
        raise ValueError(f"write the address like {schemes[0]}://HOST:PORT, or {schemes[1]}:// for TLS")
    if parts.username is not None or parts.query:
        raise ValueError("give credentials as `username` and `password`, so that they stay out of logs")
    return parts.geturl().rstrip("/")


class MqttSettings(_Table):
    url: Text
    client_id: Text = Field("softsense", min_length=1)
    protocol: Annotated[Literal["auto", "5", "3.1.1"], BeforeValidator(str)] = "auto"
    username: Text | None = None
    password: Secret | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: Secret | None = None
    keepalive: Duration = Field(30.0, ge=1, le=65535)
    publish_results: bool = False

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme in ("mqtts", "ssl")

    @property
    def address(self) -> tuple[str, int]:
        parts = urlsplit(self.url)
        return parts.hostname or "", parts.port or (8883 if self.tls else 1883)

    @field_validator("url")
    @classmethod
    def _valid_url(cls, url: str) -> str:
        return _checked_url(url, ("mqtt", "mqtts", "tcp", "ssl"))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.tls and (self.ca_file or self.cert_file or self.key_file):
            raise ValueError("certificates need TLS: start the url with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs its cert_file")
        if self.password is not None and self.username is None:
            raise ValueError("password needs its username")
        return self


class InfluxSettings(_Table):
    url: Text
    bucket: Text = Field(min_length=1)
    org: Text = ""
    token: Secret | None = None
    username: Text | None = None
    password: Secret | None = None
    ca_file: Path | None = None
    flush_interval: Duration = Field(1.0, ge=0.01)
    timeout: Duration = Field(30.0, ge=0.1)

    @field_validator("url")
    @classmethod
    def _valid_url(cls, url: str) -> str:
        return _checked_url(url, ("http", "https"))

    @model_validator(mode="after")
    def _one_login(self) -> Self:
        if (self.username is None) != (self.password is None) or (self.token and self.username):
            raise ValueError("give either a token, or a username with its password")
        return self


class WebSettings(_Table):
    port: int = Field(8080, ge=0, le=65535)
    host: Text = "127.0.0.1"
    token: Secret | None = None

    @property
    def loopback(self) -> bool:
        try:
            return self.host == "localhost" or ip_address(self.host).is_loopback
        except ValueError:
            return False

    @model_validator(mode="after")
    def _guarded(self) -> Self:
        if not self.loopback and not (self.token and self.token.get_secret_value()):
            raise ValueError(
                f'others can reach {self.host}, so the page needs token = "${{SOFTSENSE_TOKEN}}"'
            )
        return self


class ModelSettings(_Table):
    plugin: str
    name: str = Field("", pattern=r"^([^\W_][\w.\- ]{0,99})?$")
    settings: dict[str, Any] = {}
    assets: list[str] | None = Field(None, min_length=1)
    asset_settings: dict[str, dict[str, Any]] = {}
    learn: bool = True
    average: Duration = 300.0

    @model_validator(mode="after")
    def _named(self) -> Self:
        self.name = self.name or self.plugin.rpartition(":")[2]
        if self.name in _RESERVED or self.name.endswith(_SUFFIXES):
            raise ValueError(
                f"the agent itself writes a measurement named {self.name!r}; choose another name"
            )
        if self.assets is not None and (stray := self.asset_settings.keys() - set(self.assets)):
            raise ValueError(f"asset_settings names {min(stray)!r}, which is not in assets")
        return self


class Limits(_Table):
    memory: ByteSize = Field(ByteSize(64 * 10**6), ge=10**5)
    history: ByteSize = ByteSize(500 * 10**6)
    outbox: ByteSize = Field(ByteSize(5 * 10**9), ge=10**4)
    max_assets: int = Field(10_000, ge=1)
    settle: Duration = Field(1.0, ge=0.05)
    plugin_timeout: Duration = Field(30.0, ge=0.5)


class Config(_Table):
    data_dir: Annotated[Path, BeforeValidator(expand)] = Path("state")
    mqtt: MqttSettings
    influxdb: InfluxSettings | None = None
    web: WebSettings | None = None
    source: list[Source] = Field(min_length=1)
    model: list[ModelSettings] = Field(min_length=1)
    alarm: list[AlarmSetting] = []
    notify: list[NotifySetting] = []
    limits: Limits = Limits()

    @field_validator("source", "notify")
    @classmethod
    def _distinct_names(cls, tables: list[Any]) -> list[Any]:
        for name, count in Counter(table.name for table in tables).items():
            if count > 1:
                raise ValueError(f"two tables are named {name!r}; give one of them a name")
        return tables

    @field_validator("model")
    @classmethod
    def _distinct_models(cls, models: list[ModelSettings]) -> list[ModelSettings]:
        for place, model in enumerate(models):
            for other in models[:place]:
                apart = model.assets and other.assets and set(model.assets).isdisjoint(other.assets)
                if model.name == other.name and not (apart and model.plugin == other.plugin):
                    raise ValueError(f"two models are named {model.name!r}; give one of them a name")
        return models
