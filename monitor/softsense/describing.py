"""Plugins and signals, described for the terminal."""

import inspect
from collections.abc import Iterable
from math import isinf
from textwrap import shorten
from typing import Any

from softsense.commands.listing import print_table
from softsense.contract import Output, Plugin, Spec
from softsense.discovery import installed, plugin_class
from softsense.engine.feed import resolve
from softsense.errors import SoftsenseError
from softsense.signals import GLOSSARY


def print_plugins() -> None:
    print_table(("plugin", "what it gives"), ((name, _headline(name)) for name in installed()))
    print("\n`softsense plugins NAME` lists a plugin's inputs, outputs and settings.")


def _headline(name: str) -> str:
    try:
        return " ".join(inspect.cleandoc(plugin_class(name).__doc__ or "").partition("\n\n")[0].split())
    except SoftsenseError as error:
        return str(error)


def print_plugin(name: str) -> None:
    kind = plugin_class(name)
    print(f"{name}: {inspect.cleandoc(kind.__doc__ or '')}")
    if spec := _default_spec(kind):
        feeds = [resolve(declared) for declared in spec.inputs]
        _section(
            ("input", "unit", "need", "range", "meaning"),
            (
                (
                    feed.declared.name,
                    feed.declared.unit or feed.signal.unit,
                    "required"
                    if feed.required
                    else f"one for {feed.declared.either}"
                    if feed.declared.either
                    else "",
                    _range(feed.declared.valid or feed.valid),
                    feed.signal.description,
                )
                for feed in feeds
            ),
        )
        _section(("output", "unit", "interval", "meaning"), map(_output, spec.outputs))
        _section(
            (f"{spec.summary_name or 'layer'} output", "unit", "interval", "meaning"),
            map(_output, spec.summary_outputs),
        )
        _section(
            ("alarm", "signal", "priority", "why"),
            ((a.name, a.signal, a.priority, a.message) for a in spec.alarms),
        )
    else:
        print("\nIts inputs and outputs follow from its settings.")
    _section(
        ("setting", "default", "meaning"),
        (
            (
                field.alias or key,
                "required" if field.is_required() else _default(field.get_default(call_default_factory=True)),
                field.description,
            )
            for key, field in kind.model_fields.items()
        ),
    )


def _default_spec(kind: type[Plugin]) -> Spec | None:
    """The declarations under the default settings, if they do not hang on a required one."""
    unset: dict[str, Any] = {key: None for key, field in kind.model_fields.items() if field.is_required()}
    try:
        return kind.model_construct(**unset).spec()
    except Exception:
        return None


def _section(headers: tuple[str, ...], rows: Iterable[tuple[object, ...]]) -> None:
    if found := list(rows):
        print()
        print_table(headers, found)


def _output(output: Output) -> tuple[object, ...]:
    return output.name, output.unit, "90 %" if output.interval else "", output.description


def _default(value: object) -> str:
    text = "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
    return text if len(text) <= 30 else f"{text[:29]}…"


def _range(valid: tuple[float, float]) -> str:
    return "" if isinf(valid[0]) and isinf(valid[1]) else f"{valid[0]:g} to {valid[1]:g}"


def print_glossary() -> None:
    rows = (
        (s.name, s.unit, s.kind, _range(s.valid), shorten(", ".join(s.aliases), 120))
        for s in GLOSSARY.values()
    )
    print_table(("signal", "unit", "kind", "range", "also known as"), rows)
