"""What a tree of runs has from whoever started it, none of which is stored."""

import contextvars
import json
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeAlias

import trio

from greenroom.effects._host import Host
from greenroom.effects._stores.records import RunRequest

DepsFactory: TypeAlias = Callable[[str | None, Mapping[str, Any]], Awaitable[object] | object]


class Caller:
    """The context variables and the dependencies of a root run, which its children inherit."""

    __slots__ = ("_building", "_deps", "_factory", "variables")

    def __init__(
        self, variables: contextvars.Context, deps: object, factory: DepsFactory | None
    ) -> None:
        self.variables = variables
        self._deps = deps
        self._factory = factory if deps is None else None
        self._building: trio.Lock | None = None

    async def deps(self, request: RunRequest, host: Host) -> object:
        """The caller's own, or else those that the factory builds once, on first need."""
        if self._factory is not None:
            self._building = self._building or trio.Lock()
            async with self._building:
                if self._factory is not None:
                    tenant, metadata = request.session.tenant, json.loads(request.metadata_json)
                    self._deps = await host.call_either(self._factory, tenant, metadata)
                    self._factory = None
        return self._deps
