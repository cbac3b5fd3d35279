"""The prospect plugin through the command, on synthetic anomalies."""

import io

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import softsense as package
from softsense.cli import build
from softsense.errors import SoftsenseError
from softsense_plugins.prospect import Prospect
from softsense_simulators.prospects import table
from support.command import softsense


def anomalies(seed, rows):
    return pl.DataFrame({name: column.tolist() for name, column in table(seed, rows).items()})


def run(*arguments):
    """In this process, since starting the command for every case would take most of the time."""
    result = CliRunner().invoke(build(arguments[0]), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def train(folder, frame, *options):
    frame.write_csv(folder / "drilled.csv")
    return run("train", "prospect", folder / "drilled.csv", "-o", folder / "model.json", *options)


def predict(folder, frame):
    frame.write_csv(folder / "new.csv")
    done = softsense("predict", "prospect", "new.csv", "--model", "model.json", cwd=folder)
    return pl.read_csv(io.StringIO(done.stdout), schema_overrides={"class": pl.String})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prospect")
    printed = train(folder, anomalies(0, 90).with_row_index("No."))
    assert "Scores: fluorescence, propane" in printed and "sigma0" in printed
    return folder


def test_new_anomalies_get_a_class_a_confidence_and_standard_errors(trained):
    new = anomalies(1, 600)
    found = predict(trained, new.drop("class"))
    right = found["class"] == new["class"]
    assert right.mean() > 0.9
    assert found["confidence"].mean() == pytest.approx(right.mean(), abs=0.06)
    assert found["confidence"].filter(~right).mean() < found["confidence"].filter(right).mean() - 0.1
    for row in found.head(30).iter_rows(named=True):
        node = row["class"].replace(" ", "_")
        assert row[f"output_{node}"] == max(v for name, v in row.items() if name.startswith("output_"))
        assert row["standard_error"] == row[f"error_{node}"] > 0


def test_an_odd_anomaly_is_marked_and_an_incomplete_one_gets_no_class(trained):
    new = table(2, 3)
    new["gravity"][1:] = 40, np.nan
    found = package.predict("prospect", new, model=trained / "model.json")
    assert list(found["quality"]) == ["good", "extrapolated", "missing gravity"]
    assert found["class"][2] is None


def test_the_users_own_headers_and_classes_are_kept(tmp_path):
    names = {"oil and gas": "油气区", "oil": "Oil+", "gas": "oil-", "a little oil": "a: b", "dry": "✗"}
    headers = {"fluorescence": "同步荧光 (330 nm)", "propane": "porosity", "ethane": "C2.H6"}
    frame = (
        anomalies(0, 60).with_columns(pl.col("class").replace(names), pl.col("propane") * 100).rename(headers)
    )
    train(tmp_path, frame.rename({"class": "结论"}), "--map", "class=结论")
    found = predict(tmp_path, frame.drop("class"))
    assert (found["class"] == frame["class"]).mean() > 0.95
    assert sum(name.startswith("output_") for name in found.columns) == 6


@pytest.mark.parametrize(("column", "options"), [("class", []), ("level", ["--map", "class=level"])])
def test_ten_anomalies_with_numbered_classes_are_enough(tmp_path, column, options):
    frame = anomalies(0, 10).with_columns(pl.col("class").rank("dense"))
    train(tmp_path, frame.rename({"class": column}), *options)
    assert predict(tmp_path, frame.drop("class"))["class"].to_list() == [str(n) for n in frame["class"]]


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (anomalies(0, 5), "Too few rows"),
        (anomalies(0, 90).filter(pl.col("class") == "oil"), "only one class"),
        (anomalies(0, 30).with_columns(gravity=1), "'gravity' is constant"),
        (anomalies(0, 30).drop("class"), "class"),
        (anomalies(0, 30)["sample", "class"], "no column of scores"),
    ],
)
def test_a_bad_training_file_is_explained(tmp_path, frame, words):
    with pytest.raises(SoftsenseError, match=words):
        train(tmp_path, frame)
    assert not (tmp_path / "model.json").exists()


def test_without_a_model_it_says_how_to_train_one():
    with pytest.raises(SoftsenseError, match="softsense train prospect"):
        package.predict("prospect", table(0, 3))


def test_numbers_that_name_or_place_an_anomaly_are_not_scores():
    headers = ["Anomaly ID", "序号", "Easting", "F1", "lead", "Class"]
    assert Prospect.training_settings({}, headers) == {"scores": ["F1", "lead"]}
    assert Prospect.training_settings({"scores": ["Easting"]}, headers) == {"scores": ["Easting"]}
