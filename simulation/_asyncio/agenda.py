"""What an asyncio loop has yet to run, in the order in which asyncio would."""

import asyncio
import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable
from contextvars import Context
from typing import Any

import trio
from attrs import frozen


@frozen
class Callback:
    """A step of a task, or any other function that was given to the loop."""

    handle: asyncio.Handle
    function: Callable[..., object]
    arguments: tuple[object, ...]
    context: Context

    @trio.lowlevel.disable_ki_protection
    def run(self) -> None:
        """Ctrl-C can break into it, as it can on a real loop."""
        self.context.run(self.function, *self.arguments)

    @property
    def task(self) -> asyncio.Task[Any] | None:
        """The task that it advances, if it does."""
        owner = getattr(self.function, "__self__", None)
        # A call of `task.cancel` is bound to the task too, but runs in its caller's context.
        is_step = getattr(self.function, "__name__", "") != "cancel"
        return owner if isinstance(owner, asyncio.Task) and is_step else None


class Agenda:
    """Programs rely on asyncio's order, so no seed changes it.

    A pass runs what was ready as it began, and then the timers that were due by then.
    """

    def __init__(self) -> None:
        self._ready: deque[Callback] = deque()
        self._timers: list[tuple[float, int, Callback]] = []
        self._numbers = itertools.count()
        self._left_in_pass = 0

    def add(self, callback: Callback, when: float | None = None) -> None:
        """Queue a callback, for now or for the time `when`."""
        if when is None:
            self._ready.append(callback)
        else:
            heapq.heappush(self._timers, (when, next(self._numbers), callback))

    def take(self, now: float) -> Callback | None:
        """The next callback to run, unless all must wait."""
        while self._left_in_pass or self._begin_pass(now):
            self._left_in_pass -= 1
            callback = self._ready.popleft()
            if not callback.handle.cancelled():
                return callback
        return None

    def has_any_due(self, now: float) -> bool:
        """Whether there may be something to `take`."""
        return bool(self._ready) or self.next_deadline() <= now

    def next_deadline(self) -> float:
        """When the first timer is due. A cancelled one must not move the clock."""
        while self._timers and self._timers[0][2].handle.cancelled():
            heapq.heappop(self._timers)
        return self._timers[0][0] if self._timers else math.inf

    def _begin_pass(self, now: float) -> bool:
        while self._timers and self._timers[0][0] <= now:
            self._ready.append(heapq.heappop(self._timers)[2])
        self._left_in_pass = len(self._ready)
        return bool(self._ready)
