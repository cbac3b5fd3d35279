"""`softsense run`."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[
    Path, typer.Argument(metavar="CONFIG", help="The configuration file.", show_default=False)
]


def run(config: ConfigFile) -> None:
    """Run the agent."""
    from softsense.agent.process import prepare_process, run_until_signalled

    prepare_process()

    from softsense.agent.service import Agent
    from softsense.agent.setup import Setup

    run_until_signalled(Agent(Setup(config)))
