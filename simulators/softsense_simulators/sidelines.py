"""The demo's smaller synthetic streams: spot checks, a well's rates and survey scores."""

from collections.abc import Iterable, Iterator
from itertools import count
from random import Random
from typing import Any

from softsense_simulators import prospects

Timed = tuple[float, str, Any]


def with_spot_checks(plant: Iterable[Timed], every: int = 3) -> Iterator[Timed]:
    """Adds a hand-held analyser's reading of the CO, for a soft sensor to learn from."""
    for number, (due, topic, payload) in enumerate(plant):
        yield due, topic, payload
        if "flue_co" in payload and number % every == 0:
            yield due, topic, {"time": payload["time"], "co_check": payload["flue_co"]}


def field(seed: int) -> Iterator[Timed]:
    random = Random(seed)
    anomalies = prospects.table(seed + 1, 60)
    scores = [name for name, column in anomalies.items() if column.dtype != object]
    for second in count():
        rates = {"oil_rate": random.gauss(42, 0.8), "water_rate": random.gauss(58, 1.0)}
        yield second, "field/well-1/rates", {name: round(rate, 1) for name, rate in rates.items()}
        if second % 10 == 5 and second > 15:
            row = second // 10 % 60
            yield second, "field/block-7/survey", {name: float(anomalies[name][row]) for name in scores}
