import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import softsense
from softsense.engine.table import TableRun
from softsense.learning.site import Label, SiteLearning
from softsense.packing import pack, unpack
from softsense_plugins.heating_value import HeatingValue
from support.command import softsense as command
from support.data import data_file

COAL = {"moisture": [11.12], "ash": [9.7], "volatile_matter": [34.99]}


def test_net_is_gross_less_the_latent_heat():
    # Illinois No. 6, which has 4.50 % hydrogen.
    found = softsense.predict("heating_value", COAL | {"sulfur": [2.51]})
    assert found["gross_cv"][0] - found["net_cv"][0] == pytest.approx(
        0.024417 * (8.936 * 4.5 + 11.12), abs=0.06
    )


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.floats(0, 60), st.floats(0.5, 70), st.floats(3, 70), st.none() | st.floats(0, 8))
def test_net_is_below_gross_and_both_are_possible(moisture, ash_dry, volatile_daf, sulfur):
    ash = ash_dry * (1 - moisture / 100)
    volatile = max(volatile_daf * (1 - (moisture + ash) / 100), 0.5)
    coal = {"moisture": [moisture], "ash": [ash], "volatile_matter": [volatile], "sulfur": [sulfur]}
    found = {name: column[0] for name, column in softsense.predict("heating_value", coal).items()}
    assert 0 <= found["net_cv_low"] <= found["net_cv"] < found["gross_cv"] < found["gross_cv_high"]
    assert found["gross_cv"] < 40


def test_an_unusual_coal_is_extrapolated_with_a_wider_interval():
    found = softsense.predict(
        "heating_value", {"moisture": [11, 11], "ash": [5, 5], "volatile_matter": [35, 69]}
    )
    assert found["quality"].tolist() == ["good", "extrapolated"]
    usual, unusual = found["gross_cv_high"] - found["gross_cv_low"]
    assert unusual > 1.4 * usual


def test_a_dry_analysis_is_answered_dry_and_less_surely():
    wet = softsense.predict("heating_value", COAL)
    dry = softsense.predict("heating_value", {"ash_dry": [10.91], "volatile_matter_dry": [39.37]})
    assert dry["basis"][0] == "dry"
    assert dry["gross_cv_low"][0] < 30.506 < dry["gross_cv_high"][0]
    assert dry["gross_cv_high"] - dry["gross_cv_low"] > 1.5 * (wet["gross_cv_high"] - wet["gross_cv_low"])


@pytest.mark.parametrize(("label", "other"), [("net_cv", "gross_cv"), ("gross_cv", "net_cv")])
def test_either_value_teaches_both(label, other):
    shipped = softsense.predict("heating_value", COAL)
    columns = {name: np.repeat(values, 4) for name, values in (COAL | {label: shipped[label] + 0.7}).items()}
    learnt = TableRun(HeatingValue(), learn=True).feed(columns)
    assert learnt[other][-1] == pytest.approx(shipped[other][0] + 0.7)


def test_it_keeps_the_contract():
    softsense.check_plugin(HeatingValue())


def columns_of(source):
    return {name: column.to_numpy() for name, column in pl.read_csv(source).to_dict().items()}


@pytest.fixture(scope="module")
def plant():
    return columns_of(data_file("coal/plant_lab.csv"))


def in_service(plant, labels):
    return TableRun(HeatingValue(), learn=True).feed(plant | {"net_cv": labels})


def test_it_learns_a_real_plant(plant):
    printed = command("predict", "heating_value", data_file("coal/plant_lab.csv"), "--learn").stdout
    found, measured = columns_of(printed.encode()), plant["net_cv"]
    errors = np.abs(found["net_cv"] - measured)
    assert errors[:10].mean() < 0.8
    assert errors[10:].mean() <= 0.21
    assert 0.85 <= ((found["net_cv_low"] <= measured) & (measured <= found["net_cv_high"])).mean() <= 0.95


def test_a_rows_own_label_does_not_sway_its_estimate(plant):
    first = {name: column[:40] for name, column in plant.items()}
    moved = first["net_cv"] + 0.3 * (np.arange(40) >= 30)
    changed = in_service(first, moved)["net_cv"] != in_service(first, first["net_cv"])["net_cv"]
    assert changed.argmax() == 31


def test_it_does_as_well_at_three_times_the_offset(plant):
    offset = np.mean(plant["net_cv"] - TableRun(HeatingValue()).feed(plant)["net_cv"])
    measured = plant["net_cv"] + 2 * offset
    errors = np.abs(in_service(plant, measured)["net_cv"] - measured)
    assert errors[:10].mean() < 0.8
    assert errors[10:].mean() <= 0.21


def test_mistyped_labels_cost_the_sound_rows_little(plant):
    measured, typed = plant["net_cv"], plant["net_cv"].copy()
    slips = [
        lambda value: value * 100,
        lambda value: value / 10,
        lambda value: float(f"{value:.3f}"[1::-1] + f"{value:.3f}"[2:]),
        lambda value: value + 10,
        lambda value: value - 2,
    ]
    for number, row in enumerate(np.random.default_rng(0).choice(len(typed), 10, replace=False)):
        typed[row] = slips[number % 5](measured[row])
    clean, spoilt = (
        np.abs(in_service(plant, labels)["net_cv"] - measured)[typed == measured][10:].mean()
        for labels in (measured, typed)
    )
    assert spoilt < 1.1 * clean


def test_a_restart_after_every_label_of_the_plant_leaves_the_same_state(plant):
    plugin = HeatingValue()
    rows = TableRun(plugin).frame(plant)[0]

    def final_state(restart):
        site = SiteLearning(plugin, plugin.outputs, plugin.outputs[:2])
        for count in range(rows.size):
            site.learn(
                Label(
                    "u", count, count, count, count, rows.take([count]), {"net_cv": plant["net_cv"][[count]]}
                )
            )
            stored = pack(site.changes()["u"])
            if restart:
                site = SiteLearning(plugin, plugin.outputs, plugin.outputs[:2])
                site.restore("u", unpack(stored))
        return stored

    assert final_state(restart=True) == final_state(restart=False)


def test_the_shipped_model_is_what_train_makes_and_holds_on_unseen_counties(tmp_path):
    path = tmp_path / "model.json"
    printed = command(
        "train", "heating_value", data_file("coal/us_coals.csv"), "--group", "county", "-o", path
    ).stdout
    rows = [line.split("  ") for line in printed.splitlines() if line.startswith("proximate")]
    cells = [[cell.strip() for cell in row if cell] for row in rows]
    mae = {row[2]: float(row[4]) for row in cells if row[1] == "gross_cv"}
    assert mae["median_rbf"] < mae["gradient boosting"] < mae["Majumder formula"]
    assert all(0.87 <= score["coverage"] <= 0.93 for score in json.loads(path.read_text())["scores"])
    fresh, shipped = (
        softsense.predict("heating_value", COAL, model=path),
        softsense.predict("heating_value", COAL),
    )
    for name in ("gross_cv", "net_cv_high"):
        assert fresh[name] == pytest.approx(shipped[name], abs=0.01)
