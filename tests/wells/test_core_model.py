"""The paper's route, on synthetic cores. These tests show that it works, not how accurate it is."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import softsense as package
from softsense_plugins.physics.swof import read_swof
from softsense_simulators import cores
from support.command import softsense

FLUIDS = {"oil_viscosity": 2.0, "water_viscosity": 0.5}
INPUTS = ["sw", "swi", "porosity", "permeability"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cores")
    pd.DataFrame(cores.table(seed=1)).to_csv(folder / "cores.csv", index=False)
    softsense("train", "water_cut", folder / "cores.csv", "--group", "core", "-o", folder / "model.json")
    return folder / "model.json"


@pytest.fixture(scope="module")
def unseen():
    return pd.DataFrame(cores.table(seed=2))


def test_learnt_curves_beat_typical_ones_on_other_cores(model, unseen):
    truth = unseen.krw / (unseen.krw + unseen.kro / 4)
    learnt = package.predict("water_cut", unseen[INPUTS], model=model, **FLUIDS)
    typical = package.predict("water_cut", unseen[INPUTS], **FLUIDS)
    assert (learnt.water_cut - truth).abs().mean() < (typical.water_cut - truth).abs().mean() / 2
    assert set(learnt.assumed.dropna()) == {"nothing"}


@pytest.mark.parametrize("logs", [["sw", "porosity", "permeability"], ["sw", "porosity"]])
def test_swi_follows_from_pore_structure(model, unseen, logs):
    found = package.predict("water_cut", unseen[logs], model=model, **FLUIDS)
    assert set(found.swi_source.dropna()) == {"fitted"}
    assert (found.swi - unseen.swi).abs().mean() < 0.025


@given(st.floats(0.05, 0.75), st.floats(0.08, 0.4), st.floats(-1, 4))
def test_learnt_curves_are_physical_for_any_rock(model, swi, porosity, log_permeability):
    rock = {"swi": swi, "porosity": porosity, "permeability": 10**log_permeability}
    table = {"sw": np.linspace(swi, 1, 60)} | {name: np.full(60, value) for name, value in rock.items()}
    found = package.predict("water_cut", table, model=model, **FLUIDS)
    krw, kro = found["krw"], found["kro"]
    assert (krw[0], kro[-1], found["water_cut"][0], found["water_cut"][-1]) == (0, 0, 0, 1)
    assert min(np.diff(krw).min(), -np.diff(kro).max()) > -1e-12
    assert max(krw[-1], kro[0]) <= 1


def test_rock_unlike_the_cores_is_extrapolated(model):
    table = {"sw": [0.5, 0.5], "swi": [0.38, 0.1], "porosity": [0.12, 0.3], "permeability": [1.0, 2000.0]}
    assert list(package.predict("water_cut", table, model=model, **FLUIDS)["quality"]) == [
        "good",
        "extrapolated",
    ]


def test_the_export_is_what_the_plugin_uses(model, tmp_path):
    rock = {"swi": 0.38, "porosity": 0.12, "permeability": 1.0}
    options = [f"--{name}={value}" for name, value in rock.items()]
    softsense("relperm", "export", "--model", model, *options, "-o", tmp_path / "swof.inc")
    sw = np.linspace(0.38, 0.8, 9)
    table = {"sw": sw} | {name: np.full(9, value) for name, value in rock.items()}
    found = package.predict("water_cut", table, model=model, **FLUIDS)
    exported = np.array(read_swof(tmp_path / "swof.inc").at(sw))
    assert exported == pytest.approx(np.array([found["krw"], found["kro"]]), abs=1e-4)
