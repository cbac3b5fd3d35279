"""How readily a coal ignites and burns out."""

from softsense_plugins.ignition.plugin import Ignition

__all__ = ["Ignition"]
