"""One life of the browser, as trio sees it."""

import logging
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

import trio
from attrs import field, frozen

from greenroom.effects._executors.browser.actions import reason_of
from greenroom.effects._executors.browser.driver import Driver
from greenroom.effects._executors.browser.launching import can_be_sandboxed, find_chromium
from greenroom.effects._executors.browser.thread import AsyncioThread, open_asyncio_thread
from greenroom.effects._executors.errors import failure
from greenroom.effects._host import Host
from greenroom.supervision import cleanup_scope

T = TypeVar("T")

_logger = logging.getLogger("greenroom.tools")

ANSWER_SECONDS = 20
_START_SECONDS = 30
_STOP_SECONDS = 15


@frozen
class Process:
    """A `driver`, to be called through `thread`. It is `gone` once it has exited or hung."""

    thread: AsyncioThread
    driver: Driver = field(factory=Driver)
    gone: trio.Event = field(factory=trio.Event)

    async def ask(
        self, function: Callable[..., Coroutine[Any, Any, T]], *arguments: object
    ) -> T | None:
        """Call what a sound browser always does promptly. If it does not, it has gone."""
        try:
            with trio.fail_after(ANSWER_SECONDS):
                return await self.thread.call(function, *arguments)
        except Exception:
            _logger.warning("The browser has crashed or hung, and will be replaced", exc_info=True)
            self.gone.set()
            return None


@asynccontextmanager
async def open_process(executable: str | None, host: Host) -> AsyncIterator[Process]:
    """A running Chromium, of which nothing outlives the block. Raises `ToolError`."""
    path = await host.call_blocking(partial(find_chromium, executable))
    async with open_asyncio_thread() as thread:
        process = Process(thread)
        try:
            await _start(process, path)
            yield process
        finally:
            with cleanup_scope(_STOP_SECONDS):
                await thread.call(process.driver.stop)


async def _start(process: Process, path: str) -> None:
    thread, driver = process.thread, process.driver
    try:
        with cleanup_scope(_START_SECONDS):
            await thread.call(driver.start)
        await thread.call(driver.launch, path, partial(thread.tell, process.gone))
    except Exception as error:
        advice = " Its sandbox needs user namespaces." if can_be_sandboxed() else ""
        message = f"{path} did not start ({reason_of(error)}).{advice}"
        raise failure(message) from error
