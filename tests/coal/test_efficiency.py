import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import softsense
from softsense_plugins.boiler_efficiency import BoilerEfficiency
from softsense_plugins.physics.gases import enthalpies
from softsense_plugins.physics.heat_loss import Boiler, Coal, HeatBalance, Operation
from support.command import softsense as command
from support.data import data_file

NAMES = "carbon hydrogen oxygen nitrogen sulfur ash moisture gross_cv flue_o2 flue_co flue_temp air_temp"
NAMES += " humidity fly_ash_carbon bottom_ash_carbon"


def case(*values):
    return dict(zip(NAMES.split(), values, strict=True))


# Three invented coals, worked out apart from this code by an exact mole balance in Cantera 3.2.
A = case(63.75, 4.5, 6.88, 1.25, 2.51, 9.99, 11.12, 27.113, 4.5, 100, 140, 25, 0.01, 3, 5)
B = case(50, 3.4, 12.2, 0.7, 0.3, 5.4, 28, 19.9, 4, 50, 150, 35, 0.013, 0.5, 1)
C = case(38, 2.5, 7.2, 0.9, 0.4, 39, 12, 15, 6, 200, 130, 25, 0.018, 1.5, 4)
FOR_A = {"o2_basis": "dry", "fly_ash_share": 80, "surface_loss": 0.3}
FOR_B = {"o2_basis": "wet", "fly_ash_share": 80, "surface_loss": 0.25}
FOR_C = {"o2_basis": "dry", "fly_ash_share": 90, "surface_loss": 0.6}
LOSSES = [
    f"loss_{name}"
    for name in ("dry_gas", "fuel_water", "air_moisture", "co", "unburnt", "surface", "ash_heat")
]
REFERENCE = [
    (A, FOR_A, 93.546, 89.221, (5.034, 0.430, 0.092, 0.040, 0.459, 0.3, 0.099), 4.623, 26.54),
    (B, FOR_B, 93.411, 86.720, (5.758, 0.745, 0.135, 0.021, 0.059, 0.25, 0.074), 7.163, 27.20),
    (C, FOR_C, 91.349, 86.243, (5.199, 0.479, 0.170, 0.092, 1.659, 0.6, 0.452), 5.590, 39.18),
]
PROXIMATE = {
    "moisture": 11.12,
    "ash": 9.99,
    "volatile_matter": 35,
    "flue_temp": 140,
    "air_temp": 25,
    "flue_o2": 4.5,
}


@pytest.fixture
def run(one):
    return lambda row, **settings: one("boiler_efficiency", row, **FOR_A | settings)


def without(row, *names):
    return {name: value for name, value in row.items() if name not in names}


def width(found):
    return found["efficiency_high"] - found["efficiency_low"]


@pytest.mark.parametrize(("row", "settings", "net", "gross", "losses", "latent", "excess_air"), REFERENCE)
def test_reference_cases(run, row, settings, net, gross, losses, latent, excess_air):
    found = run(row, **settings)
    assert (found["efficiency"], found["efficiency_gross"]) == approx((net, gross), abs=0.002)
    assert [found[name] for name in LOSSES] == approx(losses, abs=0.001)
    assert found["excess_air"] == approx(excess_air, abs=0.01)
    assert (found["defaulted"], found["coal_source"]) == ("none", "measured")
    found = run(row, **settings, loss_basis="gross")
    assert found["loss_latent"] == approx(latent, abs=0.001)
    assert 100 - sum(found[name] for name in [*LOSSES, "loss_latent"]) + found["air_credit"] == approx(
        gross, abs=0.002
    )


def test_solbergs_textbook_example(run):
    row = case(66, 4.4, 7.9, 1.5, 1.1, 7.6, 11.5, 11_780 * 0.002326, 4.4, 2000, 204.44, 21.11, 0, 21, 21)
    found = run(row, loss_basis="gross")
    names = ("dry_gas", "co", "unburnt", "fuel_water", "latent")
    assert sum(found[f"loss_{name}"] for name in names) - found["air_credit"] == approx(15.905, abs=0.1)


def test_enthalpies_match_the_tables():
    found = enthalpies(np.array([200.0]))
    assert [found.co2, found.so2, found.n2, found.o2, found.co, found.water] == approx(
        np.array([[7113.4], [7518.4], [5121.3], [5255.2], [5137.1], [5983.0]]), abs=0.1
    )


@pytest.mark.parametrize(("case", "volatile", "factor"), [(0, 35, 0.257), (1, 31, 0.262), (2, 21, 0.262)])
def test_the_short_method_comes_close(run, case, volatile, factor):
    row, settings, net, *_ = REFERENCE[case]
    row = without(row, "carbon", "hydrogen", "oxygen", "nitrogen") | {"volatile_matter": volatile}
    found = run(row, **settings, method="short", short_air_factor=factor)
    assert (found["efficiency"], found["coal_source"]) == (approx(net, abs=0.15), "short method")


