"""Which signals a model needs, directly or through the models that feed it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from softsense.columns import KEYS
from softsense.contract import Output
from softsense.engine.feed import FOREVER, Feed
from softsense.signals import GLOSSARY, Kind, Signal
from softsense.signals.coal_report import companions, spellings

_FASTEST_FIRST: tuple[Kind, ...] = ("log", "tag", "sample")


class Wiring:
    """`upstream` gives, for each input that another model can estimate, that model's wiring."""

    def __init__(
        self,
        feeds: Sequence[Feed],
        outputs: Sequence[Output],
        labels: Sequence[Output],
        upstream: Mapping[str, "Wiring"],
    ) -> None:
        self.own = _own_signals(feeds, outputs)
        self.signals: dict[str, Signal] = _merge([*(w.signals for w in upstream.values()), self.own])
        """Every signal read, by this model or for it."""
        self.needs: list[tuple[str, frozenset[str]]] = _needs(feeds, upstream)
        """Each thing that a row must have: its name, and the signals of which any one gives it."""

        needed = {name for _, sources in self.needs for name in sources} or set(self.signals)
        kinds = {self.signals[name].kind if name in self.signals else "log" for name in needed}
        self.kind: Kind = next((kind for kind in _FASTEST_FIRST if kind in kinds), "sample")
        """The kind of row for which the model gives a result; slower kinds are joined to it."""
        self.anchors = self.of_kind(self.kind) & needed
        """A row with any of these is meant for this model."""

        self.tags: dict[str, Feed] = {c: f for w in upstream.values() for c, f in w.tags.items()}
        self.tags |= {feed.column: feed for feed in feeds if feed.signal.kind == "tag"}
        self.tag_reads = [(place, feed.signal.name, feed) for place, feed in enumerate(self.tags.values())]
        self.tag_signals = self.of_kind("tag")
        samples = [feed for feed in feeds if feed.signal.kind == "sample"]
        self.joins_sample = self.kind != "sample" and bool(self.of_kind("sample"))
        self.joins = bool(self.tags) or self.joins_sample
        unaided = [feed for feed in samples if feed.required and feed.declared.name not in upstream]
        strict = frozenset(name for feed in unaided for name in feed.sources)
        self.sample_anchors = strict or self.of_kind("sample") & needed or self.of_kind("sample")
        """An analysis with any of these replaces the one that the model holds."""
        self.sample_delay: int = max((f.delay for f in samples), default=0) or max(
            (w.sample_delay for w in upstream.values()), default=0
        )
        self.sample_hold: int = min(
            [f.hold for f in samples if f.required] or [f.hold for f in samples] or [FOREVER]
        )

        label_kind: Kind = "log" if self.kind == "log" else "sample"
        self.labels = {
            name: replace(GLOSSARY.get(name) or Signal(name, out.unit, text=out.text), kind=label_kind)
            for out in labels
            for name in spellings(out.name)
        }

    def of_kind(self, kind: Kind) -> frozenset[str]:
        return frozenset(name for name, signal in self.signals.items() if signal.kind == kind)

    def tags_suffice(self, values: Sequence[object]) -> bool:
        """Whether these values of `tags` include all that must be there."""
        given = {
            name
            for place, name, _ in self.tag_reads
            if (value := values[place]) is not None and value == value
        }
        return self.complete(frozenset(given))

    def complete(self, signals: frozenset[str]) -> bool:
        """Whether a row of the model's kind with these signals has all that must be in it."""
        return all(sources & signals for _, sources in self.needs if sources & self.anchors)


def _own_signals(feeds: Sequence[Feed], outputs: Sequence[Output]) -> dict[str, Signal]:
    declared = {feed.signal.name: feed.signal for feed in feeds if feed.signal.name not in KEYS}
    # A measured output must not sway the estimate that it will be compared with.
    answers = {name for output in outputs if output.name not in declared for name in spellings(output.name)}
    related = {
        name: replace(GLOSSARY[name], kind=signal.kind)
        for signal in declared.values()
        for name in (*spellings(signal.name), *companions(signal.name))
        if name not in declared and name not in answers
    }
    return declared | related


def _needs(feeds: Sequence[Feed], upstream: Mapping[str, Wiring]) -> list[tuple[str, frozenset[str]]]:
    needs: list[tuple[str, frozenset[str]]] = []
    alternatives: dict[str, list[Feed]] = {}
    for feed in feeds:
        if feed.required or feed.declared.either:
            alternatives.setdefault(feed.declared.either or f":{feed.declared.name}", []).append(feed)
    for group in alternatives.values():
        name = " or ".join(dict.fromkeys(feed.signal.name for feed in group))
        measured = frozenset().union(*(feed.sources for feed in group))
        source = next((upstream[f.declared.name] for f in group if f.declared.name in upstream), None)
        if source is None:
            needs.append((name, measured))
        else:
            needs.extend((part, sources | measured) for part, sources in source.needs)
    return needs


def _merge(tables: Iterable[Mapping[str, Signal]]) -> dict[str, Signal]:
    return {name: signal for table in tables for name, signal in table.items()}
