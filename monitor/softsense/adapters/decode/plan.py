"""Reads rows that have the same keys, having looked those keys up once."""

import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from softsense.adapters.decode.binder import Binder, Slot, label_of, name_of, stem, unwrapped
from softsense.adapters.decode.harvest import Harvest, Place, shared
from softsense.adapters.decode.shape import Shape, is_good
from softsense.errors import SoftsenseError
from softsense.numbers import is_null
from softsense.records import Value
from softsense.signals.vocabulary import ROW_KEYS
from softsense.times import parse_time

Units = tuple[tuple[str, str], ...]
"""Keys in lower case, with the units that a message states for them."""


class Cell(Struct, gc=False):
    at: int
    label: str
    slot: Slot
    flag: int | None = None


@dataclass
class Group:
    """The cells that make one asset's reading."""

    asset: str | None
    signals: tuple[str, ...]
    cells: list[Cell]


class Plan:
    def __init__(self, binder: Binder, shape: Shape, tag: str | None, units: Units) -> None:
        self.binder = binder
        self.shape = shape
        self.tag = tag
        self.ignored: list[str] = []
        """The keys that feed nothing."""
        self.uses = 0
        best: dict[tuple[str | None, str], Cell] = {}
        dates = []
        # Sorted, so that of two equally good keys the same one wins whatever their order in the message.
        for cell in sorted(self._cells(dict(units)), key=lambda cell: (cell.slot.rank, shape.keys[cell.at])):
            signal = cell.slot.signal
            first = best.setdefault((None if signal in ROW_KEYS else cell.slot.asset, signal), cell)
            if signal == "time" and first is not cell and cell.label.casefold().endswith(("date", "日期")):
                dates.append(cell.at)
        self.date = dates[0] if dates else None
        """Where the date is, when the time of day has a key of its own."""
        self.row_keys = {name: best.pop((None, name)) for name in ROW_KEYS if (None, name) in best}
        by_asset: dict[str | None, list[Cell]] = {}
        for cell in sorted(best.values(), key=lambda cell: cell.slot.signal):
            by_asset.setdefault(cell.slot.asset, []).append(cell)
        self.groups = [
            Group(asset, shared(tuple(cell.slot.signal for cell in cells)), cells)
            for asset, cells in by_asset.items()
        ]
        self.cells = [*self.row_keys.values(), *best.values()]
        self._needs_depth = any(binder.vocabulary.signals[signal].kind == "log" for _, signal in best)

    def _cells(self, units: dict[str, str]) -> list[Cell]:
        shape, binder = self.shape, self.binder
        cells = []
        for at, key in enumerate(shape.keys):
            if at in shape.about_values:
                continue
            if at == shape.time and "time" not in binder.mapped:
                cells.append(Cell(at, key, Slot("time", text=True, rank=-1)))
                continue
            label = self.tag if at == shape.value and self.tag else key
            names = (key, label, *unwrapped(stem(key))) if units else ()
            unit = next((units[name.casefold()] for name in names if name.casefold() in units), None)
            slots = binder.slots(label, unit)
            if label is not key and any(slot.signal in ("asset", "time") for slot in slots):
                slots = []  # A tag that happens to be called "Time" says nothing of its record.
            cells += [Cell(at, label, slot, shape.flags.get(at)) for slot in slots]
            if not slots:
                self.ignored.append(label)
        signals = binder.vocabulary.signals
        kinds = {c.slot.signal: signals[c.slot.signal].kind for c in cells if c.slot.signal in signals}
        if "log" not in kinds.values() or all(cell.slot.signal != "depth" for cell in cells):
            return cells
        # Among log curves, A, M and N are Archie's constants and not ash, moisture and nitrogen.
        laboratory = {name for name, kind in kinds.items() if kind == "sample" and len(name) > 1}
        laboratory -= binder.mapped
        return [cell for cell in cells if len(cell.label) > 1 or cell.slot.signal not in laboratory]

    def read(self, row: Sequence[Any], outer: Place, harvest: Harvest, part: bool) -> Place | None:
        """Add the row's readings, and return its place for the rows inside it; None if it is refused.

        A `part` is joined with the message's other parts of the same place.
        """
        try:
            place = self._place(row, outer, harvest)
        except SoftsenseError as error:
            harvest.fault(f"Row refused: {error}")
            return None
        for group in self.groups:
            signals, values = group.signals, list[Value]()
            bounds: dict[str, float] = {}
            for cell in group.cells:
                raw, slot = row[cell.at], cell.slot
                if place.bad or (cell.flag is not None and not self._trusts(cell.flag, row, harvest)):
                    values.append(None)
                elif (
                    type(raw) is float
                    and -999 < raw < 1e9
                    and raw not in slot.nulls
                    and not (slot.text or slot.fault)
                ):
                    values.append(raw * slot.scale + slot.offset)
                else:
                    values.append(harvest.value(self.binder, slot, cell.label, raw, bounds))
            if bounds:
                signals, values = (*signals, *bounds), [*values, *bounds.values()]
            harvest.add(group.asset, place, signals, tuple(values), part)
        return place

    def _place(self, row: Sequence[Any], outer: Place, harvest: Harvest) -> Place:
        place = replace(outer)
        for name, cell in self.row_keys.items():
            raw = row[cell.at]
            if name == "time":
                if raw is not None and (type(raw) is not str or not is_null(raw)):
                    place.time = self._time(raw, row, harvest.message.received)
            elif name == "depth":
                depth = self.binder.value(cell.slot, raw)
                if isinstance(depth, float):
                    place.depth = depth
                elif self._needs_depth:
                    raise SoftsenseError("its depth is null.")
            elif name == "sample":
                place.sample = label_of(raw, name) or place.sample
            elif name == "pass":
                place.log_pass = label_of(raw, name) or place.log_pass
            elif not place.asset_is_set:
                place.asset = name_of(raw, name)
        if self.shape.flag is not None and not self._trusts(self.shape.flag, row, harvest):
            place.bad = True
        return place

    def _time(self, raw: object, row: Sequence[Any], received: int) -> int:
        if self.date is not None and isinstance(raw, str) and ":" in raw[:3]:
            raw = f"{name_of(row[self.date], 'date')} {raw}"
        return parse_time(raw, self.binder.zone, self.binder.source.day_first, received)

    def _trusts(self, at: int, row: Sequence[Any], harvest: Harvest) -> bool:
        key = self.shape.keys[at]
        good = is_good(key, row[at], self.binder.source.good)
        if good is None and (at != self.shape.flag or self.tag is not None):
            harvest.fault(
                f"{key!r}: {reprlib.repr(row[at])} is not a known quality; list the good ones in `good`."
            )
            return False
        harvest.distrusted |= good is False
        return good is not False  # A whole row's unknown "quality" may be the coal's grade.
