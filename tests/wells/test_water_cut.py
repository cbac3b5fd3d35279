import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import softsense
from softsense import SoftsenseError

FLUIDS = {"oil_viscosity": 2.0, "water_viscosity": 0.5}
SAND = {"sw": 0.475, "swi": 0.2, "porosity": 0.25}


def one(row, **settings):
    table = {name: np.array([float(value)]) for name, value in row.items()}
    return {name: c[0] for name, c in softsense.predict("water_cut", table, **FLUIDS | settings).items()}


def test_a_worked_example():
    # Sw = sqrt(0.05 / 0.25² / Rt) = 0.475, halfway from Swi to residual oil.
    found = one({"resistivity": 0.8 / 0.475**2, "porosity": 0.25, "swi": 0.2, "sw": 0.9}, rw=0.05)
    assert (found["sw"], found["krw"], found["kro"]) == pytest.approx((0.475, 0.0375, 0.25))
    assert found["water_cut"] == pytest.approx(0.375)
    assert (found["fluid_class"], found["flooding_level"], found["quality"]) == ("oil-water", "weak", "good")


def test_the_supplied_sw_is_used_without_rw_or_without_resistivity():
    assert one(SAND | {"resistivity": 100})["sw"] == 0.475
    assert one(SAND | {"resistivity": -999.25}, rw=0.05)["sw"] == 0.475


def test_surface_water_cut_allows_for_shrinkage():
    assert "surface_water_cut" not in one(SAND)
    found = one(SAND, oil_volume_factor=1.25, water_volume_factor=1.02)
    assert found["surface_water_cut"] == pytest.approx(0.375 / 1.02 / (0.375 / 1.02 + 0.625 / 1.25))


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        ({"formation_temp": 71.5}, {"formation_temp": 30}),
        ({}, {"formation_temp": 71.5}),
        ({"depth": 2000}, {"temp_gradient": 0.03, "surface_temp": 11.5}),
    ],
)
def test_rw_is_corrected_to_the_formation(row, settings):
    assert one({"resistivity": 20, "porosity": 0.25} | row, rw=0.1, rw_temp=25, **settings)[
        "sw"
    ] == pytest.approx(0.2)


def test_a_row_says_what_its_saturation_lacks():
    row = {"resistivity": 20, "porosity": 0.25}
    assert one(row, rw=0.1, rw_temp=25)["quality"] == "missing formation_temp"
    assert one(row, rw=0.1, sw_method="indonesia", rsh=2)["quality"] == "missing shale_volume or gamma_ray"


@given(st.floats(0.05, 1), st.floats(0.05, 0.4), st.floats(0, 0.9), st.floats(1, 4))
def test_shaly_sand_methods_invert_their_equations(sw, porosity, shale, n):
    wet = porosity**2 / 0.05
    conductivities = {
        "simandoux": wet * sw**n + shale * sw / 2,
        "indonesia": (shale ** (1 - shale / 2) / math.sqrt(2) + math.sqrt(wet)) ** 2 * sw**n,
    }
    for method, conductivity in conductivities.items():
        if conductivity > 1e-5:
            row = {"resistivity": 1 / conductivity, "porosity": porosity, "shale_volume": shale}
            assert one(row, rw=0.05, rsh=2, n=n, sw_method=method)["sw"] == pytest.approx(sw)


@pytest.mark.parametrize(
    ("logs", "settings", "source", "swi"),
    [
        ({"swi": 0.3, "nmr_bound_fluid": 0.02}, {}, "log", 0.3),
        ({"swi": 777016, "nmr_bound_fluid": 0.03, "nmr_porosity": 0.15}, {}, "nmr", 0.2),
        ({"nmr_bound_fluid": 0.04, "nmr_free_fluid": 0.12}, {}, "nmr", 0.25),
        ({"nmr_free_fluid": 0.15}, {}, "nmr", 0.25),
        ({"permeability": 144}, {"swi": 0.22}, "setting", 0.22),
        ({"swi": 0, "permeability": 144}, {}, "correlation", 0.25),
        ({"permeability": 115.4}, {"correlation": "timur"}, "correlation", 0.25),
        ({"permeability": -5, "shale_volume": 0.2}, {}, "buckles", 0.25),
    ],
)
def test_swi_comes_from_the_best_source_in_range(logs, settings, source, swi):
    found = one({"sw": 0.5, "porosity": 0.2} | logs, **settings)
    assert (found["swi_source"], found["swi"]) == (source, pytest.approx(swi, abs=1e-4))


def test_porosity_shale_and_permeability_are_derived_and_said_to_be():
    found = one({"sw": 0.5, "bulk_density": 2.32, "gamma_ray": 40})
    assert (found["porosity"], found["shale_volume"], found["permeability"]) == pytest.approx((0.2, 0.2, 144))
    assert found["assumed"] == "curves swi matrix_density gr_limits"
    assert one(SAND, water_exponent=3)["assumed"] == "nothing"


@pytest.mark.parametrize(
    "change", [{"porosity": 0}, {"gamma_ray": 110}, {"shale_volume": 0.7}, {"permeability": 0}, {"swi": 0.9}]
)
def test_shale_and_tight_rock_are_not_water(change):
    found = one(SAND | {"sw": 1} | change)
    assert found["quality"] == found["fluid_class"] == "non-reservoir"
    assert np.isnan([found["water_cut"], found["water_cut_high"], found["krw"]]).all()
    assert (found["flooding_level"], found["sw"]) == (None, 1)


