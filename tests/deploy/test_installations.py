"""The shipped files, with only their paths and addresses moved, on real Mosquitto and InfluxDB."""

import os
import random
import re
import shutil
import stat
import subprocess
import tomllib
from contextlib import ExitStack, contextmanager

import paho.mqtt.publish
import pytest
import yaml
from paho.mqtt import MQTTException

from softsense.agent.setup import Setup
from support.agent import COAL, WELL_SETTINGS, Agent, publish
from support.grafana import DEPLOY
from support.servers import InfluxDB, Mosquitto, Server, free_port, get, wait_for

COMPOSE = yaml.safe_load((DEPLOY / "compose/compose.yaml").read_text())


def moved(text, places):
    return re.sub("|".join(map(re.escape, places)), lambda found: str(places[found[0]]), text)


def agent_on(folder, text, port=0):
    """An agent for a whole configuration, which keeps its state in `folder` and listens on loopback."""
    agent = Agent(folder, "")
    agent.head, agent.port = "", port
    agent.configure(moved(text, {"/var/lib/softsense": "state", '"0.0.0.0"': f'"127.0.0.1"\nport = {port}'}))
    return agent


def secrets_in(folder):
    folder.mkdir(exist_ok=True)
    for name in ("compose.yaml", "make-secrets"):
        shutil.copy(DEPLOY / "compose" / name, folder)
    subprocess.run([folder / "make-secrets"], check=True, capture_output=True)
    return {path.name: path.read_text() for path in (folder / "secrets").iterdir()}


class ShippedMosquitto(Server):
    program = "sh"

    def arguments(self):
        places = {
            "/run/secrets": self.folder.parent / "secrets",
            "/mosquitto/config": self.folder,
            "/mosquitto/data": self.folder,
            "/tmp/passwords": self.folder / "passwords",
            "/tmp/access": self.folder / "own-access",
            "listener 1883": f"user root\nlistener {self.port} 127.0.0.1",
            "exec mosquitto": "PATH=$PATH:/usr/sbin\nexec mosquitto",
        }
        for path in (DEPLOY / "compose/mosquitto").iterdir():
            (self.folder / path.name).write_text(moved(path.read_text(), places))
        return [self.folder / "start.sh"]


def test_secrets_are_random_private_and_kept(tmp_path):
    made = secrets_in(tmp_path)
    assert made.keys() == COMPOSE["secrets"].keys()
    assert len(set(made.values())) == len(made)
    assert all(re.fullmatch("[0-9a-f]{48}", secret) for secret in made.values())
    assert stat.S_IMODE((tmp_path / "secrets").stat().st_mode) == 0o700
    assert secrets_in(tmp_path) == made


def test_compose_is_pinned_closed_and_given_the_secrets_that_it_reads():
    for name, service in COMPOSE["services"].items():
        assert "build" in service or re.search(r":\d+\.\d+\.\d+$", service["image"])
        assert all(re.match(r"\$\{\w+:-127\.0\.0\.1\}:", port) for port in service["ports"])
        assert service["restart"] == "unless-stopped"
        mounts = [DEPLOY / "compose" / v.split(":")[0] for v in service["volumes"] if v.startswith(".")]
        assert all(mount.is_dir() for mount in mounts)
        texts = [path.read_text() for mount in mounts for path in mount.rglob("*") if path.is_file()]
        read = set(re.findall(r"/run/secrets/(\w+)(?![\w*])", " ".join([*texts, str(service)])))
        assert read == set(service["secrets"]) or name == "mosquitto"


