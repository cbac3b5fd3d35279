"""All that is remembered of one asset, and the as-of joins over it."""

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from softsense.columns import SECOND
from softsense.engine.jobs import Held, Job
from softsense.engine.model import Model
from softsense.engine.routes import Routes, Shape
from softsense.engine.sheet import Sheet, decode
from softsense.engine.tags import Tags
from softsense.errors import SoftsenseError
from softsense.records import Reading, Value

MAX_SHAPES = 100_000


@dataclass
class Lesson:
    """A labelled row. Without `predicted_at`, its inputs have not been seen."""

    model: Model
    job: Job
    predicted_at: int | None
    now: int


@dataclass
class Step:
    """Rows to answer, and then the labels to learn before any later row is answered."""

    jobs: defaultdict[Model, list[Job]] = field(default_factory=lambda: defaultdict(list))
    lessons: list[Lesson] = field(default_factory=list)


class Desk:
    """What the books of all assets share."""

    def __init__(self, settle: float) -> None:
        self.settle = settle
        self.clock = 0.0
        """Seconds spent listening. It stands still while the agent cannot hear, so that a row's parts
        are not split by an outage."""
        self.count = 0
        self.size = 0
        self.step = Step()
        self.waiting: dict[Book, None] = {}
        self.shapes: list[tuple[str, ...]] = []
        self._numbers: dict[tuple[str, ...], int] = {}

    def number(self, signals: tuple[str, ...]) -> int:
        if signals not in self._numbers:
            if len(self.shapes) >= MAX_SHAPES:
                raise SoftsenseError(f"More than {MAX_SHAPES:,} different sets of signals have been sent.")
            self._numbers[signals] = len(self.shapes)
            self.shapes.append(signals)
        return self._numbers[signals]

    def number_of(self, shape: Shape) -> int:
        shape.number = self.number(shape.signals)
        return shape.number


class Book:
    __slots__ = ("asset", "desk", "logs", "routes", "samples", "tags")

    def __init__(self, asset: str, routes: Routes, desk: Desk) -> None:
        self.asset = asset
        self.routes = routes
        self.desk = desk
        self.samples = Sheet()
        self.logs = Sheet()
        self.tags = Tags()

    @property
    def tracks(self) -> tuple[Sheet | Tags, ...]:
        return self.samples, self.logs, self.tags

    def held(self, model: Model, time: int) -> Held | None:
        """The model's tags and last analysis as of a time."""
        wiring = model.wiring
        if not wiring.joins:
            return None
        known = self.tags.series
        values: list[Value] = [None] * len(wiring.tags)
        faults: dict[str, str] | None = None
        for place, name, feed in wiring.tag_reads:
            if name in known:
                values[place], fault = known[name].read(feed, time)
                if fault:
                    faults = (faults or {}) | {f"{feed.column}:fault": fault}
        if wiring.joins_sample:
            stamps = self.holdable(model)
            if at := bisect_right(stamps, time - wiring.sample_delay):
                stamp = stamps[at - 1]
                if time - wiring.sample_delay - stamp > wiring.sample_hold:
                    return Held(values, (faults or {}) | {":sample_fault": "stale"})
                waiting = self.samples.open.get(stamp)
                record = decode((waiting and waiting.before) or self.samples.records[stamp])
                return Held(
                    values, faults, self.desk.shapes[record.shape], record.values, (time - stamp) / SECOND
                )
        return Held(values, faults)

    def holdable(self, model: Model) -> "array[int]":
        """The sorted stamps of the analyses that the model can hold."""
        sheet = self.samples
        if model not in sheet.held:
            answered = sheet.records | {stamp: row.before for stamp, row in sheet.open.items()}
            anchors, shapes = model.wiring.sample_anchors, self.desk.shapes
            stamps = (
                s
                for s, data in answered.items()
                if data and not anchors.isdisjoint(shapes[decode(data).shape])
            )
            sheet.held[model] = array("q", sorted(stamps))
        return sheet.held[model]

    def recompute(self, model: Model, start: int, end: int, received: int, skip: int | None = None) -> None:
        """Answer again, as revisions, the model's tag rows from `start` up to but not including `end`."""
        tags = self.tags
        if not model.stored or model.wiring.kind != "tag" or not tags.times or start > tags.times[-1]:
            return
        own = [s for name, s in tags.series.items() if name in model.wiring.tag_signals]
        for at in range(bisect_left(tags.times, start), bisect_left(tags.times, end)):
            time = tags.times[at]
            if time != skip and time not in tags.open and any(series.has(time) for series in own):
                tags.revisions[at] += 1
                job = Job(self.asset, time, received, True, tags.revisions[at], held=self.held(model, time))
                self.desk.step.jobs[model].append(job)

    def snapshot(self) -> list[Any]:
        return [track.snapshot() for track in self.tracks]

    def restore(self, state: list[Any]) -> None:
        for track, stored in zip(self.tracks, state, strict=True):
            track.restore(stored)
            self.desk.size += track.size
            if track.open:
                self.desk.waiting[self] = None


def name_of(reading: Reading, is_log: bool) -> str | None:
    """A row's identity, unless that is its time. Depths match to a tenth of a millimetre."""
    if reading.depth is not None and (is_log or reading.sample is None):
        return f"{round(reading.depth * 10_000)}/{reading.log_pass or ''}"
    return None if reading.sample is None else f"#{reading.sample}"
