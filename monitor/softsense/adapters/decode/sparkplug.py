"""Sparkplug B as a consuming host: births name the metrics, data refers to them, deaths end them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.message import DecodeError

from softsense.adapters.decode import limits
from softsense.adapters.decode.binder import Binder, Slot, label_of
from softsense.adapters.decode.harvest import Harvest, Place, shared
from softsense.adapters.decode.patterns import SPARKPLUG
from softsense.adapters.decode.routes import Route, Routes
from softsense.adapters.decode.sparkplug_schema import (
    BOOLEAN,
    FLOAT_FIELDS,
    SIGNED_BITS,
    TEMPLATE,
    Payload,
    PropertySet,
)
from softsense.errors import SoftsenseError
from softsense.records import Value
from softsense.signals.vocabulary import ROW_KEYS
from softsense.times import parse_time

REBIRTH_INTERVAL = 10 * 10**9
_GOOD_QUALITY = 192


@dataclass(slots=True)
class Metric:
    name: str
    alias: int | None
    datatype: int
    unit: str | None
    slots: list[Slot] | None = None
    """What it feeds; None until that is looked up."""
    quick: tuple[str, str, float, float] | None = None
    """Field, signal, scale and offset, for a float that feeds one signal of the topic's asset."""


@dataclass
class Device:
    """What one device, or the node itself, has declared."""

    metrics: list[Metric] = field(default_factory=list)
    by_key: dict[int | bytes, Metric] = field(default_factory=dict)

    def add(self, metric: Metric) -> Metric:
        self.metrics.append(metric)
        self.by_key[metric.name.encode()] = metric
        if metric.alias is not None:
            self.by_key[metric.alias] = metric
        return metric


@dataclass
class Node:
    birth: int | None = None
    """The `bdSeq` of its birth."""
    devices: dict[str, Device] = field(default_factory=dict)
    seq: int | None = None
    asked: int | None = None


_RowKey = tuple[int, bool, str | None]
"""Time in ms, whether it is historical, and the asset if the map names one."""


class _Rows(list[tuple[_RowKey, dict[str, Value]]]):
    """A payload's values, gathered into one row for each time."""

    def __init__(self) -> None:
        self._open: dict[_RowKey, dict[str, Value]] = {}

    def row(self, key: _RowKey, signal: str) -> dict[str, Value]:
        row = self._open.get(key)
        if row is None or signal in row:
            row = self._open[key] = {}
            self.append((key, row))
        return row


