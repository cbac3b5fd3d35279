import argparse

from benchmarks.speed import backlog, workloads

parser = argparse.ArgumentParser()
parser.add_argument("scenarios", nargs="*")
parser.add_argument("--only")
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--messages", type=int, default=200_000)
parser.add_argument("--py-spy", default="")
o = parser.parse_args()
kinds = {
    "backlog": workloads.one_asset,
    "assets": workloads.learnt_assets,
    "tags": workloads.tag_a_topic,
    "sparkplug": workloads.sparkplug,
}
for name in o.scenarios:
    workload = kinds[name](o.messages)
    for _ in range(o.runs):
        run = backlog.drain(backlog.softsense, workload, o.py_spy)
        print(name, f"{run.cost:.1f} us/message, {run.rate:,.0f}/s", run)
