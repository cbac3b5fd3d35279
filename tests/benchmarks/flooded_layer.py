"""flooded_layer on the North Sea wells: against boosting, few labels, advice, cut layers and speed.

python tests/benchmarks/flooded_layer.py
"""

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict

sys.path.insert(0, str(Path(__file__).parents[1]))

import softsense
from softsense.columns import take
from softsense.learning.dataset import prepare
from softsense.learning.model import Fit, Model
from softsense.learning.uncertainty import Envelope
from softsense_plugins.flooded_layer import FloodedLayer
from softsense_plugins.flooded_layer.advice import doubt, worth_labelling
from softsense_plugins.flooded_layer.features import DOWN
from support.data import DATA

CURVES = ["gamma_ray", "sonic", "resistivity", "shallow_resistivity", "bulk_density"]
DRAWS = 4


def layers_of(log):
    examples = prepare(FloodedLayer(curves=CURVES), log).examples
    return examples.plugin, take(examples.rows, np.isfinite(examples.rows[DOWN]).all(axis=1))


def only(labels, chosen):
    return np.where(np.isin(np.arange(len(labels)), chosen), labels, None)


def accuracy(learner, named, cut):
    scores, random = {}, np.random.default_rng(0)

    def score(name, x, y, test):
        model = learner.create().fit(x, y)
        scores.setdefault(name, []).extend(model.predict(test[DOWN]) == test["layer_class"])
        return model

    for fitted, held in GroupKFold(5).split(named[DOWN], groups=named["asset"]):
        x, y, test = named[DOWN][fitted], named["layer_class"][fitted], take(named, held)
        unseen = np.isin(cut["asset"], list(set(test["asset"])))
        model = score("cut layers, trained on named ones", x, y, take(cut, unseen))
        scores.setdefault("  their mean confidence", []).extend(
            model.predict_proba(cut[DOWN][unseen]).max(axis=1)
        )
        score(
            "cut layers, trained on cut ones",
            cut[DOWN][~unseen],
            cut["layer_class"][~unseen],
            take(cut, unseen),
        )
        for _ in range(DRAWS):
            order = random.permutation(len(y))
            model = score("80 random labels", x, only(y, order[:80]), test)
            score("  and 20 more at random", x, only(y, order[:100]), test)
            advised = worth_labelling(x, doubt(model.predict_proba(x)), only(y, order[:80]))
            score("  and the 20 advised", x, only(y, [*order[:80], *advised]), test)
    for name, values in scores.items():
        print(f"{name:36}{100 * np.mean(values):5.1f} %")


def against_boosting(learner, named):
    """On the folds of `softsense train`, then on wells dealt at random: one deal alone is noisy."""
    x, y, wells = named[DOWN], named["layer_class"], named["asset"]
    deals = [GroupKFold(5), *(GroupKFold(5, shuffle=True, random_state=seed) for seed in range(1, 6))]
    boosting = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
    for name, model in (("tree_ensemble", learner.create()), ("gradient boosting", boosting)):
        scores = [
            100 * np.mean(cross_val_predict(model, x, y, cv=list(deal.split(x, y, wells))) == y)
            for deal in deals
        ]
        print(f"{name:36}{np.mean(scores):5.1f} % over the deals {np.round(scores, 1).tolist()}")


def speed(plugin, learner, named, log):
    estimator = learner.create().fit(named[DOWN], named["layer_class"])
    fit = Fit("", (DOWN,), ("layer_class",), "", estimator, Envelope.around(named[DOWN]))
    plugin = plugin.with_model(Model((fit,)))
    rows = 1_000_000
    long = {name: np.resize(log[name], rows) for name in ("layer", *CURVES)} | {
        "depth": 0.09 * np.arange(rows)
    }
    for name, table in (("named", long), ("cut", {k: v for k, v in long.items() if k != "layer"})):
        start = time.process_time()
        count = len(softsense.predict(plugin, table)["top"])
        print(f"a million rows, {count:,} {name} layers: {time.process_time() - start:.2f} s of CPU")


def main():
    table = pl.read_csv(DATA / "wells/north_sea_layers.csv", schema_overrides={"layer": pl.String})
    log = {name: table[name].to_numpy() for name in table.columns}
    plugin, named = layers_of(log)
    learner = plugin.learners()[plugin.default_learner]
    speed(plugin, learner, named, log)
    against_boosting(learner, named)
    accuracy(learner, named, layers_of({name: log[name] for name in log if name != "layer"})[1])


if __name__ == "__main__":
    main()
