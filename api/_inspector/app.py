"""The inspector as an ASGI app, which may be mounted under any prefix."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TypeAlias

from attrs import evolve, frozen
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from greenroom._http.bodies import read_body
from greenroom._http.endpoints import Endpoint
from greenroom._http.errors import HttpError, no_such_path
from greenroom._http.gate import Gate
from greenroom._http.identity import view_of
from greenroom._http.replies import json_response
from greenroom._inspector.actions import ACTIONS, act
from greenroom._inspector.assets import asset_response, read_assets
from greenroom._inspector.pages import VIEWS, page_of
from greenroom._inspector.visit import Visit
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._stores.errors import StoreError, StoreUnavailable

Room: TypeAlias = Callable[[str | None], AbstractContextManager[object]]
"""Holds a place for one request of a tenant's, or raises `HttpError`."""


def inspector_app(
    get_runtime: Callable[[], Runtime],
    gate: Gate,
    *,
    by: str | None = None,
    room: Room = nullcontext,
) -> ASGIApp:
    """`get_runtime` is called for each request. `by` is the name of callers who have none."""
    inspector = _Inspector(get_runtime, gate, by, room)
    return Router(
        [
            _route("GET", "/", inspector.asset, "index.html"),
            *(_route("GET", f"/static/{name}", inspector.asset, name) for name in read_assets()),
            *(_route("GET", f"/views/{name}", inspector.view, name) for name in VIEWS),
            *(_route("POST", f"/actions/{name}", inspector.action, name) for name in ACTIONS),
        ],
        default=Endpoint(_nowhere),
    )


@frozen
class _Inspector:
    get_runtime: Callable[[], Runtime]
    gate: Gate
    by: str | None
    room: Room

    async def asset(self, name: str, request: Request) -> Response:
        self.gate.check_site(request)
        return asset_response(name)

    async def view(self, name: str, request: Request) -> Response:
        visit = await self._admit(request)
        try:
            # The inbox, like the actions, is how a person relieves a server that is full.
            with nullcontext() if name == "approvals" else self.room(visit.runtime.tenant):
                return json_response(await page_of(name, visit))
        except StoreError as error:
            # Its words may name the store's file or host, which is no business of a tenant's.
            if isinstance(error, StoreUnavailable) or visit.identity.tenant is not None:
                raise
            raise HttpError(409, "unreadable", str(error)) from None

    async def action(self, name: str, request: Request) -> Response:
        visit = await self._admit(request)
        # No form of another site can send this type, with whatever cookies the host may rely on.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            raise HttpError(415, "unsupported_media_type", "Send the body as application/json.")
        message = await act(name, await read_body(request), visit.runtime, visit.identity)
        return json_response({"message": message})

    async def _admit(self, request: Request) -> Visit:
        identity = await self.gate.admit(request)
        return Visit(
            identity=evolve(identity, name=identity.name or self.by),
            runtime=view_of(self.get_runtime(), identity),
            query=request.query_params,
        )


def _route(
    method: str, path: str, answer: Callable[[str, Request], Awaitable[Response]], name: str
) -> Route:
    return Route(path, Endpoint(partial(answer, name), method), name=name)


async def _nowhere(request: Request) -> Response:
    raise no_such_path()
