"""Classes of layers, such as flooding levels, from the shapes of well-log curves."""

from softsense_plugins.flooded_layer.plugin import FloodedLayer

__all__ = ["FloodedLayer"]
