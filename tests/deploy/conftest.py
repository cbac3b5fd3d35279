import pytest

from support.servers import InfluxDB


@pytest.fixture
def influxdb(tmp_path):
    with InfluxDB(tmp_path / "influxdb") as server:
        server.query("CREATE DATABASE plant")
        yield server
