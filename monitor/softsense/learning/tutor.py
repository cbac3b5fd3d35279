"""Takes one label through scoring, screening and learning."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from math import isclose, isfinite, isnan, nan
from typing import Any

import numpy as np

from softsense.columns import EXTRAPOLATED, GOOD, Columns, Floats, blank, concatenate, present
from softsense.contract import Output, Plugin, Rows
from softsense.learning.answers import COUNT, UNTRAINED, Answers, terms_of, valid_range
from softsense.learning.asset import AssetLearning, Lesson
from softsense.learning.judge import LEARNT
from softsense.learning.own_learning import Copies, estimates_of, learns_itself
from softsense.learning.track import BASE, FROZEN, IMPOSSIBLE, MEASURED, Track
from softsense.learning.trainable import Trainable
from softsense.packing import pack
from softsense.signals import GLOSSARY

_MOST_FEATURES = 40
_LARGEST = 1e30
"""Beyond any measurement, and small enough to square and sum."""
_NO_ESTIMATE = "no estimate"

Report = dict[str, float | str]


class Tutor:
    def __init__(self, plugin: Plugin, labels: tuple[Output, ...]) -> None:
        self.plugin = plugin
        self.labels = labels
        self.own = learns_itself(plugin)
        self._numbers = [label for label in labels if not label.text]
        inputs = plugin.spec().inputs
        self._text = frozenset(e.name for e in inputs if e.text or _is_text(e.signal or e.name))
        numeric = [entry.name for entry in inputs if entry.name not in self._text][:_MOST_FEATURES]
        self.answers = Answers(self._numbers, [] if self.own else numeric, not self.own)
        self.copies = Copies(plugin, self._text)

    def enrol(self) -> AssetLearning:
        return AssetLearning({out.name: Track(self.answers.features, not self.own) for out in self._numbers})

    def study(self, asset: str, learning: AssetLearning, key: int, lesson: Lesson) -> list[Report]:
        """A report for each output whose measured value is new."""
        learning.now = max(learning.now, lesson.now)
        before = Lesson.unpacked(learning.lessons[key]) if key in learning.lessons else None
        if before:
            lesson = replace(lesson, predicted_at=before.predicted_at, now=before.now, frozen=before.frozen)
        row = Rows(lesson.inputs, 1, self._text)
        base, published, terms = self._estimates(asset, learning, row, lesson.predicted_at)
        too_old = not before and lesson.predicted_at < learning.settled_before
        usable, statuses = self._usable(
            lesson.labels, base, "too old" if too_old else self._refusal(learning, base)
        )
        mistyped = IMPOSSIBLE in statuses.values()
        if before or usable or mistyped:
            taught = {
                name: usable.get(name, blank(1, c.dtype == object)) for name, c in lesson.labels.items()
            }
            learning.lessons[key] = replace(lesson, labels=taught).packed()
            if isinstance(self.plugin, Trainable):
                usable = self.plugin.implied_labels(base, taught) | usable
            held = learning.held() if self.own else set()
            for (name, track), used in zip(learning.tracks.items(), terms, strict=True):
                entry = self._entry(name, usable, row, base, published, calibrated=used[COUNT] > 0)
                if entry is not None and isnan(entry[MEASURED]) and not mistyped:
                    entry = None
                if status := track.enter(key, entry, lesson.frozen):
                    statuses.setdefault(name, status)
            for name in usable.keys() - learning.tracks.keys():
                if not before or before.labels[name][0] != usable[name][0]:
                    statuses[name] = FROZEN if lesson.frozen else LEARNT if self.own else "scored"
            if self.own and not learning.frozen:
                reconsidered = held != learning.held() - {(name, key) for name in usable}
                self._teach_copy(asset, learning, key, afresh=before is not None or reconsidered)
            self.publish(asset, learning)
        return [
            _report(learning, output.name, statuses[output.name], lesson.labels, published)
            for output in self.labels
            if output.name in statuses and present(lesson.labels[output.name])[0]
        ]

    def publish(self, asset: str, learning: AssetLearning) -> None:
        """Answer from what has been learnt, and make room for more."""
        if settled := learning.overflow():
            if self.own:
                learning.own_start = pack(self.copies.replayed(learning, settled).snapshot())
            learning.settle(settled)
        if self._numbers and not learning.frozen:
            terms = np.array([terms_of(track.judge) for track in learning.tracks.values()])
            learning.publish(terms)
            self.answers.set(asset, terms)

    def still_agrees(self, learning: AssetLearning) -> bool:
        """Whether the plugin still makes the estimates that the latest labels corrected."""
        keys = [] if self.own else list(learning.lessons)[-5:]
        inputs = {key: Lesson.unpacked(learning.lessons[key]).inputs for key in keys}
        # Rows with the same columns share a call, which is most of a restart's time with many assets.
        for _, run in groupby(keys, lambda key: inputs[key].keys()):
            alike = list(run)
            rows = Rows(concatenate([inputs[key] for key in alike]), len(alike), self._text)
            base = estimates_of(self.plugin, rows)
            for name, track in learning.tracks.items():
                for key, estimate in zip(
                    alike, np.resize(base.get(name, nan), len(alike)).tolist(), strict=True
                ):
                    entry = track.entry(key)
                    if entry is not None and not isclose(estimate, entry[BASE], rel_tol=1e-7, abs_tol=1e-8):
                        return False
        return True

    def _estimates(
        self, asset: str, learning: AssetLearning, row: Rows, predicted_at: int
    ) -> tuple[Columns, Columns, Floats]:
        """The row's uncorrected estimates now, what was published for it, and the terms used in that."""
        current = self.copies.of(asset)
        then = self.copies.at(asset, learning, predicted_at) if self.own else current
        base = _one(estimates_of(current, row))
        published = base if then is current else _one(estimates_of(then, row))
        terms = learning.terms_at(predicted_at)
        if terms is not None:
            published = self.answers.correct_with(terms, row, published)
        published = published | _one(then.derive(row, published))
        return (
            base,
            published if _answered(published) else {},
            self.answers.neutral if terms is None else terms,
        )

    def _refusal(self, learning: AssetLearning, base: Columns) -> str:
        if _answered(base):
            learning.has_answered = True
            return ""
        # A plugin that has nothing to say until it is taught must still be taught.
        starting = base["quality"][0] == UNTRAINED or (self.own and not learning.has_answered)
        return "" if starting else _NO_ESTIMATE

    def _usable(self, labels: Columns, base: Columns, refusal: str) -> tuple[Columns, dict[str, str]]:
        """The labels that can be learnt from, and why the others cannot."""
        usable, faults = {}, {}
        for output in self.labels:
            name, (low, high) = output.name, valid_range(output)
            if not present(labels[name])[0]:
                continue
            if refusal:
                faults[name] = refusal
            elif output.text:
                usable[name] = labels[name]
            elif not max(low, -_LARGEST) <= labels[name][0] <= min(high, _LARGEST):
                faults[name] = IMPOSSIBLE
            elif abs(_number(labels, f"{name}:bound")) > 0:
                faults[name] = "only a bound"
            elif not (self.own or abs(_number(base, name)) <= _LARGEST):
                faults[name] = _NO_ESTIMATE
            else:
                usable[name] = labels[name]
        return usable, faults

    def _entry(
        self, name: str, usable: Columns, row: Rows, base: Columns, published: Columns, calibrated: bool
    ) -> Floats | None:
        measured = _number(usable, name)
        estimate = _number(base, name) if _answered(base) or not self.own else nan
        if not (self.own or abs(estimate) <= _LARGEST):
            return None
        half_width = (_number(base, f"{name}_high") - _number(base, f"{name}_low")) / 2
        half_width = half_width if 0 < half_width <= _LARGEST else 0.0
        shown = [_number(published, name + end) for end in ("", "_low", "_high")]
        features = [] if self.own else [*(_number(row, each) for each in self.answers.inputs), estimate]
        entry = np.array([measured, estimate, half_width, *shown, calibrated, *features])
        return np.where(np.abs(entry) <= _LARGEST, entry, nan)

    def _teach_copy(self, asset: str, learning: AssetLearning, key: int, afresh: bool) -> None:
        copies = self.copies
        try:
            if afresh or asset not in copies.by_asset:
                copies.rebuild(asset, learning)
            else:
                copies.teach(copies.by_asset[asset], learning, key)
        except Exception:
            # The copy may be half taught, and the lesson would fail every later replay.
            del learning.lessons[key]
            for track in learning.tracks.values():
                track.enter(key, None, frozen=False)
            copies.rebuild(asset, learning)
            raise


def _report(learning: AssetLearning, name: str, status: str, labels: Columns, published: Columns) -> Report:
    report: Report = {"output": name, "status": status}
    if name not in learning.tracks:
        # A field keeps one type in InfluxDB, so classes have fields of their own.
        classes = {"measured_class": labels[name][0], "predicted_class": published.get(name, [None])[0]}
        return report | {field: str(value) for field, value in classes.items() if value is not None}
    numbers = {"measured": _number(labels, name), "predicted": _number(published, name)}
    numbers |= {end: _number(published, f"{name}_{end}") for end in ("low", "high")}
    report |= {field: value for field, value in numbers.items() if isfinite(value)}
    return report | learning.tracks[name].health()


def _is_text(signal: str) -> bool:
    return signal in GLOSSARY and GLOSSARY[signal].text


def _one(columns: Mapping[str, Any]) -> Columns:
    return {name: np.atleast_1d(column) for name, column in columns.items()}


def _number(row: Mapping[str, Any], name: str) -> float:
    return float(row[name][0]) if name in row else nan


def _answered(estimates: Columns) -> bool:
    return "quality" not in estimates or estimates["quality"][0] in (GOOD, EXTRAPOLATED)
