"""The `softsense` command."""

import sys
from importlib.metadata import EntryPoint, entry_points
from io import TextIOWrapper

import typer

from softsense.errors import SoftsenseError

_BUILT_IN = ["run", "check", "predict", "train", "evaluate", "replay", "plugins"]
_BUILT_IN += ["alarms", "learning", "rejects", "dashboard"]


def build(wanted: str | None = None) -> typer.Typer:
    """The application, with only the wanted command loaded when there is one of that name."""
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(help="Soft sensors for coal-fired plants and oil fields.")(lambda: None)
    commands = {name: EntryPoint(name, f"softsense.commands.{name}:{name}", "") for name in _BUILT_IN}
    if wanted not in commands:
        commands |= {entry.name: entry for entry in entry_points(group="softsense.commands")}
    for name in [wanted] if wanted in commands else commands:
        command = commands[name].load()
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # Standard error already escapes what the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        build(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="softsense")
    except SoftsenseError as error:
        sys.exit(f"softsense: {error}")
    except OSError as error:
        sys.exit(
            f"softsense: {error.filename}: {error.strerror}." if error.filename else f"softsense: {error}"
        )
