"""What keeps memories."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from greenroom.effects._errors import GreenroomError
from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord, MemoryScope


class MemoryConflict(GreenroomError):
    """A record's id belongs to another record of its scope. Nothing was saved."""

    def __init__(self, id: str) -> None:
        super().__init__(
            f"The memory id {id!r} belongs to a record of another kind or name. Use a new id, or "
            "forget that record first."
        )
        self.id = id


class MemoryBank(ABC):
    """Keeps records and finds them again. Subclass it to keep them in a vector store.

    Scopes share nothing, not even ids. A record that is no longer live, as `is_live` says, is
    neither found nor listed. Any call may be cancelled, or repeated after a crash.
    """

    @abstractmethod
    async def save(self, record: MemoryRecord) -> MemoryRecord:
        """Keep `merged(old, record)`, where `old` has the same scope, kind and name, and give it.

        Raises `MemoryConflict` if another live record of the scope has `record.id`.
        """

    @abstractmethod
    async def search(self, query: MemoryQuery, *, now_ms: int) -> list[MemoryHit]:
        """The best `top_k` hits of the query's `kinds`, best first, scored from `min_score` to 1.

        Finding a record does not count as recalling it.
        """

    @abstractmethod
    async def note_recalled(
        self, scope: MemoryScope, ids: Sequence[str], *, at_ms: int, token: str
    ) -> None:
        """Count a recall of each of these that exists, unless the scope has had this `token`."""

    @abstractmethod
    async def forget(self, scope: MemoryScope, id: str) -> bool:
        """Remove a record, and say whether it was there."""

    @abstractmethod
    async def records(
        self, scope: MemoryScope, *, after: str, limit: int, now_ms: int
    ) -> list[MemoryRecord]:
        """In the order of their ids, the first `limit` records past the id `after`, or past ""."""
