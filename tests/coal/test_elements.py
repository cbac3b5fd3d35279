import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import softsense
from softsense import Rows
from softsense_plugins.coal_elements import CoalElements
from softsense_plugins.physics import coal
from support.command import softsense as command
from support.data import data_file

ELEMENTS = ["carbon", "hydrogen", "nitrogen", "oxygen"]
PROXIMATE = ["moisture", "ash", "volatile_matter"]
COAL = {"moisture": 11.12, "ash": 9.99, "volatile_matter": 35.0}


def test_rank_and_co2_factor_of_the_reference_coal(one):
    carbon, heat = coal.parr_basis(*np.array([[11.12], [9.99], [43.89], [2.51], [27.113]]))
    assert (round(carbon[0], 2), round(heat[0])) == (56.72, 13129)
    found = one("coal_elements", COAL | {"sulfur": 2.51, "gross_cv": 27.113})
    assert found["rank"] == "High volatile B bituminous"
    assert found["co2_factor"] == approx(94.6, rel=0.05)  # the IPCC's default for bituminous coal


def test_rank_limits_are_inclusive():
    ranks = coal.apparent_rank(np.array([98, 69, 68.9, 50, 50]), np.array([15e3, 15e3, 14e3, 6300, 6299]))
    assert ranks.tolist() == [
        "Meta-anthracite",
        "Medium volatile bituminous",
        "High volatile A bituminous",
        "Lignite A",
        "Lignite B",
    ]


@given(st.floats(0, 55), st.floats(0, 40), st.floats(15, 95), st.floats(0, 10))
def test_the_elements_fill_the_coal(moisture, ash, volatile_daf, sulfur_daf):
    share = 1 - (moisture + ash) / 100
    volatile = min(volatile_daf * share, 70)
    table = {
        "moisture": moisture,
        "ash": ash,
        "volatile_matter": volatile,
        "sulfur": [sulfur_daf * share, None],
    }
    found = softsense.predict("coal_elements", table)
    rest = 100 * share - sum(found[name] for name in ELEMENTS)
    assert rest[0] == approx(sulfur_daf * share, abs=1e-9)
    assert 0 < rest[1] <= 8.001 * share
    for name in ELEMENTS:
        assert np.all((found[f"{name}_low"] >= 0) & (found[f"{name}_low"] <= found[name]))
        assert np.all(found[name] <= found[f"{name}_high"])


def test_oxygen_makes_room_for_a_corrected_carbon():
    plugin = CoalElements()
    rows = Rows({name: np.array([value]) for name, value in (COAL | {"sulfur": 2.5}).items()}, 1)
    estimates = dict(plugin.predict(rows))
    estimates["carbon"] = estimates["carbon"] + 2
    found = plugin.derive(rows, estimates)
    assert found["carbon"] == approx(estimates["carbon"])
    assert sum(found[name] for name in ELEMENTS) == approx(100 - 11.12 - 9.99 - 2.5)


def test_either_heating_value_narrows_the_interval(one):
    alone, gross, net = (
        one("coal_elements", COAL | {"sulfur": 2.51} | heat)
        for heat in ({}, {"gross_cv": 27.113}, {"net_cv": 25.86})
    )
    assert gross["carbon_high"] - gross["carbon_low"] < 0.6 * (alone["carbon_high"] - alone["carbon_low"])
    assert net["carbon"] == approx(gross["carbon"], abs=0.15)


def test_a_dry_report_is_answered_dry_and_gets_no_rank_that_needs_moisture(one):
    found = one("coal_elements", {"Ad": 10, "Vd": 42, "St,d": 0.5})
    assert (found["basis"], found["rank"], found["quality"]) == ("dry", None, "good")
    assert sum(found[name] for name in ELEMENTS) == approx(89.5)


def test_chinese_and_indian_coal_which_the_model_never_saw():
    coals = pl.read_csv(data_file("coal/china_india_coals.csv"))
    found = softsense.predict("coal_elements", coals.select(PROXIMATE))
    assert (found["carbon"] - coals["carbon"]).abs().mean() < 1.45


def test_rank_agrees_with_the_survey():
    coals = pl.read_csv(data_file("coal/us_coals.csv"))
    found = softsense.predict("coal_elements", coals)
    assert (found["rank"] == coals["rank"]).mean() > 0.9


@pytest.mark.parametrize(("more", "most"), [([], 1.05), (["sulfur", "gross_cv"], 0.4)])
def test_unseen_counties_against_gradient_boosting(tmp_path_factory, more, most):
    from sklearn.ensemble import HistGradientBoostingRegressor

    coals = pl.read_csv(data_file("coal/us_coals.csv"))
    held = coals["county"].rank("dense") % 4 == 0
    model = tmp_path_factory.getbasetemp() / "coal_elements.json"
    if not model.exists():
        coals.filter(~held).write_csv(model.with_suffix(".csv"))
        command("train", "coal_elements", model.with_suffix(".csv"), "--group", "county", "-o", model)
    found = softsense.predict("coal_elements", coals.filter(held).select(PROXIMATE + more), model=model)

    share, held = (1 - (coals["moisture"] + coals["ash"]) / 100).to_numpy(), held.to_numpy()
    x, carbon = coals.select(PROXIMATE + more).to_numpy() / share[:, None], coals["carbon"].to_numpy()
    rival = HistGradientBoostingRegressor(random_state=0).fit(x[~held], (carbon / share)[~held])
    error = np.abs(found["carbon"].to_numpy() - carbon[held]).mean()
    assert error <= np.abs(rival.predict(x[held]) * share[held] - carbon[held]).mean()
    assert error < 1.15 * most


def test_an_air_dried_sheet_is_answered_air_dried():
    sheet = data_file("coal/air_dried_coals.xlsx")
    found, given = (
        pl.read_csv(io.StringIO(command("predict", "coal_elements", sheet).stdout)),
        pl.read_excel(sheet),
    )
    assert found["basis"].to_list() == ["air dried"] * 60
    total = found.select(ELEMENTS).sum_horizontal() + given["Mad"] + given["Aad"] + given["Sad"]
    assert total.to_numpy() == approx(100, abs=0.01)
    assert (found["carbon"] - given["Cad"]).abs().mean() < 2
