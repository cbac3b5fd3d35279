"""The plugin: its outputs, its learners, and the classing of layers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

from softsense.columns import Columns, Texts, concatenate, factorise, groups, size_of, take, texts
from softsense.contract import Input, Output, Rows, Spec
from softsense.errors import SoftsenseError, did_you_mean
from softsense.learning.learner import Learner
from softsense.learning.model import Fit, Model
from softsense.learning.trainable import Estimates, Variant
from softsense_plugins.flooded_layer.advice import doubt, failed_groups, worth_labelling
from softsense_plugins.flooded_layer.features import BEFORE, DOWN, PROCESS, UP, contrast_count
from softsense_plugins.flooded_layer.layers import POINTS
from softsense_plugins.flooded_layer.settings import Settings
from softsense_plugins.flooded_layer.summary import LayerSummary, cut_again, labelled_layers
from softsense_plugins.learners.cpn import CPN
from softsense_plugins.learners.sopnn import SOPNN
from softsense_plugins.learners.tree_ensemble import TreeEnsemble

_SUGGESTED = ("asset", "pass", "layer", "top", "bottom", "layer_class", "second_class", "confidence")
_LEVELS = {
    name: level
    for names in ("unflooded weak medium strong", "未水淹 弱水淹 中水淹 强水淹")
    for level, name in enumerate(names.split())
}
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
        classes = self._class_order()
        outputs = (replace(o, classes=classes) if o.name.endswith("_class") else o for o in _OUTPUTS)
        return Spec(inputs, (), summary_outputs=tuple(outputs))

    def _class_order(self) -> tuple[str, ...]:
        """As set; or else the model's, with the usual flooding levels first and from the driest."""
        learnt = [str(name) for name in self.trained.fits[0].estimator.classes_] if self.model_path else []
        learnt.sort(key=lambda name: (_LEVELS.get(name.casefold(), len(_LEVELS)), name))
        return tuple(dict.fromkeys((*self.classes, *learnt)))

    def variants(self) -> tuple[Variant, ...]:
        """The beds logged before a layer are those above it or those below, and each needs its own fit."""
        return Variant((DOWN,), ("layer_class",), "logged down"), Variant(
            (UP,), ("layer_class",), "logged up"
        )

    def learners(self) -> dict[str, Learner]:
        ensemble = {"spare_inputs": contrast_count(len(self.curves)), "chained": True}
        cpn = {"nodes": self.nodes, "levels": list(self.classes) if self.ordered else None, "points": POINTS}
        sopnn = {"n_classes": self.class_count or len(self.classes) or None, "points": POINTS}
        return {
            "tree_ensemble": Learner(TreeEnsemble, ensemble, unlabelled=True, context=BEFORE),
            "cpn": Learner(CPN, cpn, (PROCESS,)),
            "sopnn": Learner(SOPNN, sopnn, (PROCESS,), unlabelled=True),
        }

    def summary(self) -> LayerSummary:
        self.trained  # noqa: B018 - without a model, say so before the first layer closes
        return LayerSummary(self, self.classify)

    def examples(self, rows: Rows) -> Rows:
        self._check_labels(rows["layer_class"])
        tables = [table for log in _passes(rows) if (table := labelled_layers(self, log))]
        if not tables:
            raise SoftsenseError(f"No row has a depth and any of {', '.join(self.curves)}. Check the file.")
        found = concatenate(tables)
        return Rows(found, size_of(found), rows.text)

    def probes(self, rows: Rows, examples: Rows) -> Rows | None:
        """Cut layers mix beds, so they are classed less well than named ones and are calibrated apart."""
        found = concatenate([table for log in _passes(rows) if (table := cut_again(self, log, examples))])
        return Rows(found, size_of(found), rows.text) if found else None

    def advice(self, examples: Rows) -> list[tuple[str, str | Columns]]:
        network = self.trained.fits[0].estimator
        sections: list[tuple[str, str | Columns]] = []
        if isinstance(network, SOPNN) and (failed := failed_groups(network)):
            sections.append(("Failed labelling: groups that hold layers of different classes", failed))
        layers = examples.columns | self.classify(examples.columns)
        order = worth_labelling(examples[DOWN], layers["doubt"], examples["layer_class"])
        if len(order):
            table = {name: layers[name][order] for name in _SUGGESTED if name in layers}
            sections.append(("Layers most worth labelling next", table))
        return sections

    def estimate(self, rows: Rows) -> Estimates:
        fit = self.trained.fits[0]
        if fit.probe_sharpness is None or rows["named"].any():
            return super().estimate(rows)
        for_cuts = replace(fit, sharpness=fit.probe_sharpness, probe_sharpness=None)
        return self.with_model(Model((for_cuts,))).estimate(rows)

    def classify(self, layers: Columns) -> Columns:
        """Each layer by the fit for the direction in which it was logged, as sure as its kind allows."""
        kinds = 2 * layers[":upward"] + layers["named"]
        if (kinds == kinds[0]).all():
            return self._classify(self.trained.fits[-1 if layers[":upward"][0] else 0], layers)
        parts = [self.classify(take(layers, kinds == kind)) for kind in np.unique(kinds)]
        return take(concatenate(parts), np.argsort(np.argsort(kinds, kind="stable")))

    def _classify(self, fit: Fit, layers: Columns) -> Columns:
        size = size_of(layers)
        found = self.with_model(Model((fit,))).estimate(Rows(layers, size))
        assert found.probabilities is not None
        second, quality, known = texts(size), found.quality, ~found.unanswered
        names = np.asarray(fit.estimator.classes_, dtype=object)
        ranked = np.argsort(-found.probabilities[known], axis=1, kind="stable")
        second[known] = names[ranked[:, 1]]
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


def _passes(rows: Rows) -> Iterator[Rows]:
    logs = np.zeros(rows.size, dtype=np.int64)
    for key in {"asset", "pass"} & set(rows):
        logs = logs * rows.size + factorise(rows[key])[1]
    return (rows.take(own) for _, own in groups(logs))
