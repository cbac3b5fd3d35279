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
from softsense.learning.model import matrix
from softsense_plugins.flooded_layer import FloodedLayer
from softsense_plugins.flooded_layer.advice import doubt, worth_labelling
from softsense_plugins.flooded_layer.features import BEFORE, DOWN
from support.data import DATA
from support.layers import held_out_cuts, trained

CURVES = ["gamma_ray", "sonic", "resistivity", "shallow_resistivity", "bulk_density"]
DRAWS = 4
SEEDS = range(201, 207)
"""Deals of the wells that played no part in choosing the default."""


def layers_of(log):
    examples = prepare(FloodedLayer(curves=CURVES), log).examples
    layers = examples.rows.columns | {"x": matrix(examples.rows, (DOWN, BEFORE[DOWN]))}
    return examples.plugin, take(layers, np.isfinite(layers[DOWN]).all(axis=1))


def only(labels, chosen):
    return np.where(np.isin(np.arange(len(labels)), chosen), labels, None)


def accuracy(learner, named, cut):
    scores, random = {}, np.random.default_rng(0)

    def score(name, x, y, test):
        model = learner.create().fit(x, y)
        scores.setdefault(name, []).extend(model.predict(test["x"]) == test["layer_class"])
        return model

    for fitted, held in GroupKFold(5).split(named[DOWN], groups=named["asset"]):
        x, y, test = named["x"][fitted], named["layer_class"][fitted], take(named, held)
        unseen = np.isin(cut["asset"], list(set(test["asset"])))
        score(
            "cut layers, trained on cut ones",
            cut["x"][~unseen],
            cut["layer_class"][~unseen],
            take(cut, unseen),
        )
        for _ in range(DRAWS):
            order = random.permutation(len(y))
            model = score("80 random labels", x, only(y, order[:80]), test)
            score("  and 20 more at random", x, only(y, order[:100]), test)
            advised = worth_labelling(named[DOWN][fitted], doubt(model.predict_proba(x)), only(y, order[:80]))
            score("  and the 20 advised", x, only(y, [*order[:80], *advised]), test)
    for name, values in scores.items():
        print(f"{name:36}{100 * np.mean(values):5.1f} %")


def against_boosting(learner, named):
    """One deal of the wells into folds is noisy, so this takes several."""
    y, wells = named["layer_class"], named["asset"]
    deals = [list(GroupKFold(5, shuffle=True, random_state=seed).split(y, y, wells)) for seed in SEEDS]
    boosting = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
    for name, model, x in (
        ("tree_ensemble", learner.create(), named["x"]),
        ("gradient boosting", boosting, named[DOWN]),
        ("  given the layer above too", boosting, named["x"]),
    ):
        scores = [100 * np.mean(cross_val_predict(model, x, y, cv=deal) == y) for deal in deals]
        print(f"{name:36}{np.mean(scores):5.1f} % over the deals {np.round(scores, 1).tolist()}")


def cut_confidence(log):
    """The confidence is calibrated without the wells that it is scored on."""
    folds = GroupKFold(5).split(log["asset"], groups=log["asset"])
    parts = [held_out_cuts(trained(take(log, fitted), CURVES), take(log, held)) for fitted, held in folds]
    right, confidence = 100 * np.hstack(parts).mean(axis=1)
    print(
        f"{'cut layers, trained on named ones':36}{right:5.1f} % at a mean confidence of {confidence:.1f} %"
    )


def speed(log):
    plugin = trained(log, CURVES)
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
    speed(log)
    cut_confidence(log)
    against_boosting(learner, named)
    accuracy(learner, named, layers_of({name: log[name] for name in log if name != "layer"})[1])


if __name__ == "__main__":
    main()
