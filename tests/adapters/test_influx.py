"""Line protocol on real servers, and the replies of InfluxDB 2 and 3 on a mock."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from softsense.adapters.influx.lines import lines
from softsense.adapters.influx.writer import InfluxWriter
from softsense.config import InfluxSettings
from softsense.errors import DeliveryError
from support.mock_http import MockHttp
from support.servers import InfluxDB, VictoriaMetrics, free_port, get, wait_for

T0 = 1_700_000_000 * 10**9
THOUSAND = b"".join(b"m v=%d %d\n" % (n, T0 + n) for n in range(1000))


def writer(server, **more):
    return InfluxWriter(InfluxSettings(**{"url": getattr(server, "url", server), "bucket": "plant"} | more))


def table(assets, **fields):
    columns = {
        name: np.array(values, dtype=object if name == "note" else float) for name, values in fields.items()
    }
    return {"asset": np.array(assets, dtype=object), "time": T0 + np.arange(len(assets)), **columns}


def test_blank_fields_and_rows_are_left_out():
    body = lines("m 1", table(["a", "b", "c"], x=[20, np.nan, np.inf], note=['say "hi"', "ok", None]))
    assert body == b'm\\ 1,asset=a x=20.0,note="say \\"hi\\"" %d\nm\\ 1,asset=b note="ok" %d\n' % (T0, T0 + 1)


def test_the_later_of_two_points_wins_though_their_blanks_differ(influxdb):
    rows = table(["a", "a", "a"], x=[0, 1, 2], note=["full", None, "corrected"])
    rows["time"][2] = rows["time"][1]
    writer(influxdb).write(lines("m", rows))
    assert [point["x"] for point in influxdb.query("SELECT * FROM m")] == [0, 2]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(' ,="\\\n\r#%b煤', min_size=1), st.floats(allow_nan=False, allow_infinity=False))
def test_any_text_stays_text_and_any_number_comes_back(influxdb, text, number):
    influxdb.query("DROP MEASUREMENT m")
    assert writer(influxdb).write(lines("m", table([text, "next"], x=[number, 1], note=[text, "n"]))) == []
    odd, neighbour = influxdb.query("SELECT * FROM m")
    assert (float(odd["x"]), odd["note"]) == (number, text.replace("\n", " ").replace("\r", " "))
    assert odd["asset"] == text.replace("\\", "%5C").replace("\n", "%0A").replace("\r", "%0D")
    assert neighbour == {"time": T0 + 1, "asset": "next", "x": 1, "note": "n"}
    assert influxdb.query("SHOW MEASUREMENTS") == [{"name": "m"}]


def test_the_v2_path_on_a_real_server(tmp_path):
    with VictoriaMetrics(tmp_path) as server:
        client = writer(server, org="o", token="t")
        assert client.write(lines("coal", table(["unit 1"], carbon=[62.5]))) == []
        assert not client._old_path
        export = f"{server.url}/api/v1/export?match=coal_carbon&start=0"
        found = json.loads(wait_for(lambda: get(f"{server.url}/internal/force_flush") or get(export)))
    assert (found["metric"]["asset"], found["values"], found["timestamps"]) == (
        "unit 1",
        [62.5],
        [T0 // 10**6],
    )


def test_a_conflicting_line_is_set_aside_and_the_rest_are_stored(influxdb):
    refused = writer(influxdb).write(THOUSAND + b'm v="text" %d\n' % (T0 + 5000))
    assert [line for line, _ in refused] == [b'm v="text" %d' % (T0 + 5000)]
    assert influxdb.count("m", "v") == 1000


def test_points_beyond_retention_are_set_aside(influxdb):
    influxdb.query("CREATE RETENTION POLICY short ON plant DURATION 1h REPLICATION 1")
    assert len(writer(influxdb, bucket="plant/short").write(THOUSAND)) == 1000


@pytest.mark.parametrize("bucket", ["nowhere", "plant/nopolicy"])
def test_a_missing_database_or_policy_keeps_the_data(influxdb, bucket):
    with pytest.raises(DeliveryError, match=r"not found.*the bucket must exist"):
        writer(influxdb, bucket=bucket).write(THOUSAND)


def test_a_login_and_a_body_limit_on_a_real_server(tmp_path):
    with InfluxDB(tmp_path) as server:
        server.query("CREATE DATABASE plant")
        server.query("CREATE USER me WITH PASSWORD 'sesame' WITH ALL PRIVILEGES")
        server.stop()
        server.http = "auth-enabled = true\nmax-body-size = 4000"
        server.start()
        with pytest.raises(DeliveryError, match="401") as refusal:
            writer(server, username="me", password="wrong-word").probe()
        assert "wrong-word" not in str(refusal.value)
        giant = b'm s="%b"\n' % (b"x" * 5000)
        assert len(writer(server, username="me", password="sesame").write(THOUSAND + giant)) == 1
        counted = json.loads(get(f"{server.url}/query?u=me&p=sesame&db=plant&q=SELECT+count(v)+FROM+m"))
    assert counted["results"][0]["series"][0]["values"][0][1] == 1000


@pytest.mark.parametrize(
    ("status", "text", "keeps_the_rest"),
    [
        (422, "failure writing points to database: partial write: field type conflict", True),
        (400, "unable to parse 'm v=500'", False),
        (400, "no", False),
        (500, "partial write: points beyond retention policy dropped=1", True),
    ],
)
def test_one_bad_line_in_a_thousand(status, text, keeps_the_rest):
    stored = set()

    def answer(path, body):
        sound = {line for line in body.splitlines() if b"v=500 " not in line}
        if keeps_the_rest or len(sound) == body.count(b"\n"):
            stored.update(sound)
        return (204,) if len(sound) == body.count(b"\n") else (status, text)

    with MockHttp(answer) as server:
        assert len(writer(server, org="o", token="t").write(THOUSAND)) == 1
    assert len(stored) == 999
    path, headers, _ = server.requests[0]
    assert (path, headers["Authorization"]) == ("/api/v2/write?org=o&bucket=plant&precision=ns", "Token t")


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        ((429, "slow down", {"Retry-After": 7}), 7),
        ((503, "starting"), None),
        ((401, "unauthorized access"), 5),
        ((404, 'bucket "plant" not found'), 5),
        ((400, "Please provide either orgID or org"), 5),
        ((400, "The plain HTTP request was sent to HTTPS port"), 5),
        ((200, "<html>Some other program</html>"), 5),
        ((302, "", {"Location": "/login"}), 5),
    ],
)
def test_what_is_not_about_a_line_keeps_the_data(reply, wait):
    with MockHttp(lambda *_: reply) as server, pytest.raises(DeliveryError) as error:
        writer(server).write(THOUSAND)
    assert error.value.retry_after == wait
    assert len(server.requests) < 60


def test_a_server_that_is_down_is_named():
    with pytest.raises(DeliveryError, match="cannot be reached: Connection refused"):
        writer(f"http://127.0.0.1:{free_port()}").write(THOUSAND)
