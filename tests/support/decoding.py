"""Messages and a decoder for the decoder's tests, its fuzzer and its benchmark."""

import json
from pathlib import Path

from softsense.adapters.decode import Decoder, Source
from softsense.records import Message
from softsense.signals import GLOSSARY, Signal
from softsense.signals.vocabulary import Vocabulary

NOW = 1_700_000_000 * 10**9  # 2023-11-14T22:13:20Z
VOCABULARY = Vocabulary([*GLOSSARY.values(), Signal("draught", kind="tag"), Signal("mill_on", kind="tag")])
_RECORDED = json.loads((Path(__file__).parents[1] / "decode" / "sparkplug_payloads.json").read_text())
SPARKPLUG = {name: (topic, bytes.fromhex(payload)) for name, (topic, payload) in _RECORDED.items()}


def decoder_for(topic="plant/{asset}/coal", **settings):
    return Decoder([Source(topic=topic, **settings)], VOCABULARY)


def message(payload, topic="plant/u1/coal", received=NOW, retained=False):
    return Message(
        topic, payload if isinstance(payload, bytes) else json.dumps(payload).encode(), received, retained
    )


def values(reading):
    return dict(zip(reading.signals, reading.values, strict=True))
