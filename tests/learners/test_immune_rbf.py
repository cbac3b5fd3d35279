"""immune_rbf against a cell-by-cell transcription of its method."""

import math

import numpy as np
import pytest

from softsense_plugins.learners.immune_rbf import ImmuneRBF, loss_and_gradient

BASES = {
    "gaussian": lambda r: math.exp(-(r**2)),
    "thin_plate": lambda r: r**2 * math.log(r) if r else 0.0,
    "multiquadric": lambda r: math.hypot(1, r),
    "inverse_multiquadric": lambda r: 1 / math.hypot(1, r),
}


def affinity(a, b):
    return 1 / (1 + math.dist(a, b))


def literal_centres(samples, suppression, generations, seed):
    random = np.random.default_rng(seed)
    antibodies = list(random.uniform(samples.min(axis=0), samples.max(axis=0), (10, samples.shape[1])))
    for _ in range(generations):
        memory = []
        for antigen in samples[random.permutation(len(samples))]:
            clones = [
                parent + random.random() * (1 - affinity(parent, antigen)) * (antigen - parent)
                for parent in sorted(antibodies, key=lambda cell: -affinity(cell, antigen))[:3]
                for _ in range(5)
            ]
            memory.append(max(((affinity(clone, antigen), clone) for clone in clones), key=lambda m: m[0]))
        antibodies = []
        for _, cell in sorted(memory, key=lambda m: -m[0]):
            if all(math.dist(cell, other) > suppression for other in antibodies):
                antibodies.append(cell)
    return np.array(antibodies)


def literal_design(basis, rows, centres, log_widths):
    cells = list(zip(centres, np.exp(log_widths), strict=True))
    return np.array([[BASES[basis](math.hypot(*(x - c) / w)) for c, w in cells] + [1] for x in rows])


def literal_loss(basis, ridge, rows, targets, centres, log_widths, weights):
    errors = literal_design(basis, rows, centres, log_widths) @ weights - targets
    return ((errors**2).sum() + ridge * (weights**2).sum()) / (2 * len(rows))


def standard_data(size):
    rows = np.random.default_rng(0).normal(size=(size, 2))
    table = np.column_stack([rows, np.sin(2 * rows[:, 0]), rows[:, 0] * rows[:, 1]])
    table = (table - table.mean(axis=0)) / table.std(axis=0)
    return table[:, :2], table[:, 2:]


@pytest.mark.parametrize("per_input", [False, True])
@pytest.mark.parametrize("basis", BASES)
def test_all_stages_equal_the_transcription(basis, per_input, finite_gradient):
    rows, targets = standard_data(70)
    centres = literal_centres(rows, 1.3, generations=3, seed=5)
    widths = [sum(sorted(math.dist(c, other) for other in centres)[1:3]) for c in centres]
    log_widths = np.log([[width] * (2 if per_input else 1) for width in widths])
    weights, p = np.zeros((len(centres) + 1, 2)), np.eye(len(centres) + 1) / 0.1
    for phi, y in zip(literal_design(basis, rows, centres, log_widths), targets, strict=True):
        gain = p @ phi / (1 + phi @ p @ phi)
        weights += np.outer(gain, y - phi @ weights)
        p -= np.outer(gain, phi @ p)

    network = ImmuneRBF(basis, per_input, suppression=1.3, generations=3, steps=0, random_state=5)
    found = network.fit(rows, targets).predict(rows)
    assert network.centres_ == pytest.approx(centres)
    assert found == pytest.approx(literal_design(basis, rows, centres, log_widths) @ weights, abs=1e-7)

    start = [centres, log_widths, weights]
    slopes = finite_gradient(lambda parts: literal_loss(basis, 0.1, rows, targets, *parts), start)
    stepped = [part - 0.1 * slope for part, slope in zip(start, slopes, strict=True)]
    found = network.set_params(steps=1).fit(rows, targets).predict(rows)
    assert found == pytest.approx(literal_design(basis, rows, *stepped[:2]) @ stepped[2], abs=1e-6)


@pytest.mark.parametrize("per_input", [False, True])
@pytest.mark.parametrize("basis", BASES)
def test_the_gradient_equals_finite_differences(basis, per_input, finite_gradient):
    rows, targets = standard_data(15)
    random = np.random.default_rng(1)
    # One centre lies on a row, where the thin plate's logarithm has no value.
    centres = np.vstack([rows[0], random.normal(size=(2, 2))])
    parts = [centres, random.normal(0, 0.3, (3, 2 if per_input else 1)), random.normal(size=(4, 2))]
    loss, gradients = loss_and_gradient(basis, 0.3, rows, targets, parts)
    assert loss == pytest.approx(literal_loss(basis, 0.3, rows, targets, *parts))
    expected = finite_gradient(lambda parts: literal_loss(basis, 0.3, rows, targets, *parts), parts)
    for gradient, slope in zip(gradients, expected, strict=True):
        assert gradient == pytest.approx(slope, abs=1e-6)


@pytest.mark.parametrize("solver", ["descent", "lbfgs"])
@pytest.mark.parametrize("basis", BASES)
def test_refinement_lowers_the_error_on_new_rows(basis, solver):
    rows, targets = standard_data(600)
    errors = [
        1
        - ImmuneRBF(basis, max_centres=12, steps=steps, solver=solver)
        .fit(rows[:400], targets[:400])
        .score(rows[400:], targets[400:])
        for steps in (0, 200)
    ]
    assert errors[1] < 0.95 * errors[0]


def test_the_network_finds_one_centre_a_cluster():
    random = np.random.default_rng(0)
    places = np.array([[0, 0], [0, 10], [10, 0], [10, 10], [5, 5]])
    rows = np.repeat(places, 40, axis=0) + random.normal(0, 0.1, (200, 2))
    network = ImmuneRBF(suppression=0.8, steps=0).fit(rows, rows[:, 0])
    found = network.centres_ * rows.std(axis=0) + rows.mean(axis=0)
    assert sorted((found / 5).round().tolist()) == sorted((places / 5).tolist())
