"""`softsense rejects`."""

from typing import Annotated, Literal

import typer

from softsense.commands.run import ConfigFile


def rejects(
    config: ConfigFile,
    action: Annotated[Literal["list", "rerun", "clear"], typer.Argument()] = "list",
    source: Annotated[str | None, typer.Option(metavar="NAME", help="Only those of this source.")] = None,
    last: Annotated[int, typer.Option(min=1, metavar="N", help="How many to list.")] = 20,
) -> None:
    """List what could not be used, or run it again once mended."""
    from softsense.agent.control import existing_store
    from softsense.agent.rerun import rerun
    from softsense.agent.setup import Setup
    from softsense.commands.listing import print_table
    from softsense.times import format_time

    setup = Setup(config)
    store = existing_store(setup)
    if action == "list":
        rows = [
            (
                format_time(m.received // 10**9 * 10**9),
                m.topic,
                f"{r.reason}  {m.payload[:120].decode(errors='replace')}",
            )
            for _, r in reversed(store.rejects(last, source))
            for m in [r.message]
        ]
        print_table(("received", "topic", "reason and payload"), rows, "Nothing was rejected.")
        return
    kept = store.rejects(source=source)[::-1]
    done = rerun(setup, kept) if action == "rerun" else [number for number, _ in kept]
    store.forget_rejects(done)
    print(f"{len(done):,} of {len(kept):,} rejects were {'taken now' if action == 'rerun' else 'cleared'}.")
