"""What a number that is out of range was probably meant to be."""

from softsense.signals.units import conversion

_MISTAKEN_FOR = {
    "MJ/kg": ("kcal/kg", "Btu/lb", "kJ/kg"),
    "°C": ("°F", "K"),
    "%": ("fraction",),
    "fraction": ("%",),
}


def out_of_range(value: float, unit: str, valid: tuple[float, float]) -> str:
    """The range, and the value in this unit for each usual slip that would bring it within.

    >>> out_of_range(2300, "°C", (800, 1800))
    'between 800 and 1800 °C, not 2300. For 2300 °F, write 1260'
    """
    cures = []
    for other in _MISTAKEN_FOR.get(unit, ()):
        scale, offset = conversion(other, unit)
        if valid[0] < (meant := value * scale + offset) < valid[1]:
            written = f"the fraction {value:g}" if other == "fraction" else f"{value:g} {other}"
            cures.append(f"{written}, write {meant:.4g}")
    shown = "" if unit in ("", "fraction") else f" {unit}"
    text = f"between {valid[0]:g} and {valid[1]:g}{shown}, not {value:g}"
    return f"{text}. For {'; for '.join(cures)}" if cures else text
