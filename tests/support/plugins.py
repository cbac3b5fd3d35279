"""Small plugins whose right answers are plain to see."""

import os
import time

import numpy as np

from softsense import Alarm, Input, Output, Plugin


class Echo(Plugin):
    """y is x, except for the numbers that make it misbehave."""

    pause: float = 0
    gain: float = 1
    inputs = (Input("x"),)
    outputs = (Output("y"),)
    alarms = (Alarm(name="high_y", signal="y", above=1e9),)

    def predict(self, rows):
        x = rows["x"]
        time.sleep(self.pause * rows.size + 3600 * (x == -2).any())
        if (x == -1).any():
            raise RuntimeError("minus one")
        if (x == -3).any():
            os._exit(9)
        return {"y": x * self.gain}


class Twice(Plugin):
    """Reads what Echo gives."""

    inputs = (Input("y"),)
    outputs = (Output("z"), Output("predicted"))

    def predict(self, rows):
        return {"z": 2 * rows["y"], "predicted": rows.predicted("y") * 1.0}


class Negative(Plugin):
    inputs = (Input("x"),)
    outputs = (Output("minus_x"),)

    def predict(self, rows):
        return {"minus_x": -rows["x"]}


class Unbounded(Plugin):
    inputs = (Input("x"),)
    outputs = (Output("a"), Output("b"), Output("c"))

    def predict(self, rows):
        return {"a": rows["x"] * np.nan, "b": rows["x"] * np.inf, "c": np.where(rows["x"] > 0, 1.5, np.nan)}


class Coal(Plugin):
    """Shows the analysis that it was given."""

    inputs = (Input("moisture"), Input("ash"), Input("sulfur", optional=True))
    outputs = (Output("m"), Output("a"), Output("s"))

    def predict(self, rows):
        return {"m": rows["moisture"], "a": rows["ash"], "s": rows["sulfur"]}


class Boiler(Plugin):
    """Shows what was joined to each instant."""

    delay: float = 0
    outputs = tuple(map(Output, ("t", "o", "a", "s", "age", "carbon_in_ash")))

    def spec(self):
        inputs = (
            Input("flue_temp", hold=60, frozen_after=600),
            Input("flue_o2", hold=60),
            Input("ash", hold=86400, delay=self.delay),
            Input("sulfur", optional=True),
            Input("fly_ash_carbon", optional=True),
        )
        return type(super().spec())(inputs, self.outputs)

    def predict(self, rows):
        shown = [rows[name] for name in ("flue_temp", "flue_o2", "ash", "sulfur")]
        shown += [rows.sample_age(), rows["fly_ash_carbon"]]
        return {output.name: column for output, column in zip(self.outputs, shown, strict=True)}


class Windows(Plugin):
    inputs = (
        Input("now", signal="p", hold=50, frozen_after=100),
        Input("before", signal="p", hold=15, delay=30, optional=True),
        Input("mean", signal="p", hold=15, delay=10, average=45, valid=(0, 3), optional=True),
    )
    outputs = (Output("a"), Output("b"), Output("c"))

    def predict(self, rows):
        return {"a": rows["now"], "b": rows["before"], "c": rows["mean"]}


class Log(Plugin):
    inputs = (Input("resistivity"), Input("porosity"), Input("gamma_ray", optional=True))
    outputs = (Output("r"), Output("p"), Output("g"))

    def predict(self, rows):
        return {"r": rows["resistivity"], "p": rows["porosity"], "g": rows["gamma_ray"]}


class Counter(Plugin):
    """Estimates the sum of the labels that it has learnt."""

    inputs = (Input("x"),)
    outputs = (Output("total"),)
    _total: float = 0.0

    def predict(self, rows):
        return {"total": np.full(rows.size, self._total)}

    def learn(self, rows, labels):
        self._total += float(np.nansum(labels["total"]))

    def snapshot(self):
        return {"total": self._total}

    def restore(self, state):
        self._total = state["total"]
