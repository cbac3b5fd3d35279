"""A coal laboratory. Its coals are synthetic: plausible, and taken from no real mine."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count
from operator import itemgetter
from random import Random
from typing import TypeAlias

Payload: TypeAlias = dict[str, float | str]
Message: TypeAlias = tuple[float, str, Payload]
"""Seconds after the start, the topic and the payload."""

DAY = 86400.0
SAMPLES_A_DAY = 6
_PROXIMATE_DELAY, _ULTIMATE_DELAY = 1 / 24, 1 / 5
"""Days from sampling to each report."""
_OXIDES = ("sio2", "al2o3", "fe2o3", "cao", "mgo", "na2o", "k2o", "tio2")


@dataclass(frozen=True)
class Seam:
    """Moisture and ash are % as received, the oxides % of the ash, and the rest dry ash-free."""

    moisture: float
    ash: float
    volatile_matter: float
    carbon: float
    hydrogen: float
    nitrogen: float
    sulfur: float
    gross_cv: float
    oxides: tuple[float, ...]


DESIGN_COAL = Seam(8.0, 14.0, 37.0, 82.6, 5.3, 1.6, 0.9, 34.0, (54, 29, 6, 2.0, 0.9, 0.4, 1.9, 1.5))
WET_COAL = Seam(22.0, 8.0, 44.0, 76.4, 5.1, 1.3, 0.7, 30.8, (55, 26, 5, 5.0, 1.4, 0.6, 1.0, 1.2))
SLAGGING_COAL = Seam(7.0, 11.0, 44.0, 79.6, 5.5, 1.5, 4.4, 33.6, (37, 18, 31, 5.0, 0.8, 0.6, 1.6, 0.9))
_DELIVERIES = (DESIGN_COAL, DESIGN_COAL, WET_COAL, SLAGGING_COAL, SLAGGING_COAL, DESIGN_COAL)


def seam_at(unit: int, days: float) -> Seam:
    """What the unit of this number burns. Each unit is five samples further through the deliveries."""
    return _DELIVERIES[(int(days * SAMPLES_A_DAY + 1e-9) + 5 * unit) % len(_DELIVERIES)]


def stamp(start: datetime, seconds: float) -> str:
    return (start + timedelta(seconds=seconds)).isoformat(timespec="milliseconds")


def in_order(streams: Sequence[Iterator[Message]]) -> Iterator[Message]:
    return heapq.merge(*streams, key=itemgetter(0))


def _analyse(seam: Seam, random: Random) -> tuple[Payload, Payload]:
    """One sample's quick report, and its slow one."""
    moisture, ash = seam.moisture * random.gauss(1, 0.05), seam.ash * random.gauss(1, 0.07)
    share, maturity = 1 - (moisture + ash) / 100, random.gauss(0, 0.4)
    quick = {
        "moisture": moisture,
        "ash": ash,
        "volatile_matter": (seam.volatile_matter - maturity + random.gauss(0, 0.3)) * share,
        "sulfur": seam.sulfur * random.gauss(1, 0.06) * share,
        **{name: value * random.gauss(1, 0.025) for name, value in zip(_OXIDES, seam.oxides, strict=True)},
    }
    slow = {
        "carbon": (seam.carbon + maturity + random.gauss(0, 0.2)) * share,
        "hydrogen": random.gauss(seam.hydrogen, 0.05) * share,
        "nitrogen": random.gauss(seam.nitrogen, 0.04) * share,
    }
    slow["oxygen"] = 100 * share - quick["sulfur"] - sum(slow.values())
    gross_cv = (seam.gross_cv + 0.45 * maturity + random.gauss(0, 0.08)) * share
    slow["net_cv"] = gross_cv - 0.2122 * slow["hydrogen"] - 0.0008 * slow["oxygen"] - 0.02443 * moisture
    return _rounded(quick), _rounded(slow)


def _rounded(results: dict[str, float]) -> Payload:
    return {name: round(value, 2) for name, value in results.items()}


def _reports(seed: int, start: datetime, unit: int, asset: str, day: float, slow: bool) -> Iterator[Message]:
    random = Random(f"{seed} {asset} coal")
    for number in count():
        days = number / SAMPLES_A_DAY
        identity: Payload = {
            "time": stamp(start, days * day),
            "sample": f"{start:%y%m%d-%H%M%S}-{number + 1}",
        }
        results = _analyse(seam_at(unit, days), random)[slow]
        # The first analysis is at hand from the start, so that a boiler has a coal to burn.
        delay = _ULTIMATE_DELAY if slow else _PROXIMATE_DELAY * bool(number)
        yield (days + delay) * day, f"plant/{asset}/coal", identity | results


def messages(
    seed: int, start: datetime, assets: Sequence[str] = ("unit-1", "unit-2"), day: float = DAY
) -> Iterator[Message]:
    """Endless reports, in order. `day` is how many seconds a day lasts.

    Each sample's proximate and ash analyses come an hour late, and its elements and net heating value five
    hours late, both under the sample's id and time. The first unit changes to a wet coal after a third of the
    day, and burns a slagging one from noon.
    """
    return in_order(
        [
            _reports(seed, start, unit, asset, day, slow)
            for unit, asset in enumerate(assets)
            for slow in (False, True)
        ]
    )
