import sqlite3

import numpy as np
import pytest

from softsense.adapters.store import state
from softsense.adapters.store.journal import WINDOW, Entry, Journal
from softsense.adapters.store.state import Commit, Store
from softsense.columns import texts
from softsense.errors import SoftsenseError
from softsense.records import Message, Reject, Result


def result(name, rows):
    return Result(name, {"asset": texts(rows, "a"), "time": np.arange(rows), "x": np.zeros(rows)})


def test_history_is_bounded_but_spares_rare_and_undelivered_results(tmp_path):
    store = Store(tmp_path)
    for block in [result("rare", 1)] + [result("fast", 1000)] * 100:
        store.commit(Commit(results=[block]))
    store.trim(history=100_000, delivered=91)
    kept = [block[0] for block in store.results_after(0, 10**9)]
    assert kept == [1, *range(87, 102)]


def test_rejects_are_bounded_and_the_newest_stay(tmp_path, monkeypatch):
    monkeypatch.setattr(state, "MAX_REJECTS", 5)
    store = Store(tmp_path)
    for number in range(20):
        store.commit(Commit(rejects=[Reject(Message("t", b"{", number), "junk")]))
    store.trim(0, 0)
    assert [reject.message.received for _, reject in store.rejects()] == [19, 18, 17, 16, 15]


def test_the_journal_keeps_what_is_unprocessed_or_may_be_redelivered(tmp_path):
    journal = Journal(tmp_path)
    for _ in range(20):
        journal.append(Entry(0, [Message("t", b"1", 0)] * 1024, list(range(1, 1025))))
    journal.trim(15)
    assert [number for number, _ in journal.after(0, 10**9)] == list(range(16 - WINDOW // 1024, 21))


def test_a_later_format_is_refused_untouched(tmp_path):
    Store(tmp_path).database.close()
    sqlite3.connect(tmp_path / "state.db").executescript("PRAGMA user_version = 99").connection.close()
    with pytest.raises(SoftsenseError, match="later softsense"):
        Store(tmp_path, repair=True)
