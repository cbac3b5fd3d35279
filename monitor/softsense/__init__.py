"""Soft sensors for coal-fired plants and oil fields."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from softsense.api import predict
    from softsense.columns import Columns, Floats, Texts
    from softsense.conformance import check_plugin
    from softsense.contract import Alarm, Input, Output, Plugin, Rows, Spec, Summary
    from softsense.errors import SoftsenseError

__all__ = [
    "Alarm",
    "Columns",
    "Floats",
    "Input",
    "Output",
    "Plugin",
    "Rows",
    "SoftsenseError",
    "Spec",
    "Summary",
    "Texts",
    "check_plugin",
    "predict",
]

_HOMES = {
    "predict": "api",
    "check_plugin": "conformance",
    "SoftsenseError": "errors",
    **dict.fromkeys(("Columns", "Floats", "Texts"), "columns"),
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `softsense --help` does not wait for numpy and pydantic.
    if name not in __all__:
        raise AttributeError(f"module 'softsense' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"softsense.{_HOMES.get(name, 'contract')}"), name)
    return value
