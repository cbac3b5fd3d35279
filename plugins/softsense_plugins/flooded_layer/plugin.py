"""The plugin: layers as examples for training, and as a summary for prediction."""

from collections import Counter
from copy import copy
from typing import Any, ClassVar

import numpy as np

from softsense.columns import Columns, Texts, blank, concatenate, factorise, groups, size_of, take, texts
from softsense.contract import Input, Output, Rows, Spec, Summary
from softsense.errors import SoftsenseError, did_you_mean
from softsense.learning.learner import Learner
from softsense.learning.model import matrix
from softsense.learning.trainable import Variant
from softsense_plugins.flooded_layer.advice import doubt, failed_groups, worth_labelling
from softsense_plugins.flooded_layer.cutting import TICKS, Cutter
from softsense_plugins.flooded_layer.features import describe
from softsense_plugins.flooded_layer.layers import POINTS, LayerStream
from softsense_plugins.flooded_layer.settings import Settings
from softsense_plugins.learners.cpn import CPN
from softsense_plugins.learners.sopnn import SOPNN
from softsense_plugins.learners.tree_ensemble import TreeEnsemble

_DEEPEST = 100_000.0
_OUTPUTS = (
    Output("layer", "", "The layer's name; for a cut layer, L and its top", text=True),
    Output("top", "m", "The depth of its shallowest sample"),
    Output("bottom", "m", "The depth of its deepest sample"),
    Output("layer_class", "", "The likeliest class", text=True),
    Output("confidence", "fraction", "The chance that this class is right"),
    Output("second_class", "", "The next likeliest class", text=True),
    Output("doubt", "fraction", "1 less the lead over the second class: label the highest first"),
)


class FloodedLayer(Settings):
    """Sorts the layers of a well log into classes, such as flooding levels, learnt from labelled layers."""

    default_learner: ClassVar[str] = "tree_ensemble"
    classifies: ClassVar[bool] = True

    def spec(self) -> Spec:
        curves = (Input(name, kind="log") for name in self.curves)
        inputs = (*curves, Input("depth"), Input("layer", optional=self.cut, text=True))
        return Spec(inputs, (), summary_outputs=_OUTPUTS)

    def variants(self) -> tuple[Variant, ...]:
        return (Variant((":description",), ("layer_class",)),)

    def learners(self) -> dict[str, Learner]:
        if self.ordered and len(self.classes) < 2:
            raise SoftsenseError("`ordered` needs `classes`: list them from lowest to highest.")
        cpn = {"nodes": self.nodes, "levels": list(self.classes) if self.ordered else None, "points": POINTS}
        sopnn = {"n_classes": self.class_count or len(self.classes) or None, "points": POINTS}
        return {
            "tree_ensemble": Learner(TreeEnsemble, unlabelled=True),
            "cpn": Learner(CPN, cpn, (":process",)),
            "sopnn": Learner(SOPNN, sopnn, (":process",), unlabelled=True),
        }

    def summary(self) -> "LayerSummary":
        self.trained  # noqa: B018 - without a model, say so before the first layer closes
        return LayerSummary(self)

    def examples(self, rows: Rows) -> Rows:
        """One a layer, gathered just as for prediction, with the class that most of its labelled rows have."""
        self._check_labels(rows["layer_class"])
        tables = []
        keys = [factorise(rows[key])[1] for key in ("asset", "pass") if key in rows]
        for _, own in groups(
            np.ravel_multi_index(keys, [k.max() + 1 for k in keys]) if keys else np.zeros(rows.size)
        ):
            log = rows.take(own)
            layers = LayerSummary(self).layers(
                Rows(log.columns | {"time": np.arange(log.size)}, log.size, log.text), True
            )
            if layers:
                first, last = layers.pop("time"), layers.pop("last_time")
                labels = log["layer_class"].tolist()
                classes = [_commonest(labels[a : b + 1]) for a, b in zip(first, last, strict=True)]
                inherited = {key: log[key][first] for key in ("asset", "pass", "time", "row") if key in log}
                means = dict(zip(self.curves, layers[":mean"].T, strict=True))
                tables.append(layers | inherited | means | {"layer_class": np.array(classes, dtype=object)})
        if not tables:
            raise SoftsenseError(f"No row has a depth and any of {', '.join(self.curves)}. Check the file.")
        found = concatenate(tables)
        return Rows(found, size_of(found), rows.text)

    def advice(self, examples: Rows) -> list[tuple[str, str | Columns]]:
        fit = self.trained.fits[0]
        sections: list[tuple[str, str | Columns]] = []
        if isinstance(fit.estimator, SOPNN) and (failed := failed_groups(fit.estimator)):
            sections.append(("Failed labelling: groups that hold layers of different classes", failed))
        layers = self.classify(examples)
        keys = {key: examples[key] for key in ("asset", "pass") if key in examples}
        order = worth_labelling(matrix(examples, (":description",)), layers["doubt"], examples["layer_class"])
        if len(order):
            table = {
                name: layers[name]
                for name in ("layer", "top", "bottom", "layer_class", "second_class", "confidence")
            }
            sections.append(("Layers most worth labelling next", take(keys | table, order)))
        return sections

    def classify(self, layers: Rows) -> Columns:
        found = self.estimate(layers)
        assert found.probabilities is not None
        second, quality = blank(layers.size, text=True), found.quality
        known = ~found.unanswered
        names = np.asarray(self.trained.fits[0].estimator.classes_, dtype=object)
        second[known] = names[np.argsort(-found.probabilities[known], axis=1, kind="stable")[:, 1]]
        reasons = np.array([f"missing {name}" for name in self.curves], dtype=object)
        quality[~known] = reasons[np.isnan(layers[":mean"][~known]).argmax(axis=1)]
        return {
            **{name: layers[name] for name in ("layer", "top", "bottom")},
            "layer_class": found.columns["layer_class"],
            # A matrix product's last digit depends on how many rows it is given.
            "confidence": found.columns["confidence"].round(4),
            "second_class": second,
            "doubt": doubt(found.probabilities).round(4),
            "quality": quality,
        }

    def _check_labels(self, labels: Texts) -> None:
        for label in factorise(labels)[0] if self.classes else ():
            if isinstance(label, str) and label not in self.classes:
                raise SoftsenseError(
                    f"The label {label!r} is not among `classes`.{did_you_mean(label, self.classes)} "
                    "Correct it in the file, or add it to the setting."
                )


