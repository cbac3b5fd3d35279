"""The log plot, and the report that `softsense predict --report` writes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from softsense.columns import Columns, Floats, factorise, groups, present, size_of, take, texts
from softsense.contract import Output
from softsense.web.log_canvas import Canvas
from softsense.web.log_tracks import Curve, measures, tracks_for, unit_of
from softsense.web.report_page import report_page
from softsense.web.series_plot import BAND, series_figure
from softsense.web.thinning import Thinner, lone

MOST_PLOTS = 40
MOST_TABLE_ROWS = 2000
_MOST_PANELS = 24
_MOST_ZONE_LINES = 60
_RESERVOIR_ONLY = ("swi", "sw_low", "sw_high")
_ZONE = "#e65100"
_STRIP = 0.45
"""The width of a track of classes, where a track of curves has 1."""
_CONFIDENCE = Curve("confidence", "Confidence", "", (0, 1), "#37474f")

Section = tuple[str, Any]


def log_figure(
    rows: Columns,
    layers: Columns | None = None,
    zones: Columns | None = None,
    units: Mapping[str, str] | None = None,
) -> Any:
    """One well's log as a plotly figure, with a track for whatever curves are present.

    Rows may be in any order; of several passes the last is drawn. `units` names those outside the glossary.
    Send it to a browser through `report_page.literal_figure`, as names in it are the user's.
    """
    from plotly.graph_objects import Figure

    return Figure(log_layout(rows, layers, zones, units)).update_layout(template="none")


def log_layout(
    rows: Columns,
    layers: Columns | None = None,
    zones: Columns | None = None,
    units: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """`log_figure` as plain `data` and `layout`, without importing plotly."""
    rows, layers, zones = _one_pass(rows, layers or {}, zones or {})
    if not size_of(rows):
        return Canvas([1], 0, 1).figure()
    thinner = Thinner(rows["depth"])
    tracks = tracks_for(rows, units or {})
    if fluids := "fluid_class" in rows:
        # In shale and tight rock these would suggest fluids that cannot flow.
        tight = rows["fluid_class"] == "non-reservoir"
        rows |= {name: np.where(tight, np.nan, rows[name]) for name in _RESERVOIR_ONLY if name in rows}
    widths = [1.0] * len(tracks) + [_STRIP] * fluids + [0.9] * bool(size_of(zones))
    widths += [_STRIP, 0.6] * bool(size_of(layers))
    margin = max(thinner.step / 2, 0.05)
    canvas = Canvas(widths or [1], rows["depth"][0] - margin, rows["depth"][-1] + margin)
    for track in tracks:
        _draw_curves(canvas, track, rows, thinner, zones)
    if fluids:
        _draw_fluids(canvas, rows, thinner)
    if size_of(zones):
        _draw_zones(canvas, zones, float(np.ptp(rows["depth"])))
    if size_of(layers):
        _draw_layers(canvas, layers, thinner.step)
    return canvas.figure()


def _one_pass(rows: Columns, *tables: Columns) -> tuple[Columns, ...]:
    """The last pass's rows in order of depth, and its intervals."""
    if "depth" not in rows or not size_of(rows):
        return {}, *tables
    if "pass" in rows:
        rows, *rest = (_where(table, "pass", rows["pass"][-1]) for table in (rows, *tables))
        tables = tuple(rest)
    placed = np.flatnonzero(np.isfinite(rows["depth"]))
    return take(rows, placed[np.argsort(rows["depth"][placed], kind="stable")]), *tables


def _where(table: Columns, key: str, value: Any) -> Columns:
    return take(table, table[key] == value) if key in table else table


def _draw_curves(canvas: Canvas, track: list[Curve], rows: Columns, thinner: Thinner, zones: Columns) -> None:
    canvas.next_track()
    for number, curve in enumerate(track):
        axis, values = canvas.axis(curve), rows[curve.name]
        canvas.header(len(track) - 1 - number, curve)
        _shade(canvas, axis, curve, track, rows, thinner)
        if {f"{curve.name}_low", f"{curve.name}_high"} <= rows.keys() and curve.dash == "solid":
            band = thinner.band(rows[f"{curve.name}_low"], rows[f"{curve.name}_high"])
            canvas.area(axis, *band, BAND, "90 % interval")
        if curve.logarithmic:
            values = np.maximum(values, curve.scale[0] / 10)
        _draw_line(canvas, axis, curve, *thinner.line(values))
        if curve.name == "water_cut" and "water_cut" in zones:
            bars = _bars(zones["top"], zones["bottom"], zones["water_cut"])
            line = {"color": _ZONE, "width": 3}
            canvas.trace(axis, *bars, name="zone's water cut", showlegend=True, mode="lines", line=line)


