"""Real servers on free loopback ports, for tests and benchmarks."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

_SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])
_given_out = set()


def free_port():
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if port not in _given_out:
            _given_out.add(port)
            return port


def wait_for(condition, seconds=60, what=None):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return found


def get(url, **headers):
    with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=120) as reply:
        return reply.read()


class Server:
    """A process that can be stopped and started again on the same port and files."""

    program = ""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.process = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def arguments(self):
        raise NotImplementedError

    def ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def start(self):
        program = shutil.which(self.program, path=_SEARCH_PATH)
        assert program, f"{self.program} is not installed; tests/run says how to get it"
        log = self.folder / "log"
        with log.open("ab") as output:
            self.process = subprocess.Popen([program, *self.arguments()], stdout=output, stderr=output)
        wait_for(lambda: self.process.poll() is not None or self.ready(), what=log.read_text)
        assert self.process.poll() is None, log.read_text()
        return self

    def stop(self, kill=False):
        if self.process:
            self.process.kill() if kill else self.process.terminate()
            self.process.wait(60)
            self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop(kill=True)


class Mosquitto(Server):
    program = "mosquitto"

    def __init__(self, folder, *settings, queue=2_000_000, persistent=False):
        super().__init__(folder)
        self.settings = [*settings] or ["allow_anonymous true"]
        if queue:
            self.settings.append(f"max_queued_messages {queue}")
        if persistent:
            self.settings += ["persistence true", f"persistence_location {self.folder}/"]

    @property
    def url(self):
        return f"mqtt://127.0.0.1:{self.port}"

    def arguments(self):
        # Started by root, Mosquitto would become a user who cannot read the test's files.
        lines = [
            "user root",
            "sys_interval 1",
            "set_tcp_nodelay true",
            f"listener {self.port} 127.0.0.1",
            *self.settings,
        ]
        (self.folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        return ["-c", str(self.folder / "mosquitto.conf")]


class InfluxDB(Server):
    program = "influxd"

    def __init__(self, folder, http=""):
        super().__init__(folder)
        self.http = http

    def arguments(self):
        (self.folder / "influxdb.conf").write_text(f"""
            reporting-enabled = false
            bind-address = "127.0.0.1:{free_port()}"
            [meta]
            dir = "{self.folder}/meta"
            [data]
            dir = "{self.folder}/data"
            wal-dir = "{self.folder}/wal"
            query-log-enabled = false
            [monitor]
            store-enabled = false
            [http]
            bind-address = "127.0.0.1:{self.port}"
            log-enabled = false
            {self.http}
        """)
        return ["run", "-config", str(self.folder / "influxdb.conf")]

    def query(self, text, database="plant"):
        """The rows of an InfluxQL query as dicts, with times in nanoseconds.

        InfluxDB stores a write field by field, so a SELECT that overlaps one may see half a point.
        It is then asked again.
        """
        if not text.startswith("SELECT"):
            return self.glance(text, database)

        def undisturbed():
            before, rows = self.write_counters(), self.glance(text, database)
            return [rows] if not before["writeReqActive"] and self.write_counters() == before else None

        return wait_for(undisturbed, 300, "a pause between writes")[0]

    def write_counters(self):
        (counters,) = self.glance("SHOW STATS FOR 'httpd'")
        return {name: counters[name] for name in ("writeReq", "writeReqActive", "pointsWrittenOK")}

    def glance(self, text, database="plant"):
        """As `query`, but at once, whatever is being written."""
        form = urllib.parse.urlencode({"q": text, "db": database, "epoch": "ns"}).encode()
        with urllib.request.urlopen(f"{self.url}/query", form, timeout=300) as reply:
            (result,) = json.load(reply)["results"]
        assert "database not found" in result.get("error", "database not found"), result
        return [
            {**series.get("tags", {}), **dict(zip(series["columns"], values, strict=True))}
            for series in result.get("series", [])
            for values in series.get("values", [])
        ]

    def count(self, measurement, field="quality", database="plant"):
        rows = self.query(f'SELECT count("{field}") FROM "{measurement}"', database)
        return rows[0]["count"] if rows else 0


class VictoriaMetrics(Server):
    program = "victoria-metrics"

    def arguments(self):
        return [
            f"-httpListenAddr=127.0.0.1:{self.port}",
            f"-storageDataPath={self.folder}/data",
            "-retentionPeriod=100y",
        ]


class Alertmanager(Server):
    program = "prometheus-alertmanager"

    def arguments(self):
        (self.folder / "alertmanager.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]\n")
        return [
            f"--config.file={self.folder}/alertmanager.yml",
            f"--storage.path={self.folder}/data",
            f"--web.listen-address=127.0.0.1:{self.port}",
            "--cluster.listen-address=",
        ]

    def ready(self):
        try:
            return get(f"{self.url}/api/v2/alerts") is not None
        except (urllib.error.URLError, ConnectionError):
            return False

    def alerts(self):
        return json.loads(get(f"{self.url}/api/v2/alerts"))
