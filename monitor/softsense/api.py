"""`softsense.predict`."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softsense.adapters.files.readings import without_bounds
from softsense.columns import KEYS, NO_TIME, Columns, concatenate, size_of, take
from softsense.contract import Plugin
from softsense.discovery import create_plugin, instantiate
from softsense.engine.table import TableRun
from softsense.errors import SoftsenseError
from softsense.numbers import lower_bound, parse_number
from softsense.signals.vocabulary import Binding, Vocabulary

_CHUNK = 32_768  # Small enough for a plugin's intermediate arrays to stay in the processor's cache.
_MAX_KEPT = 32
_kept = threading.local()


@dataclass
class _Prepared:
    """A plugin with its settings, kept between calls."""

    run: TableRun
    vocabulary: Vocabulary
    versions: list[int]
    bindings: dict[tuple[Any, ...], dict[Any, Binding]] = field(default_factory=dict)

    def bind(self, headers: tuple[Any, ...]) -> dict[Any, Binding]:
        if headers not in self.bindings:
            found = [(header, b) for header in headers if (b := self.vocabulary.bind(str(header)))]
            best = {b.signal: (header, b) for header, b in sorted(found, key=lambda pair: pair[1].rank)[::-1]}
            if missing := self.run.missing(best):
                raise SoftsenseError(
                    f"The table has no column for {', '.join(missing)}. "
                    f"Its columns are: {', '.join(map(str, headers))}."
                )
            if len(self.bindings) >= _MAX_KEPT:
                self.bindings.clear()
            self.bindings[headers] = dict(best.values())
        return self.bindings[headers]


def predict(plugin: str | Plugin | type[Plugin], table: Any, /, **settings: Any) -> Any:
    """Run a plugin over a dict of arrays, or a pandas or polars frame, and return the same kind of table.

    The result has one row for each input row, with the outputs and `quality`; a layer plugin's has one
    row a layer. Columns are matched as in files: by name or alias, with a unit in brackets if need be.

    >>> result = predict("coal_elements", {"Mar": [11.1], "Aar": [10.0], "Var": [35.0]})
    >>> 60 < float(result["carbon"][0]) < 66, result["quality"][0]
    (True, 'good')
    """
    library = type(table).__module__.partition(".")[0]
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise SoftsenseError("The table must be a dict of arrays, or a pandas or polars DataFrame.")
    prepared = _prepare(plugin, settings)
    headers = tuple(table if isinstance(table, Mapping) else table.columns)
    columns: Columns = {}
    for header, binding in prepared.bind(headers).items():
        columns |= _convert(header, table[header], binding)
    if len(sizes := {len(column) for column in columns.values()}) > 1:
        columns = _broadcast(columns, sizes)
    run, size = prepared.run, size_of(columns)
    run.restart()
    if size <= _CHUNK:
        result = run.feed(columns)
    else:
        result = concatenate(
            [run.feed(take(columns, slice(at, at + _CHUNK))) for at in range(0, size, _CHUNK)]
        )
    if not run.spec.outputs:
        result = run.summaries()
    elif "depth" in columns:
        result = {"depth": columns["depth"], **result}
    run.restart()
    if library == "pandas":
        return type(table)(result, index=table.index if run.spec.outputs else None)
    if library == "polars":
        plain = {name: c.tolist() if c.dtype == object else c for name, c in result.items()}
        text = {name: str for name, column in result.items() if column.dtype == object}
        return type(table)(plain, schema_overrides=text, nan_to_null=True)
    return result


def _prepare(plugin: str | Plugin | type[Plugin], settings: dict[str, Any]) -> _Prepared:
    if isinstance(plugin, Plugin):
        return _new(instantiate(type(plugin), dict(plugin) | settings) if settings else plugin)
    kept: dict[tuple[Any, str], _Prepared] = _kept.__dict__.setdefault("plugins", {})
    key = (plugin, repr(settings))
    prepared = kept.get(key)
    if prepared is None or prepared.versions != _versions(prepared.run.model.plugin):
        if len(kept) >= _MAX_KEPT:
            kept.clear()
        built = create_plugin(plugin, settings) if isinstance(plugin, str) else instantiate(plugin, settings)
        prepared = _new(built)
        if "..." not in key[1]:  # numpy shortens a long array's repr, which then names no one value
            kept[key] = prepared
    return prepared


def _new(plugin: Plugin) -> _Prepared:
    run = TableRun(plugin, summarise=False)
    return _Prepared(run, Vocabulary(run.signals), _versions(plugin))


def _versions(plugin: Plugin) -> list[int]:
    return [path.stat().st_mtime_ns for path in plugin.files()]


def _broadcast(columns: Columns, sizes: set[int]) -> Columns:
    if len(sizes - {1}) > 1:
        lengths = ", ".join(f"{name} {len(column)}" for name, column in columns.items())
        raise SoftsenseError(f"The columns differ in length: {lengths}.")
    (size,) = sizes - {1}
    return {name: np.broadcast_to(column, size) for name, column in columns.items()}


def _convert(header: Any, given: Any, binding: Binding) -> Columns:
    zoned = getattr(getattr(given, "dtype", None), "tz", None)  # pandas would make an object of each time
    values = np.array(given, "datetime64[ns]" if zoned else None, copy=None, ndmin=1)
    if values.ndim > 1:
        raise SoftsenseError(f"Column {header!r} has {values.ndim} dimensions; give one value a row.")
    if binding.signal == "time":
        return {"time": _times(values)}
    if binding.text or (binding.signal in KEYS and binding.signal != "depth"):
        cells = values.tolist()
        if not set(map(type, cells)) <= {str, type(None)}:
            cells = [None if _is_null(cell) else str(cell) for cell in cells]
        return {binding.signal: np.fromiter(cells, object, len(cells))}
    sides: Columns = {}
    try:
        numbers = values.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        numbers, sides[f"{binding.signal}:bound"] = np.array([_number(v) for v in values.tolist()], float).T
    if np.ma.isMaskedArray(given):
        numbers = np.where(given.mask, np.nan, numbers)
    if (binding.scale, binding.offset) != (1, 0):
        numbers = numbers * binding.scale + binding.offset
    return without_bounds({binding.signal: numbers, **sides}) if sides else {binding.signal: numbers}


def _is_null(value: Any) -> bool:
    return value is None or (not isinstance(value, str) and str(value) in ("nan", "<NA>", "NaT"))


def _number(value: Any) -> tuple[float | None, int]:
    """A cell's number, and 1 if that is only a lower bound. Junk is infinite, and so impossible."""
    try:
        number = None if _is_null(value) else parse_number(str(value))
        bound = lower_bound(value) if number is None and isinstance(value, str) else None
    except SoftsenseError:
        return np.inf, 0
    return (number, 0) if bound is None else (bound, 1)


def _times(values: NDArray[Any]) -> NDArray[np.int64]:
    if values.dtype.kind == "M":
        return values.astype("datetime64[ns]").view(np.int64)
    from softsense.times import parse_time

    if values.dtype.kind == "i" and len(values) > 2 and (first := int(values.min())) > 0:
        # Epochs since 2001 are all in one unit if the first and the last are.
        last, unit = int(values.max()), parse_time(first) // first
        if first * unit >= 10**18 and (parse_time(first), parse_time(last)) == (first * unit, last * unit):
            return values.astype(np.int64) * unit
    stamps = (
        NO_TIME if _is_null(v) else parse_time(v if isinstance(v, int | float) else str(v))
        for v in values.tolist()
    )
    return np.fromiter(stamps, np.int64, len(values))
