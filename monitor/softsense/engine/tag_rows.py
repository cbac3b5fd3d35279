"""Tags: simultaneous values make one row, and a late laboratory tag revises its period."""

from bisect import bisect_right

from softsense.engine.book import Book
from softsense.engine.jobs import Job
from softsense.engine.routes import Shape
from softsense.engine.tags import ROW_BYTES, VALUE_BYTES, OpenInstant, Series
from softsense.records import Reading, Value


def add(book: Book, shape: Shape, values: tuple[Value, ...], reading: Reading, time: int) -> None:
    tags, desk = book.tags, book.desk
    changed: tuple[str, ...] = ()
    for name, value in zip(shape.signals, values, strict=True):
        series = tags.series.get(name)
        if series is None:
            text = any(m.wiring.signals[name].text for m in book.routes.crew if name in m.wiring.signals)
            series = tags.series[name] = Series(text)
        if series.put(time, value):
            changed += (name,)
    if not changed:
        return
    size = VALUE_BYTES * len(changed)
    tags.size += size
    desk.size += size

    row = tags.open.get(time)
    if row is None:
        answered = (
            bool(tags.times)
            and time <= tags.times[-1]
            and tags.times[bisect_right(tags.times, time) - 1] == time
        )
        if answered and len(shape.signals) < sum(series.has(time) for series in tags.series.values()):
            tags.parted = True
        elif shape.unfinished or not shape.stored:
            tags.parted = tags.parted or reading.time is not None
        if (
            reading.time is None
            or not tags.parted
            or (tags.settled and len(shape.signals) == len(tags.series))
        ):
            if tags.open:
                _close_through(book, time)
            _answer(book, time, changed, reading.received, reading.historical)
            return
        tags.open[time] = OpenInstant(changed, desk.clock + desk.settle, reading.received, reading.historical)
        desk.waiting[book] = None
        return
    row.signals += tuple(name for name in changed if name not in row.signals)
    if tags.settled and len(row.signals) == len(tags.series):
        _close_through(book, time)


def _close_through(book: Book, last: int) -> None:
    waiting = book.tags.open
    if last in waiting and next(iter(waiting)) == last:
        due = [last]
    else:
        due = sorted(time for time in waiting if time <= last)
    _close(book, due)


def expire(book: Book) -> None:
    due = sorted(time for time, row in book.tags.open.items() if row.deadline <= book.desk.clock)
    book.tags.settled |= bool(due)
    _close(book, due)


def _close(book: Book, times: list[int]) -> None:
    for time in times:
        row = book.tags.open.pop(time)
        _answer(book, time, row.signals, row.received, row.historical)


def _answer(book: Book, time: int, changed: tuple[str, ...], received: int, historical: bool) -> None:
    tags, desk = book.tags, book.desk
    shape = book.routes.shape("tag", changed)
    revision = tags.answer(time, desk.count)
    tags.size += ROW_BYTES
    desk.size += ROW_BYTES
    for model in shape.readers:
        if not model.wiring.anchors.isdisjoint(tags.series):
            desk.step.jobs[model].append(
                Job(book.asset, time, received, historical, revision, held=book.held(model, time))
            )
    for model, feed in shape.slow:
        times = tags.series[feed.signal.name].times
        following = bisect_right(times, time)
        end = min([time + feed.hold + 1, *times[following : following + 1]])
        book.recompute(model, time + feed.delay, end + feed.delay + feed.average, received, skip=time)
