"""Whole columns of the CSV writer, whose quick paths must not change a cell."""

import csv
import io
from datetime import UTC, datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from softsense.adapters.files.write_csv import csv_bytes
from softsense.columns import NO_TIME

SECONDS = st.integers(0, 4 * 10**9)
FRACTIONS = {0: "", 500_000_000: ".5", 7: ".000000007"}


def written(name, column):
    text = csv_bytes({name: column, "x": np.zeros(len(column))}).decode()
    return [row[name] for row in csv.DictReader(io.StringIO(text, newline=""))]


@given(st.lists(st.none() | st.tuples(SECONDS, st.sampled_from(list(FRACTIONS))), min_size=1, max_size=4))
def test_times_are_iso_8601_in_utc(moments):
    times = np.array([m[0] * 10**9 + m[1] if m else NO_TIME for m in moments], dtype=np.int64)
    assert written("time", times) == [
        f"{datetime.fromtimestamp(m[0], UTC):%Y-%m-%dT%H:%M:%S}{FRACTIONS[m[1]]}Z" if m else ""
        for m in moments
    ]


def test_one_odd_cell_among_plain_ones_is_still_text():
    odd = {
        None: "",
        "-x": "'-x",
        " -x": "' -x",
        "＝A1": "'＝A1",
        "a;@b": "a;'@b",
        'a,"b"': 'a,"b"',
        "-1": "-1",
    }
    for cell, safe in odd.items():
        assert written("asset", np.array(["unit-1", cell, "b"], dtype=object)) == ["unit-1", safe, "b"]
