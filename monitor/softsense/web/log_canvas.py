"""Tracks side by side on one depth axis, each under a header that gives its curves' scales."""

from math import log10
from typing import Any

import numpy as np

from softsense.columns import Floats, Texts
from softsense.web.log_tracks import Curve, class_colours

_LOG_HEIGHT = 860
_HEADER_ROW = 32
_GUTTER = 0.006
_INK = "#37474f"
_GRID = "#dfe3e8"


class Canvas:
    """`widths` are the tracks' relative widths. Tracks are then drawn from left to right."""

    def __init__(self, widths: list[float], top: float, bottom: float) -> None:
        self._edges = np.concatenate([[0], np.cumsum(widths)]) / sum(widths)
        self._track = -1
        self._axes = 0
        self._base = ""
        self._header_rows = 1
        self._named: set[str] = set()
        self.data: list[dict[str, Any]] = []
        self.layout: dict[str, Any] = {
            "font": {"family": "system-ui, sans-serif", "size": 11, "color": _INK},
            "hovermode": "y",
            "uirevision": "log",
            "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": -0.01, "yanchor": "top"},
            "modebar": {"orientation": "v"},
            "yaxis": {
                "title": {"text": "Depth (m)"},
                "range": [bottom, top],
                "tickformat": "~f",
                "nticks": 20,
                "ticks": "outside",
                "gridcolor": _GRID,
                "zeroline": False,
            },
            "shapes": [],
            "annotations": [],
        }

    def figure(self) -> dict[str, Any]:
        above = self._header_rows * _HEADER_ROW + 12
        size = {"height": _LOG_HEIGHT + above, "margin": {"l": 64, "r": 36, "t": above, "b": 44}}
        return {"data": self.data, "layout": self.layout | size}

    def next_track(self) -> None:
        self._track, self._base = self._track + 1, ""
        left, right = self._span()
        self.shape("rect", left, right, 0, 1, line={"color": _INK, "width": 1})

    def axis(self, curve: Curve | None = None) -> str:
        """A scale in the current track. The first has the grid; without a curve it runs from 0 to 1."""
        self._axes += 1
        number = str(self._axes) if self._axes > 1 else ""
        axis = {"anchor": "y", "fixedrange": True, "showticklabels": False, "zeroline": False}
        axis |= {"range": [0, 1], "gridcolor": _GRID, "showgrid": bool(curve) and not self._base}
        axis |= {"overlaying": self._base} if self._base else {"domain": self._span()}
        if curve and curve.logarithmic:
            axis |= {"type": "log", "range": [log10(end) for end in curve.scale], "dtick": 1}
            axis["minor"] = {"showgrid": not self._base, "dtick": "D1", "gridcolor": "#f0f2f5"}
        elif curve:
            left, right = curve.scale
            # A curve that lies on its limit, as a water cut of 0 or 1 does, must not hide under the frame.
            spare = 0.025 * (right - left) if {left, right} == {0, 1} else 0
            axis |= {"range": [left - spare, right + spare], "tick0": left, "dtick": abs(right - left) / 5}
        self.layout[f"xaxis{number}"] = axis
        self._base = self._base or f"x{number}"
        return f"x{number}"

    def header(self, row: int, curve: Curve) -> None:
        self._header_rows = max(self._header_rows, row + 1)
        left, right = self._span()
        height = row * _HEADER_ROW + 17
        line = {"color": curve.colour, "dash": curve.dash, "width": 1.5}
        self.shape("line", left, right, height, height, ysizemode="pixel", yanchor=1, line=line)
        self.title(f"{curve.label} ({curve.unit})" if curve.unit else curve.label, height, curve.colour)
        for x, side, end in zip((left, right), ("left", "right"), curve.scale, strict=True):
            self._text(f"{end:g}", x, height - 16, curve.colour, xanchor=side)

    def title(self, text: str, height: int = 17, colour: str = _INK) -> None:
        self._text(text, sum(self._span()) / 2, height, colour, xanchor="center")

    def area(self, axis: str, depth: Floats, values: Floats, colour: str, name: str) -> None:
        """Closed outlines, with one entry in the legend for all areas of that name."""
        self.data.append(
            {"type": "scatter", "xaxis": axis, "x": values, "y": depth, "mode": "none", "hoverinfo": "skip"}
            | {"fill": "toself", "fillcolor": colour, "name": name, "legendgroup": name}
            | {"showlegend": name not in self._named}
        )
        self._named.add(name)

    def blocks(self, axis: str, top: Floats, bottom: Floats, classes: Texts) -> None:
        """Intervals across the whole track, coloured by class."""
        for name, colour in class_colours(set(classes) - {None}).items():
            if (own := classes == name).any():
                corners = [top[own], top[own], bottom[own], bottom[own], np.full(own.sum(), np.nan)]
                across = np.tile([0, 1, 1, 0, np.nan], own.sum())
                self.area(axis, np.column_stack(corners).ravel(), across, colour, name)

    def trace(self, axis: str, depth: Floats, values: Floats, **style: Any) -> None:
        self.data.append(
            {"type": "scatter", "xaxis": axis, "x": values, "y": depth, "showlegend": False} | style
        )

    def shape(self, kind: str, x0: float, x1: float, y0: float, y1: float, **style: Any) -> None:
        place = {"xref": "paper", "yref": "paper", "x0": x0, "x1": x1, "y0": y0, "y1": y1}
        self.layout["shapes"].append({"type": kind} | place | style)

    def _span(self) -> tuple[float, float]:
        return float(self._edges[self._track]), float(self._edges[self._track + 1]) - _GUTTER

    def _text(self, text: str, x: float, height: int, colour: str, xanchor: str) -> None:
        place = {"xref": "paper", "yref": "paper", "x": x, "y": 1, "yshift": height, "yanchor": "bottom"}
        look = {
            "text": text,
            "showarrow": False,
            "font": {"color": colour},
            "xanchor": xanchor,
            "borderpad": 0,
        }
        self.layout["annotations"].append(place | look)
