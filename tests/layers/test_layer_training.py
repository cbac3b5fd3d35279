import re

import numpy as np
import polars as pl
import pytest

from softsense import predict
from softsense.columns import concatenate, take
from softsense.learning.baselines import BOOSTING, baseline_learners
from softsense.learning.dataset import prepare
from softsense.learning.model import Model
from softsense.learning.model_file import write_model
from softsense_plugins.flooded_layer import FloodedLayer
from softsense_plugins.flooded_layer.advice import worth_labelling
from softsense_plugins.flooded_layer.features import BEFORE, DOWN, PROCESS, UP
from support.beds import CURVES, LEVELS, bedded_log, without
from support.command import softsense
from support.data import data_file
from support.layers import held_out_cuts, trained, validated

NORTH_SEA = ["gamma_ray", "sonic", "resistivity", "shallow_resistivity", "bulk_density"]


def examples(log, **settings):
    return prepare(FloodedLayer(curves=CURVES, **settings), log).examples


@pytest.fixture(scope="module")
def north_sea():
    table = pl.read_csv(data_file("wells/north_sea_layers.csv"), schema_overrides={"layer": pl.String})
    return {name: table[name].to_numpy() for name in table.columns}


def test_the_default_beats_boosting_and_the_papers_networks_on_unseen_wells(north_sea):
    def accuracy(learner):
        return validated(north_sea, NORTH_SEA, learner)[1].comparisons[0].score()["accuracy"]

    learners = FloodedLayer(curves=NORTH_SEA).learners()
    rivals = (baseline_learners(classes=True)[BOOSTING], learners["cpn"], learners["sopnn"])
    assert accuracy(None) >= max(0.69, *map(accuracy, rivals))


def test_a_model_of_named_layers_is_as_sure_of_cut_ones_as_it_is_right(north_sea, tmp_path):
    unseen = np.isin(north_sea["asset"], np.unique(north_sea["asset"])[::2])
    plugin = trained(take(north_sea, ~unseen), NORTH_SEA)
    record = {"plugin": "flooded_layer", "settings": plugin.recorded_settings()}
    write_model(Model(plugin.trained.fits, record), tmp_path / "m")
    right, confidence = held_out_cuts(FloodedLayer(model=tmp_path / "m"), take(north_sea, unseen))
    assert confidence.mean() == pytest.approx(right.mean(), abs=0.05)


def test_cut_layers_take_the_label_of_their_bed_and_are_held_out_with_it():
    log = concatenate([bedded_log(10, 1, "A"), bedded_log(10, 2, "B")])
    log = take(log, np.argsort(log["depth"], kind="stable"))
    log["layer_class"][(np.arange(len(log["depth"])) % 3 > 0) | (log["layer"] == "B4")] = None
    found = examples(log)
    beds = take(found.rows, found.probes["example"])
    assert found.probes.size == 18
    for name in ("asset", "top", "bottom", "layer_class"):
        assert found.probes[name].tolist() == beds[name].tolist()
    assert examples(without(log, "layer")).probes is None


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
    for block in (DOWN, UP, *BEFORE.values()):
        np.testing.assert_allclose(down[block], up[block][::-1], atol=1e-9)
    assert not np.allclose(down[DOWN], down[UP])


def test_the_layer_before_counts_only_where_it_touches():
    log = bedded_log(6)
    log["depth"][np.isin(log["layer"], ["B4", "B5"])] += 3
    found = examples(log).rows
    above = found[BEFORE[DOWN]]
    assert above[:, -1].tolist() == [0, 1, 1, 1, 0, 1]
    np.testing.assert_array_equal(above[[1, 2, 3, 5], :-1], found[DOWN][[0, 1, 2, 4]])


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
