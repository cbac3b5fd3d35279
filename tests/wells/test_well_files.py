"""`softsense predict water_cut` on synthetic logs with a petrophysicist's usual slips."""

import csv

import lasio
import pytest

from softsense import SoftsenseError
from softsense.discovery import create_plugin
from support.command import softsense

FLUIDS = {"oil_viscosity": 2, "water_viscosity": 0.5}
WATER_CUT = ["predict", "water_cut", "--set", "oil_viscosity=2", "--set", "water_viscosity=0.5"]


def log(depths, sw=0.2):
    return "depth,sw,swi,porosity\n" + "".join(f"{depth},{sw},0.2,0.2\n" for depth in depths)


def zones(tmp_path, text, *options):
    done = softsense(*WATER_CUT, "-", "--zones", tmp_path / "z.csv", *options, input=text, check=False)
    return done, list(csv.DictReader((tmp_path / "z.csv").read_text().splitlines()))


def test_class_codes_are_the_same_in_every_file_and_in_their_natural_order(tmp_path):
    (tmp_path / "oil.csv").write_text(log([1, 2]) + "3,,0.2,0.2\n")
    (tmp_path / "wet.csv").write_text(log([1, 2], sw=0.75) + "3,,0.2,0.2\n4,0.9,0.2,0.01\n5,9,0.2,0.2\n")
    softsense(*WATER_CUT, tmp_path / "oil.csv", tmp_path / "wet.csv", "-o", tmp_path / "{name}.las")
    oil, wet = (lasio.read(tmp_path / f"{name}.las") for name in ("oil", "wet"))
    assert [oil[name][0] for name in ("FLUID_CLASS", "FLOODING_LEVEL", "QUALITY")] == [1, 1, 1]
    assert [wet[name][0] for name in ("FLUID_CLASS", "FLOODING_LEVEL", "QUALITY")] == [3, 4, 1]
    levels = [oil.params[f"FLOODING_LEVEL_{code}"].value for code in (1, 2, 3, 4)]
    assert levels == ["unflooded", "weak", "medium", "strong"]
    assert oil["QUALITY"][2] == wet["QUALITY"][2]
    assert wet.params[f"QUALITY_{wet['QUALITY'][2]:.0f}"].value == "missing sw"


def test_perforations_outside_the_log_are_named_with_the_cure(tmp_path):
    feet = ["--map", "depth=:ft", "--set", "perforations=[[4592,4604],[4695,4725]]"]
    done, found = zones(tmp_path, log(range(4500, 4650)), *feet)
    assert (done.returncode, found) == (1, [])
    assert "Outside the log (1371.6 to 1417.02 m)" in done.stderr
    assert "--set depth_unit=ft" in done.stderr
    done, found = zones(tmp_path, log(range(4500, 4650)), *feet, "--set", "depth_unit=ft")
    assert (done.returncode, len(found)) == (0, 2)
    assert "(4500 to 4649 ft), and so without a row: perforation 2.\n" in done.stderr


def test_one_range_is_a_perforation_and_a_misshapen_one_gets_an_example():
    (span,) = create_plugin("water_cut", FLUIDS | {"perforations": [3840, 3880]}).perforations
    assert (span.top, span.bottom) == (3840, 3880)
    for wrong in ([1, 2, 3], "3840-3880", [[1, 2], [3]]):
        with pytest.raises(SoftsenseError, match=r"like \[\[3840, 3880\]"):
            create_plugin("water_cut", FLUIDS | {"perforations": wrong})
    with pytest.raises(SoftsenseError, match=r"like \[\{ top = 3840"):
        create_plugin("water_cut", FLUIDS | {"well_tests": [[1, 2]]})


@pytest.mark.parametrize("way", [1, -1])
def test_the_overlap_of_a_splice_counts_once_and_a_second_pass_is_announced(tmp_path, way):
    spliced = log([*range(1000, 1051), *range(1040, 1100)][::way])
    perforations = ["--set", "perforations=[[1030,1060],[1070,1080]]"]
    done, found = zones(tmp_path, spliced, *perforations)
    thickness = sorted((zone["zone"], float(zone["net_thickness"])) for zone in found)
    assert thickness == [("all perforations", 40), ("perforation 1", 30), ("perforation 2", 10)]
    assert "a splice" in done.stderr
    done, found = zones(tmp_path, spliced, *perforations, "--set", "max_overlap=5")
    assert len(found) == 5
    assert "another pass" in done.stderr


def test_per_cent_without_a_unit_is_reported_and_its_cure_works():
    text = "depth,sw,PHIF,VSH,RHOB,GR\n1,0.3,22,15,2.3,40\n2,0.3,24,0,2.3,40\n3,0.3,25,12,2.3,40\n"
    said = softsense(*WATER_CUT, "-", input=text).stderr
    assert "PHIF: 3 of 3 values are passed over" in said
    assert "VSH: 2 of 3 values are passed over" in said
    cures = [line.split("--map ")[1] for line in said.splitlines()]
    assert cures == ["porosity=PHIF:%", "shale_volume=VSH:%"]
    done = softsense(*WATER_CUT, "-", "--map", cures[0], "--map", cures[1], input=text)
    assert not done.stderr
    assert next(csv.DictReader(done.stdout.splitlines()))["porosity"] == "0.22"


def test_an_swi_of_one_is_not_taken_for_per_cent():
    said = softsense(*WATER_CUT, "-", input="sw,porosity,SWIRR\n0.3,0.2,1\n").stderr
    assert "SWIRR: 1 of 1 values are passed over" in said
    assert "per cent" not in said


def test_only_an_unread_column_named_like_a_missing_input_is_mentioned():
    text = "depth,sw,porosity,PERM_CORE,CALI,NPHI,GR_TOOL\n1,0.3,0.2,120,8.5,0.2,sonde\n"
    (line,) = softsense(*WATER_CUT, "-", input=text).stderr.splitlines()
    assert line.endswith("--map permeability=PERM_CORE")
    assert not softsense(*WATER_CUT, "-", "--map", "permeability=", input=text).stderr


def test_a_final_slash_makes_a_folder(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(log(range(5)))
    softsense(*WATER_CUT, "a.csv", "b.csv", "-o", "many/", "--zones", "many/", cwd=tmp_path)
    written = sorted(path.name for path in (tmp_path / "many").iterdir())
    assert written == ["a-zones.csv", "a.csv", "b-zones.csv", "b.csv"]
