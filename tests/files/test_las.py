import io
import re

import lasio
import numpy as np
import pytest

from softsense.adapters.files import text
from softsense.adapters.files.formats import read_grids
from softsense.adapters.files.options import Mapped, ReadOptions
from softsense.adapters.files.table import Table
from softsense.adapters.files.write_las import write_las
from softsense.contract import Output
from softsense.errors import SoftsenseError
from softsense.signals import Signal
from support.data import DATA, data_file

HEADER = """~Version
VERS. 2.0 :
WRAP. {wrap} :
~Well
NULL. -1 : null
WELL. A-1 #2 : name
DATE. 2027-01-04 08:30 : date
~Curve
DEPT.F :
GR  .GAPI :
RHOB.K/M3 :
~A
"""


@pytest.mark.parametrize("block", [5, 2**20])
@pytest.mark.parametrize(
    ("wrap", "data"),
    [
        ("NO", "100 50 2500\n# comment\n\n200\t-1   2400,0\n~Other\n1 2 3\n"),
        ("NO", "100 50 2500\n200.0-999.25 2400\n"),
        ("YES", "100\n50\n2500\n200\n-1 2400\n"),
    ],
)
def test_a_log(read, monkeypatch, block, wrap, data):
    monkeypatch.setattr(text, "BLOCK", block)
    assert read(HEADER.format(wrap=wrap) + data) == {
        "depth": [30.48, 60.96],
        "gamma_ray": [50, None],
        "bulk_density": [2.5, 2.4],
        "asset": ["A-1 #2"] * 2,
        "time": [1799051400 * 10**9] * 2,
    }


def test_a_lost_value_never_moves_the_others(table, read):
    opened = table(HEADER.format(wrap="NO") + "100 50 2500\n200 2400\n")
    assert np.isnan(opened.read()["gamma_ray"][1])
    assert opened.faults == [(14, "it has 2 cells where the header has 3.")]
    with pytest.raises(SoftsenseError, match="Line 16"):
        read(HEADER.format(wrap="YES") + "100\n50\n200\n60 2400\n")


def test_the_index_is_the_depth_in_the_unit_of_its_start(read):
    log = "~V\nVERS. 1.2 :\n~W\nSTRT.FT 100 :\nWELL. My well 1 : WELL\n~C\nTDEP. :\nGR. :\n~A\n100 50\n"
    assert read(log) == {"depth": [30.48], "gamma_ray": [50], "asset": ["My well 1"]}


def every_curve(path, sheet="1"):
    """The file's curves as they stand, one a column, and its faults."""
    grid = read_grids(path, None, lambda header: None)[int(sheet) - 1]
    names = [h if h not in grid.headers[:n] else f"{h}#2" for n, h in enumerate(grid.headers)]
    maps = {f"c{n}": Mapped(name, "") for n, name in enumerate(names) if name not in ("CDES", "TIME", "DATE")}
    opened = Table(path, map(Signal, maps), ReadOptions(maps, sheet=sheet))
    found = opened.read()
    return np.column_stack([found[name] for name in maps]), opened.faults


@pytest.mark.parametrize(
    "name", sorted(str(p.relative_to(DATA)) for p in DATA.glob("las/**/*.las")) or ["las"]
)
def test_public_files_give_the_numbers_in_their_text(name):
    path = data_file(name)
    if path.name == "header_only.las":
        with pytest.raises(SoftsenseError, match=r"no ~A section.*line 31"):
            every_curve(path)
        return
    written = path.read_text("utf-16" if "utf16" in name else "latin-1")
    data_sets = re.findall(r"(?m)^~(?:A|Log_Data).*\n([^~]*)", written)
    assert data_sets
    for number, data in enumerate(data_sets, 1):
        found, faults = every_curve(path, str(number))
        data = re.sub(r"(?m)^#.*|^\S+:\S+ \S+", "", data).replace("(null)", "-999.25")
        data = (
            re.sub(r",[A-Z][^,]*|,", " ", data) if path.name == "sample_3.0.las" else data.replace(",", ".")
        )
        if path.name == "null_policy_runon.las":
            # Where two values touch with no sign between them, nothing says where the first ends.
            assert [line for line, _ in faults] == [33, 35]
            data = re.sub(r"(?m)^.*\.\d+\.\d.*$", "nan " * 7, data).replace("-", " -")
        else:
            assert not faults
        expected = np.array(data.split(), dtype=float).reshape(found.shape)
        expected[np.isin(expected, (-999.25, -9999, -99999))] = np.nan
        np.testing.assert_array_equal(found, expected)


def test_a_written_log_opens_in_lasio_and_here(read, tmp_path):
    columns = {
        "asset": np.array(["井 7\n~A"] * 3, dtype=object),
        "depth": np.array([10.0, 10.5, 11.0]),
        "sw": np.array([0.25, np.nan, 1.0]),
        "fluid": np.array(["oil", None, "water"], dtype=object),
    }
    stream = io.BytesIO()
    write_las(stream, columns, {"sw": Output("sw", "v/v", "Water: saturation")})
    (tmp_path / "out.las").write_bytes(stream.getvalue())
    log = lasio.read(tmp_path / "out.las")
    assert (log.well.WELL.value, log.well.STEP.value, log.curves.SW.unit) == ("井 7 ~A", 0.5, "v/v")
    np.testing.assert_array_equal(log["SW"], columns["sw"])
    assert log.params[f"FLUID_{log['FLUID'][2]:.0f}"].value == "water"
    assert read(stream.getvalue())["sw"] == [0.25, None, 1.0]
