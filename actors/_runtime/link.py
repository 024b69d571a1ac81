"""The one reference from a handle to its runtime."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Concatenate, ParamSpec, TypeVar

import trio

from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.courier import LinkedCourier
from greenroom.effects._bridge.entries import on_trio
from greenroom.effects._stores.errors import StoreError

P = ParamSpec("P")
T = TypeVar("T")


class Link:
    """Every operation of a handle goes through `call`, so a subclass can replace the core."""

    def __init__(self, core: Core) -> None:
        self._courier = LinkedCourier(self.call, core.options.roster)
        self.core = core

    @property
    def core(self) -> Core:
        """The present core, whose messages come back through this link."""
        return self._core

    @core.setter
    def core(self, core: Core) -> None:
        self._core = core
        core.services.post.courier = self._courier

    def on_trio(
        self, function: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[T]:
        """Call trio code that uses this runtime, from either library. Await the result at once."""
        return on_trio(self.core.services.host.home, function, *args, **kwargs)

    async def call(
        self,
        operation: Callable[Concatenate[Core, P], Awaitable[T]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run an operation on the core, from trio or asyncio. Raises `RuntimeClosed`."""
        if self.core.closed:
            raise RuntimeClosed
        if not trio.lowlevel.in_trio_task():
            return await self.on_trio(partial(Link.call, self, operation, *args, **kwargs))
        try:
            return await operation(self.core, *args, **kwargs)
        except StoreError:
            if self.core.closed:  # Its store was closed under the operation.
                raise RuntimeClosed from None
            raise
