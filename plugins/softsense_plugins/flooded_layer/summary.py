"""From a log's rows to described layers, by one path for prediction and for training."""

from collections import Counter
from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np

from softsense.columns import Columns, Ints, concatenate, present, take, texts
from softsense.contract import Rows, Summary
from softsense_plugins.flooded_layer.cutting import TICKS, Cutter
from softsense_plugins.flooded_layer.features import BEFORE, DOWN, UP, describe
from softsense_plugins.flooded_layer.layers import LayerStream, select
from softsense_plugins.flooded_layer.settings import Settings

_DEEPEST = 100_000.0
_BLOCK = 65_536
"""Rows worked on at once: their temporaries stay in the processor's cache."""


class LayerSummary(Summary):
    def __init__(self, settings: Settings, classify: Callable[[Columns], Columns]) -> None:
        self._settings = settings
        self._classify = classify
        self._stream = _stream(settings)
        self._history: Columns = {}

    def add(self, rows: Rows) -> Columns:
        log, tables = _log(self._settings, rows, rows["time"]), []
        for start in range(0, len(log["tick"]), _BLOCK):
            if layers := self._stream.add(take(log, slice(start, start + _BLOCK))):
                table, self._history = self._classified(layers)
                tables.append(table)
        return concatenate(tables)

    def pending(self) -> Columns:
        nothing = _log(self._settings, Rows({}, 0), np.zeros(0, dtype=np.int64))
        layers = copy(self._stream).add(nothing, final=True)
        return self._classified(layers)[0] if layers else {}

    def snapshot(self) -> dict[str, Any]:
        return {"stream": self._stream.state(), "history": self._history}

    def restore(self, state: dict[str, Any]) -> None:
        self._stream = LayerStream(self._stream.cutter, **state["stream"])
        self._history = state["history"]

    def _classified(self, layers: Columns) -> tuple[Columns, Columns]:
        features, history = describe(layers, self._history, self._settings.curve_pairs())
        return self._classify(layers | features) | {"time": layers["time"]}, history


def labelled_layers(settings: Settings, rows: Rows) -> Columns:
    """One pass's layers, described as if logged each way, with the class that most labelled rows have."""
    layers = _stream(settings).add(_log(settings, rows, np.arange(rows.size)), final=True)
    if not layers:
        return {}
    backward = slice(None, None, -1)
    features = describe(layers, {}, settings.curve_pairs())[0]
    other_way = describe(take(layers, backward), {}, settings.curve_pairs())[0]
    opposite = DOWN if features[":upward"].mean() > 0.5 else UP
    features |= {name: other_way[name][backward] for name in (opposite, BEFORE[opposite])}
    first, last = layers["time"], layers["last_time"]
    labels = np.where(present(rows["layer_class"]), rows["layer_class"], texts(1)).tolist()
    classes = [_commonest(labels[start : end + 1]) for start, end in zip(first, last, strict=True)]
    return {
        **{key: rows[key][first] for key in ("asset", "pass", "time", "row") if key in rows},
        **{name: layers[name] for name in ("layer", "top", "bottom", "named")},
        "last_row": rows["row"][last],
        **features,
        "layer_class": np.array(classes, dtype=object),
    }


def cut_again(settings: Settings, rows: Rows, examples: Rows) -> Columns:
    """One pass's layers as they would be cut without its names.

    Each stands for the `example` that has most of its rows, and has the class that most of its rows have. It
    is left out if most have none.
    """
    numbers = rows["row"]
    own = np.flatnonzero(np.isin(examples["row"], numbers))
    if not examples["named"][own].any():
        return {}
    owner = own[(np.searchsorted(examples["row"][own], numbers, side="right") - 1).clip(0)]
    inside = (examples["row"][owner] <= numbers) & (numbers <= examples["last_row"][owner])
    labels = np.where(inside, examples["layer_class"][owner], texts(1))
    columns = {name: column for name, column in rows.items() if name != "layer"} | {"layer_class": labels}
    cut = labelled_layers(settings.model_copy(update={"cut": True}), Rows(columns, rows.size, rows.text))
    if not cut:
        return {}
    first, end = np.searchsorted(numbers, cut["row"]), np.searchsorted(numbers, cut["last_row"]) + 1
    counts = np.concatenate([[0], np.cumsum(present(labels))])
    found = take(cut | {"first": first, "end": end}, 2 * (counts[end] - counts[first]) > end - first)
    parts = map(slice, found.pop("first"), found.pop("end"))
    owners = [Counter(owner[part][present(labels[part])].tolist()).most_common(1)[0][0] for part in parts]
    return found | {"example": np.array(owners, dtype=np.int64)}


def _commonest(labels: list[str | None]) -> str | None:
    counts = Counter(filter(None, labels))
    return max(sorted(counts), key=counts.__getitem__, default=None)


def _stream(settings: Settings) -> LayerStream:
    window, gap = (round(metres * TICKS) for metres in (settings.min_thickness, settings.max_gap))
    return LayerStream(Cutter(window, gap, settings.contrast), named=not settings.cut)


def _log(settings: Settings, rows: Rows, time: Ints) -> Columns:
    """The rows that have a depth, as `LayerStream` takes them."""
    log = {
        "depth": rows["depth"],
        "values": settings.curve_values(rows),
        "name": rows["layer"] if "layer" in rows else texts(rows.size),
        "time": time,
    }
    log = select(log, np.abs(log["depth"]) < _DEEPEST)
    return log | {"tick": np.rint(log["depth"] * TICKS).astype(np.int64)}
