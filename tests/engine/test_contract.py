"""`check_plugin` and `softsense.predict`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import softsense
from softsense import Input, Output, SoftsenseError, check_plugin
from softsense.discovery import installed
from softsense_simulators import logging_tool, prospects
from support import plugins
from support.agent import COAL, WELL_SETTINGS
from support.command import softsense as command

SETTINGS = {
    "water_cut": WELL_SETTINGS,
    "boiler_efficiency": {"o2_basis": "wet"},
    "produced_water": {"oil_density": 0.85},
    "soft_sensor": {"target": "t", "inputs": ["p", {"signal": "q", "lag": "2m", "average": "5m"}]},
}
TRAINED = {
    "flooded_layer": (
        "layers",
        logging_tool.table(2, wells=1),
        "--set",
        f"curves={list(logging_tool.CURVES)}",
    ),
    "prospect": ("prospects", prospects.table(2, 30)),
}


@pytest.mark.parametrize("name", installed())
def test_every_installed_plugin_keeps_the_contract(name, tmp_path):
    if name not in TRAINED:
        check_plugin(name, **SETTINGS.get(name, {}))
        return
    table, rows, *options = TRAINED[name]
    command("simulate", table, "-o", tmp_path / "rows.csv")
    command("train", name, tmp_path / "rows.csv", "-o", tmp_path / "model.json", *options)
    check_plugin(name, {key: column[:300] for key, column in rows.items()}, model=tmp_path / "model.json")


def test_a_plugin_that_learns_keeps_it():
    check_plugin(plugins.Counter)


class Centred(plugins.Negative):
    def predict(self, rows):
        return {"minus_x": rows["x"] - rows["x"].mean()}


class Scribbler(plugins.Negative):
    def predict(self, rows):
        rows["x"][:] = 0
        return {"minus_x": rows["x"]}


class Noisy(plugins.Negative):
    def predict(self, rows):
        return {"minus_x": np.random.default_rng().random(rows.size)}


class Undeclared(plugins.Negative):
    def predict(self, rows):
        return {"minus_x": rows["x"], "extra": rows["x"]}


class UpsideDown(plugins.Negative):
    outputs = (Output("y", interval=True),)

    def predict(self, rows):
        return {"y": rows["x"], "y_low": rows["x"] + 1, "y_high": rows["x"] - 1}


class Forgetful(plugins.Counter):
    def snapshot(self):
        return {"total": 0.0}


@pytest.mark.parametrize(
    ("plugin", "rule"),
    [
        (Centred, "batch size"),
        (Scribbler, "write to its inputs"),
        (Noisy, "same answer"),
        (Undeclared, "extra without declaring"),
        (UpsideDown, "lie in its interval"),
        (Forgetful, "restore"),
    ],
)
def test_a_broken_rule_is_named(plugin, rule):
    with pytest.raises(AssertionError, match=rule):
        check_plugin(plugin)


def test_each_kind_of_table_comes_back_as_it_went_in():
    table = {"Mar": [11.1, None], "Ash (%)": [10.0, 10.0], "VOLATILE_MATTER": [35, 35]}
    plain = softsense.predict("coal_elements", table)
    frame = softsense.predict("coal_elements", pd.DataFrame(table, index=[7, 9]))
    polars = softsense.predict("coal_elements", pl.DataFrame(table))
    assert plain["quality"].tolist() == ["good", "missing moisture"] == polars["quality"].to_list()
    assert frame.loc[7, "carbon"] == plain["carbon"][0] == polars["carbon"][0]
    assert polars["carbon"][1] is None
    assert softsense.predict("coal_elements", COAL)["carbon"][0] == pytest.approx(plain["carbon"][0])


def test_a_plugin_gets_the_unit_that_it_declares():
    class Kelvin(plugins.Negative):
        inputs = (Input("x", signal="flue_temp", unit="K", valid=(300, 450)),)

    result = softsense.predict(Kelvin, {"flue_temp (°F)": [212, 400]})
    assert result["minus_x"][0] == pytest.approx(-373.15)
    assert result["quality"][1] == "impossible flue_temp"


@pytest.mark.parametrize(
    ("plugin", "table", "settings", "said"),
    [
        ("coal_element", COAL, {}, "Did you mean 'coal_elements'"),
        ("coal_elements", {"ash": [1]}, {}, "no column for moisture, volatile_matter"),
        ("coal_elements", COAL | {"ash": [1, 2], "moisture": [1, 2, 3]}, {}, "differ in length"),
        ("water_cut", {"sw": [1]}, {}, "oil_viscosity"),
        ("water_cut", {"sw": [1]}, WELL_SETTINGS | {"rww": 1}, "Did you mean 'rw'"),
        ("coal_elements", [COAL], {}, "dict of arrays"),
    ],
)
def test_a_mistake_is_named(plugin, table, settings, said):
    with pytest.raises(SoftsenseError, match=said):
        softsense.predict(plugin, table, **settings)