def test_measurements_win_and_each_estimate_widens_the_interval(run):
    measured = run(A | PROXIMATE)
    assert measured["efficiency"] == run(A)["efficiency"]
    elements = without(A, "carbon", "hydrogen", "oxygen", "nitrogen") | PROXIMATE
    steps = [measured, run(elements), run(without(elements, "gross_cv")), run(PROXIMATE)]
    sources = [found["coal_source"] for found in steps[1:3]]
    assert sources == ["predicted elements", "predicted elements and heating value"]
    assert steps[3]["defaulted"] == "fly_ash_carbon bottom_ash_carbon flue_co humidity sulfur"
    assert np.all(np.diff([width(found) for found in steps]) > 0)
    assert all(found["efficiency_low"] < 93.546 < found["efficiency_high"] for found in steps)


@pytest.mark.parametrize("absent", [("gross_cv",), ("oxygen",), ("oxygen", "nitrogen"), ("sulfur",)])
def test_a_partial_ultimate_analysis_serves(run, absent):
    assert run(without(A, *absent))["efficiency"] == approx(93.546, abs=0.07)


def test_the_net_value_gives_what_the_gross_does(run):
    found = run(without(A, "gross_cv") | PROXIMATE | {"net_cv": 25.8596})
    assert (found["efficiency"], found["efficiency_gross"]) == approx((93.546, 89.221), abs=0.002)


@pytest.mark.parametrize(("row", "settings"), [case[:2] for case in REFERENCE])
def test_the_interval_matches_a_monte_carlo_run(run, row, settings):
    random, sigmas = np.random.default_rng(0), vars(BoilerEfficiency(**settings).uncertainty)
    row = row | {"net_cv": row["gross_cv"] - 0.024417 * (8.936 * row["hydrogen"] + row["moisture"])}
    row = without(row, "gross_cv", "oxygen") | {"fly_ash_carbon": 3, "bottom_ash_carbon": 6, "flue_co": 100}
    drawn = {name: random.normal(value, sigmas.get(name, 0), 20_000) for name, value in row.items()}
    spread = softsense.predict("boiler_efficiency", drawn, **settings)
    found = run(row, **settings, uncertainty={"surface_loss": 0, "fly_ash_share": 0})
    for name in ("efficiency", "efficiency_gross"):
        expected = np.ptp(np.nanquantile(spread[name], [0.05, 0.95]))
        assert found[f"{name}_high"] - found[f"{name}_low"] == approx(expected, rel=0.05)


@given(st.floats(90, 300), st.floats(-20, 50), st.floats(1, 12), st.floats(0, 20), st.booleans())
def test_sensitivities_match_finite_differences(flue_temp, air_temp, o2, unburnt, wet):
    coal = Coal(*np.array([[50], [3.4], [0.7], [7.6], [0.3], [18], [20], [19.0]]))
    state = Operation(*np.array([[flue_temp], [air_temp], [o2], [100], [0.01], [unburnt], [5], [0.4]]))
    boiler = Boiler(wet, 85, 800, leakage=5)
    balance = HeatBalance(coal, state, boiler)
    slopes = balance.sensitivities()
    for name in state._fields:
        moved = HeatBalance(coal, state._replace(**{name: getattr(state, name) + 1e-5}), boiler)
        assert slopes[name] == approx((moved.efficiency - balance.efficiency) / 1e-5, rel=0.07), name


def test_leaking_air_between_the_probes_is_air_all_the_same(run):
    # 10 % of case A's 11.95 kg of wet gas is 0.0409 kmol of dry air, beside 0.3694 kmol of dry gas.
    diluted = (4.5 * 0.3694 + 20.95 * 0.0409) / (0.3694 + 0.0409)
    behind = run(A | {"flue_o2": diluted, "flue_co": 90})
    assert run(A, air_heater_leakage=10)["efficiency"] == approx(behind["efficiency"], abs=0.003)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"load": 150}, "low load"),
        ({"load": 0}, "low load"),
        ({"load": np.nan}, "missing load"),
        ({"support_fuel": 1}, "start-up"),
        ({"flue_o2": 16}, "start-up"),
        ({"flue_o2": 20.9}, "impossible flue_o2"),
        ({"flue_o2_a": 9}, "flue_o2 probes disagree"),
        ({"flue_temp": 45, "air_temp": 50}, "not above air_temp"),
        ({"carbon": 36.75}, "cannot close"),
        ({"net_cv": 21}, "disagree"),
    ],
)
def test_no_number_without_grounds(run, change, reason):
    found = run(A | {"load": 600} | change, rated_load=600)
    assert reason in found["quality"]
    assert np.isnan([found["efficiency"], found["loss_dry_gas"]]).all()