def _commonest(labels: list[Any]) -> str | None:
    counts = Counter(label for label in labels if isinstance(label, str) and label)
    return max(sorted(counts), key=counts.__getitem__, default=None)


class LayerSummary(Summary):
    def __init__(self, plugin: FloodedLayer) -> None:
        self._plugin = plugin
        cutter = Cutter(round(plugin.min_thickness * TICKS), round(plugin.max_gap * TICKS), plugin.contrast)
        self._stream = LayerStream(cutter, named=not plugin.cut)
        self._history: Columns = {}

    def layers(self, rows: Rows, final: bool = False) -> Columns:
        """The layers that these rows close, with their features."""
        placed = np.abs(rows["depth"]) < _DEEPEST
        if not placed.all():
            rows = rows.take(placed)
        log = {
            "tick": np.rint(rows["depth"] * TICKS).astype(np.int64),
            "depth": rows["depth"],
            "values": self._plugin.curve_values(rows),
            "name": rows["layer"] if "layer" in rows else texts(rows.size),
            "time": rows["time"],
        }
        layers = self._stream.add(log, final)
        if not layers:
            return {}
        features, self._history = describe(layers, self._history, self._plugin.curve_pairs())
        return {name: layers[name] for name in ("layer", "top", "bottom", "time", "last_time")} | features

    def add(self, rows: Rows) -> Columns:
        return self._classified(self.layers(rows))

    def pending(self) -> Columns:
        ahead = copy(self)
        ahead._stream = copy(self._stream)
        return self._classified(ahead.layers(Rows({"time": np.zeros(0, dtype=np.int64)}, 0), final=True))

    def snapshot(self) -> dict[str, Any]:
        return {"stream": self._stream.state(), "history": self._history}

    def restore(self, state: dict[str, Any]) -> None:
        self._stream = LayerStream(self._stream.cutter, **state["stream"])
        self._history = state["history"]

    def _classified(self, layers: Columns) -> Columns:
        if not layers:
            return {}
        return self._plugin.classify(Rows(layers, size_of(layers))) | {"time": layers["time"]}
