"""One `[[notify]]` table."""

from hashlib import sha256
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, field_validator, model_validator

from softsense.durations import Duration
from softsense.engine.alarms.change import Priority
from softsense.secrets import Secret

_KINDS = ("webhook", "alertmanager", "apprise")


class NotifySetting(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)

    webhook: Secret | None = None
    alertmanager: Secret | None = None
    apprise: Secret | None = None
    name: str = ""
    """Identifies its queue. By default it follows the URL as written, so a secret behind it may change."""
    priority: Priority = "low"
    """The lowest that is sent."""
    headers: dict[str, Secret] = Field(default_factory=dict)
    timeout: Duration = Field(10.0, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _named(cls, table: Any) -> Any:
        if isinstance(table, dict) and not table.get("name"):
            for kind in _KINDS:
                if (url := table.get(kind)) is not None:
                    written = url.get_secret_value() if isinstance(url, SecretStr) else str(url)
                    return table | {"name": f"{kind}-{sha256(written.encode()).hexdigest()[:6]}"}
        return table

    @field_validator("webhook", "alertmanager")
    @classmethod
    def _is_http(cls, url: SecretStr | None) -> SecretStr | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url.get_secret_value())
            is_http = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:  # its text would quote the URL
            is_http = False
        if not is_http:
            raise ValueError("write it like http://host:port/path or https://host/path")
        return url

    @field_validator("headers")
    @classmethod
    def _are_single_lines(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        for name, value in headers.items():
            line = name + value.get_secret_value()
            if not (line.isascii() and line.isprintable()):
                raise ValueError(f"the header {name!r} must be one line of ASCII text")
        return headers

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(
                "give one URL, as `webhook`, `alertmanager` or `apprise`, in each [[notify]] table"
            )
        if self.apprise is not None and {"headers", "timeout"} & self.model_fields_set:
            raise ValueError("Apprise takes headers and timeouts in its URL, not as `headers` or `timeout`")
        return self
