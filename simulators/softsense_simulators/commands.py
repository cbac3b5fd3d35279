"""`softsense simulate` and `softsense demo`."""

from pathlib import Path
from typing import Annotated

import typer

from softsense.adapters.files.options import ReadOptions
from softsense.commands.options import reads_files, tell
from softsense.errors import SoftsenseError


@reads_files
def simulate(
    what: Annotated[
        str,
        typer.Argument(
            metavar="WHAT",
            help="A stream (laboratory, plant, well), a table to write (cores, layers, prospects) or a file.",
        ),
    ],
    read: ReadOptions,
    url: Annotated[str, typer.Option(help="The broker.")] = "mqtt://127.0.0.1:1883",
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the broker and its login from a configuration.")
    ] = None,
    topic: Annotated[
        str | None, typer.Option(help="For a file; it may hold {asset}, and {signal} for one tag a topic.")
    ] = None,
    rate: Annotated[
        float | None, typer.Option(min=0.001, help="Rows of a file a second; by default all at once.")
    ] = None,
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    day: Annotated[float, typer.Option(min=10, help="Seconds that the plant's day lasts.")] = 600,
    seed: Annotated[int, typer.Option(min=0)] = 1,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="FILE", help="Where a table goes.")
    ] = None,
) -> None:
    """Publish synthetic or recorded data, or write a synthetic table."""
    from pydantic import ValidationError

    from softsense.config import MqttSettings, load_config
    from softsense_simulators import catalogue
    from softsense_simulators.publisher import publish
    from softsense_simulators.recording import Recording

    if what in catalogue.TABLES:
        from softsense.adapters.files.destination import destination
        from softsense.adapters.files.write_csv import write_csv

        with destination(output) as stream:
            write_csv(stream, [catalogue.TABLES[what](seed)])
        return
    if output:
        raise SoftsenseError(
            f"-o writes one of the tables {', '.join(catalogue.TABLES)}; {what} is published."
        )
    try:
        settings = load_config(config).mqtt if config else MqttSettings(url=url)
    except ValidationError:
        raise SoftsenseError("Write --url like mqtt://HOST:PORT. For a login, use --config.") from None
    if what in catalogue.STREAMS:
        count = publish(settings, catalogue.stream(what, seed, day, read.asset), seconds)
    elif Path(what).exists():
        recording = Recording(Path(what), read, topic)
        count = publish(settings, recording.messages(rate), seconds)
        tell(recording.table.remarks())
    else:
        names = ", ".join([*catalogue.STREAMS, *catalogue.TABLES])
        raise SoftsenseError(f"{what} is neither a file nor one of {names}.")
    tell([f"{count:,} messages were published."])


def demo(
    seconds: Annotated[float | None, typer.Option(min=0, help="Stop after this long.")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="The page's port; 8080, or any if that is taken.")
    ] = None,
    influxdb: Annotated[
        str | None, typer.Option(metavar="URL", help="Also write to the database `plant` of this server.")
    ] = None,
) -> None:
    """Run a broker, a synthetic plant and well, the agent and its page."""
    import logging

    from softsense.agent.process import prepare_process

    prepare_process(logging.ERROR)

    from softsense_simulators.demo import run_demo

    run_demo(seconds, port, influxdb)
