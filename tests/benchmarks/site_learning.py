"""What learning in service costs `heating_value`, on synthetic coals, in CPU time."""

import time

import numpy as np

from softsense import Rows
from softsense.learning.site import Label, SiteLearning
from softsense.packing import pack
from softsense_plugins.heating_value import HeatingValue

BATCH, ASSETS = 2000, 1000
random = np.random.default_rng(0)
plugin = HeatingValue()
coals = {
    name: random.normal(mean, 1, BATCH)
    for name, mean in (("moisture", 11), ("ash", 10), ("volatile_matter", 35))
}
measured = plugin.predict(Rows(coals, BATCH))["net_cv"] + random.normal(0.5, 0.2, BATCH)


def taught(assets, labels):
    site = SiteLearning(plugin, plugin.outputs, plugin.outputs[:2])
    for count in range(labels):
        row = Rows(coals, BATCH).take([count])
        site.learn(
            Label(f"unit-{count % assets}", count, count, count, count, row, {"net_cv": measured[[count]]})
        )
    return site


def microseconds_a_row(site, assets):
    rows = Rows(
        coals | {"asset": np.array([f"unit-{n % assets}" for n in range(BATCH)], dtype=object)}, BATCH
    )
    times = []
    for _ in range(100):
        start = time.process_time()
        site.predict(rows)
        times.append(time.process_time() - start)
    return 1e6 * np.median(times) / BATCH


start = time.process_time()
one = taught(1, 999)
print(f"Learning: {1e3 * (time.process_time() - start) / 999:.2f} ms a label")
print(f"State: {len(pack(one.changes())) / 1000:.0f} kB an asset")
alone = microseconds_a_row(one, 1)
print(f"One asset: {alone:.2f} us a row")
print(f"Nothing learnt: {microseconds_a_row(taught(1, 0), 1) / alone:.2f} times that")
print(f"{ASSETS:,} assets: {microseconds_a_row(taught(ASSETS, BATCH), ASSETS) / alone:.2f} times that")
