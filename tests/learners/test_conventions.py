"""What every learner promises."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from softsense.discovery import installed
from softsense.errors import SoftsenseError
from softsense.packing import pack, unpack
from softsense_plugins.learners.bp import BPClassifier, BPRegressor
from softsense_plugins.learners.immune_rbf import ImmuneRBF
from softsense_plugins.learners.nn_rbf import NNRBF
from softsense_plugins.learners.rbf import RBF

REGRESSORS = [entry.load() for entry in installed("softsense.learners").values()]
every_regressor = pytest.mark.parametrize("kind", REGRESSORS)
every_learner = pytest.mark.parametrize("kind", [*REGRESSORS, BPClassifier])
every_online_learner = pytest.mark.parametrize("kind", [NNRBF, RBF])

X = np.random.default_rng(0).random((300, 2))
Y = np.sin(4 * X[:, 0]) + X[:, 1]


def truth(kind):
    return np.where(Y > 1, "high", "low") if kind is BPClassifier else Y


def numbers(learner, rows):
    return learner.predict_proba(rows) if is_classifier(learner) else learner.predict(rows)


@every_learner
def test_it_works_in_a_pipeline_and_in_cross_validation(kind):
    assert is_classifier(kind()) == (kind is BPClassifier)
    assert cross_val_score(make_pipeline(StandardScaler(), kind()), X, truth(kind), cv=KFold(2)).min() > 0.9


def test_it_works_in_a_grid_search():
    assert repr(GridSearchCV(NNRBF(), {"width": [5.0, 0.1]}).fit(X, Y).best_estimator_) == "NNRBF(width=0.1)"


@every_learner
def test_a_clone_and_a_stored_copy_answer_alike_in_any_batches(kind):
    learner = kind().fit(X, truth(kind))
    whole = numbers(learner, X)
    assert np.array_equal(numbers(clone(learner).fit(X, truth(kind)), X), whole)
    stored = kind.from_state(unpack(pack(learner.state())))
    assert np.concatenate([numbers(stored, row[None]) for row in X]) == pytest.approx(whole, rel=0, abs=1e-10)
    assert stored.predict(X).tolist() == learner.predict(X).tolist()
    assert len(learner.predict(X[:0])) == 0


@every_regressor
def test_a_table_large_enough_for_two_threads_answers_as_its_pieces(kind):
    learner, rows = kind().fit(X, Y), np.random.default_rng(1).random((20_001, 2))
    pieces = np.concatenate([learner.predict(piece) for piece in np.array_split(rows, 9)])
    assert learner.predict(rows) == pytest.approx(pieces, rel=0, abs=1e-10)


@every_regressor
def test_units_do_not_matter(kind):
    other = X * [1e6, 1e-4] + [3e7, -5]
    found = kind().fit(other, 1000 * Y + 5e4).predict(other)
    assert (found - 5e4) / 1000 == pytest.approx(kind().fit(X, Y).predict(X), abs=0.01)


@every_regressor
def test_estimates_are_shaped_like_y(kind):
    for y in Y, Y[:, None], np.column_stack([Y, -Y]):
        assert kind().fit(X[:30], y[:30]).predict(X).shape == y.shape


@every_regressor
@pytest.mark.filterwarnings("error")
def test_constant_repeated_and_few_rows_give_sound_numbers(kind):
    assert kind().fit(np.full((20, 2), 0.1), np.full(20, 0.7)).predict([[0.1, 0.1]]) == pytest.approx(
        0.7, abs=0.01
    )
    padded = np.column_stack([X, X[:, 0], np.full(300, 0.1)])
    assert kind().fit(padded, Y).score(padded + 1e-9, Y) > 0.95
    assert np.isfinite(kind().fit(X[:2], Y[:2], groups=["a", "a"]).predict(X * 1e4)).all()


@every_regressor
def test_a_blank_input_blanks_only_its_row(kind):
    found = kind().fit(X[:50], Y[:50]).predict([[0.5, np.nan], [0.5, 0.5]])
    assert np.isnan(found).tolist() == [True, False]


@every_online_learner
def test_a_stream_gives_one_result_however_it_is_cut_or_interrupted(kind):
    rows = X + np.linspace(0, 5, 300)[:, None]
    for end in 37, 300:
        whole = kind(max_centres=25, forgetting=0.99, warm_up=50).partial_fit(rows[:end], Y[:end])
        for block in 1, 7:
            learner = clone(whole)
            for start in range(0, end, block):
                cut = slice(start, min(start + block, end))
                learner = kind.from_state(unpack(pack(learner.partial_fit(rows[cut], Y[cut]).state())))
            assert learner.predict(rows) == pytest.approx(whole.predict(rows), abs=1e-7)


@every_online_learner
def test_forgetting_follows_a_change_and_state_stays_bounded(kind):
    keeping, forgetful = kind().fit(X, Y), kind(forgetting=0.98).fit(X, Y)
    size = len(pack(forgetful.state()))
    for learner in keeping, forgetful:
        learner.partial_fit(X, Y + 2)
    assert (keeping.predict(X) - Y).mean() == pytest.approx(1, abs=0.1)
    assert (forgetful.predict(X) - Y).mean() == pytest.approx(2, abs=0.1)
    assert len(pack(forgetful.partial_fit(np.tile(X, (20, 1)), np.tile(Y, 20)).state())) == size


@every_online_learner
def test_a_refused_row_leaves_the_learner_as_it_was(kind):
    learner = kind().fit(X[:40], Y[:40])
    before = pack(learner.state())
    for x, y in ([[1, np.inf]], [1]), ([[1, 2, 3]], [1]), ([[1, 2]], [[1, 2]]):
        with pytest.raises(SoftsenseError):
            learner.partial_fit(x, y)
    assert pack(learner.state()) == before


@every_learner
def test_a_frame_with_its_columns_in_another_order_is_refused(kind):
    frame = pd.DataFrame(X[:40], columns=["ash", "moisture"])
    learner = kind.from_state(unpack(pack(kind().fit(frame, truth(kind)[:40]).state())))
    assert np.array_equal(numbers(learner, frame), numbers(learner, X[:40]))
    with pytest.raises(SoftsenseError, match="in that order"):
        learner.predict(frame[["moisture", "ash"]])


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda: RBF().predict(X), "Call fit first"),
        (lambda: RBF().fit(X[:, 0], Y), "must be a table"),
        (lambda: RBF().fit(X[:0], Y[:0]), "at least one row"),
        (lambda: RBF().fit(X, Y[:5]), "300 rows and y has 5"),
        (lambda: RBF().fit(X[:2], [1, np.nan]), r"y\[1, 0\] is nan"),
        (lambda: RBF().fit([["a"]], [1]), "numbers only"),
        (lambda: RBF().fit(X, Y, groups=[1]), "each of the 300 rows"),
        (lambda: RBF().fit(X[:9], Y[:9]).predict([[1, 2, 3]]), "2 inputs a row"),
        (lambda: RBF().set_params(widht=1), "Did you mean 'width'"),
        (lambda: RBF(forgetting=1.5).fit(X, Y), "forgetting must be"),
        (lambda: RBF(ridge=0).fit(X, Y), "ridge must be"),
        (lambda: NNRBF(width=-1).fit(X, Y), "width must be above 0"),
        (lambda: NNRBF(width=[1, 2]).fit(X, Y), "one for each"),
        (lambda: NNRBF(search_rows=10**6).fit(X, Y), "search_rows must be"),
        (lambda: ImmuneRBF("cubic").fit(X, Y), "thin_plate"),
        (lambda: BPRegressor(0).fit(X, Y), "hidden must be"),
        (lambda: BPRegressor(solver="adam").fit(X, Y), "'descent' or 'lbfgs'"),
        (lambda: BPClassifier().fit(X[:2], ["oil", "oil"]), "fewer than two classes"),
        (lambda: BPClassifier().fit(X[:3], ["oil", "gas", None]), "without a class"),
        (lambda: BPClassifier().fit(X[:2], ["oil", "gas"]).predict([[1, np.nan]]), "is nan"),
        (lambda: RBF.from_state({}), "damaged"),
        (lambda: RBF.from_state(RBF().state() | {"version": 2}), "Upgrade softsense"),
        (lambda: RBF.from_state(RBF().state() | {"learnt": {"n_features_in_": 2}}), "damaged"),
    ],
)
def test_bad_input_is_named(attempt, words):
    with pytest.raises(SoftsenseError, match=words):
        attempt()


def test_predicting_imports_neither_scipy_nor_sklearn():
    stored = [
        (kind.__module__, kind().fit(X[:20], truth(kind)[:20]).state())
        for kind in (*REGRESSORS, BPClassifier)
    ]
    script = (
        "import importlib, sys; from softsense.packing import unpack\n"
        "for module, state in unpack(sys.stdin.buffer.read()):\n"
        "    getattr(importlib.import_module(module), state['learner']).from_state(state).predict([[0, 1]])\n"
        "print(sorted({'scipy', 'sklearn'} & set(sys.modules)))"
    )
    run = subprocess.run([sys.executable, "-c", script], input=pack(stored), capture_output=True, check=True)
    assert run.stdout.strip() == b"[]"
