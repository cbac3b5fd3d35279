"""`softsense replay`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from softsense.adapters.files.options import ReadOptions
from softsense.commands.options import reads_files, tell
from softsense.commands.run import ConfigFile
from softsense.errors import SoftsenseError


@reads_files
def replay(
    config: ConfigFile,
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="CSV, Excel, JSON Lines or LAS.")],
    read: ReadOptions,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Of times without an offset; by default the sources'.")
    ] = None,
) -> None:
    """Backfill history through the configured models, alarming no one."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from softsense.agent.backfill import Backfill
    from softsense.agent.control import control
    from softsense.agent.setup import Setup
    from softsense.times import time_zone

    setup = Setup(config)
    zones = {source.timezone for source in setup.config.source if "timezone" in source.model_fields_set}
    if timezone is None and len(zones) > 1:
        raise SoftsenseError(f"The sources are in {' and '.join(sorted(zones))}. Give the files' --timezone.")
    zone = time_zone(timezone or next(iter(zones), "UTC"))
    backfill = Backfill(setup, list(dict.fromkeys(files)), replace(read, zone=zone))
    console = Console(stderr=True)
    columns = (
        TextColumn("Replaying"),
        BarColumn(),
        TextColumn("{task.completed:,} rows"),
        TimeElapsedColumn(),
    )
    with (
        control(setup) as agent,
        Progress(*columns, console=console, disable=not console.is_terminal) as progress,
    ):
        task, rows = progress.add_task("", total=None), 0
        for rows in backfill.run(agent):
            progress.update(task, completed=rows)
        left = agent.finish()
        remarks = backfill.remarks(agent.store)
    again = f", of which {backfill.skipped:,} had been before" if backfill.skipped else ""
    tell([*remarks, f"{rows:,} rows were replayed{again}."])
    if left:
        raise SoftsenseError(left)
