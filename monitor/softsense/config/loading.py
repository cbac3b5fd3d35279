"""Reads the configuration, and points at the line of each fault."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError

from softsense.adapters.files.text import TextFile
from softsense.config.schema import Config
from softsense.errors import SoftsenseError, did_you_mean

Settings = TypeVar("Settings", bound=BaseModel)
Place = Sequence[str | int]
_MOST_BYTES = 2**22


def load_config(path: Path) -> Config:
    """Paths in the result are absolute: in the file they are relative to its folder."""
    text = _text(path)
    try:
        with chdir(path.absolute().parent):  # for `file:` secrets
            config = Config.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise SoftsenseError(f"{path} is not valid TOML: {error}.{_toml_hint(text, str(error))}") from None
    except ValidationError as error:
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        # A misspelt key also leaves the right one missing; saying so once is enough.
        misspelt = {fault["loc"][:-1] for fault in faults if fault["type"] == "extra_forbidden"}
        faults = [f for f in faults if f["type"] != "missing" or f["loc"][:-1] not in misspelt]
        raise SoftsenseError(
            "\n".join(f"{where(path, f['loc'])}: {_explain(f)}" for f in faults[:5])
        ) from None
    return _anchored(config, path.absolute().parent)


def _text(path: Path) -> str:
    if path.stat().st_size > _MOST_BYTES:
        raise SoftsenseError(f"{path} is over {_MOST_BYTES // 2**20} MB, too large for a configuration.")
    return "\n".join(block for _, block in TextFile.open(path, None).blocks())


def _toml_hint(text: str, error: str) -> str:
    found = re.search(r"line (\d+)", error)
    line = text.split("\n")[int(found[1]) - 1] if found else ""
    if "\xa0" in line:
        return " The line has a no-break space, as pasted text may. Type the spaces again."
    if line.startswith("```"):
        return " Remove the ``` lines that came with the pasted example."
    if "\\" in line:
        return " Write a Windows path in 'single quotes'."
    return ' Text goes in straight quotes, like "1s", and decimals take a point.' if "=" in line else ""


def where(path: Path, place: Place) -> str:
    """The file and, as nearly as can be told, the line of a key such as ("model", 1, "settings", "rw")."""
    best, depth = "", 0
    for number, table, line in _lines(_text(path)):
        if tuple(place[: len(table)]) == table:
            words = (str(key) for key in place[len(table) :])
            named = [
                bool(re.search(rf"""(^|[\s{{,."']){re.escape(word)}["']?\s*[=.]""", line)) for word in words
            ]
            if len(table) + sum(named) > depth:
                best, depth = f", line {number}", len(table) + sum(named)
    return f"{path}{best}"


def _lines(text: str) -> Iterator[tuple[int, tuple[str | int, ...], str]]:
    seen: Counter[str] = Counter()
    table: tuple[str | int, ...] = ()
    for number, line in enumerate(text.split("\n"), 1):
        if header := re.match(r"\s*(\[\[?)\s*([\w.\-\"' ]+?)\s*\]\]?\s*(#.*)?$", line):
            first, *rest = (part.strip("\"' ") for part in header[2].split("."))
            seen[first] += header[1] == "[[" and not rest
            table = (first, seen[first] - 1, *rest) if seen[first] else (first, *rest)
        yield number, table, "" if line.lstrip().startswith("#") else line


def _explain(fault: Mapping[str, Any]) -> str:
    names = [part for part in fault["loc"] if isinstance(part, str)]
    key = names[-1] if names else ""
    if fault["type"] == "extra_forbidden":
        inside = f" in [{'.'.join(names[:-1])}]" if names[:-1] else ""
        return f"There is no key {key!r}{inside}.{did_you_mean(key, _keys_of(names[:-1]))}"
    if fault["type"] == "missing":
        if len(names) > 1:
            return f"[{names[0]}] needs the key {key!r}."
        return f"The table {'[mqtt]' if key == 'mqtt' else f'[[{key}]]'} is required."
    if fault["type"] == "list_type" and len(names) == 1:
        return f"Write [[{key}]], with double brackets."
    return f"{'.'.join(names)}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}."


def _keys_of(names: list[str]) -> list[str]:
    table: type[BaseModel] = Config
    for name in names:
        if name in table.model_fields:
            table = next(_classes(table.model_fields[name].annotation, BaseModel), table)
    return list(table.model_fields)


def _classes(annotation: Any, base: type) -> Iterator[Any]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, base):
        yield annotation
    for argument in get_args(annotation):
        yield from _classes(argument, base)


def anchored_settings(kind: type[BaseModel], settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A plugin's settings, with the files that they name taken from `folder`."""
    files = {name for name, field in kind.model_fields.items() if any(_classes(field.annotation, Path))}
    return {
        key: folder / Path(value).expanduser() if key in files and isinstance(value, str) else value
        for key, value in settings.items()
    }


def _anchored(settings: Settings, folder: Path) -> Settings:
    def anchor(value: Any) -> Any:
        if isinstance(value, Path):
            return folder / value.expanduser()
        if isinstance(value, list):
            return [anchor(item) for item in value]
        return _anchored(value, folder) if isinstance(value, BaseModel) else value

    changed = {name: anchored for name, value in settings if (anchored := anchor(value)) != value}
    return settings.model_copy(update=changed)
