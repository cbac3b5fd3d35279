"""Zones of a log as it arrives: detected pay and wet rock, or the user's perforations and well tests."""

from copy import copy
from dataclasses import dataclass
from math import inf, nan
from typing import Any

import numpy as np

from softsense.columns import Columns, Floats, concatenate, size_of, take, texts
from softsense.contract import Rows, Summary
from softsense.signals.units import conversion
from softsense_plugins.water_cut.cells import SLACK, Cells
from softsense_plugins.water_cut.settings import Settings, Span
from softsense_plugins.water_cut.zone_sums import net_thickness, per_metre, zone_table

_BLOCK = 16384
_SHOWN = 5


@dataclass(frozen=True)
class NamedZone:
    name: str
    spans: tuple[tuple[float, float], ...]
    """Tops and bottoms in metres, from the shallowest."""
    tested: float = nan


def named_zones(settings: Settings) -> list[NamedZone]:
    """Each perforation, all of them together, and each test of the perforations within its range."""
    scale = conversion(settings.depth_unit, "m")[0]

    def metres(span: Span) -> tuple[float, float]:
        return span.top * scale, span.bottom * scale

    zones = [
        NamedZone(span.name or f"perforation {number}", (metres(span),))
        for number, span in enumerate(settings.perforations, 1)
    ]
    perforated = tuple(sorted(map(metres, settings.perforations)))
    if len(perforated) > 1:
        zones.append(NamedZone("all perforations", perforated))
    for number, test in enumerate(settings.well_tests, 1):
        top, bottom = metres(test)
        spans = tuple((max(a, top), min(b, bottom)) for a, b in perforated if a < bottom and b > top)
        tested = test.water_cut(settings.oil_density, settings.water_density)
        zones.append(NamedZone(test.name or f"test {number}", spans or ((top, bottom),), tested))
    return zones


