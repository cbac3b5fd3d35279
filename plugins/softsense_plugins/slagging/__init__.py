"""Slagging and fouling, from the ash analysis."""

from softsense_plugins.slagging.plugin import Slagging

__all__ = ["Slagging"]
