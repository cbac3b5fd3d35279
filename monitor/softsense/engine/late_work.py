"""Work for a model of tags that waits for the right moment: periods to recompute, and labels to pair."""

from bisect import bisect_left, bisect_right

from softsense.columns import SECOND
from softsense.engine.book import Book, WaitingLabel
from softsense.engine.feed import FOREVER
from softsense.engine.jobs import Job
from softsense.engine.model import Model
from softsense.engine.sheet import decode

_ROWS_AT_ONCE = 5000
_LABEL_PATIENCE = 5
"""Multiples of the settling time, after which a label takes the tags that are held."""
_MOST_WAITING_LABELS = 1000
_NEAR = 86_400 * SECOND
"""A row further ahead than this may have a wrong clock, and says nothing of what has passed."""


def outdate(book: Book, model: Model, start: int, end: int, received: int) -> None:
    """Note that the model's rows from `start` up to but not including `end` must be answered again.

    That waits for the asset's next tags, or for quiet, so that a sheet of analyses revises each row once.
    """
    times = book.tags.times
    if model.stored and model.wiring.kind == "tag" and times and start <= times[-1]:
        periods = book.outdated.setdefault(model.name, [])
        periods.append([start, min(end, times[-1] + 1), received])
        book.recompute_at = book.desk.clock + book.desk.settle
        book.desk.waiting[book] = None


def recompute(book: Book) -> None:
    """Revise the earliest outdated rows: some thousands, which bounds the memory and the delay."""
    tags, desk = book.tags, book.desk
    name, periods = next(iter(book.outdated.items()))
    model = next((model for model in book.routes.crew if model.name == name), None)
    periods.sort()
    reached, left = periods[0][0], _ROWS_AT_ONCE
    while periods and left and model and name in desk.shifts:
        start, end, received = periods[0]
        first = bisect_left(tags.times, max(start, reached))
        rows = range(first, min(bisect_left(tags.times, end), first + left))
        for at in rows:
            if (stamp := tags.stamp(at, desk.shifts[name])) is not None and tags.times[at] not in tags.open:
                tags.revisions[at] += 1
                held = book.held(model, tags.times[at])
                desk.step.jobs[model].append(
                    Job(book.asset, stamp, received, True, tags.revisions[at], held=held)
                )
        left -= len(rows)
        reached = max(reached, end if left else tags.times[rows[-1]] + 1)
        periods[:] = [
            [max(start, reached), end, received] for start, end, received in periods if end > reached
        ]
    if left:
        del book.outdated[name]
    else:
        desk.finish_step()
        if not periods:
            del book.outdated[name]


def offer_label(book: Book, stamp: int, received: int, historical: bool, revision: int) -> None:
    """A label is learnt once the tags have reached its time, and never before its own instant is answered."""
    tags, desk = book.tags, book.desk
    book.labels[stamp] = WaitingLabel(
        desk.clock + _LABEL_PATIENCE * desk.settle, received, historical, revision
    )
    at = bisect_left(tags.times, stamp)
    if at < len(tags.times) and tags.times[at] - stamp < _NEAR and stamp not in tags.open:
        _teach(book, stamp)
        return
    desk.waiting[book] = None
    if len(book.labels) > _MOST_WAITING_LABELS:
        _teach(book, next(iter(book.labels)))


def release_labels(book: Book, time: int) -> None:
    """Learn those that were waiting for the tags to reach this time."""
    for stamp in sorted(stamp for stamp in book.labels if 0 <= time - stamp < _NEAR):
        _teach(book, stamp)


def expire(book: Book, elapsed: float) -> None:
    desk = book.desk
    for stamp, label in list(book.labels.items()):
        if label.deadline <= desk.clock:
            if (
                book.tags.times
                and 0 <= stamp - book.tags.times[bisect_right(book.tags.times, stamp) - 1] < _NEAR
            ):
                _teach(book, stamp)
            else:
                label.deadline = float(FOREVER)
    while book.outdated and book.recompute_at <= desk.clock:
        recompute(book)
        if elapsed < desk.settle:
            break


def _teach(book: Book, stamp: int) -> None:
    label = book.labels.pop(stamp)
    if not (data := book.samples.records.get(stamp)):
        return
    record, tags = decode(data), book.tags
    at = bisect_right(tags.times, stamp)
    shape = book.routes.shape("sample", book.desk.shapes[record.shape])
    for model in shape.labelled:
        if model.wiring.kind == "tag":
            job = Job(
                book.asset,
                stamp,
                label.received,
                label.historical,
                label.revision,
                shape.signals,
                record.values,
                record.sample,
            )
            job.held = book.held(model, stamp)
            book.desk.teach(model, job, tags.counts[at - 1] if at else None, stamp)
