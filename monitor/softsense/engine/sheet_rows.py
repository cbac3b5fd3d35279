"""Samples and log depths: new rows, their parts, repeats and corrections."""

from bisect import bisect_right
from collections.abc import Iterable

from softsense.engine import late_work
from softsense.engine.book import Book, name_of
from softsense.engine.jobs import Job
from softsense.engine.model import Model
from softsense.engine.routes import Shape
from softsense.engine.sheet import NAME_BYTES, ROW_BYTES, OpenRow, Record, Sheet, decode, encode
from softsense.records import Reading, Value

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
        _answer(book, sheet, stamp, shape, record, None, reading.received, reading.historical)
        return
    # What `_answer` would do for a plain new row, without its cost.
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
        _answer(book, sheet, stamp, shape, record, earlier, row.received, row.historical)
        sheet.records[stamp] = encode(record)


def _answer(
    book: Book,
    sheet: Sheet,
    stamp: int,
    shape: Shape,
    record: Record,
    earlier: Record | None,
    received: int,
    historical: bool,
) -> None:
    """Queue what a new or changed row calls for: results, recomputed periods and lessons."""
    desk = book.desk
    old = book.routes.shape(shape.kind, desk.shapes[earlier.shape] if earlier else ())
    changed = shape.names
    if earlier:
        known = set(zip(old.signals, earlier.values, strict=True))
        changed = frozenset(name for name, _ in set(zip(shape.signals, record.values, strict=True)) - known)

    answered_at = max(earlier.count, earlier.last_count) if earlier else 0
    if earlier:
        record.last_count = desk.count

    def is_new_to(model: Model) -> bool:
        return answered_at < desk.since[model.name]

    def affects(model: Model) -> bool:
        return is_new_to(model) or not changed.isdisjoint(model.wiring.signals)

    def job(model: Model, time: int, revision: int) -> Job:
        keys = (record.sample, record.depth, record.log_pass, book.held(model, stamp))
        return Job(book.asset, time, received, historical, revision, shape.signals, record.values, *keys)

    for model in filter(affects, shape.stored):
        revision = 0
        if earlier and not is_new_to(model) and model in old.stored:
            if model in old.unfinished and model in shape.finished:
                # Its first value is no correction, yet must not overwrite the point that said what was missing.
                sheet.records[late := sheet.free_stamp(stamp)] = b""
                record.stamps = (record.stamps or {}) | {model.name: late}
            else:
                revision = record.revision = earlier.revision + 1
        desk.step.jobs[model].append(job(model, (record.stamps or {}).get(model.name, stamp), revision))

    for model in shape.joined:
        if not changed.isdisjoint(model.wiring.signals):
            stamps, delay = book.holdable(model), model.wiring.sample_delay
            at = bisect_right(stamps, stamp)
            end = min([stamp + model.wiring.sample_hold + 1, *stamps[at : at + 1]])
            if not at or stamps[at - 1] != stamp:
                stamps.insert(at, stamp)
            late_work.outdate(book, model, stamp + delay, end + delay, received)

    for_tags = None
    for model in shape.labelled:
        if affects(model) or not changed.isdisjoint(model.wiring.labels):
            revision = 0
            corrected = not changed.isdisjoint(old.names) or (affects(model) and model in old.meant)
            if earlier and corrected and model in old.labelled and not is_new_to(model):
                revision = record.revision = earlier.revision + 1
            if model.wiring.kind == "tag":
                for_tags = revision
            elif model in shape.meant:
                predicted_at = record.count if model in old.meant and not is_new_to(model) else desk.count
                desk.teach(model, job(model, stamp, revision), predicted_at)
            else:
                desk.teach(model, job(model, stamp, revision), None)
    if for_tags is not None:
        late_work.offer_label(book, stamp, received, historical, for_tags)
