"""The part of a host that every kind of simulation shares: where the user's code runs."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

from greenroom.effects._bridge.errors import WrongLibrary
from greenroom.effects._bridge.libraries import Library
from greenroom.effects._bridge.loops import Loops
from greenroom.effects._host import Host
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.kernel import Reply
from greenroom.simulation._asyncio.detection import Watched
from greenroom.simulation._asyncio.libraries import Libraries, Part
from greenroom.simulation._asyncio.loop import LOOP, running_loop_as
from greenroom.simulation._errors import SimulationError

T = TypeVar("T")


class VirtualHost(Host):
    """`give_up` ends the simulation, since the runtime would make a mere outcome of an error."""

    def __init__(self, libraries: Libraries, give_up: Callable[[SimulationError], None]) -> None:
        super().__init__()
        self.loops = Loops(libraries.of("tools"), LOOP)
        self._libraries = libraries
        self._give_up = give_up

    async def call(self, function: Callable[[], Awaitable[T]], runs_on: Library | None = None) -> T:
        try:
            return await self._watching(partial(super().call, function, runs_on), "tools", runs_on)
        except WrongLibrary as error:
            # As the tool's own failure, it would leave the tool untested.
            self._give_up(SimulationError(str(error)))
            raise

    async def call_sync(self, function: Callable[[], Any], runs_on: Library | None = None) -> Any:
        call = partial(super().call_sync, function, runs_on)
        return await self._watching(call, "tools", runs_on)

    def call_inline(self, function: Callable[[], T]) -> T:
        """In place of a thread, and so with no event loop."""
        with running_loop_as(None):
            return function()

    async def local_reply(
        self,
        model: Model,
        request: ModelRequest,
        show: Callable[[str], None],
        connections: Connections,
    ) -> Reply:
        """The reply of a model that needs no network."""
        library = model.runs_on or self._libraries.of("models")
        call = partial(self.call, partial(model.reply, request, show, connections), library)
        return await self._watching(call, "models", model.runs_on)

    def _watching(
        self, call: Callable[[], Awaitable[T]], part: Part, runs_on: Library | None
    ) -> Awaitable[T]:
        if runs_on is None and self._libraries.is_unsure_of(part):
            return Watched(call, part, self._give_up)
        return call()
