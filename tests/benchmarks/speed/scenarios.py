"""What is measured, and what it is held to."""

from statistics import median

import numpy as np

from benchmarks.speed import backlog, ceilings, interfaces, live, rivals, workloads
from benchmarks.speed.cases import CASES, as_options, settings_of, write_table
from benchmarks.speed.report import Targets, figure, progress, table
from benchmarks.speed.rig import median_run
from softsense.columns import take
from support.data import DATA

CONTENDERS = {
    "softsense": "softsense",
    "node-red": "Node-RED",
    "script": "The usual script",
    "broker": "Mosquitto alone",
    "influxdb": "InfluxDB alone",
}
_OTHER_LOADS = {
    "assets": ("Interleaved assets that have each learnt", workloads.learnt_assets),
    "tags": ("One tag a topic into `boiler_efficiency`", workloads.tag_a_topic),
    "sparkplug": ("Sparkplug B, five metrics a message, into `boiler_efficiency`", workloads.sparkplug),
}
_COLUMNS = ["Messages/s", "Input values/s", "CPU a message, µs", "Peak memory, MB"]
_LINEAR = 1.5
"""Ten times the rows may cost this many times as much a row: caches and noise account for that much."""


def _cells(run):
    return [run.rate, run.value_rate, run.cost, run.megabytes]


