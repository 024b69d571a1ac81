"""Reads a batch's items one at a time."""

from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Mapping, Sized
from typing import Generic, Self, TypeVar

from greenroom.effects._bridge.iterating import AsyncioIterator, iterate_from_trio
from greenroom.supervision import cleanup_scope

T = TypeVar("T")

_CLOSING_SECONDS = 30.0


class Items(Generic[T]):
    """A sync or an async iterable, for `async for`. `total` is its length, if it has one."""

    def __init__(self, items: Iterable[T] | AsyncIterable[T]) -> None:
        if isinstance(items, str | bytes | Mapping) or not isinstance(
            items, Iterable | AsyncIterable
        ):
            raise TypeError(
                f"The items must be a list, a generator or the like, not a {type(items).__name__}."
            )
        self.total = len(items) if isinstance(items, Sized) else None
        self._source = iterate_from_trio(items) if isinstance(items, AsyncIterable) else iter(items)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> T:
        if isinstance(self._source, AsyncIterable):
            return await anext(self._source)
        # Not in a thread, since a database's cursor may belong to this one.
        for item in self._source:
            return item
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """End an async generator, which would otherwise be left to the garbage collector."""
        if isinstance(self._source, AsyncGenerator | AsyncioIterator):
            with cleanup_scope(_CLOSING_SECONDS):
                await self._source.aclose()
