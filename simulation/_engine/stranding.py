"""Tells a scenario whose approval request was taken away from one that is deadlocked."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from trio.lowlevel import Task, current_task

from greenroom.kernel import Effect, RequestApproval, SetTimer, SpawnChild
from greenroom.simulation._checks.facts import Facts
from greenroom.simulation._engine.trio_internals import awaited_nursery

_EMPTY_POLLS_THAT_MAKE_A_WAIT = 1000


class RequestWaiters:
    """The tasks that wait for an approval request, in `next()` or by polling `pending()`."""

    def __init__(self) -> None:
        self.polling: set[Task] = set()
        self._in_next: set[Task] = set()
        self._empty_polls: Counter[Task] = Counter()

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """The current task is in `next()`."""
        self._in_next.add(task := current_task())
        try:
            yield
        finally:
            self._in_next.remove(task)

    def polled(self, *, found: bool) -> None:
        """The current task has called `pending()`."""
        task = current_task()
        self._empty_polls[task] = 0 if found else self._empty_polls[task] + 1
        if self._empty_polls[task] >= _EMPTY_POLLS_THAT_MAKE_A_WAIT:
            self.polling.add(task)
        else:
            self.polling.discard(task)

    def hold_up(self, task: Task) -> bool:
        """Whether `task` waits for nothing else. An idle approver beside it does not count."""
        if task in self._in_next or task in self.polling:
            return True
        nursery = awaited_nursery(task)
        return nursery is not None and all(map(self.hold_up, nursery.child_tasks))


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
