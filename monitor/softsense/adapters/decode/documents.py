"""Finds the rows in a payload: objects, lists, tag records, column arrays, lines or a bare value."""

import json
from typing import Any

import msgspec

from softsense.adapters.decode import limits
from softsense.adapters.decode.binder import ENVELOPES, Binder, name_of, unwrapped
from softsense.adapters.decode.harvest import Harvest, Place
from softsense.adapters.decode.line_protocol import looks_like_lines, parse_lines
from softsense.adapters.decode.plan import Plan, Units
from softsense.adapters.decode.shape import TIME_KEYS, VALUE_KEYS, Shape
from softsense.errors import SoftsenseError

Row = dict[str, Any]
Tag = tuple[str, bool]
"""What a lone value is called, and whether that overrules a name in its record."""
_Inner = list[tuple[str | None, Any]]
"""The lists of rows and the tag records inside an object, each with its tag if it has one."""

_NESTED = frozenset({dict, list})
_TOO_DEEP = f"It is nested more than {limits.NESTING} deep."
_TOO_LONG = f"It has a key or path of over {limits.NAME_LENGTH} characters."
_TOO_WIDE = f"It has an object of over {limits.KEYS_IN_ROW:,} keys; send it in parts."
_TOO_MANY_UNITS = f"It states over {limits.UNITS_IN_MESSAGE} units for its rows."


def load(payload: bytes, encoding: str | None, harvest: Harvest) -> Any:
    """JSON or line protocol as objects. Anything else is a bare value, as text."""
    if encoding is None:
        try:
            return msgspec.json.decode(payload)
        except (ValueError, RecursionError):
            pass
    try:
        text = payload.decode(encoding or "utf-8-sig").strip(" \t\r\n\0")
    except UnicodeError:
        raise SoftsenseError(f"It is not {encoding or 'UTF-8'} text; set the source's encoding.") from None
    if text.startswith(("{", "[", '"')):
        try:
            return json.loads(text)  # Unlike msgspec it takes NaN, which Python's own senders write.
        except ValueError as error:
            raise SoftsenseError(f"It is not valid JSON: {error}.") from None
        except RecursionError:
            raise limits.OverLimit(_TOO_DEEP) from None
    if not looks_like_lines(text):
        return text
    rows, bad = parse_lines(text, limits.ROWS_IN_MESSAGE + 1)
    for number in bad:
        harvest.fault(f"Point {number} is not line protocol.")
    return rows


