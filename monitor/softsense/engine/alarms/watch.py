"""Watches one model's rows for all its assets."""

from collections.abc import Callable, Iterator
from itertools import repeat
from math import isfinite
from typing import Any

import msgspec
import numpy as np

from softsense.columns import SECOND, Columns, Ints, Mask, blank, take
from softsense.engine.alarms.change import AlarmChange, Event
from softsense.engine.alarms.recency import Recency, believed
from softsense.engine.alarms.roster import Roster, grown
from softsense.engine.alarms.rule import PAST, Rule
from softsense.engine.alarms.timing import Seen, Timer, Timers
from softsense.records import Result


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not isfinite(value) else value


def _seen(rule: Rule, table: Columns, rows: Any) -> list[Seen]:
    names = (rule.signal, f"{rule.signal}_low", f"{rule.signal}_high", "time", "received")
    return list(zip(*(table[n][rows].tolist() if n in table else repeat(None) for n in names), strict=False))


class ModelWatch:
    def __init__(self, model: str, along_depth: bool, rules_of: Callable[[str], tuple[Rule, ...]]) -> None:
        self._model = model
        self._rules_of = rules_of
        self._roster = Roster()
        # The depths of one block share a time, and are set apart by nanoseconds in no promised order.
        self._recency = Recency(SECOND if along_depth else 0)
        self._plans: dict[tuple[Rule, ...], int] = {}
        """The distinct sets of rules. Most assets share one."""
        self._rules: list[tuple[Rule, ...]] = []
        self._plan_of = np.zeros(0, dtype=np.int64)
        self._timers: dict[str, Timers] = {}

    def observe(self, result: Result) -> list[AlarmChange]:
        table = result.context | result.columns
        codes = self._enrol(table["asset"].tolist(), table)
        if len(self._rules) == 1:
            found = self._judge(self._rules[0], table, codes, None)
        else:
            plans = self._plan_of[codes]
            found = []
            for plan in np.unique(plans).tolist():
                found += self._judge(self._rules[plan], table, codes, plans == plan)
        if self._timers:
            self._recency.note(codes, table["time"], table["received"])
        self._roster.touch(codes)
        return [change for _, change in sorted(found, key=lambda pair: pair[0])]

    def _enrol(self, assets: list[str], table: Columns | None = None) -> Ints:
        known = len(self._roster.names)
        codes = self._roster.codes(assets)
        if len(self._roster.names) == known:
            return codes
        size = self._roster.capacity
        self._plan_of = grown(self._plan_of, size, 0)
        self._recency.grow(size)
        for code, row in zip(*(a.tolist() for a in np.unique(codes, return_index=True)), strict=True):
            if code < known:
                continue
            rules = self._rules_of(assets[row])
            self._plan_of[code] = plan = self._plans.setdefault(rules, len(self._plans))
            if plan == len(self._rules):
                self._rules.append(rules)
                self._timers |= {rule.name: Timers() for rule in rules if rule.name not in self._timers}
            if table is not None:
                self._recency.begin(code, int(table["time"][row]), int(table["received"][row]))
        for timers in self._timers.values():
            timers.grow(size)
        return codes

    def _judge(
        self, rules: tuple[Rule, ...], table: Columns, codes: Ints, among: Mask | None
    ) -> list[tuple[int, AlarmChange]]:
        found = []
        for rule in rules:
            timers = self._timers[rule.name]
            concerned = timers.running[codes]
            if rule.can_read(table):
                concerned |= rule.past(table)
            if among is not None:
                concerned &= among
            if concerned.any():
                assets = np.zeros(len(timers.running), dtype=bool)
                assets[codes[concerned]] = True
                found += self._follow(rule, table, codes, assets[codes].nonzero()[0])
        return found

    def _follow(self, rule: Rule, table: Columns, codes: Ints, rows: Ints) -> list[tuple[int, AlarmChange]]:
        """Run the timers over these rows, which are all those of the assets concerned."""
        rows = rows[self._recency.news(codes[rows], table["time"][rows], table["received"][rows])]
        names = [rule.signal, f"{rule.signal}_low", f"{rule.signal}_high", "time", "received"]
        names += ["depth", "pass"] if rule.along_depth else []
        names += [state.signal for state in rule.suppress]
        table, codes, size = take({n: table[n] for n in names if n in table}, rows), codes[rows], len(rows)
        table["time"] = np.where(believed(table["time"], table["received"]), table["time"], table["received"])
        zones = rule.zones(table, size)
        places = table.get("depth", blank(size)) if rule.along_depth else table["time"] / SECOND
        passes = table["pass"].tolist() if "pass" in table else repeat(None)
        timers = self._timers[rule.name]
        turns = timers.advance(
            rule, zip(range(size), codes.tolist(), zones.tolist(), places.tolist(), passes, strict=False)
        )
        if not rule.along_depth:
            last = np.full(len(timers.running), -1)
            np.maximum.at(last, codes, np.arange(size))
            waiting = ((last >= 0) & timers.running).nonzero()[0]
            for code, seen in zip(waiting.tolist(), _seen(rule, table, last[waiting]), strict=True):
                timers.slots[code].seen = seen  # type: ignore[union-attr]
        if not turns:
            return []
        found = []
        for (row, event), seen in zip(turns, _seen(rule, table, [turn.row for turn in turns]), strict=True):
            depth = float(places[row]) if rule.along_depth else None
            found.append((int(rows[row]), self._change(rule, codes[row], event, seen, depth)))
        return found

    def _change(self, rule: Rule, code: int, event: Event, seen: Seen, depth: float | None) -> AlarmChange:
        value, low, high = map(_finite, seen[:3])
        return AlarmChange(
            asset=self._roster.names[code],
            alarm=rule.name,
            event=event,
            active=event == "raised",
            priority=rule.priority,
            time=seen[3],
            received=seen[4],
            model=self._model,
            signal=rule.signal,
            value=value,
            low=low,
            high=high,
            unit=rule.unit,
            limit=rule.limit_near(value),
            depth=_finite(depth),
            reason=rule.describe(seen[0], low, high, event),
            message=rule.message,
        )

    def _waiting(self) -> Iterator[tuple[str, int, Timer, Seen]]:
        """The timers that the clock can complete."""
        for name, timers in self._timers.items():
            for code in timers.running.nonzero()[0].tolist():
                timer = timers.slots[code]
                if timer and timer.seen and not (timer.active and timer.zone == PAST):
                    yield name, code, timer, timer.seen

    def _rule(self, code: int, name: str) -> Rule | None:
        return next((rule for rule in self._rules[self._plan_of[code]] if rule.name == name), None)

    def tick(self, now: int) -> list[AlarmChange]:
        found = []
        for name, code, _, seen in self._waiting():
            timers, rule = self._timers[name], self._rule(code, name)
            event = rule and timers.wait(rule, code, now)
            if event or timers.slots[code] is None:
                self._roster.touch(code)
            if rule and event:
                value, low, high, time, received = seen
                found.append(
                    self._change(rule, code, event, (value, low, high, time + now - received, now), None)
                )
        return found

    def excuse(self, gap: int, now: int) -> None:
        """Leave out of every delay a time in which no row could arrive."""
        for _, code, timer, seen in self._waiting():
            timer.seen = (*seen[:4], min(seen[4] + gap, now))
            self._roster.touch(code)

    @property
    def assets(self) -> list[str]:
        return self._roster.names

    def is_active(self, asset: str, alarm: str) -> bool:
        code = int(self._enrol([asset])[0])
        timer = self._timers[alarm].slots[code] if alarm in self._timers else None
        return timer is not None and timer.active

    def pages(self) -> Iterator[tuple[int, Any]]:
        """The pages that changed."""
        for page, codes in self._roster.touched():
            timers = {name: t.slots[codes] for name, t in self._timers.items() if t.running[codes].any()}
            yield page, (self._roster.names[codes], self._recency.latest[codes].tobytes(), timers)

    def restore(self, page: Any) -> None:
        assets, latest, stored = page
        codes = self._enrol(assets)
        self._recency.latest[codes] = np.frombuffer(latest, np.int64).reshape(-1, 2)
        for name, slots in stored.items():
            for code, timer in zip(codes.tolist(), msgspec.convert(slots, list[Timer | None]), strict=True):
                if timer and self._rule(code, name):
                    self._timers[name].put(code, timer)
                elif timer:
                    self._roster.touch(code)
