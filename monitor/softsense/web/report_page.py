"""A report as one HTML file that opens without a network."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from math import isnan
from typing import Any

import numpy as np

_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #1c2430; margin: 1.5rem auto; max-width: 1400px; }
body { padding: 0 1rem; } h1 { font-size: 1.4rem; } h2 { font-size: 1.1rem; margin: 1.8rem 0 .5rem; }
.table { overflow: auto; max-height: 80vh; } table { border-collapse: collapse; }
th { position: sticky; top: 0; background: #eef1f5; }
th, td { padding: .25rem .7rem; border-bottom: 1px solid #dde2e8; text-align: left; white-space: nowrap; }
td.number { text-align: right; font-variant-numeric: tabular-nums; }
"""
_MARKUP_KEYS = frozenset({"hovertemplate", "texttemplate", "template"})


def report_page(title: str, sections: Iterable[tuple[str, Any]]) -> str:
    """A page of `(heading, content)` sections; write it as UTF-8. An empty heading is left out.

    Content is a paragraph (`str`), a table (a dict of equally long columns) or a plotly figure. All text is
    shown as written, so pass it unescaped.
    """
    from plotly.io import to_html

    parts, needs_script = [], True
    for heading, content in sections:
        if heading:
            parts.append(f"<h2>{escape(heading)}</h2>")
        if isinstance(content, str):
            parts.append(f"<p>{escape(content)}</p>")
        elif isinstance(content, Mapping):
            parts.append(_table(content))
        else:
            config = {"displaylogo": False, "responsive": True}
            figure = literal_figure(content)
            parts.append(
                to_html(figure, config, include_plotlyjs=needs_script, full_html=False, validate=False)
            )
            needs_script = False
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>"
        f"<body><h1>{escape(title)}</h1>{''.join(parts)}</body></html>"
    )


def literal_figure(figure: Any) -> dict[str, Any]:
    """A figure as a dict whose text plotly shows as written, where it would otherwise draw tags and links.

    Hover and text templates keep their markup, so users' text goes into them by reference (`%{text}`).
    """
    plain = figure if isinstance(figure, dict) else figure.to_dict()
    return {key: _literal(value) for key, value in plain.items()}


def _literal(value: Any) -> Any:
    if isinstance(value, str):
        return escape(value, quote=False)
    if isinstance(value, dict):
        return {key: item if key in _MARKUP_KEYS else _literal(item) for key, item in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype.kind in "OU"):
        return [_literal(item) for item in value]
    return value


def _table(columns: Mapping[str, Sequence[Any]]) -> str:
    head = "".join(f"<th>{escape(name)}</th>" for name in columns)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in zip(*columns.values(), strict=True))
    return f'<div class="table"><table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>'


def _cell(value: Any) -> str:
    if isinstance(value, float | np.floating):
        # Four figures would round a depth to the metre.
        shown = f"{value:.2f}".removesuffix(".00") if 100 <= abs(float(value)) < 1e12 else f"{value:.4g}"
        return f'<td class="number">{"" if isnan(value) else shown}</td>'
    if isinstance(value, int | np.integer):
        return f'<td class="number">{value}</td>'
    return f"<td>{'' if value is None else escape(str(value))}</td>"
