"""Payloads as gateways send them, each read by configuration alone."""

import csv

import pytest
from pytest import approx

from softsense.adapters.decode import Decoder, Source
from softsense.signals import Signal
from softsense.signals.vocabulary import Vocabulary
from support.data import data_file
from support.decoding import NOW, decoder_for, message, values

MS = NOW // 10**6


def read(payload, sent_to="plant/u1/coal", **settings):
    readings, rejects = decoder_for(**settings).decode([message(payload, sent_to)])
    assert rejects == []
    return readings


def one(payload, **settings):
    (reading,) = read(payload, **settings)
    return values(reading)


def test_the_plain_payload():
    row = {"time": "2023-11-14T22:13:21Z", "sample": 17, "Mar": 11, "Ash (%)": "10.5", "operator": "Li"}
    first, second = read([row, {"moisture": 9.0}])
    assert (first.asset, first.time, first.sample, first.received) == ("u1", NOW + 10**9, "17", NOW)
    assert values(first) == {"moisture": 11, "ash": 10.5}
    assert (second.time, values(second)) == (None, {"moisture": 9})


@pytest.mark.parametrize("topic", ["plant/{asset}/{signal}", "plant/{asset}/#", "plant/{asset}/flue_o2"])
@pytest.mark.parametrize("payload", [b"3.5", b" 3.5\r\n\0", b'"3.5"', b"3,5", b"+3.5 %", {"value": 3.5}])
def test_one_tag_a_topic(topic, payload):
    assert one(payload, sent_to="plant/u1/flue_o2", topic=topic) == {"flue_o2": 3.5}


def test_a_lone_tag_with_its_time_unit_and_quality():
    record = {"v": 212, "ts": MS + 5, "unit": "degF", "q": 192}
    (reading,) = read(record, "dcs/gas/TE101", topic="dcs/#", map={"flue_temp": "gas/TE101"})
    assert (reading.asset, reading.time, reading.values) == ("default", NOW + 5 * 10**6, approx((100,)))


def test_renaming_units_scale_and_offset():
    mapping = {
        "net_cv": "Heat:kcal/kg",
        "flue_o2": {"key": "ns=2;s=AI:7", "scale": 25 / 16, "offset": -6.25},  # 4-20 mA for 0-25 %
        "flue_temp": {"key": "raw", "scale": 0.1, "unit": "K"},
        "porosity": {"unit": "%"},
        "gross_cv": "Bomb (kJ/kg)",
    }
    sent = {"Heat": 5000, "ns=2;s=AI:7": 12, "raw": 4000, "PHIF": 20, "net_cv": 1, "Bomb (kJ/kg)": 22000}
    assert one(sent, map=mapping) == approx(
        {"net_cv": 20.934, "flue_o2": 12.5, "flue_temp": 126.85, "porosity": 0.2, "gross_cv": 22}
    )


def test_nested_keys_need_a_path_unless_they_are_only_wrapped():
    sent = {
        "data": {"ash": 10},
        "limits": {"moisture": 30},
        "lab": {"S": 0.5},
        "probes": [{"o2": 3}, {"o2": 4}],
    }
    assert one(sent) == {"ash": 10}
    assert one(sent, map={"sulfur": "lab.S", "flue_o2": "probes.1.o2"}) == {
        "ash": 10,
        "sulfur": 0.5,
        "flue_o2": 4,
    }


def test_rows_inside_an_object_inherit_its_keys():
    sent = {
        "well": "A",
        "depth_unit": "ft",
        "log": {"frames": [{"depth": 100, "RT": 2}, {"depth": 200, "RT": 3}]},
    }
    readings = read(sent, "rig", topic="rig", path="log.frames")
    assert [(r.asset, r.depth, r.values) for r in readings] == [("A", 30.48, (2,)), ("A", 60.96, (3,))]


def test_values_that_are_objects():
    sent = {
        "time": MS,
        "ash": {"value": 10, "quality": "Good"},
        "net_cv": {"value": 20000, "unit": "kJ/kg", "timestamp": MS},
        "sulfur": {"value": 0, "quality": "Bad"},
    }
    assert one(sent) == {"ash": 10, "net_cv": 20, "sulfur": None}


