import numpy as np
import polars as pl
import pytest

from softsense import SoftsenseError
from support.command import softsense as command

LEAN = {"Mad": 2, "Aad": 25, "Vad": 12}


@pytest.mark.parametrize(
    ("analysis", "indices", "classes"),
    [
        ((2, 20, 6), (4.005, 2.066, 0.461, 12.0), ("very hard", "very hard", "very hard", "hard")),
        ((2, 25, 12), (4.478, 3.028, 1.196, 5.083), ("hard", "medium", "medium", "hard")),
        ((3, 20, 28), (5.554, 5.22, 4.709, 1.75), ("easy", "easy", "very easy", "medium")),
    ],
)
@pytest.mark.parametrize("total_moisture", [{}, {"Mt": 12}])
def test_reference_vectors(one, analysis, indices, classes, total_moisture):
    found = one("ignition", dict(zip(LEAN, analysis, strict=True)) | total_moisture)
    assert (
        tuple(round(found[n], 3) for n in ("ignition_index", "burnout_index", "fz", "fuel_ratio")) == indices
    )
    assert tuple(found[f"{n}_class"] for n in ("ignition", "burnout", "fz", "fuel_ratio")) == classes
    assert found["method"] == "screening estimate"


def test_fz_is_not_taken_from_total_moisture(one):
    found = one("ignition", {"moisture": 12, "ash": 20, "volatile_matter": 10})
    assert np.isnan(found["fz"])
    assert found["quality"] == "good"


def test_limits_can_be_changed_but_must_rise(one):
    assert one("ignition", LEAN, ignition_limits=[3, 4, 5, 6])["ignition_class"] == "medium"
    with pytest.raises(SoftsenseError, match="above the one before"):
        one("ignition", LEAN, ignition_limits=[6, 5, 4, 3])


def test_the_sites_tests_replace_the_formula_that_they_cover(one, tmp_path):
    moisture, ash, volatile = np.random.default_rng(0).uniform((2, 10, 6), (15, 35, 35), (80, 3)).T
    tested = {"ignition_index": 3 + 0.08 * volatile - 0.02 * ash}  # synthetic
    pl.DataFrame({"moisture": moisture, "ash": ash, "volatile_matter": volatile} | tested).write_csv(
        tmp_path / "t.csv"
    )
    assert "immune_rbf" in command("train", "ignition", tmp_path / "t.csv", "-o", tmp_path / "m.json").stdout
    row = {"moisture": 8, "ash": 20, "volatile_matter": 20}
    found = one("ignition", row, model=tmp_path / "m.json")
    assert found["ignition_index"] == pytest.approx(4.2, abs=0.05)
    assert (found["ignition_class"], found["method"]) == ("hard", "trained ignition_index")
    assert found["burnout_index"] == one("ignition", row)["burnout_index"]
