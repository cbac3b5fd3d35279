import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import softsense
from softsense import SoftsenseError
from softsense.columns import SECOND
from softsense.engine.table import TableRun
from softsense.learning.baselines import Linear
from softsense_plugins import soft_sensor
from softsense_plugins.soft_sensor import SoftSensor
from support.command import softsense as command
from support.data import data_file


def test_it_learns_a_lagged_input_from_nothing():
    flow = np.random.default_rng(0).normal(size=400)
    truth = 50 + 2 * np.roll(flow, 5)
    labels = np.where(np.arange(400) % 10 == 9, truth, np.nan)
    sensor = SoftSensor(target="grade", inputs=["flow", {"signal": "flow", "lag": "5m"}])
    flow[-1] = 30
    found = TableRun(sensor, learn=True).feed(
        {"time": np.arange(400) * 60 * SECOND, "flow": flow, "grade": labels}
    )
    assert set(found["quality"][5:50]) == {"waiting for laboratory values"}
    assert np.isnan(found["grade"][:50]).all()
    assert np.abs(found["grade"] - truth)[300:-1].max() < 0.15
    assert found["quality"][-2:].tolist() == ["good", "extrapolated"]


def test_a_named_learner_finds_a_curve_that_the_linear_one_cannot():
    x = np.random.default_rng(0).uniform(0, 6, 120)
    y = 10 + np.sin(x) + np.random.default_rng(1).normal(0, 0.05, 120)
    errors = {}
    for learner in ("linear", "rbf"):
        found = TableRun(SoftSensor(target="y", inputs=["x"], learner=learner), learn=True).feed(
            {"x": x, "y": y}
        )
        errors[learner] = np.abs(found["y"] - y)[60:].mean()
        assert ((found["y_low"] <= y) & (y <= found["y_high"]))[60:].mean() > 0.8
    assert errors["rbf"] < 0.08 < 0.3 < errors["linear"]


def test_the_documented_example_beats_holding_the_last_value(tmp_path, monkeypatch):
    readme = Path(soft_sensor.__file__).with_name("README.md").read_text()
    monkeypatch.setenv("SOFTSENSE_DATA", str(data_file("coal/boiler_tags.csv").parents[1]))
    monkeypatch.chdir(tmp_path)
    example = {}
    exec(re.search(r"```python\n(.*?)```", readme, re.S)[1], example)
    assert example["sensor_error"] < 0.8 * example["hold_error"]


def test_a_model_file_brings_its_lags_with_it(tmp_path):
    flow = np.random.default_rng(0).normal(size=100)
    table = {"time": 1_800_000_000 + 60 * np.arange(100), "flow": flow, "grade": 50 + 2 * np.roll(flow, 2)}
    pl.DataFrame(table).write_csv(tmp_path / "t.csv")
    lagged = 'inputs=[{signal = "flow", lag = "2m"}]'
    arguments = ("--set", "target=grade", "--set", lagged, "--set", "learner=linear", "-o", "m.json")
    command("train", "soft_sensor", "t.csv", *arguments, cwd=tmp_path)
    found = softsense.predict("soft_sensor", table, model=tmp_path / "m.json")
    assert found["grade"][2:] == pytest.approx(table["grade"][2:], abs=0.1)


def test_a_clean_line_is_not_shrunk(tmp_path):
    p = np.arange(60.0)
    t = 3 * p + np.random.default_rng(0).normal(0, 0.01, 60)
    pl.DataFrame({"p": p, "t": t}).write_csv(tmp_path / "t.csv")
    arguments = ("--set", "target=t", "--learner", "linear", "-o", "m.json")
    command("train", "soft_sensor", "t.csv", *arguments, cwd=tmp_path)
    found = softsense.predict("soft_sensor", {"p": [10, 55]}, model=tmp_path / "m.json")
    assert found["t"] == pytest.approx([30, 165], abs=0.01)


def test_the_linear_learner_still_shrinks_what_is_noise():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(1024, 20)), random.normal(size=(24, 1))
    assert Linear().fit(x[:24], y).predict(x[24:]).std() < 0.5


@pytest.mark.parametrize("learner", ["linear", "rbf"])
def test_it_keeps_the_contract(learner):
    softsense.check_plugin(SoftSensor(target="y", inputs=["a", "b"], learner=learner))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"inputs": ["Y"]}, "also an input"),
        ({"inputs": ["a", "a"]}, "listed twice"),
        ({"inputs": ["time"]}, "is no signal"),
        ({"inputs": ["a"], "valid": [5, 1]}, "lower limit first"),
        ({"inputs": ["a"], "learner": "rfb"}, "Did you mean 'rbf'"),
        ({}, "'inputs' is required"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SoftsenseError, match=message):
        softsense.predict("soft_sensor", {"a": [1]}, target="y", **settings)