class Zones(Summary):
    """Zones come out in the order in which the tool leaves them. State is replaced, never written to."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.named = named_zones(settings)
        self._begin_pass()
        self._logged = (inf, -inf)
        self._jumps: dict[bool, tuple[int, float, float]] = {}
        """For splices and for new passes: how many, and the depths that the first was from and to."""

    def _begin_pass(self) -> None:
        self.cells = Cells(self.settings.max_step)
        self.began: int | None = None
        self.first_depth = self.last_depth = nan
        self.open: dict[str, Columns] = {}
        """The zones under way: `start`, `end`, `sums` and `time`, by kind or by number in `named`."""

    def add(self, rows: Rows) -> Columns:
        located = ~np.isnan(rows["depth"])
        rows = rows if located.all() else rows.take(located)
        closed: list[Columns] = []
        done = 0
        while done < rows.size:
            depth = rows["depth"][done : done + _BLOCK]
            count = self._rows_in_pass(depth)
            if count:
                closed += self._advance(rows.take(slice(done, done + count)))
            if count < len(depth):
                closed += self._cut(self.cells.last(), inf)
                self._begin_pass()
            done += count
        return self._table(closed)

    def pending(self) -> Columns:
        return self._table(copy(self)._cut(self.cells.last(), inf))

    def remarks(self) -> list[str]:
        lines = []
        for splice, (count, start, end) in self._jumps.items():
            where = f"The depth goes back from {start:g} to {end:g} m"
            where += f", the first of {count:,} such jumps" * (count > 1)
            lines.append(
                f"{where}: a splice, so the zones count the overlap once, from the earlier run."
                if splice
                else f"{where}: another pass, with zones of its own. For a splice, raise max_overlap."
            )
        return lines + self._unreached()

    def snapshot(self) -> dict[str, Any]:
        depths = None if self.began is None else [self.first_depth, self.last_depth]
        return {"cells": self.cells.state(), "began": self.began, "depths": depths, "open": self.open}

    def restore(self, state: dict[str, Any]) -> None:
        self.cells, self.began, self.open = Cells(**state["cells"]), state["began"], state["open"]
        self.first_depth, self.last_depth = state["depths"] or (nan, nan)

    def _rows_in_pass(self, depth: Floats) -> int:
        """A tool that jumps back has begun another pass, unless by a short way into this one: a splice."""
        direction, limit = self.cells.direction_after(depth), self.settings.max_step + SLACK
        back = np.diff(depth, prepend=self.last_depth) * -direction
        first = depth[0] if self.began is None else self.first_depth
        for row in np.flatnonzero(back > limit).tolist():
            end, length = float(depth[row]), float(back[row])
            splice = bool(length <= self.settings.max_overlap + SLACK and (end - first) * direction > limit)
            count, *ends = self._jumps.get(splice, (0, end + length * direction, end))
            self._jumps[splice] = (count + 1, ends[0], ends[1])
            if not splice:
                return int(row)
        return len(depth)

    def _unreached(self) -> list[str]:
        top, bottom = self._logged
        if top > bottom:
            return ["No row has a depth, so there are no zones. Name its column with --map depth=COLUMN:m."]
        outside = [zone for zone in self.named if not any(a < bottom and b > top for a, b in zone.spans)]
        if not outside:
            return []
        unit = self.settings.depth_unit
        scale = conversion("m", unit)[0]
        names = ", ".join(zone.name for zone in outside[:_SHOWN]) + " and others" * (len(outside) > _SHOWN)
        line = (
            f"Outside the log ({top * scale:g} to {bottom * scale:g} {unit}), and so without a row: {names}."
        )
        if len(outside) == len(self.named):
            other = "ft" if unit == "m" else "m"
            line += f" They are read in {unit}; if they are in {other}, add --set depth_unit={other}."
        return [line]

    def _advance(self, rows: Rows) -> list[Columns]:
        if self.began is None:
            self.began, self.first_depth = int(rows["time"][0]), float(rows["depth"][0])
        self._logged = min(self._logged[0], rows["depth"].min()), max(self._logged[1], rows["depth"].max())
        self.last_depth = float(rows["depth"][-1])
        samples = {name: rows[name] for name in ("depth", "time", "water_cut")}
        cells = self.cells.add(samples | {"terms": per_metre(rows, self.settings).T})
        return self._cut(cells, self.cells.held_start or 0.0)

    def _cut(self, cells: Columns, reached: float) -> list[Columns]:
        """Add the cells to their zones, and return those that nothing from `reached` onward can join."""
        if not cells:
            return []
        self.open = dict(self.open)
        closed = [self._named(number, cells, reached) for number in range(len(self.named))]
        if not self.settings.perforations:
            cut, limit = cells["water_cut"], self.settings.fluid_limits[1]
            closed += [
                self._detected("pay", take(cells, cut < limit), reached),
                self._detected("wet", take(cells, cut >= limit), reached),
            ]
        closed = [zones for zones in closed if size_of(zones)]
        if not closed:
            return []
        zones = concatenate(closed)
        return [take(zones, np.argsort(zones["closes"], kind="stable"))]

    def _detected(self, kind: str, cells: Columns, reached: float) -> Columns:
        thickness = cells["end"] - cells["start"]
        parts = {name: cells[name] for name in ("start", "end", "time")}
        parts["sums"] = cells["terms"] * thickness[:, None]
        if kind in self.open:
            parts = concatenate([self.open.pop(kind), parts])
        if not size_of(parts):
            return {}
        reach = parts["end"] + (self.settings.zone_gap + SLACK)
        first = np.flatnonzero(np.append(True, parts["start"][1:] > reach[:-1]))
        last = np.append(first[1:], len(reach)) - 1
        zones = {
            "start": parts["start"][first],
            "end": parts["end"][last],
            "time": parts["time"][first],
            "sums": np.add.reduceat(parts["sums"], first),
        }
        kept = net_thickness(zones["sums"]) >= max(self.settings.min_zone_thickness - SLACK, SLACK)
        if reached <= reach[-1]:
            self.open[kind] = take(zones, [-1])
            kept[-1] = False
        zones = take(zones | {"closes": reach[last]}, kept)
        size, gross = size_of(zones), zones["end"] - zones["start"]
        top, bottom = np.sort(self.cells.direction * np.array([zones["start"], zones["end"]]), axis=0)
        described = {"zone": texts(size, kind), "top": top, "bottom": bottom, "gross_thickness": gross}
        return zones | described | {"whole": np.zeros(size), "tested": np.full(size, nan)}

    def _named(self, number: int, cells: Columns, reached: float) -> Columns:
        zone, key = self.named[number], str(number)
        spans = np.sort(self.cells.direction * np.array(zone.spans), axis=1)
        if cells["end"][-1] > spans.min() and cells["start"][0] < spans.max():
            inside = sum(_overlap(cells, start, end) for start, end in spans)
            if np.any(inside):
                before = self.open[key]["sums"] if key in self.open else 0.0
                self.open[key] = {"sums": before + (inside @ cells["terms"])[None]}
        if key not in self.open or reached < spans.max():
            return {}
        gross = np.ptp(spans, axis=1).sum()
        numbers = {"top": zone.spans[0][0], "bottom": zone.spans[-1][1], "closes": spans.max()}
        numbers |= {"gross_thickness": gross, "whole": gross, "tested": zone.tested}
        # Named zones can begin at the same row, so each is timed from the start of the pass instead.
        time = np.array([(self.began or 0) - len(self.named) + number])
        described = {name: np.array([value]) for name, value in numbers.items()}
        return self.open.pop(key) | described | {"zone": texts(1, zone.name), "time": time}

    def _table(self, closed: list[Columns]) -> Columns:
        return zone_table(concatenate(closed), self.settings) if closed else {}


def _overlap(cells: Columns, start: float, end: float) -> Floats:
    found: Floats = np.maximum(np.minimum(cells["end"], end) - np.maximum(cells["start"], start), 0)
    return found
