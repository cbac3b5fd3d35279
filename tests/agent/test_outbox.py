"""A backlog goes to a real InfluxDB on two connections."""

import numpy as np

from softsense.adapters.store.state import Commit, Store
from softsense.agent.outbox import ROWS, Outbox
from softsense.config import InfluxSettings
from softsense.records import Result

T0 = 1_700_000_000 * 10**9


def test_a_correction_does_not_overtake_the_point_that_it_replaces(influxdb, tmp_path):
    store = Store(tmp_path)
    # Cut by position, the corrections would lead the second connection, and their points trail the first.
    for block, version in ((0, 1.0), (1, 1.0), (1, 2.0), (2, 2.0)):
        columns = {
            "asset": np.full(ROWS, "unit1", dtype=object),
            "time": T0 + block * ROWS + np.arange(ROWS),
            "version": np.full(ROWS, version),
        }
        store.commit(Commit(results=[Result("m", columns)]))
    outbox = Outbox(store, InfluxSettings(url=influxdb.url, bucket="plant"))
    outbox.flush()
    assert (outbox.rows, outbox.retry.fault) == (0, "")
    assert [row["version"] for row in influxdb.query("SELECT * FROM m")] == [1] * ROWS + [2] * 2 * ROWS