def _shade(
    canvas: Canvas, axis: str, curve: Curve, track: list[Curve], rows: Columns, thinner: Thinner
) -> None:
    values = rows[curve.name]
    neutron = next((other for other in track if other.name == "neutron_porosity"), None)
    if curve.name == "bulk_density" and neutron:
        as_density = np.interp(rows[neutron.name], neutron.scale[::-1], curve.scale[::-1])
        crossed = np.where(as_density > values, values, np.nan)
        canvas.area(axis, *thinner.band(crossed, as_density), "#f7e48a", "density-neutron crossover")
    elif curve.name == "sw" and "fluid_class" in rows:
        flowing = (rows["fluid_class"] == "oil") | (rows["fluid_class"] == "oil-water")
        full = np.where(flowing, 1.0, np.nan)
        canvas.area(axis, *thinner.band(values, full), "rgba(27, 138, 58, 0.3)", "hydrocarbon")
    elif curve.name == "shale_volume":
        canvas.area(axis, *thinner.band(0 * values, values), "rgba(161, 136, 127, 0.25)", "shale volume")


def _draw_line(canvas: Canvas, axis: str, curve: Curve, depth: Floats, values: Floats) -> None:
    look = {"name": curve.label, "hovertemplate": "%{x:.4~g} at %{y:.2f} m"}
    line = {"color": curve.colour, "width": 0.9, "dash": "2px,2px" if curve.dash == "dot" else curve.dash}
    canvas.trace(axis, depth, values, mode="lines", line=line, **look)
    if (alone := lone(values)).any():
        marker = {"color": curve.colour, "size": 2.5}
        canvas.trace(axis, depth[alone], values[alone], mode="markers", marker=marker, hoverinfo="skip")


def _bars(top: Floats, bottom: Floats, values: Floats) -> tuple[Floats, Floats]:
    lift = np.full(len(top), np.nan)
    return np.column_stack([top, bottom, lift]).ravel(), np.column_stack([values, values, lift]).ravel()


def _draw_fluids(canvas: Canvas, rows: Columns, thinner: Thinner) -> None:
    canvas.next_track()
    canvas.title("Fluid")
    shown = np.flatnonzero(np.diff(thinner.bins, prepend=-1) | thinner.gaps)
    classes = rows["fluid_class"][shown]
    first = shown[np.concatenate([[True], classes[1:] != classes[:-1]]) | thinner.gaps[shown]]
    last = np.append(first[1:], len(thinner.axis)) - 1
    half = thinner.step / 2
    canvas.blocks(
        canvas.axis(), thinner.axis[first] - half, thinner.axis[last] + half, rows["fluid_class"][first]
    )


def _draw_zones(canvas: Canvas, zones: Columns, span: float) -> None:
    canvas.next_track()
    canvas.title("Zones")
    axis, count = canvas.axis(), size_of(zones)
    top, bottom = zones["top"], zones["bottom"]
    names = zones.get("zone", np.array([f"Zone {number + 1}" for number in range(count)]))
    wet = names == "wet"
    kinds = np.where(wet, "wet zone", np.where(names == "pay", "pay zone", "zone"))
    canvas.blocks(axis, top, bottom, kinds.astype(object))
    cuts = zones.get("water_cut", np.full(count, np.nan))
    labels = [
        f"{name}" if np.isnan(cut) else f"{name}: {100 * cut:.0f} % water"
        for name, cut in zip(names, cuts, strict=True)
    ]
    _draw_notes(canvas, axis, zones, labels)
    # The thickest zones are labelled first, and no label may cover another.
    middles = (top + bottom) / 2
    written: list[int] = []
    for zone in np.argsort(top - bottom, kind="stable")[:_MOST_ZONE_LINES].tolist():
        if all(abs(middles[zone] - middles[other]) > span / 60 for other in written):
            written.append(zone)
        for depth in () if wet[zone] else (top[zone], bottom[zone]):
            canvas.shape("line", 0, 0.99, depth, depth, yref="y", line={"color": _ZONE, "width": 0.7})
    text = [labels[zone] for zone in written]
    canvas.trace(axis, middles[written], np.full(len(text), 0.5), mode="text", text=text, hoverinfo="skip")


