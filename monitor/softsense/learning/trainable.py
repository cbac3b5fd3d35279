"""The base of plugins that `softsense train` can fit."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from softsense.columns import EXTRAPOLATED, GOOD, Columns, Floats, Mask, Texts, blank
from softsense.contract import Input, Plugin, Rows
from softsense.discovery import installed
from softsense.errors import SoftsenseError
from softsense.learning.learner import Learner, installed_learners
from softsense.learning.model import Fit, Model, complete, matrix
from softsense.learning.model_file import read_document, read_model
from softsense.learning.uncertainty import sharpen, widening

SHIPPED_FILE = "model.json"
_ENDS = ("", "_low", "_high")
_QUALITIES = np.array([GOOD, EXTRAPOLATED, "no model for these inputs"], dtype=object)


@dataclass(frozen=True)
class Variant:
    """Which features give which targets. A target that the training file lacks is left out."""

    features: tuple[str, ...]
    targets: tuple[str, ...]
    name: str = ""


@dataclass
class Estimates:
    columns: Columns
    """Each target with `_low` and `_high`, or a class and its `confidence`; blank where no variant fits."""
    extrapolated: Mask
    unanswered: Mask
    probabilities: Floats | None = None
    """For classes: a column for each of the estimator's `classes_`."""

    @property
    def quality(self) -> Texts:
        return _QUALITIES[np.where(self.unanswered, 2, self.extrapolated)]


class Trainable(Plugin):
    """A plugin whose estimates come from a model file. Only `variants` must be written."""

    model: Path | None = Field(
        None, description="A file from `softsense train`, in place of the shipped one."
    )

    default_learner: ClassVar[str] = "rbf"
    classifies: ClassVar[bool] = False
    """The one target is a class name."""
    needs_model: ClassVar[bool] = True
    """False for a plugin that has an answer of its own until it is trained."""
    recorded: ClassVar[tuple[str, ...]] = ()
    """Settings that shape the features. The model file keeps them, and supplies those not set."""

    def variants(self) -> tuple[Variant, ...]:
        """The richest first: a row is answered by the first whose features it has."""
        raise NotImplementedError

    def features(self, rows: Rows) -> Mapping[str, NDArray[Any]]:
        """Columns, or 2-D blocks of columns, by name; NaN where unknown. By default the inputs themselves."""
        return rows

    def encode(self, rows: Rows, target: str, measured: Floats) -> Floats:
        """A target as it is fitted, such as on the dry ash-free basis. It must rise with `measured`."""
        return measured

    def decode(self, rows: Rows, target: str, fitted: Floats) -> Floats:
        """The inverse of `encode`, value by value. `fitted` may stack the estimate and both its ends."""
        return fitted

    def baselines(self, rows: Rows) -> Mapping[str, Mapping[str, NDArray[Any]]]:
        """Fixed formulas to score beside the learners: a name, then a column for any of the targets."""
        return {}

    def learners(self) -> dict[str, Learner]:
        """What `--learner` may name."""
        return installed_learners(self.classifies)

    def preferred_learner(self) -> str:
        """The learner when `--learner` is not given."""
        return self.default_learner

    @classmethod
    def training_settings(cls, settings: dict[str, Any], numeric_headers: Sequence[str]) -> dict[str, Any]:
        """Complete the user's settings for training, given the file's columns of numbers (less `--group`)."""
        return settings

    def training_inputs(self) -> tuple[Input, ...]:
        """What to read from a training file, besides the targets."""
        return self.spec().inputs

    def measured_settings(self, rows: Rows) -> dict[str, Any]:
        """Settings worked out from a training file's rows, to train with. List them in `recorded`."""
        return {}

    def advice(self, examples: Rows) -> Sequence[tuple[str, str | Columns]]:
        """Headed paragraphs and tables for `train` and `evaluate` to show. The new model is in place."""
        return []

    def examples(self, rows: Rows) -> Rows:
        """Turn a training file's rows into examples, such as one a layer.

        `rows` has the inputs, the measured targets under their own names (blank where unknown), the row
        keys and `row`, the row's number. Keep the targets, and the `row` of each example's first row.
        """
        return rows

    def probes(self, rows: Rows, examples: Rows) -> Rows | None:
        """For classes: examples of a harder kind from the same rows. They are never fitted, and set
        `Fit.probe_sharpness`. Each is held out with the example whose number is in its column `example`."""
        return None

    def implied_labels(self, estimates: Columns, labels: Columns) -> Columns:
        """In service: labels that follow from the measured ones, such as a gross heat from the net."""
        return {}

    def predict(self, rows: Rows) -> Mapping[str, NDArray[Any]]:
        found = self.estimate(rows)
        return found.columns | {"quality": found.quality}

    def estimate(self, rows: Rows) -> Estimates:
        """The model's answer for examples like those that it was trained on."""
        fits = self.trained.fits
        features = self.features(rows)
        if self.classifies:
            return _classes(fits[0], matrix(features, fits[0].features))
        targets, bands, extrapolated = _bands(fits, features, rows.size)
        columns = {
            target + end: values
            for place, target in enumerate(targets)
            for end, values in zip(_ENDS, self.decode(rows, target, bands[:, place]), strict=True)
        }
        return Estimates(columns, extrapolated, np.isnan(bands[0]).all(axis=0))

    @property
    def model_path(self) -> Path | None:
        """The `model` setting, or else `model.json` beside the plugin's source, if there is one."""
        return self.model or _shipped(type(self))

    @property
    def trained(self) -> Model:
        """The model. Without one this raises the message that says how to train it."""
        return self._trained

    def with_model(self, model: Model) -> Self:
        """A copy that answers from a model which is not in a file."""
        copy = self.model_copy()
        vars(copy)["_trained"] = model
        return copy

    @cached_property
    def _trained(self) -> Model:
        name = self.plugin_name()
        if self.model_path is None:
            raise SoftsenseError(
                f"{name} has no model yet. Train one with `softsense train {name} FILE -o MODEL`, "
                "then give it as `--model MODEL` or as the setting `model`."
            )
        settings = self.recorded_settings()
        for key, value in read_document(self.model_path)["settings"].items():
            if settings.get(key, value) != value:
                raise SoftsenseError(
                    f"{self.model_path} was trained with {key} = {value}, but the setting is "
                    f"{settings[key]}. Leave the setting out, or train the model again."
                )
        return read_model(self.model_path, self.learners())

    def recorded_settings(self) -> dict[str, Any]:
        settings = self.model_dump(mode="json", by_alias=True)
        return {key: value for key, value in settings.items() if key in self.recorded}

    @classmethod
    def plugin_name(cls) -> str:
        """Its installed name, or `module:Class`."""
        return next(
            (name for name, entry in installed().items() if _names(entry.module, entry.attr, cls)),
            f"{cls.__module__}:{cls.__name__}",
        )

    @model_validator(mode="before")
    @classmethod
    def _take_recorded_settings(cls, settings: Any) -> Any:
        if not isinstance(settings, dict) or not isinstance(settings.get("model"), str | Path):
            return settings
        document = read_document(Path(settings["model"]))
        family = [kind.plugin_name() for kind in cls.__mro__ if issubclass(kind, Trainable)]
        if document["plugin"] not in family:
            raise SoftsenseError(
                f"{settings['model']} is a model for {document['plugin']}. "
                f"Train one for this plugin with `softsense train {family[0]}`."
            )
        return {key: value for key, value in document["settings"].items() if key in cls.recorded} | settings


