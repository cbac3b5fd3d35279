"""bp against a node-by-node transcription of back-propagation and of the paper's error formulas."""

import math

import numpy as np
import pytest

from softsense_plugins.learners import perceptron
from softsense_plugins.learners.bp import BPClassifier, BPRegressor, rank_structures
from softsense_simulators.prospects import table


def anomalies(seed, rows):
    _, *scores, classes = table(seed, rows).values()
    return np.column_stack(scores), classes


def literal_layer(weights, values):
    return [
        1 / (1 + math.exp(-sum(w * v for w, v in zip(node, [*values, 1], strict=True)))) for node in weights.T
    ]


def literal_pass(first, second, rows, wanted):
    """The mean of half the squared error, and its gradient by the delta rule."""
    loss, by_first, by_second = 0, np.zeros_like(first), np.zeros_like(second)
    for x, d in zip(rows, wanted, strict=True):
        hidden = literal_layer(first, x)
        out = literal_layer(second, hidden)
        loss += sum((o - t) ** 2 for o, t in zip(out, d, strict=True)) / 2
        output_deltas = [(o - t) * o * (1 - o) for o, t in zip(out, d, strict=True)]
        hidden_deltas = [h * (1 - h) * np.dot(second[j], output_deltas) for j, h in enumerate(hidden)]
        by_second += np.outer([*hidden, 1], output_deltas)
        by_first += np.outer([*x, 1], hidden_deltas)
    return loss / len(rows), [by_first / len(rows), by_second / len(rows)]


def test_training_equals_the_delta_rule_with_momentum():
    x, classes = anomalies(0, 10)
    rows = (x - x.mean(axis=0)) / x.std(axis=0)
    wanted = classes[:, None] == np.unique(classes)
    layers = BPClassifier(steps=0).fit(x, classes).layers_
    assert [layer.shape for layer in layers] == [(7 + 1, 10), (10 + 1, 6)]
    loss, gradients = literal_pass(*layers, rows, wanted)
    rate, moves, refused = 0.1, [0, 0], 0
    for _ in range(150):
        moves = [0.9 * move - rate * gradient for move, gradient in zip(moves, gradients, strict=True)]
        tried = [layer + move for layer, move in zip(layers, moves, strict=True)]
        new_loss, new_gradients = literal_pass(*tried, rows, wanted)
        if new_loss < loss:
            layers, loss, gradients, rate = tried, new_loss, new_gradients, rate * 1.05
        else:
            rate, moves, refused = rate / 2, [0, 0], refused + 1
    network = BPClassifier(decay=0, steps=150, solver="descent").fit(x, classes)
    expected = [literal_layer(layers[1], literal_layer(layers[0], row)) for row in rows]
    assert refused
    assert network.outputs(x) == pytest.approx(np.array(expected), abs=1e-7)


@pytest.mark.parametrize("bounded", [False, True])
@pytest.mark.parametrize("sizes", [(3, 4, 2), (2, 3, 3, 1)])
def test_the_gradient_equals_finite_differences(sizes, bounded, finite_gradient):
    random = np.random.default_rng(0)
    problem = random.normal(size=(9, sizes[0])), random.random((9, sizes[-1])), bounded, 0.2
    layers = perceptron.first_layers(sizes, random)
    expected = finite_gradient(lambda parts: perceptron.loss_and_gradient(*problem, parts)[0], layers)
    for gradient, slope in zip(perceptron.loss_and_gradient(*problem, layers)[1], expected, strict=True):
        assert gradient == pytest.approx(slope, abs=1e-8)


def stepped_jacobian(network, row, step):
    return np.array(
        [(network.outputs([row + e]) - network.outputs([row]))[0] / step for e in np.eye(7) * step]
    ).T


@pytest.mark.parametrize("hidden", [10, (6, 4)])
@pytest.mark.parametrize("kind", [BPClassifier, BPRegressor])
def test_the_jacobian_equals_finite_differences(kind, hidden):
    x, classes = anomalies(0, 30)
    network = kind(hidden).fit(x, classes if kind is BPClassifier else 50 * x[:, :2] ** 2)
    for row, exact in zip(x, network.jacobian(x), strict=True):
        assert exact == pytest.approx(stepped_jacobian(network, row, 1e-7), abs=1e-4)


def test_standard_errors_equal_the_papers_matrices():
    (x, classes), (new, _) = anomalies(0, 10), anomalies(1, 10)
    network = BPClassifier().fit(x, classes)
    residuals = network.outputs(x) - (classes[:, None] == network.classes_)
    sigma0 = np.array([math.sqrt(v @ v / (10 - 1)) for v in residuals.T])
    a, q = np.ones((7, 6)), np.eye(6)
    q_ll = q - q @ a.T @ np.linalg.pinv(a @ q @ a.T) @ a @ q
    assert network.fitted_errors_ == pytest.approx(sigma0 * np.sqrt(np.diag(q_ll)))
    for q_xx in None, np.diag(np.arange(1.0, 8)) + 0.5:
        for row, errors in zip(new, network.standard_errors(new, q_xx), strict=True):
            j = stepped_jacobian(network, row, 0.001)
            q_yy = j @ (np.eye(7) if q_xx is None else q_xx) @ j.T
            assert errors == pytest.approx(sigma0 * np.sqrt(np.diag(q_yy)), rel=0.02)


def test_the_papers_training_tolerance_is_reached_without_decay():
    x, classes = anomalies(0, 10)
    assert BPClassifier(decay=0, solver="descent", steps=2000).fit(x, classes).fitted_errors_.max() < 0.0014


def test_a_starved_structure_ranks_last_by_both_measures():
    x, classes = anomalies(0, 60)
    ranking = rank_structures(
        BPClassifier(steps=100), [1, 10, (8, 8)], x, classes, new_rows=anomalies(1, 30)[0]
    )
    assert [each.prediction_error for each in ranking] == sorted(each.prediction_error for each in ranking)
    assert ranking[-1].hidden == 1
    assert ranking[-1].held_out_error > 0.4 > 0.2 > ranking[0].held_out_error


def test_regression_structures_are_ranked_by_group():
    x = np.linspace(-3, 3, 90)[:, None]
    best, worst = rank_structures(
        BPRegressor(decay=1e-3), [1, 8], x, np.cos(x[:, 0]), groups=np.arange(90) % 9
    )
    assert (best.hidden, worst.hidden) == (8, 1)
    assert best.held_out_error < 0.05 < worst.held_out_error
