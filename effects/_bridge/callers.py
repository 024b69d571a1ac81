"""Who is behind the present task, on either side of the bridge."""

import sys
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeAlias

import trio
from attrs import define, field

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Home: TypeAlias = trio.lowlevel.TrioToken | None
"""The trio run that owns the objects that some code uses, or None if any will do."""


@define(eq=False)
class Origin:
    """The trio task that waits for some asyncio code. It is None once that code has ended."""

    task: trio.lowlevel.Task | None = field(factory=trio.lowlevel.current_task)
    token: trio.lowlevel.TrioToken = field(factory=trio.lowlevel.current_trio_token)


origin: ContextVar[Origin | None] = ContextVar("greenroom.origin", default=None)

stand_ins: dict[trio.lowlevel.Task, "AbstractEventLoop"] = {}
"""The trio tasks that each make a call for an asyncio task, with that task's loop."""


def present_home() -> Home:
    """The trio run of this thread, if it has one."""
    return trio.lowlevel.current_trio_token() if trio.lowlevel.in_trio_run() else None


def running_loop() -> "AbstractEventLoop | None":
    """The asyncio loop of this thread, even in a trio task that is its guest."""
    if (asyncio := sys.modules.get("asyncio")) is None:
        return None
    try:
        loop: AbstractEventLoop = asyncio.get_running_loop()
    except RuntimeError:
        return None
    return loop


def calling_loop() -> "AbstractEventLoop | None":
    """The loop of the present task, or of the one that it stands in for. None for trio's own."""
    if trio.lowlevel.in_trio_task():
        return stand_ins.get(trio.lowlevel.current_task())
    return running_loop()


def calling_task() -> trio.lowlevel.Task | None:
    """The present trio task or, for asyncio code, the one that waits for it."""
    if calling_loop() is None:
        return trio.lowlevel.current_task()
    waiting = origin.get()
    return waiting.task if waiting else None
