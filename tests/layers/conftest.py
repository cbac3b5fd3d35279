import json

import polars as pl
import pytest

from support.beds import CURVES, bedded_log
from support.command import softsense


@pytest.fixture(scope="session")
def write_csv():
    def write(path, table):
        pl.DataFrame({name: column.tolist() for name, column in table.items()}).write_csv(path)
        return path

    return write


@pytest.fixture(scope="session")
def model(tmp_path_factory, write_csv):
    folder = tmp_path_factory.mktemp("layers")
    source, path = write_csv(folder / "beds.csv", bedded_log()), folder / "model.json"
    curves = f"curves={json.dumps(CURVES)}"
    done = softsense(
        "train", "flooded_layer", source, "--set", curves, "--learner", "tree_ensemble", "-o", path
    )
    assert done.returncode == 0, done.stderr
    return path
