"""The benchmark still runs, and still notices a contender that does less."""

import os
import subprocess
import sys

import polars as pl

from benchmarks.speed import workloads
from benchmarks.speed.cases import CASES
from benchmarks.speed.rig import differences
from softsense.discovery import installed
from support.data import ROOT


def test_a_tiny_run_prints_its_tables():
    command = [ROOT / "tests/benchmarks/run", "backlog", "sparkplug", "python", "--quick", "--messages=200"]
    command += ["--rows=100", "--plugins", "water_cut", "--only", "softsense", "script", "broker", "influxdb"]
    done = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTHON": sys.executable}
    )
    assert done.returncode == 0, done.stderr
    for row in (
        "softsense",
        "The usual script",
        "Mosquitto alone",
        "Sparkplug B",
        "`water_cut`",
        "Backlog: CPU",
    ):
        assert f"\n| {row}" in done.stdout


def test_fewer_or_other_points_are_noticed():
    expected = workloads.one_asset(100).points
    stored = pl.DataFrame({name: list(map(str, column.tolist())) for name, column in expected.items()})
    assert not differences(stored, expected)
    assert "99 points" in differences(stored[1:], expected)[0]
    assert "carbon_low" in differences(stored.drop("carbon_low"), expected)[0]
    rounded = stored.with_columns(pl.col("oxygen").str.head(5))
    assert "oxygen differs" in differences(rounded, expected)[0]


def test_every_plugin_is_measured():
    assert CASES.keys() == installed().keys()
