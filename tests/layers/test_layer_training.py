import re

import numpy as np
import polars as pl
import pytest

from softsense import predict
from softsense.columns import take
from softsense.learning.dataset import prepare
from softsense_plugins.flooded_layer import FloodedLayer
from softsense_plugins.flooded_layer.advice import worth_labelling
from softsense_plugins.flooded_layer.features import DOWN, PROCESS, UP
from support.beds import CURVES, LEVELS, bedded_log, without
from support.command import softsense
from support.data import data_file

NORTH_SEA = ["gamma_ray", "sonic", "resistivity", "shallow_resistivity", "bulk_density"]


def examples(log, **settings):
    return prepare(FloodedLayer(curves=CURVES, **settings), log).examples


def test_the_default_beats_the_papers_networks_on_unseen_wells():
    table = pl.read_csv(data_file("wells/north_sea_layers.csv"), schema_overrides={"layer": pl.String})
    log = {name: table[name].to_numpy() for name in table.columns}
    found = prepare(FloodedLayer(curves=NORTH_SEA), log).examples
    layers = take(found.rows, np.isfinite(found.rows[DOWN]).all(axis=1))
    unseen, y = np.isin(layers["asset"], np.unique(layers["asset"])[::3]), layers["layer_class"]
    accuracy = {}
    for name, learner in found.plugin.learners().items():
        x = layers[(learner.features or (DOWN,))[0]]
        accuracy[name] = learner.create().fit(x[~unseen], y[~unseen]).score(x[unseen], y[unseen])
    assert accuracy["tree_ensemble"] >= max(0.69, accuracy["cpn"], accuracy["sopnn"])


def test_eighty_labels_serve_for_other_wells_and_bring_advice(tmp_path):
    table = pl.read_csv(data_file("wells/north_sea_layers.csv"))
    unseen = pl.col("asset").is_in(table["asset"].unique().sort().to_list()[::3])
    labelled = np.random.default_rng(0).choice(
        table.filter(~unseen)["layer"].unique().sort(), 80, replace=False
    )
    few = table.filter(~unseen).with_columns(pl.when(pl.col("layer").is_in(labelled)).then("layer_class"))
    few.write_csv(tmp_path / "few.csv")
    done = softsense(
        "train", "flooded_layer", tmp_path / "few.csv", "--learner", "tree_ensemble", "-o", tmp_path / "m"
    )
    advice = done.stdout.partition("worth labelling next")[2]
    suggested = {int(layer) for layer in re.findall(r"  (\d+) +\d+\.\d\d +\d+\.\d\d", advice)}
    assert len(suggested) == 20
    assert suggested.isdisjoint(labelled)
    found = predict("flooded_layer", table.filter(unseen).drop("layer_class"), model=tmp_path / "m")
    truth = table.filter(unseen).unique("layer", keep="first", maintain_order=True)["layer_class"]
    assert (found["layer_class"] == truth).fill_null(False).mean() >= 0.59


def test_ordered_classes_give_cpn_one_output_as_published():
    found = examples(bedded_log(), classes=LEVELS, ordered=True)
    x, y = found.rows[PROCESS], found.rows["layer_class"]
    network = found.plugin.learners()["cpn"].create().fit(x[:40], y[:40])
    assert network.outputs_.shape == (8, 1)
    assert network.score(x[40:], y[40:]) > 0.6


def test_sopnn_reports_groups_that_hold_two_classes(tmp_path, write_csv):
    log = bedded_log(40)
    log["layer_class"] = np.array([f"class {int(name[1:]) % 2}" for name in log["layer"]])
    source = write_csv(tmp_path / "beds.csv", log)
    done = softsense(
        "train", "flooded_layer", source, "--learner", "sopnn", "--set", "class_count=3", "-o", tmp_path / "m"
    )
    assert re.search(r"Failed labelling.*\d+ class 0, \d+ class 1", done.stdout, re.DOTALL), done.stderr


def test_a_file_logged_upward_gives_the_same_examples():
    log = bedded_log(20)
    down, up = examples(log).rows, examples(take(log, slice(None, None, -1))).rows
    for block in (DOWN, UP):
        np.testing.assert_allclose(down[block], up[block][::-1], atol=1e-9)
    assert not np.allclose(down[DOWN], down[UP])


def test_without_names_training_cuts_layers_and_one_label_serves_a_layer():
    log = bedded_log(20)
    expected = examples(log).rows["layer_class"].tolist()
    log["layer_class"][np.arange(len(log["depth"])) % 16 > 0] = None
    assert examples(without(log, "layer")).rows["layer_class"].tolist() == expected


def test_a_curve_outside_the_glossary_that_spans_decades_is_taken_as_a_logarithm():
    log = bedded_log(20)
    assert examples(log).plugin.log_curves == ("resistivity",)
    assert examples(log | {"tool_x": log["resistivity"]}).plugin.log_curves == ("resistivity", "tool_x")


@pytest.mark.parametrize(("value", "message"), [(3.0, "'sp' is constant"), (9999.0, "'sp' has no value")])
def test_a_dead_curve_is_refused(value, message):
    log = bedded_log(3)
    log["sp"][:] = value
    with pytest.raises(ValueError, match=message):
        examples(log)


def test_a_mistyped_label_is_refused_when_the_classes_are_set():
    log = bedded_log(3)
    log["layer_class"][7] = "strnog"
    with pytest.raises(ValueError, match="Did you mean 'strong'"):
        examples(log, classes=LEVELS)


def test_advice_asks_about_each_doubtful_kind_before_any_twice():
    kinds = np.arange(90) % 3
    features = 10.0 * np.eye(3)[kinds] + np.random.default_rng(0).normal(0, 0.01, (90, 3))
    labels = np.array(["a"] * 6 + [None] * 84, dtype=object)
    order = worth_labelling(features, np.array([0.9, 0.85, 0.05])[kinds], labels)
    assert set(kinds[order[:2]]) == {0, 1}
    assert order.min() >= 6
