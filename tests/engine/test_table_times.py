"""A table's times, in any form and order."""

import numpy as np
import pandas as pd
import pytest

import softsense
from softsense import Input, Output, Plugin
from softsense.columns import SECOND
from softsense.engine.table import TableRun

START = 1_700_000_000
MINUTES = START + 60 * np.arange(4)


class Lagged(Plugin):
    inputs = (Input("x", kind="tag", hold=600, delay=60),)
    outputs = (Output("earlier"),)

    def predict(self, rows):
        return {"earlier": rows["x"]}


@pytest.mark.parametrize(
    "times",
    [
        MINUTES,
        MINUTES.astype(np.int32),
        MINUTES * 1000,
        MINUTES * SECOND,
        MINUTES * [1, 1000, 10**6, SECOND],
        pd.Series(pd.to_datetime(MINUTES, unit="s", utc=True)).dt.tz_convert("Asia/Shanghai"),
        ["2023-11-14T22:13:20Z", "2023-11-15T06:14:20+08:00", "2023-11-14 22:15:20", "2023/11/14 22:16:20"],
    ],
)
def test_every_form_of_time_gives_the_same_lag(times):
    found = softsense.predict(Lagged, {"time": times, "x": [1, 2, 3, 4]})
    np.testing.assert_array_equal(found["earlier"], [np.nan, 1, 2, 3])


def test_a_table_that_runs_newest_first_is_not_kept_whole():
    run, rows = TableRun(Lagged()), 10_000
    for chunk in range(12):
        times = (START - chunk * rows - np.arange(rows)) * SECOND
        found = run.feed({"time": times, "x": times / SECOND})
        np.testing.assert_array_equal(found["earlier"][:-60], times[60:] / SECOND)
    assert len(run._join._earlier[None]["time"]) < 4 * rows
