"""CPU time to decode each kind of message, beside `json.loads` on the plain payload."""

import json
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from softsense.adapters.decode.sparkplug_schema import Payload
from support.decoding import decoder_for, message

COUNT = 20_000
MS = 1_700_000_000_000
COAL = {"moisture": 11.1, "ash": 10.0, "volatile_matter": 35.0}
GAS = {"flue_o2": 3.5, "flue_temp": 131.0, "air_temp": 21.0, "flue_co": 40.0, "load": 300.0}


def coal(row):
    return "plant/{asset}/coal", [message(row(n), f"plant/u{n % 1000}/coal") for n in range(COUNT)]


def sparkplug():
    birth, data = Payload(timestamp=MS), Payload()
    for alias, (name, value) in enumerate(GAS.items(), 1):
        birth.metrics.add(name=name.encode(), alias=alias, datatype=10, double_value=value)
        data.metrics.add(alias=alias, timestamp=MS, double_value=value)
    sent = [message(birth.SerializeToString(), "spBv1.0/plant/DBIRTH/edge/u1")]
    return "spBv1.0/#", sent + [message(data.SerializeToString(), "spBv1.0/plant/DDATA/edge/u1")] * COUNT


def cases():
    yield "JSON, ISO time", *coal(lambda n: {"time": f"2027-01-04T08:00:00.{n:06d}Z", **COAL})
    yield "JSON, epoch in ms", *coal(lambda n: {"time": MS + n, **COAL})
    yield "JSON, epoch in ns", *coal(lambda n: {"time": MS * 10**6 + n, **COAL})
    yield "One tag a topic", "{asset}/{signal}", [message(n / 1e4, "u1/flue_o2") for n in range(COUNT)]
    yield "Sparkplug B, 5 metrics", *sparkplug()
    records = [{"id": name, "v": value, "q": True, "t": MS} for name, value in GAS.items()]
    yield "Kepware, 5 tags", *coal(lambda n: {"timestamp": MS, "values": records})
    yield "Telegraf JSON", *coal(lambda n: {"fields": COAL, "name": "lab", "tags": {}, "timestamp": MS + n})
    yield "Line protocol", *coal(lambda n: b"lab moisture=11.1,ash=10,volatile_matter=35 %d" % (MS * 10**6))


def best_of_three(work, sent):
    """Microseconds a message."""
    spent = []
    for _ in range(3):
        start = time.process_time()
        for first in range(0, len(sent), 2000):
            work(sent[first : first + 2000])
        spent.append(time.process_time() - start)
    return min(spent) / len(sent) * 1e6


def main():
    reference = None
    print(f"{'':24}{'µs/message':>11}{'µs/value':>10}{'× json.loads':>14}")
    for name, topic, sent in cases():
        reference = reference or best_of_three(lambda batch: [json.loads(m.payload) for m in batch], sent)
        decoder = decoder_for(topic)
        readings, rejects = decoder.decode(sent)
        assert len(readings) == len(sent) and not rejects
        cost = best_of_three(decoder.decode, sent)
        print(f"{name:24}{cost:11.2f}{cost / len(readings[0].values):10.2f}{cost / reference:14.2f}")


if __name__ == "__main__":
    main()