@pytest.mark.parametrize(
    "change", [{"air_temp": 68}, {"flue_temp": 284}, {"load": 1900}, {"humidity": 0.06}, {"gross_cv": 33.9}]
)
def test_a_possible_but_implausible_input_is_extrapolated(run, change):
    found = run(A | {"load": 600} | change, rated_load=600)
    assert found["quality"] == "extrapolated" and np.isfinite(found["efficiency"])


def test_a_plant_with_steam_air_heaters_widens_what_is_usual(run):
    assert run(A | {"air_temp": 68}, usual={"air_temp": [0, 90]})["quality"] == "good"


@pytest.mark.parametrize(
    ("fly", "bottom"),
    [("Unburnt in fly ash", "Unburnt in bottom ash"), ("UBC in FA (%)", "Bottom ash combustibles, %")],
)
def test_usual_spellings_of_carbon_in_ash(run, fly, bottom):
    found = run(without(A, "fly_ash_carbon", "bottom_ash_carbon") | {fly: 3, bottom: 5})
    assert found["defaulted"] == "none" and found["efficiency"] == approx(93.546, abs=0.002)


def test_an_air_dried_analysis_is_not_the_coal_as_fired(run):
    row = without(PROXIMATE, "moisture", "ash", "volatile_matter") | {"Mad": 2, "Aad": 11, "Vad": 38}
    assert run(row)["quality"].startswith("missing moisture")


def test_surface_loss_grows_as_load_falls(run):
    assert run(A | {"load": 300}, rated_load=600)["loss_surface"] == approx(0.6)


@pytest.mark.parametrize("third", [4.5, 12, 20.9, np.nan])
def test_one_bad_probe_of_three_is_outvoted(run, third):
    found = run(without(A, "flue_o2") | {"flue_o2_a": 4.5, "flue_o2_b": 4.5, "flue_o2_c": third})
    assert found["efficiency"] == approx(93.546, abs=0.002)
    assert found["flue_o2_spread"] == (7.5 if third == 12 else 0)


def test_probes_under_the_plants_own_names(run):
    found = run(without(A, "flue_o2") | {"AI101": 4, "AI102": 5}, o2_probes=["AI101", "AI102"])
    assert found["efficiency"] == approx(93.546, abs=0.002)


def test_the_gap_is_split_and_priced(run):
    targets = {"target_efficiency": [[300, 94], [600, 95]], "target_flue_temp": 130, "fuel_price": 3}
    found = run(A | {"load": 450, "coal_flow": 200}, **targets)
    assert (found["efficiency_target"], found["efficiency_gap"]) == approx((94.5, 0.954), abs=0.002)
    assert (found["gap_operator"], found["gap_coal"]) == approx((0.49, 0.464), abs=0.005)
    assert found["gap_cost"] == approx(3 * 200 * 25.8596 * (1 - 93.546 / 94.5), rel=0.002)
    found = run(A | {"load": 450}, **targets, target_air_temp=35, rated_load=900, rated_heat_input=2000)
    assert found["gap_weather"] == approx(0.43, abs=0.02)
    assert found["gap_operator"] + found["gap_weather"] + found["gap_coal"] == approx(found["efficiency_gap"])
    assert found["gap_cost"] == approx(3 * 3600 * found["efficiency_gap"] / 94.5)


def test_only_a_target_brings_the_alarm():
    assert not BoilerEfficiency(o2_basis="dry").spec().alarms
    assert BoilerEfficiency(o2_basis="dry", target_efficiency=93).spec().alarms[0].name == "low_efficiency"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "o2_basis.*required"),
        (FOR_A | {"target_efficiency": 0.93}, "between 30 and 110"),
        (FOR_A | {"target_efficiency": [[600, 94], [300, 93]]}, "order of load"),
        (FOR_A | {"fuel_price": 3}, "target_efficiency"),
        (FOR_A | {"fly_ash_share": 0.9}, "write 90"),
        (FOR_A | {"min_load": 0.35}, "write 35"),
        (FOR_A | {"air_heater_leakage": 0.07}, "write 7"),
        (FOR_A | {"bunker_delay": 6}, '"6h"'),
        (FOR_A | {"holds": {"load": "12"}}, '"12h"'),
        (FOR_A | {"holds": {"laod": "12h"}}, "Did you mean 'load'"),
        (FOR_A | {"target_efficiency": 93, "target_flue_temp": 275}, "275 °F, write 135"),
    ],
)
def test_bad_settings(one, settings, words):
    with pytest.raises(softsense.SoftsenseError, match=words):
        one("boiler_efficiency", A, **settings)


def test_a_plants_own_sheet():
    done = command(
        "predict", "boiler_efficiency", data_file("coal/plant_daily.xlsx"), "--set", "o2_basis=dry"
    )
    found = pl.read_csv(io.StringIO(done.stdout))
    # One day's air is 74 °C, and the day before it was 30.
    assert found["quality"].to_list() == ["good"] * 346 + ["extrapolated"] + ["good"] * 112
    assert found["efficiency"].is_between(90, 96.5).all()
