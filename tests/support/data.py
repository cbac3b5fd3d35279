"""The public data sets, which are kept beside the checkout and not in it."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("SOFTSENSE_DATA", ROOT.parent / "shared" / "data"))


def data_file(name):
    """The path of a data file; skips the calling test when it is absent."""
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not in {DATA}; set SOFTSENSE_DATA to the folder of public data sets")
    return DATA / name
