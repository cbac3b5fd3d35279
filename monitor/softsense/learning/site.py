"""One model's learning in service, per asset."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from softsense.columns import Columns, blank, present
from softsense.contract import Output, Plugin, Rows
from softsense.errors import SoftsenseError
from softsense.learning.asset import AssetLearning, Lesson
from softsense.learning.own_learning import estimates_of, merged
from softsense.learning.trainable import Trainable
from softsense.learning.tutor import Report, Tutor
from softsense.returned import Names, as_columns

STATE_VERSION = 1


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
    """Answers for a plugin with what each asset's own laboratory has taught it.

    For a plugin that needs a model and has none, building this raises the message that says how to train it.
    """

    def __init__(self, plugin: Plugin, outputs: tuple[Output, ...], labels: tuple[Output, ...]) -> None:
        self.plugin = plugin
        self._names = Names(plugin, outputs)
        self._tutor = Tutor(plugin, labels)
        self._answers, self._copies = self._tutor.answers, self._tutor.copies
        self._assets: dict[str, AssetLearning] = {}
        self._changed: dict[str, None] = {}
        self._layout: dict[str, Any] = {
            "version": STATE_VERSION,
            "own": self._tutor.own,
            "inputs": [[e.name, e.signal, e.unit, e.delay, e.average] for e in plugin.spec().inputs],
            "labels": [[label.name, label.unit] for label in labels],
        }
        if isinstance(plugin, Trainable) and (plugin.needs_model or plugin.model_path):
            self._layout["model"] = plugin.trained.digest

    @property
    def assets(self) -> list[str]:
        """Those with anything learnt, scored or frozen."""
        return list(self._assets)

    def predict(self, rows: Rows) -> Columns:
        """The plugin's `predict`, each row's own asset's correction, then the plugin's `derive`."""
        if not (self._copies.by_asset and rows.size):
            return self._answer(self.plugin, rows)
        parts = self._copies.split(rows)
        if len(parts) == 1:
            return self._answer(parts[0][0], rows)
        return merged([(part, self._answer(copy, rows.take(part))) for copy, part in parts])

    def _answer(self, plugin: Plugin, rows: Rows) -> Columns:
        estimates = own = estimates_of(plugin, rows)
        if self._answers.slots:
            estimates = self._answers.correct(rows, estimates)
        try:
            derived = as_columns(plugin, "derive", plugin.derive(rows, estimates), rows.size)
        except KeyError:
            self._names.check(own.keys())  # A misspelt estimate is the likelier cause.
            raise
        self._names.check(own.keys() | derived.keys() if derived else own.keys())
        return estimates | derived

    def learn(self, label: Label) -> list[Report]:
        """Score, screen and learn one label. Returns the fields of `model_health` points, one an output
        whose measured value is new: `output`, `status`, `measured`, `predicted`, `mae`, `coverage`, ...
        """
        learning = self._learning(label.asset)
        values = {out.name: label.values.get(out.name, blank(1, out.text)) for out in self._tutor.labels}
        values |= {name: column for name, column in label.values.items() if name.endswith(":bound")}
        lesson = Lesson(label.time, label.predicted_at, label.now, learning.frozen, dict(label.rows), values)
        return self._tutor.study(label.asset, learning, label.key, lesson)

    def _learning(self, asset: str) -> AssetLearning:
        self._changed[asset] = None
        if asset not in self._assets:
            self._assets[asset] = self._tutor.enrol()
        return self._assets[asset]

    def changes(self) -> dict[str, dict[str, Any] | None]:
        """The packable state of each asset that changed since the last call; None once it is reset."""
        changed, self._changed = self._changed, {}
        return {asset: self._state(asset) if asset in self._assets else None for asset in changed}

    def _state(self, asset: str) -> dict[str, Any]:
        return self._assets[asset].snapshot() | {"layout": self._layout, "own": self._copies.snapshot(asset)}

    def restore(self, asset: str, state: dict[str, Any]) -> None:
        """Take back an asset's state. Under a changed model, the kept labels are learnt again instead."""
        if state["layout"]["version"] > STATE_VERSION:
            raise SoftsenseError(
                f"What {asset!r} has learnt is from a newer softsense. Upgrade, or use another data_dir."
            )
        self.reset(asset)
        if state["layout"] == self._layout and self._resume(asset, state):
            del self._changed[asset]
        else:
            learning = self._learning(asset)
            for key, lesson in self._still_valid(state):
                self._tutor.study(asset, learning, key, lesson)
            learning.now, learning.frozen = state["now"], state["frozen"]

    def _resume(self, asset: str, state: dict[str, Any]) -> bool:
        """Answer from the state as it is, if it still fits the plugin."""
        learning = self._tutor.enrol()
        learning.restore(state)
        if not self._tutor.still_agrees(learning):
            return False
        if state["own"] is not None:
            try:
                self._copies.by_asset[asset] = self._copies.copy(state["own"])
            except (LookupError, TypeError, ValueError):  # A new version of the plugin keeps other things.
                return False
        if learning.versions:
            self._answers.set(asset, learning.versions[-1][1])
        self._assets[asset] = learning
        return True

    def _still_valid(self, state: dict[str, Any]) -> Iterator[tuple[int, Lesson]]:
        """The stored lessons, less any input or label that now means something else."""
        old = state["layout"]
        changed = {entry[0] for entry in self._layout["inputs"] if entry not in old["inputs"]}
        if any(entry.name in changed and not entry.optional for entry in self.plugin.spec().inputs):
            return
        for key, data in state["lessons"]:
            lesson = Lesson.unpacked(data)
            inputs = {name: c for name, c in lesson.inputs.items() if name.partition(":")[0] not in changed}
            labels = {
                out.name: lesson.labels[out.name]
                if [out.name, out.unit] in old["labels"]
                else blank(1, out.text)
                for out in self._tutor.labels
            }
            yield key, replace(lesson, inputs=inputs, labels=labels)

    def freeze(self, asset: str, frozen: bool) -> None:
        """While frozen, an asset's answers stay as they are. Its labels are scored, and never learnt."""
        learning = self._learning(asset)
        thawed, learning.frozen = learning.frozen and not frozen, frozen
        if thawed and learning.lessons:
            # Corrections of earlier labels have waited for this.
            if self._tutor.own:
                self._copies.rebuild(asset, learning)
            self._tutor.publish(asset, learning)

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


def _plain(row: Columns) -> dict[str, Any]:
    return {
        name: c.tolist()[0] for name, c in row.items() if ":" not in name and name != "time" and present(c)[0]
    }
