"""Running unattended: reloads, bad plugins, backfill, folders and the checking commands."""

import json
import subprocess
import threading
import time

import pytest

from softsense.adapters.store.journal import Entry
from softsense.adapters.store.state import Store
from softsense.agent.core import Core
from softsense.agent.setup import Setup
from softsense.engine import sheet_rows
from softsense.records import Message
from support.agent import COAL, COAL_MODEL, Agent, Publisher, publish
from support.command import SOFTSENSE, softsense
from support.data import ROOT
from support.servers import free_port, wait_for

T0 = 1_700_000_000
SOURCE = '[[source]]\ntopic = "w/{asset}"\n'
ECHO = '[[model]]\nplugin = "support.plugins:Echo"\nname = "echo"\n'
NEGATIVE = '[[model]]\nplugin = "support.plugins:Negative"\nname = "negative"\n'
NOWHERE = "mqtt://127.0.0.1:1"


def test_a_change_is_taken_up_without_a_gap_and_an_invalid_one_is_refused(tmp_path, broker, influxdb):
    sent, stop = [], threading.Event()

    def stream():
        with Publisher(broker.port) as publisher:
            while not stop.wait(0.005):
                sent.append(len(sent) + 1)
                publisher.send([("w/1", {"x": sent[-1]})])

    with Agent(tmp_path, broker, influxdb, SOURCE + ECHO) as agent:
        (streaming := threading.Thread(target=stream, daemon=True)).start()
        agent.configure(SOURCE + ECHO + "settings.gian = 2")
        agent.wait_for_log("Did you mean 'gain'")
        agent.configure(SOURCE + ECHO + "settings.gain = -1\n" + SOURCE.replace("w/", "v/"))
        agent.wait_for_log("The changed configuration is running")
        time.sleep(0.5)
        stop.set()
        streaming.join()
        publish(broker, [("v/1", {"x": 0})])
        wait_for(lambda: influxdb.count("echo") == len(sent) + 1, what=lambda: agent.log)
    values = [point["y"] for point in influxdb.query("SELECT y FROM echo")][:-1]
    assert list(map(abs, values)) == sent and values[0] > 0 > values[-1]


def test_a_changed_model_file_is_taken_up(tmp_path, broker, influxdb):
    def train(slope):
        (tmp_path / "rows.csv").write_text(
            "p,t\n" + "".join(f"{n},{slope * n + n % 2 / 100}\n" for n in range(60))
        )
        softsense(
            "train",
            "soft_sensor",
            tmp_path / "rows.csv",
            "--set=target=t",
            "--learner=linear",
            "-o",
            tmp_path / "m.json",
        )

    train(1)
    with Agent(
        tmp_path, broker, influxdb, SOURCE + '[[model]]\nplugin = "soft_sensor"\nsettings.model = "m.json"'
    ) as agent:
        publish(broker, [("w/1", {"p": 10})])
        train(3)
        agent.wait_for_log("The changed configuration is running")
        (tmp_path / "m.json").write_text("{")
        agent.wait_for_log("refused")
        publish(broker, [("w/1", {"p": 10})])
        wait_for(lambda: influxdb.count("soft_sensor") == 2)
    assert [point["t"] for point in influxdb.query("SELECT t FROM soft_sensor")] == pytest.approx(
        [10, 30], abs=0.5
    )


def test_a_second_agent_on_the_same_folder_is_refused(tmp_path, broker):
    with Agent(tmp_path, broker) as agent:
        second = softsense("run", agent.config, check=False)
    assert second.returncode and "Another softsense is using" in second.stderr


@pytest.mark.parametrize(("poison", "why"), [(-2, "did not return"), (-3, "killed the agent")])
def test_a_plugin_that_hangs_or_kills_is_set_aside(tmp_path, broker, influxdb, poison, why):
    with Agent(
        tmp_path, broker, influxdb, SOURCE + ECHO + NEGATIVE + '[limits]\nplugin_timeout = "1s"'
    ) as agent:
        publish(broker, [("w/1", {"x": poison})])
        if poison == -3:  # as a service manager would
            assert agent.process.wait(60) == 9
            agent.start(wait=False)
        (alarm,) = wait_for(lambda: influxdb.query("SELECT * FROM alarms"), what=lambda: agent.log)
        publish(broker, [("w/1", {"x": 5})])
        wait_for(lambda: influxdb.count("negative") == 2)
        assert alarm["alarm"] == "echo.plugin_failed" and why in alarm["reason"]
        assert all(why in point["quality"] for point in influxdb.query("SELECT * FROM echo"))
        agent.configure(SOURCE + ECHO)
        agent.wait_for_log("plugin_failed cleared")
        publish(broker, [("w/1", {"x": 6})])
        wait_for(lambda: influxdb.count("echo", "y") == 1)


