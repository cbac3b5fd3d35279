"""Coal and ash analyses. A plain name is mass % as received; `_ad`, `_dry` and `_daf` are the other bases."""

from collections.abc import Iterator
from typing import NamedTuple

from softsense.signals.entry import Signal

COAL_HOLD = 7 * 86400.0
"""A daily analysis outlasts a holiday; after a week it says little about the coal in the bunker."""


class _Basis(NamedTuple):
    suffix: str
    words: str
    subscript: str
    english: tuple[str, ...]
    chinese: tuple[str, ...]


_BASES = (
    _Basis("", "as received", "ar", ("ar", "arb", "as received", "as fired"), ("收到基", "应用基")),
    _Basis(
        "_ad", "air dried", "ad", ("ad", "adb", "air dried", "air dry"), ("空干基", "空气干燥基", "分析基")
    ),
    _Basis("_dry", "dry", "d", ("dry", "d", "db", "dry basis"), ("干基", "干燥基")),
    _Basis("_daf", "dry ash-free", "daf", ("daf", "maf", "dry ash free"), ("干燥无灰基", "可燃基")),
)


def _on_bases(
    name: str, valid: tuple[float, float], english: str, symbols: str, chinese: str, bases: int = 4
) -> Iterator[Signal]:
    """One signal a basis. The spellings are separated by `|`, the usual one first."""
    heat = name.endswith("_cv")
    words, letters, characters = english.split("|"), symbols.split("|"), chinese.split("|")
    for basis in _BASES[:bases]:
        aliases = [f"{letter},{basis.subscript}" for letter in letters]
        aliases += [f"{word} {mark}" for word in words for mark in basis.english]
        aliases += [f"{mark} {words[0]}" for mark in basis.english if len(mark) > 3 or mark == "dry"]
        aliases += [mark + word for word in characters for mark in basis.chinese]
        if not basis.suffix:
            aliases += [*words, *characters, *(letter for letter in letters if letter != "St")]  # ST softens
        yield Signal(
            name + basis.suffix,
            "MJ/kg" if heat else "%",
            description=f"{words[0].capitalize()}, {basis.words}",
            valid=(valid[0], 45 if heat else 100) if basis.suffix else valid,
            aliases=tuple(aliases),
            hold=COAL_HOLD,
        )


def _sample(name: str, unit: str, about: str, valid: tuple[float, float], aliases: str = "") -> Signal:
    return Signal(name, unit, "sample", about, valid, tuple(filter(None, aliases.split("|"))), COAL_HOLD)


def _oxide(formula: str, most: float, aliases: str) -> Signal:
    return _sample(formula.lower(), "%", f"{formula} in the ash", (0, most), f"{formula} in ash|{aliases}")


def _fusion(name: str, aliases: str) -> Iterator[Signal]:
    about = f"Ash {name} temperature, reducing atmosphere"
    spelt = f"{name} temperature|ash {name} temperature|{aliases}"
    yield _sample(f"{name}_temp", "°C", about, (800, 1800), spelt)
    yield _sample(f"{name}_temp_above", "°C", f"{about}: a lower bound, as in >1500", (800, 1800))


SIGNALS: tuple[Signal, ...] = (
    _sample(
        "moisture",
        "%",
        "Total moisture, as received",
        (0, 75),
        "total moisture|Mt|Mar|TM|Mt,ar|TM ar|TM arb|moisture ar|moisture arb|moisture as received|"
        "total moisture ar|total moisture arb|全水|全水分|收到基水分|收到基全水分|水分|M",
    ),
    _sample(
        "moisture_ad",
        "%",
        "Moisture of the air-dried sample",
        (0, 50),
        "Mad|inherent moisture|IM|IM ad|IM adb|Minh|residual moisture|moisture adb|moisture air dried|"
        "air dried moisture|inherent moisture ad|inherent moisture adb|"
        "空干基水分|空气干燥基水分|分析基水分|分析水|内水|内在水分",
    ),
    _sample(
        "air_drying_loss",
        "%",
        "Moisture lost in air drying, as received",
        (0, 70),
        "ADL|air dry loss|surface moisture|free moisture|Mf|外水|外在水分",
    ),
    *_on_bases("ash", (0, 80), "ash|ash content|ash yield", "A", "灰分|灰份", bases=3),
    *_on_bases("volatile_matter", (0.5, 70), "volatile matter|volatiles|volatile|VM", "V", "挥发分|挥发份"),
    *_on_bases("fixed_carbon", (0, 100), "fixed carbon|FC", "FC", "固定碳"),
    *_on_bases(
        "sulfur", (0, 25), "sulfur|sulphur|total sulfur|total sulphur|TS", "St|S", "全硫|硫分|硫份|硫"
    ),
    *_on_bases("carbon", (5, 98), "carbon|total carbon", "C", "碳|碳含量"),
    *_on_bases("hydrogen", (0, 10), "hydrogen", "H", "氢|氢含量"),
    *_on_bases("nitrogen", (0, 6), "nitrogen", "N", "氮|氮含量"),
    *_on_bases("oxygen", (0, 40), "oxygen", "O", "氧"),
    *(
        _sample(
            f"{element}_with_moisture{basis.suffix}",
            "%",
            f"{element.capitalize()} including that of the moisture, {basis.words}",
            (0, most),
            "|".join(f"{element} {word} moisture{basis.suffix}" for word in ("including", "incl")),
        )
        for element, most in (("hydrogen", 15), ("oxygen", 80))
        for basis in _BASES[:2]
    ),
    *_on_bases(
        "gross_cv",
        (3, 40),
        "gross calorific value|gross cv|GCV|HHV|higher heating value|gross heating value",
        "Qgr|Qgr,v",
        "高位发热量|高位热值",
    ),
    *_on_bases(
        "net_cv",
        (2, 39),
        "net calorific value|net cv|NCV|LHV|lower heating value|net heating value",
        "Qnet|Qnet,v|Qnet,p",
        "低位发热量|低位热值",
    ),
    _sample(
        "bomb_cv_ad",
        "MJ/kg",
        "Bomb heating value before the acid corrections, air dried",
        (3, 45),
        "Qb,ad|弹筒发热量|空干基弹筒发热量",
    ),
    _oxide("SiO2", 95, "silica|二氧化硅"),
    _oxide("Al2O3", 65, "alumina|三氧化二铝|氧化铝"),
    _oxide("Fe2O3", 85, "iron oxide|ferric oxide|三氧化二铁|氧化铁"),
    _oxide("CaO", 65, "calcium oxide|lime|氧化钙"),
    _oxide("MgO", 30, "magnesium oxide|magnesia|氧化镁"),
    _oxide("Na2O", 30, "sodium oxide|氧化钠"),
    _oxide("K2O", 15, "potassium oxide|氧化钾"),
    _oxide("TiO2", 15, "titanium dioxide|titania|二氧化钛"),
    _oxide("SO3", 45, "sulfur trioxide|sulphur trioxide|三氧化硫"),
    # DT, the other name of the deformation temperature, is the sonic log.
    *_fusion("deformation", "IDT|initial deformation temperature|变形温度"),
    *_fusion("softening", "ST|软化温度|灰熔点"),
    *_fusion("hemispherical", "HT|hemisphere temperature|半球温度"),
    *_fusion("fluid", "FT|flow temperature|流动温度"),
)
