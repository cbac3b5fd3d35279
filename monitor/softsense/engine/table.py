"""Runs one plugin over a table, a chunk at a time."""

from collections.abc import Iterable

import numpy as np

from softsense.columns import Columns, Texts, concatenate, factorise, groups, present, size_of, take, texts
from softsense.contract import Plugin, Rows, Summary
from softsense.engine.crew import Assignment, Crews
from softsense.engine.summaries import summary_rows
from softsense.engine.table_join import TableJoin
from softsense.learning.site import Label
from softsense.signals import Signal


class TableRun:
    """Each row of a table stands alone: a blank cell is a null, and a repeated row is answered again."""

    def __init__(self, plugin: Plugin, learn: bool = False, summarise: bool = True) -> None:
        self.model = Crews([Assignment(":table", plugin, learn=learn)]).default[-1]
        self.model.strict = True
        self.spec = self.model.spec
        self.signals: list[Signal] = list((self.model.wiring.labels | self.model.wiring.signals).values())
        self.health: list[dict[str, float | str]] = []
        """What became of each label that was not simply learnt, with its `row`."""
        self.inputs = Rows({}, 0)
        """The last chunk's inputs, as the plugin saw them."""
        self._summarise = bool(self.spec.summary_outputs) and (summarise or not self.spec.outputs)
        self.restart()

    def restart(self) -> None:
        """Forget the rows so far, though not what was learnt from them."""
        self._join = TableJoin(self.model.wiring)
        self._open: dict[tuple[str | None, str | None], Summary] = {}
        self._closed: dict[tuple[str | None, str | None], list[Columns]] = {}
        self._count = 0

    def missing(self, names: Iterable[str]) -> list[str]:
        """The required inputs that none of these columns feeds."""
        given = set(names)
        return list(dict.fromkeys(need for need, sources in self.model.wiring.needs if not sources & given))

    def frame(self, columns: Columns) -> tuple[Rows, Texts]:
        """The inputs as the plugin would see them, and each row's `quality` so far."""
        size = size_of(columns)
        rows, verdicts = self.model.frame(self._join.join(columns, size), size)
        return rows, verdicts.quality

    def feed(self, columns: Columns) -> Columns:
        """The outputs and `quality` of each row; nothing for a layer plugin."""
        size = size_of(columns)
        joined = self._join.join(columns, size)
        if self.model.labels and size:
            result, self.inputs = self._learning(joined, size)
        else:
            result, self.inputs = self.model.evaluate(joined, size)
        if self._summarise and size:
            self._add_to_summaries(summary_rows(self.inputs, result, self._count))
        self._count += size
        return result if self.spec.outputs else {}

    def summaries(self) -> Columns:
        """Every zone or layer so far, with the last ones closed as if the log ended here."""
        tables = []
        for (asset, log_pass), summary in self._open.items():
            for table in filter(size_of, (*self._closed[asset, log_pass], summary.pending())):
                keys = {"asset": texts(size_of(table), asset)}
                if log_pass is not None:
                    keys["pass"] = texts(size_of(table), log_pass)
                tables.append(keys | {name: column for name, column in table.items() if name != "time"})
        return concatenate(tables) if tables else {}

    def remarks(self) -> list[str]:
        """What the summaries have to say, with the well's name when there are several."""
        return [
            f"{' '.join(filter(None, key))}: {line}" if len(self._open) > 1 else line
            for key, summary in self._open.items()
            for line in summary.remarks()
        ]

    def _learning(self, joined: Columns, size: int) -> tuple[Columns, Rows]:
        """Predict up to and including each labelled row, then learn from it."""
        model = self.model
        rows, verdicts = model.frame(joined, size)
        labels = model.label_values(joined, size)
        labelled = np.any([present(labels[output.name]) for output in model.labels], axis=0)
        if verdicts.refused is not None:
            labelled &= ~verdicts.refused
        results, start = [], 0
        for row in np.flatnonzero(labelled).tolist():
            results.append(model.evaluate(take(joined, slice(start, row + 1)), row + 1 - start)[0])
            start, count, one = row + 1, self._count + row, slice(row, row + 1)
            asset = (joined["asset"][row] or "") if "asset" in joined else ""
            time = int(joined["time"][row]) if "time" in joined else count
            with model.calling_plugin():
                reports = model.site.learn(
                    Label(asset, count, time, count, count, rows.take(one), take(labels, one))
                )
            self.health += [{"row": count, **r} for r in reports if r.get("status") != "learnt"]
        results.append(model.evaluate(take(joined, slice(start, None)), size - start)[0])
        return concatenate(results), rows

    def _add_to_summaries(self, rows: Rows) -> None:
        assets, asset_codes = factorise(rows["asset"]) if "asset" in rows else ([None], np.zeros(1, int))
        passes, pass_codes = factorise(rows["pass"]) if "pass" in rows else ([None], np.zeros(1, int))
        several = len(assets) * len(passes) > 1
        for code, part in groups(asset_codes * len(passes) + pass_codes) if several else [(0, None)]:
            key = (assets[code // len(passes)], passes[code % len(passes)])
            if key not in self._open:
                self._open[key], self._closed[key] = self.model.plugin.summary(), []
            with self.model.calling_plugin():
                self._closed[key].append(self._open[key].add(rows if part is None else rows.take(part)))
