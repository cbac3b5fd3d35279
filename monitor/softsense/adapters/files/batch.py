"""Many files through one plugin: in parallel, and past those that fail."""

import codecs
import csv
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from softsense.adapters.files.destination import destination
from softsense.adapters.files.prediction import Job, Prediction
from softsense.columns import KEYS
from softsense.discovery import create_plugin
from softsense.engine.table import TableRun
from softsense.errors import SoftsenseError

_WORTH_A_PROCESS = 8 * 2**20
"""Bytes of input that take about as long as starting a process."""
_COST_OF_A_FILE = 2**18

Outcome = tuple[bool, list[str]]
"""Whether a file was done, and what to tell the user."""


@dataclass
class Worker:
    plugin: str
    settings: dict[str, Any]
    learn: bool
    summarise: bool

    @cached_property
    def run(self) -> TableRun:
        return TableRun(create_plugin(self.plugin, self.settings), self.learn, self.summarise)

    def attempt(self, job: Job) -> Outcome:
        try:
            return True, Prediction(self.run, job, self.plugin).write()
        except (SoftsenseError, OSError) as error:
            named = str(error).startswith(str(job.path))
            return False, [str(error) if named else f"{job.path}: {error}"]


_worker: Worker


def _start(worker: Worker) -> None:
    global _worker
    _worker = worker


def _attempt(job: Job) -> Outcome:
    return _worker.attempt(job)


def _outcomes(worker: Worker, jobs: list[Job], processes: int | None) -> Iterator[Outcome]:
    if processes is None:
        work = sum(_COST_OF_A_FILE + job.path.stat().st_size for job in jobs if job.path.is_file())
        processes = min(os.cpu_count() or 1, work // _WORTH_A_PROCESS)
    if worker.learn or processes < 2:  # learning depends on the order
        yield from map(worker.attempt, jobs)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    # Numerical libraries have threads, which a fork would lose.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(min(processes, len(jobs)), context, _start, (replace(worker),))
    try:
        yield from pool.map(_attempt, jobs)
    except BrokenProcessPool:
        raise SoftsenseError("A worker process died, perhaps for want of memory; try --jobs 1.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _with_progress(outcomes: Iterable[Outcome], total: int) -> Iterable[Outcome]:
    if not sys.stderr.isatty():
        return outcomes
    from rich.console import Console
    from rich.progress import track

    return track(outcomes, "Files", total, console=Console(stderr=True), transient=True)


def _join(parts: list[Path], path: Path | None) -> None:
    """Stack CSV files whose row keys may differ."""
    headers = []
    for part in parts:
        with part.open(encoding="utf-8", newline="") as text:
            headers.append(next(csv.reader(text)))
    names = list(dict.fromkeys(name for header in headers for name in header))
    names.sort(key=lambda name: ("file", *KEYS, name).index(name))
    with destination(path) as stream:
        writer = csv.DictWriter(codecs.getwriter("utf-8")(stream), names, lineterminator="\n")
        writer.writeheader()
        for part, header in zip(parts, headers, strict=True):
            if header == names:
                with part.open("rb") as rows:
                    rows.readline()
                    shutil.copyfileobj(rows, stream)
            else:
                with part.open(encoding="utf-8", newline="") as text:
                    writer.writerows(csv.DictReader(text))


def predict_many(worker: Worker, jobs: list[Job], processes: int | None) -> tuple[int, list[str]]:
    """How many files failed, and the remarks. Outputs that the jobs share are joined, in their order."""
    with tempfile.TemporaryDirectory(prefix="softsense-") as folder:
        first = jobs[0]
        shared = {"output": first.output} if first.output == jobs[1].output else {}
        shared |= {"zones": first.zones} if first.zones and first.zones == jobs[1].zones else {}
        parts: list[dict[str, Any]] = [
            {kind: Path(folder, f"{n}.{kind}") for kind in shared} for n in range(len(jobs))
        ]
        jobs = [replace(job, one_of_many=bool(shared), **own) for job, own in zip(jobs, parts, strict=True)]
        outcomes = list(_with_progress(_outcomes(worker, jobs, processes), len(jobs)))
        done = [own for own, (succeeded, _) in zip(parts, outcomes, strict=True) if succeeded]
        for kind, path in shared.items() if done else ():
            _join([own[kind] for own in done], path)
    return len(jobs) - len(done), [line for _, lines in outcomes for line in lines]