KEPWARE = {
    "timestamp": MS + 900,
    "values": [
        {"id": "DCS.Unit1.O2", "v": 3.5, "q": True, "t": MS},
        {"id": "DCS.Unit2.O2", "v": 4.5, "q": True, "t": MS},
        {"id": "DCS.Unit1.flue_temp", "v": 0, "q": False, "t": MS},
        {"id": "DCS.Unit1.Other", "v": "text", "q": True, "t": MS},
    ],
}


def test_kepware_with_the_asset_in_the_tag():
    readings = read(
        KEPWARE, "iotgateway", topic="iotgateway", tag="*.{asset}.{signal}", map={"flue_o2": "O2"}
    )
    assert [(r.asset, r.time, values(r)) for r in readings] == [
        ("Unit1", NOW, {"flue_o2": 3.5, "flue_temp": None}),
        ("Unit2", NOW, {"flue_o2": 4.5}),
    ]


def test_kepware_with_each_tag_given_its_asset_and_the_messages_time():
    feeds = [{"key": "DCS.Unit1.O2", "asset": "a"}, {"key": "DCS.Unit2.O2", "asset": "b"}]
    readings = read(KEPWARE, map={"flue_o2": feeds, "time": "timestamp"})
    assert [(r.asset, r.time - NOW, r.values) for r in readings] == [("a", 9e8, (3.5,)), ("b", 9e8, (4.5,))]


def test_records_under_other_names():
    sent = [{"Path": "ash", "PV": 10, "OK": "Y"}, {"Path": "moisture", "PV": 8, "OK": "N"}]
    keys = {"tag": "Path", "value": "PV", "quality": "OK"}
    assert one(sent, keys=keys, good=["Y"]) == {"ash": 10, "moisture": None}


def test_a_version_key_does_not_make_a_row_a_record():
    assert one({"val": 2, "status": "final", "ash": 10}) == {"ash": 10}


@pytest.mark.parametrize(
    ("key", "good", "bad"),
    [("q", True, False), ("quality", 192, 0), ("quality", 216, 64), ("StatusCode", 0, 0x80310000)],
)
def test_quality_flags(key, good, bad):
    sent = [{"tag": "ash", "value": 1, key: good}, {"tag": "sulfur", "value": 1, key: bad}]
    assert one(sent) == {"ash": 1, "sulfur": None}


def test_flags_for_a_whole_row_and_for_one_key():
    assert one({"ash": 1, "quality": "BAD"}) == {"ash": None}
    assert one({"ash": 1, "quality": "premium"}) == {"ash": 1}
    assert one({"ash": 1, "sulfur": 1, "sulfur_quality": "uncertain"}) == {"ash": 1, "sulfur": None}


def test_telegraf_json():
    def metric(quality, **fields):
        return {
            "fields": {**fields, "Quality": quality},
            "name": "opcua",
            "tags": {"host": "b2"},
            "timestamp": 1.7e9,
        }

    good = metric("The operation succeeded. StatusGood (0x0)", flue_o2=3.5)
    bad = metric("Access is denied. StatusBadUserAccessDenied (0x801F0000)", flue_temp=0)
    readings = read({"metrics": [good, bad]}, map={"asset": "tags.host"})
    assert [(r.asset, r.time, values(r)) for r in readings] == [
        ("b2", NOW, {"flue_o2": 3.5}),
        ("b2", NOW, {"flue_temp": None}),
    ]
    assert one(good) == {"flue_o2": 3.5}


def test_line_protocol():
    lines = (
        b'# comment\nboiler\\ house,asset=No\\ 1\\,a flue_o2=3.5,note="a \\"b\\", c=1\n",'
        b"draught=-12i,mill_on=T 1700000000000000001\r\n\nflue_temp,asset=u2 value=1.3e2\nbroken line\n"
    )
    (first, second), (reject,) = decoder_for("telegraf/#").decode([message(lines, "telegraf/host")])
    assert (first.asset, first.time) == ("No 1,a", NOW + 1)
    assert values(first) == {"flue_o2": 3.5, "draught": -12, "mill_on": 1}
    assert (second.asset, second.time, values(second)) == ("u2", None, {"flue_temp": 130})
    assert reject.reason == "Point 3 is not line protocol."


