"""cpn and sopnn against slow transcriptions that integrate the curves and know nothing of Walsh functions."""

from math import sqrt
from statistics import fmean, pstdev

import numpy as np
import pytest
from scipy.linalg import hadamard
from sklearn.base import clone
from sklearn.datasets import make_classification

from softsense.errors import SoftsenseError
from softsense.packing import pack, unpack
from softsense_plugins.learners.cpn import CPN
from softsense_plugins.learners.sopnn import SOPNN
from softsense_plugins.learners.tree_ensemble import TreeEnsemble
from softsense_plugins.learners.walsh import walsh_coefficients, walsh_functions

NAMES = ["unflooded", "weak", "medium", "strong"]
PASSES = 4


def shapes(count=32, noise=0.2, seed=0):
    """Synthetic layers: two curves whose shapes tell the class, and a thickness."""
    random, t = np.random.default_rng(seed), np.linspace(0, 1, 16)
    forms = [t, 1 - t, np.sin(np.pi * t), 1 - np.sin(np.pi * t)]
    codes = np.arange(count) % 4
    first = np.array([forms[code] for code in codes]) + noise * random.normal(size=(count, 16))
    second = np.array([forms[code // 2 * 2] for code in codes]) + noise * random.normal(size=(count, 16))
    thickness = 3 + codes + random.normal(0, 0.3, count)
    return np.column_stack([50 * first, second - 7, thickness]), np.array(NAMES, dtype=object)[codes]


def as_functions(X):
    layers = [[list(row[:16]), list(row[16:32]), [row[32]] * 16] for row in X]
    for curve in range(3):
        values = [value for layer in layers for value in layer[curve]]
        mean, deviation = fmean(values), pstdev(values)
        for layer in layers:
            layer[curve] = [(value - mean) / deviation for value in layer[curve]]
    return layers


def integral(x, w):
    return sum(a * b / 16 for f, g in zip(x, w, strict=True) for a, b in zip(f, g, strict=True))


def r(x, w):
    return integral(x, w) / sqrt(integral(x, x) * integral(w, w))


def winner(x, nodes):
    return max(range(len(nodes)), key=lambda node: r(x, nodes[node]))


def moved(w, x, rate):
    return [[a + rate * (b - a) for a, b in zip(f, g, strict=True)] for f, g in zip(w, x, strict=True)]


def first_nodes(layers, count):
    chosen = [0]
    while len(chosen) < count:
        chosen.append(min(range(len(layers)), key=lambda i: max(r(layers[i], layers[j]) for j in chosen)))
    return chosen


def presentations(count, rate):
    random = np.random.default_rng(0)
    return [(rate * 0.8**done, row) for done in range(PASSES) for row in random.permutation(count)]


def assert_same_nodes(network, X, layers, nodes):
    np.testing.assert_allclose(network.similarity(X), [[r(x, w) for w in nodes] for x in layers], atol=1e-10)


def test_walsh_functions_are_hadamard_rows_in_sequency_order():
    functions = walsh_functions(16)
    assert {tuple(row) for row in functions} == {tuple(row) for row in hadamard(16)}
    assert np.count_nonzero(np.diff(functions), axis=1).tolist() == list(range(16))


def test_the_integral_of_a_product_is_the_dot_product_of_coefficients():
    f, g = np.random.default_rng(0).normal(size=(2, 16))
    assert walsh_coefficients(f) @ walsh_coefficients(g) == pytest.approx(integral([f], [g]))


@pytest.mark.parametrize("levels", [None, NAMES])
def test_cpn_follows_the_paper(levels):
    X, y = shapes(noise=0.8)
    layers = as_functions(X)
    wanted = [[NAMES.index(c) / 3] if levels else [float(c == name) for name in sorted(NAMES)] for c in y]
    chosen = first_nodes(layers, 8)
    nodes, outputs = [layers[i] for i in chosen], [wanted[i] for i in chosen]
    for rate, row in presentations(len(X), 0.3):
        won = winner(layers[row], nodes)
        nodes[won] = moved(nodes[won], layers[row], rate)
        outputs[won] = [v + 2 * rate * (d - v) for v, d in zip(outputs[won], wanted[row], strict=True)]
    answers = [outputs[winner(x, nodes)] for x in layers]
    expected = [NAMES[round(3 * v[0])] if levels else sorted(NAMES)[np.argmax(v)] for v in answers]

    network = CPN(levels=levels, output_rate=0.6, max_passes=PASSES, tolerance=-1).fit(X, y)
    assert_same_nodes(network, X, layers, nodes)
    np.testing.assert_allclose(network.outputs_, outputs, atol=1e-10)
    assert network.predict(X).tolist() == expected


def test_cpn_stops_at_its_tolerance_or_when_its_weights_settle():
    easy = CPN(levels=NAMES).fit(*shapes())
    assert easy.error_ <= 0.05
    assert easy.passes_ < 5
    assert easy.score(*shapes(seed=1)) == 1
    hopeless = CPN().fit(shapes()[0], np.random.default_rng(0).permutation(shapes()[1]))
    assert hopeless.error_ > 0.05
    assert hopeless.passes_ < 100


def test_supervised_sopnn_follows_the_paper():
    X, y = shapes(noise=0.8)
    y[:8] = y[:8][::-1].copy()  # wrong labels, so that winners are repelled too
    y[24:] = None
    layers, classes = as_functions(X), sorted(NAMES)
    nodes = [np.mean([x for x, c in zip(layers, y, strict=True) if c == name], axis=0) for name in classes]
    repelled = 0
    for rate, row in presentations(24, 0.05):
        won = winner(layers[row], nodes)
        repelled += classes[won] != y[row]
        nodes[won] = moved(nodes[won], layers[row], rate if classes[won] == y[row] else -rate)

    network = SOPNN(max_passes=PASSES).fit(X, y)
    assert repelled
    assert network.supervised_
    assert_same_nodes(network, X, layers, nodes)
    assert network.transduction_.tolist() == [*y[:24], *(classes[winner(x, nodes)] for x in layers[24:])]


@pytest.mark.parametrize("n_classes", [4, "unknown"])
def test_unsupervised_sopnn_follows_the_paper_when_a_class_has_no_label(n_classes):
    X, truth = shapes()
    y = np.where(np.arange(len(X)) < 3, truth, None)
    layers = as_functions(X)
    nodes = [layers[i] for i in first_nodes(layers, 4)]
    for rate, row in presentations(len(X), 0.05):
        won = winner(layers[row], nodes)
        nodes[won] = moved(nodes[won], layers[row], rate)

    network = SOPNN(n_classes, max_passes=PASSES).fit(X, y)
    assert not network.supervised_
    assert_same_nodes(network, X, layers, nodes)
    assert network.transduction_.tolist() == [c.replace("strong", "unnamed 1") for c in truth]
    assert not network.failed_.any()


def test_a_counted_number_of_classes_that_all_have_labels_is_supervised():
    X, truth = shapes()
    network = SOPNN("unknown").fit(X, np.where(np.arange(len(X)) < 12, truth, None))
    assert network.supervised_
    assert network.transduction_.tolist() == truth.tolist()


def test_a_group_with_two_classes_is_a_failed_labelling():
    X, _ = shapes()
    y = np.array(["weak", "medium", None, None, "strong", *[None] * 27], dtype=object)
    network = SOPNN(4).fit(X, y)
    assert network.failed_.sum() == 1
    assert network.transduction_[8::4].tolist() == [None] * 6
    assert set(network.transduction_[1::4]) == {"medium"}
    assert network.predict_proba(X[8:9]).max() == 0.5


def test_sopnn_groups_layers_without_any_label():
    X, _ = shapes()
    groups = SOPNN(4).fit(X, [None] * len(X)).predict(X).reshape(-1, 4)
    assert (groups == groups[0]).all()
    assert len(set(groups[0])) == 4


def test_a_node_that_is_mostly_repelled_stays_finite():
    random = np.random.default_rng(0)
    network = SOPNN(rate=1, max_passes=3).fit(random.normal(size=(3000, 17)), random.integers(8, size=3000))
    assert np.abs(network.weights_).max() < 10


@pytest.mark.parametrize("classes", [2, 3])
def test_the_ensemble_learns_what_a_linear_model_cannot(classes):
    X, y = make_classification(
        900, 6, n_informative=4, n_classes=classes, n_clusters_per_class=4, class_sep=2, random_state=0
    )
    ensemble, linear = (TreeEnsemble(80, linear_share=share).fit(X[:600], y[:600]) for share in (0.3, 1))
    assert ensemble.score(X[600:], y[600:]) > max(0.85, linear.score(X[600:], y[600:]) + 0.1)


def test_a_chain_learns_that_classes_alternate_and_answers_each_row_alone():
    y = np.arange(1200) % 2
    own = y[:, None] + np.random.default_rng(0).normal(0, 0.7, (1200, 1))
    X = np.column_stack([own, np.roll(own, 1), np.ones(1200)])
    chain, plain = (
        TreeEnsemble(30, chained=True).fit(X[:400], y[:400]),
        TreeEnsemble(30).fit(own[:400], y[:400]),
    )
    assert chain.score(X[400:], y[400:]) > plain.score(own[400:], y[400:]) + 0.04
    np.testing.assert_allclose(chain.predict_proba(X)[::-7], chain.predict_proba(X[::-7]))
    np.testing.assert_allclose(chain.predict_proba(X * [1, 0, 0]), plain.predict_proba(own))


@pytest.mark.parametrize("learner", [CPN(), CPN(levels=NAMES), SOPNN(), SOPNN(6), TreeEnsemble(20)], ids=repr)
def test_learners_are_seeded_cloned_and_stored(learner):
    X, y = shapes(noise=0.8)
    fitted = clone(learner).fit(X, y)
    restored = type(learner).from_state(unpack(pack(fitted.state())))
    np.testing.assert_array_equal(restored.predict_proba(X), clone(learner).fit(X, y).predict_proba(X))
    np.testing.assert_allclose(fitted.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (CPN(points=12), "power of two"),
        (CPN(levels=["weak", "strong"]), "not among the levels"),
        (SOPNN(3), "from 4 to 32"),
        (SOPNN(rate=0), "rate"),
        (TreeEnsemble(depth=9), "depth"),
    ],
)
def test_bad_parameters_are_named(learner, message):
    with pytest.raises(SoftsenseError, match=message):
        learner.fit(*shapes())
