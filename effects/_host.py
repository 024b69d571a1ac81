"""The one door to wall time, randomness, threads, models and user code."""

import inspect
import os
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from functools import partial
from typing import Any, TypeVar

import trio

from greenroom.effects._bridge.callers import present_home
from greenroom.effects._bridge.libraries import Library, check_is_no_mix_up, name_of
from greenroom.effects._bridge.loops import Loops
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.model import Model, ModelRequest
from greenroom.effects._processes import has_ended, this_process
from greenroom.kernel import Reply

T = TypeVar("T")

# A cancelled call abandons its thread, which counts against this until it returns. Tools are
# refused well below it, so that they leave room for callbacks.
_MAX_THREADS_WITH_ABANDONED = 2048


class Host:
    """The real world. A simulation replaces it, and nothing else, to control a runtime."""

    def __init__(self) -> None:
        self.random = random.Random()
        self.home = present_home()
        self.loops = Loops.of_caller()
        self._threads = trio.CapacityLimiter(_MAX_THREADS_WITH_ABANDONED)
        # Wall time follows trio's clock, so it never jumps and a mock clock moves it.
        in_trio = trio.lowlevel.in_trio_run()
        self._elapsed = trio.lowlevel.current_clock().current_time if in_trio else time.monotonic
        self._epoch = time.time() - self._elapsed()

    def now(self) -> float:
        """Seconds since the Unix epoch."""
        return self._epoch + self._elapsed()

    def now_ms(self) -> int:
        """Whole milliseconds since the Unix epoch."""
        return round(self.now() * 1000)

    def new_id(self, prefix: str) -> str:
        """An id that nobody has used and nobody can guess."""
        return f"{prefix}_{os.urandom(12).hex()}"

    def process(self) -> str:
        """Names this process to the other users of a store."""
        return this_process()

    def has_ended(self, process: str) -> bool:
        """Whether the process of this name is certainly gone."""
        return has_ended(process)

    def queueing(
        self, permit: AbstractAsyncContextManager[object], model: "Model | None"
    ) -> AbstractAsyncContextManager[object]:
        """The permit of a model's call, or with None of a thread. A study times the wait for it."""
        return permit

    def ask_model(
        self,
        model: Model,
        request: ModelRequest,
        show: Callable[[str], None],
        connections: Connections,
    ) -> Awaitable[Reply]:
        """Make one attempt at a model call."""
        library = model.runs_on or self.loops.library
        if library == "asyncio":
            show = self.loops.callable_from_asyncio(show)
        elif model.endpoint is not None:  # An adapter of ours.
            return model.reply(request, show, connections)
        return self.call(partial(model.reply, request, show, connections), library)

    def call_tool(
        self,
        function: partial[Any],
        *,
        blocking: bool,
        runs_on: Library | None,
        run_id: str,
        call_id: str,
    ) -> Awaitable[Any]:
        """Run a tool's function. The ids tell a simulation whose call it is."""
        return (self.call_sync if blocking else self.call)(function, runs_on)

    async def perform_effect(
        self, perform: Callable[[], Awaitable[T]], *, kind: str, effect_id: str = ""
    ) -> T:
        """Have an executor act. A simulation refuses the kinds that it cannot control."""
        return await perform()

    async def call(self, function: Callable[[], Awaitable[T]], runs_on: Library | None = None) -> T:
        """Run async user code, on the library that it is written for."""
        if self.loops.library_of(function, runs_on) == "asyncio":
            return await self.loops.call_asyncio(function)
        try:
            return await function()
        except (RuntimeError, TypeError) as error:
            check_is_no_mix_up(error, function, "trio")
            raise

    async def call_blocking(self, function: Callable[[], T]) -> T:
        """Run sync user code in a thread, which is abandoned if the caller is cancelled."""
        return await trio.to_thread.run_sync(
            function, abandon_on_cancel=True, limiter=self._threads
        )

    async def call_sync(self, function: Callable[[], Any], runs_on: Library | None = None) -> Any:
        """Run sync user code, and await what it returns if it only wraps async code."""
        # In a tuple, because trio refuses to bring a bare coroutine back from a thread.
        (value,) = await self.call_blocking(lambda: (function(),))
        if not inspect.isawaitable(value):
            return value

        def coroutine() -> Awaitable[Any]:
            return value

        coroutine.__name__ = name_of(value)
        return await self.call(coroutine, runs_on or self.loops.library)

    async def call_either(self, function: Callable[..., Any], *arguments: object) -> Any:
        """Run a user's callback, which may be sync or async."""
        call = self.call if inspect.iscoroutinefunction(function) else self.call_sync
        return await call(partial(function, *arguments))
