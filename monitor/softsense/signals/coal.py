"""Coal and ash analyses."""

from softsense.signals.entry import Signal

SIGNALS = tuple(
    Signal(name, "MJ/kg" if name.endswith("_cv") else "%", valid=(0, 100))
    for name in "moisture ash volatile_matter fixed_carbon sulfur gross_cv net_cv carbon hydrogen nitrogen oxygen".split()
)
