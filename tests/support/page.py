"""Asking the web port, with and without a browser."""

import http.client
import json
import shutil
from contextlib import closing, contextmanager
from types import SimpleNamespace
from urllib.parse import urlencode


def request(agent, path, method="GET", body=None, **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", agent.port, timeout=60)) as link:
        link.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        reply = link.getresponse()
        return SimpleNamespace(status=reply.status, headers=reply.headers, text=reply.read().decode())


def view(agent, name, **query):
    reply = request(agent, f"/api/{name}?{urlencode(query)}")
    assert reply.status == 200, reply.text
    return json.loads(reply.text)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "chromium is not installed; tests/run says how to get it"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])
