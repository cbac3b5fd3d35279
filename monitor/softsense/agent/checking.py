"""What `softsense check` shows. None of it touches the agent's session or state."""

import socket
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from urllib.parse import urlsplit

from softsense.adapters.decode import Source, explain
from softsense.adapters.influx.writer import InfluxWriter
from softsense.adapters.mqtt.connection import Connection
from softsense.adapters.mqtt.filters import disjoint
from softsense.adapters.notify import NotifySetting
from softsense.agent.setup import Setup
from softsense.engine.feed import Feed
from softsense.engine.model import Model
from softsense.errors import SoftsenseError

_SHOWN_A_TOPIC = 3


def wiring(setup: Setup) -> Iterator[str]:
    """Each model's inputs, and where each can come from."""
    sources = setup.config.source
    yield f"\nSources: {', '.join(source.name for source in sources)}"
    for model in {model.name: model for model in setup.crews.models}.values():
        rows = {"sample": "sample", "tag": "instant of its tags", "log": "depth"}[model.wiring.kind]
        yield f"\n{model.name}: " + (
            f"a result for each {rows}" if model.stored else "runs only to feed others"
        )
        unmapped = []
        for feed in model.feeds:
            origin = _origin(model, feed, sources)
            if feed.declared.optional and not feed.declared.either and not origin:
                unmapped.append(feed.declared.name)
                continue
            need = "required" if feed.required else "optional" if not feed.declared.either else "alternative"
            usual = f"under that name or an alias, from {' or '.join(source.name for source in sources)}"
            yield f"  {feed.declared.name} [{feed.signal.unit or '-'}], {need} <- {origin or usual}"
        if unmapped:
            yield f"  optional, under their usual names: {', '.join(unmapped)}"
        if model.labels:
            yield f"  learns from measured {', '.join(label.name for label in model.labels)}"
    yield ""


def _origin(model: Model, feed: Feed, sources: list[Source]) -> str:
    found = [
        f"{mapped.key or name!r} in {source.name}"
        for source in sources
        for name in sorted(feed.sources & source.map.keys())
        for mapped in source.map[name]
    ]
    if feed.declared.name in model.upstream:
        found = [
            *(found or ["a measured value"]),
            f"else the estimate of {model.upstream[feed.declared.name].name}",
        ]
    return ", ".join(found)


def connections(setup: Setup) -> Iterator[tuple[str, str]]:
    """Each thing tried, with its fault or nothing."""
    config = setup.config
    trials: dict[str, Callable[[], object]] = {f"Broker {config.mqtt.url}": partial(_try_broker, setup)}
    if config.influxdb:
        trials[f"InfluxDB {config.influxdb.url}"] = InfluxWriter(config.influxdb).probe
    trials |= {f"Folder {s.folder}": partial(_try_folder, s) for s in config.source if s.folder}
    trials |= {f"Receiver {n.name}": partial(_try_receiver, n) for n in config.notify if not n.apprise}
    for name, trial in trials.items():
        try:
            trial()
        except SoftsenseError as error:
            yield name, str(error)
        else:
            yield name, ""


def _subscribed(setup: Setup, filters: list[str]) -> Connection:
    connection = Connection(setup.config.mqtt, persistent=False)
    connection.subscribe(filters, qos=0)
    deadline = time.monotonic() + 10
    while not connection.subscribed and time.monotonic() < deadline:
        connection.poll(0.1)
    if connection.refused_filters:
        connection.close()
        raise SoftsenseError(f"The broker refuses a subscription to {', '.join(connection.refused_filters)}.")
    return connection


def _try_broker(setup: Setup) -> None:
    _subscribed(setup, setup.filters).close()


def _try_folder(source: Source) -> None:
    if source.folder is None or not source.folder.is_dir():
        raise SoftsenseError(f"{source.folder} is not a folder. Create it, or mend the source.")


def _try_receiver(setting: NotifySetting) -> None:
    """Only opens the port: a test message would page someone."""
    secret = setting.webhook or setting.alertmanager
    url = urlsplit(secret.get_secret_value() if secret else "")
    try:
        socket.create_connection(
            (url.hostname, url.port or (443 if url.scheme == "https" else 80)), 5
        ).close()
    except OSError as error:
        raise SoftsenseError(f"{setting.name} cannot be reached: {error.strerror or error}.") from None


def listen(setup: Setup, more_filters: list[str], seconds: float) -> Iterator[str]:
    filters = disjoint([*setup.filters, *more_filters])
    connection, decoder = _subscribed(setup, filters), setup.decoder()
    yield f"\nListening to {', '.join(filters)} for {seconds:g} s; showing {_SHOWN_A_TOPIC} a topic."
    seen: Counter[str] = Counter()
    deadline = time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            connection.poll(0.1)
            for message in connection.client.messages:
                seen[message.topic] += 1
                if seen[message.topic] <= _SHOWN_A_TOPIC:
                    yield f"\n{explain(decoder, message)}"
                else:
                    decoder.decode([message])
            connection.client.acknowledge()
    except KeyboardInterrupt:
        pass
    finally:
        connection.close()
    yield f"\n{seen.total():,} messages on {len(seen):,} topics." + (
        "" if seen else " To see all topics, add --topic '#'."
    )
