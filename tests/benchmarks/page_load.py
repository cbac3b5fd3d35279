"""The page with 1,000 assets of synthetic coal, and what it costs the agent. Run it with PYTHONPATH=tests."""

import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from softsense.adapters.store.state import Commit, Store
from softsense.records import Result
from softsense.web.latest import Latest
from support.agent import COAL, COAL_MODEL, Agent, publish
from support.page import chromium, view
from support.servers import Mosquitto, wait_for

ASSETS, SAMPLES = 1000, 20
ASH = {"sio2": 50, "al2o3": 27, "fe2o3": 8, "cao": 3, "mgo": 1}
MODELS = COAL_MODEL + "".join(
    f'[[model]]\nplugin = "{n}"\n' for n in ("heating_value", "ignition", "slagging")
)
PAINTED = f"""async () => {{
  while (document.querySelectorAll(".card").length < {ASSETS}) await new Promise(requestAnimationFrame);
  await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  return performance.now() / 1000;
}}"""


def load(browser, url):
    """Seconds from asking for the address, with an empty cache, until the last card is there and painted."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(url, wait_until="commit")
        return page.evaluate(PAINTED)


def usage(agent, seconds=10):
    process = psutil.Process(agent.process.pid)
    process.cpu_percent()
    time.sleep(seconds)
    return f"{process.cpu_percent():.1f} % of a core, {process.memory_info().rss / 1e6:.0f} MB"


def following(folder, blocks=100, rows=2000):
    """Microseconds of CPU a row for keeping the latest values up."""
    store = Store(folder)
    latest = Latest(store)
    assets = np.array([f"unit-{row % ASSETS}" for row in range(rows)], object)
    for block in range(blocks):
        columns = {"asset": assets, "time": np.arange(rows) + block * rows}
        store.commit(Commit(results=[Result("m", columns | {f"x{n}": np.ones(rows) for n in range(14)})]))
    started = time.process_time()
    latest.tables({"m"})
    return (time.process_time() - started) / (blocks * rows) * 1e6


with tempfile.TemporaryDirectory() as scratch, Mosquitto(Path(scratch, "broker")) as broker:
    print(f"keeping the latest values: {following(Path(scratch, 'store')):.2f} µs a row")
    with Agent(Path(scratch, "plain"), broker, body=MODELS, mqtt='client_id = "plain"') as agent:
        print("idle, without [web]:", usage(agent))
    with Agent(Path(scratch, "web"), broker, body=MODELS, web=True) as agent, chromium() as browser:
        print("idle, before any visitor:", usage(agent))
        view(agent, "overview")
        print("idle, after a visitor:", usage(agent))
        publish(broker, ((f"plant/unit-{n % ASSETS}/coal", COAL | ASH) for n in range(ASSETS * SAMPLES)))
        wait_for(lambda: f"softsense_messages_total {ASSETS * SAMPLES}" in agent.metrics())
        loads = [load(browser, agent.url) for _ in range(5)]
        print(f"{ASSETS:,} assets of 4 models, median of five loads: {statistics.median(loads):.2f} s")
        print(f"the first of them, in a browser just started: {loads[0]:.2f} s")
        agent.stop()
        agent.start()
        print(f"the first visitor after a restart of the agent: {load(browser, agent.url):.2f} s")
        browser.new_page().goto(agent.url)
        print("with that overview open:", usage(agent))
