"""Waiting on behalf of a client who may leave, in a server that may stop."""

import signal
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio
import trio
from starlette.requests import ClientDisconnect, Request

from greenroom._http.errors import shutting_down
from greenroom.effects._bridge.entries import bridged

T = TypeVar("T")

DRAINING = "greenroom.draining"
"""The key, in an ASGI scope, of an event that is set when the server begins to stop."""


async def race(*waits: Callable[[], Awaitable[T]]) -> T:
    """Return or raise as the first of these does, once the others are cancelled."""
    results: list[T] = []
    failures: list[Exception] = []

    async def enter(wait: Callable[[], Awaitable[T]]) -> None:
        try:
            results.append(await wait())
        except Exception as failure:
            failures.append(failure)
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        for wait in waits[1:]:
            group.start_soon(enter, wait)
        await enter(waits[0])
    if results:
        return results[0]
    if failures:
        raise failures.pop(0)
    raise AssertionError("Only a cancellation from outside ends every wait, and it propagates.")


@bridged
async def in_thread(function: Callable[[], T], threads: trio.CapacityLimiter | None = None) -> T:
    """A cancel abandons the thread. It is trio's, since anyio's would keep the process alive."""
    return await trio.to_thread.run_sync(function, abandon_on_cancel=True, limiter=threads)


async def wait_signalled(ready: Callable[[], object] = lambda: None) -> None:
    """Wait for SIGTERM or Ctrl-C. `ready` is called once those are caught."""
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        ready()
        await anext(signals)


async def while_connected(request: Request, work: Callable[[], Awaitable[T]]) -> T:
    """Do `work`, or cancel it and raise `ClientDisconnect`. Read the body first."""

    async def disconnect() -> T:
        while (await request.receive())["type"] != "http.disconnect":
            pass
        raise ClientDisconnect

    return await race(work, disconnect)


async def until_draining(request: Request, work: Callable[[], Awaitable[T]]) -> T:
    """Do `work`, or cancel it and raise a 503 when `listen` begins to stop. For endless waits."""
    if (draining := request.scope.get(DRAINING)) is None:
        return await work()

    async def drain() -> T:
        await draining.wait()
        raise shutting_down()

    return await race(work, drain)