def _draw_layers(canvas: Canvas, layers: Columns, step: float) -> None:
    canvas.next_track()
    canvas.title("Layers")
    axis, count = canvas.axis(), size_of(layers)
    top, bottom = layers["top"] - step / 2, layers["bottom"] + step / 2
    classes = layers.get("layer_class", texts(count))
    canvas.blocks(axis, top, bottom, classes)
    if count <= MOST_TABLE_ROWS:
        names = layers.get("layer", np.arange(1, count + 1))
        notes = [f"{name}: {found or 'no class'}" for name, found in zip(names, classes, strict=True)]
        _draw_notes(canvas, axis, layers, notes)
    canvas.next_track()
    canvas.header(0, _CONFIDENCE)
    confidence = layers.get("confidence", np.full(count, np.nan))
    order = np.argsort(top, kind="stable")
    depth, values = _bars(top[order], bottom[order], confidence[order])
    # Layers that touch are joined into one stepped curve.
    joined = np.zeros((count, 3), dtype=bool)
    joined[:-1, 2] = top[order][1:] - bottom[order][:-1] < step
    _draw_line(canvas, canvas.axis(_CONFIDENCE), _CONFIDENCE, depth[~joined.ravel()], values[~joined.ravel()])


def _draw_notes(canvas: Canvas, axis: str, intervals: Columns, notes: list[str]) -> None:
    """What the pointer shows for each interval."""
    top, bottom = intervals["top"], intervals["bottom"]
    text = [f"{note}, {a:.2f} to {b:.2f} m" for note, a, b in zip(notes, top, bottom, strict=True)]
    look = {"mode": "markers", "marker": {"opacity": 0}, "hovertemplate": "%{text}<extra></extra>"}
    canvas.trace(axis, (top + bottom) / 2, np.full(len(text), 0.5), text=text, **look)


def write_report(
    path: Path,
    title: str,
    rows: Columns,
    layers: Columns | None = None,
    zones: Columns | None = None,
    outputs: Sequence[Output] = (),
) -> None:
    """A plot for each asset and pass, with its zones and layers as tables.

    `rows` holds inputs and outputs. `outputs`, the plugin's own and its summary's, give units and say what
    to plot where there is no depth; without them that is every column with an interval.
    """
    units = {output.name: output.unit for output in outputs}
    if not size_of(rows):
        sections: list[Section] = [("", "There are no rows to show.")]
    elif "depth" in rows and present(rows["depth"]).any():
        sections = list(_log_sections(rows, layers or {}, zones or {}, units))
    else:
        sections = list(_series_sections(rows, units))
    if "quality" in rows and not layers:
        counts = dict(Counter(rows["quality"].tolist()).most_common())
        sections.append(("Rows by quality", {"quality": list(counts), "rows": list(counts.values())}))
    Path(path).write_text(report_page(title, sections), encoding="utf-8")


def _log_sections(rows: Columns, layers: Columns, zones: Columns, units: dict[str, str]) -> Iterator[Section]:
    logs = [
        (asset, log_pass, own[part])
        for asset, own in groups(rows.get("asset", texts(size_of(rows))))
        for log_pass, part in groups(rows["pass"][own] if "pass" in rows else texts(len(own)))
    ]
    yield "", "Drag over an interval to enlarge it, and double-click to see the whole log again."
    if len(logs) > MOST_PLOTS:
        yield "", f"Only the first {MOST_PLOTS} of {len(logs):,} logs are drawn. Report on fewer at a time."
    for asset, log_pass, own in logs[:MOST_PLOTS]:
        tables = [_where(table, "asset", asset) if "asset" in rows else table for table in (layers, zones)]
        own_layers, own_zones = (_where(table, "pass", log_pass) for table in tables)
        heading = ", ".join(filter(None, (asset, log_pass and f"pass {log_pass}")))
        yield heading, log_figure(take(rows, own), own_layers, own_zones, units)
        for name, table in (("Zones", own_zones), ("Layers", own_layers)):
            if count := size_of(table):
                part = f" (the first {MOST_TABLE_ROWS:,} of {count:,})" if count > MOST_TABLE_ROWS else ""
                yield name + part, _table(table, units)


def _table(intervals: Columns, units: dict[str, str]) -> Columns:
    units = {"top": "m", "bottom": "m"} | units
    shown = {name: unit_of(name, units) for name in intervals if name not in ("asset", "pass", "time")}
    return {
        name if unit in ("", "fraction") else f"{name} ({unit})": intervals[name][:MOST_TABLE_ROWS]
        for name, unit in shown.items()
    }


def _series_sections(rows: Columns, units: dict[str, str]) -> Iterator[Section]:
    numbers = [name for name in measures(rows) if np.isfinite(rows[name]).any()]
    banded = [name for name in numbers if f"{name}_low" in rows]
    names = banded + [name for name in numbers if name in units and name not in banded] or numbers
    if not names:
        yield "", "No row has a number to plot."
        return
    if banded:
        yield "", "Shaded bands are 90 % intervals."
    # Samples from very many places are one collection, and not as many series.
    apart = "asset" in rows and len(factorise(rows["asset"])[0]) <= MOST_PLOTS
    for asset, own in groups(rows["asset"] if apart else texts(size_of(rows))):
        yield asset or "", series_figure(take(rows, own), names[:_MOST_PANELS], units)
