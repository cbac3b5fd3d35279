"""One model's learning in service, per asset."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from math import isfinite, isnan, nan
from typing import Any

import numpy as np

from softsense.columns import EXTRAPOLATED, GOOD, Columns, Floats, blank, present
from softsense.contract import Output, Plugin, Rows
from softsense.learning.answers import UNTRAINED, Answers, terms_of, valid_range
from softsense.learning.asset import AssetLearning, Lesson
from softsense.learning.judge import FOLLOWED, HELD, LEARNT
from softsense.learning.own_learning import Copies, estimates_of, learns_itself, merged
from softsense.learning.track import BASE, FROZEN, MEASURED, Track
from softsense.learning.trainable import Trainable
from softsense.packing import pack
from softsense.signals import GLOSSARY

STATE_VERSION = 1
_MOST_FEATURES = 40
_LARGEST = 1e30
"""Beyond any measurement, and small enough to square and sum."""

Report = dict[str, float | str]


@dataclass(frozen=True)
class Label:
    """Measured outputs, paired with the inputs of their row."""

    asset: str
    key: int
    """Names the row within its asset. A label with a key seen before corrects the earlier one."""
    time: int
    predicted_at: int
    """The engine's count of readings when the row was predicted; see `now`."""
    now: int
    """That count now. What is learnt here affects the rows predicted at a higher count."""
    rows: Rows
    """One row, with valid inputs."""
    values: Columns
    """One row of all the labels known for it so far; blank where not measured. Not range-checked."""


