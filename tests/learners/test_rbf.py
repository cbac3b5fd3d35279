"""rbf against textbook least squares, on a drifting stream, and on real coal."""

import numpy as np
import polars as pl
import pytest
from sklearn.model_selection import GroupKFold, cross_val_predict

from softsense.errors import SoftsenseError
from softsense.packing import pack, unpack
from softsense_plugins.learners.rbf import RBF
from support.data import data_file


def surface(rows):
    return np.sin(rows[:, 0]) + 0.5 * rows[:, 1]


def test_updates_equal_textbook_recursive_least_squares():
    random = np.random.default_rng(0)
    rows = random.random((160, 2)) * [6, 2]
    targets = surface(rows) + random.normal(0, 0.1, 160)
    network = RBF(max_centres=12, width=2.0, ridge=0.05, warm_up=60).fit(rows[:60], targets[:60])
    network.partial_fit(rows[60:], targets[60:])

    scaled = (rows - rows[:60].mean(axis=0)) / rows[:60].std(axis=0)
    design = np.array([[*np.exp(-((x - network.centres_) ** 2).sum(axis=1) / 2.0**2), *x, 1] for x in scaled])
    p = np.diag([1 / 0.05] * (design.shape[1] - 1) + [1e8])
    weights = np.zeros(design.shape[1])
    for phi, y in zip(design, targets, strict=True):
        gain = p @ phi / (1 + phi @ p @ phi)
        weights += gain * (y - phi @ weights)
        p -= np.outer(gain, phi @ p)
    assert network.predict(rows) == pytest.approx(design @ weights, abs=1e-6)


def test_a_new_region_is_learnt_without_losing_the_old():
    random = np.random.default_rng(0)
    old, new = random.random((400, 2)) * [6, 2], random.random((800, 2)) * [12, 2] + [6, 0]
    network = RBF().fit(old, surface(old))
    assert np.abs(network.predict(new) - surface(new)).mean() > 0.5
    network.partial_fit(new, surface(new))
    assert np.abs(network.predict(new) - surface(new)).mean() < 0.15
    assert np.abs(network.predict(old) - surface(old)).mean() < 0.06


def test_a_wandering_stream_is_followed_within_the_cap():
    random = np.random.default_rng(0)
    rows = random.random((6000, 2)) * [6, 2] + np.linspace(0, 100, 6000)[:, None] * [1, 0]
    network = RBF(max_centres=30, forgetting=0.995).partial_fit(rows[:-50], surface(rows[:-50]))
    assert len(network.centres_) <= 30
    # A plane through the same rows misses by about 0.6.
    assert np.abs(network.predict(rows[-50:]) - surface(rows[-50:])).mean() < 0.15


def test_a_long_steady_spell_does_not_wind_up_the_gain():
    random = np.random.default_rng(0)
    rows = random.random((300, 2)) * [6, 2]
    network = RBF(forgetting=0.9).fit(rows, surface(rows))
    network.partial_fit(np.tile([3.0, 1.0], (20_000, 1)), random.normal(0.64, 0.05, 20_000))
    assert network.predict(rows) == pytest.approx(0.64, abs=0.1)


def test_many_inputs_learn_online_about_as_well_as_at_once():
    random = np.random.default_rng(0)
    rows = random.normal(size=(3000, 14))
    targets = surface(rows) + random.normal(0, 0.1, 3000)
    online, batch = RBF().partial_fit(rows[:2500], targets[:2500]), RBF().fit(rows[:2500], targets[:2500])
    assert online.score(rows[2500:], targets[2500:]) > batch.score(rows[2500:], targets[2500:]) - 0.05


def test_the_compact_state_predicts_alike_and_says_that_it_cannot_learn():
    rows = np.random.default_rng(0).random((150, 2)) * [6, 2]
    network = RBF().fit(rows, surface(rows))
    compact = pack(network.compact_state())
    assert len(compact) < len(pack(network.state())) / 5
    restored = RBF.from_state(unpack(compact))
    assert np.array_equal(restored.predict(rows), network.predict(rows))
    with pytest.raises(SoftsenseError, match="prediction only"):
        restored.partial_fit(rows, surface(rows))


def test_coal_from_unseen_counties():
    coal = pl.read_csv(data_file("coal/us_coals.csv"))
    share = (1 - (coal["moisture"] + coal["ash"]).to_numpy() / 100)[:, None]
    x = np.hstack([coal["moisture", "ash"], coal["volatile_matter", "sulfur", "gross_cv"].to_numpy() / share])
    y = coal["carbon", "hydrogen", "nitrogen", "oxygen"].to_numpy() / share
    found = cross_val_predict(RBF(), x, y, groups=coal["county"].to_numpy(), cv=GroupKFold(5))
    # LightGBM's errors on this task are 0.43 for carbon and 0.41 for oxygen.
    assert ((np.abs(found - y) * share).mean(axis=0) < [0.41, 0.13, 0.165, 0.39]).all()
