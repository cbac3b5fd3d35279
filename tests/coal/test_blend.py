import io
from itertools import product

import numpy as np
import polars as pl
import pytest
from pytest import approx

from softsense import SoftsenseError
from softsense.adapters.files.table import Table
from softsense_plugins.blending.cheapest import Limit, cheapest
from softsense_plugins.blending.stock import Models, Stock
from support.command import softsense as command

# Synthetic coals.
COALS = """coal,share,price,moisture,ash,volatile_matter,sulfur,net_cv,sio2,al2o3,fe2o3,cao,mgo,max_share
Ridge,50,112,8,20,27,0.7,23,54,29,6,2,0.9,
Basin,0,64,22,8,31,0.5,20,55,26,5,5,1.4,
Valley,50,68,7,5,38,3.5,28,37,18,31,5,0.8,
"""


@pytest.fixture
def stock(tmp_path):
    def read(text=COALS):
        (tmp_path / "coals.csv").write_text(text)
        models = Models()
        return Stock(Table(tmp_path / "coals.csv", models.signals).read(), models)

    return read


def limits(*texts):
    return [Limit.parse(text) for text in texts]


def test_coal_blends_by_mass_and_oxides_by_ash():
    found = pl.read_csv(io.StringIO(command("blend", "-", input=COALS).stdout))
    blend = found.row(0, named=True)
    assert found["coal"].to_list() == ["blend", "Ridge", "Basin", "Valley"]
    assert (blend["ash"], blend["sulfur"], blend["net_cv"]) == (12.5, 2.1, 25.5)
    assert blend["fe2o3"] == (20 * 6 + 5 * 31) / 25
    assert blend["carbon"] == approx((found["carbon"][1] + found["carbon"][3]) / 2, abs=1e-3)
    assert blend["ignition_index"] == approx(3.59 + 0.054 * 32.5 / 0.8, abs=1e-3)
    assert found["slagging_class"][3] == "severe" != blend["slagging_class"]


def test_slagging_is_unknown_only_when_a_coal_in_the_blend_has_no_ash_analysis(stock):
    coals = stock(COALS.replace("55,26,5,5,1.4", ",,,,"))
    assert coals.report(coals.shares())["slagging_class"][0] != "unknown"
    assert coals.report(coals.shares(["Ridge=2", "Basin=1"]))["slagging_class"][0] == "unknown"


def test_cheapest_under_linear_limits(stock):
    assert cheapest(stock(), limits("net_cv>=22")) == approx([0, 0.75, 0.25])
    assert cheapest(stock(), limits("sulfur<=2"), per_heat=True) == approx([0, 0.5, 0.5])
    assert cheapest(stock(COALS.replace("1.4,", "1.4,30")), []) == approx([0, 0.3, 0.7])


def test_cheapest_under_a_slagging_limit_beats_every_blend_on_a_grid(stock):
    coals = stock()
    best = coals.blends(cheapest(coals, limits("softening_temp>=1400", "net_cv>=22.5"))[None])
    grid = np.array([(a, b, 100 - a - b) for a, b in product(range(101), repeat=2) if a + b <= 100]) / 100
    tried = coals.blends(grid)
    allowed = (tried["softening_temp"] >= 1400) & (tried["net_cv"] >= 22.5)
    assert (best["softening_temp"] >= 1400, best["net_cv"] >= 22.5 - 1e-6) == (True, True)
    assert best["price"] <= tried["price"][allowed].min()


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["sulfur<=0.2"], "nearest to sulfur<=0.2 is about 0.5"),
        (["sulfur<=1", "net_cv>=27"], "not with the others"),
        (["sulphur<=1"], "Did you mean 'sulfur'"),
        (["sulfur"], "Keep the quotes"),
        (["fouling_index<1"], "of Ridge is unknown"),
    ],
)
def test_limits_that_cannot_be_met_are_explained(stock, texts, words):
    with pytest.raises(SoftsenseError, match=words):
        cheapest(stock(), limits(*texts))


def test_bad_coals_and_shares_are_named(stock):
    with pytest.raises(SoftsenseError, match="Basin: cannot close"):
        stock(COALS.replace("22,8,31", "62,8,31"))
    with pytest.raises(SoftsenseError, match="Valley: impossible net_cv"):
        stock(COALS.replace("3.5,28", "3.5,6700"))
    with pytest.raises(SoftsenseError, match="The coals are: Ridge"):
        stock().shares(["Rigde=5"])
