"""Says where cancels land on asyncio, which is later than where a fault struck."""

import asyncio
from collections.abc import Iterator
from typing import Any

from trio.lowlevel import Task

from greenroom.simulation._engine.scheduler import Scheduler
from greenroom.simulation._engine.stacks import standings

# A task that outstays its first cancel is then cancelled at every await, which is no news.
_CANCELS_TOLD = 2


class Landings:
    """Follows the asyncio tasks that are being cancelled."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._seen: dict[asyncio.Task[Any], int] = {}

    def new_lines(self) -> Iterator[str]:
        """One for each task that a cancel has reached since the last step."""
        scheduler = self._scheduler
        for task in scheduler.asyncio_tasks:
            cancels = min(task.cancelling(), _CANCELS_TOLD)
            if cancels > self._seen.get(task, 0) and self._is_in_a_cancelled_call(task):
                again = f"At {scheduler.now:.6g} s, another cancel"
                for line in standings(scheduler, [task]):
                    yield f"{again if cancels > 1 else 'A cancel then'} reached {line}"
            self._seen[task] = cancels

    def _is_in_a_cancelled_call(self, task: asyncio.Task[Any]) -> bool:
        """If not, the cancel is the code's own business, such as that of a race's loser."""
        while info := self._scheduler.asyncio_tasks.get(task):
            starter = info.origin.starter
            if starter is None or isinstance(starter, Task):
                return starter is not None and task.cancelling() > 0
            task = starter
        return False
