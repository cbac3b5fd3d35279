"""`softsense plugins`."""

from typing import Annotated

import typer


def plugins(
    name: Annotated[str | None, typer.Argument(metavar="[PLUGIN]", help="Describe this one in full.")] = None,
    signals: Annotated[bool, typer.Option("--signals", help="List the glossary instead.")] = False,
) -> None:
    """List the plugins, or describe one."""
    from softsense import describing

    if signals:
        describing.print_glossary()
    elif name:
        describing.print_plugin(name)
    else:
        describing.print_plugins()
