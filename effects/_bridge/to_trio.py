"""An asyncio task calls trio code. If it is cancelled, it goes on only when that code has ended."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from contextvars import copy_context
from typing import Generic, Self, TypeVar

import trio

from greenroom.effects._bridge import callers
from greenroom.effects._bridge.callers import Home, present_home
from greenroom.effects._bridge.guest import Guest, present_guest
from greenroom.effects._bridge.waiting import outlast

T = TypeVar("T")


async def call(home: Home, function: Callable[[], Awaitable[T]]) -> T:
    """What `function` returns or raises, in a trio task with the caller's context variables."""
    async with _Visit(home, function) as visit:
        await visit.ended.wait()
    return visit.result()


@asynccontextmanager
async def entered(
    home: Home, make: Callable[[], AbstractAsyncContextManager[T]]
) -> AsyncIterator[T]:
    """A trio task stays in the context manager for the length of the block."""
    values: list[T] = []

    async def stay() -> None:
        async with make() as value:
            values.append(value)
            visit.tell(visit.has_news)
            await trio.sleep_forever()

    visit = _Visit(home, stay)
    try:
        async with visit:
            await visit.has_news.wait()
            if values:
                yield values[0]
    finally:
        # If it failed meanwhile, that is the cause of whatever the block raised.
        if visit.error is not None:
            raise visit.error


class _Visit(Generic[T]):
    """One trio task, which leaving the `async with` block cancels and waits for."""

    _value: T

    def __init__(self, home: Home, function: Callable[[], Awaitable[T]]) -> None:
        self.loop = asyncio.get_running_loop()
        self.ended = asyncio.Event()
        self.has_news = asyncio.Event()
        self.error: BaseException | None = None
        self._home = home or _home_of_caller()
        self._function = function
        self._variables = copy_context()
        self._scope = trio.CancelScope()
        self._guest: Guest | None = None

    async def __aenter__(self) -> Self:
        guest = present_guest()
        is_elsewhere = self._home is not None and (guest is None or guest.token is not self._home)
        if is_elsewhere and self._send_home(self._start):
            return self
        while (guest := present_guest()) and guest.is_leaving:
            await guest.wait_gone()
        self._guest = guest or Guest(self.loop)
        self._guest.admit(self)
        self._start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        if self.loop.is_closed():
            return  # The garbage collector has found the caller.
        try:
            if not self.ended.is_set():
                self.cancel()
                await outlast(self.ended)
        finally:
            if self._guest is not None:
                await self._guest.dismiss(self)

    def result(self) -> T:
        """Once it has ended by itself."""
        if self.error is not None:
            raise self.error
        return self._value

    def cancel(self) -> None:
        """Cancel the trio task."""
        if self._guest is None:
            self._send_home(self._scope.cancel)
        else:
            self._scope.cancel()

    def tell(self, event: asyncio.Event) -> None:
        """Set an event of the caller's, from the trio task."""
        with suppress(RuntimeError):  # Its loop is closed.
            if self._guest is None:
                self.loop.call_soon_threadsafe(event.set)
            else:
                event.set()

    def end(self, error: BaseException | None) -> None:
        """Wake the caller."""
        self.error = self.error or error
        self.tell(self.ended)
        self.tell(self.has_news)

    def _send_home(self, action: Callable[[], object]) -> bool:
        """False if that run has ended. Its objects are closed then, and any trio can say so."""
        assert self._home is not None
        try:
            self._home.run_sync_soon(action)
        except trio.RunFinishedError:
            return False
        return True

    def _start(self) -> None:
        try:
            trio.lowlevel.spawn_system_task(self._run, name="asyncio", context=self._variables)
        except RuntimeError:
            self.end(_home_has_ended())

    async def _run(self) -> None:
        task = trio.lowlevel.current_task()
        failure: BaseException | None = None
        callers.stand_ins[task] = self.loop
        try:
            with self._scope:
                self._value = await self._function()
        except trio.Cancelled:
            failure = _home_has_ended()
            raise
        except BaseException as error:
            failure = error
        finally:
            del callers.stand_ins[task]
            self.end(failure)


def _home_of_caller() -> Home:
    """Code that trio has called stays with that run."""
    origin = callers.origin.get()
    return origin.token if origin and origin.task else present_home()


def _home_has_ended() -> RuntimeError:
    return RuntimeError("The trio run that had the runtime ended during this call.")
