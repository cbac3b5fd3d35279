"""A synthetic 600 MW plant: control-system tags and its laboratory. The O2 probes read wet."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count
from math import cos, exp, pi, sqrt
from random import Random

from softsense_simulators import laboratory
from softsense_simulators.laboratory import DAY, SLAGGING_COAL, Message, in_order, seam_at, stamp

RATED_LOAD = 600.0
# Parts of the day, for the first unit.
_PROBE_STUCK = (0.2, 0.6)
_PROBE_IN_AIR = (0.6, 0.7)
_OIL_FIRING = (0.9, 0.94)
_PROBE_OFFSETS = {"flue_o2_a": -0.15, "flue_o2_b": 0.2, "flue_o2_c": 0.0}


def _within(part: float, span: tuple[float, float]) -> bool:
    return span[0] <= part < span[1]


def _tags(seed: int, start: datetime, unit: int, asset: str, day: float, period: float) -> Iterator[Message]:
    random = Random(f"{seed} {asset} boiler")
    wander = slag = last_reading = 0.0
    step = period / day
    for number in count():
        seconds = number * period
        days = seconds / day
        part, seam = days % 1, seam_at(unit, days)
        kept = exp(-step * 48)
        wander = kept * wander + sqrt(1 - kept**2) * random.gauss(0, 1)
        # Slag builds up over hours and hinders heat transfer, until soot-blowing wins again.
        slag += ((seam is SLAGGING_COAL) - slag) * (1 - exp(-step * 10))
        oil = unit == 0 and _within(part, _OIL_FIRING)
        load = 0.28 if oil else 0.78 - 0.12 * cos(2 * pi * part + unit) - 0.07 * cos(4 * pi * part)
        load += 0.015 * wander
        air_temp = 20 - 6 * cos(2 * pi * (part - 0.1))
        o2 = 3.0 + 4 * (1 - load) ** 1.5 - 0.12 * wander if load < 1 else 3.0
        flue_temp = 92 + 28 * load + 0.6 * air_temp + 0.3 * seam.moisture + 16 * slag
        readings = {
            "load": RATED_LOAD * load,
            "air_temp": air_temp + random.gauss(0, 0.1),
            "flue_temp_a": flue_temp - 2 + random.gauss(0, 0.3),
            "flue_temp_b": flue_temp + 2 + random.gauss(0, 0.3),
            **{probe: o2 + offset + random.gauss(0, 0.06) for probe, offset in _PROBE_OFFSETS.items()},
            "flue_co": 60 * exp(1.2 * (3.2 - o2) + random.gauss(0, 0.15)),
            "coal_flow": 5300 * load / (seam.gross_cv * (1 - (seam.moisture + seam.ash) / 100) - 1.25),
            "support_fuel": float(oil),
        }
        if unit == 0 and _within(part, _PROBE_STUCK):
            readings["flue_o2_c"] = last_reading
        elif unit == 0 and _within(part, _PROBE_IN_AIR):
            readings["flue_o2_c"] = random.gauss(20.8, 0.05)
        last_reading = readings["flue_o2_c"]
        if number == 0 or int(3 * days) > int(3 * (days - step)):  # once a shift
            readings["fly_ash_carbon"] = 2.6 - 0.06 * seam.moisture + random.gauss(0, 0.2)
        rounded = {name: round(value, 2) for name, value in readings.items()}
        yield seconds, f"plant/{asset}/boiler", {"time": stamp(start, seconds), **rounded}


def messages(
    seed: int,
    start: datetime,
    assets: Sequence[str] = ("unit-1", "unit-2"),
    day: float = DAY,
    period: float = 5.0,
) -> Iterator[Message]:
    """Endless tags, every `period` seconds, and laboratory reports, in order.

    `day` is how many seconds a day lasts. Each day, besides what `laboratory.messages` does, the load swings,
    and on the first unit one of three O2 probes sticks and then reads air, and the load drops to oil firing.
    """
    boilers = [_tags(seed, start, unit, asset, day, period) for unit, asset in enumerate(assets)]
    return in_order([laboratory.messages(seed, start, assets, day), *boilers])