def test_oil_in_chalk_outweighs_a_sandstone_correlation():
    assert one({"sw": 0.2, "porosity": 0.35, "permeability": 2})["fluid_class"] == "oil"


def test_coal_is_not_pay():
    found = one({"resistivity": 500, "bulk_density": 1.4, "gamma_ray": 20}, rw=0.05)
    assert "coal" in found["quality"]
    assert np.isnan(found["water_cut"])


def test_the_interval_matches_a_simulation_of_its_errors():
    random, size = np.random.default_rng(0), 100_000
    porosity, m, n = (random.normal(*pair, size) for pair in ((0.25, 0.015), (2, 0.1), (2, 0.15)))
    sw = (0.05 / 4 * np.exp(random.normal(0, 0.15, size)) / porosity**m) ** (1 / n)
    swi = random.normal(0.2, 0.04, size)
    s = np.clip((sw - swi) / (0.75 - swi) + random.normal(0, 0.1, size), 0, 1)
    cut = 0.3 * s**3 / 0.5 / (0.3 * s**3 / 0.5 + (1 - s) ** 2 / 2)
    found = one({"resistivity": 4, "porosity": 0.25, "swi": 0.2}, rw=0.05)
    assert (found["sw_low"], found["sw_high"]) == pytest.approx(np.quantile(sw, [0.05, 0.95]), abs=0.02)
    ends = found["water_cut_low"], found["water_cut_high"]
    assert ends == pytest.approx(np.quantile(cut, [0.05, 0.95]), abs=0.04)


def test_typical_values_widen_the_interval():
    def width(found):
        return found["water_cut_high"] - found["water_cut_low"]

    correlated = one({"sw": 0.475, "porosity": 0.25, "permeability": 625})
    assert correlated["swi"] == pytest.approx(0.2)
    assert width(one(SAND, water_exponent=3)) < width(one(SAND)) < width(correlated)


@given(st.floats(0.01, 0.8), st.floats(0, 0.8), st.floats(0.5, 10), st.booleans())
def test_water_cut_runs_from_oil_to_water_within_its_interval(swi, sor, exponent, let):
    shape = [exponent, 2, 1.5]
    curves = {"water_let": shape, "oil_let": shape} if let else {"water_exponent": exponent}
    table = {"sw": np.linspace(swi, 1, 40), "swi": np.full(40, swi), "porosity": np.full(40, 0.2)}
    found = softsense.predict("water_cut", table, sor=sor, **FLUIDS, **curves)
    cut = found["water_cut"]
    assert (cut[0], cut[-1], found["kro"][0], found["krw"][-1]) == pytest.approx((0, 1, 1, 0.3), abs=1e-6)
    assert (np.diff(cut) >= -1e-12).all()
    assert ((found["water_cut_low"] <= cut + 1e-12) & (cut <= found["water_cut_high"] + 1e-12)).all()


def test_a_long_table_with_holes_gives_each_row_its_own_answer():
    random, size = np.random.default_rng(1), 40_000
    ranges = {"resistivity": 30, "sw": 1, "porosity": 0.35, "bulk_density": 3, "swi": 2, "permeability": 500}
    table = {
        n: np.where(random.random(size) < 0.3, np.nan, random.uniform(0, top, size))
        for n, top in ranges.items()
    }
    found = softsense.predict("water_cut", table, rw=0.05, **FLUIDS)
    assert (np.isnan(found["water_cut"]) == (found["quality"] != "good")).all()
    for row in range(0, size, 397):
        alone = one({name: column[row] for name, column in table.items()}, rw=0.05)
        assert alone == pytest.approx({name: column[row] for name, column in found.items()}, nan_ok=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rw": 0.05, "sw_method": "simandoux"}, "rsh"),
        ({"rw": 0.05, "formation_temp": 90}, "rw_temp"),
        ({"gr_clean": 130}, "gr_shale"),
        ({"water_let": [2, 1, 2]}, "oil_let"),
        ({"swof": "absent.inc"}, "absent.inc"),
        ({"flooding_limits": [0.5, 0.4, 0.8]}, "flooding_limits"),
        ({"perforations": [[20, 10]]}, "top"),
        ({"perforations": [[10, 20], [15, 30]]}, "overlap"),
        ({"well_tests": [{"top": 1, "bottom": 2, "oil": 1, "water": 1, "unit": "t/d"}]}, "oil_density"),
        ({"well_tests": [{"top": 1, "bottom": 2, "oil": 1, "water": 1, "unit": ""}]}, "not a rate"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(SoftsenseError, match=message):
        one(SAND, **settings)


def test_viscosities_have_no_default():
    with pytest.raises(SoftsenseError, match="oil_viscosity"):
        softsense.predict("water_cut", {name: [value] for name, value in SAND.items()})


@pytest.mark.parametrize(
    "settings", [{}, {"rw": 0.05, "oil_volume_factor": 1.2, "perforations": [[0, 5000]]}]
)
def test_it_keeps_the_contract(settings):
    softsense.check_plugin("water_cut", **FLUIDS, **settings)
