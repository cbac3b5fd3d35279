"""Rebuilds the engine from the store."""

import json
import logging
import time
from collections.abc import Callable, Mapping, Sequence

import msgspec

from softsense.adapters.store.state import Store
from softsense.agent.setup import Setup
from softsense.engine.engine import Engine
from softsense.errors import SoftsenseError
from softsense.packing import unpack
from softsense.records import Reading

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[float, float, list[Reading]]).decode
log = logging.getLogger(__name__)


def ledger_entry(clock: float, elapsed: float, readings: Sequence[Reading]) -> bytes:
    """What must be stored for the ledger to take these readings again after a crash."""
    return _encode((clock, elapsed, readings))


def engine_changes(engine: Engine) -> dict[tuple[str, str], bytes | None]:
    """The engine's state that changed since the last call, by scope and key."""
    changes = {("alarm", key): data for key, data in engine.alarms.changes().items()}
    for kind, model, asset, state in engine.changes():
        changes[kind, json.dumps([model, asset])] = state
    return changes


def recover(
    setup: Setup,
    store: Store,
    set_aside: Mapping[str, str] | None = None,
    watch: Callable[[str], None] = lambda name: None,
    with_ledger: bool = True,
) -> Engine:
    engine = setup.engine()
    engine.stopwatch = time.monotonic
    for model in engine.crews.models:
        model.watch, model.set_aside = watch, (set_aside or {}).get(model.name, "")
    engine.alarms.restore(dict(store.scope("alarm")))
    for kind in ("learning", "summary"):
        for key, data in store.scope(kind):
            name, asset = json.loads(key)
            try:
                engine.restore(kind, name, asset, unpack(data))
            except SoftsenseError:
                raise
            except Exception as error:
                log.error(
                    "%s, %s: its stored %s cannot be restored, and starts afresh: %r",
                    name,
                    asset,
                    kind,
                    error,
                )
    if with_ledger:
        try:
            _recover_ledger(engine, store)
        except (ValueError, LookupError, TypeError) as error:
            log.error("The memory of recent rows is damaged, and starts afresh: %r", error)
            engine.ledger = setup.ledger(engine.crews)
    return engine


def _recover_ledger(engine: Engine, store: Store) -> None:
    ledger = engine.ledger
    for name, data in store.scope("ledger"):
        if name and not ledger.desk.count:
            raise LookupError("its shared part is missing")
        ledger.restore(name, unpack(data))
    for data in store.readings():
        ledger.desk.clock, elapsed, readings = _decode(data)
        for _ in ledger.admit(readings, elapsed, []):
            pass
