"""`softsense learning`."""

from typing import Annotated, Literal

import typer

from softsense.commands.run import ConfigFile
from softsense.errors import SoftsenseError

_DONE = {"freeze": "is frozen", "unfreeze": "is learning again", "reset": "has forgotten what it learnt"}


def learning(
    config: ConfigFile,
    action: Annotated[Literal["list", "export", "freeze", "unfreeze", "reset"], typer.Argument()] = "list",
    asset: Annotated[str | None, typer.Argument(show_default=False)] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="Only this model.")] = None,
) -> None:
    """List, export, freeze or reset what assets have learnt."""
    import orjson

    from softsense.adapters.store.journal import Command
    from softsense.agent.control import control, existing_store
    from softsense.agent.recovery import recover
    from softsense.agent.setup import Setup
    from softsense.commands.listing import print_table

    setup = Setup(config)
    store = existing_store(setup)
    crews = recover(setup, store, with_ledger=False).crews
    models = [m for m in (crews.of(asset) if asset else crews.models) if m.labels and model in (None, m.name)]
    if not models:
        raise SoftsenseError(
            f"No model{f' named {model!r}' if model else ''} learns for {asset or 'any asset'}."
        )
    taught = [(m, name) for m in models for name in m.site.assets if asset in (None, name)]
    if action in ("list", "export"):
        learnt = [{"model": m.name, "asset": name, **m.site.export(name)} for m, name in taught]
        if action == "export":
            print(orjson.dumps(learnt, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY).decode())
            return
        figures = ("labels", "mae", "shipped_mae", "coverage", "answering")
        rows = [
            (
                each["asset"],
                each["model"],
                output,
                *map(health.get, figures),
                "frozen" if each["frozen"] else "",
            )
            for each in learnt
            for output, health in each["outputs"].items()
        ]
        print_table(("asset", "model", "output", *figures, ""), rows, "Nothing has been learnt yet.")
        return
    if asset is None:
        raise SoftsenseError(f"Name the asset: softsense learning {config} {action} ASSET")
    if action != "freeze" and not taught:
        raise SoftsenseError(
            f"{asset!r} has learnt nothing. `softsense learning {config}` lists those that have."
        )
    with control(setup) as agent:
        for each in models if action == "freeze" else [m for m, _ in taught]:
            agent.command(Command(action, asset, each.name))
            print(f"{asset}: {each.name} {_DONE[action]}.")
