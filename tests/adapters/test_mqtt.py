"""The block-reading client against stock paho, and logins, on Mosquitto."""

import random
import subprocess

import paho.mqtt.client as paho
import pytest
import trustme
from hypothesis import given
from hypothesis import strategies as st
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from softsense.adapters.decode.limits import PAYLOAD_BYTES
from softsense.adapters.mqtt import block_client
from softsense.adapters.mqtt.connection import Connection
from softsense.adapters.mqtt.filters import disjoint
from softsense.config import MqttSettings
from softsense.errors import DeliveryError
from softsense_simulators.broker import start_broker
from support.agent import publish
from support.servers import Mosquitto, wait_for


def subscribed(url, **more):
    connection = Connection(MqttSettings(url=url, **more), persistent=False)
    connection.subscribe(["#"])
    wait_for(lambda: connection.poll(0.05) and connection.subscribed)
    return connection


def receive(connection, count):
    found = []
    for _ in range(10**6):
        if len(found) >= count:
            break
        connection.poll(0.001)
        found += connection.client.messages
        connection.client.acknowledge()
    return found


@pytest.mark.parametrize(("protocol", "block"), [("5", 2**17), ("5", 3), ("3.1.1", 2**17), ("3.1.1", 1)])
def test_it_reads_what_stock_paho_reads(broker, monkeypatch, protocol, block):
    monkeypatch.setattr(block_client, "_BLOCK", block)
    publish(broker, [("kept", b"old")], retain=True)
    ours, theirs = subscribed(broker.url, protocol=protocol), []
    stock = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=paho.MQTTv5)
    stock.on_message = lambda _c, _d, m: theirs.append((m.topic, m.payload, m.retain))
    stock.connect("127.0.0.1", broker.port)
    stock.subscribe("#", 1)
    stock.loop_start()
    wait_for(lambda: theirs)
    chance = random.Random(1)
    sizes = [0, 1, 100, 127, 128, 300] * 8 + ([16_383, 16_384, 300_000] if block > 10 else [])
    for number, size in enumerate(sizes):
        properties = Properties(PacketTypes.PUBLISH)
        if number % 2:
            properties.UserProperty = ("k", "v" * chance.choice([1, 200]))
        stock.publish(f"煤/{number}", chance.randbytes(size), qos=number % 3, properties=properties)
    found = receive(ours, len(sizes) + 1)
    wait_for(lambda: len(theirs) == len(sizes) + 1)
    stock.disconnect()
    assert sorted((m.topic, m.payload, m.retained) for m in found) == sorted(theirs)


def test_a_giant_payload_is_cut_and_its_neighbours_are_whole(broker):
    connection = subscribed(broker.url)
    publish(broker, [("a", b"1"), ("b", b"x" * (2 * PAYLOAD_BYTES)), ("c", b"3")])
    first, giant, last = receive(connection, 3)
    assert (first.payload, last.payload) == (b"1", b"3")
    assert PAYLOAD_BYTES < len(giant.payload) < 1.1 * PAYLOAD_BYTES


def test_a_broker_without_mqtt_5_gets_3_1_1():
    assert subscribed(f"mqtt://127.0.0.1:{start_broker()}").protocol == "3.1.1"


def test_a_password(tmp_path):
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "me", "sesame"], check=True)
    with Mosquitto(tmp_path, f"password_file {tmp_path}/users") as server:
        assert subscribed(server.url, username="me", password="sesame").protocol == "5"
        with pytest.raises(DeliveryError, match="refuses the connection: Not authorized"):
            subscribed(server.url, username="me", password="wrong")


def test_tls_is_verified_and_a_client_certificate_is_offered(tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(ca := tmp_path / "ca.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(
        own := tmp_path / "server.pem"
    )
    authority.issue_cert("agent").private_key_and_cert_chain_pem.write_to_path(
        ours := tmp_path / "client.pem"
    )
    lines = (
        f"cafile {ca}",
        f"certfile {own}",
        f"keyfile {own}",
        "require_certificate true",
        "allow_anonymous true",
    )
    with Mosquitto(tmp_path, *lines) as server:
        url = f"mqtts://localhost:{server.port}"
        connection = subscribed(url, ca_file=ca, cert_file=ours)
        connection.client.publish("t", b"x" * 100_000, qos=1)
        assert len(receive(connection, 1)[0].payload) == 100_000
        connection.close()
        for wrong, said in [
            ({"url": url, "cert_file": ours}, "not trusted"),
            ({"url": url.replace("localhost", "127.0.0.1"), "ca_file": ca, "cert_file": ours}, "mismatch"),
            ({"url": url, "ca_file": ca}, "certificate"),
            ({"url": server.url}, "mqtts://"),
        ]:
            with pytest.raises(DeliveryError, match=said):
                subscribed(**wrong)


LEVELS = st.lists(st.sampled_from("ab"), min_size=1, max_size=4).map("/".join)
FILTERS = st.builds(
    lambda levels, end: "/".join(levels + end),
    st.lists(st.sampled_from("ab+"), min_size=1, max_size=3),
    st.sampled_from([[], ["#"]]),
)


@given(st.lists(FILTERS, max_size=5), st.lists(LEVELS, min_size=20))
def test_each_wanted_topic_matches_exactly_one_subscription(filters, topics):
    for topic in topics:
        if any(paho.topic_matches_sub(name, topic) for name in filters):
            assert sum(paho.topic_matches_sub(name, topic) for name in disjoint(filters)) == 1
