"""The local history, and the latest rows and trails that are read from it."""

import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softsense.adapters.store.history import History
from softsense.adapters.store.state import Commit, Store
from softsense.columns import SECOND, concatenate
from softsense.records import Result
from softsense.web import trails
from softsense.web.latest import Latest
from softsense.web.trails import Trails


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def write(store, rows, measurement="m", **more):
    assets, times, values = zip(*rows, strict=True)
    columns = {"asset": np.array(assets, object), "time": np.array(times), "x": np.array(values, float)}
    columns |= {name: np.array([text] * len(rows), object) for name, text in more.items()}
    store.commit(Commit(results=[Result(measurement, columns)]))


def listed(table):
    return list(zip(*(table[name].tolist() for name in ("asset", "time", "x")), strict=True)) if table else []


def latest_of(latest, name="m"):
    return sorted(listed(latest.tables({name}).get(name)))


def exported(store, asset=None):
    chunks = list(History(store).export("m", store.last("results"), asset))
    return concatenate(chunks) if chunks else {}


@settings(max_examples=30)
@given(
    st.lists(
        st.tuples(
            st.lists(st.tuples(st.sampled_from(["a", "ab", "b"]), st.integers(1, 6)), min_size=1, max_size=6),
            st.booleans(),
        ),
        max_size=8,
    )
)
def test_every_reader_agrees_with_a_dict_of_the_final_rows(tmp_path_factory, batches):
    store = Store(tmp_path_factory.mktemp("state"))
    latest, kept, final, value = Latest(store), Trails(store), {}, 0
    for keys, look in batches:
        parts = {"m": [], "m_revised": []}
        for key in keys:
            value += 1
            parts["m_revised" if key in final else "m"].append((*key, value))
            final[key] = value
        # Within one commit, revisions may be stored before the rows that they revise.
        if parts["m_revised"]:
            write(store, parts["m_revised"], "m_revised", revision="1")
        if parts["m"]:
            write(store, parts["m"])
        if look:
            latest_of(latest), kept.of("m", "a")
    rows = sorted((*key, value) for key, value in final.items())
    assert latest_of(latest) == sorted({row[0]: row for row in rows}.values())
    assert listed(kept.of("m", "a").rows) == [row for row in rows if row[0] == "a"]
    assert sorted(listed(exported(store))) == rows
    assert sorted(listed(exported(store, "a"))) == [row for row in rows if row[0] == "a"]


def test_a_quiet_assets_latest_row_outlives_its_history_and_a_restart(store):
    write(store, [("quiet", 1, 1), ("busy", 1, 2)])
    before = Latest(store)
    latest_of(before)
    before.save()
    store.trim(0, store.last("results"))
    write(store, [("busy", 2, 3)])
    assert listed(exported(store)) == [("busy", 2, 3)]
    assert latest_of(Latest(store)) == [("busy", 2, 3), ("quiet", 1, 1)]


def test_a_model_that_is_configured_again_gets_its_rows_back(store):
    latest = Latest(store)
    write(store, [("a", 1, 1)])
    assert latest_of(latest, "other") == []
    assert latest_of(latest) == [("a", 1, 1)]


def test_a_stamp_from_a_wrong_clock_does_not_hide_later_rows(store):
    latest = Latest(store)
    write(store, [("a", time.time_ns() + 86400 * SECOND, 1)])
    assert latest_of(latest)[0][2] == 1
    write(store, [("a", time.time_ns(), 2)])
    assert latest_of(latest)[0][2] == 2


def test_model_health_is_kept_for_each_output_as_last_written(store):
    write(store, [("a", 5, 1)], "model_health", model="m", output="carbon")
    write(store, [("a", 5, 2)], "model_health", model="m", output="oxygen")
    write(store, [("a", 3, 3)], "model_health", model="m", output="carbon")
    assert latest_of(Latest(store), "model_health") == [("a", 3, 3), ("a", 5, 2)]
    assert [x for *_, x in listed(Trails(store).of("model_health", "a").rows)] == [3, 1, 2]


def test_a_trail_moves_on_and_changes_its_version_only_for_its_asset(store):
    kept = Trails(store)
    write(store, [("a", 10, 1), ("a", 20, 2)])
    first = kept.of("m", "a", until=20, span=15)
    write(store, [("b", 25, 9)])
    assert kept.of("m", "a", until=20, span=15).version == first.version
    write(store, [("a", 30, 3)])
    moved = kept.of("m", "a", until=30, span=15)
    assert (listed(moved.rows), moved.version > first.version) == ([("a", 20, 2), ("a", 30, 3)], True)


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_BLOCKS"])
def test_a_trail_that_is_too_long_keeps_its_end_and_says_so(store, monkeypatch, limit):
    monkeypatch.setattr(trails, limit, 3)
    for second in range(1, 7):
        write(store, [("a", second, second)])
    trail = Trails(store).of("m", "a")
    assert (trail.rows["time"].tolist(), trail.cut_at) == ([4, 5, 6], 4)


def test_an_export_has_every_column_across_pages_of_blocks(store):
    for second in range(1, 301):
        write(store, [("a", second, second)], **({"sample": "S"} if second == 300 else {}))
    chunks = list(History(store).export("m", store.last("results")))
    assert len(chunks) > 1 and all(list(chunk) == ["asset", "time", "x", "sample"] for chunk in chunks)
    assert concatenate(chunks)["sample"].tolist() == [None] * 299 + ["S"]
    assert Trails(store).of("m", "a").rows["x"].tolist() == list(range(1, 301))


def test_a_damaged_block_costs_only_its_own_rows(store):
    write(store, [("a", 1, 1)])
    write(store, [("a", 2, 2)])
    with store.database.transaction() as connection:
        connection.execute("UPDATE results SET data = substr(data, 1, 30) WHERE id = 2")
    assert latest_of(Latest(store)) == listed(Trails(store).of("m", "a").rows) == [("a", 1, 1)]
    assert listed(exported(store)) == [("a", 1, 1)]
