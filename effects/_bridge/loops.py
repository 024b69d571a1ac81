"""Where a runtime's async user code runs."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar

import trio

from greenroom.effects._bridge.callers import calling_loop
from greenroom.effects._bridge.libraries import Library, behind_partials, check_is_no_mix_up

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from greenroom.effects._bridge.thread import LoopThread

T = TypeVar("T")


class Loops:
    """Unmarked code runs on `library`. Without a `loop`, asyncio gets a thread on first use."""

    def __init__(self, library: Library, loop: "AbstractEventLoop | None" = None) -> None:
        self.library = library
        self._loop = loop
        self._thread: LoopThread | None = None

    @classmethod
    def of_caller(cls) -> Self:
        """Those of whoever is opening the runtime."""
        loop = calling_loop()
        return cls("trio" if loop is None else "asyncio", loop)

    def library_of(self, function: Callable[..., Any], runs_on: Library | None) -> Library:
        """The one that it is marked with, or else the default. Greenroom's own code is trio's."""
        if runs_on is not None or self.library == "trio":
            return runs_on or "trio"
        module = getattr(behind_partials(function), "__module__", None)
        return "trio" if str(module).startswith("greenroom.") else "asyncio"

    async def call_asyncio(self, function: Callable[[], Awaitable[T]]) -> T:
        """Run asyncio code. If this is cancelled so is that, and it has ended when this has."""
        from greenroom.effects._bridge.to_asyncio import call_on

        try:
            return await call_on(self._asyncio_loop(), function)
        except RuntimeError as error:
            check_is_no_mix_up(error, function, "asyncio")
            raise

    def callable_from_asyncio(self, function: Callable[[T], None]) -> Callable[[T], None]:
        """`function` touches trio's objects, and must not raise."""
        from greenroom.effects._bridge.to_asyncio import shares_thread_with

        if shares_thread_with(self._asyncio_loop()):
            return function
        token = trio.lowlevel.current_trio_token()
        return lambda value: token.run_sync_soon(function, value)

    async def aclose(self) -> None:
        """End the thread, if there is one, and the tasks that were left on its loop."""
        if (thread := self._thread) is not None:
            self._thread = self._loop = None
            await thread.aclose()

    def _asyncio_loop(self) -> "AbstractEventLoop":
        if self._loop is None:
            from greenroom.effects._bridge.thread import LoopThread

            self._thread = LoopThread("greenroom asyncio")
            self._loop = self._thread.loop
        return self._loop
