"""`train` and `evaluate` on synthetic tables, called in this process because most of them are refused."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import softsense
from softsense import Input, Output, Plugin, SoftsenseError
from softsense.cli import build
from softsense.learning import folds
from softsense.learning.uncertainty import conformal_quantile

SENSOR = ("soft_sensor", "--set", "target=y", "--set", "inputs=[a,b]")
LINEAR = (*SENSOR, "--learner", "linear")


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    build(arguments[0])(list(arguments), standalone_mode=False)


def table(rows=120, seed=0, **changes):
    random = np.random.default_rng(seed)
    a, b = random.uniform(0, 4, (2, rows))
    columns = {"a": a, "b": b, "y": 3 * a - b + random.normal(0, 0.2, rows), "site": np.arange(rows) % 8}
    columns |= {name: change(columns) for name, change in changes.items()}
    pl.DataFrame({name: column for name, column in columns.items() if column is not None}).write_csv("t.csv")
    return columns


def trained(*arguments):
    run("train", *arguments, "t.csv", "-o", "m.json")
    return json.loads(Path("m.json").read_text())


def printed_errors(capsys):
    rows = [
        [cell.strip() for cell in line.split("  ") if cell] for line in capsys.readouterr().out.splitlines()
    ]
    return {row[1]: float(row[3]) for row in rows if row and row[0] == "y"}


def test_a_model_records_its_making_and_covers_new_rows():
    columns = table(600)
    model = trained(*LINEAR, "--group", "site", "--credit", "Synthetic")
    assert (model["version"], model["plugin"], model["data"]["rows"]) == (1, "soft_sensor", 600)
    assert model["inputs"]["a"] == {"least": columns["a"].min(), "greatest": columns["a"].max()}
    assert (model["data"]["credit"], model["validation"]) == ("Synthetic", "5 folds by site (8 groups)")
    assert model["scores"][0]["mae"] == pytest.approx(0.2 * np.sqrt(2 / np.pi), rel=0.1)
    new = table(4000, seed=1)
    found = softsense.predict("soft_sensor", new, model="m.json")
    assert 0.87 <= np.mean((found["y_low"] <= new["y"]) & (new["y"] <= found["y_high"])) <= 0.93
    assert set(found["quality"]) == {"good"}


def test_a_new_combination_of_usual_values_is_extrapolated():
    table(300, b=lambda c: c["a"] + 0.1 * c["b"])
    trained(*LINEAR)
    found = softsense.predict("soft_sensor", {"a": [2, 0.5, 6], "b": [2.2, 3.5, 6.2]}, model="m.json")
    assert found["quality"].tolist() == ["good", "extrapolated", "extrapolated"]
    width = found["y_high"] - found["y_low"]
    assert (width[1:] > 1.3 * width[0]).all()


def test_intervals_are_wider_where_the_errors_are():
    table(1500, y=lambda c: 3 * c["a"] + np.random.default_rng(5).normal(0, 0.1 * np.exp(c["a"] / 2)))
    trained(*LINEAR)
    found = softsense.predict("soft_sensor", {"a": [0.5, 3.5], "b": [2, 2]}, model="m.json")
    assert (found["y_high"] - found["y"]) == pytest.approx(1.645 * 0.1 * np.exp([0.25, 1.75]), rel=0.3)


def test_auto_keeps_the_best_learner_and_reports_on_all(capsys):
    table(y=lambda c: np.sin(2 * c["a"]) + 0.1 * c["b"])
    model = trained(*SENSOR, "--learner", "auto", "--report", "r.html")
    errors = printed_errors(capsys)
    learners = {"linear", "rbf", "nn_rbf", "immune_rbf", "bp"}
    assert errors.keys() >= learners | {"gradient boosting", "mean"}
    kept = model["fits"][0]["learner"]
    assert errors[kept] == min(errors[name] for name in learners) < 0.2 * errors["linear"]
    page = Path("r.html").read_text()
    for title in ("Predicted against measured", "Residuals", "Coverage of the 90", "Error against width"):
        assert title in page
    assert "<script src" not in page


def test_holding_out_groups_exposes_a_model_that_only_remembers_them():
    level = np.random.default_rng(3).normal(0, 5, 8)
    table(a=lambda c: c["site"] + 0.01 * c["a"], y=lambda c: level[c["site"]])
    remembered, honest = (
        trained(*SENSOR, "--learner", "nn_rbf", *group)["scores"][0]["mae"]
        for group in ((), ("--group", "site"))
    )
    assert honest > 3 * remembered


def test_folds_by_time_never_look_ahead():
    times = np.random.default_rng(0).permutation(100)
    splits = list(folds.by_time(times, np.ones(100, dtype=bool)).splits())
    assert len(splits) == 5
    assert all(times[fitted].max() < times[held].min() for fitted, held in splits)


def test_a_file_with_times_is_validated_by_time_against_the_last_value(capsys):
    columns = table(80, time=lambda c: 1_800_000_000 + 60 * np.arange(80))
    assert "predicted from the time before" in trained(*LINEAR)["validation"]
    assert printed_errors(capsys)["last value"] == pytest.approx(
        np.abs(np.diff(columns["y"]))[29:].mean(), rel=1e-3
    )


def test_a_bound_is_not_taken_for_a_value():
    table(400, y=lambda c: [">6" if y > 6 else f"{y:.3f}" for y in c["y"]])
    trained(*LINEAR)
    assert softsense.predict("soft_sensor", {"a": [3.5], "b": [1]}, model="m.json")["y"] == pytest.approx(
        9.5, abs=0.3
    )


def test_inputs_default_to_the_columns_that_are_nothing_else():
    table(40, c=lambda c: c["y"] + 1, lab=lambda c: c["y"], y=lambda c: None)
    maps = ("--map", "y=lab", "--map", "c=", "--group", "site")
    model = trained("soft_sensor", "--set", "target=y", "--learner", "linear", *maps)
    assert model["fits"][0]["features"] == ["a", "b"]


def test_conformal_rank():
    assert conformal_quantile(np.arange(1.0, 20)) == 18
    assert conformal_quantile(np.arange(1.0, 5)) > 4


@pytest.mark.parametrize(
    ("rows", "changes", "arguments", "message"),
    [
        (6, {}, LINEAR, "Too few rows: 6 have a measured y"),
        (0, {}, LINEAR, "the file has none"),
        (40, {"y": lambda c: c["a"] * 0 + 2}, LINEAR, r"'y' is constant \(2\)"),
        (40, {"b": lambda c: c["a"] * 0 + 7}, LINEAR, r"'b' is constant \(7\)"),
        (40, {"b": lambda c: None}, LINEAR, "No column holds b"),
        (40, {"y": lambda c: None}, LINEAR, "No column holds y"),
        (40, {"y": lambda c: [None] * 40}, LINEAR, "No usable row has a measured y"),
        (40, {}, (*LINEAR, "--group", "sight"), "no column 'sight'. Did you mean 'site'"),
        (40, {"site": lambda c: ["x"] * 40}, (*LINEAR, "--group", "site"), "no group can be held out"),
        (40, {"site": lambda c: ["x", "y", None, "z"] * 10}, (*LINEAR, "--group", "site"), "blank on 10"),
        (40, {}, (*LINEAR, "--group", "time"), "needs a time"),
        (40, {}, (*SENSOR, "--learner", "rfb"), "no learner 'rfb'. Did you mean 'rbf'"),
        (40, {}, (*LINEAR, "--report", "t.csv"), "would be overwritten"),
        (40, {}, (*LINEAR, "--report", "no/r.html"), "cannot be written"),
        (40, {"class": lambda c: ["oil"] * 40}, ("prospect",), "only one class, 'oil'"),
        (40, {}, ("boiler_efficiency",), "no model to train"),
    ],
)
def test_a_bad_training_file_is_refused_with_its_cause(rows, changes, arguments, message):
    table(rows, **changes)
    with pytest.raises(SoftsenseError, match=message):
        trained(*arguments)
    assert not Path("m.json").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"sharpness": 1.0', '"sharpness": 1.5'), "do not match its checksum"),
        (lambda text: text.replace('"version": 1,', '"version": 2,', 1), "newer softsense"),
        (lambda text: text.replace('"plugin": "soft_sensor"', '"plugin": "slagging"'), "model for slagging"),
        (lambda text: "[1]", "not a softsense model"),
    ],
)
def test_a_bad_model_file_is_refused_with_its_cause(spoil, message):
    table(40)
    trained(*LINEAR)
    Path("bad.json").write_text(spoil(Path("m.json").read_text()))
    with pytest.raises(SoftsenseError, match=message):
        softsense.predict("soft_sensor", {"a": [1], "b": [1]}, model="bad.json")


def test_settings_that_shape_the_features_must_be_the_models():
    table(40)
    trained(*LINEAR)
    with pytest.raises(SoftsenseError, match="was trained with inputs"):
        softsense.predict("soft_sensor", {"a": [1], "b": [1]}, model="m.json", inputs=["b", "a"])


def test_evaluate_scores_a_model_file_as_predict_answers(capsys):
    table()
    trained(*LINEAR)
    new = table(60, seed=1, y=lambda c: c["y"] + 0.5)
    capsys.readouterr()
    run("evaluate", "soft_sensor", "t.csv", "--model", "m.json", "--learner", "linear", "--learn")
    errors, found = printed_errors(capsys), softsense.predict("soft_sensor", new, model="m.json")
    assert errors["model file"] == pytest.approx(np.abs(found["y"] - new["y"]).mean(), rel=1e-3)
    assert errors["learning in service"] < 0.5 * errors["model file"]


class Formula(Plugin):
    inputs = (Input("a"), Input("b"))
    outputs = (Output("y"),)

    def predict(self, rows):
        return {"y": 3 * rows["a"]}


def test_evaluate_scores_a_plugin_that_is_not_trained(capsys):
    columns = table()
    run("evaluate", f"{__name__}:Formula", "t.csv")
    expected = np.abs(3 * columns["a"] - columns["y"]).mean()
    assert printed_errors(capsys) == {"as configured": pytest.approx(expected, rel=1e-3)}
