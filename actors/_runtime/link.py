"""The one reference from a handle to its runtime."""

from collections.abc import Awaitable, Callable
from typing import Concatenate, ParamSpec, TypeVar

from greenroom.actors._errors import RuntimeClosed
from greenroom.actors._runtime.core import Core
from greenroom.effects._stores.errors import StoreError

P = ParamSpec("P")
T = TypeVar("T")


class Link:
    """Every operation of a handle goes through `call`, so a subclass can replace the core."""

    def __init__(self, core: Core) -> None:
        self.core = core

    async def call(
        self,
        operation: Callable[Concatenate[Core, P], Awaitable[T]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """Run an operation on the core. Raises `RuntimeClosed`."""
        if self.core.closed:
            raise RuntimeClosed
        try:
            return await operation(self.core, *args, **kwargs)
        except StoreError:
            if self.core.closed:  # Its store was closed under the operation.
                raise RuntimeClosed from None
            raise
