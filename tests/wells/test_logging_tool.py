import json
from datetime import UTC, datetime
from itertools import groupby, islice, takewhile

import pandas as pd
import pytest

import softsense
from softsense_simulators import logging_tool

START = datetime(2027, 1, 4, 8, tzinfo=UTC)


def logged(seed, seconds):
    sent = takewhile(lambda message: message[0] < seconds, logging_tool.messages(seed, START))
    return pd.DataFrame([row for _, _, payload in sent for row in json.loads(payload)])


@pytest.mark.parametrize("seed", range(8))
def test_the_tool_passes_oil_shale_and_a_flooded_sand_within_half_a_minute(seed):
    found = softsense.predict("water_cut", logged(seed, 25), **logging_tool.FLUIDS)
    beds = [kind for kind, run in groupby(found.fluid_class) if len(list(run)) * logging_tool.STEP > 1.2]
    assert beds[:3] == ["non-reservoir", "oil", "non-reservoir"]
    assert (found.water_cut > 0.8).sum() * logging_tool.STEP > 2.5


def test_each_pass_covers_the_same_depths_at_later_times():
    rows = logged(1, 300)
    first, second = (rows.depth[rows["pass"] == name].tolist() for name in rows["pass"].unique()[:2])
    assert first == second
    assert (pd.to_datetime(rows.time, format="ISO8601").diff().dropna() > pd.Timedelta(0)).all()


def test_several_wells_arrive_in_order_and_repeat_with_the_seed():
    sent, again = (list(islice(logging_tool.messages(3, START, ["a", "b"], block=1), 20)) for _ in range(2))
    assert sent == again == sorted(sent)
    assert {topic for _, topic, _ in sent} == {"field/a/log", "field/b/log"}


def test_the_labels_rank_with_the_water_cut():
    table = pd.DataFrame(logging_tool.table(seed=1, wells=2))
    cut = softsense.predict("water_cut", table, **logging_tool.FLUIDS).water_cut
    ranked = cut.groupby(table.layer_class).median().sort_values()
    assert list(ranked.index) == ["unflooded", "weak", "medium", "strong"]