@cache
def _shipped(plugin: type) -> Path | None:
    for kind in plugin.__mro__[: plugin.__mro__.index(Trainable)]:
        source = getattr(inspect.getmodule(kind), "__file__", None)
        if source and (path := Path(source).with_name(SHIPPED_FILE)).exists():
            return path
    return None


def _names(module: str, attribute: str, kind: type) -> bool:
    return attribute == kind.__name__ and f"{kind.__module__}.".startswith(f"{module}.")


def _bands(
    fits: Sequence[Fit], features: Mapping[str, NDArray[Any]], size: int
) -> tuple[list[str], Floats, Mask]:
    """The targets; their estimates, low ends and high ends as fitted; and which rows are extrapolated."""
    targets = list(dict.fromkeys(target for fit in fits for target in fit.targets))
    bands = np.full((3, len(targets), size), np.nan)
    waiting = np.ones((len(targets), size), dtype=bool)
    extrapolated = np.zeros(size, dtype=bool)
    unknown: set[str] = set()
    """Features that no row has, which rule out a variant at no cost."""
    for fit in fits:
        if fit.spread is None or not unknown.isdisjoint(fit.features):
            continue
        unknown |= {name for name in fit.features if _all_blank(features[name])}
        if not unknown.isdisjoint(fit.features):
            continue
        places = [targets.index(target) for target in fit.targets]
        x = matrix(features, fit.features)
        wanted = waiting[places].any(axis=0) & complete(x)
        if not (count := np.count_nonzero(wanted)):
            continue
        chosen = slice(None) if count == size else np.flatnonzero(wanted)
        x = x[chosen]
        distance = fit.envelope.distance(x)
        extrapolated[chosen] |= distance > 1
        centre = np.ascontiguousarray(fit.estimator.predict(x).reshape(len(x), -1).T)
        reach = fit.spread.half_width(x).T * widening(distance)
        found = np.array([centre, centre - reach, centre + reach])
        if count == size and list(fit.targets) == targets and waiting.all():
            return targets, found, extrapolated
        for column, place in enumerate(places):
            band = bands[:, place]
            band[:, chosen] = np.where(waiting[place, chosen], found[:, column], band[:, chosen])
            waiting[place, chosen] = False
        if not waiting.any():
            break
    return targets, bands, extrapolated


def _all_blank(feature: NDArray[Any]) -> bool:
    return not feature.size or (feature.flat[0] != feature.flat[0] and bool(np.isnan(feature).all()))


def _classes(fit: Fit, x: Floats) -> Estimates:
    known = complete(x)
    names = np.asarray(fit.estimator.classes_, dtype=object)
    probabilities = np.full((len(x), len(names)), np.nan)
    classes, extrapolated = blank(len(x), text=True), np.zeros(len(x), dtype=bool)
    if known.any():
        x = x if known.all() else x[known]
        probabilities[known] = sharpen(fit.estimator.predict_proba(x), fit.sharpness)
        classes[known] = names[probabilities[known].argmax(axis=1)]
        extrapolated[known] = fit.envelope.distance(x[:, : len(fit.envelope.mean)]) > 1
    columns = {fit.targets[0]: classes, "confidence": probabilities.max(axis=1)}
    return Estimates(columns, extrapolated, ~known, probabilities)
