"""Shows the models, and any raw signals that rules name, to the alarms."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from pydantic import Field

from softsense.columns import Columns
from softsense.contract import Input, Output, Plugin, Rows, Spec
from softsense.engine.alarms import AlarmSetting, Watched
from softsense.engine.crew import Assignment, Crews
from softsense.engine.model import Model
from softsense.signals import GLOSSARY, Kind


class RawSignals(Plugin):
    """Passes signals on unchanged. A value beyond any sensor's range is just what an alarm may be for."""

    signals: tuple[str, ...]
    text: tuple[str, ...] = ()
    kinds: dict[str, Kind] = Field(default_factory=dict)

    def spec(self) -> Spec:
        inputs = tuple(
            Input(
                name,
                valid=(-np.inf, np.inf),
                optional=name != self.signals[0],
                kind=self.kinds.get(name, None if name in GLOSSARY else "tag"),
                measured=True,
                text=name in self.text,
            )
            for name in self.signals
        )
        return Spec(inputs, (Output("present", learn=False),))

    def predict(self, rows: Rows) -> Columns:
        return {"present": np.ones(rows.size)}


def with_raw_signals(
    crews: Crews, settings: Sequence[AlarmSetting]
) -> tuple[list[Assignment], list[AlarmSetting]]:
    """A model for each signal that a rule watches as it is measured, and the rules pointed at those models.

    A model that reads the same signal would not do: it has no row while any other input is missing.
    """
    watched = list(describe(crews))
    defaults = {alarm.name for model in watched for alarm in model.alarms}
    found: dict[str, RawSignals] = {}
    rules = []
    for rule in settings:
        estimated = any(model.output(signal) for model in watched for signal in rule.signals)
        if rule.signal and not (rule.model or estimated or rule.name in defaults):
            name = f"signal_{rule.signal}"
            earlier = found.get(name) or RawSignals(signals=())
            text = [rule.signal] * bool(rule.equals) + [
                state.signal for state in rule.suppress if state.equals
            ]
            signals = tuple(dict.fromkeys((*earlier.signals, *rule.signals)))
            known = {
                n: s.kind for model in crews.models for n, s in model.wiring.signals.items() if n in signals
            }
            found[name] = RawSignals(signals=signals, text=(*earlier.text, *text), kinds=known)
            rule = rule.model_copy(update={"model": name})
        rules.append(rule)
    return [Assignment(name, plugin, learn=False) for name, plugin in found.items()], rules


def describe(crews: Crews) -> Iterator[Watched]:
    for model in crews.models:
        if model.stored:
            spec = model.spec
            outputs = spec.outputs or spec.summary_outputs
            units = {f.declared.name: f.declared.unit or f.signal.unit for f in model.feeds if spec.outputs}
            units |= {output.name: output.unit for output in outputs}
            kind = model.wiring.kind if spec.outputs else "sample"
            yield Watched(model.name, kind, spec.alarms, units, partial(_serves, crews, model), outputs)


def _serves(crews: Crews, model: Model, asset: str) -> bool:
    return model in crews.of(asset)
