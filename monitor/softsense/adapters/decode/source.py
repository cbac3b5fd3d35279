"""The settings of one `[[source]]`."""

from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from softsense.adapters.decode import limits
from softsense.adapters.decode.patterns import PLACEHOLDER, SPARKPLUG, subscription
from softsense.errors import did_you_mean
from softsense.times import time_zone

OWN_TOPICS = "softsense/"
DEFAULT_ASSET = "default"
_TOPIC_PARTS = ("asset", "signal", "sample", "pass")
_ONLY_FOR_TOPICS = ("tag", "path", "keys", "good", "rebirth")


class _Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Feed(_Settings):
    """Where one signal comes from. What is sent, times `scale` plus `offset`, is in `unit`."""

    key: str | None = Field(None, min_length=1)
    """A key, a dotted path, a tag or a column. Left out, the signal's usual names serve."""
    unit: str | None = None
    scale: float = Field(1.0, gt=-limits.MAGNITUDE, lt=limits.MAGNITUDE)
    offset: float = Field(0.0, gt=-limits.MAGNITUDE, lt=limits.MAGNITUDE)
    asset: str | None = Field(None, min_length=1, max_length=limits.NAME_LENGTH)
    """The asset that this key belongs to, when a message carries several."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        key, colon, unit = value.rpartition(":")
        return {"key": key or None, "unit": unit or None} if colon else {"key": value}


class Keys(_Settings):
    """What a gateway calls the parts of one tag's record, where the usual names do not serve."""

    tag: str | None = None
    value: str | None = None
    quality: str | None = None
    unit: str | None = None


Feeds = Annotated[tuple[Feed, ...], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]


class Source(_Settings):
    """A topic or a watched folder, and how to read what arrives there."""

    name: str = ""
    """For health, rejects and alarms; by default the topic or the folder."""
    topic: str | None = None
    folder: Path | None = None
    asset: str | None = Field(None, min_length=1, max_length=limits.NAME_LENGTH)
    """A constant, or a name made of the topic's placeholders."""
    map: dict[str, Feeds] = {}
    tag: str | None = None
    """A pattern that splits tag names into `{asset}` and `{signal}`."""
    path: str | None = None
    """The dotted path of the object or list that holds the rows."""
    keys: Keys = Keys()
    good: tuple[bool | float | str, ...] = ()
    """The quality flags that mean good. All others then mean bad."""
    nulls: tuple[float | str, ...] = ()
    timezone: str = "UTC"
    day_first: bool | None = None
    decimal_comma: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    rebirth: bool = False

    @property
    def zone(self) -> tzinfo:
        return time_zone(self.timezone)

    @property
    def sparkplug(self) -> bool:
        return (self.topic or "").startswith(f"{SPARKPLUG}/")

    @property
    def filters(self) -> tuple[str, ...]:
        """The MQTT subscriptions. A Sparkplug device needs all that its node sends: births, deaths, `seq`."""
        if self.topic is None:
            return ()
        if not self.sparkplug:
            return (subscription(self.topic),)
        _, group, _, node, *_ = [*subscription(self.topic).replace("#", "+").split("/"), "+", "+"]
        return (f"{SPARKPLUG}/{group}/+/{node}/#",)

    @model_validator(mode="before")
    @classmethod
    def _name_by_default(cls, value: Any) -> Any:
        if isinstance(value, dict) and not value.get("name"):
            return value | {"name": str(value.get("topic") or value.get("folder") or "")}
        return value

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        time_zone(name)
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f'{name!r} is not an encoding; write it like "gbk" or "utf-16"') from None
        return name

    @field_validator("topic")
    @classmethod
    def _valid_topic(cls, topic: str | None) -> str | None:
        if topic is None:
            return None
        levels = topic.split("/")
        if not 0 < len(topic) <= limits.TOPIC_LENGTH or "\0" in topic:
            raise ValueError(f"a topic has 1 to {limits.TOPIC_LENGTH} characters, and no NUL")
        if "#" in levels[:-1] or any(len(level) > 1 and {"#", "+"} & set(level) for level in levels):
            raise ValueError("+ and # each stand for whole levels of a topic, and # comes last")
        if topic.startswith(OWN_TOPICS):
            raise ValueError(f"topics under {OWN_TOPICS} hold the agent's own results; publish elsewhere")
        if levels[0] == "$share":
            raise ValueError("a shared subscription splits an asset's rows; give each agent its own topics")
        whole = len(levels) in (4, 5) or (len(levels) < 7 and levels[-1] == "#")
        if levels[0] == SPARKPLUG and (not whole or "{" in "".join(levels[2:3])):
            raise ValueError(f'a Sparkplug topic is "{SPARKPLUG}/GROUP/+/NODE/DEVICE", or ends early in #')
        return topic

    @field_validator("tag")
    @classmethod
    def _valid_tag(cls, tag: str | None) -> str | None:
        if tag is not None:
            parts = _placeholders(tag)
            if "signal" not in parts or parts - {"asset", "signal"} or tag.count("*") > 1:
                raise ValueError("a tag pattern has {signal}, and may have {asset} and one *")
        return tag

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.topic is None) == (self.folder is None):
            raise ValueError("a source needs either a topic or a folder")
        if self.folder is not None:
            if unused := [key for key in _ONLY_FOR_TOPICS if key in self.model_fields_set]:
                raise ValueError(f"{unused[0]} applies to a topic, not to a folder")
            if any(len(feeds) != 1 or feeds[0].asset for feeds in self.map.values()):
                raise ValueError("in a folder's map a signal has one column, and the asset is the row's")
        elif self.sheet is not None:
            raise ValueError("sheet applies to a folder, not to a topic")
        if self.rebirth and not self.sparkplug:
            raise ValueError(f"rebirth applies to topics under {SPARKPLUG}/")
        in_topic, in_asset = _placeholders(self.topic or ""), set(PLACEHOLDER.findall(self.asset or ""))
        if missing := sorted(in_asset - in_topic):
            raise ValueError(f"asset uses {{{missing[0]}}}, which the topic does not have")
        if self.asset and "asset" in in_topic - in_asset:
            raise ValueError("the topic has {asset} and asset is also set; keep one of them")
        if unknown := sorted(in_topic - in_asset - set(_TOPIC_PARTS)):
            raise ValueError(
                f"{{{unknown[0]}}} means nothing in a topic.{did_you_mean(unknown[0], _TOPIC_PARTS)} "
                "Use {asset}, {signal}, {sample}, {pass}, or + for a level that does not matter"
            )
        return self


def _placeholders(text: str) -> set[str]:
    names = PLACEHOLDER.findall(text)
    well_formed = all(name.isidentifier() and name[0] != "_" for name in names)
    if not well_formed or len(set(names)) < len(names) or {"{", "}"} & set(PLACEHOLDER.sub("", text)):
        raise ValueError(f"in {text!r}, write each placeholder once, as a word in braces like {{asset}}")
    return set(names)