def test_kills_from_outside_are_not_blamed_on_the_plugin(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb, SOURCE + ECHO + "settings.pause = 1") as agent:
        publish(broker, [("w/1", {"x": 5})])
        for _ in range(3):
            wait_for(lambda: (tmp_path / "state" / "running").read_bytes().startswith(b"echo"))
            agent.kill()
            agent.start()
        assert wait_for(lambda: influxdb.query("SELECT * FROM echo"))[0]["y"] == 5


def test_a_slow_plugin_is_not_taken_for_hung(tmp_path, broker, influxdb):
    body = SOURCE + ECHO + 'settings.pause = 0.02\n[limits]\nplugin_timeout = "3s"'
    with Agent(tmp_path, broker, influxdb, body) as agent:
        publish(broker, [("w/1", [{"x": n} for n in range(250)])])
        wait_for(lambda: influxdb.count("echo") == 250, what=lambda: agent.log)
    assert influxdb.count("echo", "y") == 250


def test_a_row_that_breaks_the_engine_costs_only_itself(tmp_path, monkeypatch):
    add = sheet_rows.add
    monkeypatch.setattr(sheet_rows, "add", lambda *given: add(*given) if given[2] != (13,) else 1 / 0)
    core = Core(Setup(Agent(tmp_path, NOWHERE, body=SOURCE + ECHO).config))
    core.journal.append(Entry(1, [Message("w/1", b'{"x": %d}' % n, T0 * 10**9) for n in range(20)]))
    core.step()
    assert core.counts["results"] == 19
    assert "ZeroDivisionError" in core.store.rejects()[0][1].reason


def test_a_rule_on_a_raw_signal_needs_no_result_of_any_model(tmp_path, broker, influxdb):
    body = SOURCE + '[[model]]\nplugin = "boiler_efficiency"\nsettings.o2_basis = "dry"\n'
    body += '[[alarm]]\nname = "hot"\nsignal = "flue_temp"\nabove = 180\n'
    with Agent(tmp_path, broker, influxdb, body) as agent:
        publish(broker, [("w/1", {"time": T0 + n, "flue_temp": 900 + n}) for n in range(0, 90, 10)])
        (alarm,) = wait_for(lambda: influxdb.query("SELECT * FROM alarms"), what=lambda: agent.log)
    assert (alarm["alarm"], alarm["time"]) == ("hot", (T0 + 60) * 10**9)


def test_rejects_run_again_once_the_mapping_is_mended(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb, SOURCE + ECHO) as agent:
        publish(broker, [("w/1", {"time": T0, "ex": 3}), ("w/1", b"{")])
        wait_for(lambda: softsense("rejects", agent.config).stdout.count("w/1") == 2)
        agent.configure(SOURCE + 'map = { x = "ex" }\n' + ECHO)
        agent.wait_for_log("The changed configuration is running")
        assert "1 of 2" in softsense("rejects", agent.config, "rerun").stdout
        assert wait_for(lambda: influxdb.query("SELECT y FROM echo")) == [{"time": T0 * 10**9, "y": 3}]
        assert "0 of 1" in softsense("rejects", agent.config, "rerun").stdout


def test_a_watched_sheet_yields_only_new_and_changed_rows_across_a_restart(tmp_path, broker, influxdb):
    (tmp_path / "lab").mkdir()
    sheet = tmp_path / "lab" / "coal.csv"
    sheet.write_text("Sample;Mar;Aar;Var\nA;10,5;10;30\nB;11;12;30\n")
    body = '[[source]]\nfolder = "lab"\nasset = "u1"\n[[model]]\nplugin = "coal_elements"'
    with Agent(tmp_path, broker, influxdb, body) as agent:
        wait_for(lambda: influxdb.count("coal_elements") == 2, what=lambda: agent.log)
        agent.kill()
        sheet.write_text("Sample;Mar;Aar;Var\nA;10,5;10;30\nB;11;13;30\nC;9;9;31\n")
        agent.start()
        revised = wait_for(lambda: influxdb.query("SELECT * FROM coal_elements_revised"))
    assert [point["sample"] for point in influxdb.query("SELECT * FROM coal_elements")] == ["A", "B", "C"]
    assert [point["sample"] for point in revised] == ["B"]


