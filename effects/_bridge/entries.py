"""Makes code that is written for trio callable from asyncio as well."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

import trio

from greenroom.effects._bridge.callers import Home

P = ParamSpec("P")
T = TypeVar("T")


def on_trio(
    home: Home, function: Callable[P, Awaitable[T]], /, *args: P.args, **kwargs: P.kwargs
) -> Awaitable[T]:
    """Call a trio function, from either library. Await the result at once."""
    if trio.lowlevel.in_trio_task():
        return function(*args, **kwargs)
    from greenroom.effects._bridge import to_trio

    return to_trio.call(home, partial(function, *args, **kwargs))


def entered_on_trio(
    home: Home, make: Callable[[], AbstractAsyncContextManager[T]]
) -> AbstractAsyncContextManager[T]:
    """A trio context manager, for either library. It must treat a cancel as any other exit."""
    if trio.lowlevel.in_trio_task():
        return make()
    from greenroom.effects._bridge import to_trio

    return to_trio.entered(home, make)


def bridged(function: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Decorate an async function that uses nothing of an open runtime's."""

    @wraps(function)
    async def from_either(*args: P.args, **kwargs: P.kwargs) -> T:
        return await on_trio(None, function, *args, **kwargs)

    return from_either


def bridged_context(
    function: Callable[P, AbstractAsyncContextManager[T]],
) -> Callable[P, AbstractAsyncContextManager[T]]:
    """As `bridged`, for a function that makes a context manager."""

    @asynccontextmanager
    @wraps(function)
    async def from_either(*args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        async with entered_on_trio(None, partial(function, *args, **kwargs)) as value:
            yield value

    return from_either


def checkpoint() -> Awaitable[None]:
    """Let other tasks run, and a cancel in, on either library."""
    if trio.lowlevel.in_trio_task():
        return trio.lowlevel.checkpoint()  # noqa: ASYNC105
    import asyncio

    return asyncio.sleep(0)
