"""The addresses of the web port."""

from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import quote

import msgspec
import orjson
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, ProcessCollector, generate_latest
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from softsense.adapters.files.write_csv import csv_bytes
from softsense.adapters.store.history import History
from softsense.adapters.store.journal import Command
from softsense.agent.control import Control
from softsense.agent.health import examine
from softsense.errors import SoftsenseError, did_you_mean
from softsense.web.charts import Charts
from softsense.web.latest import Latest
from softsense.web.monitoring import Metrics, verdict
from softsense.web.views import View, Views

if TYPE_CHECKING:
    from softsense.agent.service import Agent

_STATIC = Path(__file__).with_name("static")


class Query(msgspec.Struct):
    asset: str = ""
    model: str = ""
    output: str = ""
    measurement: str = ""
    find: str = ""
    page: int = 1
    seconds: int = 0
    known: str = ""
    """The version of a chart that the browser has."""


class Action(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["acknowledge", "shelve", "unshelve"]
    asset: str
    alarm: str
    who: Annotated[str, msgspec.Meta(pattern=r"\S", max_length=100)]
    note: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    seconds: float = 0.0


def application(agent: "Agent", latest: Latest) -> Starlette:
    core, views = agent.core, Views(agent, latest)
    charts, history = Charts(agent, views), History(core.store)
    registry = CollectorRegistry()
    registry.register(Metrics(agent))
    ProcessCollector(registry=registry)
    plotly = _plotly_files()

    def health(_: Request) -> Response:
        found = verdict(examine(agent))
        return _json(found, 503 if found["status"] == "failing" else 200)

    def metrics(_: Request) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    def view(build: Callable[[Query], View]) -> Callable[[Request], Response]:
        return lambda request: _json(build(_query(request)) | {"status": views.status()})

    def chart(build: Callable[[Query], View | None]) -> Callable[[Request], Response]:
        return lambda request: _json(build(_query(request)))

    async def act(request: Request) -> Response:
        # No form can send this type, so it stops browsers too old to say where a request comes from.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return PlainTextResponse("Send application/json.", 415)
        asked = msgspec.json.decode(await request.body(), type=Action)
        command = Command(
            asked.action, asked.asset, asked.alarm, asked.who.strip(), asked.seconds, asked.note
        )
        await run_in_threadpool(Control(core.journal, core.store).command, command)
        return Response(status_code=204)

    def download(request: Request) -> Response:
        query = _query(request)
        if query.measurement not in (known := history.measurements()):
            hint = did_you_mean(query.measurement[:200], known)
            return PlainTextResponse(f"The local history has no {query.measurement!r}.{hint}", 404)

        def pieces() -> Iterator[bytes]:
            # Without this mark, Excel garbles every name that is not ASCII.
            yield "\ufeff".encode()
            chunks = history.export(query.measurement, core.store.last("results"), query.asset or None)
            for place, chunk in enumerate(chunks):
                text = csv_bytes(chunk)
                yield text.partition(b"\n")[2] if place else text

        name = quote("-".join(filter(None, (query.asset[:100], query.measurement))), safe="")
        disposition = {"content-disposition": f"attachment; filename*=UTF-8''{name}.csv"}
        return StreamingResponse(pieces(), headers=disposition, media_type="text/csv")

    async def plotly_script(request: Request) -> Response:
        return await plotly.get_response("plotly.min.js", request.scope)

    routes = [
        Route("/", lambda _: FileResponse(_STATIC / "index.html")),
        Route("/health", health),
        Route("/metrics", metrics),
        Route("/history.csv", download),
        Route("/api/overview", view(lambda q: views.overview(q.find, q.page))),
        Route("/api/asset", view(lambda q: views.asset(q.asset))),
        Route("/api/alarms", view(lambda q: views.alarms(q.find, q.page))),
        Route("/api/alarms", act, methods=["POST"]),
        Route("/api/models", view(lambda q: views.models(q.find, q.page))),
        Route("/api/sources", view(lambda q: views.sources())),
        Route("/api/trend", chart(lambda q: charts.trend(q.asset, q.model, q.output, q.seconds, q.known))),
        Route("/api/log", chart(lambda q: charts.log(q.asset, q.model, q.known))),
        Route("/api/laboratory", chart(lambda q: charts.laboratory(q.asset, q.model, q.output, q.known))),
        Route("/static/plotly.js", plotly_script),
        Mount("/static", StaticFiles(directory=_STATIC)),
    ]
    refusals = (SoftsenseError, msgspec.DecodeError, UnicodeDecodeError)
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(refusals, _refuse))


def _plotly_files() -> StaticFiles:
    """Found without importing plotly, which would cost the agent memory for nothing."""
    package = find_spec("plotly")
    return StaticFiles(directory=Path((package and package.origin) or "").with_name("package_data"))


def _query(request: Request) -> Query:
    return msgspec.convert(dict(request.query_params), Query, strict=False)


def _json(content: Any, status: int = 200) -> Response:
    body = orjson.dumps(content, default=lambda array: array.tolist(), option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, status, media_type="application/json")


def _refuse(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400)
