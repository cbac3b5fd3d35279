"""`softsense check`."""

from typing import Annotated

import typer

from softsense.commands.run import ConfigFile
from softsense.errors import SoftsenseError


def check(
    config: ConfigFile,
    listen: Annotated[
        bool, typer.Option("--listen", help="Show live messages and what each becomes.")
    ] = False,
    seconds: Annotated[float, typer.Option(min=0, help="How long to listen.")] = 30,
    topic: Annotated[
        list[str] | None, typer.Option(metavar="FILTER", help="Listen to this as well, such as #.")
    ] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Try no connection.")] = False,
) -> None:
    """Validate a configuration and try its connections."""
    from softsense.agent import checking
    from softsense.agent.setup import Setup

    setup = Setup(config)
    print(f"{config} is valid.", *checking.wiring(setup), sep="\n", flush=True)
    faults = []
    for name, fault in () if offline else checking.connections(setup):
        print(f"{name}: {'FAILED' if fault else 'ok'}", flush=True)
        faults += [fault] if fault else []
    if listen:
        for text in checking.listen(setup, topic or [], seconds):
            print(text, flush=True)
    if faults:
        raise SoftsenseError("\n".join(faults))
