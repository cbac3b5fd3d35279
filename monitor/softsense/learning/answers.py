"""What each asset has learnt, laid out so that any mix of assets is corrected in one pass."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from softsense.columns import EXTRAPOLATED, GOOD, Columns, Floats, Ints, Texts
from softsense.contract import Output, Rows
from softsense.learning.judge import Judge
from softsense.learning.uncertainty import LEAST_WIDENING, widening
from softsense.signals import GLOSSARY

UNTRAINED = "waiting for laboratory values"
"""The quality, with estimates of 0, by which a plugin asks to be learnt from nothing."""
FEWEST_LABELS = 5
"""Before an `UNTRAINED` row is answered."""

COUNT, _LEVEL, _REACH, _STRETCH, _PAD, _VECTORS = range(6)
_QUALITIES = np.array([GOOD, EXTRAPOLATED], dtype=object)


def valid_range(output: Output) -> tuple[float, float]:
    known = GLOSSARY.get(output.name)
    return output.valid or (known.valid if known and known.unit == output.unit else (-np.inf, np.inf))


def terms_of(judge: Judge) -> Floats:
    """One output's correction and interval as a row of numbers. All zeros change nothing."""
    line, (stretch, pad) = judge.answer(), judge.interval()
    head = (judge.count, line.level, line.reach, stretch - 1, pad)
    return np.concatenate([head, line.slopes, line.centre, line.inverse_range])


class Answers:
    """`inputs` are the numbers that a correction depends on, besides the estimate itself."""

    def __init__(self, outputs: Sequence[Output], inputs: Sequence[str], corrects: bool) -> None:
        self.outputs = outputs
        self.inputs = inputs
        self.features = len(inputs) + 1 if corrects else 0
        self._ranges = [valid_range(output) for output in outputs]
        self.slots: dict[str, int] = {}
        self._used = 1
        self._free: list[int] = []
        self._table = np.zeros((len(outputs), _VECTORS + 3 * self.features, 8))
        """By output, term and slot. Slot 0 is for the assets that have learnt nothing."""

    @property
    def neutral(self) -> Floats:
        return self._table[:, :, 0]

    def set(self, asset: str, terms: Floats) -> None:
        if asset not in self.slots:
            if not self._free:
                self._free.append(self._used)
                self._used += 1
            if self._used > self._table.shape[2]:
                self._table = np.concatenate([self._table, np.zeros_like(self._table)], axis=2)
            self.slots[asset] = self._free.pop()
        self._table[:, :, self.slots[asset]] = terms

    def remove(self, asset: str) -> None:
        if asset in self.slots:
            self._free.append(self.slots.pop(asset))

    def correct(self, rows: Rows, estimates: Columns) -> Columns:
        """Each row's estimates with its own asset's correction."""
        if "asset" in rows:
            names = rows["asset"].tolist()
            lookup: Mapping[Any, int] = (
                {None: self.slots[""], **self.slots} if "" in self.slots else self.slots
            )
            slots = np.fromiter(map(lookup.get, names, repeat(0)), np.int64, rows.size)
        else:
            slots = np.full(rows.size, self.slots.get("", 0))
        return self._apply(rows, estimates, self._table, slots) if slots.any() else estimates

    def correct_with(self, terms: Floats, row: Rows, estimates: Columns) -> Columns:
        return self._apply(row, estimates, terms[:, :, None], np.zeros(row.size, dtype=np.int64))

    def _apply(self, rows: Rows, estimates: Columns, table: Floats, slots: Ints) -> Columns:
        found, size = dict(estimates), self.features
        values = np.empty((size, rows.size))
        for place, name in enumerate(self.inputs):
            values[place] = rows[name]
        untrained = estimates["quality"] == UNTRAINED if "quality" in estimates else np.False_
        ready, unusual = untrained, np.zeros(rows.size, dtype=bool)
        for output, valid, by_slot in zip(self.outputs, self._ranges, table, strict=True):
            if output.name not in estimates:
                continue
            base = estimates[output.name]
            terms = by_slot[: _VECTORS + 2 * size].take(slots, axis=1)
            learnt, shift = terms[COUNT] > 0, terms[_LEVEL]
            if size:
                values[-1] = base
                offset = values - terms[_VECTORS + size :]
                offset[np.isnan(offset)] = 0
                tilt = np.einsum("ij,ij->j", offset, terms[_VECTORS : _VECTORS + size])
                shift = shift + np.minimum(np.maximum(tilt, -terms[_REACH]), terms[_REACH])
                if untrained.any():
                    ready = ready & (terms[COUNT] >= FEWEST_LABELS)
                    inverse_range = by_slot[_VECTORS + 2 * size :].take(slots, axis=1)
                    distance = np.fmax.reduce(np.abs(offset) * inverse_range, axis=0)
                    unusual |= distance > 1
                    terms[_PAD] *= np.where(untrained, widening(distance), 1.0)
            elif output.interval and "quality" in estimates:
                bare = np.isnan(estimates.get(f"{output.name}_low", np.nan))
                terms[_PAD] *= np.where(bare & (estimates["quality"] == EXTRAPOLATED), LEAST_WIDENING, 1.0)
            centre = base + shift
            ends = {output.name: centre}
            if output.interval:
                for end, sign in ((f"{output.name}_low", -1), (f"{output.name}_high", 1)):
                    side = sign * (estimates.get(end, np.nan) - base) * (1 + terms[_STRETCH])
                    side = np.where(terms[_PAD] > 0, np.fmax(side, 0) + terms[_PAD], side)
                    ends[end] = centre + sign * side
            for name, column in ends.items():
                kept = np.minimum(np.maximum(column, valid[0]), valid[1])
                found[name] = np.where(learnt, kept, estimates.get(name, np.nan))
        if size and ready.any():
            quality: Texts = np.where(ready, _QUALITIES[unusual.astype(np.int8)], estimates["quality"])
            found["quality"] = quality
        return found
