"""Runs trio code for a caller that is not async."""

import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from contextvars import copy_context
from typing import TypeVar

import trio

from greenroom.effects._bridge.callers import running_loop

T = TypeVar("T")

# A signal that comes just as a thread begins to wait is handled only when that wait ends.
_SIGNAL_SECONDS = 0.1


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
    result: Future[T] = Future()

    async def run() -> T:
        token.set_result(trio.lowlevel.current_trio_token())
        with scope:
            return await function()
        raise KeyboardInterrupt

    def work() -> None:
        if result.set_running_or_notify_cancel():
            try:
                result.set_result(trio.run(run))
            except BaseException as error:
                result.set_exception(error)

    thread = threading.Thread(target=copy_context().run, args=(work,), name="greenroom")
    try:
        thread.start()  # It waits for the thread, so Ctrl-C can strike here with the run under way.
        while not result.done():
            wait([result], _SIGNAL_SECONDS)
    except KeyboardInterrupt:
        if not result.cancel():
            with suppress(trio.RunFinishedError):
                token.result().run_sync_soon(scope.cancel)
            thread.join()
        raise
    thread.join()
    return result.result()
