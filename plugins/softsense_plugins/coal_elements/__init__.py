"""The ultimate analysis of a coal, from its proximate analysis."""

from softsense_plugins.coal_elements.plugin import CoalElements

__all__ = ["CoalElements"]
