"""A trio task calls asyncio code, and goes on only when its asyncio task has ended."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Generic, NoReturn, TypeVar

import trio

from greenroom.effects._bridge import callers
from greenroom.effects._bridge.errors import CutShort
from greenroom.effects._bridge.guest import present_guest
from greenroom.effects._bridge.libraries import name_of

T = TypeVar("T")

_logger = logging.getLogger("greenroom.tools")

CLEANUP_SECONDS = 10.0
"""How long a cancelled task may go on before it is cancelled again."""
_INSISTING_SECONDS = 0.1


async def call_on(loop: asyncio.AbstractEventLoop, function: Callable[[], Awaitable[T]]) -> T:
    """What `function` returns or raises, in a task of `loop` with the caller's context variables.

    A cancel reaches it as one `Task.cancel()`, so that it can await its rollback. If it returns in
    spite of that, so does this. Raises `CutShort` if someone else cancels it.
    """
    errand = _Errand(loop, function)
    await trio.lowlevel.wait_task_rescheduled(errand.interrupt)
    return errand.result()


def shares_thread_with(loop: asyncio.AbstractEventLoop) -> bool:
    """Whether trio is a guest of `loop` here, so that each may touch the other's objects."""
    return present_guest() is not None and callers.running_loop() is loop


class _Errand(Generic[T]):
    """One asyncio task. The trio task that makes this must sleep until it is rescheduled."""

    _task: "asyncio.Task[None]"
    _value: T

    def __init__(self, loop: asyncio.AbstractEventLoop, function: Callable[[], Awaitable[T]]):
        self._loop = loop
        self._function = function
        self._waiter = trio.lowlevel.current_task()
        self._origin = callers.Origin()
        self._error: BaseException | None = None
        self._raise_cancel: Callable[[], NoReturn] | None = None
        self._insisting: asyncio.TimerHandle | None = None
        self._is_local = shares_thread_with(loop)
        callers.origin.set(self._origin)
        # Shared where that is safe, so that a tool sees what its hook has set, as it does on trio.
        self._variables = self._waiter.context if self._is_local else copy_context()
        if self._is_local:
            self._start()
        else:
            loop.call_soon_threadsafe(self._start)

    def interrupt(self, raise_cancel: Callable[[], NoReturn]) -> trio.lowlevel.Abort:
        """Pass a cancel on, and keep the trio task asleep."""
        is_first, self._raise_cancel = self._raise_cancel is None, raise_cancel
        if self._loop.is_closed():
            return trio.lowlevel.Abort.SUCCEEDED  # The task will never run again.
        if is_first:
            soon = self._loop.call_soon if self._is_local else self._loop.call_soon_threadsafe
            soon(self._cancel)
        return trio.lowlevel.Abort.FAILED

    def result(self) -> T:
        """Once the trio task is awake."""
        if self._error is not None:
            raise self._error
        if not self._task.cancelled() and self._task.exception() is None:
            return self._value
        if self._raise_cancel is not None:
            self._raise_cancel()
        raise CutShort(f"{name_of(self._function)} was cut short on its asyncio loop.")

    def _start(self) -> None:
        # Not `create_task`, since an eager factory would begin it inside the trio task.
        self._task = asyncio.Task(self._run(), loop=self._loop, context=self._variables)
        self._task.add_done_callback(self._note_done)

    async def _run(self) -> None:
        try:
            self._value = await self._function()
        except (asyncio.CancelledError, KeyboardInterrupt):
            raise
        except BaseException as error:  # A SystemExit would end the whole loop.
            self._error = error

    def _cancel(self) -> None:
        if self._task.cancel():
            self._insisting = self._loop.call_later(CLEANUP_SECONDS, self._complain)

    def _complain(self) -> None:
        _logger.error(
            "%s still runs %g seconds after its cancel, so every await in it is now cancelled. "
            "Let it raise asyncio.CancelledError again once it has cleaned up.",
            name_of(self._function),
            CLEANUP_SECONDS,
        )
        self._insist()

    def _insist(self) -> None:
        if self._task.cancel():
            self._insisting = self._loop.call_later(_INSISTING_SECONDS, self._insist)

    def _note_done(self, task: "asyncio.Task[None]") -> None:
        self._origin.task = None
        if self._insisting is not None:
            self._insisting.cancel()
        if self._is_local and present_guest() is not None:
            trio.lowlevel.reschedule(self._waiter)
        else:
            with suppress(trio.RunFinishedError):
                self._origin.token.run_sync_soon(trio.lowlevel.reschedule, self._waiter)
