"""The app that users mount."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

import anyio
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute, Mount, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from greenroom._http.bodies import MAX_BODY_BYTES
from greenroom._http.errors import HttpError
from greenroom._http.gate import Authenticate, Gate
from greenroom._inspector.app import inspector_app
from greenroom._server.api import Api, Service
from greenroom._server.capacity import Capacity
from greenroom._server.runs import Runs
from greenroom._serving.app import ToolsApp
from greenroom._serving.toolbox import Toolbox
from greenroom.actors._agents.definition import Definition, checked_agent
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.runtime import Runtime
from greenroom.effects._groups import ungrouped


class Server:
    """An ASGI app for sessions, runs, events and approvals. It answers 503 unless it is `serving`.

    Args:
        agents: The agents and workflows that clients may run, by name.
        toolbox: Tools to serve at `/tools` and `/mcp`.
        inspector: Whether to serve the inspector, at `/inspector/`.
        authenticate: `fn(request)` gives the caller's `Identity`, or None to refuse. Without it,
            callers on this machine are the operator, and all others are refused.
        hosts: The names that it answers to besides `localhost` and addresses, or `*` for any.
        origins: The other sites whose pages may call it, as in `https://app.example.com`.
        max_runs: How many of the runs that it has started may be under way or queued.
        max_requests: How many requests may be open, streams included.
        max_per_tenant: How many of each of those one tenant may have.
        max_body_bytes: The longest body of a request.
    """

    def __init__(
        self,
        agents: Iterable[Definition] = (),
        *,
        toolbox: Toolbox | None = None,
        inspector: bool = False,
        authenticate: Authenticate | None = None,
        hosts: Iterable[str] = (),
        origins: Iterable[str] = (),
        max_runs: int = 10_000,
        max_requests: int = 10_000,
        max_per_tenant: int = 2_000,
        max_body_bytes: int = MAX_BODY_BYTES,
    ) -> None:
        self._service: Service | None = None
        self._agents = _by_name(agents)
        self._capacity = Capacity(
            max_runs=max_runs,
            max_requests=max_requests,
            max_per_tenant=max_per_tenant,
            max_body_bytes=max_body_bytes,
        )
        gate = Gate(authenticate, hosts=hosts, origins=origins)
        if not isinstance(toolbox, Toolbox | None):
            raise TypeError("toolbox= takes a Toolbox, as in Toolbox([find_order]).")
        tools = None if toolbox is None else ToolsApp(toolbox, gate, self._open_runtime)
        api = Api(
            gate=gate,
            capacity=self._capacity,
            agents=self._agents,
            service=self._open_service,
            tools=tools,
        )
        parts: list[BaseRoute] = [*tools.routes] if tools else []
        if inspector:
            app = inspector_app(self._open_runtime, gate, room=self._capacity.for_request)
            parts.append(Mount("/inspector", app))
        self._app = _open_to(gate.origins, Router(parts, default=api))

    @asynccontextmanager
    async def serving(self, runtime: Runtime) -> AsyncIterator[None]:
        """Resume what `runtime` has unfinished, and serve it for the length of the block.

        With a store, `open_runtime(agents=...)` must list the same agents, or this raises
        ValueError: their runs could not go on after a restart.
        """
        if not isinstance(runtime, Runtime):
            raise TypeError("Give the runtime of `async with open_runtime(...) as runtime`.")
        await runtime._link.call(_check_are_resumable, self._agents)
        await runtime.resume()
        if self._service is not None:
            raise RuntimeError("This server is serving already. Make one for each runtime.")
        with ungrouped():
            async with anyio.create_task_group() as tasks:
                self._service = Service(runtime, Runs(self._capacity, tasks))
                try:
                    yield
                finally:
                    self._service.runs.close()
                    self._service = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request."""
        with self._in_callers_trace(scope):
            await self._app(scope, receive, send)

    def _in_callers_trace(self, scope: Scope) -> AbstractContextManager[object]:
        tracer = self._service.runtime._link.core.options.tracer if self._service else None
        if tracer is None or scope["type"] != "http":
            return nullcontext()
        return tracer.continuing(Headers(scope=scope))

    def _open_runtime(self) -> Runtime:
        return self._open_service().runtime

    def _open_service(self) -> Service:
        if self._service is None:
            problem = "The server has no runtime: it is starting or stopping"
            message = f"{problem}, or `async with server.serving(runtime)` is missing."
            raise HttpError(503, "not_serving", message)
        return self._service


def _by_name(agents: Iterable[Definition]) -> dict[str, Definition]:
    if isinstance(agents, Definition | str) or not isinstance(agents, Iterable):
        raise TypeError("agents must be a list, as in Server([desk]).")
    named: dict[str, Definition] = {}
    for agent in map(checked_agent, agents):
        if named.setdefault(agent.name, agent) is not agent:
            raise ValueError(f"Two agents are named {agent.name!r}. Give each its own name=.")
    return named


async def _check_are_resumable(core: Core, names: Iterable[str]) -> None:
    """The mistake would otherwise show only after a restart. A cluster asks its workers."""
    if not core.services.store.durable or core.services.placement is not None:
        return
    for name in names:
        if core.options.roster.named(name) is None:
            raise ValueError(
                f"The runs of agent {name!r} could not go on after a restart. "
                "List it in open_runtime(agents=[...]) too."
            )


def _open_to(origins: frozenset[str], app: ASGIApp) -> ASGIApp:
    if not origins:
        return app
    return CORSMiddleware(
        app,
        allow_origins=sorted(origins),
        allow_methods=["*"],
        allow_headers=["*"],
        allow_credentials=True,
        expose_headers=["Retry-After", "X-Greenroom-Error", "X-Greenroom-Run", "X-Should-Retry"],
    )
