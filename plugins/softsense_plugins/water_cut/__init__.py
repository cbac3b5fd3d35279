from softsense_plugins.water_cut.plugin import WaterCut

__all__ = ["WaterCut"]
