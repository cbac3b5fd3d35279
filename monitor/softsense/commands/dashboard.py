"""`softsense dashboard`."""

from pathlib import Path
from typing import Annotated

import typer

from softsense.commands.run import ConfigFile


def dashboard(
    config: ConfigFile,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="In place of standard output.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this model; repeat it for more.")
    ] = None,
    title: Annotated[str, typer.Option(help="By default the client_id and any models chosen.")] = "",
    datasource: Annotated[
        str,
        typer.Option(metavar="UID", help="Grafana's InfluxQL data source; by default the provisioned one."),
    ] = "",
) -> None:
    """Write a Grafana dashboard for the configured models."""
    from softsense.adapters.files.destination import destination
    from softsense.agent.setup import Setup
    from softsense.grafana.board import as_json
    from softsense.grafana.configured import configured_board

    document = configured_board(Setup(config), model or (), title, datasource)
    with destination(output) as stream:
        stream.write(as_json(document))
