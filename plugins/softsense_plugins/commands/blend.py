"""`softsense blend`: what a mix of coals would be like."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from softsense.adapters.files.options import ReadOptions
from softsense.commands.options import parse_settings, reads_files, tell
from softsense.errors import SoftsenseError


@reads_files
def blend(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="One row a coal: its name and analyses.")],
    read: ReadOptions,
    shares: Annotated[
        list[str] | None,
        typer.Option(
            "--share", metavar="COAL=PARTS", help="By mass, in place of the column share. Repeatable."
        ),
    ] = None,
    limits: Annotated[
        list[str] | None,
        typer.Option(
            "--limit", metavar="LIMIT", help="Find the cheapest blend with, say, 'sulfur<=1'. Repeatable."
        ),
    ] = None,
    per_heat: Annotated[
        bool, typer.Option("--per-heat", help="The cheapest for a GJ of net heat, and not for a tonne.")
    ] = False,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PLUGIN.KEY=VALUE", help="A setting of one of the coal plugins."),
    ] = None,
) -> None:
    """Analyse a blend of coals, or find the cheapest within limits. Writes CSV."""
    from softsense.adapters.files.table import Table
    from softsense.adapters.files.write_csv import write_csv
    from softsense_plugins.blending.stock import Models, Stock

    if shares and (limits or per_heat):
        raise SoftsenseError("--limit and --per-heat choose the shares, so leave out --share.")
    models = Models(parse_settings(settings))
    table = Table(file, models.signals, read)
    if missing := models.runs["coal_elements"].missing(table.sources):
        raise table.lacks(missing)
    columns = table.read()
    tell(table.remarks())
    if table.fault_count:
        raise SoftsenseError("A blend needs every row; mend those above.")
    stock = Stock(columns, models)
    if limits or per_heat:
        from softsense_plugins.blending.cheapest import Limit, cheapest

        chosen = cheapest(stock, [Limit.parse(limit) for limit in limits or ()], per_heat)
    else:
        chosen = stock.shares(shares or ())
    write_csv(sys.stdout.buffer, [stock.report(chosen)])