class Host:
    """The tables of all nodes. They do not depend on the settings, so they outlive a change of those."""

    def __init__(self, routes: Routes) -> None:
        self._routes = routes
        self.nodes: dict[str, Node] = {}
        self.changed = False
        self.requests: dict[str, bytes] = {}
        self._metrics = self._devices = 0

    def snapshot(self) -> dict[str, Any]:
        def rows(device: Device) -> list[Any]:
            return [[m.name, m.alias, m.datatype, m.unit] for m in device.metrics]

        return {
            key: {"birth": node.birth, "devices": {name: rows(d) for name, d in node.devices.items()}}
            for key, node in self.nodes.items()
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.nodes, self._metrics, self._devices = {}, 0, 0
        for key, saved in state.items():
            node = self.nodes[key] = Node(saved["birth"])
            for name, rows in saved["devices"].items():
                device = self._device(node, name)
                for row in rows:
                    self._declare(device, Metric(*row))
        self.changed = False

    def read(self, route: Route, harvest: Harvest) -> None:
        _, group, kind, node_name, *rest = harvest.message.topic.split("/")
        key, name = f"{group}/{node_name}", rest[0] if rest else ""
        try:
            payload = Payload.FromString(harvest.message.payload)
        except DecodeError:
            raise SoftsenseError("It is not a Sparkplug B payload.") from None
        if payload.uuid == b"SPBV1.0_COMPRESSED":
            raise SoftsenseError("It is compressed; turn compression off on the edge node.")
        harvest.count(len(payload.metrics))
        node = self.nodes.get(key)
        if kind.endswith("DEATH"):
            if node is not None:
                self._death(node, None if kind == "NDEATH" else name, payload, harvest)
            return
        if node is None:
            self._room(devices=1)
            node = self.nodes[key] = Node()
        # After a restart the last number is unknown, and a birth may have been missed.
        in_step = kind == "NBIRTH" or (node.seq is not None and payload.seq == (node.seq + 1) % 256)
        node.seq = payload.seq
        if kind == "NBIRTH":
            self._forget(node, list(node.devices))
            node.birth = _birth_number(payload)
        elif kind == "DBIRTH":
            self._forget(node, [name])
        if route.wanted:
            device = node.devices.get(name) or self._device(node, name)
            if kind.endswith("BIRTH"):
                for path, metric in _members(payload.metrics):
                    self._declare(device, _declared(path, metric))
            in_step &= self._values(payload, device, route, harvest)
        if not in_step and route.intake.source.rebirth:
            self._ask(node, f"{SPARKPLUG}/{group}/NCMD/{node_name}", harvest.message.received)

    def _room(self, metrics: int = 0, devices: int = 0) -> None:
        if self._metrics + metrics > limits.SPARKPLUG_METRICS:
            raise limits.OverLimit(f"Over {limits.SPARKPLUG_METRICS:,} metrics are known; narrow the topic.")
        if max(self._devices, len(self.nodes)) + devices > limits.SPARKPLUG_DEVICES:
            raise limits.OverLimit(f"Over {limits.SPARKPLUG_DEVICES:,} devices are known; narrow the topic.")

    def _device(self, node: Node, name: str) -> Device:
        self._room(devices=1)
        self._devices += 1
        return node.devices.setdefault(name, Device())

    def _declare(self, device: Device, metric: Metric) -> Metric:
        self._room(metrics=1)
        self._metrics += 1
        self.changed = True
        return device.add(metric)

    def _forget(self, node: Node, names: list[str]) -> None:
        self.changed = True
        for name in names:
            if device := node.devices.pop(name, None):
                self._devices -= 1
                self._metrics -= len(device.metrics)

    def _death(self, node: Node, name: str | None, payload: Any, harvest: Harvest) -> None:
        if name is not None:
            node.seq = payload.seq
        elif None not in (node.birth, number := _birth_number(payload)) and number != node.birth:
            return  # The will of an earlier connection, delivered after the new birth.
        _, group, _, node_name, *_ = harvest.message.topic.split("/")
        names = [each for each in node.devices if name in (None, each)]
        for each in names:
            # No time of its own: a will is stamped when the node connects, not when it dies.
            level = f"DDATA/{node_name}/{each}" if each else f"NDATA/{node_name}"
            route = self._routes[f"{SPARKPLUG}/{group}/{level}"]
            if route is None or not route.wanted:
                continue
            for metric in node.devices[each].metrics:
                for slot in _slots(metric, route.intake.binder):
                    if slot.signal not in ROW_KEYS:
                        harvest.add(slot.asset, route.place, shared((slot.signal,)), (None,), part=True)
        self._forget(node, names)

    def _values(self, payload: Any, device: Device, route: Route, harvest: Harvest) -> bool:
        """Read the metrics. False when some could not be identified."""
        rows, by_key, stamp, identified = _Rows(), device.by_key, payload.timestamp, True
        row: dict[str, Value] = {}
        last = -1
        # Slicing fetches them in one call, where iterating ends in a costly IndexError.
        for sent in payload.metrics[:]:
            known = by_key.get(sent.name or sent.alias or (0 if sent.HasField("alias") else b""))
            if known is not None:
                if known.quick and not (sent.properties or sent.is_historical or sent.is_null):
                    field_name, signal, scale, offset = known.quick
                    # Zero may be a value that is absent; the null markers lie at or below -999.
                    if (number := getattr(sent, field_name)) and -999 < number < limits.MAGNITUDE:
                        time = sent.timestamp or stamp
                        if time != last or signal in row:
                            last, row = time, rows.row((time, False, None), signal)
                        row[signal] = number * scale + offset
                        continue
                elif known.slots == [] and known.datatype != TEMPLATE:
                    continue
            elif not sent.name:
                harvest.fault(f"Alias {sent.alias} was in no birth that the agent saw; set rebirth = true.")
                identified = False
                continue
            last = -1
            for path, member in _members([sent], known.name if known else None):
                metric = by_key.get(path.encode()) or self._declare(device, _declared(path, member))
                when = member.timestamp or sent.timestamp or stamp, member.is_historical or sent.is_historical
                for slot in _slots(metric, route.intake.binder):
                    bounds: dict[str, float] = {}
                    raw = _raw(metric, member, harvest)
                    value = harvest.value(route.intake.binder, slot, path, raw, bounds)
                    rows.row((*when, slot.asset), slot.signal).update({slot.signal: value}, **bounds)
                if not metric.slots and metric.datatype != TEMPLATE and not _is_control(path):
                    harvest.ignore([path])
        for key, row in rows:
            _add(key, row, route.place, harvest)
        return identified

    def _ask(self, node: Node, topic: str, now: int) -> None:
        if node.asked is None or not 0 <= now - node.asked < REBIRTH_INTERVAL:
            node.asked = now
            request = Payload(timestamp=max(now, 0) // 10**6)
            request.metrics.add(name=b"Node Control/Rebirth", datatype=BOOLEAN, boolean_value=True)
            self.requests[topic] = request.SerializeToString()


def _add(key: _RowKey, row: dict[str, Value], outer: Place, harvest: Harvest) -> None:
    stamp, historical, asset = key
    try:
        place = Place(outer.asset, time=parse_time(stamp) if stamp else None, historical=historical)
    except SoftsenseError as error:
        harvest.fault(f"Row refused: {error}")
        return
    if "depth" in row or "sample" in row or "pass" in row:
        depth = row.pop("depth", None)
        place.depth = depth if isinstance(depth, float) else None
        place.sample, place.log_pass = (label_of(row.pop(name, None), name) for name in ("sample", "pass"))
    if row:
        harvest.add(asset, place, shared(tuple(row)), tuple(row.values()), part=False)


def _slots(metric: Metric, binder: Binder) -> list[Slot]:
    if metric.slots is None:
        found = [] if metric.datatype == TEMPLATE else binder.slots(metric.name, metric.unit)
        metric.slots = [slot for slot in found if slot.signal not in ("asset", "time")]
        if len(metric.slots) == 1 and metric.datatype in FLOAT_FIELDS:
            (slot,) = metric.slots
            if not (slot.text or slot.fault or slot.asset) and max(slot.nulls) <= -999:
                metric.quick = FLOAT_FIELDS[metric.datatype], slot.signal, slot.scale, slot.offset
    return metric.slots


def _members(metrics: Iterable[Any], name: str | None = None, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each metric with its name, and after a template instance its members as `instance/member`."""
    for metric in metrics:
        path = name or prefix + metric.name.decode(errors="replace")
        if not path or len(path) > limits.NAME_LENGTH:
            continue
        if not metric.HasField("template_value"):
            yield path, metric
        elif not metric.template_value.is_definition:
            yield path, metric
            yield from _members(metric.template_value.metrics, prefix=f"{path}/")


def _declared(path: str, metric: Any) -> Metric:
    unit = _properties(metric).get(b"engunit")
    return Metric(
        path,
        metric.alias if metric.HasField("alias") else None,
        TEMPLATE if metric.HasField("template_value") else metric.datatype,
        unit[: limits.NAME_LENGTH].decode(errors="replace") if isinstance(unit, bytes) else None,
    )


def _properties(metric: Any) -> dict[bytes, Any]:
    if not metric.properties:
        return {}
    try:
        found = PropertySet.FromString(metric.properties)
    except DecodeError:
        return {b"quality": 0}
    return {key.lower(): _sent(value) for key, value in zip(found.keys, found.values, strict=False)}


def _sent(holder: Any) -> Any:
    which = holder.WhichOneof("value")
    return getattr(holder, which) if which and which != "template_value" else None


def _raw(metric: Metric, sent: Any, harvest: Harvest) -> object:
    """The value by its declared type, or None for a null or bad quality."""
    raw = _sent(sent)
    if sent.is_null or _properties(sent).get(b"quality") not in (None, _GOOD_QUALITY):
        return None
    if raw is None:
        harvest.fault(f"{metric.name!r}: it has no value, or one that is not a single number or text.")
    if isinstance(raw, bytes):
        return raw.decode(errors="replace")
    if type(raw) is int:
        datatype = sent.datatype or metric.datatype
        if not datatype:
            harvest.fault(f"{metric.name!r}: no birth gave this integer's type; set rebirth = true.")
            return None
        if bits := SIGNED_BITS.get(datatype):
            if bits == 64 and sent.HasField("int_value"):
                bits = 32
            raw %= 1 << bits
            return raw - (1 << bits) if raw >> (bits - 1) else raw
    return raw


def _birth_number(payload: Any) -> int | None:
    number = next((_sent(metric) for metric in payload.metrics if metric.name == b"bdSeq"), None)
    return number if isinstance(number, int) else None


def _is_control(name: str) -> bool:
    return name == "bdSeq" or name.startswith(("Node Control/", "Device Control/", "Properties/"))