class SiteLearning:
    """Answers for a plugin with what each asset's own laboratory has taught it."""

    def __init__(self, plugin: Plugin, outputs: tuple[Output, ...], labels: tuple[Output, ...]) -> None:
        self.plugin = plugin
        self._labels = labels
        self._numbers = [label for label in labels if not label.text]
        self._own = learns_itself(plugin)
        inputs = plugin.spec().inputs
        self._text = frozenset(
            entry.name for entry in inputs if entry.text or _is_text(entry.signal or entry.name)
        )
        numeric = [entry.name for entry in inputs if entry.name not in self._text][:_MOST_FEATURES]
        self._answers = Answers(self._numbers, [] if self._own else numeric, not self._own)
        self._copies = Copies(plugin, self._text)
        self._assets: dict[str, AssetLearning] = {}
        self._changed: dict[str, None] = {}
        uses_model = isinstance(plugin, Trainable) and (plugin.needs_model or plugin.model_path)
        self._layout = {
            "version": STATE_VERSION,
            "model": plugin.trained.digest if isinstance(plugin, Trainable) and uses_model else "",
            "own": self._own,
            "inputs": [[e.name, e.signal, e.unit, e.delay, e.average] for e in inputs],
            "labels": [[label.name, label.unit] for label in labels],
        }

    @property
    def assets(self) -> list[str]:
        """Those with anything learnt, scored or frozen."""
        return list(self._assets)

    def predict(self, rows: Rows) -> Columns:
        """The plugin's `predict`, each row's own asset's correction, then the plugin's `derive`."""
        parts = self._copies.split(rows) if self._copies.by_asset and rows.size else [(self.plugin, None)]
        if len(parts) == 1:
            return self._answer(parts[0][0], rows)
        return merged(
            [(part, self._answer(copy, rows.take(part))) for copy, part in parts if part is not None]
        )

    def _answer(self, plugin: Plugin, rows: Rows) -> Columns:
        estimates = estimates_of(plugin, rows)
        if self._answers.slots:
            estimates = self._answers.correct(rows, estimates)
        return estimates | dict(plugin.derive(rows, estimates))

    def learn(self, label: Label) -> list[Report]:
        """Score, screen and learn one label. Returns the fields of `model_health` points, one an output.

        `status` is `learnt`, `corrected`, `held`, `followed` or `frozen`, or why the label is of no use.
        """
        learning = self._learning(label.asset)
        learning.now = max(learning.now, label.now)
        values = {out.name: label.values.get(out.name, blank(1, out.text)) for out in self._labels}
        values |= {name: column for name, column in label.values.items() if name.endswith(":bound")}
        lesson = Lesson(label.time, label.predicted_at, label.now, learning.frozen, dict(label.rows), values)
        return self._study(label.asset, label.key, lesson)

    def _study(self, asset: str, key: int, lesson: Lesson) -> list[Report]:
        learning, row = self._assets[asset], Rows(lesson.inputs, 1, self._text)
        before = Lesson.unpacked(learning.lessons[key]) if key in learning.lessons else None
        if before:
            lesson = replace(lesson, predicted_at=before.predicted_at, now=before.now, frozen=before.frozen)
        base, published, terms = self._estimates(asset, row, lesson.predicted_at)
        refusal = self._refusal(learning, base, lesson, known=before is not None)
        usable, faults = self._usable(lesson.labels, base, refusal)
        statuses = dict(faults)
        if before or usable:
            taught = {
                name: usable.get(name, blank(1, c.dtype == object)) for name, c in lesson.labels.items()
            }
            learning.lessons[key] = replace(lesson, labels=taught).packed()
            if isinstance(self.plugin, Trainable):
                usable = self.plugin.implied_labels(base, taught) | usable
            was_held = self._held(learning) if self._own else set()
            for place, output in enumerate(self._numbers):
                entry = self._entry(output.name, usable, row, base, published, terms[place, 0] > 0)
                status = self._enter(learning.tracks[output.name], key, entry, lesson.frozen)
                if status:
                    statuses.setdefault(output.name, status)
            for name in usable.keys() - learning.tracks.keys():
                if not before or before.labels[name][0] != usable[name][0]:
                    statuses[name] = FROZEN if lesson.frozen else LEARNT if self._own else "scored"
            if self._own and not learning.frozen:
                afresh = before is not None or was_held != self._held(learning) - {(n, key) for n in usable}
                self._teach_copy(asset, key, afresh)
            self._publish(asset)
        return [
            self._report(learning, output.name, statuses[output.name], lesson.labels, published)
            for output in self._labels
            if output.name in statuses and present(lesson.labels[output.name])[0]
        ]

    def _estimates(self, asset: str, row: Rows, predicted_at: int) -> tuple[Columns, Columns, Floats]:
        """The row's uncorrected estimates now, what was published for it, and the terms that were used."""
        learning = self._assets[asset]
        current = self._copies.of(asset)
        then = self._copies.at(asset, learning, predicted_at) if self._own else current
        base = _one(estimates_of(current, row))
        published = base if then is current else _one(estimates_of(then, row))
        terms = learning.terms_at(predicted_at)
        if terms is not None:
            published = self._answers.correct_with(terms, row, published)
        published = published | _one(dict(then.derive(row, published)))
        return (
            base,
            published if _answered(published) else {},
            self._answers.neutral if terms is None else terms,
        )

    def _refusal(self, learning: AssetLearning, base: Columns, lesson: Lesson, known: bool) -> str:
        if not known and lesson.predicted_at < learning.settled_before:
            return "too old"
        if _answered(base):
            learning.has_answered = True
            return ""
        # A plugin that has nothing to say until it is taught must still be taught.
        starting = base["quality"][0] == UNTRAINED or (self._own and not learning.has_answered)
        return "" if starting else "no estimate"

    def _usable(self, labels: Columns, base: Columns, refusal: str) -> tuple[Columns, dict[str, str]]:
        """The labels that can be learnt from, and why the others cannot."""
        usable, faults = {}, {}
        for output in self._labels:
            name, (low, high) = output.name, valid_range(output)
            if not present(labels[name])[0]:
                continue
            if refusal:
                faults[name] = refusal
            elif output.text:
                usable[name] = labels[name]
            elif not max(low, -_LARGEST) <= labels[name][0] <= min(high, _LARGEST):
                faults[name] = "impossible"
            elif abs(_number(labels, f"{name}:bound")) > 0:
                faults[name] = "only a bound"
            elif not (self._own or isfinite(_number(base, name))):
                faults[name] = "no estimate"
            else:
                usable[name] = labels[name]
        return usable, faults

    def _entry(
        self, name: str, usable: Columns, row: Rows, base: Columns, published: Columns, calibrated: bool
    ) -> Floats | None:
        measured = _number(usable, name)
        estimate = _number(base, name) if _answered(base) or not self._own else nan
        if isnan(measured) or not (self._own or isfinite(estimate)):
            return None
        half_width = (_number(base, f"{name}_high") - _number(base, f"{name}_low")) / 2
        shown = [_number(published, name + end) for end in ("", "_low", "_high")]
        features = [] if self._own else [*(_number(row, each) for each in self._answers.inputs), estimate]
        entry = np.array(
            [measured, estimate, half_width if half_width > 0 else 0, *shown, calibrated, *features]
        )
        return np.where(np.abs(entry) <= _LARGEST, entry, nan)

    def _enter(self, track: Track, key: int, entry: Floats | None, frozen: bool) -> str | None:
        """Add, replace or withdraw one label. Returns its status, or None when nothing changed."""
        earlier = track.entry(key)
        if earlier is None:
            if entry is not None:
                track.add(key, entry, frozen)
            return track.status.get(key)
        if entry is not None:
            # The estimates stay as they were before the label was first learnt.
            kept = np.r_[entry[MEASURED], earlier[BASE:]]
            entry = kept if self._own or entry[BASE] == earlier[BASE] else entry
            if np.array_equal(entry, earlier, equal_nan=True):
                return None
        track.replace(key, entry)
        return "corrected" if track.status.get(key) in (LEARNT, FOLLOWED) else track.status.get(key)

    @staticmethod
    def _held(learning: AssetLearning) -> set[tuple[str, int]]:
        tracks = learning.tracks.items()
        return {
            (name, key) for name, track in tracks for key, status in track.status.items() if status == HELD
        }

    def _teach_copy(self, asset: str, key: int, afresh: bool) -> None:
        learning, copies = self._assets[asset], self._copies
        try:
            if afresh or asset not in copies.by_asset:
                copies.by_asset[asset] = copies.replayed(learning, learning.lessons)
            else:
                copies.teach(copies.by_asset[asset], learning, key)
        except Exception:
            # The copy may be half taught, and the lesson would fail every later replay.
            del learning.lessons[key]
            for track in learning.tracks.values():
                if key in track.status:
                    track.replace(key, None)
            copies.by_asset[asset] = copies.replayed(learning, learning.lessons)
            raise

    def _publish(self, asset: str) -> None:
        learning = self._assets[asset]
        if settled := learning.overflow():
            if self._own:
                learning.own_start = pack(self._copies.replayed(learning, settled).snapshot())
            learning.settle(settled)
        if self._numbers and not learning.frozen:
            terms = np.array([terms_of(track.judge) for track in learning.tracks.values()])
            learning.publish(terms)
            self._answers.set(asset, terms)

    def _report(
        self, learning: AssetLearning, name: str, status: str, labels: Columns, published: Columns
    ) -> Report:
        report: Report = {"output": name, "status": status}
        if name not in learning.tracks:
            classes = {"measured_class": labels[name][0], "predicted_class": published.get(name, [None])[0]}
            return report | {field: str(value) for field, value in classes.items() if value is not None}
        numbers = {"measured": _number(labels, name), "predicted": _number(published, name)}
        numbers |= {end: _number(published, f"{name}_{end}") for end in ("low", "high")}
        report |= {field: value for field, value in numbers.items() if isfinite(value)}
        return report | learning.tracks[name].health()

    def _learning(self, asset: str) -> AssetLearning:
        self._changed[asset] = None
        if asset not in self._assets:
            tracks = {out.name: Track(self._answers.features, not self._own) for out in self._numbers}
            self._assets[asset] = AssetLearning(tracks)
        return self._assets[asset]

    def changes(self) -> dict[str, dict[str, Any] | None]:
        """The packable state of each asset that changed since the last call; None once it is reset."""
        changed, self._changed = self._changed, {}
        return {asset: self._state(asset) if asset in self._assets else None for asset in changed}

    def _state(self, asset: str) -> dict[str, Any]:
        return self._assets[asset].snapshot() | {"layout": self._layout, "own": self._copies.snapshot(asset)}

    def restore(self, asset: str, state: dict[str, Any]) -> None:
        """Take back an asset's state. If the model or its settings have changed what it estimates, the
        kept labels are learnt again instead."""
        self.reset(asset)
        if state["layout"]["version"] != STATE_VERSION:
            return
        learning = self._learning(asset)
        if state["layout"] == self._layout:
            learning.restore(state)
            if self._resume(asset, state["own"]):
                del self._changed[asset]
                return
            self.reset(asset)
            learning = self._learning(asset)
        for key, lesson in self._still_valid(state):
            learning.now = max(learning.now, lesson.now)
            self._study(asset, key, lesson)
        learning.now, learning.frozen = state["now"], state["frozen"]

    def _resume(self, asset: str, own: bytes | None) -> bool:
        """Answer from a restored state, if it still fits the plugin."""
        learning = self._assets[asset]
        if own is not None:
            try:
                self._copies.by_asset[asset] = self._copies.copy(own)
            except (LookupError, TypeError, ValueError):
                return False
        elif not self._own and learning.lessons:
            keys = list(learning.lessons)[-5:]
            for key in keys:
                base = _one(
                    estimates_of(
                        self.plugin, Rows(Lesson.unpacked(learning.lessons[key]).inputs, 1, self._text)
                    )
                )
                for name, track in learning.tracks.items():
                    entry = track.entry(key)
                    if entry is not None and not np.isclose(_number(base, name), entry[BASE], rtol=1e-7):
                        return False
        if learning.versions:
            self._answers.set(asset, learning.versions[-1][1])
        return True

    def _still_valid(self, state: dict[str, Any]) -> Iterator[tuple[int, Lesson]]:
        """The stored lessons, less any input or label that now means something else."""
        old, new = state["layout"], self._layout
        changed = {entry[0] for entry in new["inputs"] if entry not in old["inputs"]}
        if any(e.name in changed and not e.optional for e in self.plugin.spec().inputs):
            return
        for key, data in state["lessons"]:
            lesson = Lesson.unpacked(data)
            inputs = {name: c for name, c in lesson.inputs.items() if name.partition(":")[0] not in changed}
            labels = {
                out.name: lesson.labels[out.name]
                if [out.name, out.unit] in old["labels"]
                else blank(1, out.text)
                for out in self._labels
            }
            yield key, replace(lesson, inputs=inputs, labels=labels)

    def freeze(self, asset: str, frozen: bool) -> None:
        """While frozen, an asset's answers stay as they are. Its labels are scored, and never learnt."""
        learning = self._learning(asset)
        thawed, learning.frozen = learning.frozen and not frozen, frozen
        if thawed and learning.lessons:
            if self._own:
                self._copies.by_asset[asset] = self._copies.replayed(learning, learning.lessons)
            self._publish(asset)

    def reset(self, asset: str) -> None:
        self._assets.pop(asset, None)
        self._copies.by_asset.pop(asset, None)
        self._answers.remove(asset)
        self._changed[asset] = None

    def export(self, asset: str) -> dict[str, Any]:
        """What an asset has learnt and from which labels, as plain data for JSON."""
        learning = self._assets.get(asset) or AssetLearning({})
        names = [*self._answers.inputs, "estimate"]
        outputs = {name: track.describe(names) for name, track in learning.tracks.items()}
        labels = []
        for key, data in learning.lessons.items():
            lesson = Lesson.unpacked(data)
            status = {
                name: track.status[key] for name, track in learning.tracks.items() if key in track.status
            }
            values = {"inputs": _plain(lesson.inputs), "measured": _plain(lesson.labels)}
            labels.append({"time": lesson.time, **values, "status": status})
        return {"frozen": learning.frozen, "outputs": outputs, "labels": labels}


def _is_text(signal: str) -> bool:
    return signal in GLOSSARY and GLOSSARY[signal].text


def _one(columns: Columns) -> Columns:
    return {name: np.atleast_1d(column) for name, column in columns.items()}


def _number(row: Mapping[str, Any], name: str) -> float:
    return float(row[name][0]) if name in row else nan


def _answered(estimates: Columns) -> bool:
    return "quality" not in estimates or estimates["quality"][0] in (GOOD, EXTRAPOLATED)


def _plain(row: Columns) -> dict[str, Any]:
    return {
        name: c.tolist()[0] for name, c in row.items() if ":" not in name and name != "time" and present(c)[0]
    }
