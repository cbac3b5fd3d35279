"""Node-RED and the usual script, each with the shipped `coal_elements` model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.speed.rig import CLIENT_ID
from benchmarks.speed.workloads import COAL_TOPIC
from softsense.learning.model_file import read_document
from softsense_plugins.coal_elements import CoalElements

_HERE = Path(__file__).parent
_NODE_RED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "softsense" / "node-red"
_PACKAGES = {"node-red": "node-red@4", "node-red-contrib-influxdb": "node-red-contrib-influxdb"}
_BATCH = 1000
"""Points to a write. From 200 to 5,000, Node-RED did no better with another."""


def shipped_fit():
    """The numbers that answer a proximate analysis, as JSON."""
    fit = next(f for f in read_document(CoalElements().model_path)["fits"] if f["variant"] == "proximate")
    learnt, envelope = fit["state"]["learnt"], fit["envelope"]
    low, high = envelope["low"], envelope["high"]
    reach = (high - low) * (0.5 + envelope["margin"]) + 1e-9 * (1 + abs(high))
    numbers = {name: learnt[f"{name}_"] for name in ("offset", "scale", "weights", "slopes")}
    numbers |= {"exponents": learnt["exponents_"].T, "spread": fit["spread"], "batch": _BATCH}
    numbers["envelope"] = envelope | {"centre": (low + high) / 2, "reach": reach}
    return json.dumps(numbers, default=lambda array: array.tolist())


def _launcher(folder, *command):
    def start():
        with (folder / "log").open("wb") as log:
            return subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, cwd=folder)

    return start


def script(rig, _workload):
    folder = rig.contender_folder()
    (folder / "fit.json").write_text(shipped_fit())
    arguments = ("fit.json", rig.broker.port, CLIENT_ID, rig.influxdb.url)
    return _launcher(folder, sys.executable, _HERE / "usual_script.py", *arguments)


def install_node_red():
    """Returns its version."""
    modules = _NODE_RED / "node_modules"
    if not all((modules / name).exists() for name in _PACKAGES):
        if not shutil.which("npm"):
            sys.exit("Node-RED needs Node.js and npm. Install them, or leave it out with --only.")
        _NODE_RED.mkdir(parents=True, exist_ok=True)
        options = ("--prefix", _NODE_RED, "--no-audit", "--no-fund", "--no-update-notifier")
        subprocess.run(["npm", "install", *options, *_PACKAGES.values()], stdout=sys.stderr, check=True)
    return json.loads((modules / "node-red" / "package.json").read_text())["version"]


def node_red(rig, _workload):
    folder = rig.contender_folder()
    settings = {
        "uiHost": "127.0.0.1",
        "httpAdminRoot": False,
        "httpNodeRoot": False,
        "disableEditor": True,
        "credentialSecret": False,
        "telemetry": {"enabled": False, "updateNotification": False},
        "externalModules": {"autoInstall": False, "palette": {"allowInstall": False, "allowUpdate": False}},
        "nodesIncludes": ["10-mqtt.js", "10-function.js", "influxdb.js", "node-red-contrib-influxdb"],
    }
    (folder / "settings.js").write_text(f"module.exports = {json.dumps(settings)};\n")
    (folder / "flows.json").write_text(json.dumps(_flow(rig)))
    program = _NODE_RED / "node_modules" / "node-red" / "red.js"
    return _launcher(folder, "node", program, "--no-telemetry", "--userDir", folder, "flows.json")


def _flow(rig):
    model = f"const MODEL = {shipped_fit()};\n{(_HERE / 'node_red_model.js').read_text()}"
    session = {"clientid": CLIENT_ID, "protocolVersion": "5", "cleansession": False, "sessionExpiry": "3600"}
    database = {"hostname": "127.0.0.1", "port": rig.influxdb.port, "database": "plant"}
    steps = {
        "mqtt in": {"broker": "broker", "topic": COAL_TOPIC, "qos": "1", "datatype": "json"},
        "function": {"initialize": model, "func": 'context.get("take")(msg);', "outputs": 1},
        "influxdb batch": {"influxdb": "database", "precision": "ms"},
    }
    wires = [[["function"]], [["influxdb batch"]], []]
    return [
        {"id": "tab", "type": "tab"},
        {"id": "broker", "type": "mqtt-broker", "broker": "127.0.0.1", "port": rig.broker.port, **session},
        {"id": "database", "type": "influxdb", "influxdbVersion": "1.x", **database},
        *(
            {"id": kind, "type": kind, "z": "tab", "x": 0, "y": 0, "wires": onward, **settings}
            for (kind, settings), onward in zip(steps.items(), wires, strict=True)
        ),
    ]