def test_the_compose_stack_loses_nothing_while_agent_and_broker_restart(tmp_path):
    secrets = secrets_in(tmp_path)
    with ExitStack() as stack:
        broker = stack.enter_context(ShippedMosquitto(tmp_path / "mosquitto"))
        influxdb = stack.enter_context(InfluxDB(tmp_path / "influxdb"))
        influxdb.query("CREATE DATABASE plant")
        places = {
            "/run/secrets": tmp_path / "secrets",
            "mosquitto:1883": f"127.0.0.1:{broker.port}",
            "http://influxdb:8086": influxdb.url,
        }
        text = moved((DEPLOY / "compose/agent/softsense.toml").read_text(), places)
        # With the two models that are shipped as comments.
        text = re.sub(r"(?m)^# (?=\[\[|\w+ = )", "", text)
        assert len(tomllib.loads(text)["model"]) == 7
        agent = stack.enter_context(agent_on(tmp_path / "agent", text, free_port()))

        def send(messages, password=secrets["mqtt_gateway"]):
            login = password and {"username": "gateway", "password": password}
            paho.mqtt.publish.multiple(messages, "127.0.0.1", broker.port, auth=login)

        probe = COMPOSE["services"]["agent"]["healthcheck"]["test"][-1].replace("8080", str(agent.port))
        exec(probe)
        get(f"{agent.url}/health", Authorization=f"Bearer {secrets['page_token']}")
        for wrong in (None, secrets["mqtt_viewer"]):
            with pytest.raises(MQTTException):
                send([("plant/a/coal", "{}")], wrong)
        agent.stop()

        # Over Mosquitto's default limit, and at QoS 0, which by default is not kept at all.
        coal = '{"time": %d, "moisture": 11.1, "ash": 10, "volatile_matter": 35}'
        rows = [("plant/unit-1/coal", coal % (1_700_000_000 + n), 0) for n in range(1500)]
        forged = ("softsense/alarms/unit-1/forged", "{}", 1, True)
        send([*rows, forged])
        broker.stop()
        broker.start()
        agent.start()
        wait_for(lambda: influxdb.count("coal_elements") == 1500, what=lambda: agent.log)

        hard = '{"moisture": 3, "ash": 20, "volatile_matter": 4}'
        send([("plant/unit-2/coal", hard, 1)])
        login = {"username": "viewer", "password": secrets["mqtt_viewer"]}
        with following(broker, login) as topics:
            wait_for(lambda: topics)
        assert topics == ["softsense/alarms/unit-2/hard_ignition"]


@contextmanager
def following(broker, login):
    topics = []
    client = paho.mqtt.client.Client(paho.mqtt.client.CallbackAPIVersion.VERSION2)
    client.username_pw_set(**login)
    client.on_connect = lambda *_: client.subscribe("#", 1)
    client.on_message = lambda _client, _data, message: topics.append(message.topic)
    client.connect("127.0.0.1", broker.port)
    client.loop_start()
    try:
        yield topics
    finally:
        client.disconnect()
        client.loop_stop()


def test_the_systemd_unit_always_restarts_on_its_own_configuration():
    unit = dict(re.findall(r"(?m)^(\w+)=(.*)$", (DEPLOY / "systemd/softsense.service").read_text()))
    assert (unit["Restart"], unit["StartLimitIntervalSec"]) == ("always", "0")
    config = Setup(DEPLOY / "systemd/softsense.toml").config
    assert str(config.data_dir) == f"/var/lib/{unit['StateDirectory']}"
    assert config.web.loopback


MORE_MODELS = """
[[source]]
topic = "plant/{site}/{{unit}}/boiler"
asset = "{site}-{{unit}}"
[[source]]
topic = "field/{site}/{{well}}/log"
asset = "{site}-{{well}}"
"""
BOILER_AND_WELL = """
[[model]]
plugin = "boiler_efficiency"
settings = { o2_basis = "dry" }
average = 0
[[model]]
plugin = "water_cut"
[model.settings]
""" + "".join(f"{name} = {value}\n" for name, value in WELL_SETTINGS.items())


