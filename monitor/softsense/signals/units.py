"""Units and their spellings.

Case, spaces, dots and brackets do not count. A spelling may have several meanings (`F` is feet and
Fahrenheit); the unit that is converted to decides.
"""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from softsense.errors import SoftsenseError

LONGEST_UNIT = 60

_POUND, _FOOT, _BTU, _BARREL = 0.45359237, 0.3048, 1055.05585262, 0.158987294928

# Each quantity's units: their size in its base unit, and their spellings.
_SIZES: dict[str, dict[float, str]] = {
    "fraction": {
        1: "fraction frac fract fr dec decimal ratio v/v w/w vv cfcf 小数",
        1e-2: "% pct pc perc percent percnt prcnt pu wt% %wt wtpct mass% %mass weight% %weight w% %w %w/w"
        " w/w% %m/m vol% %vol volpct %v %v/v v% 百分比",
        1e-3: "‰ permille ppk kppm",
        1e-6: "ppm ppmv ppmw vppm",
        1e-9: "ppb",
    },
    "length": {
        1: "m meter meters metre metres mtr mmd mrkb 米 mетер mетр",
        _FOOT: "ft f feet foot ftmd 英尺",
        _FOOT / 12: "in inch inches",
        _FOOT / 120: "0.1in .1in",
        1e-2: "cm 厘米",
        1e-3: "mm 毫米",
        1e-6: "um micron",
        1e3: "km",
    },
    "mass": {
        1: "kg k 千克 公斤",
        1e-3: "g gm gr 克",
        1e-6: "mg",
        1e3: "t tonne tonnes 吨",
        _POUND: "lb lbs lbm",
        _POUND * 1e3: "klb",
    },
    "volume": {
        1: "m3 sm3 vol 方 立方米",
        1e-3: "l dm3 litre liter",
        1e-6: "cm3 cc c3 ml",
        _FOOT**3: "ft3 f3 cf cuft",
        _BARREL: "bbl stb b",
    },
    "time": {
        1: "s sec second seconds",
        1e-3: "ms msec",
        1e-6: "us usec",
        1e-9: "ns",
        60: "min minute minutes",
        3600: "h hr hour hours 小时",
        86400: "d day days 天 日",
    },
    "energy": {
        1: "j",
        1e3: "kj 千焦",
        1e6: "mj 兆焦",
        1e9: "gj",
        4.1868: "cal 卡",
        4186.8: "kcal 千卡 大卡",
        _BTU: "btu",
        3.6e6: "kwh",
        3.6e9: "mwh",
    },
    "power": {1: "w", 1e3: "kw", 1e6: "mw mwe 兆瓦", 1e7: "万千瓦"},
    "pressure": {
        1: "pa",
        100: "hpa mbar",
        1e3: "kpa",
        1e5: "bar",
        1e6: "mpa",
        101325: "atm",
        6894.757293168: "psi",
        9.80665: "mmh2o mmwc",
    },
    "permeability": {
        1: "md millidarcy millidarcies 10-3um2 ×10-3um2",
        1e3: "d darcy darcies",
        1013.25: "um2",
    },
    "resistivity": {
        1: "ohmm ohm-m ohm/m ohm_m ohm ohms ohmmeter ohmm2/m ωm ω-m 欧姆米",
        1e-2: "ohmcm ohm-cm ωcm",
    },
    "viscosity": {1: "cp centipoise mpas mpa-s", 1e3: "pas pa-s", 100: "p poise"},
    "gamma ray": {1: "gapi api"},
    "voltage": {1: "v", 1e-3: "mv mvolt"},
    "energy/mass": {4186.8: "kcal 千卡 大卡"},
    "mass/volume": {1e3: "gcc sg", 1: "k/m"},
    "mass/time": {1e3 / 3600: "tph", 1e3 / 86400: "tpd"},
    "volume/time": {_BARREL / 86400: "bpd bopd bwpd blpd stbd"},
    "time/length": {1e-6 / _FOOT: "uspf usft", 1e-6: "uspm"},
}

