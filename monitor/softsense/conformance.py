"""`check_plugin`: holds a plugin to the contract, on synthetic rows or on yours."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from softsense.columns import KEYS, SECOND, Columns, answered, concatenate, present, size_of, take, texts
from softsense.contract import Plugin, Rows
from softsense.discovery import create_plugin, instantiate
from softsense.engine.summaries import summary_rows
from softsense.engine.table import TableRun
from softsense.errors import ContractError
from softsense.learning.own_learning import learns_itself
from softsense.packing import pack, unpack

_ROWS = 120
_BATCH_SIZES = (1, 7, 100)


def check_plugin(
    plugin: str | Plugin | type[Plugin], rows: Mapping[str, Any] | None = None, /, **settings: Any
) -> None:
    """Raise `AssertionError`, naming the broken rule, unless the plugin keeps the contract.

    `rows` are columns of typical inputs, with labels if it learns. By default they are drawn at random
    from the inputs' ranges.

    >>> check_plugin("heating_value")
    """
    try:
        if isinstance(plugin, str):
            plugin = create_plugin(plugin, settings)
        elif not isinstance(plugin, Plugin):
            plugin = instantiate(plugin, settings)
        _check(plugin, rows)
    except ContractError as error:
        raise AssertionError(str(error)) from error


def _check(plugin: Plugin, rows: Mapping[str, Any] | None) -> None:
    run = TableRun(plugin)
    _check_declarations(run)
    table = _table(run, rows)
    for column in table.values():
        column.setflags(write=False)
    inputs, quality = run.frame(table)
    usable = inputs.take(answered(quality))
    _require(usable.size, f"no row has usable inputs ({quality[0]}); pass typical rows")
    if run.spec.outputs:
        _check_predict(run, usable)
    _check_batches(plugin, table, learn=False)
    if run.spec.summary_outputs:
        _check_summary(run, table)
    if learns_itself(plugin):
        _check_learning(plugin, table, usable)


def _require(condition: object, rule: str) -> None:
    if not condition:
        raise AssertionError(f"The plugin breaks the contract: {rule}.")


def _same(one: Mapping[str, Any], other: Mapping[str, Any], rule: str) -> None:
    for name in one.keys() | other.keys():
        _require(name in one and name in other, f"{rule} ({name} comes and goes)")
        left, right = np.asarray(one[name]), np.asarray(other[name])
        equal = left.shape == right.shape and (
            np.allclose(left, right, rtol=1e-7, atol=1e-9, equal_nan=True)
            if left.dtype.kind == "f"
            else np.array_equal(left, right)
        )
        _require(equal, f"{rule} ({name} differs)")


def _check_declarations(run: TableRun) -> None:
    spec = run.spec
    _require(spec.inputs and (spec.outputs or spec.summary_outputs), "it must declare inputs and outputs")
    names = [name for output in spec.outputs for name in output.columns]
    for declared in (names, [entry.name for entry in spec.inputs]):
        _require(len(set(declared)) == len(declared), "each name is declared once")
    known = {*names, *(entry.name for entry in spec.inputs), *(out.name for out in spec.summary_outputs)}
    for alarm in spec.alarms:
        _require(
            alarm.signal in known, f"the alarm {alarm.name} watches {alarm.signal}, which it does not have"
        )


def _table(run: TableRun, given: Mapping[str, Any] | None) -> Columns:
    random = np.random.default_rng(0)
    table: Columns = {}
    for name, values in (given or {}).items():
        column = np.array(values)
        table[name] = (
            column if name == "time" else column.astype(object if column.dtype.kind in "OUS" else float)
        )
    for feed in run.model.feeds if given is None else ():
        if (feed.declared.either or not feed.declared.optional) and feed.signal.name not in KEYS:
            low, high = max(feed.valid[0], -1e3), min(feed.valid[1], 1e3)
            low = max(low, 0) if high > 0 else low
            # The lower part of each range, so that shares of one whole do not add up to more than it.
            numbers = low + (high - low) * random.uniform(0.05, 0.3, _ROWS)
            table[feed.signal.name] = texts(_ROWS, "a") if feed.signal.text else numbers
    size = size_of(table)
    table.setdefault("time", (1_700_000_000 + 60 * np.arange(size)) * SECOND)
    table.setdefault("asset", np.array(["one", "two"], dtype=object)[random.integers(0, 2, size)])
    if run.model.wiring.kind == "log":
        table.setdefault("depth", 1000 + 0.125 * np.arange(size))
    return table


def _check_predict(run: TableRun, rows: Rows) -> None:
    plugin = run.model.plugin
    for column in rows.values():
        column.setflags(write=False)
    before = pack(plugin.snapshot()), plugin.model_dump_json()
    try:
        first = run.model.site.predict(rows)
    except ValueError as error:
        _require("read-only" not in str(error), "predict must not write to its inputs")
        raise
    declared = {name for output in run.spec.outputs for name in output.columns}
    stray = {name for name in first if ":" not in name} - declared - {"quality"}
    _require(not stray, f"it returns {', '.join(sorted(stray))} without declaring it")
    for output in run.spec.outputs:
        if output.name in first and output.interval:
            value, low, high = (np.asarray(first[name], dtype=float) for name in output.columns)
            outside = (low > value + 1e-9) | (value > high + 1e-9)
            _require(not outside.any(), f"{output.name} must lie in its interval")
        if output.name in first and output.classes:
            others = set(np.ravel(first[output.name]).tolist()) - {None, *output.classes}
            _require(
                not others, f"{output.name} is {min(map(str, others), default='')}, not among its classes"
            )
    _require(declared & first.keys(), "it returns none of its outputs")
    _same(first, run.model.site.predict(rows), "the same rows must give the same answer")
    _require(before == (pack(plugin.snapshot()), plugin.model_dump_json()), "predict must change no state")
    order = np.random.default_rng(0).permutation(rows.size)
    ordered = {name: column for name, column in first.items() if np.ndim(column)}
    shuffled = run.model.site.predict(rows.take(order))
    _same(
        take(ordered, order), {name: shuffled[name] for name in ordered}, "rows must not affect one another"
    )


def _in_batches(plugin: Plugin, table: Columns, size: int, learn: bool) -> tuple[Columns, Columns]:
    run = TableRun(plugin, learn)
    edges = [*range(0, size_of(table), size), size_of(table)]
    results = concatenate([run.feed(take(table, slice(start, end))) for start, end in pairwise(edges)])
    _require(not run.model.failures, f"it raises on valid rows: {run.model.last_failure}")
    summaries = run.summaries()
    return results, take(summaries, np.argsort(summaries["asset"], kind="stable")) if summaries else {}


def _check_batches(plugin: Plugin, table: Columns, learn: bool) -> None:
    whole = _in_batches(plugin, table, size_of(table), learn)
    for size in _BATCH_SIZES:
        for expected, found in zip(whole, _in_batches(plugin, table, size, learn), strict=True):
            _same(expected, found, f"results must not depend on the batch size ({size})")


def _check_summary(run: TableRun, table: Columns) -> None:
    own = take(table, table["asset"] == table["asset"][0])
    answers, inputs = run.model.evaluate(own, size_of(own))
    rows, half = summary_rows(inputs, answers), size_of(own) // 2
    summary, restored = run.model.plugin.summary(), run.model.plugin.summary()
    summary.add(rows.take(slice(half)))
    restored.restore(unpack(pack(summary.snapshot())))
    summary.pending()
    rest = rows.take(slice(half, None))
    rule = "a restored summary must go on as the first would"
    _same(summary.add(rest), restored.add(rest), rule)
    _same(summary.pending(), restored.pending(), rule)


def _check_learning(plugin: Plugin, table: Columns, rows: Rows) -> None:
    run = TableRun(plugin, learn=True)
    noise = np.random.default_rng(0).uniform(1, 2, size_of(table))
    labels = {out.name: noise for out in run.model.labels if not out.text}
    table = labels | table
    if not any(out.name in table and present(table[out.name]).any() for out in run.model.labels):
        return
    _check_batches(plugin, table, learn=True)
    taught, restored = plugin.model_copy(deep=True), plugin.model_copy(deep=True)
    measured = take(run.model.label_values(table, size_of(table)), answered(run.frame(table)[1]))
    taught.learn(rows, measured)
    restored.restore(unpack(pack(taught.snapshot())))
    _same(taught.predict(rows), restored.predict(rows), "restore must bring back all that learn changed")
