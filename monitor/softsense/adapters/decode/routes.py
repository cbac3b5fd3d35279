"""Which source takes a topic, and what the topic says about its messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from softsense.adapters.decode import limits
from softsense.adapters.decode.binder import Binder, name_of
from softsense.adapters.decode.documents import Documents, Tag
from softsense.adapters.decode.harvest import Place
from softsense.adapters.decode.patterns import PLACEHOLDER, REST, topic_pattern
from softsense.adapters.decode.shortcut import Shortcut
from softsense.adapters.decode.source import DEFAULT_ASSET, OWN_TOPICS, Source
from softsense.errors import SoftsenseError
from softsense.records import Reading
from softsense.signals.vocabulary import Vocabulary

_SPARKPLUG_KINDS = ("NBIRTH", "NDATA", "NDEATH", "DBIRTH", "DDATA", "DDEATH")


@dataclass(slots=True)
class Activity:
    """What one source has seen since the decoder was made."""

    messages: int = 0
    rejects: int = 0
    ignored: int = 0
    """Messages that were in order but gave no reading: a tag that no model wants, an old retained value."""
    received: int | None = None
    """When its last message arrived. A retained one is no sign of life, and does not count."""
    latest: dict[str, Reading] = field(default_factory=dict)
    """Each asset's last live reading that had a value. The caller clears it, after each batch."""

    def saw(self, reading: Reading) -> None:
        if not reading.historical and reading.values.count(None) < len(reading.values):
            self.latest[reading.asset] = reading


class Intake:
    """One source at work."""

    def __init__(self, source: Source, vocabulary: Vocabulary, activity: Activity) -> None:
        self.source = source
        self.activity = activity
        self.binder = Binder(source, vocabulary)
        self.documents = Documents(self.binder)
        self.has_matched = False
        levels = (source.topic or "").split("/")
        if source.sparkplug and len(levels) > 3:
            levels[2] = "+"
        self.pattern = topic_pattern("/".join(levels))
        self.subscribed = topic_pattern(source.filters[0])
        self.tag_level = max((n for n, level in enumerate(levels) if "{" not in level), default=0)
        self.tag_varies = levels[self.tag_level] in ("+", "#")


@dataclass(slots=True)
class Route:
    intake: Intake
    activity: Activity
    place: Place
    tag: Tag = ("", False)
    wanted: bool = True
    """False for a Sparkplug message that is followed only to keep track of its node."""
    fault: str = ""
    shortcut: Shortcut | None = None


class Routes(limits.Cache[str, Route | None]):
    """The route of each topic, worked out when it is first seen. None where no source takes it."""

    def __init__(self, intakes: Sequence[Intake]) -> None:
        self.intakes = intakes

    def __missing__(self, topic: str) -> Route | None:
        return self.keep(topic, self._find(topic), 500 + 2 * len(topic))

    def _find(self, topic: str) -> Route | None:
        if topic.startswith(OWN_TOPICS) or len(topic) > limits.TOPIC_LENGTH:
            return None
        levels = topic.split("/")
        is_data = len(levels) > 3 and levels[2] in _SPARKPLUG_KINDS
        is_data = is_data and len(levels) == (4 if levels[2][0] == "N" else 5)
        intakes = [intake for intake in self.intakes if is_data or not intake.source.sparkplug]
        for intake in intakes:
            if found := intake.pattern.fullmatch(topic):
                try:
                    return _route(intake, levels, found.groupdict(""))
                except SoftsenseError as error:
                    return Route(intake, intake.activity, Place(None), fault=f"In its topic, {error}")
        for intake in intakes:
            if intake.source.sparkplug and intake.subscribed.fullmatch(topic):
                return Route(intake, intake.activity, Place(None), wanted=False)
        return None


def _route(intake: Intake, levels: list[str], parts: dict[str, str]) -> Route:
    source = intake.source
    template = source.asset or ("{asset}" if "asset" in parts else None)
    in_payload = "asset" in intake.binder.mapped
    if template is not None:
        asset = name_of(PLACEHOLDER.sub(lambda found: parts[found[1]], template), "asset")
    elif source.sparkplug:
        asset = name_of(levels[-1], "asset")
    else:
        asset = None if in_payload else DEFAULT_ASSET
    place = Place(asset, asset_is_set=template is not None and not in_payload)
    place.sample, place.log_pass = (name_of(parts.get(key), key) for key in ("sample", "pass"))
    tag = parts.get("signal") or parts.get(REST) or levels[min(intake.tag_level, len(levels) - 1)]
    return Route(intake, intake.activity, place, (unquote(tag), "signal" in parts))
