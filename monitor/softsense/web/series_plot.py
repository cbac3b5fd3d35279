"""Results without a depth: each with its 90 % band, against time or row."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from softsense.columns import NO_TIME, Columns, size_of
from softsense.web.log_tracks import WATER, unit_of
from softsense.web.thinning import Thinner, lone

BAND = "rgba(21, 101, 192, 0.22)"
_PANEL_HEIGHT = 190


def series_figure(rows: Columns, names: Sequence[str], units: Mapping[str, str]) -> Any:
    """A panel for each named column. The axis is time when every row has one."""
    from plotly.subplots import make_subplots

    timed = "time" in rows and bool((rows["time"] != NO_TIME).all() and np.ptp(rows["time"]))
    axis = rows["time"] / 1e6 if timed else np.arange(1.0, size_of(rows) + 1)
    order = np.argsort(axis, kind="stable")
    thinner = Thinner(axis[order])
    figure = make_subplots(len(names), 1, shared_xaxes=True, vertical_spacing=0.12 / len(names))
    for panel, name in enumerate(names, 1):
        if {f"{name}_low", f"{name}_high"} <= rows.keys():
            x, y = thinner.band(rows[f"{name}_low"][order], rows[f"{name}_high"][order])
            look = {
                "fill": "toself",
                "fillcolor": BAND,
                "line": {"color": BAND, "width": 1},
                "hoverinfo": "skip",
            }
            figure.add_scatter(x=x, y=y, mode="lines", name="90 % interval", row=panel, col=1, **look)
        x, y = thinner.line(rows[name][order])
        marker = {"size": np.where(lone(y) | (len(y) < 200), 4, 0), "line": {"width": 0}}
        line = {"color": WATER, "width": 1.2}
        figure.add_scatter(
            x=x, y=y, mode="lines+markers", name=name, line=line, marker=marker, row=panel, col=1
        )
        unit = unit_of(name, units)
        figure.update_yaxes(
            title_text=f"{name} ({unit})" if unit else name, automargin=True, row=panel, col=1
        )
    figure.update_xaxes(type="date" if timed else "linear", zeroline=False)
    figure.update_xaxes(title_text="Time (UTC)" if timed else "Row", row=len(names), col=1)
    margin = {"l": 70, "r": 20, "t": 24, "b": 50}
    return figure.update_layout(
        template="none", font_size=11, showlegend=False, height=_PANEL_HEIGHT * len(names) + 74, margin=margin
    )
