"""Who is let in, and what `/health` and `/metrics` say."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from support.agent import COAL, COAL_MODEL, Agent, publish
from support.command import softsense
from support.page import request, view
from support.servers import Mosquitto, free_port, wait_for

TOKEN = "correct-horse-电池"
BEARER = f"Bearer {TOKEN}".encode()
RULE = '[[alarm]]\nname = "rich"\nsignal = "carbon"\nabove = 10\n'
ACKNOWLEDGE = json.dumps({"action": "acknowledge", "asset": "unit-1", "alarm": "rich", "who": "shift A"})
JSON = {"Content_Type": "application/json"}
PRIVATE = ["/", "/health", "/metrics", "/api/overview", "/history.csv?measurement=alarms", "/static/page.js"]


@pytest.fixture(scope="module")
def shared_broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("mosquitto")) as broker:
        yield broker


@pytest.fixture(scope="module")
def local(tmp_path_factory, shared_broker):
    with Agent(tmp_path_factory.mktemp("local"), shared_broker, body=COAL_MODEL + RULE, web=True) as agent:
        publish(shared_broker, [("plant/unit-1/coal", COAL)])
        wait_for(lambda: states(agent))
        yield agent


@pytest.fixture(scope="module")
def locked(tmp_path_factory, shared_broker):
    body = f'token = "{TOKEN}"\n{COAL_MODEL}'
    with Agent(
        tmp_path_factory.mktemp("locked"), shared_broker, body=body, mqtt='client_id = "locked"', web=True
    ) as agent:
        yield agent
        assert TOKEN not in agent.log and "Traceback" not in agent.log


def states(agent):
    return [alarm["state"] for alarm in view(agent, "alarms")["alarms"]]


def test_without_a_token_only_this_machines_names_are_answered(local):
    for host in ("localhost", f"localhost:{local.port}", "127.0.0.1", "[::1]:80"):
        assert request(local, "/api/overview", Host=host).status == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", ""):
        assert {request(local, path, Host=host).status for path in PRIVATE} == {403}
    assert request(local, "/alive", Host="other.example").status == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        (JSON | {"Sec_Fetch_Site": "cross-site"}, 403),
        (JSON | {"Sec_Fetch_Site": "same-site"}, 403),
        (JSON | {"Origin": "http://other.example"}, 403),
        (JSON | {"Origin": "null"}, 403),
        ({"Content_Type": "text/plain"}, 415),
    ],
)
def test_a_request_made_for_another_site_changes_nothing(local, headers, status):
    assert request(local, "/api/alarms", "POST", ACKNOWLEDGE, **headers).status == status
    assert states(local) == ["unacknowledged"]


@pytest.mark.parametrize(
    ("change", "status", "said"),
    [
        ({"who": " "}, 400, "who"),
        ({"action": "reset"}, 400, "action"),
        ({"alarm": "rick"}, 400, "Did you mean 'rich'"),
        ({"action": "shelve", "seconds": 1e300}, 400, "at most a year"),
        ({"note": "x" * 20_000}, 413, "at most"),
    ],
)
def test_a_bad_action_is_refused_with_its_cause(local, change, status, said):
    reply = request(local, "/api/alarms", "POST", json.dumps(json.loads(ACKNOWLEDGE) | change), **JSON)
    assert (reply.status, said in reply.text, states(local)) == (status, True, ["unacknowledged"])


def test_another_sites_page_cannot_read_frame_or_acknowledge_but_may_link(local, page):
    class OtherSite(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(
                f'<a href="{local.url}/#alarms">link</a><iframe src="{local.url}/"></iframe>'.encode()
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        site.shutdown()
    fetch = "([url, options]) => fetch(url, options).then((reply) => reply.text(), () => 'refused')"
    assert page.evaluate(fetch, [f"{local.url}/api/alarms", {}]) == "refused"
    for options in ({"mode": "no-cors"}, {"headers": {"content-type": "application/json"}}):
        page.evaluate(fetch, [f"{local.url}/api/alarms", options | {"method": "POST", "body": ACKNOWLEDGE}])
    assert states(local) == ["unacknowledged"]
    assert not page.frames[1].url.startswith(local.url)
    page.get_by_role("link").click()
    expect(page.get_by_role("button", name="Acknowledge")).to_be_visible(timeout=60_000)


def test_with_a_token_only_liveness_is_open(locked):
    ticket = f"softsense-{locked.port}=9999999999.{'0' * 64}"
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}, {"Cookie": ticket}):
        assert {request(locked, path, **headers).status for path in PRIVATE} == {401}
        assert request(locked, "/api/alarms", "POST", ACKNOWLEDGE, **JSON, **headers).status == 401
    assert request(locked, "/alive").status == 200
    assert request(locked, "/metrics", Authorization=BEARER, Host="plant-server").status == 200


def test_a_browser_logs_in_and_never_holds_the_token(locked, page):
    page.goto(locked.url)
    for token, answer in (("wrong", "That is not the token."), (TOKEN, "Model health")):
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Log in").click()
        expect(page.get_by_text(answer)).to_be_visible(timeout=60_000)
    (cookie,) = page.context.cookies()
    assert cookie["httpOnly"] and "horse" not in cookie["value"] + page.url + page.content()
    page.context.clear_cookies()
    expect(page.get_by_label("Token")).to_be_visible(timeout=60_000)


def test_plotlys_script_is_kept_by_the_browser_and_data_is_not(local):
    script = request(local, "/static/plotly.js")
    assert "plotly.js" in script.text[:200]
    assert request(local, "/static/plotly.js", If_None_Match=script.headers["etag"]).status == 304
    assert request(local, "/api/overview").headers["cache-control"] == "no-store"


def test_a_taken_port_and_an_open_address_without_a_token_are_refused(tmp_path, shared_broker, local):
    for web, said in (
        (f"port = {local.port}", "Choose another host or port"),
        ('host = "0.0.0.0"', "the page needs"),
    ):
        agent = Agent(
            tmp_path, shared_broker, body=f"[web]\n{web}\n{COAL_MODEL}", mqtt='client_id = "second"'
        )
        done = softsense("run" if "port" in web else "check", agent.config, check=False)
        assert done.returncode and said in done.stderr


def test_health_tells_the_truth_and_no_secret(tmp_path, broker, influxdb):
    def health(status, *problems):
        def matches():
            reply = request(agent, "/health")
            return (reply.status, set(json.loads(reply.text)["problems"])) == (status, set(problems))

        wait_for(matches, what=lambda: request(agent, "/health").text)
        for path in ("/health", "/metrics", "/api/overview", "/api/sources"):
            assert "hush" not in request(agent, path).text
        families = text_string_to_metric_families(agent.metrics())
        return {sample.name: sample.value for family in families for sample in family.samples}

    secrets = 'username = "agent"\npassword = "hush-1"'
    with Agent(tmp_path, broker, influxdb, mqtt=secrets, influx=secrets, web=True) as agent:
        assert health(200)["softsense_healthy"] == 1

        hook = f'[[notify]]\nname = "hook"\nwebhook = "http://127.0.0.1:{free_port()}/hush-2"\n'
        agent.configure(COAL_MODEL + RULE + hook)
        agent.wait_for_log("changed configuration is running")
        publish(broker, [("plant/unit-1/coal", COAL), ("plant/unit-1/coal", b"{")])
        (channel,) = wait_for(lambda: json.loads(request(agent, "/health").text)["problems"])
        metrics = health(200, channel)
        wait_for(lambda: "softsense_rejects_total 1.0" in agent.metrics())
        assert "hook" in channel and metrics["softsense_alarms"] == 1
        agent.configure(COAL_MODEL)
        health(200)

        influxdb.stop()
        publish(broker, [("plant/unit-1/coal", COAL)])
        assert health(503, "influxdb")["softsense_outbox_points"] >= 1
        influxdb.start()
        health(200)

        broker.stop()
        assert health(503, "broker")["softsense_broker_connected"] == 0
        assert request(agent, "/alive").status == 200
        agent.stop()
