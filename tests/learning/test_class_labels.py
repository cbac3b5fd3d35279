"""Class labels as people type them, on synthetic layers and anomalies."""

from collections import Counter

import lasio
import numpy as np

from softsense.adapters.files.write_csv import csv_bytes
from softsense.columns import take
from softsense_simulators import logging_tool, prospects
from support.command import softsense


def mistyped(labels):
    return np.array([label.upper() if row % 3 == 0 else label for row, label in enumerate(labels)], object)


def test_case_does_not_make_a_class_and_the_classes_are_counted(tmp_path):
    table = prospects.table(2, 45)
    (tmp_path / "rows.csv").write_bytes(csv_bytes(table | {"class": mistyped(table["class"])}))
    said = softsense("train", "prospect", "rows.csv", "-o", "m.json", "--learner", "bp", cwd=tmp_path).stdout
    (line,) = (line for line in said.splitlines() if line.startswith("Examples by class"))
    expected = [f"{name} ({count})".lower() for name, count in Counter(table["class"]).most_common()]
    assert line.lower() == f"examples by class: {'; '.join(expected)}."


def test_layer_classes_are_folded_and_coded_from_the_driest(tmp_path):
    table = logging_tool.table(2, wells=2)
    one = table["asset"] == table["asset"][0]
    shouted = np.array([label and label.upper() for label in table["layer_class"]], object)
    table["layer_class"] = np.where(one, shouted, table["layer_class"])
    (tmp_path / "rows.csv").write_bytes(csv_bytes(table))
    (tmp_path / "one.csv").write_bytes(csv_bytes(take(table, one)))
    curves = f"curves={list(logging_tool.CURVES)}"
    softsense("train", "flooded_layer", "rows.csv", "-o", "m.json", "--set", curves, cwd=tmp_path)
    softsense("predict", "flooded_layer", "one.csv", "--model", "m.json", "-o", "one.las", cwd=tmp_path)
    legend = [p.value.lower() for p in lasio.read(tmp_path / "one.las").params if "LAYER_CLASS" in p.mnemonic]
    assert legend[:4] == ["unflooded", "weak", "medium", "strong"]
    assert len(set(legend)) == len(legend)
