"""Results depend on each asset's order of arrival, and on nothing else."""

import csv
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softsense.adapters.files.readings import readings
from softsense.adapters.files.table import Table
from softsense.discovery import create_plugin
from softsense.signals import GLOSSARY
from support.agent import WELL_SETTINGS
from support.data import data_file
from support.engine import Bench, assert_same_points, reading
from support.plugins import Boiler, Coal, Counter, Log

NUMBERS = st.sampled_from([1.0, 2.0, 3.0, 50.0, None])
SIGNALS = ("moisture", "ash", "sulfur", "flue_temp", "flue_o2", "fly_ash_carbon", "x", "total")
TIMED = st.builds(
    lambda at, asset, sample, values: reading(at, asset, sample, **values),
    st.none() | st.integers(0, 6),
    st.sampled_from("ab"),
    st.sampled_from([None, None, "A", "B"]),
    st.dictionaries(st.sampled_from(SIGNALS), NUMBERS, min_size=1),
)
LOGGED = st.builds(
    lambda at, depth, values: reading(at, depth=depth, **values),
    st.none() | st.integers(0, 1),
    st.sampled_from([1.0, 2.0, 3.0]),
    st.dictionaries(
        st.sampled_from(["resistivity", "porosity", "gamma_ray"]), st.sampled_from([0.1, 0.2]), min_size=1
    ),
)


@settings(max_examples=120)
@given(st.lists(st.lists(TIMED | LOGGED, max_size=12), max_size=4))
def test_batches_and_restarts_change_nothing_and_no_point_is_overwritten(bursts):
    whole, single = (Bench(coal=Coal(), boiler=Boiler(), log=Log(), counter=Counter()) for _ in range(2))
    for burst in bursts:
        whole.feed(*burst, elapsed=0.6)
        for one in burst:
            single.feed(one).restart()
        single.feed(elapsed=0.6)
    assert_same_points(single.settle().by_identity(), whole.settle().by_identity())


def _real_streams():
    with data_file("coal/us_coals.csv").open() as file:
        coals = list(csv.DictReader(file))[::25]
    streams = {"unit1": [], "unit2": []}
    for number, coal in enumerate(coals):
        asset, at = f"unit{number % 2 + 1}", number * 600
        inputs = {name: float(coal[name]) for name in ("moisture", "ash", "volatile_matter", "sulfur")}
        streams[asset] += [
            reading(at + 10, asset, flue_temp=130 + number % 7, flue_o2=4, air_temp=20),
            reading(at, asset, coal["sample"], **inputs),
        ]
        if number % 5 == 4:
            earlier = coals[number - 4]
            streams[asset].append(reading(None, asset, earlier["sample"], carbon=float(earlier["carbon"])))
    log = Table(data_file("wells/volve_15-9-19-A.las"), GLOSSARY.values()).read()
    streams["well"] = readings(log, "well", 0)[2150:3150]
    return list(streams.values())


def _run(streams, size, seed):
    turns = [place for place, stream in enumerate(streams) for _ in stream]
    random.Random(seed).shuffle(turns)
    sources = list(map(iter, streams))
    rows = [next(sources[turn]) for turn in turns]
    bench = Bench(
        elements=create_plugin("coal_elements", {}),
        boiler=create_plugin("boiler_efficiency", {"o2_basis": "dry"}),
        water=create_plugin("water_cut", WELL_SETTINGS),
    )
    for start in range(0, len(rows), size):
        bench.feed(*rows[start : start + size])
    bench.settle()
    return bench.by_identity(), sorted((a.asset, a.alarm, a.event, a.time) for a in bench.alarms)


@pytest.mark.parametrize("size", [1, 7, 100])
def test_real_data_at_any_batch_size_and_interleaving(size):
    streams = _real_streams()
    points, alarms = _run(streams, 10**6, seed=0)
    assert {"elements", "boiler", "boiler_revised", "water", "water_zones", "model_health"} <= {
        key[0] for key in points
    }
    found, found_alarms = _run(streams, size, seed=size)
    assert_same_points(found, points)
    assert found_alarms == alarms != []