@pytest.mark.parametrize(
    "block",
    [
        {"DEPT (ft)": [100, 101], "RT": [2, -999.25], "run": 2},
        {"units": {"dept": "ft"}, "run": 2, "curves": {"DEPT": [100, 101], "RT": [2, -9999]}},
        {"columns": ["MD", "RT"], "units": ["ft", "ohm.m"], "data": [[100, 2], [101, None]], "pass": "2"},
        {"depth": {"value": [100, 101], "unit": "ft"}, "name": "RT", "value": [2, "n/a"], "run": 2.0},
    ],
)
def test_a_block_of_depths_in_feet(block):
    assert [(r.depth, r.log_pass, values(r)) for r in read(block)] == [
        (approx(30.48), "2", {"resistivity": 2}),
        (approx(30.7848), "2", {"resistivity": None}),
    ]


def test_archies_constants_in_a_log_are_not_a_coal_analysis():
    assert one({"DEPTH": 3840, "RT": 20, "M": 1.79, "N": 2.45}) == {"resistivity": 20}
    assert one({"DEPTH": 120, "M": 8}) == {"moisture": 8}


def test_a_curve_on_its_own_topic():
    (reading,) = read({"depth": 3840.1, "value": 25}, "f/A/up/RT", topic="f/{asset}/{pass}/{signal}")
    assert (reading.depth, reading.log_pass, values(reading)) == (3840.1, "up", {"resistivity": 25})


@pytest.mark.parametrize(
    ("settings", "asset"),
    [
        ({"topic": "north/unit-{asset}"}, "2"),
        ({"topic": "{site}/{unit}", "asset": "{site}.{unit}"}, "north.unit-2"),
        ({"topic": "#", "asset": "kiln"}, "kiln"),
        ({"topic": "#"}, "W7"),
        ({"topic": "+/{asset}", "map": {"asset": "meta.tag"}}, "B"),
    ],
)
def test_where_the_asset_comes_from(settings, asset):
    assert read({"ash": 1, "well": "W7", "meta": {"tag": "B"}}, "north/unit-2", **settings)[0].asset == asset


def test_null_markers():
    sent = {"ash": None, "sulfur": "n/a", "moisture": -999.25, "net_cv": float("nan"), "flue_o2": 32767}
    assert set(one(sent | {"flue_temp": "I/O Timeout"}, nulls=[32767, "i/o timeout"]).values()) == {None}
    assert one({"draught": -999, "gamma_ray": -999}) == {"draught": -999, "gamma_ray": None}
    assert read({"ash": 1, "sample": "n/a"})[0].sample is None


def test_bounds():
    sent = {"sulfur": "<0.01", "softening_temp": ">1500"}
    assert one(sent) == {"sulfur": 0.005, "softening_temp": None, "softening_temp_above": 1500}


def test_local_times_and_text():
    assert read({"time": "2023-11-15 06:13:20", "ash": 1}, timezone="Asia/Shanghai")[0].time == NOW
    assert read({"date": "14/11/2023", "time": "22:13:20", "ash": 1}, day_first=True)[0].time == NOW
    assert one('{"灰分": "1,234"}'.encode("gbk"), encoding="gbk", decimal_comma=True) == {"ash": 1.234}
    assert one(b'\xef\xbb\xbf{"ash": 1}') == {"ash": 1}


def test_a_real_boilers_tags_under_their_own_names():
    with data_file("coal/boiler_tags.csv").open() as file:
        row = next(csv.DictReader(file))
    del row["date"]
    decoder = Decoder([Source(topic="dcs/{signal}")], Vocabulary(Signal(name, kind="tag") for name in row))
    for instead in ("", "_", "%23"):
        sent = [message(text.encode(), f"dcs/{name.replace('#', instead)}") for name, text in row.items()]
        assert [values(r) for r in decoder.decode(sent)[0]] == [{n: float(t)} for n, t in row.items()]
