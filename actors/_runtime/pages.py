"""What a handle gives for a list that may be long."""

from collections import deque
from collections.abc import Awaitable, Callable
from typing import Generic, Self, TypeVar

from greenroom.actors._runtime.core import Core
from greenroom.actors._runtime.link import Link
from greenroom.effects._bridge.entries import checkpoint

T = TypeVar("T")


class Pages(Generic[T]):
    """For `async for`. It reads as it goes and holds nothing open, so leave it at any point."""

    def __init__(self, link: Link, next_page: Callable[[Core], Awaitable[list[T]]]) -> None:
        self._link = link
        self._next_page = next_page
        self._ready: deque[T] = deque()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        await checkpoint()
        if not self._ready:
            await self._link.on_trio(self._read_page)
        if not self._ready:
            raise StopAsyncIteration
        return self._ready.popleft()

    async def _read_page(self) -> None:
        # Kept on trio's side: an asyncio task can be cancelled after its call has ended.
        self._ready += await self._link.call(self._next_page)
