import os

import pytest
from hypothesis import settings

from support.servers import InfluxDB, Mosquitto

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as server:
        yield server


@pytest.fixture(scope="session")
def _shared_influxdb(tmp_path_factory):
    with InfluxDB(tmp_path_factory.mktemp("influxdb")) as server:
        yield server


@pytest.fixture
def influxdb(_shared_influxdb):
    """A running InfluxDB with an empty database `plant`. A test may stop it."""
    server = _shared_influxdb if _shared_influxdb.process else _shared_influxdb.start()
    server.query("DROP DATABASE plant")
    server.query("CREATE DATABASE plant")
    return server
