"""What the decoder does with messages and settings that are wrong."""

import pytest
from pydantic import ValidationError

from softsense.adapters.decode import Decoder, Source, limits
from softsense.errors import SoftsenseError
from softsense.packing import pack
from support.decoding import NOW, VOCABULARY, decoder_for, message, values


def test_unparsable_payloads_are_counted_and_stop_nothing():
    decoder = decoder_for()
    readings, rejects = decoder.decode([message(b"{")] * 2000 + [message({"ash": 1}, received=NOW + 1)])
    activity = decoder.activity["plant/{asset}/coal"]
    assert (len(readings), len(rejects), rejects[0].source) == (1, 2000, "plant/{asset}/coal")
    assert (activity.messages, activity.rejects, activity.received) == (2001, 2000, NOW + 1)


def test_halves_of_a_document_do_not_join():
    readings, rejects = decoder_for().decode([message(b'{"ash": 1'), message(b'"sulfur": 2}')])
    assert (readings, len(rejects)) == ([], 2)


@pytest.mark.parametrize("unusable", ["ERR", True, 3.4e38, float("inf"), 10**40, "5 furlongs"])
def test_an_unusable_value_costs_only_itself(unusable):
    sent = [message({"ash": ash, "sulfur": 1}) for ash in (20, 20.1, "20.2", unusable)]
    readings, (reject,) = decoder_for().decode(sent)
    assert [values(r) for r in readings] == [{"ash": ash, "sulfur": 1} for ash in (20, 20.1, 20.2, None)]
    assert type(values(readings[0])["ash"]) is float
    assert reject.message is sent[3]
    assert reject.reason.startswith("'ash'")


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ({"time": 12, "ash": 2}, "clock"),
        ({"time": "04/01/2027", "ash": 2}, "day_first"),
        ({"depth": -999.25, "RT": 2}, "depth is null"),
        ({"depth (furlongs)": 3, "RT": 2}, "furlongs"),
        ({"depth": [1, 2], "RT": [1]}, "differ in length"),
        ({"asset": " ", "ash": 2}, "asset is empty"),
        ({"asset": "x" * 257, "ash": 2}, "longer than 256"),
        (5, "bare values"),
    ],
)
def test_a_bad_row_costs_only_itself(bad, reason):
    readings, (reject,) = decoder_for("#").decode([message([{"ash": 1}, bad, {"ash": 3}])])
    assert [r.values for r in readings] == [(1,), (3,)]
    assert reason in reject.reason


@pytest.mark.parametrize("record", [{"unit": "furlongs"}, {"quality": "amber"}, {"status": 0}])
def test_an_unknown_unit_or_flag_is_not_ignored(record):
    (reading,), (_,) = decoder_for().decode([message({"tag": "ash", "value": 1} | record)])
    assert values(reading) == {"ash": None}


def test_a_retained_message_needs_its_own_time_and_is_no_sign_of_life():
    decoder = decoder_for(name="lab")
    decoder.decode([message({"ash": 1})] * 20)
    sent = [
        message(row, received=NOW + 9, retained=True) for row in ({"ash": 1}, {"ash": 2, "time": NOW}, b"")
    ]
    readings, rejects = decoder.decode(sent)
    assert ([r.values for r in readings], rejects) == ([(2,)], [])
    assert decoder.activity["lab"].received == NOW


@pytest.mark.parametrize("earlier", [1, 20])
def test_only_live_values_show_that_an_asset_is_alive(earlier):
    decoder = decoder_for(name="lab")
    usual = [message({"ash": n, "sulfur": 1}) for n in range(earlier)]
    rest = [message({"ash": None, "sulfur": sulfur}) for sulfur in (2, None)]
    decoder.decode([*usual, *rest, message({"ash": 1, "time": NOW}, "plant/u2/coal", retained=True)])
    assert {asset: r.values for asset, r in decoder.activity["lab"].latest.items()} == {"u1": (None, 2)}


@pytest.mark.parametrize("name", ["W1\\", "a b,c=d", "一号炉", "a\nb"])
def test_odd_asset_names_stay_as_they_are(name):
    assert decoder_for().decode([message({"ash": 1}, f"plant/{name}/coal")])[0][0].asset == name


