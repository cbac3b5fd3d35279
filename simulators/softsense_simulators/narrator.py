"""Prints the demo's results as they are committed."""

import time
from contextlib import suppress

import numpy as np

from softsense.adapters.store.state import Commit
from softsense.columns import Columns, answered

_SHOWN = {
    "coal_elements": ("carbon", "hydrogen"),
    "heating_value": ("net_cv",),
    "ignition": ("ignition_class",),
    "slagging": ("softening_temp", "slagging_class"),
    "boiler_efficiency": ("efficiency",),
    "carbon_monoxide": ("co_check",),
    "water_cut": ("depth", "sw", "water_cut"),
    "flooded_layer": ("top", "bottom", "layer_class"),
    "produced_water": ("measured_water_cut",),
    "prospect": ("class", "confidence"),
}
_PAUSE = 4.0


class Narrator:
    def __init__(self) -> None:
        self._last: dict[str, float] = {}

    def __call__(self, change: Commit) -> None:
        for result in change.results:
            columns = result.columns
            if result.measurement in _SHOWN and len(rows := np.flatnonzero(answered(columns["quality"]))):
                values = (
                    _value(columns, name, rows[-1]) for name in _SHOWN[result.measurement] if name in columns
                )
                self._say(result.measurement, columns["asset"][rows[-1]], ", ".join(values))
            elif result.measurement == "model_health" and columns["model"][0] == "coal_elements":
                said = ", ".join(
                    _value(columns, name, 0) for name in ("predicted", "measured") if name in columns
                )
                self._say(
                    "laboratory",
                    columns["asset"][0],
                    f"{columns['output'][0]} {columns['status'][0]}: {said}",
                )
        for alarm in change.notices:
            _print("ALARM", alarm.asset, f"{alarm.alarm} {alarm.event}. {alarm.reason}")

    def _say(self, subject: str, asset: str, text: str) -> None:
        if time.monotonic() - self._last.get(subject, -_PAUSE) >= _PAUSE:
            self._last[subject] = time.monotonic()
            _print(subject, asset, text)


def _print(subject: str, asset: str, text: str) -> None:
    with suppress(BrokenPipeError, UnicodeEncodeError):
        print(f"{time.strftime('%H:%M:%S')}  {subject:<18}{asset:<9}{text}", flush=True)


def _value(columns: Columns, name: str, row: int) -> str:
    value = columns[name][row]
    if columns[name].dtype == object:
        return f"{name} {value}"
    low, high = columns.get(f"{name}_low"), columns.get(f"{name}_high")
    return f"{name} {value:.2f}" + (
        "" if low is None or high is None else f" ({low[row]:.2f} to {high[row]:.2f})"
    )
