"""Takes a request from the gate to its handler, and whatever comes of that to the client."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import cached_property, partial
from urllib.parse import quote

from attrs import frozen
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from greenroom._http.bodies import read_body
from greenroom._http.endpoints import Endpoint, check_method
from greenroom._http.gate import Gate
from greenroom._http.identity import view_of
from greenroom._http.replies import json_response
from greenroom._server import shapes
from greenroom._server.capacity import Capacity
from greenroom._server.exchange import Exchange
from greenroom._server.openapi import Json, document_of
from greenroom._server.routes import ROUTES
from greenroom._server.routing import find_route, own_path
from greenroom._server.runs import Runs
from greenroom._serving.app import ToolsApp
from greenroom.actors._agents.definition import Definition
from greenroom.actors._runtime.runtime import Runtime


@frozen
class Service:
    """What a server has only while it is serving."""

    runtime: Runtime
    runs: Runs


@frozen(kw_only=True, eq=False)
class Api:
    """The ASGI app of the table of routes. `service` raises `HttpError` while there is none."""

    gate: Gate
    capacity: Capacity
    agents: Mapping[str, Definition]
    service: Callable[[], Service]
    tools: ToolsApp | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with ExitStack() as until_replied:
            await Endpoint(partial(self._answer, until_replied))(scope, receive, send)

    async def _answer(self, until_replied: ExitStack, request: Request) -> ASGIApp:
        if (path := own_path(request.scope)) in ("/health", "/openapi.json"):
            return self._describe_itself(request, path)
        identity = await self.gate.admit(request)
        route, id = find_route(ROUTES, request.scope)
        service = self.service()
        runtime = view_of(service.runtime, identity)
        if not route.relieves:
            until_replied.enter_context(self.capacity.for_request(runtime.tenant))
        limit = self.capacity.max_body_bytes
        body = await read_body(request, limit) if route.method == "POST" else b""
        exchange = Exchange(
            request=request,
            body=body,
            id=id,
            identity=identity,
            runtime=runtime,
            agents=self.agents,
            runs=service.runs,
        )
        reply = await route.handler(exchange, route.read(request, body))
        return reply if callable(reply) else json_response(reply)

    def _describe_itself(self, request: Request, path: str) -> ASGIApp:
        """These two say nothing of any agent or tenant, so they need no credentials."""
        self.gate.check_site(request)
        check_method(request, "GET")
        if path == "/health":
            self.service()
            return json_response(shapes.Health())
        here = {"url": quote(request.scope.get("root_path") or "/")}
        return json_response(self._document | {"servers": [here]})

    @cached_property
    def _document(self) -> Json:
        document = document_of(ROUTES)
        if self.tools is not None:
            of_tools = self.tools.openapi()
            document["paths"] |= of_tools["paths"]
            document["components"]["schemas"] |= of_tools["components"]["schemas"]
        return document
