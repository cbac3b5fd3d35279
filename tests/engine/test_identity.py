"""Repeats, corrections, parts and time stamps."""

from softsense.discovery import create_plugin
from support.agent import WELL_SETTINGS
from support.engine import T0, Bench, S, reading
from support.plugins import Coal, Echo, Log


def test_the_same_row_again_changes_nothing_and_new_values_are_revisions():
    bench = Bench(m=Echo()).feed(*(reading(0, x=x) for x in (1, 1, 2, 2, 3)))
    assert bench.column("m", "y", "time") == [(1, T0)]
    assert bench.column("m_revised", "y", "revision", "time") == [(2, "1", T0), (3, "2", T0)]


def test_identical_messages_without_identity_are_two_readings():
    assert Bench(m=Echo()).feed(reading(x=1), reading(x=1)).column("m", "time") == [T0, T0 + 1]


def test_two_samples_of_one_time_are_a_nanosecond_apart_and_keep_their_stamps():
    rows = [reading(0, sample="A", x=1), reading(0, sample="B", x=2), reading(sample="B", x=3)]
    bench = Bench(m=Echo()).feed(*rows)
    assert bench.column("m", "sample", "time") == [("A", T0), ("B", T0 + 1)]
    assert bench.column("m_revised", "sample", "time", "y") == [("B", T0 + 1, 3)]


def test_a_new_analysis_inherits_nothing():
    bench = Bench(m=Coal()).feed(
        reading(0, moisture=10, ash=20, sulfur=3), reading(1, moisture=11, ash=21), reading(2, moisture=12)
    )
    assert bench.settle().column("m", "s", "quality") == [(3, "good"), (None, "good"), (None, "missing ash")]


def test_a_sample_sent_one_value_a_message_is_one_row():
    parts = [reading(t, **{name: t + 5}) for t in range(3) for name in ("ash", "moisture", "sulfur")]
    bench = Bench(m=Coal()).feed(*parts[:3]).settle().feed(*parts[3:])
    assert bench.column("m", "m", "a", "s") == [(5, 5, 5), (6, 6, 6), (7, 7, 7)]
    assert not bench.points["m_revised"]


def test_parts_without_id_or_time_never_join():
    bench = Bench(m=Coal()).feed(reading(moisture=10), reading(ash=20)).settle()
    assert bench.column("m", "quality") == ["missing ash", "missing moisture"]


def test_a_late_part_gives_the_first_value_and_a_later_one_revises_it():
    bench = Bench(m=Coal()).feed(reading(0, sample="A", moisture=10)).settle()
    bench.feed(reading(sample="A", ash=20), reading(0, sulfur=1))
    assert bench.column("m", "quality", "time") == [("missing ash", T0), ("good", T0 + 1)]
    assert bench.column("m_revised", "a", "s") == [(20, 1)]


def test_an_impossible_or_null_input_says_so():
    rows = [
        reading(0, moisture=10, ash=-1),
        reading(1, moisture=None, ash=5),
        reading(2, moisture=9, ash=5, sulfur=99),
    ]
    bench = Bench(m=Coal()).feed(*rows)
    assert bench.column("m", "quality", "a", "s") == [
        ("impossible ash", None, None),
        ("missing moisture", None, None),
        ("good", 5, None),
    ]


def test_a_block_of_depths_gets_distinct_stamps_and_passes_are_distinct_rows():
    rows = [reading(0, depth=d, log_pass=p, resistivity=2, porosity=0.2) for p in "12" for d in (100, 100.5)]
    bench = Bench(m=Log()).feed(*rows, *rows).settle()
    assert bench.column("m", "pass", "depth", "time") == [
        ("1", 100, T0), ("1", 100.5, T0 + 1), ("2", 100, T0 + 2), ("2", 100.5, T0 + 3),
    ]  # fmt: skip
    assert not bench.points["m_revised"]


def test_curves_on_separate_topics_join_only_at_the_same_depth():
    bench = Bench(m=Log())
    bench.feed(*(reading(depth=d, resistivity=d) for d in (1, 2, 3)))
    bench.feed(*(reading(depth=d, porosity=d / 10) for d in (1, 3))).settle()
    assert bench.column("m", "depth", "r", "p", "quality") == [
        (1, 1, 0.1, "good"), (2, None, None, "missing porosity"), (3, 3, 0.3, "good"),
    ]  # fmt: skip


def test_a_sensor_that_trails_by_minutes_is_waited_for_once_it_is_known():
    bench = Bench(m=Log()).feed(reading(depth=1, resistivity=1), elapsed=60)
    bench.feed(reading(depth=1, porosity=0.1), reading(depth=2, resistivity=2), elapsed=120)
    bench.feed(reading(depth=2, porosity=0.2), reading(depth=1, porosity=0.15))
    assert bench.column("m", "depth", "p") == [(1, None), (1, 0.1), (2, 0.2)]
    assert bench.column("m_revised", "time", "p") == [(bench.column("m", "time")[1], 0.15)]


def test_a_flood_from_one_asset_does_not_push_out_anothers_samples():
    bench = Bench(memory=200_000, m=Echo()).feed(reading(0, asset="lab", x=1))
    bench.feed(*(reading(t, x=t) for t in range(20_000)))
    assert bench.engine.ledger.desk.size <= 200_000
    bench.feed(reading(0, asset="lab", x=2), reading(19_999, x=0))
    assert bench.column("m_revised", "asset", "time") == [("lab", T0), ("a", T0 + 19_999 * S)]


def test_an_asset_past_the_limit_is_refused_and_the_others_go_on():
    bench = Bench(max_assets=2, m=Echo()).feed(*(reading(0, asset=a, x=1) for a in "abc"), reading(1, x=2))
    assert bench.column("m", "asset") == ["a", "b", "a"]
    assert "limit of 2 assets" in bench.refused[0][1]


def test_a_log_of_one_time_never_reuses_a_stamp_that_it_has_forgotten():
    bench = Bench(memory=100_000, m=Log())
    for start in range(0, 3000, 100):
        bench.feed(
            *(reading(0, depth=d, resistivity=1, porosity=0.1) for d in range(start, start + 100)), elapsed=2
        )
    assert bench.column("m", "time") == list(range(T0, T0 + 3000))


def test_a_blank_that_is_filled_in_gives_the_first_value_once():
    bench = Bench(m=Echo()).feed(*(reading(0, x=x) for x in (None, 1, None, 2)))
    assert bench.column("m", "y", "time") == [(None, T0), (1, T0 + 1)]
    assert bench.column("m_revised", "y", "time") == [(None, T0 + 1), (2, T0 + 1)]


def test_zones_are_cut_again_when_their_depths_are_corrected():
    def log(wet):
        return [reading(0, depth=n / 2, porosity=0.2, resistivity=0.3 if n in wet else 30) for n in range(60)]

    def zones(bench):
        latest = {p["time"]: p for p in bench.points["m_zones"] + bench.points["m_zones_revised"]}
        return sorted(
            (p["top"], p["bottom"], p["zone"]) for p in latest.values() if p["quality"] != "superseded"
        )

    corrected, right = (Bench(m=create_plugin("water_cut", WELL_SETTINGS)) for _ in range(2))
    corrected.feed(*log(range(10, 30))).settle().restart().feed(*log(range(40, 60))).settle()
    assert zones(corrected) == zones(right.feed(*log(range(40, 60))).settle())
    assert len(zones(right)) == 2 and len(corrected.by_identity()) > len(right.by_identity())
