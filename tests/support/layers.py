"""flooded_layer's default, trained in this process and without the baselines."""

import numpy as np

import softsense
from softsense.learning.dataset import choose_folds, prepare
from softsense.learning.fitting import Trial
from softsense.learning.model import Model
from softsense.learning.tasks import find_tasks
from softsense_plugins.flooded_layer import FloodedLayer
from support.beds import without


def validated(log, curves, learner=None):
    """A trial for logging down, and its validation on the folds of `softsense train`."""
    dataset = prepare(FloodedLayer(curves=curves), log)
    plugin, (tasks, _) = dataset.examples.plugin, find_tasks(dataset.examples)
    folds = choose_folds(dataset, tasks, log, ("asset", log["asset"]))
    trial = Trial(
        tasks[0], plugin.default_learner, learner or plugin.learners()[plugin.default_learner], folds
    )
    return trial, trial.validate(lambda: None)


def trained(log, curves):
    trial, validation = validated(log, curves)
    return trial.task.examples.plugin.with_model(Model((trial.final_fit(validation),)))


def held_out_cuts(plugin, log):
    """For each layer cut from the log: whether it gets the commonest class of its rows, and how surely."""
    found = softsense.predict(plugin, without(log, "layer", "layer_class"))
    scores = []
    for place in np.flatnonzero(np.isfinite(found["confidence"])):
        inside = (found["top"][place] <= log["depth"]) & (log["depth"] <= found["bottom"][place])
        labels = log["layer_class"][inside]
        names, counts = np.unique(labels[log["asset"][inside] == found["asset"][place]], return_counts=True)
        scores.append((found["layer_class"][place] == names[counts.argmax()], found["confidence"][place]))
    return np.array(scores).T