class Documents:
    """Reads the payloads of one source."""

    def __init__(self, binder: Binder) -> None:
        self.binder = binder
        self._path = (binder.source.path or "").casefold()
        self._value_keys = {*VALUE_KEYS, (binder.source.keys.value or "value").casefold()}
        self._shapes: limits.Cache[tuple[tuple[str, ...], bool], Shape] = limits.Cache()
        self._plans: limits.Cache[tuple[Shape, str | None, Units], Plan] = limits.Cache()

    def read(self, document: Any, place: Place, tag: Tag, harvest: Harvest) -> Plan | None:
        """Returns the plan that read it, when it is a single flat row."""
        if type(document) not in _NESTED:
            document = {self.binder.source.keys.value or "value": document}
        return self._walk(document, place, tag, (), harvest, 1)

    def _plan(self, row: Row, tag: Tag, units: Units) -> Plan:
        keys, named = tuple(row), tag[1]
        shape = self._shapes.get((keys, named))
        if shape is None:
            if len(keys) > limits.KEYS_IN_ROW:
                raise limits.OverLimit(_TOO_WIDE)
            if any(len(key) > limits.NAME_LENGTH for key in keys):
                raise limits.OverLimit(_TOO_LONG)
            shape = self._shapes.keep((keys, named), Shape(keys, self.binder, named), _size(keys))
        name: str | None = None
        if shape.value is not None:
            name = tag[0]
            if shape.tag is not None and not named:
                name = name_of(row[keys[shape.tag]], "tag") or name
        for key, at in shape.units.items():
            if isinstance(unit := row[keys[at]], str):
                units += ((key.casefold(), unit[: limits.NAME_LENGTH]),)
        plan = self._plans.get((shape, name, units))
        if plan is None:
            size = _size(keys) + len(name or "") + 600 * len(units)
            plan = self._plans.keep((shape, name, units), Plan(self.binder, shape, name, units), size)
        return plan

    def _walk(
        self, node: Any, outer: Place, tag: Tag, units: Units, harvest: Harvest, level: int
    ) -> Plan | None:
        if level > limits.NESTING:
            raise limits.OverLimit(_TOO_DEEP)
        if type(node) is list:
            harvest.count(len(node))
            for item in node:
                if type(item) in _NESTED:
                    self._walk(item, outer, tag, units, harvest, level + 1)
                else:
                    harvest.fault("A list of bare values does not say what they are; send objects.")
            return None
        row, inner = node, _Inner()
        nested = not _NESTED.isdisjoint(map(type, node.values()))
        if nested:
            row = {}
            node, units = _with_units(_by_column(node), units)
            self._flatten(node, "", row, inner, level)
        try:
            plan = self._plan(row, tag, units)
        except limits.OverLimit:
            raise
        except SoftsenseError as error:
            harvest.fault(f"Row refused: {error}")
            return None
        harvest.ignore(plan.ignored)
        if plan.tag is not None:
            harvest.tags += 1
        if not (plan.groups or inner):
            harvest.lists = [key for key, v in row.items() if type(v) is list and v and type(v[0]) is dict]
            return None
        values = list(row.values())
        part = plan.tag is not None or bool(inner)
        if nested and any(type(values[cell.at]) is list for cell in plan.cells):
            _read_columns(plan, values, outer, harvest)
            return None
        harvest.count(max(len(plan.groups) - 1, 0) + len(inner))
        place = plan.read(values, outer, harvest, part)
        if place is not None and inner:
            # A block's `depth_unit` holds for the rows in it.
            stated = ((*k.casefold().rpartition("_"), v) for k, v in row.items() if type(v) is str)
            units += tuple((key, unit) for key, _, end, unit in stated if key and end in ("unit", "uom"))
            if len(units) > limits.UNITS_IN_MESSAGE:
                raise limits.OverLimit(_TOO_MANY_UNITS)
            for name, child in inner:
                self._walk(child, place, tag if name is None else (name, True), units, harvest, level + 1)
        return None if nested else plan

    def _flatten(self, node: Row, prefix: str, row: Row, inner: _Inner, level: int) -> None:
        if level > limits.NESTING:
            raise limits.OverLimit(_TOO_DEEP)
        if len(node) + len(row) > limits.KEYS_IN_ROW:
            raise limits.OverLimit(_TOO_WIDE)
        for key, value in node.items():
            path = prefix + key
            if len(path) > limits.NAME_LENGTH:
                raise limits.OverLimit(_TOO_LONG)
            if type(value) not in _NESTED:
                row[path] = value
                continue
            spellings = list(unwrapped(path.casefold()))
            envelope = spellings[-1] in ENVELOPES
            on_the_way = not self.binder.branches.isdisjoint(spellings)
            if self._path in spellings and self._path:
                inner.append((None, value))
            elif type(value) is dict:
                if not (envelope or on_the_way) and self._is_timed_record(value):
                    inner.append((path, value))
                else:
                    self._flatten(value, f"{path}.", row, inner, level + 1)
            elif not self.binder.indexed.isdisjoint(spellings):
                self._flatten(
                    {str(n): item for n, item in enumerate(value)}, f"{path}.", row, inner, level + 1
                )
            elif value and type(value[0]) is dict and (envelope or self._is_timed_record(value[0])):
                inner.append((None if envelope else path, value))
            else:
                row[path] = value

    def _is_timed_record(self, node: Row) -> bool:
        keys = {key.casefold() for key in node}
        return not keys.isdisjoint(self._value_keys) and not keys.isdisjoint(TIME_KEYS)


def _read_columns(plan: Plan, values: list[Any], outer: Place, harvest: Harvest) -> None:
    """One row for each item of the arrays. A single value holds for all rows."""
    needed = {plan.date, plan.shape.flag, *(at for cell in plan.cells for at in (cell.at, cell.flag))}
    arrays = {at: value for at, value in enumerate(values) if at in needed and type(value) is list}
    lengths = set(map(len, arrays.values()))
    if len(lengths) > 1:
        harvest.fault(f"Its arrays differ in length: {min(lengths)} and {max(lengths)}.")
        return
    if any(
        at is not None and at not in arrays and len(str(values[at])) > limits.NAME_LENGTH for at in needed
    ):
        raise limits.OverLimit(f"It has a value of over {limits.NAME_LENGTH} characters beside its arrays.")
    harvest.count(lengths.pop() * len(plan.groups))
    for cells in zip(*arrays.values(), strict=True):
        for at, cell in zip(arrays, cells, strict=True):
            values[at] = cell
        plan.read(values, outer, harvest, plan.tag is not None)


def _size(keys: tuple[str, ...]) -> int:
    return 1500 + sum(400 + len(key) for key in keys)


def _by_column(node: Row) -> Row:
    """`{"columns": [names], "data": [[row], ...]}` as an array for each name."""
    names, rows = node.get("columns"), node.get("data", node.get("rows"))
    if not (type(names) is list and type(rows) is list and all(type(name) is str for name in names)):
        return node
    if any(type(row) is not list or len(row) != len(names) for row in rows):
        raise SoftsenseError(f"Each of its rows must be a list of {len(names)} values, as its columns are.")
    table = {key: value for key, value in node.items() if value is not names and value is not rows}
    if type(table.get("units")) is list:
        table["units"] = dict(zip(names, table["units"], strict=False))
    return table | dict(zip(names, map(list, zip(*rows, strict=True)), strict=False))


def _with_units(node: Row, units: Units) -> tuple[Row, Units]:
    """The object without its table of units, and those units."""
    table = node.get("units")
    if type(table) is not dict:
        return node, units
    if len(table) > limits.UNITS_IN_MESSAGE:
        raise limits.OverLimit(_TOO_MANY_UNITS)
    stated = tuple((key.casefold(), unit) for key, unit in table.items() if type(unit) is str)
    return {key: value for key, value in node.items() if value is not table}, units + stated
