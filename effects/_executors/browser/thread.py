"""An asyncio loop in a thread of its own, because playwright has no trio API."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import trio

from greenroom.effects._bridge.thread import LoopThread
from greenroom.effects._tools.errors import InDoubt

T = TypeVar("T")

_logger = logging.getLogger("greenroom.tools")


class AsyncioThread:
    """Runs coroutines for trio tasks. Get one from `open_asyncio_thread`."""

    def __init__(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        self._thread = LoopThread("greenroom browser")
        self._loop = self._thread.loop
        # A crashed playwright abandons failed futures. Their callers have been told already.
        self._loop.set_exception_handler(lambda _, details: _logger.debug("asyncio: %s", details))
        self._is_open = True

    async def call(self, function: Callable[..., Coroutine[Any, Any, T]], *arguments: object) -> T:
        """Await `function(*arguments)` in the thread. If the caller is cancelled, so is that."""
        await trio.lowlevel.checkpoint_if_cancelled()
        if self._is_open:
            done = trio.Event()
            future = asyncio.run_coroutine_threadsafe(function(*arguments), self._loop)
            future.add_done_callback(lambda _: self.tell(done))
            try:
                await done.wait()
            finally:
                future.cancel()
            if not future.cancelled():
                return future.result()
        raise InDoubt("the browser stopped.")

    def tell(self, event: trio.Event) -> None:
        """Set a trio event, from any thread."""
        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(event.set)

    async def aclose(self) -> None:
        """Cancel what still runs, and wait for the thread to end."""
        self._is_open = False
        await self._thread.aclose()


@asynccontextmanager
async def open_asyncio_thread() -> AsyncIterator[AsyncioThread]:
    """A thread that has ended when the block has."""
    thread = AsyncioThread()
    try:
        yield thread
    finally:
        await thread.aclose()
