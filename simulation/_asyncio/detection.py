"""Finds out which of the user's code is written for asyncio, by watching it run on trio.

Nothing about an `async def` says what it will await. So unmarked code starts on trio, and at its
first use of asyncio the whole search begins again with that code on asyncio. Every run that counts
therefore has it under one library's rules from start to end, as production has.
"""

import asyncio
from collections.abc import Awaitable, Callable, Generator, Iterator
from contextlib import contextmanager
from types import CoroutineType, FrameType
from typing import Any, Generic, TypeVar, cast

from greenroom.simulation._asyncio.libraries import Part, UsesAsyncio
from greenroom.simulation._asyncio.loop import LOOP
from greenroom.simulation._asyncio.unwinding import unwind

T = TypeVar("T")


class _StandInTask:
    """What `asyncio.current_task()` gives. To use it is to use asyncio."""

    def get_name(self) -> str:
        """All but this, which `logging` asks for."""
        return "trio"

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name.startswith("_"):
            raise AttributeError(name)
        LOOP.uses += 1
        return lambda *arguments, **options: 0


_STAND_IN: Any = _StandInTask()


class Watched(Generic[T]):
    """Awaits `function()` on trio. If it uses asyncio, `UsesAsyncio` is reported and raised."""

    def __init__(
        self,
        function: Callable[[], Awaitable[T]],
        part: Part,
        report: Callable[[UsesAsyncio], None],
    ) -> None:
        self._coroutine = cast("CoroutineType[Any, Any, T]", _called(function))
        self._part = part
        self._report = report

    # trio follows these two to show where a task stands.
    @property
    def cr_frame(self) -> FrameType | None:
        """The frame of the coroutine."""
        return self._coroutine.cr_frame

    @property
    def cr_await(self) -> object:
        """What the coroutine awaits."""
        return self._coroutine.cr_await

    def __await__(self) -> Generator[Any, Any, T]:
        return self  # type: ignore[return-value]

    def __next__(self) -> object:
        return self.send(None)

    def send(self, value: object) -> object:
        """Take a step."""
        return self._step(self._coroutine.send, value)

    def throw(self, error: BaseException) -> object:
        """Take a step that begins with an exception."""
        return self._step(self._coroutine.throw, error)

    def close(self) -> None:
        """Give the coroutine up."""
        self._coroutine.close()

    def _step(self, resume: Callable[[Any], object], value: object) -> object:
        uses = LOOP.uses
        with _looking_like_a_task():
            try:
                awaited = resume(value)
            except BaseException:
                if LOOP.uses == uses:
                    raise
            else:
                # asyncio's tasks yield a future, or None to pass their turn.
                if LOOP.uses == uses and not (awaited is None or asyncio.isfuture(awaited)):
                    return awaited
            found = UsesAsyncio(self._part)
            self._report(found)
            unwind(self._coroutine)
        raise found


async def _called(function: Callable[[], Awaitable[T]]) -> T:
    return await function()


@contextmanager
def _looking_like_a_task() -> Iterator[None]:
    """Outside one, asyncio would raise an error that the code might catch, and so hide."""
    if asyncio.current_task(LOOP) is not None:
        yield
        return
    asyncio._enter_task(LOOP, _STAND_IN)
    try:
        yield
    finally:
        asyncio._leave_task(LOOP, _STAND_IN)
