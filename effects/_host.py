"""The one door to wall time, randomness, threads and user code."""

import random
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import trio

T = TypeVar("T")

# A cancelled call abandons its thread, which counts against this until it returns.
_MAX_THREADS_WITH_ABANDONED = 1024


class Host:
    """The real world. A simulation replaces it, and nothing else, to control a runtime."""

    def __init__(self) -> None:
        self.random = random.Random()
        self._threads = trio.CapacityLimiter(_MAX_THREADS_WITH_ABANDONED)

    def now(self) -> float:
        """Seconds since the Unix epoch."""
        return time.time()

    def now_ms(self) -> int:
        """Whole milliseconds since the Unix epoch."""
        return round(self.now() * 1000)

    def new_id(self, prefix: str) -> str:
        """An id that nobody has used and nobody can guess."""
        return f"{prefix}_{random.SystemRandom().getrandbits(96):024x}"

    async def call(self, function: Callable[[], Awaitable[T]]) -> T:
        """Run async user code."""
        return await function()

    async def call_blocking(self, function: Callable[[], T]) -> T:
        """Run sync user code in a thread, which is abandoned if the caller is cancelled."""
        return await trio.to_thread.run_sync(
            function, abandon_on_cancel=True, limiter=self._threads
        )
