"""Samples and log depths: new rows, their parts, repeats and corrections."""

from collections.abc import Iterable

from softsense.columns import SECOND
from softsense.engine.book import Book, name_of
from softsense.engine.jobs import Job
from softsense.engine.routes import Shape
from softsense.engine.sheet import NAME_BYTES, ROW_BYTES, OpenRow, Record, Sheet, decode, encode
from softsense.engine.sheet_work import answer, move
from softsense.records import Reading, Value

_SAME_TIME = 300 * SECOND
LOG_PATIENCE = (1, 5, 600)
"""Multiples of the settling time: longer when a required curve is lacking or the tool is known to send its
curves apart, and longest for both. Its sensors pass one depth minutes apart."""


def add(book: Book, shape: Shape, values: tuple[Value, ...], reading: Reading, time: int) -> None:
    desk = book.desk
    is_log = shape.kind == "log"
    sheet = book.logs if is_log else book.samples
    name = None if reading.sample is None and reading.depth is None else name_of(reading, is_log)
    stamp = sheet.names.get(name) if name else None
    if stamp is None and reading.time is not None and reading.depth is None and sheet.records.get(time):
        # The same time joins two parts, unless both have ids, which differ.
        stamp = time if name is None or decode(sheet.records[time]).sample is None else None
    if stamp is not None:
        if name:
            sheet.names[name] = stamp
            # A gateway that stamps each scan of the same sample with the present is not mending its time.
            mended = abs(time - stamp) > _SAME_TIME < abs(time - reading.received)
            if mended and not is_log and reading.depth is None and shape.finished and stamp not in sheet.open:
                stamp = move(book, name, stamp, time, reading)
        _merge(book, sheet, stamp, shape, values, reading)
        return

    number = shape.number if shape.number >= 0 else desk.number_of(shape)
    stamp = time
    if time in sheet.records or time in sheet.last_of_block:
        sheet.note_block(time, stamp := sheet.free_stamp(time))
    record = Record(number, values, desk.count, 0, reading.sample, reading.depth, reading.log_pass)
    data = sheet.records[stamp] = encode(record)
    size = len(data) + ROW_BYTES
    if name:
        sheet.names[name] = stamp
        size += NAME_BYTES
    sheet.size += size
    desk.size += size
    joinable = name is not None or reading.time is not None
    if joinable and (shape.unfinished or is_log or sheet.expected) and not _whole(sheet, shape, 1):
        sheet.open[stamp] = OpenRow(b"", _deadline(book, sheet, shape), reading.received, reading.historical)
        desk.waiting[book] = None
        return
    if is_log and sheet.open:
        close(book, sheet, list(sheet.open))
    if shape.joined or shape.labelled:
        answer(book, sheet, stamp, shape, record, None, reading.received, reading.historical)
        return
    # What `answer` would do for a plain new row, without its cost.
    for model in shape.stored:
        held = book.held(model, stamp) if model.wiring.joins else None
        desk.step.jobs[model].append(
            Job(
                book.asset, stamp, reading.received, reading.historical, 0, shape.signals, values,
                reading.sample, reading.depth, reading.log_pass, held,
            )
        )  # fmt: skip


def _whole(sheet: Sheet, shape: Shape, parts: int) -> bool:
    """Whether no more parts are to be expected."""
    if shape.unfinished:
        return False
    if sheet.expected is None:
        return shape.kind == "sample" and parts == 1
    return sheet.expected <= shape.names or (shape.kind == "sample" and not shape.inputs)


def _deadline(book: Book, sheet: Sheet, shape: Shape) -> float:
    patience = 1
    if shape.kind == "log":
        # Only a depth that cannot be answered waits long: another may be due to raise an alarm.
        patience = LOG_PATIENCE[bool(sheet.expected) + (not shape.finished)]
    return book.desk.clock + patience * book.desk.settle


def _merge(
    book: Book, sheet: Sheet, stamp: int, part: Shape, values: tuple[Value, ...], reading: Reading
) -> None:
    before = sheet.records[stamp]
    record = decode(before)
    known = dict(zip(book.desk.shapes[record.shape], record.values, strict=True))
    merged = known | dict(zip(part.signals, values, strict=True))
    record.sample = record.sample or reading.sample
    # A repeat is news only to a model that has been configured since.
    if merged == known and max(record.count, record.last_count) >= book.desk.latest_since:
        sheet.records[stamp] = encode(record)
        return
    shape = book.routes.shape(part.kind, tuple(merged))
    record.shape, record.values = book.desk.number_of(shape), tuple(merged.values())
    sheet.records[stamp] = encode(record)
    growth = len(sheet.records[stamp]) - len(before)
    sheet.size += growth
    book.desk.size += growth
    row = sheet.open.get(stamp)
    if row is None:
        row = sheet.open[stamp] = OpenRow(before, 0, reading.received, reading.historical)
        book.desk.waiting[book] = None
        if part.kind == "log" and not part.inputs <= known.keys():
            sheet.expected = shape.inputs
    elif merged != known:
        row.parts += 1
    row.deadline = _deadline(book, sheet, shape)
    if row.before and not shape.unfinished:
        close(book, sheet, [stamp])
    elif _whole(sheet, shape, row.parts):
        close(book, sheet, _through(sheet, stamp) if part.kind == "log" else [stamp])


def _through(sheet: Sheet, last: int) -> list[int]:
    """The open rows up to this one: a log's depths are answered in their order."""
    stamps = []
    for stamp in sheet.open:
        stamps.append(stamp)
        if stamp == last:
            break
    return stamps


def expire(book: Book, sheet: Sheet) -> None:
    due = [stamp for stamp, row in sheet.open.items() if row.deadline <= book.desk.clock]
    if due:
        close(book, sheet, _through(sheet, due[-1]) if sheet is book.logs else due, timed_out=True)


def close(book: Book, sheet: Sheet, stamps: Iterable[int], timed_out: bool = False) -> None:
    for stamp in stamps:
        row = sheet.open[stamp]
        record = decode(sheet.records[stamp])
        shape = book.routes.shape("log" if sheet is book.logs else "sample", book.desk.shapes[record.shape])
        for model in shape.joined:
            book.holdable(model)  # indexed before this row counts as answered
        del sheet.open[stamp]
        if not row.before and shape.meant and not shape.unfinished and (timed_out or row.parts > 1):
            sheet.expected = shape.inputs if row.parts > 1 else frozenset()
        earlier = decode(row.before) if row.before else None
        if earlier is None:
            record.count = book.desk.count
        answer(book, sheet, stamp, shape, record, earlier, row.received, row.historical)
        sheet.records[stamp] = encode(record)
