"""Layers from synthetic logs, however the rows arrive."""

from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import softsense
from softsense.columns import concatenate, size_of, take
from softsense.contract import Rows
from softsense.errors import SoftsenseError
from softsense.learning.model import Model
from softsense.packing import pack, unpack
from softsense_plugins.flooded_layer import FloodedLayer
from softsense_plugins.flooded_layer.cutting import Cutter
from softsense_plugins.flooded_layer.layers import MOST_ROWS, LayerStream
from support.beds import LEVELS, STEP, bedded_log, without

BACKWARD = slice(None, None, -1)


def predict(model, log, **settings):
    return softsense.predict("flooded_layer", log, model=model, **settings)


def truth(log):
    first = np.flatnonzero(np.r_[True, log["layer"][1:] != log["layer"][:-1]])
    last = np.r_[first[1:], size_of(log)] - 1
    return log["depth"][first], log["depth"][last], log["layer_class"][first]


def damaged(seed):
    """With nulls, a stretch of them, gaps, and on some seeds no names or names only further down."""
    log, random = bedded_log(12, seed), np.random.default_rng(seed)
    size = size_of(log)
    for name in ("sp", "resistivity", "tool_x"):
        log[name] = np.round(log[name], seed % 2)  # coarse values tie
        log[name][random.random(size) < 0.1] = np.nan
        log[name][100 : 100 + seed % 20] = np.nan
    log["depth"] += np.cumsum(np.where(random.random(size) < 0.02, random.uniform(0, 3, size), 0))
    log["layer"][: (0, size // 2, size, size)[seed % 4]] = None
    return log | {"time": np.arange(size)}


def in_chunks(plugin, log, sizes):
    summary, tables, start = plugin.summary(), [], 0
    while start < size_of(log):
        part = take(log, slice(start, start := start + sizes[len(tables) % len(sizes)]))
        tables.append(summary.add(Rows(part, size_of(part))))
        if len(tables) % 5 == 0:
            summary.pending()
            state, summary = unpack(pack(summary.snapshot())), plugin.summary()
            summary.restore(state)
    return concatenate([*tables, summary.pending()])


@pytest.mark.parametrize("order", [slice(None), BACKWARD], ids=["down", "up"])
@pytest.mark.parametrize("dropped", [(), ("layer",)], ids=["named", "cut"])
def test_beds_of_another_well_are_found_and_classed(model, dropped, order):
    log = bedded_log(40, seed=1)
    found = take(predict(model, take(without(log, "layer_class", *dropped), order)), order)
    top, bottom, classes = truth(log)
    np.testing.assert_array_equal([found["top"], found["bottom"]], [top, bottom])
    assert found["layer_class"].tolist() == classes.tolist()
    assert found["confidence"].min() > 0.5


@settings(max_examples=25)
@given(st.integers(0, 999), st.lists(st.integers(1, 60), min_size=1, max_size=4), st.booleans())
def test_chunks_and_restarts_change_nothing(model, seed, sizes, upward):
    log = take(damaged(seed), BACKWARD if upward else slice(None))
    plugin = FloodedLayer(model=model)
    np.testing.assert_equal(in_chunks(plugin, log, sizes), in_chunks(plugin, log, [size_of(log)]))


def test_the_layer_before_is_remembered_across_chunks_and_restarts(model):
    plugin, log = FloodedLayer(model=model), damaged(4)
    fit = plugin.trained.fits[0]
    chained = copy(fit.estimator)
    chained.succession_ = 1.001 - np.eye(len(LEVELS))[::-1]
    swayed = plugin.with_model(Model((replace(fit, estimator=chained, sharpness=0.2),)))
    whole = in_chunks(swayed, log, [size_of(log)])
    np.testing.assert_equal(in_chunks(swayed, log, [7]), whole)
    unswayed = in_chunks(plugin.with_model(Model((replace(fit, sharpness=0.2),))), log, [7])
    assert (whole["confidence"] != unswayed["confidence"])[1:].mean() > 0.5


@settings(max_examples=40)
@given(st.integers(0, 999), st.sampled_from([0.02, 0.25]))
def test_cuts_are_the_same_logging_up_or_down(model, seed, contrast):
    log = without(damaged(seed), "layer", "time")
    down, up = (predict(model, take(log, way), contrast=contrast) for way in (slice(None), BACKWARD))
    for name in ("layer", "top", "bottom"):
        assert down[name].tolist() == up[name][BACKWARD].tolist()


def test_a_layer_is_given_as_soon_as_the_next_begins(model):
    log = bedded_log(5, seed=2)
    count = int((log["layer"] == "B0").sum()) + 1
    rows = Rows(take(log, slice(count)) | {"time": np.arange(count)}, count)
    assert FloodedLayer(model=model).summary().add(rows)["layer"].tolist() == ["B0"]


def test_a_gap_ends_a_cut_layer_but_not_a_named_one(model):
    log = bedded_log(1)
    log["depth"][8:] += 5
    assert predict(model, without(log, "layer"))["top"].tolist() == [1000, 1006]
    assert predict(model, log)["top"].tolist() == [1000]


def test_rows_between_named_layers_belong_to_none(model):
    log = bedded_log(5)
    log["layer"][np.isin(log["layer"], ["B0", "B2"])] = None
    assert predict(model, log, cut=False)["layer"].tolist() == ["B1", "B3", "B4"]
    assert predict(model, log)["layer"].tolist() == ["L1000.00", "B1", "B3", "B4"]


def test_a_layer_without_a_curve_says_so_and_costs_the_others_nothing(model):
    log = bedded_log(6, seed=3)
    log["tool_x"][log["layer"] == "B2"] = np.nan
    log["sp"][::4] = np.nan
    log["depth"][5] = np.nan
    found, classes = predict(model, log), truth(log)[2]
    classes[2] = None
    assert found["layer_class"].tolist() == classes.tolist()
    assert found["quality"][2] == "missing tool_x"
    assert np.isnan(found["confidence"][2])


def test_rock_unlike_the_training_wells_is_extrapolated(model):
    log = bedded_log()
    assert predict(model, log)["quality"][-1] == "good"
    log["tool_x"][log["layer"] == "B59"] = 1e300
    assert predict(model, log)["quality"][-1] == "extrapolated"


@pytest.mark.parametrize("level", LEVELS)
def test_a_well_that_is_flooded_evenly_is_not_judged_by_its_contrasts(model, level):
    log = bedded_log(80, seed=6)
    assert set(predict(model, take(log, log["layer_class"] == level))["layer_class"]) == {level}


def test_labels_and_other_wells_do_not_sway_a_prediction(model):
    one, other = bedded_log(8, 4, "A"), bedded_log(8, 5, "B")
    both = concatenate([one, other])
    both = take(both, np.argsort(both["depth"], kind="stable"))
    both["layer_class"][:] = "strong"
    found = predict(model, both)
    np.testing.assert_equal(take(found, found["asset"] == "B"), predict(model, without(other, "layer_class")))


def test_profiles_run_from_top_to_bottom_and_nulls_take_nothing_from_a_neighbour():
    depth = np.arange(12.0)
    values = np.r_[0, 1, 2, 3, 4, np.nan, np.nan, 70, 80, np.nan, 100, 110]
    names = np.array(["a", "b"], dtype=object).repeat(6)
    rows = {"depth": depth, "tick": np.arange(12) * 10_000, "values": values[:, None], "name": names}
    found = LayerStream(Cutter(1, 1, 1)).add(take(rows | {"time": np.arange(12)}, BACKWARD), final=True)
    expected = [np.linspace(60, 110, 16).clip(70), np.linspace(0, 5, 16).clip(max=4)]
    np.testing.assert_allclose(found["profile"][:, 0], expected)


@pytest.mark.parametrize("name", ["thick", None])
@pytest.mark.parametrize("step", [STEP, 0.0])
def test_state_is_bounded_in_an_endless_layer(model, name, step):
    size = 40 * MOST_ROWS + 3
    log = take(bedded_log(1), np.zeros(size, dtype=int))
    log |= {"depth": 1000 + step * np.arange(size), "time": np.arange(size)}
    log["layer"][:], log["sp"] = name, log["sp"] + np.sin(np.arange(size) / 900)
    plugin = FloodedLayer(model=model)
    summary = plugin.summary()
    assert summary.add(Rows(log, size)) == {}
    assert len(pack(summary.snapshot())) < 350_000
    assert summary.pending()["bottom"].tolist() == [log["depth"][-1]]
    np.testing.assert_equal(in_chunks(plugin, log, [3001, 777]), summary.pending())


def test_it_keeps_the_contract(model):
    softsense.check_plugin(FloodedLayer(model=model))


def test_without_a_model_it_says_how_to_train_one():
    with pytest.raises(SoftsenseError, match="softsense train flooded_layer"):
        softsense.predict("flooded_layer", bedded_log(2), curves=["sp"])


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"curves": ["sp", "SP"]}, "twice"),
        ({"curves": ["depth"]}, "cannot be a curve"),
        ({"ordered": True}, "needs"),
    ],
)
def test_bad_settings_are_named(wrong, message):
    with pytest.raises(SoftsenseError, match=message):
        softsense.predict("flooded_layer", bedded_log(2), **wrong)
