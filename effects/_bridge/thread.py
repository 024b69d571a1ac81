"""An asyncio loop in a thread of its own, for asyncio code in a program that runs on trio."""

import asyncio
import logging
import threading
from contextlib import suppress

import trio

from greenroom.supervision import cleanup_scope

_logger = logging.getLogger("greenroom.tools")

_STOP_SECONDS = 5


class LoopThread:
    """It runs `loop` from the moment that it is made, in a trio task."""

    def __init__(self, name: str) -> None:
        self.loop = asyncio.new_event_loop()
        self._token = trio.lowlevel.current_trio_token()
        self._stopping = asyncio.Event()
        self._stopped = trio.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    async def aclose(self) -> None:
        """Cancel what still runs, and wait for the thread to end. This goes on through a cancel."""
        with suppress(RuntimeError):  # A KeyboardInterrupt in a task has closed it already.
            self.loop.call_soon_threadsafe(self._stopping.set)
        with cleanup_scope(_STOP_SECONDS):
            await self._stopped.wait()
            self._thread.join()  # Setting that event was the last thing that it did.
            return
        _logger.error(
            "The thread %r is abandoned: a task on it ignores its cancel", self._thread.name
        )

    def _run(self) -> None:
        try:
            with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
                runner.run(self._stopping.wait())
        finally:
            with suppress(trio.RunFinishedError):
                self._token.run_sync_soon(self._stopped.set)
