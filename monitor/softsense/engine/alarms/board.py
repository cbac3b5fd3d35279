"""All the alarms of one agent."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from math import inf, isfinite
from typing import Any

import msgspec

from softsense.columns import SECOND
from softsense.engine.alarms.change import AlarmChange, Priority
from softsense.engine.alarms.ledger import Ledger
from softsense.engine.alarms.rule import Rule
from softsense.engine.alarms.rulebook import Rulebook
from softsense.engine.alarms.setting import SILENT_SOURCE, AlarmSetting, Watched
from softsense.engine.alarms.silence import SHORTEST_SILENCE, SourceWatch
from softsense.engine.alarms.watch import ModelWatch
from softsense.errors import SoftsenseError, did_you_mean
from softsense.packing import pack, unpack
from softsense.records import Result
from softsense.signals import Kind

_VERSION = 1
_SAVE_SOURCES_EVERY = 10 * SECOND
"""Sources are heard all the time, and a restart that forgets this much changes no alarm."""


def _key(*parts: str | int) -> str:
    return json.dumps([_VERSION, *parts])


_page_key = lru_cache(maxsize=4096)(_key)


class AlarmBoard:
    """Each method that can change an alarm returns the changes, in order, for the caller to deliver."""

    def __init__(
        self,
        models: Sequence[Watched],
        settings: Sequence[AlarmSetting],
        sources: Collection[str] | None = None,
    ) -> None:
        """`sources` names the configured ones, so that one which was taken out is not missed."""
        self._rulebook = Rulebook(models, settings)
        self._rules = lru_cache(maxsize=4096)(self._rulebook.rules)
        self._models = {
            m.name: ModelWatch(m.name, m.kind == "log", partial(self._rules_of, m.name)) for m in models
        }
        self._configured_sources = sources
        self._sources: dict[str, SourceWatch] = {}
        self._ledger = Ledger()
        self._ticked: int | None = None
        self._restarted = False
        self._orphans: list[AlarmChange] = []
        self._dropped: list[str] = []
        self._sources_saved = self._clock_saved = 0
        self._save_sources = False

    def _rules_of(self, model: str, asset: str) -> tuple[Rule, ...]:
        return self._rules(asset).get(model, ())

    def observe(self, result: Result) -> list[AlarmChange]:
        """Take a model's rows, in order of arrival."""
        watch = self._models.get(result.model)
        return self._ledger.report(watch.observe(result)) if watch and result.size else []

    def tick(self, now: int, listening: bool = True) -> list[AlarmChange]:
        """Let time pass. While the agent is not `listening`, it counts towards no delay and no silence."""
        if self._ticked is not None and (self._restarted or not listening or now < self._ticked):
            watches: list[ModelWatch | SourceWatch] = [*self._models.values(), *self._sources.values()]
            for watch in watches:
                watch.excuse(now - self._ticked, now)
        self._save_sources |= self._restarted or abs(now - self._sources_saved) >= _SAVE_SOURCES_EVERY
        self._ticked, self._restarted = now, False
        orphans, self._orphans = self._orphans, []
        changes = []
        for last in orphans:
            if self._ledger.latest[last.asset, last.alarm].since == last.since:  # not raised anew meanwhile
                changes += self._ledger.remove(last, now)
        if listening:
            for model in self._models.values():
                changes += self._ledger.report(model.tick(now))
            fallen = dict.fromkeys(asset for source in self._sources.values() for asset in source.tick(now))
            changes += self._report_silence(fallen, now)
        return changes + self._ledger.end_shelving(now)

    def heard(self, source: str, assets: Iterable[str], now: int, kind: Kind = "tag") -> list[AlarmChange]:
        """Note that a source has just sent something for these assets."""
        watch = self._source(source)
        known = watch.size
        back = watch.heard(list(assets), now, steady=kind == "tag")
        self._save_sources |= bool(back) or watch.size > known
        return self._report_silence([asset for asset in back if not self._silences(asset, now)], now)

    def _source(self, name: str) -> SourceWatch:
        if name not in self._sources:
            self._sources[name] = SourceWatch(self._shortest_silence)
        return self._sources[name]

    def _shortest_silence(self, asset: str) -> float:
        setting = self._rulebook.agent_alarm(asset, SILENT_SOURCE)
        return max(setting.on_delay or SHORTEST_SILENCE, 1.0) if setting.enabled else inf

    def _silences(self, asset: str, now: int) -> dict[str, float]:
        lengths = {name: source.silent_for(asset, now) for name, source in self._sources.items()}
        return {name: seconds for name, seconds in lengths.items() if seconds is not None}

    def _report_silence(self, assets: Iterable[str], now: int) -> list[AlarmChange]:
        """An asset has one such alarm, which each further silent source raises again."""
        found = []
        for asset in assets:
            self._save_sources = True
            silences = self._silences(asset, now)
            parts = [f"{name} for {seconds / 60:.0f} min" for name, seconds in silences.items()]
            reason = f"Nothing from {', nor from '.join(parts)}." if parts else "Data is arriving again."
            change = self._own(asset, SILENT_SOURCE, "", bool(silences), now, reason, "medium")
            message = change.message or "Its estimates are out of date. Check the gateway and the network."
            longest = max(silences.values(), default=None)
            found.append(msgspec.structs.replace(change, value=longest, unit="s", message=message))
        return self._ledger.report(found)

    def condition(
        self,
        asset: str,
        name: str,
        active: bool,
        now: int,
        message: str = "",
        priority: Priority = "medium",
        value: float | None = None,
        model: str = "",
    ) -> list[AlarmChange]:
        """Say whether one of the agent's own alarms holds. Saying the same again changes nothing.

        One that concerns a `model` is named `<model>.<name>`.
        """
        if bool(active) == self._ledger.is_active(asset, f"{model}.{name}" if model else name):
            return []
        if active and not self._rulebook.agent_alarm(asset, name, model).enabled:
            return []
        change = self._own(asset, name, model, bool(active), now, message, priority)
        number = float(value) if value is not None and isfinite(value) else None
        return self._ledger.report([msgspec.structs.replace(change, value=number)])

    def _own(
        self, asset: str, name: str, model: str, active: bool, now: int, reason: str, priority: Priority
    ) -> AlarmChange:
        setting = self._rulebook.agent_alarm(asset, name, model)
        return AlarmChange(
            asset=asset,
            alarm=f"{model}.{name}" if model else name,
            event="raised" if active else "cleared",
            active=active,
            priority=setting.priority or priority,
            time=now,
            received=now,
            model=model,
            reason=reason,
            message=setting.message or "",
        )

    def acknowledge(self, asset: str, alarm: str, who: str, now: int, note: str = "") -> list[AlarmChange]:
        return self._ledger.acknowledge(self._raised_before(asset, alarm), who, now, note)

    def shelve(
        self, asset: str, alarm: str, who: str, now: int, seconds: float, note: str = ""
    ) -> list[AlarmChange]:
        """An alarm may be shelved before it is raised, as for planned work."""
        last = self._ledger.latest.get((asset, alarm)) or self._at_rest(asset, alarm)
        return self._ledger.shelve(last, who, now, seconds, note)

    def unshelve(self, asset: str, alarm: str, who: str, now: int) -> list[AlarmChange]:
        return self._ledger.unshelve(self._raised_before(asset, alarm), who, now)

    def _raised_before(self, asset: str, alarm: str) -> AlarmChange:
        if (asset, alarm) not in self._ledger.latest:
            self._at_rest(asset, alarm)
            raise SoftsenseError(
                f"{alarm!r} is not standing for {asset!r}. `softsense alarms` lists what is."
            )
        return self._ledger.latest[asset, alarm]

    def _at_rest(self, asset: str, alarm: str) -> AlarmChange:
        """An alarm that the configuration gives the asset, and that was never raised."""
        watches: list[ModelWatch | SourceWatch] = [*self._models.values(), *self._sources.values()]
        heard = {name for watch in watches for name in watch.assets}
        past = [name for owner, name in self._ledger.latest if owner == asset]
        if asset not in heard and not past:
            hint = did_you_mean(asset, heard | {owner for owner, _ in self._ledger.latest})
            raise SoftsenseError(f"No live data has come from an asset named {asset!r}.{hint}")
        defined: list[AlarmChange] = []
        if asset in heard:
            defined.append(self._own(asset, SILENT_SOURCE, "", False, 0, "", "medium"))
            for model, rules in self._rules(asset).items():
                quiet = self._own(asset, "model_drift", model, False, 0, "", "low")
                defined.append(quiet)
                defined += [
                    msgspec.structs.replace(
                        quiet, alarm=r.name, signal=r.signal, priority=r.priority, message=r.message
                    )
                    for r in rules
                ]
        found = {change.alarm: change for change in defined if self._still_ruled(change)}
        if alarm not in found:
            names = sorted(name for name in {*found, *past} if not name.endswith(".model_drift"))
            hint = did_you_mean(alarm, {*found, *past})
            raise SoftsenseError(f"{asset!r} has no alarm {alarm!r}.{hint} It has: {', '.join(names)}.")
        return msgspec.structs.replace(found[alarm], acknowledged=True, reason="It has not been raised.")

    def limits(self, asset: str, model: str, signal: str) -> list[tuple[str, float]]:
        """The alarms on one signal of a model, with their limits. Any thread may ask."""
        rules = (rule for rule in self._rules_of(model, asset) if rule.signal == signal)
        return [(rule.name, limit) for rule in rules for limit in (rule.above, rule.below) if isfinite(limit)]

    def standing(self) -> list[dict[str, Any]]:
        """Every alarm that is raised, shelved, or over but unacknowledged, most urgent first."""
        return [msgspec.structs.asdict(last) for last in self._ledger.standing()]

    def changes(self) -> dict[str, bytes | None]:
        """The state that changed since the last call. None deletes a key."""
        state: dict[str, bytes | None] = dict.fromkeys(self._dropped)
        self._dropped = []
        for last in self._ledger.changed():
            state[_key("alarm", last.asset, last.alarm)] = pack(last)
        for name, model in self._models.items():
            state |= {_page_key("model", name, number): pack(page) for number, page in model.pages()}
        if self._save_sources:
            for name, source in self._sources.items():
                state |= {_page_key("source", name, number): pack(page) for number, page in source.pages()}
            self._save_sources, self._sources_saved = False, self._ticked or 0
        if self._ticked is not None and (state or self._sources_saved == self._ticked != self._clock_saved):
            state[_page_key("clock")] = pack(self._ticked)
            self._clock_saved = self._ticked
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        """Give a new board all that `changes` gave. Alarms without a rule clear at the next tick."""
        keys = {key: json.loads(key) for key, data in state.items() if data is not None}
        if any(parts[0] != _VERSION for parts in keys.values()):
            raise SoftsenseError("The stored alarms are from a later version of softsense. Install that one.")
        for key in sorted(keys, key=keys.__getitem__):  # pages in order, so that assets keep their numbers
            value = unpack(state[key])
            match keys[key][1:]:
                case ["clock"]:
                    self._ticked = value
                case ["alarm", *_]:
                    self._ledger.restore(msgspec.convert(value, AlarmChange))
                case ["model", name, _] if name in self._models:
                    self._models[name].restore(value)
                case ["source", name, _] if (
                    self._configured_sources is None or name in self._configured_sources
                ):
                    self._source(name).restore(value)
                case _:
                    self._dropped.append(key)
        self._restarted = True
        self._orphans = [last for last in self._ledger.standing() if not self._still_ruled(last)]

    def _still_ruled(self, last: AlarmChange) -> bool:
        if last.model and last.model not in self._models:
            return False
        if last.signal:
            if last.active:
                return self._models[last.model].is_active(last.asset, last.alarm)
            return any(rule.name == last.alarm for rule in self._rules_of(last.model, last.asset))
        if last.alarm == SILENT_SOURCE and last.active:
            return bool(self._silences(last.asset, last.received))
        name = last.alarm.removeprefix(f"{last.model}.")
        return self._rulebook.agent_alarm(last.asset, name, last.model).enabled
