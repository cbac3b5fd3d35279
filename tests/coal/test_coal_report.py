import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from softsense.signals import GLOSSARY, boiler, coal
from softsense.signals.coal_report import harmonise
from softsense.signals.vocabulary import Vocabulary, fold


def report(**values):
    columns, reasons = harmonise({name: np.array([float(value)]) for name, value in values.items()}, 1)
    return {name: column[0] for name, column in columns.items()}, None if reasons is None else reasons[0]


# The worked example of ASTM D3180, as the chemics package gives it.
AS_RECEIVED = {"carbon": 46.862, "hydrogen": 3.458, "oxygen": 13.273, "nitrogen": 0.686, "sulfur": 0.569}


def test_air_dried_report_with_the_moisture_in_its_hydrogen_and_oxygen():
    found, reason = report(
        carbon_ad=60.08,
        hydrogen_with_moisture_ad=5.44,
        oxygen_with_moisture_ad=25.01,
        nitrogen_ad=0.88,
        sulfur_ad=0.73,
        ash_ad=7.86,
        moisture_ad=9,
        air_drying_loss=22,
    )
    expected = AS_RECEIVED | {"ash": 6.131, "moisture": 29.02}
    assert {name: round(found[name], 3) for name in expected} == expected
    assert (found["basis"], reason) == ("as received", None)


@pytest.mark.parametrize(
    ("suffix", "values"),
    [("_dry", (66.022, 4.871, 18.7, 0.967, 0.802)), ("_daf", (72.264, 5.332, 20.468, 1.058, 0.878))],
)
def test_dry_and_ash_free_reports(suffix, values):
    given = {name + suffix: value for name, value in zip(AS_RECEIVED, values, strict=True)}
    found, _ = report(moisture=29.02, ash_dry=8.637, **given)
    assert {name: found[name] for name in AS_RECEIVED} == approx(AS_RECEIVED, abs=1e-3)


def test_an_analysis_that_closes_without_moisture_counts_it_in_hydrogen_and_oxygen():
    found, _ = report(moisture=29.02, ash=6.131, **AS_RECEIVED | {"hydrogen": 6.705, "oxygen": 39.046})
    assert {name: found[name] for name in AS_RECEIVED} == approx(AS_RECEIVED, abs=1e-3)
    assert report(moisture=29.02, ash=6.131, **AS_RECEIVED)[0]["hydrogen"] == 3.458


def test_net_heating_value_changes_basis_through_the_gross():
    dry_net = 27.113 / 0.8888 - 0.024417 * 8.936 * 4.5 / 0.8888
    assert report(moisture=11.12, ash=9.99, net_cv_dry=dry_net)[0]["net_cv"] == approx(25.8596, abs=1e-4)
    air_dried = dry_net * 0.97 - 0.024417 * 3
    found, _ = report(moisture=11.12, moisture_ad=3, ash=9.99, net_cv_ad=air_dried)
    assert found["net_cv"] == approx(25.8596, abs=1e-4)


def test_bomb_value_loses_the_heat_of_its_acids():
    found, _ = report(moisture_ad=2, ash_ad=20, sulfur_ad=2, bomb_cv_ad=26)
    assert found["gross_cv"] == approx(26 - 0.1882 - 0.0416)


@given(st.floats(3, 50), st.floats(0, 1), st.floats(1, 40), st.floats(5, 60))
def test_every_basis_gives_the_same_coal(moisture, residual_share, ash_dry, volatile_daf):
    residual = moisture * residual_share
    volatile_dry = volatile_daf * (1 - ash_dry / 100)
    ashes = {"ash_dry": ash_dry, "ash_ad": ash_dry * (1 - residual / 100)}
    volatiles = {"_daf": volatile_daf, "_dry": volatile_dry, "_ad": volatile_dry * (1 - residual / 100)}
    for ash in ashes:
        for suffix, value in volatiles.items():
            mixed = {ash: ashes[ash], f"volatile_matter{suffix}": value}
            found, reason = report(moisture=moisture, moisture_ad=residual, **mixed)
            assert (found["volatile_matter"], reason) == (approx(volatile_dry * (1 - moisture / 100)), None)


def test_each_row_keeps_its_own_basis_when_it_has_no_total_moisture():
    nan = np.nan
    given = {
        "moisture": np.array([10, nan, nan, nan]),
        "moisture_ad": np.array([2, 2, nan, 2]),
        "ash": np.array([nan, nan, nan, 15]),
        "ash_dry": np.array([20, 20, 20, nan]),
    }
    found, _ = harmonise(given, 4)
    assert found["basis"].tolist() == ["as received", "air dried", "dry", "as received"]
    np.testing.assert_allclose(found["ash"], [18, 19.6, 20, 15])
    np.testing.assert_allclose(found["moisture"], [10, 2, 0, nan])
    assert np.isnan(given["ash"][0])


@pytest.mark.parametrize("fixed_carbon", [45, 45.4, 48.5, 50, 60])
def test_fixed_carbon_on_another_basis_spoils_nothing(fixed_carbon):
    found, reason = report(moisture=10, ash=15, volatile_matter=30, fixed_carbon=fixed_carbon)
    assert (found["fixed_carbon"], reason) == (approx(45, abs=0.5), None)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"moisture": 40, "ash": 35, "volatile_matter": 30}, "reach 100"),
        ({"moisture": 10, "ash": 15, "volatile_matter": 30, "fixed_carbon": 35}, "does not add up"),
        ({"moisture": 10, "ash": 15, "volatile_matter": 30, "fixed_carbon": 70}, "does not add up"),
        ({"moisture": 10, "ash": 15, "volatile_matter": 30, "fixed_carbon": 55}, "ash_dry"),
        ({"moisture": 0.1, "ash": 0.15, "volatile_matter": 0.3, "fixed_carbon": 0.45}, "does not add up"),
        ({"moisture": 10, "ash_ad": 15, "volatile_matter_ad": 30}, "missing moisture_ad"),
    ],
)
def test_a_report_that_cannot_close_says_why(values, words):
    assert words in report(**values)[1]


def test_no_spelling_means_two_signals():
    meanings = {}
    for signal in (*coal.SIGNALS, *boiler.SIGNALS):
        for spelling in (signal.name, *signal.aliases):
            assert meanings.setdefault(fold(spelling), signal.name) == signal.name


@pytest.mark.parametrize(
    ("header", "signal", "scale"),
    [
        ("Qnet,ar (kcal/kg)", "net_cv", 0.0041868),
        ("HHV (Btu/lb)", "gross_cv", 0.002326),
        ("Qgr,ad (kJ/kg)", "gross_cv_ad", 0.001),
        ("Vdaf", "volatile_matter_daf", 1),
        ("St,d", "sulfur_dry", 1),
        ("Inherent moisture", "moisture_ad", 1),
        ("空干基固定碳", "fixed_carbon_ad", 1),
        ("A侧氧量", "flue_o2_a", 1),
    ],
)
def test_laboratory_notation(header, signal, scale):
    binding = Vocabulary(GLOSSARY.values()).bind(header)
    assert (binding.signal, binding.scale) == (signal, approx(scale))
