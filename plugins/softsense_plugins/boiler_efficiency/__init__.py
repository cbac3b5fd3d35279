"""Boiler efficiency by heat losses."""

from softsense_plugins.boiler_efficiency.plugin import BoilerEfficiency

__all__ = ["BoilerEfficiency"]