class Scenarios:
    def __init__(self, options, folder):
        self.options, self.folder, self.targets = options, folder, Targets()
        self.plain = {}
        """Each contender's median on the plain backlog."""

    def _medians(self, measures):
        """They take turns, so that a slow spell of the machine falls on them all."""
        runs = {name: [] for name in measures}
        for _ in range(self.options.runs):
            for name, measure in measures.items():
                runs[name].append(run := measure())
                progress(f"{name}: {figure(run.seconds)} s, {figure(run.cost)} µs, {run.megabytes:.0f} MB")
        return {name: median_run(each) for name, each in runs.items()}

    def backlog(self):
        options, workload, names = self.options, workloads.one_asset(self.options.messages), dict(CONTENDERS)
        if "node-red" in options.only:
            names["node-red"] += f" {rivals.install_node_red()}"
        measures = {
            "softsense": lambda: backlog.drain(backlog.softsense, workload, options.py_spy),
            "node-red": lambda: backlog.drain(rivals.node_red, workload),
            "script": lambda: backlog.drain(rivals.script, workload),
            "broker": lambda: ceilings.broker_alone(workload),
            "influxdb": lambda: ceilings.influxdb_alone(workload),
        }
        self.plain = found = self._medians({name: measures[name] for name in options.only})
        rows = [[names[name], *_cells(run)] for name, run in found.items()]
        table(f"{options.messages:,} queued messages through `coal_elements`", ["Pipeline", *_COLUMNS], rows)
        judge, ours = self.targets.judge, found.get("softsense")
        if ours:
            judge("Backlog: CPU a message, µs", ours.cost, "at most", 30)
            judge("Backlog: peak memory, MB", ours.megabytes, "under", 250)
        if ours and (rival := found.get("node-red")):
            judge("Backlog: CPU a message, over Node-RED's", ours.cost / rival.cost, "at most", 1 / 3)
            caps = [0.8 * found[name].rate / rival.rate for name in ("broker", "influxdb") if name in found]
            judge("Backlog: messages/s, over Node-RED's", ours.rate / rival.rate, "at least", min([2, *caps]))
            judge("Backlog: peak memory, over Node-RED's", ours.megabytes / rival.megabytes, "at most", 1)

    def other_loads(self, chosen):
        options, judge, found = self.options, self.targets.judge, {}
        for name in chosen:
            load = _OTHER_LOADS[name][1](options.messages)
            found |= self._medians({name: lambda w=load: backlog.drain(backlog.softsense, w, options.py_spy)})
        rows = [[_OTHER_LOADS[name][0], *_cells(run)] for name, run in found.items()]
        table(f"Other backlogs of {options.messages:,} messages", ["softsense with", *_COLUMNS], rows)
        if "assets" in found and (ours := self.plain.get("softsense")):
            judge(
                "Learnt assets: CPU a message, over one asset's",
                found["assets"].cost / ours.cost,
                "at most",
                2,
            )
        for name, title in (("tags", "One tag a topic"), ("sparkplug", "Sparkplug B")):
            if name in found and (rival := self.plain.get("node-red")):
                for unit, rate in (("messages/s", rival.rate), ("input values/s", rival.value_rate)):
                    ratio = found[name].value_rate / rate
                    judge(f"{title}: values/s, over Node-RED's {unit}", ratio, "at least", 2)

    def latency(self):
        runs = [live.latency(self.options.seconds, self.options.py_spy) for _ in range(self.options.runs)]
        rows = [[len(delays), *np.percentile(delays, [50, 99, 100]), 100 * share] for delays, share in runs]
        middle = np.median(rows, axis=0)
        header = ["Alarm changes", "Median, ms", "99th percentile, ms", "Longest, ms", "CPU, % of a core"]
        table(f"From publish to alarm at {live.RATE:,} messages a second", header, [middle])
        self.targets.judge("Publish to alarm: 99th percentile, ms", middle[2], "under", 50)

    def idle(self):
        options = self.options
        runs = [live.idle(options.seconds, self.folder, options.py_spy) for _ in range(options.runs)]
        share, megabytes = map(median, zip(*runs, strict=True))
        header = ["CPU, % of a core", "Memory, MB"]
        table("Idle, with every plugin and the page open", header, [[100 * share, megabytes]])
        self.targets.judge("Idle: CPU, % of a core", 100 * share, "under", 1)
        self.targets.judge("Idle: memory, MB", megabytes, "under", 150)

    def commands(self):
        def measure(*arguments):
            return median_run([interfaces.command(*arguments) for _ in range(self.options.runs)])

        def ten_rows(plugin):
            rows = write_table(self.folder / "ten.csv", CASES[plugin].table(10))
            return measure("predict", plugin, rows, *as_options(settings_of(plugin, self.folder)))

        slowest, run = max(((p, ten_rows(p)) for p in self.options.plugins), key=lambda pair: pair[1].seconds)
        found = [("`softsense --help`", measure("--help"), 0.3)]
        found += [(f"`predict` on ten rows, with the slowest plugin (`{slowest}`)", run, 1)]
        if (coals := DATA / "coal" / "us_coals.csv").exists():
            run = measure(
                "train", "coal_elements", coals, "--group", "county", "-o", self.folder / "coal.json"
            )
            found += [("`train coal_elements us_coals.csv --group county`", run, 20)]
        else:
            progress(f"Training is left out, as there is no {coals}. Set SOFTSENSE_DATA.")
        rows = [[name, run.seconds, run.cpu, run.megabytes] for name, run, _ in found]
        table("Commands", ["Command", "Seconds", "CPU seconds", "Peak memory, MB"], rows)
        for name, run, limit in found:
            self.targets.judge(f"{name}, s", run.seconds, "under", limit)

    def _growth(self, title, interface, unit, scale):
        """Returns each plugin's runs, at one row, a thousand, a tenth of the most, and the most."""
        most, found, growth = self.options.rows, {}, {}
        sizes = (1, min(1000, most // 10), most // 10, most)
        for plugin in self.options.plugins:
            whole = CASES[plugin].table(most)
            runs = {
                n: interface(plugin, take(whole, slice(n)), self.folder, self.options) for n in set(sizes)
            }
            found[plugin] = one, _, tenth, last = [runs[size] for size in sizes]
            # Start-up varies by a tenth, which hides any smaller cost.
            growth[plugin] = last.cpu / (one.cpu + 10 * max(tenth.cpu - one.cpu, one.cpu / 10))
            progress(f"{title}, {plugin}: {figure(last.seconds)} s, {figure(last.cpu)} s of CPU")
        header = ["Plugin", *(f"{size:,}, {unit}" for size in sizes), "CPU a row, µs", "Growth"]
        rows = [
            [f"`{plugin}`", *(run.seconds * scale for run in runs), runs[-1].cost, growth[plugin]]
            + [run.megabytes for run in runs[-2:]]
            for plugin, runs in found.items()
        ]
        table(f"{title}, by rows", header + [f"MB at {size:,}" for size in sizes[-2:]], rows)
        self._judge_worst(f"{title}: growth", growth, "at most", _LINEAR)
        return found

    def _judge_worst(self, what, figures, sense, limit):
        if figures:
            worst = max(figures, key=figures.get)
            self.targets.judge(f"{what}, at worst (`{worst}`)", figures[worst], sense, limit)

    def files(self):
        found = self._growth("CSV to CSV", interfaces.command_line, "s", 1)
        memory = {plugin: runs[-1].megabytes / runs[-2].megabytes for plugin, runs in found.items()}
        seconds = {plugin: runs[-1].seconds for plugin, runs in found.items() if plugin != "flooded_layer"}
        self._judge_worst(f"CSV of {self.options.rows:,} rows, s", seconds, "under", 5)
        self._judge_worst("CSV to CSV: peak memory, over that for a tenth of the rows", memory, "at most", 2)

    def python(self):
        found = self._growth("`softsense.predict`", interfaces.python, "ms", 1000)
        one_row = {plugin: runs[0].seconds * 1000 for plugin, runs in found.items()}
        self._judge_worst("One row through `softsense.predict`, ms", one_row, "under", 1)

    def mqtt(self):
        self._growth("MQTT to InfluxDB (one run)", interfaces.mqtt, "s", 1)
