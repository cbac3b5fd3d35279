"""Slow inputs joined to fast ones, and models chained by name."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import softsense
from softsense.engine.crew import Assignment
from support.engine import T0, Bench, S, reading
from support.plugins import Boiler, Counter, Echo, Negative, Twice, Windows


def tags(at, temp=140, **more):
    return reading(at, flue_temp=temp, flue_o2=4, **more)


def test_tags_take_the_coal_as_of_their_own_time():
    bench = Bench(m=Boiler()).feed(
        reading(0, ash=10, sulfur=1), reading(100, ash=20), tags(-5), tags(50), tags(150)
    )
    assert bench.column("m", "a", "s", "age", "quality") == [
        (None, None, None, "missing ash"), (10, 1, 50, "good"), (20, None, 50, "good"),
    ]  # fmt: skip


def test_the_bunker_delays_a_coal():
    bench = Bench(m=Boiler(delay=3600)).feed(
        reading(-9000, ash=10), reading(0, ash=20), tags(3599), tags(3600)
    )
    assert bench.column("m", "a", "age") == [(10, 12599), (20, 3600)]


def test_a_late_analysis_revises_its_own_period_only():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), reading(25, ash=30), *map(tags, (5, 10, 20, 30)))
    bench.feed(reading(10, ash=20))
    assert bench.column("m", "a") == [10, 10, 10, 30]
    assert bench.column("m_revised", "time", "a", "revision") == [
        (T0 + 10 * S, 20, "1"),
        (T0 + 20 * S, 20, "1"),
    ]


def test_late_carbon_in_ash_revises_its_period():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), *map(tags, (5, 10, 20)), reading(8, fly_ash_carbon=3))
    assert bench.settle().column("m_revised", "time", "carbon_in_ash") == [(T0 + 10 * S, 3), (T0 + 20 * S, 3)]


def test_holds_end_by_age_and_by_null():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), tags(0))
    bench.feed(
        reading(60, flue_temp=1e2), reading(61, flue_temp=1e2), reading(62, flue_temp=1e2, flue_o2=None)
    )
    bench.settle().feed(tags(86_401), reading(90_000, ash=None), tags(90_001)).settle()
    assert bench.column("m", "quality") == [
        "good", "good", "stale flue_o2", "missing flue_o2", "stale ash", "missing ash",
    ]  # fmt: skip


def test_a_frozen_probe_gives_no_value_until_it_moves():
    bench = Bench(m=Boiler()).feed(reading(0, ash=10), *map(tags, range(0, 640, 20)), tags(640, temp=141))
    assert bench.column("m", "quality") == ["good"] * 30 + ["frozen flue_temp"] * 2 + ["good"]


@given(st.randoms())
def test_simultaneous_tags_give_one_row_in_whatever_order_they_come(random):
    bench = Bench(m=Boiler()).feed(reading(0, ash=10))
    for t in range(1, 9):
        parts = [reading(t, flue_temp=100 + t), reading(t, flue_o2=t), reading(t, fly_ash_carbon=t)]
        random.shuffle(parts)
        bench.feed(*parts, elapsed=0.4)
    assert bench.settle().column("m", "t", "o", "carbon_in_ash") == [(100 + t, t, t) for t in range(1, 9)]
    assert not bench.points["m_revised"]


def test_a_far_future_time_blinds_nothing():
    century = 100 * 365 * 86400
    bench = Bench(m=Boiler()).feed(
        reading(0, ash=10), reading(century, ash=50), tags(century, temp=400), tags(5)
    )
    assert bench.column("m", "t", "a") == [(400, 50), (140, 10)]


@given(
    st.lists(
        st.tuples(st.integers(1, 20), st.sampled_from([1.0] * 12 + [2.0, 9.0, None])), min_size=1, max_size=80
    )
)
def test_a_table_and_a_stream_agree_on_lags_means_and_frozen_probes(steps):
    seconds = np.cumsum([gap for gap, _ in steps])
    values = [value for _, value in steps]
    bench = Bench(m=Windows()).feed(*(reading(int(t), p=v) for t, v in zip(seconds, values, strict=True)))
    table = softsense.predict(Windows, {"time": T0 + seconds * S, "p": np.array(values, dtype=float)})
    assert bench.column("m", "quality") == table["quality"].tolist()
    for name in "abc":
        np.testing.assert_allclose(np.array(bench.column("m", name), dtype=float), table[name])


def test_a_lag_and_a_mean_are_what_they_say():
    rows = [reading(t, p=p) for t, p in ((0, 1), (10, 2), (20, 9), (30, 3), (45, 0))]
    assert Bench(m=Windows()).feed(*rows).column("m", "a", "b", "c")[-1] == (0, 2, 2)


def test_models_chain_by_name_and_a_measurement_wins():
    bench = Bench(second=Twice(), first=Assignment("first", Echo(), learn=False))
    bench.feed(reading(0, x=1), reading(1, x=1, y=5), reading(2, y=7))
    assert bench.column("second", "z", "predicted") == [(2, 1), (10, 0), (14, 0)]
    assert bench.column("first", "y") == [1, 1]
    assert not bench.points["model_health"]


def test_a_plugin_that_raises_costs_only_its_own_rows():
    bench = Bench(m=Echo(), other=Negative()).feed(*(reading(t, x=x) for t, x in enumerate((5, -1, 6, 7))))
    assert bench.column("m", "y") == [5, None, 6, 7]
    assert bench.column("m", "quality")[1] == "plugin error: RuntimeError: minus one"
    assert bench.column("other", "minus_x") == [-5, 1, -6, -7]
    assert bench.engine.crews.models[0].failures == 1


def test_assets_have_their_own_settings_and_models():
    bench = Bench(
        m=Assignment("m", Echo(), {"b": Echo(gain=10)}), only=Assignment("only", None, {"c": Negative()})
    ).feed(*(reading(0, asset=asset, x=2) for asset in "abc"))
    assert sorted(bench.column("m", "asset", "y")) == [("a", 2), ("b", 20), ("c", 2)]
    assert bench.column("only", "asset") == ["c"]


def test_a_label_is_learnt_once_after_its_row_by_its_own_asset():
    bench = Bench(m=Counter()).feed(
        reading(0, sample="A", x=1, total=5), reading(1, x=1), reading(1, asset="b", x=1),
        reading(0, sample="A", x=1, total=5), reading(2, x=1),
        reading(sample="A", total=6), reading(3, x=1),
        reading(sample="B", total=1), reading(4, sample="B", x=1), reading(5, x=1),
    )  # fmt: skip
    assert bench.column("m", "total") == [0, 5, 0, 5, 6, 6, 7]