_TEMPERATURES = {
    (1.0, 0.0): "c °c oc degc degreec degreesc celsius 摄氏度 度",
    (5 / 9, -160 / 9): "f °f of degf degreef degreesf fahrenheit",
    (1.0, -273.15): "k °k degk kelvin",
}

_NO_UNIT = frozenset(("", "none", "-", "--", "–", "—", "/", "n/a", "unitless", "dimensionless", "null", "无"))
_IGNORED = re.compile(r"[\s()\[\]{}·⋅•*^]|\.(?!\d)")
_NEGATIVE_POWER = re.compile(r"(?<=[a-z])[\s·⋅•*.]+([a-z]+)\^?-([1-3])\W*$")
_LOOK_ALIKES = str.maketrans({"μ": "u", "−": "-", "⁄": "/", "∕": "/", "м": "m"})


class _Meaning(NamedTuple):
    quantity: str
    size: float
    zero: float = 0.0


def _table() -> dict[str, list[_Meaning]]:
    table: dict[str, list[_Meaning]] = {}
    meanings = [(_Meaning(q, size), words) for q, sizes in _SIZES.items() for size, words in sizes.items()]
    meanings += [(_Meaning("temperature", *scale), words) for scale, words in _TEMPERATURES.items()]
    for meaning, words in meanings:
        for word in words.split():
            table.setdefault(word, []).append(meaning)
    return table


_MEANINGS = _table()


def _spelling(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).casefold().translate(_LOOK_ALIKES).replace(" per ", "/")
    text = _NEGATIVE_POWER.sub(lambda m: f"/{m[1]}{m[2].strip('1')}", text)  # MJ·kg-1, g·cm-3
    return _IGNORED.sub("", text)


def _meanings(spelling: str) -> list[_Meaning]:
    if spelling in _MEANINGS:
        return _MEANINGS[spelling]
    above, _, below = spelling.replace("_", "/").partition("/")
    return [
        _Meaning("fraction" if a.quantity == b.quantity else f"{a.quantity}/{b.quantity}", a.size / b.size)
        for a in _MEANINGS.get(above, ())
        for b in _MEANINGS.get(below, ())
    ]


def no_unit(unit: str | None) -> bool:
    """Whether this is one of the ways of writing "no unit": blank, `None`, a dash."""
    return unit is None or _spelling(unit) in _NO_UNIT


def is_unit(text: str) -> bool:
    """Whether this spells a known unit of any quantity."""
    return len(text) <= LONGEST_UNIT and bool(_meanings(_spelling(text)))


@lru_cache(maxsize=512)
def _convert(unit: str, target: str) -> tuple[float, float] | None:
    have, want = _spelling(unit), _spelling(target)
    if have == want or have in _NO_UNIT or want in _NO_UNIT:
        return 1.0, 0.0
    for goal in _meanings(want)[:1]:
        for given in _meanings(have):
            if given.quantity == goal.quantity:
                # Rounding makes equal units, such as kJ/g and MJ/kg, convert by exactly 1.
                return float(f"{given.size / goal.size:.15g}"), (given.zero - goal.zero) / goal.size
    return None


def find_conversion(unit: str, target: str) -> tuple[float, float] | None:
    """Like `conversion`, with None when there is none."""
    return _convert(unit, target) if len(unit) <= LONGEST_UNIT else None


def conversion(unit: str, target: str) -> tuple[float, float]:
    """The scale and offset from `unit` to `target`. Raises `SoftsenseError` when there is none.

    Where either is blank, values are taken as they are.

    >>> conversion("kcal/kg", "MJ/kg"), conversion("F", "m"), conversion("PU", "v/v")
    ((0.0041868, 0.0), (0.3048, 0.0), (0.01, 0.0))
    """
    found = find_conversion(unit, target)
    if found is None:
        raise SoftsenseError(f"{unit[:LONGEST_UNIT]!r} is not a unit that converts to {target}.")
    return found
