from softsense_plugins.produced_water.plugin import ProducedWater

__all__ = ["ProducedWater"]
