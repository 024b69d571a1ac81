"""The routes of a toolbox, for a server to mount. They need no lifespan."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp

from greenroom._http.endpoints import Endpoint
from greenroom._http.errors import HttpError
from greenroom._http.gate import Gate
from greenroom._http.identity import Identity
from greenroom._http.replies import json_response
from greenroom._http.waiting import in_thread
from greenroom._serving.http.calling import call_tool
from greenroom._serving.http.openapi import openapi_of
from greenroom._serving.listing import listing_of
from greenroom._serving.service import ToolService
from greenroom._serving.toolbox import Toolbox
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._extras import load_extra

if TYPE_CHECKING:
    from greenroom._serving.mcp.streamable import StreamableHttp

_Handler: TypeAlias = Callable[[Identity, Request], Awaitable[ASGIApp]]


class ToolsApp:
    """`runtime` gives the operator's runtime, or raises `HttpError` while there is none."""

    def __init__(self, toolbox: Toolbox, gate: Gate, runtime: Callable[[], Runtime]) -> None:
        self._gate = gate
        self._service = ToolService(toolbox, runtime)
        self._mcp: StreamableHttp | None = None
        self.routes = [
            Route("/tools", self._gated(self._list_tools, "GET")),
            Route("/tools/{name}", self._gated(partial(call_tool, self._service))),
            Route("/mcp", self._gated(self._speak_mcp, "POST")),
        ]

    def openapi(self) -> dict[str, Any]:
        """The `paths` and `components` of the routes. MCP describes itself."""
        return openapi_of(self._service.toolbox)

    def _gated(self, handler: _Handler, method: str | None = None) -> Endpoint:
        async def answer(request: Request) -> ASGIApp:
            return await handler(await self._gate.admit(request), request)

        return Endpoint(answer, method)

    async def _list_tools(self, caller: Identity, request: Request) -> ASGIApp:
        return json_response({"tools": list(map(listing_of, self._service.toolbox.tools.values()))})

    async def _speak_mcp(self, caller: Identity, request: Request) -> ASGIApp:
        if self._mcp is None:
            try:
                await in_thread(partial(load_extra, "mcp", "mcp.server"))
            except ImportError as error:
                raise HttpError(501, "not_installed", f"Serving MCP {error}") from None
            from greenroom._serving.mcp.streamable import StreamableHttp

            self._mcp = self._mcp or StreamableHttp(self._service)
        return await self._mcp.exchange(caller, request)
