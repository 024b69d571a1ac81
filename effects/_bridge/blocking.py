"""Runs trio code for a caller that is not async."""

from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

import trio

from greenroom.effects._bridge.callers import running_loop

T = TypeVar("T")


def run_blocking(function: Callable[[], Awaitable[T]]) -> T:
    """As `trio.run`, even in a notebook's loop. Ctrl-C cancels `function`, and is then raised."""
    has_trio, has_loop = trio.lowlevel.in_trio_run(), running_loop() is not None
    if trio.lowlevel.in_trio_task() or (has_trio and has_loop):
        raise RuntimeError(
            "run_sync() would block the loop, and every run on it. Use `await agent.run(...)`."
        )
    if has_trio or has_loop:  # With trio alone, it is the guest of a loop that has stopped.
        return _run_in_a_thread(function)
    return trio.run(function, restrict_keyboard_interrupt_to_checkpoints=True)


def _run_in_a_thread(function: Callable[[], Awaitable[T]]) -> T:
    """In this one, trio would take the loop's signals, and asyncio code would find the loop."""
    scope = trio.CancelScope()
    token: Future[trio.lowlevel.TrioToken] = Future()

    async def run() -> T:
        token.set_result(trio.lowlevel.current_trio_token())
        with scope:
            return await function()
        raise KeyboardInterrupt

    with ThreadPoolExecutor(1, "greenroom") as thread:
        result = thread.submit(copy_context().run, lambda: trio.run(run))
        try:
            return result.result()
        except KeyboardInterrupt:
            with suppress(trio.RunFinishedError):
                token.result().run_sync_soon(scope.cancel)
            raise
