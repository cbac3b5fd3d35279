"""What each view shows, as plain data. Times are nanoseconds, and NaN is "no value"."""

import re
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from softsense.adapters.store.history import History
from softsense.agent.health import examine
from softsense.columns import Columns
from softsense.contract import Output
from softsense.engine.engine import HEALTH
from softsense.web.catalogue import Shown, followed, label, models_of
from softsense.web.latest import Latest
from softsense.web.monitoring import source_activity, verdict

if TYPE_CHECKING:
    from softsense.agent.service import Agent

ASSETS_A_PAGE = 1000
ROWS_A_PAGE = 200
_ALARMS_IN_BRIEF = 5
_CHANGES_SHOWN = 200
_REJECTS_A_SOURCE = 5
_PAYLOAD_SHOWN = 300
_TEXT_SHOWN = 1000

View = dict[str, Any]


class Views:
    def __init__(self, agent: "Agent", latest: Latest) -> None:
        self._agent, self._latest = agent, latest
        self._history = History(agent.core.store)

    def tables(self) -> dict[str, Columns]:
        return self._latest.tables(followed(self._agent.core.setup))

    def status(self) -> View:
        """What the bar at the top of every view shows."""
        core = self._agent.core
        standing, config = core.standing, core.setup.config
        return verdict(examine(self._agent)) | {
            "now": time.time_ns(),
            "name": config.mqtt.client_id,
            "influxdb": config.influxdb is not None,
            "alarms": Counter(alarm["state"] for alarm in standing),
            "most_urgent": standing[0] if standing else None,
        }

    def overview(self, find: str, page: int) -> View:
        setup, standing, now = self._agent.core.setup, self._agent.core.standing, time.time_ns()
        tables = {name: table for name, table in self.tables().items() if name != HEALTH}
        places = {name: {a: row for row, a in enumerate(t["asset"].tolist())} for name, t in tables.items()}
        sounding: dict[str, list[View]] = {}
        for alarm in standing:
            if alarm["state"] in ("unacknowledged", "acknowledged"):
                brief = {key: alarm[key] for key in ("alarm", "priority", "state", "model")}
                sounding.setdefault(alarm["asset"], []).append(brief)
        # Assets keep their places, except that those in alarm come first.
        known = {*sounding, *(asset for own in places.values() for asset in own)}
        names = sorted(_matching(known, find), key=lambda name: (name not in sounding, _natural(name)))
        paging, names = _page(names, page, ASSETS_A_PAGE)
        assets = [
            {
                "name": asset,
                "alarms": sounding.get(asset, ()),
                "models": [
                    _result(model, model.headline, tables[model.name], row, now)
                    for model in models_of(setup, asset)
                    if (row := places.get(model.name, {}).get(asset)) is not None
                ],
            }
            for asset in names
        ]
        waiting = [alarm for alarm in standing if alarm["state"] != "shelved"]
        return {
            "assets": assets,
            "paging": paging,
            "alarms": waiting[:_ALARMS_IN_BRIEF],
            "standing": len(waiting),
        }

    def asset(self, asset: str) -> View:
        core, tables, now = self._agent.core, self.tables(), time.time_ns()
        models = [
            _result(model, model.outputs, tables[model.name], row, now)
            | {"intervals": model.intervals, "headline": [output.name for output in model.headline]}
            | {"about": {output.name: output.description for output in model.outputs + model.inputs}}
            | {"inputs": _result(model, model.inputs, tables[model.name], row, now)["values"]}
            for model in models_of(core.setup, asset)
            if (row := row_of(tables.get(model.name), asset)) is not None
        ]
        return {"models": models, "alarms": [alarm for alarm in core.standing if alarm["asset"] == asset]}

    def alarms(self, find: str, page: int) -> View:
        core, word = self._agent.core, find.casefold()
        latest = core.store.notices_after(core.store.last("notices") - _CHANGES_SHOWN, _CHANGES_SHOWN)
        changes = [msgspec.structs.asdict(change) for _, change in reversed(latest)]
        standing, changes = (
            [alarm for alarm in alarms if word in f"{alarm['asset']}\n{alarm['alarm']}".casefold()]
            for alarms in (core.standing, changes)
        )
        paging, standing = _page(standing, page, ROWS_A_PAGE)
        return {"alarms": standing, "paging": paging, "changes": changes}

    def models(self, find: str, page: int) -> View:
        setup, table, word = self._agent.core.setup, self.tables().get(HEALTH), find.casefold()
        if table is None:
            return {"rows": [], "paging": _page([], page, ROWS_A_PAGE)[0]}
        drifting = table["drifting"].tolist() if "drifting" in table else [0] * len(table["asset"])
        keys = zip(table["asset"].tolist(), table["model"].tolist(), table["output"].tolist(), strict=True)
        order = sorted(
            (drifting[row] != 1, _natural(key[0]), key, row)
            for row, key in enumerate(keys)
            if word in "\n".join(key).casefold()
        )
        paging, order = _page(order, page, ROWS_A_PAGE)
        rows = []
        for *_, (asset, model, output), row in order:
            outputs = (o for shown in models_of(setup, asset) if shown.name == model for o in shown.outputs)
            unit = next((o.unit for o in outputs if o.name == output), "")
            fields = {name: column.item(row) for name, column in table.items()}
            rows.append(fields | {"unit": unit, "label": label(output)})
        return {"rows": rows, "paging": paging}

    def sources(self) -> View:
        setup, activity = self._agent.core.setup, source_activity(self._agent)
        return {
            "sources": [
                {"name": source.name, "place": str(source.folder or ", ".join(source.filters))}
                | activity.get(source.name, {})
                for source in setup.config.source
            ],
            "rejects": [
                {
                    "received": received,
                    "source": source,
                    "topic": topic[:_TEXT_SHOWN],
                    "reason": reason[:_TEXT_SHOWN],
                    "payload": (payload or b"").decode(errors="replace"),
                }
                for received, source, topic, reason, payload in self._history.rejects(
                    _REJECTS_A_SOURCE, _PAYLOAD_SHOWN
                )
            ],
            "measurements": sorted(self._history.measurements()),
        }


