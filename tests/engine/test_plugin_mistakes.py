"""What a new plugin author gets wrong is understood, or else named with its cure."""

import os

import numpy as np
import pytest

import softsense
from softsense import Alarm, Input, Output, Plugin, SoftsenseError, Spec, check_plugin
from softsense.engine.table import TableRun
from support import plugins
from support.command import softsense as command

HEAT = {"net_cv": np.array([20.0, 25.0])}


def feeder(answer, interval=False):
    class Feeder(Plugin):
        inputs = (Input("net_cv"), Input("sulfur", optional=True))
        outputs = (Output("coal_feed", interval=interval),)

        def predict(self, rows):
            return answer(rows)

    return Feeder


MISTAKES = [
    (feeder(lambda rows: {"coalfeed": rows["net_cv"]}), "'coalfeed'.*Did you mean 'coal_feed'"),
    (feeder(lambda rows: {"coal_feed": rows["net_cv"]}, True), "'coal_feed_low' or 'coal_feed_high'"),
    (feeder(lambda rows: {"coal_feed": np.fmax(rows["netcv"], 1)}), "'netcv'.*Did you mean 'net_cv'"),
    (feeder(lambda rows: {"coal_feed": rows.sigma("ash")}), "'ash'.*Add it to `inputs`"),
    (feeder(lambda rows: rows["net_cv"]), 'return {"coal_feed": values}'),
    (feeder(lambda rows: {"coal_feed": np.ones((rows.size, 2))}), "'coal_feed' with shape"),
]


@pytest.mark.parametrize(("plugin", "said"), MISTAKES)
def test_a_wrong_key_or_shape_is_an_error_everywhere(plugin, said):
    with pytest.raises(SoftsenseError, match=said):
        softsense.predict(plugin, HEAT)
    with pytest.raises(AssertionError, match=said):
        check_plugin(plugin)
    as_in_the_agent = TableRun(plugin())
    as_in_the_agent.model.strict = False
    result = as_in_the_agent.feed(HEAT)
    assert all(quality.startswith("plugin error") for quality in result["quality"])
    assert np.isnan(result["coal_feed"]).all()


def test_a_column_vector_and_an_absent_optional_input_are_fine():
    def answer(rows):
        feed = np.fmax(rows["net_cv"], rows["sulfur"])[:, None]
        return {"coal_feed": feed, "coal_feed_low": feed - 1, "coal_feed_high": feed + 1}

    check_plugin(feeder(answer, interval=True))
    assert softsense.predict(feeder(answer, interval=True), HEAT)["coal_feed_low"].tolist() == [19, 24]


def test_declarations_with_one_meaning_are_accepted():
    class Loose(Plugin):
        inputs = ("net_cv", Input("draught", hold="10m", aliases="suction", optional=True))
        outputs = Output("twice")
        alarms = Alarm(name="high", signal="twice", above=99)
        uses = "heating_value"

        def predict(self, rows):
            return {"twice": 2 * rows["net_cv"]}

    inputs = (Input("net_cv"), Input("draught", hold=600, aliases=("suction",), optional=True))
    assert Loose().spec() == Spec(inputs, (Output("twice"),), (Loose.alarms,), ("heating_value",))
    coal = {"moisture": [11.1], "ash": [10.0], "volatile_matter": [35.0]}
    assert softsense.predict(Loose, coal)["twice"] == 2 * softsense.predict("heating_value", coal)["net_cv"]


def test_other_declarations_are_refused_with_the_cure():
    with pytest.raises(SoftsenseError, match=r"`input = \.\.\.`.*Did you mean 'inputs'"):

        class Singular(Plugin):
            input = (Input("x"),)

    with pytest.raises(SoftsenseError, match="`gain: float"):

        class Untyped(Plugin):
            gain = 2

    class Misspelt(Plugin):
        inputs, outputs = ("x",), ("y",)

        def perdict(self, rows):
            return {"y": rows["x"]}

    with pytest.raises(SoftsenseError, match=r"needs a method `predict.*perdict"):
        softsense.predict(Misspelt, {"x": [1]})
    with pytest.raises(SoftsenseError, match="hold of 'x': 'soon' is not a duration"):
        Input("x", hold="soon")
    with pytest.raises(SoftsenseError, match=r"valid=\(low, high\)"):
        Input("x", (0, 1))
    with pytest.raises(SoftsenseError, match=r"`inputs` holds Output.*Input\(\.\.\.\)"):
        Spec((Output("x"),), ())


def test_a_plugin_that_always_raises_is_not_halved_to_the_end():
    calls = []
    with pytest.raises(SoftsenseError, match=r"every row tried: ZeroDivisionError.*mistakes\.py, line"):
        softsense.predict(feeder(lambda rows: calls.append(1) or 1 / 0), {"net_cv": np.full(100_000, 20.0)})
    assert len(calls) < 100


def test_a_long_bad_stretch_costs_only_its_own_rows():
    quality = softsense.predict(plugins.Echo, {"x": [-1] * 300 + [1] * 10})["quality"]
    assert quality.tolist() == ["plugin error: RuntimeError: minus one"] * 300 + ["good"] * 10


@pytest.mark.parametrize("rows", [3, 5000])
def test_the_command_fails_with_the_plugin(rows, tmp_path):
    arguments = ("predict", "support.plugins:Echo", "-", "-o", tmp_path / "out.csv")
    done = command(*arguments, input="x\n" + "-1\n" * rows, check=False)
    assert done.returncode == 1
    assert "Echo fails on every row tried: RuntimeError: minus one" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_degree_sign_does_not_stop_a_command_in_an_ascii_locale():
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert r"\xb0C" in command("plugins", "slagging", env=plain).stdout
