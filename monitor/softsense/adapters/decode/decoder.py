"""Turns batches of messages into readings and rejects."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from softsense.adapters.decode import limits
from softsense.adapters.decode.documents import load
from softsense.adapters.decode.harvest import Harvest
from softsense.adapters.decode.plan import Plan
from softsense.adapters.decode.routes import Activity, Intake, Route, Routes
from softsense.adapters.decode.shortcut import Shortcut, bare_shortcut, object_shortcut
from softsense.adapters.decode.source import OWN_TOPICS, Source
from softsense.errors import SoftsenseError
from softsense.records import Message, Reading, Reject
from softsense.signals.vocabulary import Vocabulary

if TYPE_CHECKING:
    from softsense.adapters.decode.sparkplug import Host

STATE_VERSION = 1
INTERNAL_ERROR = "The decoder failed on it, which is a fault in softsense"
_SHORTCUT_BYTES = 2**16
_USES_BEFORE_SHORTCUT = 8
"""Making one costs as much as reading some tens of messages."""
_KEYS_SHOWN = 8


class Decoder:
    """Each message is read by itself, so that neither its neighbours nor the batching can change it.

    Building one raises `SoftsenseError` for a map that names an unknown signal or unit.
    """

    def __init__(self, sources: Sequence[Source], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        on_topics = [source for source in sources if source.topic is not None]
        self.activity = {source.name: Activity() for source in on_topics}
        self.unmatched = 0
        """Messages that no source took."""
        self.routes = Routes([Intake(source, vocabulary, self.activity[source.name]) for source in on_topics])
        self._shortcuts: limits.Cache[tuple[Plan, str], Shortcut | None] = limits.Cache()
        self._host: Host | None = None
        if any(source.sparkplug for source in on_topics):
            from softsense.adapters.decode import sparkplug  # protobuf takes time and memory to load.

            self._host = sparkplug.Host(self.routes)

    def decode(self, messages: Sequence[Message]) -> tuple[list[Reading], list[Reject]]:
        """The readings in order of arrival, and at most one reject for each message. Never raises."""
        readings: list[Reading] = []
        rejects: list[Reject] = []
        routes = self.routes
        for message in messages:
            route = routes[message.topic]
            if route is None:
                self.unmatched += not message.topic.startswith(OWN_TOPICS)
                continue
            activity = route.activity
            activity.messages += 1
            if not message.retained:
                activity.received = message.received
                if (shortcut := route.shortcut) and len(message.payload) < _SHORTCUT_BYTES:
                    try:
                        if reading := shortcut(message, route.place):
                            readings.append(reading)
                            if reading.values[0] is None:
                                activity.saw(reading)
                            else:  # The usual case, without the cost of a call.
                                activity.latest[reading.asset] = reading
                            continue
                    except ValueError:
                        pass
            harvest = self.harvest(route, message)
            readings += harvest.readings
            for reading in () if message.retained else harvest.readings:
                activity.saw(reading)
            if harvest.faults:
                activity.rejects += 1
                rejects.append(Reject(message, harvest.reason, route.intake.source.name))
            elif not harvest.readings:
                activity.ignored += 1
        return readings, rejects

    def harvest(self, route: Route, message: Message) -> Harvest:
        """All that there is to know about one message."""
        harvest = Harvest(message)
        try:
            if len(message.payload) > limits.PAYLOAD_BYTES:
                raise limits.OverLimit(
                    f"It is larger than {limits.PAYLOAD_BYTES >> 20} MiB; send it in parts."
                )
            if route.fault:
                raise SoftsenseError(route.fault)
            if self._host is not None and route.intake.source.sparkplug:
                self._host.read(route, harvest)
            elif message.payload:  # An empty one only clears a retained message.
                self._read(route, harvest)
            harvest.finish()
        except SoftsenseError as error:
            harvest.refuse(str(error))
        except Exception as error:
            # The journal would bring the same message back after a crash, for ever.
            harvest.refuse(f"{INTERNAL_ERROR}: {error!r:.200}")
        return harvest

    def _read(self, route: Route, harvest: Harvest) -> None:
        intake = route.intake
        document = load(harvest.message.payload, intake.source.encoding, harvest)
        plan = intake.documents.read(document, route.place, route.tag, harvest)
        if harvest.matched:
            intake.has_matched = True
            if plan is not None and not harvest.faults and not harvest.distrusted:
                self._learn_shortcut(route, plan, document)
        elif not harvest.faults and not _is_spare_tag(route, harvest):
            keys = ", ".join(f"{key!r:.60}" for key in list(harvest.ignored)[:_KEYS_SHOWN])
            harvest.fault(
                f"Nothing in it matches a signal that a model reads{f' (it has {keys})' if keys else ''}. "
                "`softsense check --listen` suggests a mapping."
                if isinstance(document, dict | list)
                else f"{document!r:.70} is not a JSON object, and its topic names no signal."
            )

    def _learn_shortcut(self, route: Route, plan: Plan, document: Any) -> None:
        plan.uses += 1
        if plan.uses < _USES_BEFORE_SHORTCUT:
            return
        bare = not isinstance(document, dict)
        key = plan, "" if bare else repr([document[plan.shape.keys[at]] for at in plan.shape.about_values])
        if key not in self._shortcuts:
            plan.uses = 0
            made = bare_shortcut(plan) if bare else object_shortcut(plan, document)
            self._shortcuts.keep(key, made, 6000 + 1000 * len(plan.shape.keys) + len(key[1]))
        route.shortcut = self._shortcuts[key]

    def snapshot(self) -> dict[str, Any] | None:
        """Sparkplug's tables of metrics as plain data, or None when they are as at the last call."""
        if self._host is None or not self._host.changed:
            return None
        self._host.changed = False
        return {"version": STATE_VERSION, "nodes": self._host.snapshot()}

    def restore(self, state: dict[str, Any]) -> None:
        """Take back a snapshot, also one made under other settings. The next births replace it."""
        if self._host is not None and state.get("version") == STATE_VERSION:
            self._host.restore(state["nodes"])

    def outgoing(self) -> list[tuple[str, bytes]]:
        """The rebirth requests due since the last call, to be published at QoS 0 and not retained."""
        if self._host is None:
            return []
        requests, self._host.requests = self._host.requests, {}
        return list(requests.items())


def _is_spare_tag(route: Route, harvest: Harvest) -> bool:
    """Whether a message without a match is just a tag that no model wants, and not a sign of a fault."""
    if harvest.tags == 1:
        name, named = route.tag
        return named or route.intake.tag_varies or name not in harvest.ignored
    # A gateway that reports by exception often has nothing for us, once its mapping is known to work.
    return harvest.tags > 1 and route.intake.has_matched
