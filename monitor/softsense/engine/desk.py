"""What the books of all assets share, and the work that they put on it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from softsense.engine.jobs import Job
from softsense.engine.model import Model
from softsense.engine.routes import Shape
from softsense.errors import SoftsenseError

if TYPE_CHECKING:
    from softsense.engine.book import Book

MAX_SHAPES = 100_000
_TAG_MODELS = 32
"""So many fit in the word that says which models have answered an instant."""


@dataclass
class Lesson:
    """A labelled row. Without `predicted_at`, its inputs have not been seen."""

    model: Model
    job: Job
    predicted_at: int | None
    now: int
    key: int


@dataclass
class Step:
    """Rows to answer, and then a label to learn before any later row is answered."""

    jobs: defaultdict[Model, list[Job]] = field(default_factory=lambda: defaultdict(list))
    lesson: Lesson | None = None


class Desk:
    def __init__(self, models: Iterable[Model], settle: float) -> None:
        self.settle = settle
        self.clock = 0.0
        """Seconds spent listening. It stands still while the agent cannot hear, so that a row's parts
        are not split by an outage."""
        self.count = 0
        self.size = 0
        self.step = Step()
        self.finished: list[Step] = []
        self.waiting: dict[Book, None] = {}
        self.shapes: list[tuple[str, ...]] = []
        self.since: dict[str, int] = {}
        """The count at which each model was configured. It has not answered the rows before that."""
        self.shifts: dict[str, int] = {}
        """Where each model of tags has its two bits in an instant's word."""
        self._numbers: dict[tuple[str, ...], int] = {}
        self._models = list(models)
        self._enrol()

    def _enrol(self) -> None:
        self.since = {model.name: self.since.get(model.name, self.count + 1) for model in self._models}
        self.latest_since = max(self.since.values(), default=0)
        for model in self._models:
            if model.wiring.kind == "tag":
                self.shifts.setdefault(model.name, 2 * (len(self.shifts) % _TAG_MODELS))

    def finish_step(self) -> None:
        self.finished.append(self.step)
        self.step = Step()

    def teach(self, model: Model, job: Job, predicted_at: int | None, key: int) -> None:
        self.step.lesson = Lesson(model, job, predicted_at, self.count, key)
        self.finish_step()
        self.count += 1

    def number(self, signals: tuple[str, ...]) -> int:
        if signals not in self._numbers:
            if len(self.shapes) >= MAX_SHAPES:
                raise SoftsenseError(f"More than {MAX_SHAPES:,} different sets of signals have been sent.")
            self._numbers[signals] = len(self.shapes)
            self.shapes.append(signals)
        return self._numbers[signals]

    def number_of(self, shape: Shape) -> int:
        shape.number = self.number(shape.signals)
        return shape.number

    def snapshot(self) -> list[Any]:
        return [self.clock, self.count, self.shapes, self.since, self.shifts]

    def restore(self, state: list[Any]) -> None:
        self.clock, self.count, shapes, self.since, self.shifts = state
        for signals in shapes:
            self.number(tuple(signals))
        self._enrol()
