"""A boiler's control-system tags."""

from collections.abc import Iterator
from dataclasses import replace

from softsense.signals.coal import COAL_HOLD
from softsense.signals.entry import Signal

FAST_HOLD = 900.0
"""Long enough for a healthy tag that reports by exception."""
WEATHER_HOLD = 3 * 3600.0
PROBES = "abcd"


def _tag(name: str, unit: str, about: str, valid: tuple[float, float], hold: float, aliases: str) -> Signal:
    return Signal(name, unit, "tag", about, valid, tuple(aliases.split("|")), hold)


def _with_probes(signal: Signal, short: str, chinese: str) -> Iterator[Signal]:
    yield signal
    for number, letter in enumerate(PROBES, 1):
        aliases = [f"{signal.name}_{number}", f"{short} {letter}", f"{letter}侧{chinese}", chinese + letter]
        aliases += [f"{signal.name}_{side}" for side in ("left", "right")[number - 1 : number]]
        about = f"{signal.description}, probe {letter.upper()}"
        yield replace(signal, name=f"{signal.name}_{letter}", description=about, aliases=tuple(aliases))


def _unburnt(*ashes: str) -> str:
    """`Unburnt in fly ash`, `Fly ash LOI` and their like."""
    matters = [
        "carbon",
        "LOI",
        "loss on ignition",
        "UBC",
        "UC",
        "combustible",
        "combustibles",
        "combustible matter",
    ]
    for word in ("unburnt", "unburned"):
        matters += [word, f"{word} carbon", f"{word} combustible", f"{word} combustibles"]
    forms = ("{0} in {1}", "{1} {0}", "{0} {1}", "{0} of {1}")
    return "|".join(form.format(matter, ash) for ash in ashes for matter in matters for form in forms)


_FLUE_TEMP = "flue gas temperature|flue temperature|flue gas temp|exit gas temperature|stack temperature"
_FLUE_TEMP += "|stack temp|exhaust temperature|exhaust temp|排烟温度"
_FLUE_O2 = "flue gas O2|flue gas oxygen|flue oxygen|excess O2|O2|排烟氧量|氧量|烟气含氧量|含氧量"

SIGNALS: tuple[Signal, ...] = (
    *_with_probes(
        _tag("flue_temp", "°C", "Gas temperature leaving the boiler", (40, 500), FAST_HOLD, _FLUE_TEMP),
        "flue gas temperature",
        "排烟温度",
    ),
    *_with_probes(
        _tag("flue_o2", "%", "Oxygen in the flue gas, by volume", (0.1, 18), FAST_HOLD, _FLUE_O2),
        "O2",
        "氧量",
    ),
    _tag(
        "air_temp",
        "°C",
        "Combustion air temperature before the air heater",
        (-50, 100),
        WEATHER_HOLD,
        "air temperature|inlet air temperature|air inlet temperature|送风温度|进风温度|冷风温度|"
        "ambient temperature|ambient temp|环境温度",
    ),
    _tag(
        "flue_co", "ppm", "Carbon monoxide in the dry gas", (0, 50_000), FAST_HOLD, "flue gas CO|CO|一氧化碳"
    ),
    _tag(
        "humidity",
        "kg/kg",
        "Water in the combustion air, per kg of dry air",
        (0, 0.08),
        WEATHER_HOLD,
        "humidity ratio|specific humidity|空气含湿量|含湿量",
    ),
    _tag(
        "load",
        "",
        "Load, in the unit of the setting rated_load",
        (-1e3, 1e7),
        FAST_HOLD,
        "unit load|boiler load|负荷|机组负荷|平均负荷",
    ),
    _tag(
        "support_fuel",
        "",
        "Oil or gas firing: a flow or a flag, above zero while it burns",
        (-1e3, 1e9),
        COAL_HOLD,
        "oil support|投油",
    ),
    _tag("coal_flow", "t/h", "Coal fired", (0, 5000), FAST_HOLD, "coal feed rate|给煤量|总给煤量|总煤量"),
    # Laboratory results, but of the ash and on their own schedule: a new coal analysis must not end them.
    _tag(
        "fly_ash_carbon",
        "%",
        "Combustible in the fly ash",
        (0, 60),
        COAL_HOLD,
        _unburnt("fly ash", "FA") + "|carbon in ash|飞灰含碳量|飞灰可燃物|飞灰含碳|飞灰可燃物含量|飞灰残碳",
    ),
    _tag(
        "bottom_ash_carbon",
        "%",
        "Combustible in the bottom ash",
        (0, 70),
        COAL_HOLD,
        _unburnt("bottom ash", "BA", "slag")
        + "|炉渣含碳量|炉渣可燃物|大渣含碳量|大渣可燃物|炉渣含碳|炉渣可燃物含量|底渣含碳量|底渣可燃物",
    ),
)
