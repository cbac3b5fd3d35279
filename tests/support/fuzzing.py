"""Seeded mutations of valid messages, and what must hold for whatever they decode to."""

import json
import random
from itertools import count as forever
from math import isfinite

from softsense.adapters.decode import limits
from softsense.adapters.decode.decoder import INTERNAL_ERROR
from softsense.packing import pack
from softsense.times import LATEST
from support.decoding import SPARKPLUG, VOCABULARY, message

_RECORD = {"id": "DCS.u1.flue_o2", "v": 3.5, "q": True, "t": 1700000000000, "unit": "%"}
_JSON = [
    {
        "time": "2023-11-14T22:13:20.5Z",
        "sample": "S1",
        "asset": "u1",
        "ash": 10.5,
        "Mar": "8,1",
        "ST": ">1500",
    },
    [{"date": "14/11/2023", "time": "22:13", "ash": 1}, {"ash": {"value": 2, "quality": 192, "ts": 1.7e9}}],
    {"timestamp": 1700000000000, "values": [_RECORD, _RECORD | {"id": "DCS.u2.draught"}]},
    {
        "metrics": [
            {"fields": {"flue_temp": 130}, "name": "b", "tags": {"asset": "u"}, "timestamp": 1700000000}
        ]
    },
    {"units": {"depth": "ft"}, "run": 1, "curves": {"depth": [1, 2], "RT": [2, -999.25], "layer": "A"}},
    {"columns": ["MD", "GR"], "units": ["m", "API"], "data": [[1, 2], [3, 4]], "probes": [{"o2": 1}]},
    {"time": 1700000000.5, "depth": 3840.5, "RT": 20.5, "PHIF": 0.2},
]
_TIMES = ["2023-10-29 02:30:00", "2023-11-14T22:13:20.123456789+08:00", "Tue, 14 Nov 2023 10:13:20 PM GMT"]
_TIMES += [
    "2023年11月14日 下午10:13",
    "20231114T221320.5Z",
    "/Date(1700000000000)/",
    "1700000000.5",
    "14.11.23",
]
_BARE = [b"3.5", b"-1.234,5e2", b"<0.01", b"212 degF", b"true", json.dumps(_RECORD).encode()]
_LINES = [b'm\\ 1,asset=u\\,1 ash=1.5,layer="a\\"b",draught=-3i 1700000000000000000\nflue_o2 value=3\n']

DECODERS = {
    "json": (
        {"topic": "#", "tag": "*.{asset}.{signal}", "map": {"flue_co": "probes.0.o2"}},
        [("a/b", json.dumps(document).encode()) for document in _JSON],
    ),
    "value": ({"topic": "{asset}/{signal}"}, [("u1/flue_temp", payload) for payload in _BARE]),
    "time": (
        {"topic": "#", "timezone": "Europe/Oslo"},
        [("a", json.dumps({"time": time, "ash": 1}, ensure_ascii=False).encode()) for time in _TIMES],
    ),
    "line_protocol": ({"topic": "#"}, [("a", payload) for payload in _LINES]),
    "sparkplug": ({"topic": "spBv1.0/#", "rebirth": True}, list(SPARKPLUG.values())),
}

_PIECES = [bytes([byte]) for byte in b'{}[]",:\\ =\n.-+eE0129/<%#\0\xff']
_PIECES += [b"NaN", b"1e999", b"9" * 30, b"\\ud800", b"\\u0000", "٣²".encode(), b"\xff" * 9 + b"\x01"]
_VALUES = [
    None,
    True,
    0,
    -1,
    1e308,
    2**64,
    10**400,
    "",
    "\ud800",
    "x" * 300,
    "bad",
    [],
    {},
    [[]],
    [{}],
    [1, 2],
]


def _mutate_bytes(data, other, rng):
    at = rng.randrange(len(data) + 1)
    end = min(len(data), at + rng.choice((0, 1, 1, 2, 8, 40)))
    start = rng.randrange(len(other))
    pieces = (b"", rng.randbytes(1), rng.choice(_PIECES), other[start : start + 20])
    return data[:at] + rng.choice((*pieces, data[at:end] * rng.choice((2, 30)))) + data[end:]


def _mutate_tree(node, rng):
    """Swap one value for another, so that the payload stays JSON and reaches what lies behind the parser."""
    if not (isinstance(node, dict | list) and node) or rng.random() < 0.1:
        return rng.choice((*_VALUES, *_JSON, [node], {"data": node}, {"value": node}))
    copy = node.copy()
    key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
    copy[key] = _mutate_tree(node[key], rng)
    return copy


def fuzz(name, seed, count=None):
    rng, seeds = random.Random(seed), DECODERS[name][1]
    for _ in forever() if count is None else range(count):
        topic, payload = rng.choice(seeds)
        for _ in range(rng.choice((0, 1, 1, 2)) if name == "json" else 0):
            payload = json.dumps(_mutate_tree(json.loads(payload), rng)).encode()
        for _ in range(rng.choice((0, 0, 1, 1, 2, 4))):
            payload = _mutate_bytes(payload, rng.choice(seeds)[1], rng)
        if rng.random() < 0.03:
            topic = _mutate_bytes(topic.encode(), b"/+{}%ff", rng).decode(errors="replace")
        yield message(payload, topic, retained=rng.random() < 0.03)


def check(decoder, sent):
    readings, rejects = decoder.decode([sent])
    assert len(rejects) <= 1
    assert not any(INTERNAL_ERROR in reject.reason for reject in rejects), rejects
    for reading in readings:
        assert 0 < len(reading.asset) <= limits.NAME_LENGTH
        assert reading.time is None or -LATEST < reading.time <= LATEST + 10**9
        assert reading.depth is None or isfinite(reading.depth)
        assert len(set(reading.signals)) == len(reading.values) > 0
        for signal, value in zip(reading.signals, reading.values, strict=True):
            text = VOCABULARY.signals[signal].text
            assert value is None or (type(value) is str if text else type(value) is float and isfinite(value))
    for activity in decoder.activity.values():
        activity.latest.clear()
    pack((readings, rejects, decoder.snapshot(), decoder.outgoing()))
    return readings, rejects
