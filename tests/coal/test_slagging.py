import io

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

import softsense
from support.command import softsense as command

OXIDES = ("sio2", "al2o3", "fe2o3", "cao", "mgo", "na2o", "k2o", "tio2")
ASH = dict(zip(OXIDES, (50, 25, 12, 5, 1.5, 0.8, 1.7, 1), strict=True))
IRON_RICH = ASH | {"sio2": 36, "al2o3": 18, "fe2o3": 33}
REFRACTORY = ASH | {"sio2": 56, "al2o3": 32, "fe2o3": 4, "cao": 1}
LIGNITIC = ASH | {"sio2": 34, "al2o3": 17, "fe2o3": 6, "cao": 22, "mgo": 5, "na2o": 4}


def predicted(tmp_path, rows, *options):
    pl.DataFrame(rows).write_csv(tmp_path / "ash.csv")
    return pl.read_csv(io.StringIO(command("predict", "slagging", tmp_path / "ash.csv", *options).stdout))


@pytest.mark.parametrize("sulfur", [{"sulfur_dry": 2}, {"sulfur": 1.8, "moisture": 10}])
def test_reference_vector(one, sulfur):
    found = one("slagging", ASH | sulfur | {"softening_temp": 1300})
    digits = {"base_acid_ratio": 4, "silica_ratio": 2, "sulfur_index": 3, "fouling_index": 3}
    digits |= {"slagging_index": 3, "t250": 1}
    assert [round(found[name], n) for name, n in digits.items()] == [
        0.2763,
        72.99,
        0.553,
        0.221,
        1.926,
        1408.5,
    ]
    assert (found["ash_type"], found["slagging_class"], found["fouling_class"]) == (
        "bituminous",
        "medium",
        "medium",
    )
    assert found["disagreement"] == approx(2 / 6)  # Rs and T250 say slight


def test_iron_slags_and_alumina_does_not(one):
    severe, slight = one("slagging", IRON_RICH), one("slagging", REFRACTORY)
    assert (severe["slagging_class"], slight["slagging_class"]) == ("severe", "slight")
    assert severe["slagging_risk"] > 0.9 > 0.05 > slight["slagging_risk"]


def test_lignitic_ash_has_its_own_indices(one):
    found = one("slagging", LIGNITIC | {"sulfur": 0.4, "deformation_temp": 1150, "hemispherical_temp": 1200})
    assert (found["ash_type"], found["fusion_index"], found["fouling_class"]) == ("lignitic", 1160, "high")
    assert np.isnan([found["sulfur_index"], found["t250"]]).all()
    assert 1150 < found["softening_temp_low"] < found["softening_temp_high"] < 1200


def test_a_measured_temperature_wins_and_a_bound_is_only_a_bound(tmp_path):
    found = predicted(tmp_path, [IRON_RICH | {"ST": cell} for cell in ("1420", ">1400", "")])
    assert found["slagging_class"].to_list() == ["slight", "slight", "severe"]
    assert found["softening_source"].to_list() == [
        "measured",
        "predicted within measured bounds",
        "predicted",
    ]
    assert found["softening_temp"][0] == 1420
    assert 1400 < found["softening_temp_low"][1] < found["softening_temp"][1] < 1500


def test_without_ash_data_there_is_no_guess(one):
    found = one("slagging", ASH | {"fe2o3": np.nan})
    assert (found["quality"], found["slagging_class"]) == ("missing fe2o3", None)
    assert "cannot close" in one("slagging", ASH | {"sio2": 90})["quality"]
    assert "out of order" in one("slagging", ASH | {"IDT": 1400, "FT": 1200})["quality"]


def test_missing_alkalis_are_owned_up_to_and_give_no_fouling_class(one):
    found = one("slagging", {name: ASH[name] for name in OXIDES[:5]})
    assert (found["defaulted"], found["fouling_class"], found["quality"]) == ("na2o k2o tio2", None, "good")


@pytest.mark.parametrize("setting", ["softening_limits", "fusion_index_limits", "t250_limits"])
def test_limits_in_fahrenheit_are_refused(one, setting):
    with pytest.raises(softsense.SoftsenseError, match="For 2300 °F, write 1260"):
        one("slagging", {"sio2": 50}, **{setting: [2300, 2530]})


def test_a_units_own_limits(one):
    found = one("slagging", ASH | {"softening_temp": 1300}, softening_limits=[1350, 1450])
    assert (found["slagging_class"], found["slagging_risk"] > 0.9) == ("severe", True)


@given(st.lists(st.floats(1, 60), min_size=5, max_size=5), st.sampled_from([np.nan, 900, 1500, 1800]))
def test_class_risk_and_interval_tell_one_story(parts, bound):
    table = {name: [max(90 * part / sum(parts), 1)] for name, part in zip(OXIDES, parts, strict=False)}
    found = softsense.predict("slagging", table | {"softening_temp_above": bound})
    if found["quality"][0] in ("good", "extrapolated"):
        assert found["softening_temp_low"] < found["softening_temp"] < found["softening_temp_high"]
        assert not found["softening_temp_low"] < bound
        assert (found["slagging_risk"][0] > 0.5) == (found["slagging_class"][0] == "severe")
    else:
        assert found["quality"][0].startswith("impossible")


def test_a_unit_that_slags_on_a_medium_ash_learns_so_alone(tmp_path):
    row = ASH | {"softening_temp": 1310}
    rows = [row | {"asset": "1", "slagging_class": "Severe"}] * 6 + [
        row | {"asset": "2", "slagging_class": None}
    ]
    found = predicted(tmp_path, rows, "--learn")
    assert found["slagging_class"].gather([0, 5, 6]).to_list() == ["medium", "severe", "medium"]
    assert found["limit_shift"][5] > 50