def test_an_interrupted_replay_is_rerun_without_doubling_or_alarming(tmp_path, influxdb):
    count = 60_000
    (history := tmp_path / "history.csv").write_text(
        "time,x\n" + "".join(f"{T0 + n},{n * 1e5}\n" for n in range(count))
    )
    # So little memory that the rows themselves are soon forgotten.
    agent = Agent(
        tmp_path, NOWHERE, influxdb, SOURCE + ECHO + 'settings.pause = 2e-5\n[limits]\nmemory = "100kB"'
    )
    (tmp_path / "support").symlink_to(ROOT / "tests" / "support")
    first = subprocess.Popen([*SOFTSENSE, "replay", agent.config, history])
    wait_for(
        lambda: (tmp_path / "state" / "running").exists() and Store(tmp_path / "state").last("results") > 2
    )
    first.kill()
    assert first.wait() < 0
    assert "had been before" in softsense("replay", agent.config, history).stderr
    softsense("replay", agent.config, history)
    assert Store(tmp_path / "state").get("agent", "counts")["results"] == influxdb.count("echo") == count
    assert influxdb.query("SHOW MEASUREMENTS") == [{"name": "echo"}]


def test_replay_joins_files_by_time_through_a_running_agent(tmp_path, broker, influxdb):
    (tmp_path / "tags.csv").write_text(
        "time,flue_temp,flue_o2\n" + "".join(f"{T0 + n},140,4\n" for n in (30, 20, 10, 0))
    )
    (tmp_path / "coal.csv").write_text(f"time,ash\n{T0},10\n{T0 + 20},20\n")
    with Agent(tmp_path, broker, influxdb, SOURCE + ECHO.replace("Echo", "Boiler")) as agent:
        softsense("replay", agent.config, tmp_path / "tags.csv", tmp_path / "coal.csv", "--asset", "u")
        points = wait_for(lambda: influxdb.query("SELECT * FROM echo WHERE asset = 'u'"))
    assert [point["a"] for point in points] == [10, 10, 20, 20]
    assert not influxdb.count("echo_revised")


def test_replay_reads_a_file_as_the_sources_would(tmp_path, influxdb):
    (tmp_path / "export.csv").write_text(
        "time,TE_1,flue_o2,ash\n2027-01-04 09:00,212,4,10\n2027-01-04 10:00,212,,10\n"
    )
    body = (
        SOURCE + 'timezone = "Europe/Warsaw"\nmap.flue_temp = "TE_1:degF"\n' + ECHO.replace("Echo", "Boiler")
    )
    said = softsense(
        "replay", Agent(tmp_path, NOWHERE, influxdb, body).config, tmp_path / "export.csv"
    ).stderr
    first = influxdb.query("SELECT * FROM echo")[0]
    assert (first["time"], first["t"]) == (1_799_049_600 * 10**9, pytest.approx(100))
    assert "echo: 1 good, 1 missing flue_o2." in said


def test_check_names_each_connection_that_fails(tmp_path, broker, influxdb):
    assert "moisture [%]" in softsense("check", Agent(tmp_path, broker, influxdb).config).stdout
    broken = Agent(tmp_path, f"mqtt://127.0.0.1:{free_port()}", influxdb, database="nowhere")
    said = softsense("check", broken.config, check=False)
    assert said.returncode and "Connection refused" in said.stderr and "database not found" in said.stderr
    assert not (tmp_path / "state").exists()


def test_check_listens_and_suggests_a_mapping(tmp_path, broker):
    publish(
        broker,
        [("plant/u/coal", COAL | {"time": T0}), ("plant/v/coal", {"time": T0, "moistur": 9})],
        retain=True,
    )
    said = softsense(
        "check", Agent(tmp_path, broker, body=COAL_MODEL).config, "--listen", "--seconds=1"
    ).stdout
    assert "volatile_matter" in said.partition("plant/u/coal")[2]
    assert 'moisture = "moistur"' in said


def test_simulated_streams_reach_the_agent(tmp_path, broker, influxdb):
    with Agent(tmp_path, broker, influxdb) as agent:
        softsense("simulate", "laboratory", "--config", agent.config, "--seconds=0.5", "--asset=lab")
        assert wait_for(lambda: influxdb.query("SELECT * FROM coal_elements"))[0]["asset"] == "lab"
        assert json.loads(softsense("alarms", agent.config, "--json").stdout) == []


def test_the_demo_shows_both_kinds_of_prediction():
    said = softsense("demo", "--seconds=5", "--port=0")
    assert "coal_elements" in said.stdout and "water_cut" in said.stdout and not said.stderr
