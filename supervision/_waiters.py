"""Blocked tasks, for mailboxes and requests."""

from collections.abc import Awaitable
from typing import TypeVar

import trio

T = TypeVar("T")


class Waiters(dict[trio.lowlevel.Task, T]):
    """Each blocked task, oldest first, with what it has left for whoever wakes it.

    A trio channel or event would do, at three times the cost for each turn and each session.
    trio never cancels the wait of a task that has been woken, so what is handed over arrives.
    The callers of these methods must be protected from KeyboardInterrupt.
    """

    __slots__ = ()

    def wait(self, parcel: T) -> Awaitable[object]:
        """Block until woken. Await it at once: it is not async only to spare each wait a frame."""
        task = trio.lowlevel.current_task()
        self[task] = parcel
        return trio.lowlevel.wait_task_rescheduled(_Withdrawal(self, task))  # noqa: ASYNC105

    def wake_first(self) -> T:
        """Wake the oldest, and give its parcel."""
        task = next(iter(self))
        trio.lowlevel.reschedule(task)
        return self.pop(task)

    def wake_all(self) -> None:
        """Wake each, and leave its parcel as it is."""
        for task in self:
            trio.lowlevel.reschedule(task)
        self.clear()


class _Withdrawal:
    """What trio calls to cancel a wait. A closure would be five times as large."""

    __slots__ = ("_task", "_waiters")

    def __init__(self, waiters: Waiters[T], task: trio.lowlevel.Task) -> None:
        self._waiters = waiters
        self._task = task

    def __call__(self, _: object) -> trio.lowlevel.Abort:
        del self._waiters[self._task]
        return trio.lowlevel.Abort.SUCCEEDED
