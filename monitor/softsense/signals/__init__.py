"""The glossary: every known signal with its unit, range and aliases."""

from softsense.signals import boiler, coal, rock
from softsense.signals.entry import Kind, Signal

__all__ = ["GLOSSARY", "Kind", "Signal"]

GLOSSARY: dict[str, Signal] = {s.name: s for s in (*coal.SIGNALS, *boiler.SIGNALS, *rock.SIGNALS)}
