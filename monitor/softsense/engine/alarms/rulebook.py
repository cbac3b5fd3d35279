"""Works out which rules apply to an asset, from the plugins' defaults and the configuration."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any

from softsense.contract import Alarm
from softsense.engine.alarms.rule import Rule
from softsense.engine.alarms.setting import AGENT_ALARMS, SILENT_SOURCE, AlarmSetting, Watched
from softsense.errors import SoftsenseError, did_you_mean
from softsense.signals import GLOSSARY
from softsense.signals.slips import out_of_range

_LIMITS = ("above", "below", "equals")
_CONDITION = (*_LIMITS, "probability", "deadband")
_AGENT_KEYS = {"name", "enabled", "priority", "message", "assets", "model"}


def _layered(name: str, layers: Iterable[Alarm | AlarmSetting]) -> AlarmSetting:
    """Later layers override earlier ones. Another signal or kind of limit starts a new condition."""
    merged: dict[str, Any] = {"name": name}
    for layer in layers:
        given = {
            key: value for key, value in layer if key in layer.model_fields_set and value not in (None, ())
        }
        if "signal" in merged and given.get("signal", merged["signal"]) != merged["signal"]:
            merged = {key: value for key, value in merged.items() if key not in (*_CONDITION, "message")}
        elif any(key in given and key not in merged for key in _LIMITS):
            merged = {key: value for key, value in merged.items() if key not in _LIMITS}
        merged |= given
    return AlarmSetting.model_construct(None, **merged)


def _with_signal(setting: AlarmSetting, so_far: AlarmSetting, model: Watched) -> AlarmSetting:
    """`low_<output>` with `below`, or `high_<output>` with `above`, watches that output, unless it only
    moves a limit that the alarm has already."""
    word, _, signal = setting.name.partition("_")
    side = {"low": "below", "high": "above"}.get(word)
    if setting.signal or not side or not model.output(signal):
        return setting
    is_new = getattr(setting, side) is not None and getattr(so_far, side) is None
    return setting.model_copy(update={"signal": signal}) if is_new else setting


def _fault(rule: AlarmSetting, model: Watched) -> str | None:
    """Why a rule cannot work on a model that has its signal."""
    for state in rule.suppress:
        if not model.has(state.signal):
            return (
                f"`suppress` reads the same row, and {model.name} has no {state.signal!r}."
                f"{did_you_mean(state.signal, model.units)} It has: {', '.join(model.units)}."
            )
    for signal, test in ((rule.signal or "", rule), *((state.signal, state) for state in rule.suppress)):
        if test.above is None and test.below is None and not test.equals:
            return "it has no limit. Give `above`, `below` or `equals`."
        known = model.output(signal) or GLOSSARY.get(signal)
        if known is None:
            continue
        if known.text != bool(test.equals):
            kind, cure = ("text", "`equals`") if known.text else ("a number", "`above` or `below`")
            return f"{signal} is {kind}. Use {cure}."
        entry = GLOSSARY.get(signal)
        least, most = known.valid or (entry.valid if entry and entry.unit == known.unit else (-inf, inf))
        # Such a rule is tied to a model that passes any value, since one out of range may be its point.
        as_measured = rule.model and not model.output(signal)
        for side, limit, near, far in ((1, test.above, least, most), (-1, test.below, most, least)):
            if limit is None:
                continue
            if side * limit < side * near or (side * limit >= side * far and not as_measured):
                return f"{signal} lies {out_of_range(limit, known.unit, (least, most))}."
    output = model.output(rule.signal or "")
    if rule.probability and not (output and output.interval and output.name == rule.signal):
        return f"`probability` needs an estimate with an interval, and {rule.signal} has none. Leave it out."
    return None


def _remoteness(host: tuple[Watched, AlarmSetting]) -> tuple[bool, int]:
    """A coal analysis is joined to every row of a boiler's tags too, but it alarms as a sample. After that,
    the model that needs least is the surest to run."""
    model, rule = host
    known = GLOSSARY.get(rule.signal or "")
    return known is not None and known.kind != model.kind, len(model.units)


class Rulebook:
    def __init__(self, models: Sequence[Watched], settings: Sequence[AlarmSetting]) -> None:
        self._models = models
        self._settings: dict[str, list[AlarmSetting]] = {}
        # The narrower a table's scope, the later it applies, wherever it stands in the file.
        for setting in sorted(settings, key=lambda s: (s.assets is not None, s.model is not None)):
            self._settings.setdefault(setting.name, []).append(setting)
        self._defaults = dict.fromkeys(alarm.name for model in models for alarm in model.alarms)
        for model in models:
            for alarm in model.alarms:
                self._check_on(_layered(alarm.name, [alarm]), [model])
        for setting in settings:
            self._check(setting)

    def rules(self, asset: str) -> dict[str, tuple[Rule, ...]]:
        """By model. Where several have an alarm of one name, the later ones' is `<model>.<name>`."""
        models: dict[str, Watched] = {}
        for model in self._models:
            if model.name not in models and model.covers(asset):
                models[model.name] = model
        rules: dict[str, tuple[Rule, ...]] = dict.fromkeys(models, ())
        for name in self._defaults | dict.fromkeys(n for n in self._settings if n not in AGENT_ALARMS):
            settings = [setting for setting in self._settings.get(name, ()) if setting.covers(asset)]
            for place, (model, merged) in enumerate(self._hosts(name, settings, models.values())):
                if merged.enabled:
                    rules[model.name] += (Rule.of(f"{model.name}.{name}" if place else name, merged, model),)
        return rules

    def agent_alarm(self, asset: str, name: str, model: str = "") -> AlarmSetting:
        """What the configuration says about one of the agent's own alarms."""
        return _layered(
            name, (s for s in self._settings.get(name, ()) if s.covers(asset) and s.model in (None, model))
        )

    def _merged(self, name: str, settings: Sequence[AlarmSetting], model: Watched) -> AlarmSetting:
        layers: list[Alarm | AlarmSetting] = [alarm for alarm in model.alarms if alarm.name == name]
        for setting in settings:
            if setting.model in (None, model.name):
                layers.append(_with_signal(setting, _layered(name, layers), model))
        return _layered(name, layers)

    def _hosts(
        self, name: str, settings: Sequence[AlarmSetting], models: Iterable[Watched]
    ) -> list[tuple[Watched, AlarmSetting]]:
        """Each model that estimates the signal. A measurement is watched once, however many read it."""
        own: list[tuple[Watched, AlarmSetting]] = []
        readers = own.copy()
        for model in models:
            rule = self._merged(name, settings, model)
            if rule.signal and model.has(rule.signal) and not _fault(rule, model):
                is_own = model.output(rule.signal) or rule.model or any(a.name == name for a in model.alarms)
                (own if is_own else readers).append((model, rule))
        return own or sorted(readers, key=_remoteness)[:1]

    def _check(self, setting: AlarmSetting) -> None:
        name, given = setting.name, setting.model_fields_set
        models = [model for model in self._models if setting.model in (None, model.name)]
        if setting.model and not models:
            hint = did_you_mean(setting.model, [model.name for model in self._models])
            raise SoftsenseError(f"Alarm {name!r}: no model is named {setting.model!r}.{hint}")
        if name in AGENT_ALARMS:
            allowed = _AGENT_KEYS | ({"on_delay"} if name == SILENT_SOURCE else set())
            if extra := sorted(given - allowed):
                raise SoftsenseError(
                    f"Alarm {name!r} is the agent's own and has no `{extra[0]}`. "
                    f"It takes: {', '.join(sorted(allowed - {'name'}))}."
                )
            return
        below = [s for s in self._settings[name] if s is setting or self._underlies(s, setting)]
        merged = [(model, self._merged(name, below, model)) for model in models]
        named = [(model, rule) for model, rule in merged if rule.signal]
        if not named:
            known = [*self._defaults, *AGENT_ALARMS]
            raise SoftsenseError(
                f"Alarm {name!r} is no alarm of {setting.model or 'the configured models'}."
                f"{did_you_mean(name, known)} A new rule needs a `signal` and a limit."
            )
        hosts = self._hosts(name, below, models)
        if not hosts:
            self._check_on(named[0][1], models)
        for model, rule in named:
            if any(alarm.name == name for alarm in model.alarms):
                self._check_on(rule, [model])
                self._check_direction(setting, [s for s in below if s is not setting], model)
        logs = [model.kind == "log" for model, _ in hosts]
        if all(logs) and (setting.on_delay or setting.off_delay):
            raise SoftsenseError(f"Alarm {name!r} watches a log, which has no delays. Give `thickness` in m.")
        if not any(logs) and setting.thickness:
            raise SoftsenseError(f"Alarm {name!r} watches no log, so it has no thickness. Give `on_delay`.")

    def _check_direction(self, setting: AlarmSetting, wider: list[AlarmSetting], model: Watched) -> None:
        """A limit on the other side of a plugin's alarm is most likely meant for another signal."""
        before = self._merged(setting.name, wider, model)
        if _with_signal(setting, before, model).signal or before.equals:
            return
        for side, other in (("above", "below"), ("below", "above")):
            if getattr(setting, side) is not None and getattr(before, side) is None:
                raise SoftsenseError(
                    f"Alarm {setting.name!r} is raised when {before.signal} is {other} "
                    f"{getattr(before, other):g}. Give `{other}` to move that limit, or name the `signal` "
                    f"that `{side} = {getattr(setting, side):g}` is meant for."
                )

    @staticmethod
    def _underlies(wider: AlarmSetting, setting: AlarmSetting) -> bool:
        return wider.assets is None or (setting.assets is not None and all(map(wider.covers, setting.assets)))

    @staticmethod
    def _check_on(rule: AlarmSetting, models: Sequence[Watched]) -> None:
        signal = rule.signal or ""
        holder = next((model for model in models if model.has(signal)), None)
        if holder is None:
            names = " or ".join(dict.fromkeys(model.name for model in models))
            hint = did_you_mean(signal, {name for model in models for name in model.units})
            fault: str | None = f"{signal!r} is no input or output of {names}.{hint}"
        else:
            fault = _fault(rule, holder)
        if fault:
            raise SoftsenseError(f"Alarm {rule.name!r} cannot work: {fault}")
