"""The page that `train` and `evaluate` write."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from softsense.columns import Floats, present
from softsense.learning.scores import Comparison
from softsense.learning.uncertainty import COVERAGE
from softsense.web.report_page import report_page

_MOST_POINTS = 1500
_BANDS = 8
_INK, _MISS, _GUIDE = "#1f6fb2", "#d1603d", {"color": "#7a8594", "dash": "dash", "width": 1}


def training_report(
    title: str,
    sections: Iterable[tuple[str, Any]],
    comparisons: Sequence[Comparison],
    curves: Mapping[str, Mapping[str, Floats]],
) -> str:
    parts = list(sections)
    for comparison in comparisons:
        heading = ", ".join(filter(None, (comparison.target, comparison.variant, comparison.method)))
        if comparison.classes:
            parts.append((heading, _confusion(comparison)))
            parts += [("", _reliability(comparison))] if comparison.confidence is not None else []
        else:
            parts.append((heading, _errors(comparison)))
    parts += [(f"Error against width: {name}", _widths(curve)) for name, curve in curves.items()]
    return report_page(title, parts)


def _panels(*panels: tuple[str, str, str]) -> Any:
    figure = make_subplots(cols=len(panels), subplot_titles=[title for title, _, _ in panels])
    for column, (_, x, y) in enumerate(panels, 1):
        figure.update_xaxes(title=x, col=column)
        figure.update_yaxes(title=y, col=column)
    return figure.update_layout(template="simple_white", height=370, showlegend=False, margin={"t": 40})


def _by_band(x: Floats, y: Floats) -> tuple[list[float], list[float]]:
    """The means of both over equally full bands of x."""
    bands = np.array_split(np.argsort(x), max(1, min(_BANDS, len(x) // 20)))
    return [float(x[band].mean()) for band in bands], [float(y[band].mean()) for band in bands]


def _errors(comparison: Comparison) -> Any:
    covered, predicted = comparison.covered, comparison.predicted
    known = present(covered)
    panels = [
        ("Predicted against measured", "measured", "predicted"),
        ("Residuals", "predicted", "measured − predicted"),
    ]
    panels += [("Coverage of the 90 % interval", "predicted", "share covered")] if known.any() else []
    figure = _panels(*panels)
    shown = np.random.default_rng(0).permutation(len(predicted))[:_MOST_POINTS]
    for chosen, colour, name in ((covered[shown] != 0, _INK, ""), (covered[shown] == 0, _MISS, "outside")):
        rows = shown[chosen]
        style = {"mode": "markers", "name": name, "marker": {"size": 4, "color": colour, "opacity": 0.6}}
        figure.add_scatter(x=comparison.measured[rows], y=predicted[rows], row=1, col=1, **style)
        figure.add_scatter(x=predicted[rows], y=comparison.errors[rows], row=1, col=2, **style)
    ends = [float(predicted.min()), float(predicted.max())]
    figure.add_scatter(x=ends, y=ends, mode="lines", line=_GUIDE, row=1, col=1)
    figure.add_scatter(x=ends, y=[0, 0], mode="lines", line=_GUIDE, row=1, col=2)
    if known.any():
        centres, shares = _by_band(predicted[known], covered[known])
        figure.add_scatter(x=centres, y=shares, mode="lines+markers", line={"color": _INK}, row=1, col=3)
        figure.add_scatter(x=ends, y=[COVERAGE] * 2, mode="lines", line=_GUIDE, row=1, col=3)
        figure.update_yaxes(range=[min(0.5, min(shares) - 0.05), 1.02], col=3)
    return figure


def _confusion(comparison: Comparison) -> dict[str, list[Any]]:
    measured, predicted = comparison.measured, comparison.predicted
    names = sorted({*measured, *predicted})
    counts = {f"as {b}": [int(((measured == a) & (predicted == b)).sum()) for a in names] for b in names}
    return {"measured class": names, **counts}


def _reliability(comparison: Comparison) -> Any:
    assert comparison.confidence is not None
    figure = _panels(("Accuracy against confidence", "confidence", "share right"))
    stated, right = _by_band(comparison.confidence, (comparison.measured == comparison.predicted) * 1.0)
    figure.add_trace(go.Scatter(x=stated, y=right, mode="lines+markers", line={"color": _INK}))
    return figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", line=_GUIDE).update_layout(width=520)


def _widths(curve: Mapping[str, Floats]) -> Any:
    figure = _panels(
        ("On rows left out, in the units of the fit", "width", "mean absolute error"),
        ("", "width", "mean squared error"),
    )
    for column, error in enumerate(("mae", "mse"), 1):
        figure.add_scatter(x=curve["width"], y=curve[error], line={"color": _INK}, row=1, col=column)
    return figure.update_xaxes(type="log")
