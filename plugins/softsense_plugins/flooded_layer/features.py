"""What the default learner is told about a layer: its level, its shape, and its contrast with the others.

Tools, muds and burial differ from well to well, so contrasts carry over to a new well better than levels do.
They look only at layers already logged, so that a layer can be classed as soon as it closes.
"""

import numpy as np

from softsense.columns import Columns, Floats, concatenate, size_of, take
from softsense.learning.model import complete
from softsense_plugins.flooded_layer.layers import POINTS
from softsense_plugins.learners.walsh import walsh_functions

DOWN, UP, PROCESS = ":logged down", ":logged up", ":process"
"""Feature blocks: the description, for each direction of logging, and the curves for cpn and sopnn."""
BEFORE = {DOWN: ":above", UP: ":below"}
"""For each description: that of the touching layer logged just before, then 1; or else zeros."""

HISTORY = 40
_NEAR, _MIDDLE = 3, 15
_TYPICAL_LAYERS = 3
"""The widest window starts with this many layers at the training wells' mean, for the top of a log."""
_SHAPES = walsh_functions(POINTS)[1:3]
_FLAT = 0.03
"""Variation within a layer, in curve scales, below which it is the tool's noise."""
_THINNEST = 0.15
"""Metres added to the distance from first to last sample: the usual step of a log."""


def describe(
    layers: Columns, history: Columns, pairs: list[tuple[int, int, float]]
) -> tuple[Columns, Columns]:
    """Feature blocks for these layers, and the history to pass with the next ones.

    `pairs` are curves whose separation counts, such as deep and shallow resistivity, with the ratio of
    their scales.
    """
    profile = layers["profile"]
    mean = profile.mean(axis=2)
    # Walsh terms 1 and 2: the upper half against the lower, and the ends against the middle.
    shape = (profile[:, :, None] * _SHAPES).mean(axis=3)
    recent = {"mean": mean, "top": layers["top"], "bottom": layers["bottom"], "step": layers["step"]}
    recent = concatenate([{name: history[name] for name in recent}, recent]) if history else recent
    thickness = layers["bottom"] - layers["top"] + _THINNEST
    # An interpreter parts two beds because they differ in kind; a cut says no such thing.
    touching = _touching(recent)[-len(mean) :] * layers["named"]
    blocks = [
        mean,
        np.log(profile.std(axis=2) + _FLAT),
        shape.reshape(len(mean), -1),
        (profile[:, :, 0] + profile[:, :, -1]) / 2 - mean,
        np.log(thickness),
        *(mean[:, one] - ratio * mean[:, other] for one, other, ratio in pairs),
        *_contrasts(recent["mean"], touching[:, None]),
    ]
    description = np.column_stack(blocks)
    upward = np.concatenate([layers["rising"][:1], np.diff(recent["top"]) < 0])[-len(mean) :]
    features = {
        ":mean": mean,
        ":upward": upward,
        **dict.fromkeys((DOWN, UP), description),
        **dict.fromkeys(BEFORE.values(), _before(description, history.get("description"), touching)),
        PROCESS: np.column_stack([profile.reshape(len(mean), -1), thickness]),
    }
    kept = take(recent, np.arange(max(size_of(recent) - HISTORY, 0), size_of(recent)))
    return features, kept | {"description": description[-1].copy()}


def _before(description: Floats, last: Floats | None, touching: Floats) -> Floats:
    before = np.empty((len(description), description.shape[1] + 1))
    before[0, :-1] = np.nan if last is None else last
    before[1:, :-1], before[:, -1] = description[:-1], 1
    before[(touching == 0) | ~complete(before)] = 0
    return before


def contrast_count(curves: int) -> int:
    """How many of a description's columns, at its end, depend on other layers."""
    return 1 + 4 * curves


def _contrasts(means: Floats, touching: Floats) -> list[Floats]:
    """The newest layers against windows of those before them, each window including the layer."""
    count = len(touching)
    padded = np.vstack([np.full((HISTORY, means.shape[1]), np.nan), means])
    own = means[-count:]
    total, squares, seen = np.zeros_like(own), np.zeros_like(own), np.ones_like(own)
    blocks = []
    for back in range(1, HISTORY + 1):
        step = own - padded[-count - back : -back]
        unknown = np.isnan(step)
        step[unknown] = 0
        total += step
        squares += step * step
        seen += ~unknown
        if back == 1:
            blocks += [touching, touching * step]
        if back == _NEAR:
            blocks.append(total / seen)
        if back == _MIDDLE:
            blocks.append(np.sqrt(np.maximum(squares / seen - (total / seen) ** 2, 0)))
    return [*blocks, (total + _TYPICAL_LAYERS * own) / (seen + _TYPICAL_LAYERS)]


def _touching(layers: Columns) -> Floats:
    """1 where no sample is missing between a layer and the one before it."""
    top, bottom, step = layers["top"], layers["bottom"], layers["step"]
    apart = np.maximum(top[1:] - bottom[:-1], top[:-1] - bottom[1:])
    return np.concatenate([[0.0], apart < 1.5 * np.maximum(step[1:], step[:-1])])
