import subprocess
import sys

import pytest

from softsense.adapters.decode import Source, limits
from softsense.packing import pack, unpack
from support.decoding import NOW, SPARKPLUG, decoder_for, message, values

SECOND = 10**9


def send(decoder, *names, received=NOW):
    return decoder.decode([message(SPARKPLUG[n][1], SPARKPLUG[n][0], received) for n in names])


def born(topic="spBv1.0/plant/#", **settings):
    decoder = decoder_for(topic, **settings)
    assert send(decoder, "node_birth", "birth")[1] == []
    return decoder


def test_births_give_values_for_the_node_and_its_devices():
    decoder = decoder_for("spBv1.0/#", map={"flue_co": "Gas/CO"})
    node, device = send(decoder, "node_birth", "birth")[0]
    assert (node.asset, node.time, values(node)) == ("edge", NOW, {"air_temp": 21.5})
    assert device.asset == "u1"
    assert values(device) == {"draught": -5, "flue_o2": 3.5, "flue_temp": 131.25, "mill_on": 1, "flue_co": 40}


def test_data_is_read_by_alias_and_a_new_birth_replaces_the_aliases():
    decoder = born()
    (reading,), _ = send(decoder, "data")
    assert (reading.time, values(reading)) == (NOW + SECOND, {"flue_o2": 4.25, "flue_temp": 140.5})
    assert values(send(decoder, "birth_swapped", "data")[0][1]) == {"flue_o2": 140.5, "flue_temp": 4.25}


def test_the_type_declared_at_birth_makes_an_integer_signed():
    assert [values(r) for r in send(born(), "by_alias", "by_name")[0]] == [{"draught": -12}] * 2


@pytest.mark.parametrize("name", ["INT8", "INT16", "INT32", "INT64", "UINT32"])
def test_integer_widths(name):
    (reading,), _ = send(decoder_for("spBv1.0/#"), name)
    assert reading.values == (4294967284 if name == "UINT32" else -128,)


@pytest.mark.parametrize("name", ["data", "by_name"])
def test_without_a_birth_nothing_is_guessed(name):
    readings, (reject,) = send(decoder_for("spBv1.0/#"), name)
    assert all(value is None for reading in readings for value in reading.values)
    assert "no birth" in reject.reason


def test_zero_is_a_value_and_null_is_not():
    assert values(send(born(), "zero_and_null")[0][0]) == {"flue_o2": 0.0, "flue_temp": None}


def test_historical_values_keep_their_own_times():
    assert [(r.time - NOW, r.values, r.historical) for r in send(born(), "backfill")[0]] == [
        (-60 * SECOND, (2.0,), True),
        (-60 * SECOND + 10**6, (3.0,), True),
        (SECOND, (4.25,), False),
    ]


def test_a_death_is_no_sign_of_life():
    decoder = born(name="edge")
    decoder.activity["edge"].latest.clear()
    assert send(decoder, "death")[0]
    assert decoder.activity["edge"].latest == {}


def test_a_death_ends_all_of_the_nodes_signals_when_it_arrives():
    decoder = born()
    assert send(decoder, "old_death") == ([], [])
    readings, _ = send(decoder, "death")
    assert {r.asset: values(r) for r in readings} == {
        "edge": {"air_temp": None},
        "u1": dict.fromkeys(["draught", "flue_o2", "flue_temp", "mill_on"]),
    }
    assert {r.time for r in readings} == {None}


def test_a_devices_death_spares_the_others():
    decoder = born()
    send(decoder, "other_birth")
    assert [r.asset for r in send(decoder, "device_death")[0]] == ["u1"]
    assert [r.asset for r in send(decoder, "death")[0]] == ["edge", "u2"]


def test_a_source_for_one_device_still_follows_its_node():
    decoder = decoder_for("spBv1.0/plant/DDATA/edge/u1", asset="boiler")
    assert Source(topic="spBv1.0/plant/DDATA/edge/u1").filters == ("spBv1.0/plant/+/edge/#",)
    readings, rejects = send(decoder, "node_birth", "birth", "other_birth", "death")
    assert [(r.asset, values(r)["flue_o2"]) for r in readings] == [("boiler", 3.5), ("boiler", None)]
    assert rejects == []


def test_units_quality_and_templates():
    decoder = decoder_for("spBv1.0/plant/+/{asset}/#", map={"flue_o2": "Analyser/O2"})
    (birth, data), rejects = send(decoder, "rich_birth", "rich_data")
    assert (birth.asset, values(birth)) == ("edge", pytest.approx({"flue_temp": 100, "flue_o2": 3}))
    assert (values(data), rejects) == ({"flue_temp": None, "flue_o2": 4}, [])


def test_a_sample_with_its_id():
    (reading,), _ = send(decoder_for("spBv1.0/#"), "laboratory")
    assert (reading.sample, values(reading)) == ("S-17", {"ash": 10.5, "moisture": 8})


def test_the_tables_survive_a_restart_and_are_saved_only_when_they_change():
    before = born()
    saved = pack(before.snapshot())
    send(before, "data")
    assert before.snapshot() is None
    after = decoder_for("spBv1.0/#", rebirth=True)
    after.restore(unpack(saved))
    assert send(after, "by_alias", "old_death", "death") == send(before, "by_alias", "old_death", "death")
    assert len(after.outgoing()) == 1


def test_a_rebirth_is_asked_for_only_when_enabled_and_not_too_often():
    passive, active = born(), born(rebirth=True)
    send(passive, "after_gap")
    send(active, "data", "rebirth")
    assert passive.outgoing() == active.outgoing() == []
    send(active, "after_gap")
    assert active.outgoing() == [SPARKPLUG["rebirth"]]
    send(active, "after_gap", received=NOW + SECOND)
    assert active.outgoing() == []
    send(active, "after_gap", received=NOW + 11 * SECOND)
    assert len(active.outgoing()) == 1


def test_junk_is_rejected_and_the_tables_stand():
    decoder = born()
    _, (reject,) = decoder.decode([message(b'{"ash": 1}', "spBv1.0/plant/DBIRTH/edge/u1")])
    assert "not a Sparkplug B payload" in reject.reason
    assert len(send(decoder, "data")[0]) == 1


def test_rebirths_do_not_use_up_the_limit_on_metrics(monkeypatch):
    monkeypatch.setattr(limits, "SPARKPLUG_METRICS", 8)
    decoder = born()
    assert send(decoder, *["node_birth", "birth"] * 5)[1] == []
    assert "Over 8 metrics" in send(decoder, "other_birth")[1][0].reason


def test_protobuf_and_polars_are_not_loaded_for_json():
    script = (
        "import sys; from softsense.adapters.decode import Decoder, Source;"
        "from softsense.signals.vocabulary import Vocabulary; Decoder([Source(topic='a')], Vocabulary([]));"
        "sys.exit(bool({'google.protobuf', 'polars'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