def test_an_empty_asset_in_the_topic_is_refused_and_broken_text_can_be_stored():
    assert "asset is empty" in decoder_for().decode([message({"ash": 1}, "plant//coal")])[1][0].reason
    assert pack(decoder_for("#").decode([message(b'{"ash": 1, "asset": "a\\ud800"}')])[0][0])


def test_the_first_matching_source_takes_a_message():
    decoder = Decoder([Source(topic="w/+", asset="first"), Source(topic="#", asset="rest")], VOCABULARY)
    topics = ("w/1", "w/1/2", "softsense/alarms/u1/x", "$SYS/broker/uptime")
    readings, rejects = decoder.decode([message({"ash": 1}, topic) for topic in topics])
    assert ([r.asset for r in readings], rejects, decoder.unmatched) == (["first", "rest"], [], 1)


@pytest.mark.parametrize("payload", [{"colour": 1}, {"time": NOW}, {}, [], b"hello", b"12", {"value": 1}])
def test_a_message_in_which_nothing_matches_is_a_reject(payload):
    readings, (_,) = decoder_for().decode([message(payload)])
    assert readings == []


def test_spare_tags_are_only_counted():
    decoder = decoder_for("plant/{asset}/{signal}", name="dcs")
    assert decoder.decode([message(b"1", "plant/u1/x"), message({"v": 1}, "plant/u1/x")]) == ([], [])
    assert decoder.activity["dcs"].ignored == 2


def test_a_list_of_spare_tags_is_a_reject_only_until_the_source_has_worked():
    spare = message([{"id": "x", "v": 1}, {"id": "y", "v": 1}])
    _, rejects = decoder_for().decode([spare, message([{"id": "ash", "v": 1}]), spare])
    assert len(rejects) == 1


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (lambda: b" " * (limits.PAYLOAD_BYTES + 1), "8 MiB"),
        (lambda: b'{"ash":1,"x":' + b'{"a":' * 20 + b"1" + b"}" * 21, "nested"),
        (lambda: b"[" * 100_000, "nested"),
        (lambda: {f"k{n}": 1 for n in range(10_001)}, "10,000 keys"),
        (lambda: {"k" * 257: 1, "ash": 1}, "256 characters"),
        (lambda: {"ash": [1] * 200_001}, "200,000 rows"),
        (lambda: {"ash": [1] * 1000, "sulfur": "9" * 100_000}, "256 characters"),
    ],
)
def test_limits(payload, reason):
    readings, (reject,) = decoder_for().decode([message(payload())])
    assert readings == []
    assert reason in reject.reason


def test_ever_new_topics_do_not_fill_memory(monkeypatch):
    monkeypatch.setattr(limits, "_CACHED_BYTES", 50_000)
    decoder = decoder_for()
    readings, _ = decoder.decode([message({"ash": 1, f"k{n}": 1}, f"plant/{n}/coal") for n in range(500)])
    assert [r.asset for r in readings] == [str(n) for n in range(500)]
    assert len(decoder.routes) <= 100


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({}, "either a topic or a folder"),
        ({"topic": "a/#/b"}, "comes last"),
        ({"topic": "a/{aset}"}, "Did you mean 'asset'"),
        ({"topic": "{asset}/{asset}"}, "once"),
        ({"topic": "a/{asset}", "asset": "b"}, "keep one"),
        ({"topic": "softsense/x"}, "own results"),
        ({"topic": "spBv1.0/plant"}, "Sparkplug topic"),
        ({"topic": "a", "timezone": "Mars"}, "not a time zone"),
        ({"topic": "a", "encoding": "hex"}, "not an encoding"),
        ({"topic": "a", "tag": "{asset}"}, "has {signal}"),
        ({"topic": "a", "rebirth": True}, "spBv1.0"),
        ({"folder": "a", "tag": "{signal}"}, "not to a folder"),
    ],
)
def test_wrong_settings_are_refused(settings, words):
    with pytest.raises(ValidationError) as caught:
        Source(**settings)
    assert words in str(caught.value)


@pytest.mark.parametrize(("mapping", "words"), [({"ashh": "A"}, "mean 'ash'"), ({"ash": "A:ft"}, "'ft'")])
def test_a_wrong_map_is_refused_at_the_start(mapping, words):
    with pytest.raises(SoftsenseError, match=words):
        decoder_for(map=mapping)
