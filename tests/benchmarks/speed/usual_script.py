"""The pipeline as it is usually written: paho, pydantic and influxdb-client, a message at a time.

Arguments: the file of `rivals.shipped_fit`, the broker's port, the client id and InfluxDB's address.
"""

import json
import sys
import time
from bisect import bisect_right
from datetime import datetime
from math import log
from pathlib import Path

import numpy as np
import paho.mqtt.client as paho
from influxdb_client import InfluxDBClient, Point
from pydantic import BaseModel, Field

ELEMENTS = ("carbon", "hydrogen", "nitrogen", "oxygen")
BY_HEAT = [f"Lignite {x}" for x in "BA"] + [f"Subbituminous {x}" for x in "CBA"]
BY_HEAT += [f"High volatile {x} bituminous" for x in "CBA"]
BY_CARBON = [f"{x} volatile bituminous" for x in ("Medium", "Low")]
BY_CARBON += ["Semianthracite", "Anthracite", "Meta-anthracite"]


class Sample(BaseModel):
    time: datetime
    moisture: float = Field(ge=0, le=100)
    ash: float = Field(ge=0, le=100)
    volatile_matter: float = Field(ge=0, le=100)


def arrays(entries):
    return {name: np.array(value) if isinstance(value, list) else value for name, value in entries.items()}


def estimate(x):
    """Each element's estimate, low end and high end, dry ash-free, and whether the coal is a usual one."""
    envelope, spread = fit["envelope"], fit["spread"]
    scaled = (x - fit["offset"]) / fit["scale"]
    lifted = np.array([*scaled, scaled @ scaled, 1])
    fitted = np.exp(fit["exponents"] @ lifted) @ fit["weights"] + lifted @ fit["slopes"]
    white = (x - envelope["mean"]) @ envelope["whitening"]
    distance = max((white @ white) ** 0.5, *(abs(x - envelope["centre"]) / envelope["reach"]))
    shape = np.minimum(np.maximum(x @ spread["slopes"], spread["narrowest"]), spread["widest"])
    reach = np.exp(shape + spread["level"]) * (1.5 * min(distance, 10) if distance > 1 else 1)
    return np.array([fitted, fitted - reach, fitted + reach]).T.clip(0.05, 100), distance <= 1


def predict(moisture, ash, volatile):
    share = 1 - (moisture + ash) / 100
    x = np.array([volatile / share, ash / (1 - moisture / 100), log(2 + moisture / (1 - ash / 100))])
    bands, usual = estimate(x)
    bands = (bands * share).tolist()
    whole, least, others = 100 * share, 0.05 * share, sum(band[0] for band in bands[:3])
    sulfur = min(max(whole - others - bands[3][0], least), 8 * share)
    oxygen = max(whole - sulfur - others, least)
    fill, shift = (whole - sulfur - oxygen) / others, oxygen - bands[3][0]
    fields = {}
    for name, band in zip(ELEMENTS, bands, strict=True):
        for end, value in zip(("", "_low", "_high"), band, strict=True):
            fields[name + end] = max(value + shift, 0.0) if name == "oxygen" else value * fill
    carbon, hydrogen = fields["carbon"], fields["hydrogen"]
    gross = 0.3491 * carbon + 1.1783 * hydrogen + 0.1005 * sulfur - 0.1034 * oxygen
    gross -= 0.0151 * fields["nitrogen"] + 0.0211 * ash
    organic = max(100 - 1.08 * ash - 0.44, moisture + 1)
    fixed_carbon = 100 * (100 - moisture - ash - volatile - 0.12) / (organic - moisture)
    if fixed_carbon >= 69:
        rank = BY_CARBON[bisect_right((78, 86, 92, 98), fixed_carbon)]
    else:
        heat = 100 * (gross / 0.002326 - 40) / organic
        rank = BY_HEAT[bisect_right((6300, 8300, 9500, 10500, 11500, 13000, 14000), heat)]
    fields["co2_factor"] = 440.09 / 12.011 * carbon / (gross - 0.024417 * (8.936 * hydrogen + moisture))
    return fields | {"rank": rank, "basis": "as received", "quality": "good" if usual else "extrapolated"}


def on_message(_client, _data, message):
    sample = Sample.model_validate_json(message.payload)
    point = Point("coal_elements").tag("asset", message.topic.split("/")[1]).time(sample.time)
    for name, value in predict(sample.moisture, sample.ash, sample.volatile_matter).items():
        point.field(name, value)
    batch.append(point.to_line_protocol())


def write():
    """InfluxDB 1.6 lacks the path that the client's `write_api` uses."""
    headers = {"Content-Type": "text/plain"}
    influxdb.api_client.call_api("/write", "POST", {}, [("db", "plant")], headers, "\n".join(batch))
    batch.clear()


if __name__ == "__main__":
    fit_file, port, client_id, url = sys.argv[1:]
    fit = json.loads(Path(fit_file).read_text(), object_hook=arrays)
    batch, influxdb = [], InfluxDBClient(url)
    client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, clean_session=False)
    client.on_connect = lambda *_: client.subscribe("plant/+/coal", 1)
    client.on_message = on_message
    client.connect("127.0.0.1", int(port))
    written = time.monotonic()
    while client.loop(0.1) == paho.MQTT_ERR_SUCCESS:
        if batch and (len(batch) >= fit["batch"] or time.monotonic() - written > 0.25):
            write()
            written = time.monotonic()
