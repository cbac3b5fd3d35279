import tomllib

import numpy as np
import pandas as pd
import pytest

import softsense as package
from softsense import SoftsenseError
from softsense_plugins.physics.relperm_fit import fit_curves
from softsense_plugins.physics.swof import read_swof
from support.command import softsense
from support.data import data_file

DECK = """PROPS
SWOF -- first region
0.2 0    0.9 4
0.4 1*   0.3 1*
0.7 0.25 0   0
1.0 1.0  2*0 /
/
SGOF
0 0 1 0
0.8 1 0 0 /
"""


def flow(sw, swi, **settings):
    table = {"sw": np.asarray(sw), "swi": np.full(len(sw), swi), "porosity": np.full(len(sw), 0.2)}
    return package.predict("water_cut", table, **{"oil_viscosity": 2.96, "water_viscosity": 0.93} | settings)


@pytest.mark.parametrize("form", ["corey", "let"])
def test_the_fit_to_bentheimer_gives_back_the_imposed_flows(form):
    path = data_file("wells/relperm_bentheimer.csv")
    maps = ["--map=sw=sw_reported", "--map=krw=krw_darcy", "--map=kro=kro_darcy"]
    settings = tomllib.loads(softsense("relperm", "fit", path, *maps, "--form", form).stdout)
    points = pd.read_csv(path)
    error = np.abs(flow(points.sw_reported, 0.144, **settings)["water_cut"] - points.fw).mean()
    print(f"{form}: fractional flow differs by {error:.3f}")
    assert error < 0.05


def test_noisy_points_give_a_monotonic_table_close_to_them(tmp_path):
    path = data_file("wells/relperm_noisy.csv")
    softsense("relperm", "fit", path, "-o", tmp_path / "swof.inc")
    sw, krw, kro, _ = np.loadtxt(tmp_path / "swof.inc", comments=["--", "SWOF", "/"]).T
    assert min(np.diff(sw).min(), np.diff(krw).min(), -np.diff(kro).max()) >= 0
    assert (krw[0], kro[-1], sw[-1]) == (0, 0, 1)
    points = pd.read_csv(path)
    assert np.abs(np.interp(points.Sw, sw, krw) - points.krw).mean() < 0.03
    assert np.abs(np.interp(points.Sw, sw, kro) - points.kro).mean() < 0.03


def test_end_points_that_the_flood_never_reached_are_fitted():
    s = np.linspace(0.1, 0.9, 9)
    rock = fit_curves(0.2 + 0.5 * s, np.array([0.4 * s**2.5, 0.9 * (1 - s) ** 1.8]))
    assert (rock.swi, rock.sor, *vars(rock.curves).values()) == pytest.approx(
        (0.2, 0.3, 0.4, 0.9, 2.5, 1.8), 0.01
    )


@pytest.mark.parametrize(
    ("sw", "kr", "message"),
    [
        ([20, 50, 80], [[0, 0.1, 0.3], [1, 0.3, 0]], "fractions"),
        ([0.2, 0.5, 0.8], [[1, 0.3, 0], [0, 0.1, 0.3]], "swapped"),
        ([0.2, 0.8], [[0, 0.3], [1, 0]], "3 saturations"),
    ],
)
def test_points_that_cannot_be_fitted_say_why(sw, kr, message):
    with pytest.raises(SoftsenseError, match=message):
        fit_curves(np.array(sw, dtype=float), np.array(kr, dtype=float))


def test_a_swof_table_is_scaled_to_each_depths_swi(tmp_path):
    (tmp_path / "deck").write_text(DECK)
    for swi, sw in ((0.2, [0.2, 0.4, 0.7]), (0.3, [0.3, 0.46, 0.7])):
        found = flow(sw, swi, swof=tmp_path / "deck", swof_table=2)
        assert [*found["krw"], *found["kro"]] == pytest.approx([0, 0.1, 0.25, 0.9, 0.3, 0])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.3 1*", "0.3 x", "line 4"),
        ("0.3 1*", "0.3", "rows of Sw"),
        ("0.3 1*", "0.95 0", "kro fall"),
        ("0.4 1*", "0.1 1*", "Sw must rise"),
        ("1*   0.3", "0 0", "neither oil nor water"),
        ("SWOF", "SWFN", "no SWOF table"),
    ],
)
def test_a_bad_swof_table_is_refused(tmp_path, old, new, message):
    (tmp_path / "deck").write_text(DECK.replace(old, new))
    with pytest.raises(SoftsenseError, match=message):
        read_swof(tmp_path / "deck")


def test_norne_survives_export(tmp_path):
    path = data_file("wells/norne_swof.inc")
    softsense("relperm", "export", f"--set=swof={path}", "-o", tmp_path / "out.inc")
    sw, krw, kro, _ = np.loadtxt(path, skiprows=9, max_rows=22).T
    assert np.array(read_swof(tmp_path / "out.inc").at(sw)) == pytest.approx(np.array([krw, kro]))
