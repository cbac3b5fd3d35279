"""Options that several commands share."""

import inspect
import re
import sys
import tomllib
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from softsense.adapters.files.options import Mapped, ReadOptions
from softsense.errors import SoftsenseError

if TYPE_CHECKING:
    from softsense.contract import Plugin

PluginName = Annotated[
    str, typer.Argument(metavar="PLUGIN", help="A name from `softsense plugins`, or module:Class.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A plugin setting, as TOML or a bare word. Repeatable."),
]
ModelFile = Annotated[
    Path | None, typer.Option("--model", metavar="FILE", help="A model that `softsense train` wrote.")
]


def _pair(option: str, text: str, form: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise SoftsenseError(f"{option} {text!r} is not of the form {form}.")
    return key.strip(), value.strip()


def _setting(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        # Shells strip the quotes from ["gr", "dt"].
        if bare_list := re.fullmatch(r"\[([^][{}]*)\]", text):
            return [_setting(word.strip()) for word in bare_list[1].split(",")]
        return text


def parse_settings(pairs: Iterable[str] | None, model: Path | None = None) -> dict[str, Any]:
    """The settings that `--set` and `--model` give. A dotted key sets part of a table.

    >>> parse_settings(["rw=0.021", "o2_basis=dry", "curves=[gr,dt]", "limits.high=3"])
    {'rw': 0.021, 'o2_basis': 'dry', 'curves': ['gr', 'dt'], 'limits': {'high': 3}}
    """
    settings: dict[str, Any] = {}
    for pair in pairs or ():
        key, value = _pair("--set", pair, "KEY=VALUE")
        *outer, last = [part.strip("\"'") for part in re.findall(r"\"[^\"]*\"|'[^']*'|[^.]+", key)] or [key]
        table = settings
        for name in outer:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise SoftsenseError(f"--set gives {name!r} both a value and parts; keep one of them.")
        table[last] = _setting(value)
    return settings if model is None else settings | {"model": model}


def make_plugin(name: str, pairs: Iterable[str] | None, model: Path | None = None) -> "Plugin":
    from softsense.discovery import create_plugin

    return create_plugin(name, parse_settings(pairs, model))


def _option(names: str, about: str, metavar: str | None = None) -> Any:
    return typer.Option(names, help=about, metavar=metavar, show_default=False)


def _read_options(
    maps: Annotated[
        list[str] | None,
        _option("--map", "The column that holds a signal; none leaves it out.", "SIGNAL=COLUMN[:UNIT]"),
    ] = None,
    sheet: Annotated[
        str | None, _option("--sheet", "A sheet or LAS data set, by name or number; * for all.", "NAME")
    ] = None,
    encoding: Annotated[str | None, _option("--encoding", "Such as gbk or cp1251.", "NAME")] = None,
    asset: Annotated[str | None, _option("--asset", "The asset of rows that name none.", "NAME")] = None,
    time: Annotated[str | None, _option("--time", "The time of a file without times.", "TIME")] = None,
    timezone: Annotated[
        str, _option("--timezone", "The zone of times without an offset; UTC by default.", "ZONE")
    ] = "UTC",
    day_first: Annotated[bool | None, _option("--day-first/--month-first", "Settles 04/01/2027.")] = None,
    decimal_comma: Annotated[
        bool | None, _option("--decimal-comma/--decimal-point", "Settles 1,234.")
    ] = None,
    nulls: Annotated[list[str] | None, _option("--null", "A cell that means no value.", "TEXT")] = None,
) -> ReadOptions:
    from softsense.times import parse_time, time_zone

    zone = time_zone(timezone)
    pairs = [_pair("--map", pair, "SIGNAL=COLUMN or SIGNAL=COLUMN:UNIT") for pair in maps or ()]
    markers = [
        null if isinstance(null, int | float) else text for text in nulls or () for null in [_setting(text)]
    ]
    return ReadOptions(
        {signal: Mapped(column) for signal, column in pairs},
        encoding,
        sheet,
        asset,
        None if time is None else parse_time(time, zone, day_first),
        zone,
        day_first,
        decimal_comma,
        tuple(markers),
    )


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--map`, `--sheet`, `--encoding` and the rest, as its parameter `read: ReadOptions`.

    An option is left out when the command has a parameter of that name itself.
    """
    own = inspect.signature(command).parameters
    shared = {name: p for name, p in inspect.signature(_read_options).parameters.items() if name not in own}

    @wraps(command)
    def with_options(**given: Any) -> None:
        read = _read_options(**{name: given.pop(name) for name in shared if name in given})
        command(**given, read=read)

    parameters = [
        p.replace(kind=p.KEYWORD_ONLY) for p in (*own.values(), *shared.values()) if p.name != "read"
    ]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_options


def tell(lines: Iterable[str]) -> None:
    """Print remarks on standard error, without the control characters that a file may hold."""
    for line in lines:
        print(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line), file=sys.stderr)
