"""Synthetic, seeded messages, and the points that each contender must make of them."""

import json
from dataclasses import dataclass, field

import numpy as np

import softsense
from softsense.adapters.decode.sparkplug_schema import Payload
from softsense.columns import SECOND
from support.agent import COAL, COAL_MODEL, WELL_MODEL

START = 1_767_571_200 * SECOND  # 2026-01-05, a Monday: InfluxDB's shards are weeks, and one holds it all.
COAL_TOPIC = "plant/+/coal"
SAMPLE_CONFIGURATION = COAL_MODEL + WELL_MODEL
_BOILER_MODEL = '[[model]]\nplugin = "boiler_efficiency"\nsettings = { o2_basis = "dry" }\n'
_BOILERS = 4
_LESSONS = 8
LABORATORY_OFFSET = 2.0
"""The points of carbon by which the laboratory of `learnt_assets` differs from the shipped model."""


@dataclass
class Workload:
    messages: list[tuple[str, bytes]]
    values: int
    """The input values in all the messages."""
    measurement: str
    points: dict[str, np.ndarray]
    """`asset`, `time` and every field, in order of time."""
    filters: tuple[str, ...] = (COAL_TOPIC,)
    configuration: str = SAMPLE_CONFIGURATION
    lessons: list[tuple[str, bytes]] = field(default_factory=list)
    """Labelled samples that the agent has learnt from before it is timed."""


def coals(rows, seed=0):
    """Proximate analyses from lignite to low volatile bituminous, to a laboratory's two decimals."""
    random = np.random.default_rng(seed)
    rank = random.uniform(0, 1, rows)
    moisture = 2 + 30 * (1 - rank) ** 2 * random.uniform(0.8, 1.2, rows)
    ash = random.uniform(4, 22, rows)
    volatile = (100 - moisture - ash) * (0.52 - 0.27 * rank**2 + random.normal(0, 0.015, rows))
    return {"moisture": moisture.round(2), "ash": ash.round(2), "volatile_matter": volatile.round(2)}


def flue_gas(rows, seed=0):
    random = np.random.default_rng(seed)
    load = 450 + 140 * np.sin(np.arange(rows) / 5000)
    return {
        "flue_temp": (105 + load / 20 + random.normal(0, 0.5, rows)).round(2),
        "air_temp": random.normal(21, 0.3, rows).round(2),
        "flue_o2": (6 - load / 200 + random.normal(0, 0.1, rows)).round(3),
        "flue_co": random.gamma(4, 10, rows).round(1),
        "humidity": random.normal(0.01, 0.0005, rows).round(5),
    }


def keys(rows, assets, start=START):
    """The assets take turns, a tenth of a second apart."""
    names = np.array([f"unit-{number + 1}" for number in range(assets)], dtype=object)
    return {"asset": names[np.arange(rows) % assets], "time": start + np.arange(rows) * (SECOND // 10)}


def iso(times):
    return np.datetime_as_string(times.view("datetime64[ns]"), "ms", "UTC")


def as_messages(table, topic="plant/{}/coal"):
    """One plain JSON object a row, on its asset's topic."""
    columns = {name: iso(c) if name == "time" else c for name, c in table.items() if name != "asset"}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [
        (topic.format(asset), json.dumps(dict(zip(columns, row, strict=True))).encode())
        for asset, row in zip(table["asset"], rows, strict=True)
    ]


def one_asset(size, assets=1):
    where, table = keys(size, assets), coals(size)
    points = where | softsense.predict("coal_elements", table)
    return Workload(as_messages(where | table), size * len(table), "coal_elements", points)


def learnt_assets(size):
    assets = min(1000, size // 10)
    workload, rows = one_asset(size, assets), assets * _LESSONS
    table = coals(rows, seed=1)
    shipped = softsense.predict("coal_elements", table)
    noise = np.random.default_rng(2).normal
    offsets = {"carbon": LABORATORY_OFFSET, "hydrogen": 0.1, "nitrogen": 0.05, "oxygen": -LABORATORY_OFFSET}
    table |= {name: (shipped[name] + by * noise(1, 0.1, rows)).round(2) for name, by in offsets.items()}
    workload.lessons = as_messages(keys(rows, assets, START - 3600 * SECOND) | table)
    return workload


def _boilers(where, gas, messages, topic, subscription):
    """Each boiler's coal is analysed first."""
    coal = {name: np.full(_BOILERS, value) for name, value in COAL.items()}
    analyses = as_messages(keys(_BOILERS, _BOILERS, START - SECOND) | coal)
    points = where | softsense.predict("boiler_efficiency", gas | COAL, o2_basis="dry")
    points["coal_age"] = (
        where["time"] - START + SECOND - np.arange(len(where["time"])) % _BOILERS * 1e8
    ) / 3.6e12
    return Workload(
        analyses + messages,
        len(gas) * len(where["time"]),
        "boiler_efficiency",
        points,
        (COAL_TOPIC, subscription),
        f'{SAMPLE_CONFIGURATION}[[source]]\ntopic = "{topic}"\n{_BOILER_MODEL}',
    )


def tag_a_topic(size):
    """Five tags, each with its time, make a row."""
    where, gas = keys(size // 5, _BOILERS), flue_gas(size // 5)
    messages = [
        (f"plant/{asset}/tags/{name}", json.dumps({"value": column[row], "time": time}).encode())
        for row, (asset, time) in enumerate(zip(where["asset"], iso(where["time"]).tolist(), strict=True))
        for name, column in gas.items()
    ]
    return _boilers(where, gas, messages, "plant/{asset}/tags/{signal}", "plant/+/tags/+")


def sparkplug(size):
    """One node. A boiler is a device, which sends five aliased metrics a message after its birth."""
    where, gas = keys(size, _BOILERS), flue_gas(size)
    messages = [("spBv1.0/plant/NBIRTH/edge", Payload(timestamp=START // 10**6, seq=0).SerializeToString())]
    for row, (asset, time) in enumerate(zip(where["asset"], (where["time"] // 10**6).tolist(), strict=True)):
        payload, birth = Payload(timestamp=time, seq=(row + 1) % 256), row < _BOILERS
        for alias, (name, column) in enumerate(gas.items(), 1 + row % _BOILERS * len(gas)):
            declared = {"name": name.encode(), "datatype": 10} if birth else {}
            payload.metrics.add(alias=alias, timestamp=time, double_value=column[row], **declared)
        kind = "DBIRTH" if birth else "DDATA"
        messages.append((f"spBv1.0/plant/{kind}/edge/{asset}", payload.SerializeToString()))
    return _boilers(where, gas, messages, "spBv1.0/plant/#", "spBv1.0/plant/#")
