"""Takes readings through the ledger, the models and the alarms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from softsense.columns import KEYS, Columns, concatenate, take
from softsense.contract import Rows
from softsense.engine.alarms import AlarmBoard, AlarmChange
from softsense.engine.crew import Crews
from softsense.engine.desk import Lesson
from softsense.engine.jobs import Job, columns_of, field_of
from softsense.engine.ledger import Ledger
from softsense.engine.model import Model
from softsense.engine.summaries import Summaries, split_revisions, summary_rows
from softsense.learning.site import Label
from softsense.packing import pack
from softsense.records import INPUT, Reading, Result

HEALTH = "model_health"
_FIRST_PORTION = 16
_MOST_ROWS_AT_ONCE = 10_000
_DOUBTFUL = ("held", "impossible")


@dataclass
class Outcome:
    results: list[Result] = field(default_factory=list)
    alarms: list[AlarmChange] = field(default_factory=list)
    refused: list[tuple[Reading, str]] = field(default_factory=list)
    notes: list[tuple[str, str]] = field(default_factory=list)
    """For the log: the kind of event, and its description."""


class Engine:
    def __init__(self, crews: Crews, ledger: Ledger, alarms: AlarmBoard) -> None:
        self.crews = crews
        self.ledger = ledger
        self.alarms = alarms
        self.summaries = Summaries()
        self.stopwatch: Callable[[], float] = lambda: 0.0
        """Only sizes the calls to plugins, on which no result depends."""
        self._portion: dict[Model, int] = {}

    def process(self, readings: Sequence[Reading], elapsed: float = 0.0) -> Outcome:
        """Take readings in order of arrival; then let `elapsed` seconds of listening pass."""
        clock = self.ledger.desk.clock
        outcome = Outcome()
        for step in self.ledger.admit(readings, elapsed, outcome.refused):
            for model, jobs in step.jobs.items():
                for some in self._portions(model, jobs):
                    self._answer(model, some, clock, outcome)
            if step.lesson:
                self._learn(step.lesson, outcome)
        if elapsed:
            self._publish(self.summaries.flush(clock + elapsed, self._recall), outcome)
        while self.ledger.namesakes:
            one, other = self.ledger.namesakes.pop()
            outcome.notes.append(
                ("namesakes", f"{one!r} and {other!r} are two assets, so their data are not joined.")
            )
        return outcome

    def _portions(self, model: Model, jobs: list[Job]) -> Iterator[list[Job]]:
        """As many rows as the model does in about a second, so that a slow one is not taken for hung."""
        start = 0
        while start < len(jobs):
            most, began = self._portion.get(model, _FIRST_PORTION), self.stopwatch()
            yield (some := jobs[start : start + most])
            start += len(some)
            seconds = self.stopwatch() - began
            if seconds > 1 or len(some) == most:
                fits = len(some) / seconds if seconds > 0 else _MOST_ROWS_AT_ONCE
                self._portion[model] = int(min(max(fits, 1), _MOST_ROWS_AT_ONCE))

    def _answer(self, model: Model, jobs: list[Job], clock: float, outcome: Outcome) -> None:
        joined = columns_of(jobs, model.wiring)
        failures = model.failures
        answers, rows = model.evaluate(joined, len(jobs))
        revisions = field_of(jobs, "revision", np.int64)
        if model.spec.outputs:
            columns = {key: joined[key] for key in KEYS if key in joined} | answers
            # A corrected sample may be the coal that is burning now; the alarms know which is the newest.
            live = ~field_of(jobs, "historical", bool) & ((revisions == 0) | (model.wiring.kind == "sample"))
            if live.any():
                seen = slice(None) if live.all() else live
                context = take(rows.columns | {"received": field_of(jobs, "received", np.int64)}, seen)
                outcome.alarms += self.alarms.observe(
                    Result(model.name, take(columns, seen), model.name, context)
                )
            if not model.watches_only:
                columns |= {} if model.wiring.kind == "tag" else _measured_inputs(model, rows)
                outcome.results += split_revisions(Result(model.name, columns), revisions)
        if model.spec.summary_outputs:
            again = field_of(jobs, "again", bool)
            self._publish(
                self.summaries.add(model, summary_rows(rows, answers), again, clock, jobs[-1].historical),
                outcome,
            )
        if model.failures != failures:
            outcome.notes.append((f"{model.name} failed", f"{model.name}: {model.last_failure}"))

    def _publish(self, results: list[Result], outcome: Outcome) -> None:
        outcome.results += results
        for result in results:
            outcome.alarms += self.alarms.observe(result)

    def _recall(self, model: Model, asset: str, log_pass: str | None, first: int) -> Iterator[Rows] | None:
        book = self.ledger.books.get(asset)
        if book is None or first not in book.logs.records:
            return None
        portions = self._portions(model, book.log_jobs(model, log_pass, first))
        evaluated = (model.evaluate(columns_of(jobs, model.wiring), len(jobs)) for jobs in portions)
        return (summary_rows(rows, answers) for answers, rows in evaluated)

    def _learn(self, lesson: Lesson, outcome: Outcome) -> None:
        model, job = lesson.model, lesson.job
        where = f"{model.name}, {job.asset}" + (f", sample {job.sample}" if job.sample else "")
        joined = columns_of([job], model.wiring)
        rows, verdicts = model.frame(joined, 1)
        if lesson.predicted_at is None or verdicts.refused is not None:
            why = "its inputs have not arrived" if lesson.predicted_at is None else verdicts.quality[0]
            outcome.notes.append(("unpaired", f"{where}: a laboratory result is not learnt yet: {why}"))
            return
        if model.set_aside:
            return
        label = Label(
            job.asset,
            lesson.key,
            job.time,
            lesson.predicted_at,
            lesson.now,
            rows,
            model.label_values(joined, 1),
        )
        try:
            with model.calling_plugin():
                reports = model.site.learn(label)
        except (Exception, SystemExit) as error:
            outcome.notes.append((f"{model.name} failed", f"{where}: {model.failed(error)}"))
            return
        if not reports:
            return
        keys: dict[str, Any] = {"asset": job.asset, "time": job.time, "model": model.name}
        keys |= {"sample": job.sample} if job.sample else {}
        points = concatenate([_row(keys | report) for report in reports])
        outcome.results += split_revisions(Result(HEALTH, points), np.full(len(reports), job.revision))
        for report in reports:
            if report["status"] in _DOUBTFUL:
                said = f"{report['output']} = {report.get('measured')} is set aside as {report['status']}"
                outcome.notes.append(("doubtful label", f"{where}: {said}"))
        if not job.historical and any("drifting" in report for report in reports):
            drifting = [str(report["output"]) for report in reports if report.get("drifting")]
            message = f"{', '.join(drifting)} strayed from the laboratory." if drifting else ""
            outcome.alarms += self.alarms.condition(
                job.asset, "model_drift", bool(drifting), job.received, message, "low", model=model.name
            )

    def changes(self) -> list[tuple[str, str, str, bytes | None]]:
        """Learnt state and open summaries that changed since the last call, by kind, model and asset."""
        changes: list[tuple[str, str, str, bytes | None]] = []
        for model in self.crews.models:
            try:
                with model.calling_plugin():
                    states = {"learning": model.site.changes(), "summary": self.summaries.changes(model)}
                    changes += [
                        (kind, model.name, asset, None if state is None else pack(state))
                        for kind, by_asset in states.items()
                        for asset, state in by_asset.items()
                    ]
            except (Exception, SystemExit) as error:
                # It could not go on after a restart as it would have without one.
                model.set_aside = f"its state cannot be stored ({model.failed(error)})"
        return changes

    def restore(self, kind: str, name: str, asset: str, state: Any) -> None:
        """Take back one thing that `changes` gave, if its model still serves the asset."""
        model = self.crews.find(asset, name)
        if model is None or model.set_aside:
            return
        with model.calling_plugin():
            if kind == "learning" and model.labels:
                model.site.restore(asset, state)
            elif kind == "summary":
                self.summaries.restore(model, asset, state)


def _measured_inputs(model: Model, rows: Rows) -> Columns:
    """For the page, which shows a sample's analysis and a log's curves beside their results."""
    outputs = {output.name for output in model.spec.outputs}
    names = (feed.declared.name for feed in model.feeds if not feed.signal.text)
    return {
        f"{INPUT}{name}": np.where(rows.predicted(name), np.nan, rows[name])
        if name in model.upstream
        else rows[name]
        for name in names
        if name in rows and name not in outputs and name not in KEYS
    }


def _row(fields: dict[str, Any]) -> Columns:
    return {
        name: np.array(
            [value], object if isinstance(value, str) else np.int64 if name == "time" else np.float64
        )
        for name, value in fields.items()
    }
