"""Brings a laboratory report on any mix of bases to one basis (the method of ASTM D3180 and ISO 1170)."""

import numpy as np

from softsense.columns import Columns, Floats, Mask, Texts, blank, texts

AS_RECEIVED, AIR_DRIED, DRY = "as received", "air dried", "dry"

WATER_HYDROGEN = 0.1119
"""Hydrogen's share of the mass of water."""
LATENT_HEAT = 0.024417
"""MJ to evaporate 1 % of a kg of water at 25 °C."""
CLOSURE = 1.0
"""Points by which rounded or averaged results may miss 100."""

_SUFFIXES = ("_ad", "_dry", "_daf")
_IN_WATER = {"hydrogen": WATER_HYDROGEN, "oxygen": 1 - WATER_HYDROGEN}
_ELEMENTS = ("carbon", "hydrogen", "nitrogen", "oxygen", "sulfur")
_SPELLINGS = {
    name: (name, *(name + suffix for suffix in _SUFFIXES))
    for name in ("volatile_matter", "fixed_carbon", *_ELEMENTS, "gross_cv", "net_cv")
}
_SPELLINGS["gross_cv"] += ("bomb_cv_ad",)
_SPELLINGS |= {e: (*_SPELLINGS[e], f"{e}_with_moisture", f"{e}_with_moisture_ad") for e in _IN_WATER}
_SPELLINGS["ash"] = ("ash", "ash_ad", "ash_dry")
_CONVERTED = frozenset(other for names in _SPELLINGS.values() for other in names[1:]) | {"air_drying_loss"}
_SPELLINGS["moisture"] = ("moisture", "moisture_ad", "air_drying_loss", "ash_dry")
_BASIS_SIGNALS = tuple(dict.fromkeys((*_SPELLINGS["moisture"], *_SPELLINGS["ash"])))


def spellings(signal: str) -> tuple[str, ...]:
    """The signals from which this one can be had, itself first: `ash`, `ash_ad`, `ash_dry`.

    A report on the dry basis needs no moisture, so `ash_dry` counts among the moisture's.
    """
    return _SPELLINGS.get(signal, (signal,))


def companions(signal: str) -> tuple[str, ...]:
    """The other signals that converting or checking this one may need."""
    if signal not in _SPELLINGS:
        return ()
    needed = {"volatile_matter": ("fixed_carbon",), "gross_cv": _SPELLINGS["sulfur"]}.get(signal, ())
    return tuple(name for name in (*_BASIS_SIGNALS, *needed) if name not in _SPELLINGS[signal])


def harmonise(columns: Columns, size: int) -> tuple[Columns, Texts | None]:
    """The columns with each coal signal under its plain name, and why a row is refused (None if it is not).

    The engine calls this on the inputs and labels of every model that reads a coal signal, before it
    checks ranges. The columns given are not changed. The text column `basis` is added: `as received`, or
    for a report without total moisture the basis that it came on. The reasons are None when no row has one.

    >>> report = {"moisture": 20.0, "ash_dry": 10.0, "volatile_matter_daf": 50.0}
    >>> coal, _ = harmonise({name: np.array([value]) for name, value in report.items()}, 1)
    >>> coal["ash"], coal["volatile_matter"], coal["basis"][0]
    (array([8.]), array([36.]), 'as received')
    """
    coal = {**columns, "basis": texts(size, AS_RECEIVED)}
    faults: list[tuple[Mask, str]] = []
    if not _CONVERTED.isdisjoint(columns):
        with np.errstate(divide="ignore", invalid="ignore"):
            faults += _convert(coal, size)
    if "moisture" in coal and "ash" in coal:
        if "volatile_matter" in coal:
            faults += _check_proximate(coal)
        if "oxygen" in coal and all(name in coal for name in _ELEMENTS):
            _take_out_moisture(coal)
    reasons = None
    for rows, reason in reversed(faults):
        if rows.any():
            reasons = texts(size) if reasons is None else reasons
            reasons[rows] = reason
    return coal, reasons


def first_known(preferred: Floats, other: Floats) -> Floats:
    return np.where(np.isnan(preferred), other, preferred)


