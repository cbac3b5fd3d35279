"""Tags: simultaneous values make one row, and a late laboratory tag revises its period."""

from bisect import bisect_right

from softsense.engine import late_work
from softsense.engine.book import Book
from softsense.engine.jobs import Job
from softsense.engine.routes import Shape
from softsense.engine.tags import (
    ANSWERED,
    ANSWERED_LATE,
    ROW_BYTES,
    UNANSWERED,
    UNFINISHED,
    VALUE_BYTES,
    OpenInstant,
    Series,
)
from softsense.records import Reading, Value


def add(book: Book, shape: Shape, values: tuple[Value, ...], reading: Reading, time: int) -> None:
    tags, desk = book.tags, book.desk
    if book.outdated:
        late_work.recompute(book)
    changed: tuple[str, ...] = ()
    for name, value in zip(shape.signals, values, strict=True):
        series = tags.series.get(name)
        if series is None:
            text = any(m.wiring.signals[name].text for m in book.routes.crew if name in m.wiring.signals)
            series = tags.series[name] = Series(text)
        if series.put(time, value):
            changed += (name,)
    size = VALUE_BYTES * len(changed)
    tags.size += size
    desk.size += size

    row = tags.open.get(time)
    if row is not None:
        row.signals += tuple(name for name in changed if name not in row.signals)
        if tags.settled and len(row.signals) == len(tags.series):
            _close_through(book, time)
        return
    answered = (
        tags.times and time <= tags.times[-1] and tags.times[bisect_right(tags.times, time) - 1] == time
    )
    if not changed:
        if answered:  # A repeat is news only to a model that has been configured since.
            _answer(book, time, shape, reading.received, reading.historical, repeat=True)
        return
    if reading.time is not None and not tags.parted:
        more = answered and len(shape.signals) < sum(series.has(time) for series in tags.series.values())
        tags.parted = bool(more or shape.unfinished or not shape.stored)
    if reading.time is None or not tags.parted or (tags.settled and len(shape.signals) == len(tags.series)):
        if tags.open:
            _close_through(book, time)
        news = shape if len(changed) == len(shape.signals) else book.routes.shape("tag", changed)
        _answer(book, time, news, reading.received, reading.historical)
    else:
        tags.open[time] = OpenInstant(changed, desk.clock + desk.settle, reading.received, reading.historical)
        desk.waiting[book] = None


def _close_through(book: Book, last: int) -> None:
    waiting = book.tags.open
    _close(book, [last] if next(iter(waiting)) == last else sorted(time for time in waiting if time <= last))


def expire(book: Book) -> None:
    due = sorted(time for time, row in book.tags.open.items() if row.deadline <= book.desk.clock)
    book.tags.settled |= bool(due)
    _close(book, due)


def _close(book: Book, times: list[int]) -> None:
    for time in times:
        row = book.tags.open.pop(time)
        _answer(book, time, book.routes.shape("tag", row.signals), row.received, row.historical)


def _answer(
    book: Book, time: int, news: Shape, received: int, historical: bool, repeat: bool = False
) -> None:
    tags, desk = book.tags, book.desk
    if book.labels:
        late_work.release_labels(book, time - 1)
    rows = len(tags.times)
    at = tags.place(time, desk.count)
    is_new = len(tags.times) > rows
    tags.size += ROW_BYTES * is_new
    desk.size += ROW_BYTES * is_new
    next_revision = tags.revisions[at] + 1
    for model in news.readers:
        shift = desk.shifts[model.name]
        before = tags.answers[at] >> shift & 3
        if model.wiring.anchors.isdisjoint(tags.series) or (repeat and before != UNANSWERED):
            continue
        held = book.held(model, time)
        whole = model in news.finished or (held is not None and model.wiring.tags_suffice(held.tags))
        after, revision = before, 0
        if before == UNANSWERED:
            after = ANSWERED if whole else UNFINISHED
        elif before == UNFINISHED and whole:
            after = ANSWERED_LATE
        else:
            revision = tags.revisions[at] = next_revision
        tags.answers[at] ^= (before ^ after) << shift
        stamp = time + (after == ANSWERED_LATE)
        desk.step.jobs[model].append(Job(book.asset, stamp, received, historical, revision, held=held))
    if repeat:
        return
    for model, feed in news.slow:
        times = tags.series[feed.signal.name].times
        following = bisect_right(times, time)
        end = min([time + feed.hold + 1, *times[following : following + 1]])
        late_work.outdate(book, model, time + (feed.delay or 1), end + feed.delay + feed.average, received)
    if book.labels:
        late_work.release_labels(book, time)
    if not is_new and news.teaches and book.samples.records.get(time):
        late_work.offer_label(book, time, received, historical, next_revision)
