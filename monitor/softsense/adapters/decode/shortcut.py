"""The quick way for a topic whose payloads keep one flat shape: msgspec checks and converts them in C.

A shortcut declines whatever is out of the ordinary, and otherwise gives exactly what its plan would.
"""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
from msgspec.structs import astuple

from softsense.adapters.decode import limits
from softsense.adapters.decode.binder import Slot, label_of, name_of
from softsense.adapters.decode.harvest import Place
from softsense.adapters.decode.plan import Plan
from softsense.records import Message, Reading, Value
from softsense.times import parse_time

Shortcut = Callable[[Message, Place], Reading | None]
"""Raises `ValueError` or returns None to decline."""

# The standard null markers all lie at or below -999.
_Number = Annotated[float, msgspec.Meta(gt=-999, lt=limits.MAGNITUDE)]
_Scalar = str | float | int | bool | None
_decode_number = msgspec.json.Decoder(_Number).decode


def bare_shortcut(plan: Plan) -> Shortcut | None:
    """For payloads that are one number."""
    if not _suits(plan) or plan.row_keys or len(plan.groups[0].cells) > 1:
        return None
    (group,) = plan.groups
    signals, own_asset, slot = group.signals, group.asset, group.cells[0].slot
    scale, offset = slot.scale, slot.offset

    def read(message: Message, place: Place) -> Reading | None:
        asset = own_asset or place.asset
        if asset is None:
            return None
        values = (_decode_number(message.payload) * scale + offset,)
        return Reading(asset, signals, values, message.received, None, place.sample, None, place.log_pass)

    return read


def object_shortcut(plan: Plan, example: dict[str, Any]) -> Shortcut | None:
    """For objects with the example's keys, and with its tag name, units and (good) quality flags."""
    shape, keys = plan.shape, plan.shape.keys
    if not _suits(plan) or plan.date is not None or len({cell.at for cell in plan.cells}) < len(plan.cells):
        return None
    (group,) = plan.groups
    types: dict[Any, Any] = {cell.at: _Number | None for cell in group.cells}
    types |= {at: type(example[keys[at]]) for at in shape.about_values}
    constants = tuple(example[keys[at]] for at in shape.about_values)
    kinds = {"depth": _Number, "time": str | int | float}
    types |= {cell.at: kinds.get(name, str | int) for name, cell in plan.row_keys.items()}
    order = [*types, *(at for at in range(len(keys)) if at not in types)]
    try:
        row_type = msgspec.defstruct(
            "Row",
            [(f"key{at}", types.get(at, _Scalar)) for at in order],
            rename={f"key{at}": keys[at] for at in order},
            forbid_unknown_fields=True,
            gc=False,
        )
    except ValueError:  # msgspec takes no key with a quote, a backslash or a control character.
        return None
    decode = msgspec.json.Decoder(row_type).decode
    time_at, depth_at, sample_at, pass_at, asset_at = (
        order.index(plan.row_keys[name].at) if name in plan.row_keys else 0
        for name in ("time", "depth", "sample", "pass", "asset")
    )
    signals, own_asset, size = group.signals, group.asset, len(group.cells)
    end = size + len(constants)
    slots = [cell.slot for cell in group.cells]
    converts = any((slot.scale, slot.offset) != (1, 0) for slot in slots)
    depth = plan.row_keys["depth"].slot if depth_at else Slot("depth")
    zone, day_first = plan.binder.zone, plan.binder.source.day_first

    def read(message: Message, place: Place) -> Reading | None:
        row = astuple(decode(message.payload))
        asset = own_asset or (
            name_of(row[asset_at], "") if asset_at and not place.asset_is_set else place.asset
        )
        if asset is None or (constants and row[size:end] != constants):
            return None
        return Reading(
            asset,
            signals,
            _converted(row, slots) if converts else row[:size],
            message.received,
            parse_time(row[time_at], zone, day_first, message.received) if time_at else None,
            (sample_at and label_of(row[sample_at], "")) or place.sample,
            row[depth_at] * depth.scale + depth.offset if depth_at else None,
            (pass_at and label_of(row[pass_at], "")) or place.log_pass,
        )

    return read


def _suits(plan: Plan) -> bool:
    source = plan.binder.source
    numbers = [
        cell.slot for cell in plan.cells if cell.slot.signal not in ("asset", "time", "sample", "pass")
    ]
    return (
        len(plan.groups) == 1
        and source.encoding is None
        and all(isinstance(null, str) or null <= -999 for null in source.nulls)
        and not any(slot.text or slot.fault for slot in numbers)
    )


def _converted(row: tuple[Any, ...], slots: list[Slot]) -> tuple[Value, ...]:
    return tuple([v if v is None else v * s.scale + s.offset for v, s in zip(row, slots, strict=False)])