def traffic():
    """Synthetic samples, laboratory results, a correction, tags and logs, with the assets interleaved."""
    draw = random.Random(6).uniform
    for step in range(30):
        at = 1_750_000_000 + 3600 * step
        for site in ("north", "south"):
            for unit in (1, 2):
                coal = {name: round(value * draw(0.8, 1.2), 2) for name, value in COAL.items()}
                ash = {
                    "sio2": 52 - step / 2,
                    "al2o3": 28 - step / 2,
                    "fe2o3": 4 + step * 0.8,
                    "cao": 4,
                    "mgo": 1,
                }
                topic = f"plant/{site}/{unit}/coal"
                yield topic, {"time": at, "sample": f"S{step}", **coal, **ash}
                tags = {"flue_temp": draw(125, 140), "air_temp": draw(15, 25), "flue_o2": draw(3, 5)}
                yield f"plant/{site}/{unit}/boiler", {"time": at + 60, **tags}
                if step % 3 == 2:
                    yield topic, {"sample": f"S{step}", "carbon": draw(61, 64) + unit}
                if step == 19:
                    yield topic, {"time": at, "sample": f"S{step}", **coal, **ash, "moisture": 15}
            resistivity = draw(30, 40) if step < 15 else draw(0.4, 0.5)
            log = {
                "time": at,
                "depth": 3800 + step / 2,
                "resistivity": resistivity,
                "porosity": draw(0.2, 0.25),
            }
            yield f"field/{site}/w/log", log


def test_agents_that_split_the_assets_write_the_same_points_as_one(influxdb, tmp_path):
    manifests = DEPLOY / "kubernetes"
    kustomization = yaml.safe_load((manifests / "kustomization.yaml").read_text())
    pods = [f"softsense-{n}" for n in range(kustomization["replicas"][0]["count"])]
    assert kustomization["configMapGenerator"][0]["files"] == [f"{pod}.toml" for pod in pods]
    for secret in ("mqtt_password", "influxdb_token", "page_token"):
        (tmp_path / secret).write_text("any")
    shipped = [(manifests / f"{pod}.toml").read_text() for pod in pods]
    sources = [MORE_MODELS.format(site=site) for site in ("north", "south")]
    texts = {pod: text + more for pod, text, more in zip(pods, shipped, sources, strict=True)}
    whole = re.sub(
        r"(?m)^(topic|asset) = .*", lambda line: line[0].replace("north", "{site}"), texts[pods[0]]
    )
    texts["alone"] = whole.replace('bucket = "plant"', 'bucket = "alone"')
    influxdb.query("CREATE DATABASE alone")

    def points(database):
        names = {row["name"] for row in influxdb.query("SHOW MEASUREMENTS", database)} - {"agent_health"}
        return {name: influxdb.query(f'SELECT * FROM "{name}" GROUP BY *', database) for name in names}

    with Mosquitto(tmp_path / "broker") as broker, ExitStack() as stack:
        agents = []
        for pod, text in texts.items():
            # This InfluxDB takes no token.
            text = re.sub(r"token = .*influxdb_token\"", "", text + BOILER_AND_WELL)
            agent = agent_on(tmp_path / pod, moved(text, {"/run/secrets/softsense": tmp_path}))
            environment = {"MQTT_URL": broker.url, "INFLUXDB_URL": influxdb.url, "INFLUXDB_ORG": "softsense"}
            environment |= {"POD_NAME": pod, "POD_NAMESPACE": kustomization["namespace"]}
            stack.callback(agent.kill)
            agents.append(agent.start(wait=False, env=os.environ | environment))
        for agent in agents:
            agent.wait_for_log("Listening at")
        publish(broker, traffic())
        for database in ("plant", "alone"):
            wait_for(
                lambda database=database: (
                    influxdb.count("water_cut_zones", database=database) >= 4
                    and influxdb.count("boiler_efficiency", database=database) == 120
                ),
                what=lambda: [agent.log for agent in agents],
            )
        for agent in agents:
            agent.stop()

    split, alone = points("plant"), points("alone")
    assert {"alarms", "model_health", "coal_elements_revised", "slagging", "water_cut_zones"} <= alone.keys()
    assert len(alone["coal_elements"]) == 120
    assert split.keys() == alone.keys()
    for name, rows in alone.items():
        # A matrix product rounds its last bit by the size of the batch.
        assert split[name] == [
            {
                key: pytest.approx(value, rel=1e-9) if type(value) is float else value
                for key, value in row.items()
            }
            for row in rows
        ], name
