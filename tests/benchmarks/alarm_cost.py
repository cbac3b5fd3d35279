"""CPU a row that the alarm board takes, state included, beside that of only numbering the rows' assets.

Synthetic rows of 1,000 interleaved assets, in batches of 2,000: python tests/benchmarks/alarm_cost.py
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from softsense.columns import factorise
from support.alarms import board, rows

ASSETS = np.array([f"unit {number}" for number in range(1000)] * 2, dtype=object)
CASES = {
    "quiet": ("boiler", "efficiency", 93, 0.1),
    "all in alarm": ("boiler", "efficiency", 85, 0.1),
    "all hovering": ("boiler", "efficiency", 90, 0.1),
    "all hovering, logs": ("well", "water_cut", 0.8, 0.01),
}


def microseconds(work, batches):
    start = process_time()
    for batch in batches:
        work(batch)
    return (process_time() - start) / len(batches) / len(ASSETS) * 1e6


def measure(model, signal, mean, spread):
    random, alarms = np.random.default_rng(0), board()
    steps = [2 * number + np.arange(2000) // 1000 for number in range(300)]
    batches = [
        rows(model, s, ASSETS, depth=s / 10, **{signal: random.normal(mean, spread, 2000)}) for s in steps
    ]
    microseconds(alarms.observe, batches[:100])
    alarms.changes()
    cost = microseconds(lambda batch: (alarms.observe(batch), alarms.changes()), batches[100:])
    return cost, microseconds(lambda batch: factorise(batch.columns["asset"]), batches[100:])


if __name__ == "__main__":
    for name, case in CASES.items():
        cost, floor = measure(*case)
        print(f"{name:20} {cost:.2f} µs a row, {cost / floor:.1f} times the numbering")
