import tomllib

import pytest

from softsense.adapters.decode import Decoder, Source, explain
from support.decoding import SPARKPLUG, VOCABULARY, decoder_for, message, values


def suggestion(text):
    return tomllib.loads("\n".join(line for line in text.splitlines()[1:] if not line.startswith(" ")))


def test_it_shows_what_a_message_became():
    text = explain(decoder_for(), message({"time": 1700000000, "ash": 10, "sulfur": "ERR", "colour": 1}))
    assert "-> u1, 2023-11-14T22:13:20Z: ash = 10 %, sulfur = null" in text
    assert "rejected in part: 'sulfur': 'ERR' is not a number." in text
    assert "no model reads: colour" in text


@pytest.mark.parametrize(
    "payload",
    [
        {"lab": {"result": {"Ash": 10}}},
        {"values": [{"id": "Channel1.Device1.ash", "v": 10, "q": True}]},
        {"id": "ns=2;s=Lab:ash", "value": 10},
        {"batch": [{"ash": 10}]},
        {"ashh": 10},
    ],
)
def test_the_suggested_mapping_works_when_pasted(payload):
    settings = suggestion(explain(decoder_for(), message(payload)))
    (reading,), _ = decoder_for(**settings).decode([message(payload)])
    assert values(reading) == {"ash": 10}


@pytest.mark.parametrize(
    ("sent", "topic"),
    [
        (message({"ash": 1}, "site/unit2/lab"), "site/{asset}/lab"),
        (message(b"3.5", "site/unit2/flue_o2"), "site/{asset}/{signal}"),
        (message(SPARKPLUG["birth"][1], SPARKPLUG["birth"][0]), "spBv1.0/plant/#"),
    ],
)
def test_a_source_is_suggested_for_a_topic_that_none_takes(sent, topic):
    (source,) = suggestion(explain(decoder_for(), sent))["source"]
    assert source["topic"] == topic
    assert Decoder([Source(**source)], VOCABULARY).decode([sent])[0]


def test_a_payload_cannot_steer_the_terminal():
    assert "\x1b" not in explain(decoder_for("#"), message(b'{"\\u001b[2J": 1, "ash": "\x1b"}', "a\x1b"))
