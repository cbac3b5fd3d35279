"""Chains the models that serve an asset by the names of their signals."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from softsense.columns import KEYS
from softsense.contract import Plugin
from softsense.discovery import create_plugin
from softsense.engine.model import Model
from softsense.errors import SoftsenseError


@dataclass(frozen=True)
class Assignment:
    """One `[[model]]` table, with its plugins built."""

    name: str
    plugin: Plugin | None
    """For every asset not named below; None when the model serves only those."""
    by_asset: dict[str, Plugin] = field(default_factory=dict)
    learn: bool = True
    stored: bool = True


class Crews:
    """The models for each asset. Assets that are served alike share them, and so share batches."""

    def __init__(self, assignments: Sequence[Assignment]) -> None:
        self._assignments = assignments
        self._built: dict[tuple[Any, ...], Model] = {}
        self._helpers: dict[str, Plugin] = {}
        self._crews: dict[tuple[Model, ...], tuple[Model, ...]] = {}
        self.default = self._assemble(None)
        named = dict.fromkeys(asset for assignment in assignments for asset in assignment.by_asset)
        self._named = {asset: self._assemble(asset) for asset in named}
        self.models = list(dict.fromkeys(model for crew in self._crews for model in crew))

    def of(self, asset: str) -> tuple[Model, ...]:
        return self._named.get(asset, self.default)

    def find(self, asset: str, name: str) -> Model | None:
        return next((model for model in self.of(asset) if model.name == name), None)

    def _assemble(self, asset: str | None) -> tuple[Model, ...]:
        members = {
            a.name: (plugin, a)
            for a in self._assignments
            if (plugin := a.by_asset.get(asset or "", a.plugin)) is not None
        }
        crew: dict[str, Model] = {}

        def build(name: str, waiting: tuple[str, ...]) -> Model:
            if name not in crew:
                plugin, assignment = members[name]
                _check_names(plugin)
                sources = self._sources(name, members, waiting)
                upstream = {wanted: build(source, (*waiting, name)) for wanted, source in sources.items()}
                key = (name, id(plugin), *upstream.items())
                if key not in self._built:
                    self._built[key] = Model(name, plugin, upstream, assignment.learn)
                    self._built[key].stored = assignment.stored
                crew[name] = self._built[key]
            return crew[name]

        for name in list(members):
            build(name, ())
        models = tuple(crew.values())
        return self._crews.setdefault(models, models)

    def _sources(
        self, name: str, members: dict[str, tuple[Plugin, Assignment]], waiting: tuple[str, ...]
    ) -> dict[str, str]:
        """Which member estimates each input. The first configured wins, and none may close a loop."""
        plugin, assignment = members[name]
        spec = plugin.spec()
        own = {output.name for output in spec.outputs}
        wanted = {
            i.signal or i.name: i.name
            for i in spec.inputs
            if not (i.measured or i.average or (i.delay and i.signal)) and (i.signal or i.name) not in own
        }
        sources: dict[str, str] = {}

        def claim(member: str, candidate: Plugin) -> bool:
            given = [o.name for o in candidate.spec().outputs if o.name in wanted]
            sources.update({wanted.pop(signal): member for signal in given})
            return bool(given)

        for member, (candidate, _) in list(members.items()):
            if member != name and member not in waiting:
                claim(member, candidate)
        for helper in spec.uses:
            if helper not in members and wanted:
                if helper not in self._helpers:
                    self._helpers[helper] = create_plugin(helper, {})
                if claim(helper, self._helpers[helper]):
                    hidden = Assignment(helper, None, learn=assignment.learn, stored=False)
                    members[helper] = (self._helpers[helper], hidden)
        return sources


def _check_names(plugin: Plugin) -> None:
    for output in plugin.spec().outputs:
        if output.name in (*KEYS, "quality", "revision"):
            raise SoftsenseError(
                f"An output cannot be named {output.name!r}, which every result has. Rename it."
            )
