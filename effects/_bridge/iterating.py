"""Reads a caller's async iterable on the caller's library."""

from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from typing import TypeVar

from greenroom.effects._bridge.loops import Loops

T = TypeVar("T")


def iterate_from_trio(iterable: AsyncIterable[T]) -> AsyncIterator[T]:
    """As `aiter`, for a trio task to read. Call it in the task that gave `iterable`."""
    loops, iterator = Loops.of_caller(), aiter(iterable)
    return iterator if loops.library == "trio" else AsyncioIterator(iterator, loops)


class AsyncioIterator(AsyncIterator[T]):
    """Each step is a task on the loop that the iterator belongs to."""

    def __init__(self, iterator: AsyncIterator[T], loops: Loops) -> None:
        self._iterator = iterator
        self._loops = loops

    async def __anext__(self) -> T:
        return await self._loops.call_asyncio(self._iterator.__anext__)

    async def aclose(self) -> None:
        """End it, if it is a generator."""
        if isinstance(self._iterator, AsyncGenerator):
            await self._loops.call_asyncio(self._iterator.aclose)
