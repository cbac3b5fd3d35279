"""`softsense alarms`."""

from typing import Annotated, Literal

import typer

from softsense.commands.run import ConfigFile
from softsense.errors import SoftsenseError


def alarms(
    config: ConfigFile,
    action: Annotated[Literal["list", "acknowledge", "ack", "shelve", "unshelve"], typer.Argument()] = "list",
    asset: Annotated[str | None, typer.Argument(show_default=False)] = None,
    alarm: Annotated[str | None, typer.Argument(show_default=False)] = None,
    duration: Annotated[
        str, typer.Option("--for", metavar="TIME", help="How long to shelve it: 30m, 8h, 2d.")
    ] = "8h",
    who: Annotated[str | None, typer.Option(metavar="NAME", help="By default your login name.")] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Why, for the record.")] = "",
    as_json: Annotated[bool, typer.Option("--json", help="List as JSON.")] = False,
) -> None:
    """List, acknowledge and shelve alarms."""
    import getpass
    import json
    import time

    from softsense.adapters.store.journal import Command
    from softsense.agent.control import control, existing_store
    from softsense.agent.recovery import recover
    from softsense.agent.setup import Setup
    from softsense.commands.listing import print_table
    from softsense.durations import seconds
    from softsense.times import format_time

    def stamp(nanoseconds: int | None) -> str:
        return format_time(nanoseconds // 10**9 * 10**9) if nanoseconds else ""

    setup = Setup(config)
    store = existing_store(setup)
    if action == "list":
        standing = recover(setup, store, with_ledger=False).alarms.standing()
        standing = [found for found in standing if asset in (None, found["asset"])]
        if as_json:
            print(json.dumps(standing, indent=1))
            return
        keys = ("asset", "alarm", "priority", "state", "who")
        rows = [
            [*map(found.get, keys), stamp(found["since"]), stamp(found["shelved_until"]), found["reason"]]
            for found in standing
        ]
        print_table((*keys, "since", "shelved until", "reason"), rows, "No alarm is standing.")
        return
    if asset is None or alarm is None:
        raise SoftsenseError(f"Name the alarm: softsense alarms {config} {action} ASSET ALARM")
    if duration.strip().replace(".", "", 1).isdigit():
        raise SoftsenseError(f"--for needs a unit: write {duration}m, {duration}h or {duration}d.")
    try:
        length = float(str(seconds(duration)))
    except ValueError as error:
        raise SoftsenseError(f"--for: {error}.") from None
    verb = "acknowledge" if action == "ack" else action
    with control(setup) as agent:
        asked = time.time_ns()
        agent.command(Command(verb, asset, alarm, who or getpass.getuser(), length, note))
    until = f" until {stamp(asked + round(length * 1e9))}" if action == "shelve" else ""
    print(f"{asset}: {alarm} is {verb}d{until}.")
