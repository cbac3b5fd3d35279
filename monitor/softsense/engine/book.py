"""All that is remembered of one asset, and the as-of joins over it."""

from array import array
from bisect import bisect_right
from itertools import dropwhile
from typing import Any

from msgspec import Struct

from softsense.columns import SECOND
from softsense.engine.desk import Desk
from softsense.engine.feed import FOREVER
from softsense.engine.jobs import Held, Job
from softsense.engine.model import Model
from softsense.engine.routes import Routes
from softsense.engine.sheet import Record, Sheet, decode, filled
from softsense.engine.tags import Tags
from softsense.records import Reading, Value


class WaitingLabel(Struct, array_like=True):
    deadline: float
    received: int
    historical: bool
    revision: int


class Book:
    __slots__ = ("asset", "desk", "labels", "logs", "outdated", "recompute_at", "routes", "samples", "tags")

    def __init__(self, asset: str, routes: Routes, desk: Desk) -> None:
        self.asset = asset
        self.routes = routes
        self.desk = desk
        self.samples = Sheet()
        self.logs = Sheet()
        self.tags = Tags()
        self.labels: dict[int, WaitingLabel] = {}
        """Those for models of tags, by stamp, until the tags reach that time."""
        self.outdated: dict[str, list[list[int]]] = {}
        """By model, the periods to recompute: start, end, and when the cause was received."""
        self.recompute_at = 0.0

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
            stamps = (s for s, data in answered.items() if data and self.can_hold(model, decode(data)))
            sheet.held[model] = array("q", sorted(stamps))
        return sheet.held[model]

    def can_hold(self, model: Model, record: Record) -> bool:
        """Blanks beside other values, as in a sheet's row of oxides, are no coal. Nulls alone end a hold."""
        signals, anchors = self.desk.shapes[record.shape], model.wiring.sample_anchors
        given = filled(signals, record.values)
        return not anchors.isdisjoint(given or signals)

    def log_jobs(self, model: Model, log_pass: str | None, first: int) -> list[Job]:
        """The answered depths of one pass as they now stand, in order of arrival from the row at `first`."""
        jobs = []
        for stamp in dropwhile(first.__ne__, self.logs.records):
            waiting = self.logs.open.get(stamp)
            if data := waiting.before if waiting else self.logs.records[stamp]:
                record = decode(data)
                shape = self.routes.shape("log", self.desk.shapes[record.shape])
                if record.log_pass == log_pass and model in shape.stored:
                    keys = (record.sample, record.depth, log_pass, self.held(model, stamp))
                    jobs.append(Job(self.asset, stamp, 0, True, 0, shape.signals, record.values, *keys))
        return jobs

    @property
    def is_waiting(self) -> bool:
        timed = any(label.deadline < FOREVER for label in self.labels.values())
        return bool(self.samples.open or self.tags.open or self.logs.open or self.outdated or timed)

    def snapshot(self) -> list[Any]:
        return [[track.snapshot() for track in self.tracks], self.labels, self.outdated, self.recompute_at]

    def restore(self, state: list[Any]) -> None:
        tracks, labels, self.outdated, self.recompute_at = state
        self.labels = {stamp: WaitingLabel(*label) for stamp, label in labels.items()}
        for track, stored in zip(self.tracks, tracks, strict=True):
            track.restore(stored)
            self.desk.size += track.size
        if self.is_waiting:
            self.desk.waiting[self] = None


def name_of(reading: Reading, is_log: bool) -> str | None:
    """A row's identity, unless that is its time. Depths match to a tenth of a millimetre."""
    if reading.depth is not None and (is_log or reading.sample is None):
        return f"{round(reading.depth * 10_000)}/{reading.log_pass or ''}"
    return None if reading.sample is None else f"#{reading.sample}"
