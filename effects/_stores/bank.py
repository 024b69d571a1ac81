"""A store, seen as a memory bank."""

from abc import abstractmethod
from collections.abc import Sequence

from greenroom.effects._memory.bank import MemoryBank
from greenroom.effects._stores.store import Store
from greenroom.effects._stores.writes import Forget, NoteRecalled, Remember, Write
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord, MemoryScope


class BankInStore(MemoryBank):
    """Reads the store itself, and leaves the way of writing to a subclass."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @abstractmethod
    async def _write(self, write: Write) -> None:
        """Commit a write, or raise its refusal."""

    async def save(self, record: MemoryRecord) -> MemoryRecord:
        await self._write(Remember(record))
        # It may have been forgotten already.
        return await self._store.memory_by_name(record.scope, record.kind, record.name) or record

    async def search(self, query: MemoryQuery, *, now_ms: int) -> list[MemoryHit]:
        return await self._store.search_memories(query, now_ms=now_ms)

    async def note_recalled(
        self, scope: MemoryScope, ids: Sequence[str], *, at_ms: int, token: str
    ) -> None:
        if ids:
            await self._write(NoteRecalled(scope=scope, ids=tuple(ids), at_ms=at_ms, token=token))

    async def forget(self, scope: MemoryScope, id: str) -> bool:
        was_there = await self._store.has_memory(scope, id)
        await self._write(Forget(scope, id))
        return was_there

    async def records(
        self, scope: MemoryScope, *, after: str, limit: int, now_ms: int
    ) -> list[MemoryRecord]:
        return await self._store.memories(scope, after=after, limit=limit, now_ms=now_ms)
