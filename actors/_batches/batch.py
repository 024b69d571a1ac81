"""A batch at work."""

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, suppress
from typing import Any, Generic, Self, TypeAlias

import trio

from greenroom.actors._agents.definition import Output
from greenroom.actors._batches.brakes import Brakes
from greenroom.actors._batches.items import Items
from greenroom.actors._batches.results import Item, ItemResult, Progress
from greenroom.effects._bridge.callers import Home
from greenroom.effects._bridge.entries import entered_on_trio, on_trio
from greenroom.effects._groups import ungrouped
from greenroom.effects._options import checked_count

_MAX_CONCURRENCY = 10_000

Work: TypeAlias = Callable[[Any, int], Awaitable[ItemResult[Any, Any]]]
"""Takes an item at an index to its end. When it is cancelled, it leaves nothing running."""


class Batch(Generic[Item, Output]):
    """Runs inside `async with`, where `async for` gives its results in the order of their ending.

    `progress` counts those that it has given. An item holds its place among the `concurrency`
    until its result is taken, so a slow reader slows the batch and nothing piles up.
    """

    def __init__(self, items: Items[Item], work: Work, concurrency: int, home: Home) -> None:
        checked_count("concurrency", concurrency, most=_MAX_CONCURRENCY)
        self.progress = Progress(total=items.total)
        self._items = items
        self._work = work
        self._home = home
        self._places = trio.Semaphore(concurrency)
        self._giving, self._taking = trio.open_memory_channel[ItemResult[Item, Output]](0)
        self._taken: deque[ItemResult[Item, Output]] = deque()
        self._brakes = Brakes()
        self._error: Exception | None = None
        self._reading = trio.CancelScope()
        # Leaving the block ends it. Else a deadline around the block would pass for each item's.
        self._lifetime = trio.CancelScope(shield=True)
        self._block: AbstractAsyncContextManager[None] | None = None

    async def __aenter__(self) -> Self:
        if self._block is not None:
            raise RuntimeError("A batch runs once. For another pass, call map() again.")
        self._block = entered_on_trio(self._home, self._running)
        await self._block.__aenter__()
        return self

    async def __aexit__(self, *exception: Any) -> bool | None:
        assert self._block is not None
        return await self._block.__aexit__(*exception)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> ItemResult[Item, Output]:
        if self._block is None or self._lifetime.cancel_called:
            raise RuntimeError("Read a batch inside `async with runtime.map(...) as batch:`.")
        while not self._taken:
            if not await on_trio(self._home, self._take):
                raise self._error or StopAsyncIteration
        result = self._taken.popleft()
        self.progress = self.progress._with(result)
        return result

    async def _take(self) -> bool:
        # Kept on trio's side: an asyncio task can be cancelled after its call has ended.
        with suppress(trio.EndOfChannel):
            self._taken.append(await self._taking.receive())
            return True
        return False

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        with ungrouped():
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._serve, name="batch")
                try:
                    yield
                finally:
                    self._lifetime.cancel()

    async def _serve(self) -> None:
        with self._lifetime, self._giving:
            async with trio.open_nursery() as nursery:
                try:
                    async with aclosing(self._items):
                        with self._reading:
                            await self._read(nursery)
                except Exception as error:
                    self._stop(error)

    async def _read(self, nursery: trio.Nursery) -> None:
        index = 0
        await self._places.acquire()
        async for item in self._items:
            nursery.start_soon(self._see_through, item, index, name=f"item {index}")
            index += 1
            await self._places.acquire()

    async def _see_through(self, item: object, index: int) -> None:
        try:
            result = await self._work(item, index)
        except Exception as error:
            error.add_note(f"The batch stopped at the item with index {index}.")
            self._stop(error)
            return
        if not result.skipped and (refusal := self._brakes.check(result.outcome)):
            self._stop(refusal)
        await self._giving.send(result)
        self._places.release()

    def _stop(self, error: Exception) -> None:
        """Take no more items. The reader gets the results of those that have begun, then this."""
        self._error = self._error or error
        self._reading.cancel()
