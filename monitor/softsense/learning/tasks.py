"""What can be fitted from a set of examples, and why the rest cannot."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softsense.columns import Floats, Mask, present
from softsense.contract import Rows
from softsense.errors import SoftsenseError
from softsense.learning.model import complete, matrix
from softsense.learning.scores import bound_of
from softsense.learning.trainable import Trainable, Variant

FEWEST_EXAMPLES = 10


@dataclass(frozen=True)
class Examples:
    plugin: Trainable
    rows: Rows
    probes: Rows | None = None

    @cached_property
    def features(self) -> Mapping[str, NDArray[Any]]:
        return self.plugin.features(self.rows)

    def bound(self, target: str) -> Floats:
        return bound_of(self.rows, target)

    def encoded(self, target: str) -> NDArray[Any]:
        if self.plugin.classifies:
            return self.rows[target]
        with np.errstate(all="ignore"):
            values = self.plugin.encode(self.rows, target, self.rows[target])
        return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class Task:
    """Targets of one variant that were measured on the same examples, so that one learner fits them all."""

    examples: Examples
    variant: Variant
    labelled: Mask
    """The examples that have the features and the targets."""

    @cached_property
    def y(self) -> NDArray[Any]:
        columns = [self.examples.encoded(target) for target in self.variant.targets]
        return columns[0] if self.examples.plugin.classifies else np.column_stack(columns)

    @cached_property
    def bounds(self) -> Floats:
        return np.column_stack([self.examples.bound(target) for target in self.variant.targets])


def find_tasks(examples: Examples) -> tuple[list[Task], list[str]]:
    """The tasks, and a note on each that was left out. With none at all, the notes are the error."""
    tasks, notes = [], []
    variants = examples.plugin.variants()
    targets = dict.fromkeys(target for variant in variants for target in variant.targets)
    known = {target: present(examples.encoded(target)) for target in targets}
    if not any(mask.any() for mask in known.values()):
        raise SoftsenseError(
            f"No usable row has a measured {' or '.join(targets)}. "
            f"Add that column, or name it with --map {next(iter(targets))}=COLUMN."
        )
    for variant in variants:
        whole = complete(matrix(examples.features, variant.features))
        alike: dict[bytes, list[str]] = {}
        for target in variant.targets:
            if fault := _fault(examples, variant, target, known[target] & whole):
                # A variant for inputs that the file simply lacks needs no remark.
                if known[target].any() and (whole.any() or variant is variants[-1]):
                    notes.append(fault)
            else:
                alike.setdefault((known[target] & whole).tobytes(), []).append(target)
        tasks += [
            Task(examples, Variant(variant.features, tuple(names), variant.name), known[names[0]] & whole)
            for names in alike.values()
        ]
    notes = list(dict.fromkeys(notes))
    if not tasks:
        raise SoftsenseError(notes[-1] if notes else "No row has all the inputs that the model needs.")
    fitted = {target for task in tasks for target in task.variant.targets}
    if absent := [target for target in targets if not known[target].any() and target not in fitted]:
        notes.append(f"The file has no {' or '.join(absent)}, which the model will not estimate.")
    return tasks, notes


def _fault(examples: Examples, variant: Variant, target: str, usable: Mask) -> str | None:
    count = int(usable.sum())
    if count < FEWEST_EXAMPLES:
        return (
            f"Too few rows: {count} {'has' if count == 1 else 'have'} a measured {target} and the inputs"
            f"{f' for {variant.name!r}' if variant.name else ''}, and training needs {FEWEST_EXAMPLES}. "
            "Add more."
        )
    values = examples.rows[target][usable]
    if (values == values[0]).all():
        if examples.plugin.classifies:
            return f"The file has only one class, {values[0]!r}. Add examples of at least one other."
        return f"The column {target!r} is constant ({values[0]:g}), so there is nothing to learn. Check it."
    features = [examples.features[name][usable] for name in variant.features]
    if not any((feature == feature[0]).all() for feature in features):
        return None
    for entry in examples.plugin.training_inputs():
        column = examples.rows[entry.name][usable]
        if not (entry.optional or entry.text or entry.name == "depth") and (column == column[0]).all():
            return (
                f"The column {entry.name!r} is constant ({column[0]:g}), so its effect cannot be learnt. "
                "Add rows in which it differs, or leave it out of the plugin's inputs."
            )
    return None
