"""A plugin's rows through the command line, through Python and over MQTT."""

import json
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import softsense
from benchmarks.speed import backlog
from benchmarks.speed.cases import as_options, configuration, settings_of, write_table
from benchmarks.speed.rig import Run, fresh_rig, median_run
from benchmarks.speed.workloads import Workload, as_messages
from softsense.columns import answered, size_of
from support.agent import publish
from support.command import SOFTSENSE
from support.servers import get, wait_for


def command(*arguments, rows=1):
    meter = [sys.executable, "-S", Path(__file__).with_name("meter.py"), *SOFTSENSE, *arguments]
    done = subprocess.run(meter, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return Run(rows, rows, *json.loads(done.stdout))


def _answers(plugin, table, folder):
    """How many results there must be. Refusing rows would be a cheap way to be fast."""
    quality = softsense.predict(plugin, table, **settings_of(plugin, folder)).get("quality", ())
    if len(quality) >= 100 and not answered(quality).mean() > 0.5:
        sys.exit(f"{plugin} refuses most of its rows: {set(quality)}")
    return len(quality)


def command_line(plugin, table, folder, options):
    given, made = write_table(folder / "rows.csv", table), folder / "results.csv"
    arguments = ("predict", plugin, given, "-o", made, *as_options(settings_of(plugin, folder)))
    run = median_run([command(*arguments, rows=size_of(table)) for _ in range(options.runs)])
    with made.open("rb") as results:
        if (count := sum(1 for _ in results) - 1) != (wanted := _answers(plugin, table, folder)):
            sys.exit(f"softsense predict {plugin} wrote {count:,} rows for {wanted:,}.")
    return run


def python(plugin, table, folder, options):
    """Once the plugin is built. The memory is what a call allocates, with its result."""
    settings, rows = settings_of(plugin, folder), size_of(table)
    _answers(plugin, table, folder)
    tracemalloc.start()
    softsense.predict(plugin, table, **settings)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    runs = []
    for _ in range(options.runs * (100 if rows == 1 else 10 if rows <= 1000 else 1)):
        started, cpu = time.perf_counter(), time.process_time()
        softsense.predict(plugin, table, **settings)
        runs.append(Run(rows, rows, time.perf_counter() - started, time.process_time() - cpu, megabytes))
    return median_run(runs)


def mqtt(plugin, table, folder, options):
    """One message a row, as a backlog. One run, since a million messages take long."""
    messages = as_messages(table, "field/{}/rows")
    count = _answers(plugin, table, folder)
    if plugin == "flooded_layer":  # A live log's last layer is still open, so a short one makes no point.
        count = max(count - len(set(table["asset"])), 0)
    workload = Workload(messages, len(messages), plugin, {})
    with fresh_rig() as rig:
        rig.open_session(["field/+/rows"])
        publish(rig.broker, messages)
        agent = rig.agent(configuration([plugin], folder))

        def wait(read):
            if count:
                return rig.wait_for_points(plugin, count, read)
            agent.wait_for_log("Listening at")
            wait_for(lambda: json.loads(get(f"{agent.url}/health"))["figures"]["messages"] >= len(messages))
            return read()

        return backlog.timed(lambda: agent.start(wait=False).process, workload, wait, options.py_spy)
