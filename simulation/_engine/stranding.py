"""Tells a scenario whose approval request was taken away from one that is deadlocked."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from trio.lowlevel import Task, current_task

from greenroom.kernel import Effect, RequestApproval, SetTimer, SpawnChild
from greenroom.simulation._asyncio.origins import AnyTask
from greenroom.simulation._checks.facts import Facts
from greenroom.simulation._engine.scheduler import Scheduler
from greenroom.simulation._engine.stacks import frames_of
from greenroom.simulation._trio_internals import awaited_nursery

_EMPTY_POLLS_THAT_MAKE_A_WAIT = 1000
_WAITS_FOR_NO_TASK = {
    wait.__code__
    for wait in (
        asyncio.sleep,
        asyncio.Event.wait,
        asyncio.Condition.wait,
        asyncio.Lock.acquire,
        asyncio.Semaphore.acquire,
        asyncio.Queue.get,
        asyncio.Queue.put,
    )
}


class RequestWaiters:
    """The tasks that wait for an approval request, in `next()` or by polling `pending()`."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.polling: set[AnyTask] = set()
        self._scheduler = scheduler
        self._in_next: set[AnyTask] = set()
        self._empty_polls: Counter[AnyTask] = Counter()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """The current task is in `next()`."""
        self._in_next.add(task := self._caller())
        try:
            yield
        finally:
            self._in_next.remove(task)

    def polled(self, *, found: bool) -> None:
        """The current task has called `pending()`."""
        task = self._caller()
        self._empty_polls[task] = 0 if found else self._empty_polls[task] + 1
        if self._empty_polls[task] >= _EMPTY_POLLS_THAT_MAKE_A_WAIT:
            self.polling.add(task)
        else:
            self.polling.discard(task)

    def hold_up(self, task: AnyTask) -> bool:
        """Whether `task` waits for nothing else. An idle approver beside it does not count."""
        if task in self._in_next or task in self.polling:
            return True
        children = self._awaited_children(task)
        return bool(children) and all(map(self.hold_up, children))

    def _caller(self) -> AnyTask:
        task = current_task()
        return self._scheduler.tasks[task].origin.starter or task

    def _awaited_children(self, task: AnyTask) -> Collection[AnyTask]:
        if isinstance(task, Task):
            if nursery := awaited_nursery(task):
                return nursery.child_tasks
        elif any(frame.f_code in _WAITS_FOR_NO_TASK for frame, _ in frames_of(task)):
            return ()
        # A bare future does not tell what it stands for, so it is taken for the task's children.
        started = self._scheduler.asyncio_tasks.items()
        return [child for child, info in started if info.origin.starter is task]


def no_request_is_coming(facts: Facts) -> bool:
    """Whether every run has ended, or waits only for people."""
    for run in facts.unfinished.values():
        kernel = facts.replayed.get(run.request.session)
        if kernel is None or kernel.run_id is None:
            return False
        if any(map(_goes_on_by_itself, kernel.pending.values())):
            return False
    return True


def _goes_on_by_itself(effect: Effect) -> bool:
    if isinstance(effect, SetTimer):
        return effect.purpose == "sleep"
    return not isinstance(effect, RequestApproval | SpawnChild)
