"""Each built-in plugin's settings and synthetic rows, with a model trained where none is shipped."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from benchmarks.speed.workloads import START, coals, flue_gas
from softsense.adapters.files.write_csv import write_csv
from softsense.columns import SECOND, size_of, take, texts
from softsense_simulators import logging_tool, prospects
from support.agent import WELL_SETTINGS
from support.command import softsense

_ASH = {"sio2": 48, "al2o3": 25, "fe2o3": 11, "cao": 6, "mgo": 1.5, "na2o": 0.8, "k2o": 1.5, "tio2": 1.2}
_COAL_LASTS = 28_800
"""Rows, at one a second: a shift."""


@dataclass
class Case:
    table: Callable[[int], dict]
    settings: dict = field(default_factory=dict)
    training: Callable[[], dict] | None = None
    training_settings: dict = field(default_factory=dict)


def _each_second(table):
    rows = size_of(table)
    return {"asset": texts(rows, "unit-1"), "time": START + np.arange(rows) * SECOND, **table}


def _coals(rows):
    return _each_second(coals(rows))


def _ashes(rows):
    shares = np.random.default_rng(0).dirichlet(list(_ASH.values()), rows) * 96
    return _each_second(dict(zip(_ASH, shares.round(2).T, strict=True)))


def _boiler(rows):
    return _each_second(flue_gas(rows) | take(coals(rows // _COAL_LASTS + 1), np.arange(rows) // _COAL_LASTS))


def _rates(rows):
    oil, water = np.random.default_rng(0).normal([[120], [300]], 5, (2, rows)).round(1)
    return _each_second({"oil_rate": oil, "water_rate": water})


def _checked_gas(rows):
    gas = flue_gas(rows)
    return _each_second(gas | {"co_check": gas["flue_co"] * 0.9 + 5 * gas["flue_o2"]})


@cache
def _wells(rows):
    """Wells of 2,400 layers at most, which is about 100,000 rows."""
    layers = min(rows // 30 + 1, 2400)
    logs = take(logging_tool.table(0, wells=rows // (layers * 30) + 1, layers=layers), slice(rows))
    assert size_of(logs) == rows
    return {name: column.round(4) if column.dtype == float else column for name, column in logs.items()}


def _without(label, table):
    return lambda rows: {name: column for name, column in table(rows).items() if name != label}


CASES = {
    "boiler_efficiency": Case(_boiler, {"o2_basis": "dry"}),
    "coal_elements": Case(_coals),
    "flooded_layer": Case(
        _without("layer_class", _wells),
        training=lambda: logging_tool.table(1, wells=2),
        training_settings={"curves": logging_tool.CURVES},
    ),
    "heating_value": Case(_coals),
    "ignition": Case(_coals),
    "produced_water": Case(_rates),
    "prospect": Case(
        _without("class", lambda rows: _each_second(prospects.table(0, rows))),
        training=lambda: prospects.table(1, 60),
    ),
    "slagging": Case(_ashes),
    "soft_sensor": Case(
        _without("co_check", _checked_gas),
        training=lambda: _checked_gas(500),
        training_settings={
            "target": "co_check",
            "inputs": ["flue_co", "flue_o2", "flue_temp"],
            "learner": "rbf",
        },
    ),
    "water_cut": Case(_without("layer_class", _wells), WELL_SETTINGS),
}


def write_table(path, table):
    with path.open("wb") as stream:
        write_csv(stream, [table])
    return path


def as_options(settings):
    return [word for name, value in settings.items() for word in ("--set", f"{name}={json.dumps(value)}")]


@cache
def settings_of(plugin, folder):
    case = CASES[plugin]
    if not case.training:
        return case.settings
    rows, model = write_table(folder / "training.csv", case.training()), folder / f"{plugin}.json"
    softsense("train", plugin, rows, "-o", model, *as_options(case.training_settings))
    return case.settings | {"model": str(model)}


def configuration(plugins, folder):
    """All of them read `field/<asset>/rows`."""
    text = '[[source]]\ntopic = "field/{asset}/rows"\n'
    for plugin in plugins:
        text += f'[[model]]\nplugin = "{plugin}"\n[model.settings]\n'
        text += "".join(
            f"{name} = {json.dumps(value)}\n" for name, value in settings_of(plugin, folder).items()
        )
    return text
