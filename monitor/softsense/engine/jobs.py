"""Rows that are ready for a model, and their turning into columns."""

from collections.abc import Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct

from softsense.columns import Columns, blank, groups
from softsense.engine.wiring import Wiring
from softsense.records import Value


class Job(Struct, gc=False):
    asset: str
    time: int
    received: int
    historical: bool
    revision: int = 0
    signals: tuple[str, ...] = ()
    values: tuple[Value, ...] = ()
    """The row's own sample or log curves."""
    sample: str | None = None
    depth: float | None = None
    log_pass: str | None = None
    held: "Held | None" = None
    again: bool = False
    """Whether the model has had this sample or depth before, with or without an answer."""


class Held(Struct, gc=False):
    """What slower signals stood at, as of a row's time."""

    tags: list[Value]
    faults: dict[str, str] | None
    """Side columns: why a value is absent."""
    signals: tuple[str, ...] = ()
    values: tuple[Value, ...] = ()
    age: float | None = None


def columns_of(jobs: Sequence[Job], wiring: Wiring) -> Columns:
    size = len(jobs)
    columns: Columns = {"asset": field_of(jobs, "asset", object), "time": field_of(jobs, "time", np.int64)}
    for name, field in (("sample", "sample"), ("pass", "log_pass")):
        if any(map(attrgetter(field), jobs)):
            columns[name] = field_of(jobs, field, object)
    if (depths := [job.depth for job in jobs]).count(None) < size:
        columns["depth"] = np.array(depths, dtype=np.float64)
    held = [job.held for job in jobs if job.held is not None]
    if held:
        columns |= _gather(held, wiring)
        if wiring.joins_sample:
            columns[":sample_age"] = np.array([h.age for h in held], dtype=np.float64)
        is_text = [feed.signal.text for feed in wiring.tags.values()]
        for name, column in zip(wiring.tags, _transpose([h.tags for h in held], is_text), strict=True):
            if column.dtype == object or not np.isnan(column).all():
                columns[name] = column
        for row, found in enumerate(held):
            for name, fault in found.faults.items() if found.faults else ():
                if name not in columns:
                    columns[name] = blank(size, text=True)
                columns[name][row] = fault
    return columns | _gather(jobs, wiring)


def field_of(jobs: Sequence[Job], name: str, dtype: Any) -> np.ndarray:
    return np.fromiter(map(attrgetter(name), jobs), dtype, len(jobs))


def _gather(parts: Sequence[Job] | Sequence[Held], wiring: Wiring) -> Columns:
    shapes = [part.signals for part in parts]
    values = [part.values for part in parts]
    if shapes.count(shapes[0]) == len(shapes):
        return _one_shape(shapes[0], values, wiring)
    columns: Columns = {}
    for signals, rows in groups(np.fromiter(shapes, object, len(shapes))):
        for name, column in _one_shape(signals, [values[row] for row in rows.tolist()], wiring).items():
            if name not in columns:
                columns[name] = blank(len(parts), column.dtype == object)
            columns[name][rows] = column
    return columns


def _one_shape(signals: tuple[str, ...], rows: list[tuple[Value, ...]], wiring: Wiring) -> Columns:
    known = [wiring.signals.get(name) or wiring.labels.get(name) for name in signals]
    # Another model's signal may be text, so it is not made a number.
    is_text = [
        signal.text if signal else isinstance(value, str)
        for signal, value in zip(known, rows[0], strict=True)
    ]
    columns = zip(signals, known, _transpose(rows, is_text), strict=True)
    return {name: column for name, signal, column in columns if signal}


def _transpose(rows: Sequence[Sequence[Value]], is_text: list[bool]) -> list[np.ndarray]:
    shape = (len(rows), len(is_text))
    if not any(is_text):
        try:
            return list(np.array(list(chain.from_iterable(rows)), np.float64).reshape(shape).T.copy())
        except ValueError:
            pass
    columns = zip(is_text, zip(*rows, strict=True), strict=True)
    return [
        np.array(c, object) if text else np.array([_number(v) for v in c], np.float64) for text, c in columns
    ]


def _number(value: Value) -> float | None:
    return None if isinstance(value, str) else value
