"""`softsense predict`: files through a plugin."""

import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from softsense.adapters.files.options import ReadOptions
from softsense.commands.options import ModelFile, PluginName, Settings, parse_settings, reads_files, tell
from softsense.errors import SoftsenseError
from softsense.tuning import reuse_freed_memory, use_one_numeric_thread

if TYPE_CHECKING:
    from softsense.adapters.files.prediction import Job

_NAME = "{name}"
_NOT_WRITTEN = (".xlsx", ".xls", ".xlsm", ".ods", ".json", ".jsonl", ".parquet", ".html")


@reads_files
def predict(
    plugin: PluginName,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="CSV, Excel, JSON Lines or LAS; - is standard input."),
    ],
    read: ReadOptions,
    out: Annotated[
        str | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="A CSV or .las file, or a folder. {name} is the input's."
        ),
    ] = None,
    settings: Settings = None,
    model: ModelFile = None,
    learn: Annotated[
        bool, typer.Option("--learn", help="Learn from each row's measured values after predicting it.")
    ] = False,
    zones_to: Annotated[
        str | None, typer.Option("--zones", metavar="FILE", help="Also write the zones, as CSV.")
    ] = None,
    report_to: Annotated[
        str | None, typer.Option("--report", metavar="FILE.html", help="Also draw the results.")
    ] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy a column to the output. Repeatable.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Say which column feeds which signal.")] = False,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Files at a time; by default up to one a core.")
    ] = None,
) -> None:
    """Predict from files: one row for each row, or for each layer."""
    use_one_numeric_thread()
    reuse_freed_memory()
    from softsense.adapters.files.batch import Worker, predict_many
    from softsense.adapters.files.prediction import Job, Prediction

    worker = Worker(plugin, parse_settings(settings, model), learn, summarise=bool(zones_to or report_to))
    if not worker.run.spec.summary_outputs and zones_to:
        raise SoftsenseError(f"{plugin} has no zones; leave out --zones.")
    output, zones, report = map(_template, (out, zones_to, report_to), (".csv", "-zones.csv", ".html"))
    kept = tuple(dict.fromkeys(keep or ()))
    work = [
        Job(path, read, _named(output, path), _named(zones, path), _named(report, path), kept, explain)
        for path in dict.fromkeys(files)
    ]
    _check_destinations(work, model, [path for path in (output, zones) if path and _NAME not in str(path)])
    try:
        if len(work) == 1:
            failed, remarks = 0, Prediction(worker.run, work[0], plugin).write()
        else:
            failed, remarks = predict_many(worker, work, jobs)
    except BrokenPipeError:
        # The reader has had enough, as `head` does. Without this, Python's last flush would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return
    tell(remarks)
    if failed:
        raise SoftsenseError(f"{failed} of {len(work)} files failed, for the reasons above.")


def _template(written: str | None, ending: str) -> Path | None:
    """A folder takes a file for each input. A final slash, which `Path` would drop, asks for one."""
    if written is None:
        return None
    path = Path(written)
    if written.endswith(("/", os.sep)) and not path.is_dir():
        if path.exists() or _NAME in written:
            raise SoftsenseError(f"{path} cannot be made a folder; choose another name.")
        path.mkdir(parents=True)
    return path / f"{_NAME}{ending}" if path.is_dir() else path


def _named(template: Path | None, path: Path) -> Path | None:
    return None if template is None else Path(str(template).replace(_NAME, path.stem))


def _check_destinations(work: "list[Job]", model: Path | None, joined: list[Path]) -> None:
    """Refuse, before any work, what would overwrite an input or another result."""
    tables = [path for job in work for path in (job.output, job.zones) if path]
    for path in tables:
        if path.suffix.lower() in _NOT_WRITTEN:
            raise SoftsenseError(f"{path}: Results are written as CSV or LAS; name it .csv or .las.")
    joined = [path for path in joined if path.suffix.lower() != ".las"]
    own = [path for path in (*tables, *(job.report for job in work)) if path and path not in joined]
    inputs = {path.resolve() for path in (model, *(job.path for job in work)) if path and str(path) != "-"}
    for path, count in Counter(path.resolve() for path in own + joined if str(path) != "-").items():
        if path in inputs:
            raise SoftsenseError(f"{path} is an input and would be overwritten; choose another name.")
        if count > 1:
            raise SoftsenseError(
                f"{path} would be written {count} times. Give each result its own name: {_NAME} in it stands "
                "for the input's."
            )
        if not path.parent.is_dir():
            raise SoftsenseError(f"{path}: There is no folder {path.parent}; create it first.")
