"""nn_rbf against a row-by-row transcription of its paper."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softsense_plugins.learners.nn_rbf import NNRBF


def literal_network(rows, targets, width, cap=math.inf, forgetting=1.0):
    """A list of [centre, A, B]."""
    clusters = []
    for x, y in zip(rows.tolist(), targets.tolist(), strict=True):
        distances = [round(math.dist(x, centre), 9) for centre, _, _ in clusters]
        joins = clusters and min(distances) <= width
        counts = [count for _, _, count in clusters]
        for cluster in clusters:
            cluster[1] *= forgetting
            cluster[2] *= forgetting
        if joins:
            nearest = clusters[distances.index(min(distances))]
            nearest[1] += y
            nearest[2] += 1
        elif len(clusters) < cap:
            clusters.append([x, y, 1])
        else:
            clusters[counts.index(min(counts))] = [x, y, 1]
    return clusters


def literal_estimate(clusters, x, width):
    squares = [math.dist(x, centre) ** 2 for centre, _, _ in clusters]
    least = min(squares)
    g = [math.exp(-(square - least) / width**2) for square in squares]
    return sum(a * gi for (_, a, _), gi in zip(clusters, g, strict=True)) / sum(
        b * gi for (_, _, b), gi in zip(clusters, g, strict=True)
    )


def unit_rows(seed, size, inputs=2, grid=None):
    """Rows whose first two span the unit cube, so that scaling changes nothing."""
    random = np.random.default_rng(seed)
    rows = random.random((size, inputs))
    if grid:
        rows = np.round(rows / grid) * grid
    rows[0], rows[1] = 0, 1
    return rows, np.sin(4 * rows[:, 0]) + rows[:, -1] + random.normal(0, 0.1, size)


@settings(max_examples=80)
@given(
    seed=st.integers(0, 1000),
    width=st.sampled_from([0.05, 0.1, 0.3]),
    grid=st.sampled_from([None, 0.05]),
    cap=st.sampled_from([1, 7, 40, 2000]),
    forgetting=st.sampled_from([1.0, 0.97, 0.3]),
    block=st.sampled_from([1, 7, 100, 1000]),
)
def test_any_blocks_equal_the_paper_row_by_row(seed, width, grid, cap, forgetting, block):
    rows, targets = unit_rows(seed, 400, grid=grid)
    network = NNRBF(width=width, max_centres=cap, forgetting=forgetting, warm_up=2)
    for start in range(0, len(rows), block):
        network.partial_fit(rows[start : start + block], targets[start : start + block])
    clusters = literal_network(rows, targets, width, cap, forgetting)
    asked = np.random.default_rng(1).uniform(-0.5, 1.5, (20, 2))
    assert network.n_centres_.tolist() == [len(clusters)]
    assert network.predict(asked) == pytest.approx([literal_estimate(clusters, x, width) for x in asked])


@pytest.mark.parametrize("grid", [None, 0.1])
@pytest.mark.parametrize("by_group", [False, True])
def test_the_error_curve_equals_retraining_without_each_row_or_group(by_group, grid):
    rows, targets = unit_rows(3, 60, grid=grid)
    groups = np.random.default_rng(4).integers(0, 7, 60) if by_group else np.arange(60)
    widths = [0.02, 0.1, 0.2, 0.5, 2.0]
    curve = NNRBF(widths=widths).fit(rows, targets, groups if by_group else None).width_errors_
    for place, width in enumerate(widths):
        errors = np.array(
            [
                literal_estimate(literal_network(rows[groups != g], targets[groups != g], width), x, width)
                - y
                for x, y, g in zip(rows, targets, groups, strict=True)
            ]
        )
        assert curve["mae"][place, 0] == pytest.approx(np.abs(errors).mean())
        assert curve["mse"][place, 0] == pytest.approx((errors**2).mean())


def test_each_output_gets_its_own_width():
    random = np.random.default_rng(0)
    rows = random.random((400, 1))
    targets = np.column_stack([np.sin(30 * rows[:, 0]), rows[:, 0] + random.normal(0, 1, 400)])
    both = NNRBF().fit(rows, targets)
    assert both.widths_[0] < both.widths_[1] / 3
    for output, width in enumerate(both.widths_):
        alone = NNRBF(width=width).fit(rows, targets[:, output])
        assert both.predict(rows)[:, output] == pytest.approx(alone.predict(rows))


def test_leaving_out_a_core_exposes_what_leaving_out_a_row_hides():
    random = np.random.default_rng(0)
    cores = np.repeat(np.arange(20), 8)
    rows = random.random((20, 2))[cores] + random.normal(0, 0.002, (160, 2))
    targets = random.normal(size=20)[cores]
    assert NNRBF().fit(rows, targets).width_errors_["mae"].min() < 0.01
    assert NNRBF().fit(rows, targets, cores).width_errors_["mae"].min() > 0.4


def test_the_search_takes_no_width_that_would_lose_early_rows_to_the_cap():
    rows = np.linspace(0, 1, 500)[:, None]
    network = NNRBF(max_centres=20).fit(rows, rows[:, 0])
    assert np.abs(network.predict(rows) - rows[:, 0]).max() < 0.1


def test_centres_forgotten_long_ago_still_answer():
    network = NNRBF(width=0.01, forgetting=0.5, warm_up=2).fit([[0.0], [1.0]], [3.0, 5.0])
    network.partial_fit(np.ones((5000, 1)), np.full(5000, 6.0))
    assert network.predict([[0.0], [1.0], [1e6]]) == pytest.approx([3, 6, 6])
