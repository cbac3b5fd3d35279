import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from softsense.columns import concatenate, size_of, take
from softsense.contract import Rows
from softsense.engine.table import TableRun
from softsense.packing import pack, unpack
from softsense_plugins.water_cut import WaterCut

# Mobility to oil is 0.5 in `o`, and to water 0.6 in `w`. `#` is shale, `?` a null and a space a gap.
SW = {"o": 0.2, "w": 0.75, "#": 1.0, "?": np.nan, " ": np.nan}
NAMED = {
    "perforations": [[1001.1, 1004], [1004, 1006.3], [1010, 1030]],
    "well_tests": [{"top": 1000, "bottom": 1012, "oil": 3, "water": 1, "unit": "bbl/d"}],
}


def log(beds):
    """Half a metre a character, from 1000 m."""
    kinds = np.array(list(beds))
    table = {
        "depth": 1000 + 0.5 * np.arange(len(beds)),
        "sw": np.array([SW[bed] for bed in beds]),
        "swi": np.full(len(beds), 0.2),
        "porosity": np.where(kinds == "#", 0.02, 0.2),
        "permeability": np.where(kinds == "w", 300.0, 100.0),
    }
    return take(table, kinds != " ")


def plugin(**settings):
    return WaterCut(oil_viscosity=2, water_viscosity=0.5, **settings)


def zones(table, **settings):
    run = TableRun(plugin(**settings))
    run.feed(table)
    found = run.summaries()
    return [{name: column[row] for name, column in found.items()} for row in range(size_of(found))]


def outline(found):
    return [(zone["zone"], zone["top"], zone["bottom"], zone["net_thickness"]) for zone in found]


def test_pay_bridges_thin_shale_and_ends_at_water_thick_shale_or_a_gap():
    assert outline(zones(log("#oooo##oowwww###o###ooo      ooo"))) == [
        ("pay", 1000.25, 1004.25, 3.0),
        ("wet", 1004.25, 1006.25, 2.0),
        ("pay", 1009.75, 1011.0, 1.25),
        ("pay", 1014.5, 1015.5, 1.0),
    ]


def test_a_perforation_is_weighted_by_what_flows_and_compared_with_its_test():
    test = {"top": 1000, "bottom": 1005, "oil": 6.12, "water": 13.8, "unit": "t/d", "name": "DST 1"}
    perforation, tested = zones(
        log("#oooo#ww##"),
        perforations=[[1000.25, 1004.25]],
        well_tests=[test],
        oil_density=0.85,
        oil_volume_factor=1.2,
    )
    assert (perforation["gross_thickness"], perforation["net_thickness"]) == (4, 3)
    assert perforation["flow_capacity"] == pytest.approx(500)
    assert perforation["water_cut"] == pytest.approx(180 / (180 + 100))
    assert perforation["water_cut_kh"] == pytest.approx(0.6)
    assert perforation["water_cut_mean"] == pytest.approx(1 / 3)
    assert perforation["sw"] == pytest.approx((0.2 * 2 + 0.75) / 3)
    assert (tested["zone"], tested["tested_water_cut"]) == ("DST 1", pytest.approx(13.8 / 21))
    assert tested["water_cut_error"] == pytest.approx(180 / (180 + 100 / 1.2) - 13.8 / 21)


def test_perforations_in_feet_are_also_summed_together():
    found = zones(log("o" * 10 + "w" * 10), perforations=[[3285, 3290], [3300, 3310]], depth_unit="ft")
    assert [zone["zone"] for zone in found] == ["perforation 1", "perforation 2", "all perforations"]
    assert found[2]["net_thickness"] == pytest.approx(15 * 0.3048)
    assert found[2]["water_cut"] == pytest.approx(360 / (360 + 50))


@pytest.mark.parametrize(
    ("beds", "quality"),
    [
        ("oooooo", "good"),
        ("oo??oo", "extrapolated"),
        ("ooo", "extrapolated"),
        ("######", "non-reservoir"),
        ("??????", "no usable log"),
    ],
)
def test_a_perforation_says_how_well_it_was_logged(beds, quality):
    [zone] = zones(log(beds), perforations=[[1000, 1002.5]])
    assert zone["quality"] == quality
    assert np.isnan(zone["water_cut"]) == ("o" not in beds)


def test_a_slipping_tool_counts_no_depth_twice_and_a_repeat_pass_stands_alone():
    table = log("#oooooooo#")
    once = outline(zones(table))
    assert outline(zones(take(table, [0, 1, 2, 3, 3, 2, 3, 4, 5, 6, 7, 8, 9]))) == once
    assert outline(zones(concatenate([table, table]))) == once * 2


BEDS = st.lists(st.tuples(st.sampled_from("oow#? "), st.integers(1, 6)), min_size=1, max_size=15).map(
    lambda beds: "o" + "".join(bed * count for bed, count in beds)
)


@given(BEDS, st.sampled_from([{}, NAMED]))
def test_logging_up_gives_the_zones_of_logging_down(beds, settings):
    def ordered(table):
        found = [zone | {"time": 0} for zone in zones(table, **settings)]
        return sorted(found, key=lambda zone: (zone["zone"], zone["top"]))

    down, up = ordered(log(beds)), ordered(take(log(beds), slice(None, None, -1)))
    assert up == [pytest.approx(zone, nan_ok=True) for zone in down]


@given(BEDS, st.sampled_from([{}, NAMED]), st.integers(1, 9), st.sampled_from([1, -1]), st.integers(1, 2))
def test_chunks_and_restarts_change_nothing(beds, settings, chunk, direction, passes):
    sensor, table = plugin(**settings), concatenate([take(log(beds), slice(None, None, direction))] * passes)
    size = size_of(table)
    rows = Rows(table | TableRun(sensor).feed(table) | {"time": 1000 * np.arange(size)}, size)

    def streamed(step):
        summary, found = sensor.summary(), []
        for start in range(0, size, step):
            found.append(summary.add(rows.take(slice(start, start + step))))
            summary.pending()
            state, summary = pack(summary.snapshot()), sensor.summary()
            summary.restore(unpack(state))
        found = [part for part in (*found, summary.pending()) if part]
        return {name: column.tolist() for name, column in concatenate(found).items()}

    whole = streamed(size)
    assert streamed(chunk) == {name: pytest.approx(values, nan_ok=True) for name, values in whole.items()}
    assert len(set(whole.get("time", []))) == len(whole.get("time", []))
