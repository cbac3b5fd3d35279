"""Shows the models, and any raw signals that rules name, to the alarms."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from softsense.columns import Columns
from softsense.contract import Input, Output, Plugin, Rows, Spec
from softsense.engine.alarms import AlarmSetting, Watched
from softsense.engine.crew import Assignment, Crews
from softsense.engine.model import Model
from softsense.signals import GLOSSARY


class RawSignals(Plugin):
    """Passes signals on unchanged. A value beyond any sensor's range is just what an alarm may be for."""

    signals: tuple[str, ...]
    text: tuple[str, ...] = ()

    def spec(self) -> Spec:
        inputs = tuple(
            Input(
                name,
                valid=(-np.inf, np.inf),
                optional=name != self.signals[0],
                kind=None if name in GLOSSARY else "tag",
                text=name in self.text,
            )
            for name in self.signals
        )
        return Spec(inputs, (Output("present", learn=False),))

    def predict(self, rows: Rows) -> Columns:
        return {"present": np.ones(rows.size)}


def raw_signal_models(crews: Crews, settings: Sequence[AlarmSetting]) -> list[Assignment]:
    """A model for each rule that watches a signal which no configured model has."""
    watched = list(describe(crews))
    found: dict[str, RawSignals] = {}
    for rule in settings:
        if rule.signal and not rule.model and not any(model.has(rule.signal) for model in watched):
            earlier = found.get(rule.signal) or RawSignals(signals=())
            text = [rule.signal] * bool(rule.equals) + [
                state.signal for state in rule.suppress if state.equals
            ]
            signals = tuple(dict.fromkeys((*earlier.signals, *rule.signals)))
            found[rule.signal] = RawSignals(signals=signals, text=(*earlier.text, *text))
    return [Assignment(f"signal_{name}", plugin, learn=False) for name, plugin in found.items()]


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
