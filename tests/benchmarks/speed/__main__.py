"""Measures softsense on real servers, and prints the Markdown tables of docs/figures.md. Linux only."""

import argparse
import ast
import os
import platform
import re
import signal
import tempfile
from pathlib import Path

from benchmarks.speed.cases import CASES
from benchmarks.speed.scenarios import CONTENDERS, Scenarios

_SCENARIOS = {
    "backlog": "queued coal analyses, beside Node-RED, the usual script and the servers alone",
    "assets": "the same for 1,000 interleaved assets that have each learnt",
    "tags": "one tag a topic into boiler_efficiency",
    "sparkplug": "Sparkplug B into boiler_efficiency",
    "latency": "from publish to alarm, at a steady rate",
    "idle": "CPU and memory at rest, with every plugin and the page open",
    "commands": "--help, predict on ten rows, and train",
    "files": "every plugin through `softsense predict`, up to --rows",
    "python": "every plugin through softsense.predict, up to --rows",
    "mqtt": "every plugin over MQTT, up to --rows; long, so it runs only when named",
}
_LOADS = ("assets", "tags", "sparkplug")
_FULL = {"runs": 3, "messages": 200_000, "rows": 1_000_000, "seconds": 15}
_QUICK = {"runs": 1, "messages": 10_000, "rows": 20_000, "seconds": 3}


def _epilogue():
    lines = ["scenarios:", *(f"  {name:11}{about}" for name, about in _SCENARIOS.items())]
    lines += ["", "scripts for single parts, in tests/benchmarks:"]
    for script in sorted(Path(__file__).parents[1].glob("*.py")):
        about = ast.get_docstring(ast.parse(script.read_text())) or ""
        lines.append(f"  {script.name:22}{about.partition(chr(10))[0]}")
    return "\n".join(lines)


def _options(contenders, plugins):
    parser = argparse.ArgumentParser(
        "tests/benchmarks/run",
        description=__doc__,
        epilog=_epilogue(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("scenarios", nargs="*", metavar="SCENARIO", help="by default all but mqtt")
    add("--only", nargs="+", choices=contenders, default=contenders, help="the backlog's contenders")
    add("--plugins", nargs="+", choices=plugins, default=plugins, metavar="PLUGIN")
    add("--quick", action="store_true", help="one small run of each, for trying; its verdicts mean little")
    add("--runs", type=int, help="to take the median of")
    add("--messages", type=int, help="in a backlog")
    add("--rows", type=int, help="in the largest table")
    add("--seconds", type=float, help="of steady load, and of rest")
    add("--py-spy", metavar="ARGUMENTS", help='attach py-spy to the agent: "record --gil -o agent.svg"')
    parser.set_defaults(**_QUICK if parser.parse_args().quick else _FULL)
    options = parser.parse_args()
    if unknown := set(options.scenarios) - _SCENARIOS.keys():
        parser.error(f"there is no scenario {min(unknown)}; choose from {', '.join(_SCENARIOS)}")
    if options.runs < 1 or options.seconds <= 0 or min(options.messages, options.rows) < 100:
        parser.error("give at least one run, some seconds, and 100 messages and rows")
    options.scenarios = options.scenarios or [name for name in _SCENARIOS if name != "mqtt"]
    return options


def main():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    options = _options(list(CONTENDERS), list(CASES))
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(
        f"Medians of {options.runs}, on {len(os.sched_getaffinity(0))} cores of "
        f"{processor[1] if processor else platform.machine()}, with Python {platform.python_version()}.\n"
    )
    with tempfile.TemporaryDirectory(prefix="softsense-benchmark-") as folder:
        scenarios = Scenarios(options, Path(folder))
        loads = [name for name in _LOADS if name in options.scenarios]
        for name in filter(options.scenarios.__contains__, _SCENARIOS):
            if name not in loads:
                getattr(scenarios, name)()
            elif name == loads[0]:
                scenarios.other_loads(loads)
        scenarios.targets.show()


main()