def row_of(table: Columns | None, asset: str) -> int | None:
    assets = table["asset"].tolist() if table else []
    return assets.index(asset) if asset in assets else None


def _result(model: Shown, outputs: Sequence[Output], table: Columns, row: int, now: int) -> View:
    def cell(name: str) -> Any:
        return table[name].item(row) if name in table else None

    values = [
        {"name": o.name, "label": label(o.name), "unit": o.unit, "value": cell(o.name)}
        | ({"low": cell(f"{o.name}_low"), "high": cell(f"{o.name}_high")} if o.interval else {})
        | ({"text": True} if o.text else {})
        for o in outputs
    ]
    optional = {name: found for name in ("depth", "sample", "revision") if (found := cell(name)) is not None}
    return optional | {
        "name": model.name,
        "label": label(model.name),
        "kind": model.kind,
        "time": cell("time"),
        "stale": now - cell("time") > model.fresh_for,
        "quality": cell("quality"),
        "values": values,
    }


def _matching(names: Iterable[str], find: str) -> list[str]:
    return [name for name in names if find.casefold() in name.casefold()]


def _natural(name: str) -> str:
    """
    >>> sorted(["unit-10", "Unit-9"], key=_natural)
    ['Unit-9', 'unit-10']
    """
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), name.casefold()) + f"\0{name}"


def _page(items: list[Any], page: int, size: int) -> tuple[View, list[Any]]:
    pages = max(-(-len(items) // size), 1)
    page = min(max(page, 1), pages)
    return {"page": page, "pages": pages, "count": len(items)}, items[(page - 1) * size : page * size]
