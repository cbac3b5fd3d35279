"""Sorts exploration anomalies into the user's own classes, with a stated precision."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator

from softsense.columns import Columns
from softsense.contract import Input, Output, Rows, Spec
from softsense.errors import SoftsenseError
from softsense.learning.learner import Learner
from softsense.learning.model import matrix
from softsense.learning.trainable import Trainable, Variant
from softsense.signals.vocabulary import fold
from softsense_plugins.learners.bp import MOST_NODES, BPClassifier

TARGET = "class"
RIVAL_NODES = (5, 20)
_OUTPUTS = (
    Output(TARGET, description="The class with the largest output", text=True, learn=False),
    Output("confidence", "fraction", "The chance that the class is right, by held-out rows", learn=False),
    Output("standard_error", "", "Of the winning output: fit and sensitivity, not accuracy", learn=False),
)
_OWN_COLUMNS = {fold(output.name) for output in _OUTPUTS} | {"quality"}
_PUNCTUATION = re.compile(r"\W+")
# Numbers that say which anomaly it is, or where, and nothing of what it holds.
_NOT_A_SCORE = re.compile(
    r"(anomaly|prospect|site|row)?(id|no|number|index|name)?"
    r"|easting|northing|lat|latitude|lon|long|longitude|序号|编号|异常号|异常编号"
)


class Prospect(Trainable):
    """The class of a geochemical anomaly from its scores, by a network trained on drilled ones."""

    scores: tuple[str, ...] = Field(
        (), description="The columns to learn from. By default, the training file's columns of numbers."
    )
    hidden: int = Field(10, ge=1, le=MOST_NODES, description="Hidden nodes of the learner `bp`, in training.")

    default_learner: ClassVar[str] = "bp"
    classifies: ClassVar[bool] = True
    recorded: ClassVar[tuple[str, ...]] = ("scores",)

    @field_validator("scores")
    @classmethod
    def _check_scores(cls, scores: tuple[str, ...]) -> tuple[str, ...]:
        for name in scores:
            if fold(name) in _OWN_COLUMNS:
                raise ValueError(f"{name!r} is a result of this plugin. Give that score another name")
            if scores.count(name) > 1:
                raise ValueError(f"{name!r} is listed twice. List it once")
        return scores

    @classmethod
    def training_settings(cls, settings: dict[str, Any], numeric_headers: Sequence[str]) -> dict[str, Any]:
        scores = settings.get("scores") or [
            name
            for name in numeric_headers
            if fold(name) != TARGET and not _NOT_A_SCORE.fullmatch(fold(name))
        ]
        if not scores:
            raise SoftsenseError(
                "The file has no column of scores. Give each anomaly a row, with its scores as numbers "
                f"and what was found in a column {TARGET!r}."
            )
        return settings | {"scores": scores}

    def variants(self) -> tuple[Variant, ...]:
        return (Variant(self.scores, (TARGET,)),)

    def learners(self) -> dict[str, Learner]:
        structures = {"bp": self.hidden} | {f"bp_{nodes}": nodes for nodes in RIVAL_NODES}
        return {name: Learner(BPClassifier, {"hidden": nodes}) for name, nodes in structures.items()}

    def spec(self) -> Spec:
        # A score that is called `porosity` is still a score: it takes no unit or range from the glossary.
        inputs = tuple(Input(name, "", (-inf, inf), kind="sample", measured=True) for name in self.scores)
        classes = _nodes(self._network()) if self.model_path else {}
        nodes = tuple(
            Output(f"{prefix}_{suffix}", "", f"{words} {name}", learn=False)
            for prefix, words in (("output", "The network's output for"), ("error", "Its standard error for"))
            for suffix, name in classes.items()
        )
        return Spec(inputs, (replace(_OUTPUTS[0], classes=tuple(classes.values())), *_OUTPUTS[1:], *nodes))

    def predict(self, rows: Rows) -> Mapping[str, NDArray[Any]]:
        found, x = self.estimate(rows), matrix(rows, self.scores)
        network = self._network()
        outputs, errors = network.outputs(x), network.standard_errors(x)
        columns = found.columns | {
            "standard_error": errors[np.arange(rows.size), outputs.argmax(axis=1)],
            "quality": found.quality,
        }
        for suffix, output, error in zip(_nodes(network), outputs.T, errors.T, strict=True):
            columns[f"output_{suffix}"], columns[f"error_{suffix}"] = output, error
        return columns

    def advice(self, examples: Rows) -> Sequence[tuple[str, str | Columns]]:
        network, x = self._network(), matrix(examples, self.scores)
        precision = {
            TARGET: network.classes_,
            "sigma0": network.sigma0_,
            "fitted": network.fitted_errors_,
            "prediction": np.nanmean(network.standard_errors(x), axis=0),
        }
        return [
            ("Standard errors of the outputs (fit and sensitivity, not accuracy)", precision),
            ("", f"Scores: {', '.join(self.scores)}. To choose others, use the setting `scores`."),
        ]

    def _network(self) -> BPClassifier:
        network: BPClassifier = self.trained.fits[0].estimator
        return network


def _nodes(network: BPClassifier) -> dict[str, str]:
    """Each class, by a word that is safe in a column's name."""
    nodes: dict[str, str] = {}
    for name in network.classes_:
        suffix = _PUNCTUATION.sub("_", name.casefold()).strip("_") or TARGET
        while suffix in nodes:
            suffix += "_"
        nodes[suffix] = name
    return nodes
