"""The demo: an ordinary agent, on a configuration and a broker of its own."""

import heapq
import logging
import shutil
import subprocess
import sys
import tempfile
import threading
from importlib.resources import files
from operator import itemgetter
from pathlib import Path
from string import Template

import orjson

from softsense.agent.process import run_until_signalled
from softsense.agent.service import Agent
from softsense.agent.setup import Setup
from softsense.errors import SoftsenseError
from softsense_simulators import catalogue, logging_tool, sidelines
from softsense_simulators.broker import free_port, start_broker
from softsense_simulators.narrator import Narrator
from softsense_simulators.publisher import publish

DAY = 60.0
"""Seconds that the plant's day lasts."""
_TRAINED = {
    "flooded_layer": ("layers", "--group", "asset", "--set", f"curves={list(logging_tool.CURVES)}"),
    "prospect": ("prospects",),
}


def run_demo(seconds: float | None, port: int | None, influxdb: str | None) -> None:
    folder = Path(tempfile.mkdtemp(prefix="softsense-demo-"))
    training = _Training(folder)

    def clean_up() -> None:
        training.stop()
        shutil.rmtree(folder, ignore_errors=True)

    try:
        port = port or free_port(8080 if port is None else 0)
        text = Template(files(__package__).joinpath("demo.toml").read_text(encoding="utf-8")).substitute(
            broker_port=start_broker(),
            web_port=port,
            well_settings=", ".join(f"{name} = {value}" for name, value in logging_tool.FLUIDS.items()),
        )
        if influxdb:
            text += f'\n[influxdb]\nurl = {orjson.dumps(influxdb).decode()}\nbucket = "plant"\n'
            logging.getLogger("softsense.agent.outbox").setLevel(logging.WARNING)
        training.config.write_text(text, encoding="utf-8")
        agent = Agent(Setup(training.config))
    except BaseException:
        clean_up()
        raise
    agent.core.listeners.append(Narrator())
    print(
        f"A synthetic plant and well are starting. The page: http://127.0.0.1:{port}  (Ctrl-C stops)",
        flush=True,
    )
    threading.Thread(target=_simulate, args=(agent, seconds), daemon=True).start()
    training.start()
    run_until_signalled(agent, clean_up)


def _simulate(agent: Agent, seconds: float | None) -> None:
    try:
        if agent.intake.listening.wait(30):
            plant = sidelines.with_spot_checks(catalogue.stream("plant", 1, DAY))
            streams = (plant, catalogue.stream("well", 1, DAY), sidelines.field(1))
            messages = heapq.merge(*streams, key=itemgetter(0))
            publish(agent.intake.settings, messages, seconds, lambda: agent.stopping)
    except SoftsenseError as error:
        print(error, file=sys.stderr)
    finally:
        agent.stopping = True


class _Training(threading.Thread):
    """Trains the plugins that ship with no model, as a user would, and adds them to the running agent."""

    def __init__(self, folder: Path) -> None:
        super().__init__(daemon=True)
        self.config = folder / "softsense.toml"
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def run(self) -> None:
        for plugin, (table, *options) in _TRAINED.items():
            made = self._softsense("simulate", table, "-o", f"{table}.csv")
            if made and self._softsense("train", plugin, f"{table}.csv", "-o", f"{plugin}.json", *options):
                with self.config.open("a", encoding="utf-8") as config:
                    config.write(
                        f'\n[[model]]\nplugin = "{plugin}"\nsettings = {{ model = "{plugin}.json" }}\n'
                    )

    def _softsense(self, *arguments: str) -> bool:
        if self._stopped:
            return False
        self._process = subprocess.Popen(
            [sys.executable, "-m", "softsense", *arguments],
            cwd=self.config.parent,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        said = self._process.communicate()[1].decode(errors="replace")
        if self._process.returncode and not self._stopped:
            print(said, file=sys.stderr)
        return not (self._process.returncode or self._stopped)

    def stop(self) -> None:
        self._stopped = True
        if self._process:
            self._process.kill()
            self._process.wait()
