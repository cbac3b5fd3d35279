"""A configuration, with all that can be built from it before anything is opened."""

import re
import sys
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from softsense.adapters.decode import Decoder
from softsense.adapters.mqtt.filters import disjoint
from softsense.adapters.notify import open_channel
from softsense.config import ModelSettings, load_config
from softsense.config.loading import anchored_settings, where
from softsense.contract import Plugin
from softsense.discovery import create_plugin, plugin_class
from softsense.engine.alarms import AlarmBoard
from softsense.engine.crew import Assignment, Crews
from softsense.engine.engine import Engine
from softsense.engine.ledger import Ledger
from softsense.engine.watching import RawSignals, describe, with_raw_signals
from softsense.errors import SoftsenseError
from softsense.signals import GLOSSARY, Signal
from softsense.signals.vocabulary import Vocabulary


class Setup:
    """Raises `SoftsenseError` for any fault in the configuration or the files that it names."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.versions = {self.path: version_of(self.path)}
        """The files read, each with what shows a change in it."""
        self.config = config = load_config(path)
        if str(self.path.parent) not in sys.path:
            sys.path.append(str(self.path.parent))  # for a plugin kept beside the configuration
        assignments: dict[str, Assignment] = {}
        for place, model in enumerate(config.model):
            try:
                assignment = self._assign(model)
                Crews([assignment])
            except SoftsenseError as error:
                named = re.search(r"[sS]etting '(\w+)", str(error))
                key = ("settings", named[1]) if named else ("plugin",)
                raise SoftsenseError(f"{where(path, ('model', place, *key))}: {error}") from None
            assignments.setdefault(model.name, assignment).by_asset.update(assignment.by_asset)
        self._assignments = list(assignments.values())
        crews = Crews(self._assignments)
        self._refuse_misspelt_signals(crews)
        watchers, self._rules = with_raw_signals(crews, config.alarm)
        self._assignments += watchers
        try:
            self.crews = self.engine().crews
            self.signals = _wanted(self.crews)
            self.decoder()
            for setting in config.notify:
                open_channel(setting)
        except SoftsenseError as error:
            raise SoftsenseError(f"{path}: {error}") from None
        self.filters = disjoint([name for source in config.source for name in source.filters])

    def _refuse_misspelt_signals(self, crews: Crews) -> None:
        """A rule may watch any signal, so a slip in its name would make one that never fires."""
        known = {*GLOSSARY, *(name for source in self.config.source for name in source.map)}
        known |= {name for model in crews.models for name in model.wiring.signals}
        known |= {name for model in describe(crews) for output in model.outputs for name in output.columns}
        for place, rule in enumerate(self.config.alarm):
            for name in set(rule.signals) - known:
                if meant := get_close_matches(name.lower(), known, n=1, cutoff=0.85):
                    raise SoftsenseError(
                        f"{where(self.path, ('alarm', place, 'signal'))}: There is no signal {name!r}. "
                        f"Did you mean {meant[0]!r}? If it is your own, name it in its source's map."
                    )

    def _assign(self, model: ModelSettings) -> Assignment:
        kind = plugin_class(model.plugin)
        built: dict[str, Plugin] = {}

        def build(extra: dict[str, Any]) -> Plugin:
            if repr(extra) not in built:
                settings = anchored_settings(kind, model.settings | extra, self.path.parent)
                plugin = built[repr(extra)] = create_plugin(model.plugin, settings)
                self.versions |= {file: version_of(file) for file in plugin.files()}
            return built[repr(extra)]

        named = model.assets or model.asset_settings
        by_asset = {asset: build(model.asset_settings.get(asset, {})) for asset in named}
        return Assignment(model.name, None if model.assets else build({}), by_asset, model.learn)

    def engine(self) -> Engine:
        """A new engine, which knows nothing yet."""
        crews = Crews(self._assignments)
        for model in crews.models:
            model.watches_only = isinstance(model.plugin, RawSignals)
        alarms = AlarmBoard(list(describe(crews)), self._rules, [s.name for s in self.config.source])
        return Engine(crews, self.ledger(crews), alarms)

    def ledger(self, crews: Crews) -> Ledger:
        limits = self.config.limits
        return Ledger(crews, limits.memory, limits.settle, limits.max_assets)

    def decoder(self) -> Decoder:
        return Decoder(self.config.source, Vocabulary(self.signals))


def version_of(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _wanted(crews: Crews) -> list[Signal]:
    labels = {name: signal for model in crews.models for name, signal in model.wiring.labels.items()}
    inputs: dict[str, Signal] = {}
    for model in crews.models:
        for name, signal in model.wiring.signals.items():
            known = inputs.setdefault(name, signal)
            if known.text != signal.text or (known.unit and signal.unit and known.unit != signal.unit):
                raise SoftsenseError(
                    f"Two models read {name!r} differently ({_form(known)} and {_form(signal)}). "
                    "Give both the same unit."
                )
            aliases = tuple(dict.fromkeys(known.aliases + signal.aliases))
            inputs[name] = replace(known, unit=known.unit or signal.unit, aliases=aliases)
    return list((labels | inputs).values())


def _form(signal: Signal) -> str:
    return "text" if signal.text else signal.unit or "a number"