def _convert(coal: Columns, size: int) -> list[tuple[Mask, str]]:
    given, nothing = dict(coal), blank(size)
    residual, loss = given.get("moisture_ad", nothing), given.get("air_drying_loss", nothing)
    moisture = first_known(given.get("moisture", nothing), loss + residual * (1 - loss / 100))
    ash, ash_ad, ash_dry = (given.get(name, nothing) for name in _SPELLINGS["ash"])

    # The ash says which basis a report without total moisture is on.
    other_basis = np.isnan(moisture) & np.isnan(ash)
    air_dried = other_basis & ~np.isnan(residual) & ~(np.isnan(ash_ad) & np.isnan(ash_dry))
    dry = other_basis & ~air_dried & ~np.isnan(ash_dry)
    coal["basis"][air_dried], coal["basis"][dry] = AIR_DRIED, DRY
    moisture = np.where(air_dried, residual, np.where(dry, 0.0, moisture))

    scale = {"_ad": (100 - moisture) / (100 - residual), "_dry": 1 - moisture / 100}
    ash = first_known(ash, first_known(ash_ad * scale["_ad"], ash_dry * scale["_dry"]))
    scale |= {"_daf": 1 - (moisture + ash) / 100, "": np.where(air_dried | dry, np.nan, 1.0)}
    water: dict[str, Floats | float] = {"": moisture, "_ad": residual}
    coal["moisture"], coal["ash"] = moisture, ash

    for name, spelt in _SPELLINGS.items():
        if name in ("moisture", "ash") or given.keys().isdisjoint(spelt):
            continue
        value = nothing
        for suffix in ("", *_SUFFIXES):
            if (source := given.get(name + suffix)) is not None:
                if name == "net_cv" and suffix:  # the heat that evaporates the moisture does not scale
                    source = (source + LATENT_HEAT * water.get(suffix, 0.0)) * scale[suffix]
                    value = first_known(value, source - LATENT_HEAT * moisture)
                else:
                    value = first_known(value, source * scale[suffix])
            if (source := given.get(f"{name}_with_moisture{suffix}")) is not None:
                value = first_known(value, (source - _IN_WATER[name] * water[suffix]) * scale[suffix])
        coal[name] = value
    if "bomb_cv_ad" in given:
        gross = _gross_from_bomb(given["bomb_cv_ad"], coal.get("sulfur", nothing) / scale["_ad"])
        coal["gross_cv"] = first_known(coal["gross_cv"], gross * scale["_ad"])

    stranded = np.isnan(ash) | np.isnan(coal.get("volatile_matter", ash))
    stranded &= np.isnan(residual) & ~(np.isnan(ash_ad) & np.isnan(given.get("volatile_matter_ad", nothing)))
    return [
        (stranded & ("volatile_matter" in coal), "missing moisture_ad, which air-dried values need"),
        (~np.isnan(ash_ad) & (residual >= 100), "impossible moisture_ad"),
    ]


def _gross_from_bomb(bomb: Floats, sulfur: Floats) -> Floats:
    """Take off the heat of forming sulfuric and nitric acid (the method of GB/T 213), air dried."""
    nitric: Floats = np.select([bomb <= 16.7, bomb <= 25.1], [0.0010, 0.0012], 0.0016)
    return bomb * (1 - nitric) - 0.0941 * sulfur


def _check_proximate(coal: Columns) -> list[tuple[Mask, str]]:
    """Fixed carbon is found by difference, so it is only a check; one on another basis is replaced."""
    moisture, ash = coal["moisture"], coal["ash"]
    rest = 100 - moisture - ash - coal["volatile_matter"]
    # A value that is impossible by itself is named by the range check instead.
    overfull = rest <= 0
    if overfull.any():
        overfull &= (moisture <= 100) & (ash <= 100) & (coal["volatile_matter"] <= 100)
    faults = [(overfull, "cannot close: moisture, ash and volatile_matter reach 100 %")]
    stated = coal.get("fixed_carbon")
    if stated is None or not (off := np.abs(stated - rest) > CLOSURE).any():
        return faults
    with np.errstate(divide="ignore", invalid="ignore"):
        ash_free = np.abs(stated - 100 * rest / (100 - moisture - ash)) <= CLOSURE
        drier = (stated > rest) & (stated <= 100 * rest / (100 - moisture) + CLOSURE)
    off &= (np.minimum(moisture, ash) >= 0) & (rest > 0) & (stated >= 0) & (stated <= 100)
    all_dry = off & ~ash_free & (np.abs(stated - rest - moisture) < 0.11)
    coal["fixed_carbon"] = np.where(off, rest, stated)
    return [
        *faults,
        (all_dry, "cannot close: the analysis is 100 % without its moisture; name dry values like ash_dry"),
        (off & ~ash_free & ~drier, "cannot close: the proximate analysis does not add up to 100 %"),
    ]


def _take_out_moisture(coal: Columns) -> None:
    """An ultimate analysis that closes without the moisture counts it in its hydrogen and oxygen."""
    moisture = coal["moisture"]
    total = sum((coal[name] for name in _ELEMENTS), coal["ash"])
    included = (np.abs(total - 100) < np.minimum(CLOSURE, moisture / 4)) & (
        coal["oxygen"] > _IN_WATER["oxygen"] * moisture
    )
    if included.any():
        for name, share in _IN_WATER.items():
            coal[name] = np.where(included, coal[name] - share * moisture, coal[name])
