"""Starting, counting and cancelling tasks, on asyncio and on trio."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from harness.catalogue import Row
from harness.workload import Session, Workload

_LULL_SECONDS = 0.5


class AsyncioDriver:
    sleep = staticmethod(asyncio.sleep)
    Event = asyncio.Event

    def run(self, main: Callable[[], Awaitable[Row]]) -> Row:
        return asyncio.run(main())

    def count_tasks(self) -> int:
        return len(asyncio.all_tasks())

    async def settle(self) -> None:
        # asyncio cannot say when every task is blocked.
        await asyncio.sleep(0.5)

    async def gather(self, session: Session, ids: list[str]) -> list[str]:
        return await asyncio.gather(*map(session, ids))

    async def start_then_cancel(
        self, work: Workload, session: Session, ids: list[str], between: Callable[[], Awaitable]
    ) -> Row:
        """Use the peer's own cancel call, and `Task.cancel` if it has none or that does nothing."""
        pending = tasks = [asyncio.create_task(session(id)) for id in ids]
        await between()
        began = time.process_time()
        if work.cancellers:
            for cancel in work.cancellers:
                cancel()
            pending = await self._wait_while_busy(tasks)
        if pending:
            began = time.process_time()
            for task in pending:
                task.cancel()
            await asyncio.wait(pending)
        cpu_s = time.process_time() - began
        await asyncio.gather(*tasks, return_exceptions=True)
        return {"cpu_s": cpu_s, "ignored_own_cancel": len(pending) if work.cancellers else 0}

    async def _wait_while_busy(self, tasks: list[asyncio.Task]) -> set[asyncio.Task]:
        """The tasks that are left once the process has fallen idle."""
        while True:
            began = time.process_time()
            _, pending = await asyncio.wait(tasks, timeout=_LULL_SECONDS)
            if not pending or time.process_time() - began < _LULL_SECONDS / 20:
                return pending


class TrioDriver:
    def __init__(self) -> None:
        import trio.testing  # The venvs of the asyncio peers have no trio.

        self._trio = trio
        self.run, self.sleep = trio.run, trio.sleep
        self.Event = trio.Event
        self.settle = trio.testing.wait_all_tasks_blocked

    def count_tasks(self) -> int:
        return self._trio.lowlevel.current_statistics().tasks_living

    async def gather(self, session: Session, ids: list[str]) -> list[str]:
        answers = []

        async def collect(id: str) -> None:
            answers.append(await session(id))

        async with self._trio.open_nursery() as nursery:
            for id in ids:
                nursery.start_soon(collect, id)
        return answers

    async def start_then_cancel(
        self, work: Workload, session: Session, ids: list[str], between: Callable[[], Awaitable]
    ) -> Row:
        """Cancel the scope that all the sessions were started in."""
        async with self._trio.open_nursery() as nursery:
            for id in ids:
                nursery.start_soon(session, id)
            await between()
            began = time.process_time()
            nursery.cancel_scope.cancel()
        return {"cpu_s": time.process_time() - began, "ignored_own_cancel": 0}


Driver: TypeAlias = AsyncioDriver | TrioDriver
