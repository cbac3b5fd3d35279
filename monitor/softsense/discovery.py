"""Finds plugins, and builds them from settings."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pydantic import ValidationError

from softsense.contract import Plugin, lacks_predict
from softsense.errors import SoftsenseError, did_you_mean


@cache
def installed(group: str = "softsense.plugins") -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in sorted(entry_points(group=group), key=lambda e: e.name)}


@cache
def plugin_class(name: str) -> type[Plugin]:
    """An installed plugin, or a class given as `module:Class`."""
    entry = EntryPoint(name, name, "") if ":" in name else installed().get(name)
    if entry is None:
        raise SoftsenseError(
            f"There is no plugin {name!r}.{did_you_mean(name, installed())} "
            f"Installed: {', '.join(installed())}. Name your own as module:Class."
        )
    try:
        found = entry.load()
    except Exception as error:
        reason = error if isinstance(error, SoftsenseError) else f"{type(error).__name__}: {error}"
        raise SoftsenseError(f"Plugin {name!r} cannot be loaded: {reason}") from error
    if not (isinstance(found, type) and issubclass(found, Plugin)):
        raise SoftsenseError(f"{name!r} is not a plugin: it must be a subclass of softsense.Plugin.")
    return found


def create_plugin(name: str, settings: Mapping[str, Any]) -> Plugin:
    return instantiate(plugin_class(name), settings, name)


def instantiate(kind: type[Plugin], settings: Mapping[str, Any], name: str = "") -> Plugin:
    try:
        plugin = kind.model_validate(dict(settings))
    except ValidationError as error:
        faults = (_explain(kind, fault) for fault in error.errors())
        raise SoftsenseError(f"{name or kind.__name__}: {' '.join(faults)}") from error
    if kind.predict is Plugin.predict and plugin.spec().outputs:
        raise lacks_predict(kind)
    return plugin


def _explain(kind: type[Plugin], fault: Mapping[str, Any]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        return f"There is no setting {key!r}.{did_you_mean(key, kind.model_fields)}"
    if fault["type"] == "missing":
        about = kind.model_fields[key].description if key in kind.model_fields else None
        return f"The setting {key!r} is required" + (f" ({about.rstrip('.')})." if about else ".")
    text = fault["msg"].removeprefix("Value error, ").rstrip(".")
    return f"Setting {key!r}: {text}." if key else f"{text}."
