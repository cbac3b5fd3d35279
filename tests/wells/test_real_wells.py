import io

import lasio
import numpy as np
import pandas as pd
import pytest

import softsense as package
from support.command import softsense
from support.data import data_file

VOLVE = {"rw": 0.021, "m": 1.79, "n": 2.45, "oil_viscosity": 0.61, "water_viscosity": 0.32}


def predict(name, settings, *options):
    sets = [f"--set={key}={value}" for key, value in settings.items()]
    return pd.read_csv(
        io.StringIO(softsense("predict", "water_cut", data_file(name), *sets, *options).stdout)
    )


def median(found, top, bottom):
    cut = found.water_cut[found.depth.between(top, bottom)]
    assert cut.notna().mean() > 0.5
    print(f"median water cut at {top}-{bottom}: {cut.median():.2f}")
    return cut.median()


@pytest.fixture(scope="module")
def volve():
    return lasio.read(data_file("wells/volve_15-9-19-A.las")).df().reset_index()


def test_volve_agrees_with_its_operator(volve, tmp_path):
    found = predict("wells/volve_15-9-19-A.las", VOLVE, "--zones", tmp_path / "zones.csv")
    compared = (volve.PHIF > 0.1) & (volve.SW < 1)
    error = (found.sw - volve.SW)[compared].abs().mean(skipna=False)
    agreement = (found.water_cut.notna() == (volve.SAND_FLAG > 0))[volve.SAND_FLAG.notna()].mean()
    print(f"Sw differs by {error:.3f}; the sand flag agrees at {agreement:.0%} of depths")
    assert error < 0.015
    assert agreement > 0.85
    assert median(found, 3840, 3880) < 0.1
    assert median(found, 3950, 3975) > 0.9
    zones = pd.read_csv(tmp_path / "zones.csv")
    best = zones.loc[zones.flow_capacity.idxmax()]
    assert (best.zone, best.top < 3840, 3880 < best.bottom < 3950) == ("pay", True, True)


@pytest.mark.parametrize(
    "curves",
    ["RT PHIF", "RT RHOB", "RT RHOB GR", "RT PHIF KLOGH", "RT PHIF SWIRR", "SW PHIF", "SW PHIF KLOGH VSH"],
)
def test_volve_needs_few_of_its_curves(volve, curves):
    table = {name: volve[name].to_numpy() for name in curves.split()}
    found = pd.DataFrame(package.predict("water_cut", table, **VOLVE)).assign(depth=volve.DEPTH)
    assert found.water_cut[found.depth.between(3825, 3880)].mean() < 0.03
    assert np.nanmedian(found.water_cut[found.depth.between(3950, 3975)]) > 0.9


def test_gulf_coast_nmr_tells_hydrocarbon_from_water():
    settings = {"rw": 0.03, "oil_viscosity": 2, "water_viscosity": 0.5}
    found = predict("wells/gulf_coast_nmr.csv", settings, "--map", "depth=DEPTH:ft", "--map", "porosity=MPHI")
    found["depth"] /= 0.3048
    assert median(found, 4592, 4604) < 0.1
    assert median(found, 4695, 4725) > 0.9
    assert set(found.swi_source[found.depth.between(4695, 4725)]) == {"nmr"}
