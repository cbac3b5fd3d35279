"""The work that a new, changed or re-dated sample or depth calls for."""

from bisect import bisect_right

from softsense.engine import late_work
from softsense.engine.book import Book
from softsense.engine.jobs import Job
from softsense.engine.model import Model
from softsense.engine.routes import Shape
from softsense.engine.sheet import Record, Sheet, decode, encode, filled
from softsense.records import Reading


def answer(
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
        revision, again = 0, False
        if earlier and not is_new_to(model) and model in old.stored:
            again, complete = True, model.wiring.complete
            never_had_one = not complete(filled(old.signals, earlier.values)) and model.name not in (
                record.stamps or {}
            )
            if never_had_one and complete(filled(shape.signals, record.values)):
                # A first value is no correction, yet must not overwrite the point that said what was missing.
                sheet.records[late := sheet.free_stamp(stamp)] = b""
                record.stamps = (record.stamps or {}) | {model.name: late}
            else:
                revision = record.revision = earlier.revision + 1
                if not never_had_one and not complete(filled(shape.signals, record.values)):
                    record.stamps = {model.name: stamp} | (record.stamps or {})
        queued = job(model, (record.stamps or {}).get(model.name, stamp), revision)
        queued.again = again
        desk.step.jobs[model].append(queued)

    for model in shape.joined:
        if not changed.isdisjoint(model.wiring.signals):
            _hold(book, model, stamp, book.can_hold(model, record), received)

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
                desk.teach(model, job(model, stamp, revision), predicted_at, record.first_stamp or stamp)
            else:
                desk.teach(model, job(model, stamp, revision), None, stamp)
    if for_tags is not None:
        late_work.offer_label(book, stamp, received, historical, for_tags)


def move(book: Book, name: str, stamp: int, time: int, reading: Reading) -> int:
    """Put a sample whose date was mistyped at its right time. Returns its new stamp."""
    sheet, record = book.samples, decode(book.samples.records[stamp])
    shape = book.routes.shape("sample", book.desk.shapes[record.shape])
    for model in shape.joined:
        _hold(book, model, stamp, False, reading.received)
    moved = sheet.names[name] = sheet.free_stamp(time) if time in sheet.records else time
    record.first_stamp, record.stamps, record.revision = (
        record.first_stamp or stamp,
        None,
        record.revision + 1,
    )
    sheet.records[stamp], sheet.records[moved] = b"", encode(record)
    for model in shape.joined:
        _hold(book, model, moved, book.can_hold(model, record), reading.received)
    for model in shape.stored:
        job = Job(
            book.asset,
            moved,
            reading.received,
            reading.historical,
            record.revision,
            shape.signals,
            record.values,
        )
        job.sample, job.held = record.sample, book.held(model, moved)
        book.desk.step.jobs[model].append(job)
    return moved


def _hold(book: Book, model: Model, stamp: int, holds: bool, received: int) -> None:
    """Enter an analysis among those that the model joins, or take it out, and outdate its period."""
    stamps, delay = book.holdable(model), model.wiring.sample_delay
    at = bisect_right(stamps, stamp)
    end = min([stamp + model.wiring.sample_hold + 1, *stamps[at : at + 1]])
    held = bool(at) and stamps[at - 1] == stamp
    if holds and not held:
        stamps.insert(at, stamp)
    elif held and not holds:
        del stamps[at - 1]
    if holds or held:
        late_work.outdate(book, model, stamp + delay, end + delay, received)
