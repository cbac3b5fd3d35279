import pytest

import softsense
from support.agent import Agent, publish
from support.beds import CURVES, bedded_log
from support.servers import wait_for


def test_streamed_logs_give_the_layers_of_their_files_across_a_restart(model, tmp_path, broker, influxdb):
    """One well is named and logged down; the other is cut, and logged up."""
    log = bedded_log(15, seed=7)
    files = {
        "named": {name: log[name] for name in ("depth", "layer", *CURVES)},
        "cut": {name: log[name][::-1] for name in ("depth", *CURVES)},
    }
    messages = [
        (f"field/{asset}/log", {name: column[row] for name, column in table.items()})
        for row in range(len(log["depth"]))
        for asset, table in files.items()
    ]
    body = f"""
        [[source]]
        topic = "field/{{asset}}/log"
        [[model]]
        plugin = "flooded_layer"
        settings = {{ model = '{model}' }}
    """

    def stored(asset):
        return influxdb.query(f"SELECT * FROM flooded_layer WHERE asset = '{asset}'")

    with Agent(tmp_path, broker, influxdb, body) as agent:
        publish(broker, messages[:401])
        agent.stop()
        publish(broker, messages[401:])
        agent.start()
        wait_for(lambda: len(stored("named")) == len(stored("cut")) == 15, what=lambda: agent.log)
    for asset, table in files.items():
        expected = softsense.predict("flooded_layer", table, model=model)
        for name in ("layer", "top", "bottom", "layer_class", "confidence"):
            assert [point[name] for point in stored(asset)] == pytest.approx(expected[name].tolist())
