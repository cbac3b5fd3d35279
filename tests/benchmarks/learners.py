"""The learners' speed in CPU time, beside River's nearest-neighbour regressor. The rows are synthetic.

Needs the `benchmark` extra. Run it as `OPENBLAS_NUM_THREADS=1 python tests/benchmarks/learners.py`.
Given the path of us_coals.csv, it measures their errors on unseen counties instead.
"""

import sys
import time

import numpy as np
import polars as pl
from river.neighbors import KNNRegressor, LazySearch
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import GroupKFold
from sklearn.multioutput import MultiOutputRegressor

from softsense.discovery import installed
from softsense_plugins.learners.nn_rbf import NNRBF

ROWS, BLOCK, INPUTS = 100_000, 1000, 4
RIVER_ROWS = 5000
"""Five times its window of 1,000 rows."""


def seconds(job, *arguments):
    """The median of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        job(*arguments)
        times.append(time.process_time() - start)
    return sorted(times)[1]


def learn_in_blocks(width, x, y):
    network = NNRBF(width=width)
    for start in range(0, len(x), BLOCK):
        network.partial_fit(x[start : start + BLOCK], y[start : start + BLOCK])
    return network


def learn_in_river(model, rows, y):
    for row, target in zip(rows, y, strict=True):
        model.learn_one(row, target)


def compare_with_river(x, y):
    rows = [dict(enumerate(row)) for row in x[:RIVER_ROWS].tolist()]
    river = len(rows) / seconds(lambda: learn_in_river(KNNRegressor(), rows, y[:RIVER_ROWS].tolist()))
    print(f"River KNNRegressor, defaults: {river:,.0f} rows/s")
    lazy = len(rows) / seconds(
        lambda: learn_in_river(KNNRegressor(engine=LazySearch()), rows, y[:RIVER_ROWS].tolist())
    )
    print(f"River KNNRegressor, LazySearch (only stores its last 50 rows): {lazy:,.0f} rows/s")
    for width in None, 0.3, 0.15, 0.05:
        network = learn_in_blocks(width, x, y)
        rate = len(x) / seconds(learn_in_blocks, width, x, y)
        print(
            f"nn_rbf, width {network.widths_[0]:.3f}{'' if width else ' (search included)'}, "
            f"{network.n_centres_[0]} centres: {rate:,.0f} rows/s, {rate / river:.0f} times River's defaults"
        )


def time_each_learner(x, y):
    for name, entry in installed("softsense.learners").items():
        learner = entry.load()()
        fit = seconds(learner.fit, x[:7540], y[:7540])
        many = seconds(learner.predict, x) / len(x)
        one = seconds(list_of_answers, learner, x[:1000]) / 1000
        print(
            f"{name}: fits 7,540 rows in {fit:.2f} s; {many * 1e6:.2f} µs a row; one row {one * 1e6:.0f} µs"
        )


def list_of_answers(learner, x):
    return [learner.predict(row[None]) for row in x]


def errors_on_coal(path):
    coal = pl.read_csv(path)
    share = (1 - (coal["moisture"] + coal["ash"]).to_numpy() / 100)[:, None]
    daf = coal["volatile_matter", "sulfur", "gross_cv"].to_numpy() / share
    x = np.column_stack([np.log(coal["moisture"].to_numpy()), coal["ash"], daf])
    y, counties = (
        coal["carbon", "hydrogen", "nitrogen", "oxygen"].to_numpy() / share,
        coal["county"].to_numpy(),
    )
    learners = {name: entry.load()() for name, entry in installed("softsense.learners").items()}
    boosting = MultiOutputRegressor(HistGradientBoostingRegressor(learning_rate=0.05, random_state=0))
    for name, learner in (learners | {"gradient boosting": boosting}).items():
        cells = []
        for inputs in x[:, :3], x:
            found = np.empty_like(y)
            for fitted, held in GroupKFold(5).split(x, groups=counties):
                groups = {} if learner is boosting else {"groups": counties[fitted]}
                found[held] = learner.fit(inputs[fitted], y[fitted], **groups).predict(inputs[held])
            cells.append(" / ".join(f"{error:.2f}" for error in (np.abs(found - y) * share).mean(axis=0)))
        print(f"| {name} | {' | '.join(cells)} |")


def speed():
    random = np.random.default_rng(0)
    x = random.random((ROWS, INPUTS))
    y = np.sin(4 * x[:, 0]) + x[:, 1] * x[:, 2] + random.normal(0, 0.1, ROWS)
    compare_with_river(x, y)
    search = seconds(NNRBF(widths=np.geomspace(0.01, 1, 30)).fit, x[:1000], y[:1000])
    print(f"Leave-one-out search, 1,000 rows by 30 widths: {search:.2f} s")
    time_each_learner(x, y)


if __name__ == "__main__":
    if sys.argv[1:]:
        errors_on_coal(sys.argv[1])
    else:
        speed()
