"""Markdown tables, and the targets' verdicts."""

import operator
import sys

_SENSES = {"under": operator.lt, "at most": operator.le, "at least": operator.ge}


def progress(text):
    print(text, file=sys.stderr, flush=True)


def figure(value):
    """Three significant digits.

    >>> figure(65_432.1), figure(0.012345)
    ('65,400', '0.0123')
    """
    return f"{float(f'{value:.3g}'):,.10g}"


def table(title, header, rows):
    lines = [header, ["---"] * len(header)]
    lines += [[cell if isinstance(cell, str) else figure(cell) for cell in row] for row in rows]
    print(f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


class Targets:
    def __init__(self):
        self.rows = []

    def judge(self, what, measured, sense, limit):
        verdict = "met" if _SENSES[sense](measured, limit) else "**missed**"
        self.rows.append([what, f"{sense} {figure(limit)}", measured, verdict])

    def show(self):
        if self.rows:
            table("Targets", ["Measure", "Target", "Measured", "Verdict"], self.rows)
