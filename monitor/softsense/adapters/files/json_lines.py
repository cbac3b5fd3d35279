"""JSON Lines, and a JSON array of objects. Nested objects give columns named `outer.inner`."""

import json
from collections.abc import Iterator
from typing import Any

from softsense.adapters.files.grid import JOINER, MOST_COLUMNS, Block, Grid
from softsense.adapters.files.text import TextFile
from softsense.errors import SoftsenseError

LARGEST_DOCUMENT = 2**27
_DEEPEST = 8
_BLOCK_CELLS = 2**19


def _cells(record: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth < _DEEPEST:
            yield from _cells(value, f"{prefix}{key}.", depth + 1)
        elif isinstance(value, dict | list):
            yield prefix + key, "[...]"
        else:
            yield prefix + key, "" if value is None else str(value).replace(JOINER, " ")


def _lines(file: TextFile) -> Iterator[tuple[int, Any]]:
    for first, text in file.blocks():
        for line, written in enumerate(text.split("\n"), first):
            if written.strip() and not written.startswith(("```", "#", "//")):
                try:
                    yield line, json.loads(written.rstrip().removesuffix(","))  # orjson refuses NaN
                except (ValueError, RecursionError):
                    yield line, None


def _document(file: TextFile) -> list[Any]:
    if file.path.stat().st_size > LARGEST_DOCUMENT:
        raise SoftsenseError(f"JSON is read up to {LARGEST_DOCUMENT >> 20} MB; save it as JSON Lines.")
    try:
        whole = json.loads(file.path.read_text(file.encoding, "replace").lstrip("\ufeff"))
    except json.JSONDecodeError as error:
        raise SoftsenseError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
    except (ValueError, RecursionError):
        raise SoftsenseError(
            "Its JSON is nested too deeply, or holds a number of thousands of digits."
        ) from None
    return whole if isinstance(whole, list) else [whole]


def read_json(file: TextFile, start: str) -> Grid:
    """`start` is the beginning of the text. In an array, a row's number stands for its line."""
    one_a_line = start.startswith("{") and start.partition("\n")[0].strip() != "{"
    document = None if one_a_line else _document(file)

    def records() -> Iterator[tuple[int, Any]]:
        return _lines(file) if document is None else enumerate(document, 1)

    names: dict[str, None] = {}
    for _, record in records():
        if isinstance(record, dict) and not record.keys() <= names.keys():
            names.update((name, None) for name, _ in _cells(record))
            if len(names) > MOST_COLUMNS:
                raise SoftsenseError(f"It has more than {MOST_COLUMNS:,} different keys.")
    if not names:
        raise SoftsenseError('It holds no JSON objects; write one a line, like {"ash": 10.0}.')

    def blocks() -> Iterator[Block]:
        lines, rows, faults = [], [], {}
        for line, record in records():
            if not isinstance(record, dict):
                faults[line], record = "it is not a JSON object", {}
            lines.append(line)
            cells = dict(_cells(record))
            rows.append([cells.get(name, "") for name in names])
            if len(rows) * len(names) >= _BLOCK_CELLS:
                yield Block.of(lines, rows, faults)
                lines, rows, faults = [], [], {}
        yield Block.of(lines, rows, faults)

    return Grid(list(names), blocks)
