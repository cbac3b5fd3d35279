"""For a plugin with its own `learn`: a copy of it for each asset."""

from collections.abc import Iterable

import numpy as np

from softsense.columns import GOOD, Columns, Ints, blank, concatenate, groups, present, take, texts
from softsense.contract import Plugin, Rows
from softsense.learning.asset import AssetLearning, Lesson
from softsense.packing import pack, unpack
from softsense.returned import as_columns


def learns_itself(plugin: Plugin) -> bool:
    """Whether it overrides `learn`. A plugin for which that depends on its settings says so itself."""
    return bool(getattr(plugin, "learns_itself", type(plugin).learn is not Plugin.learn))


def estimates_of(plugin: Plugin, rows: Rows) -> Columns:
    return as_columns(plugin, "predict", plugin.predict(rows), rows.size)


class Copies:
    def __init__(self, plugin: Plugin, text: frozenset[str]) -> None:
        self._plugin = plugin
        self._text = text
        self.by_asset: dict[str, Plugin] = {}

    def of(self, asset: str) -> Plugin:
        return self.by_asset.get(asset, self._plugin)

    def copy(self, snapshot: bytes | None) -> Plugin:
        plugin = self._plugin.model_copy(deep=True)
        if snapshot is not None:
            plugin.restore(unpack(snapshot))
        return plugin

    def teach(self, plugin: Plugin, learning: AssetLearning, key: int) -> None:
        """Give it one lesson, less the values that were held aside."""
        lesson = Lesson.unpacked(learning.lessons[key])
        labels = {
            name: values if name not in learning.tracks or learning.tracks[name].teaches(key) else blank(1)
            for name, values in lesson.labels.items()
        }
        if not lesson.frozen and any(present(values)[0] for values in labels.values()):
            plugin.learn(Rows(lesson.inputs, 1, self._text), labels)

    def replayed(self, learning: AssetLearning, keys: Iterable[int]) -> Plugin:
        """A copy that has had the settled lessons, and then these."""
        plugin = self.copy(learning.own_start)
        for key in keys:
            self.teach(plugin, learning, key)
        return plugin

    def rebuild(self, asset: str, learning: AssetLearning) -> None:
        self.by_asset[asset] = self.replayed(learning, learning.lessons)

    def at(self, asset: str, learning: AssetLearning, count: int) -> Plugin:
        """The asset's copy as it stood at this count of readings."""
        later = set()
        for key, data in reversed(learning.lessons.items()):
            if Lesson.unpacked(data).now < count:
                break
            later.add(key)
        if not later:
            return self.of(asset)
        return self.replayed(learning, [key for key in learning.lessons if key not in later])

    def snapshot(self, asset: str) -> bytes | None:
        return pack(self.by_asset[asset].snapshot()) if asset in self.by_asset else None

    def split(self, rows: Rows) -> list[tuple[Plugin, Ints]]:
        """Each copy with its rows. The assets that have learnt nothing share the plugin itself."""
        assets = rows["asset"].tolist() if "asset" in rows else [""] * rows.size
        names = [name if (name := asset or "") in self.by_asset else None for asset in assets]
        return [(self.of(name), part) for name, part in groups(np.array(names, dtype=object))]


def merged(parts: list[tuple[Ints, Columns]]) -> Columns:
    """Answers for parts of a table, back in the order of its rows."""
    tables = [
        {"quality": texts(len(rows), GOOD)}
        | {
            name: np.broadcast_to(c.astype(object) if c.dtype.kind == "U" else c, len(rows))
            for name, c in t.items()
        }
        for rows, t in parts
    ]
    return take(concatenate(tables), np.argsort(np.concatenate([rows for rows, _ in parts])))
