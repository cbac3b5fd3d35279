import csv
import io
import subprocess

import lasio
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softsense import predict
from softsense.adapters.files.write_csv import csv_bytes
from support.command import SOFTSENSE, softsense
from support.data import data_file

HEADER = "moisture,ash,volatile_matter"
WELL = ["--set", "rw=0.021", "--set", "oil_viscosity=0.61", "--set", "water_viscosity=0.32"]


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_one_row_for_each_row_with_its_keys():
    sheet = f"sample,date,mine,{HEADER}\n=1+1,2027-01-04,North,11.1,10,35\nB,,,11.1,,35\nC,,,x,10,35\n"
    done = softsense("predict", "coal_elements", "-", "--keep", "mine", input=sheet)
    found = rows(done.stdout)
    assert [row["quality"] for row in found] == ["good", "missing ash", "unreadable moisture"]
    assert list(found[0].values())[:3] == ["2027-01-04T00:00:00Z", "'=1+1", "North"]
    expected = predict("coal_elements", {"moisture": [11.1], "ash": [10.0], "volatile_matter": [35.0]})
    assert float(found[0]["carbon"]) == pytest.approx(expected["carbon"][0])
    assert found[1]["carbon"] == ""
    assert "line 4: moisture: 'x' is not a number" in done.stderr
    assert "Rows by quality: good (1); missing ash (1); unreadable moisture (1)." in done.stderr


def test_a_missing_column_is_explained_and_the_old_output_stays(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    done = softsense(
        "predict",
        "coal_elements",
        "-",
        "-o",
        tmp_path / "out.csv",
        input="moisture,Asche,VM\n1,2,3\n",
        check=False,
    )
    assert done.returncode == 1
    assert "--map ash=COLUMN" in done.stderr
    assert "Asche" in done.stderr
    assert (tmp_path / "out.csv").read_text() == "old"


def test_an_input_is_never_overwritten(tmp_path):
    (path := tmp_path / "coal.csv").write_text(f"{HEADER}\n11,10,35\n")
    assert "overwritten" in softsense("predict", "coal_elements", path, "-o", path, check=False).stderr
    assert path.read_text().startswith(HEADER)


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_file_does_not_stop_the_rest(tmp_path, jobs):
    files = {"a.csv": f"{HEADER}\n11,10,35\n", "b.csv": "", "c.csv": f"sample,{HEADER}\nC,11,10,35\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    done = softsense("predict", "coal_elements", *files, "--jobs", jobs, cwd=tmp_path, check=False)
    assert [(r["file"], r["sample"], r["quality"]) for r in rows(done.stdout)] == [
        ("a.csv", "", "good"),
        ("c.csv", "C", "good"),
    ]
    assert done.returncode == 1
    assert "b.csv: It is empty" in done.stderr


def test_learning_follows_the_labels_and_only_when_asked():
    sheet = f"{HEADER},carbon\n" + "".join(f"11,{10 + n / 50},35,{66 - n / 70}\n" for n in range(30))
    plain, learnt = (
        [
            float(row["carbon"])
            for row in rows(softsense("predict", "coal_elements", "-", *flag, input=sheet).stdout)
        ]
        for flag in ([], ["--learn"])
    )
    assert learnt[0] == pytest.approx(plain[0])
    assert abs(learnt[-1] - 65.6) < abs(plain[-1] - 65.6) / 2


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    (tmp_path / "coal.csv").write_text(f"{HEADER}\n" + "11,10,35\n" * 5000)
    command = [*SOFTSENSE, "predict", "coal_elements", tmp_path / "coal.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_well_gives_a_log_zones_and_a_report(tmp_path):
    well = data_file("wells/volve_15-9-19-A.las")
    results = ["-o", "{name}.las", "--zones", "zones.csv", "--report", "plot.html"]
    softsense("predict", "water_cut", well, *WELL, *results, cwd=tmp_path)
    log = lasio.read(tmp_path / well.name)
    np.testing.assert_allclose(log.index, lasio.read(well).index)
    assert np.nanmedian(log["WATER_CUT"][(log.index > 3950) & (log.index < 3975)]) > 0.9
    assert {row["asset"] for row in rows((tmp_path / "zones.csv").read_text())} == {"15-9-19-A"}
    assert "15-9-19-A" in (tmp_path / "plot.html").read_text()


@pytest.mark.parametrize(("header", "drawn"), [("DT", True), ("DT (furlongs)", False)])
def test_a_curve_that_is_not_used_is_plotted_and_costs_no_answer(tmp_path, header, drawn):
    log = f"depth,resistivity,porosity,{header}\n1,20,0.2,81.25\n2,20,0.2,junk\n3,20,0.01,82\n"
    done = softsense("predict", "water_cut", "-", *WELL, "--report", "plot.html", input=log, cwd=tmp_path)
    assert "Rows by quality: good (2); non-reservoir (1)." in done.stderr
    assert ('"name":"DT"' in (tmp_path / "plot.html").read_text().replace('": "', '":"')) == drawn
    assert ("The plot has only the curves that water_cut reads" in done.stderr) != drawn


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text(st.sampled_from(list('=+-@a ,;"\t\r\n灰')), min_size=1, max_size=6), st.floats())
def test_written_text_is_never_a_formula_and_numbers_are_exact(word, number):
    written = csv_bytes({f"{word}.": np.array([word], dtype=object), "x": np.array([number])}).decode()
    for separator in ",;\t":
        for row in csv.reader(io.StringIO(written, newline=""), delimiter=separator):
            formulas = [cell for cell in row if cell.lstrip(" ").startswith(tuple("=+-@"))]
            assert not formulas or (separator == "," and list(map(float, formulas)) == [number])
    _, (text, value) = csv.reader(io.StringIO(written, newline=""))
    assert text.replace("'", "") == word
    assert float(value) == number if np.isfinite(number) else value == ""
