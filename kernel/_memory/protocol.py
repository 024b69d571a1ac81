"""The events, effects and observations of memory."""

from typing import ClassVar

from attrs import frozen

from greenroom.kernel._memory.records import MemoryHit, MemoryQuery, MemoryRecord
from greenroom.kernel._values.endings import Failure


@frozen(kw_only=True)
class WriteMemory:
    """Check a record against the quota and the policy, and have it kept."""

    kind: ClassVar[str] = "write_memory"
    record: MemoryRecord


@frozen(kw_only=True)
class QueryMemory:
    """Have memory searched, and show the model what is found."""

    kind: ClassVar[str] = "query_memory"
    query: MemoryQuery


@frozen(kw_only=True)
class PersistMemory:
    """Keep a record in place of any with its key. A call may wait for that."""

    kind: ClassVar[str] = "persist_memory"
    id: str
    record: MemoryRecord
    call_id: str | None = None


@frozen(kw_only=True)
class MemoryPersistResult:
    """Answers `PersistMemory`. `record_id` is that of the record which it updated, if any."""

    kind: ClassVar[str] = "memory_persist_result"
    effect_id: str
    record_id: str | None = None
    failure: Failure | None = None


@frozen(kw_only=True)
class SearchMemory:
    """Search, and count each hit as recalled. A call may wait for that."""

    kind: ClassVar[str] = "query_memory"
    id: str
    query: MemoryQuery
    call_id: str | None = None


@frozen(kw_only=True)
class MemoryQueryResult:
    """Answers `SearchMemory` with the records as they were before this recall."""

    kind: ClassVar[str] = "memory_query_result"
    effect_id: str
    hits: tuple[MemoryHit, ...] = ()
    failure: Failure | None = None


@frozen(kw_only=True)
class MemoryWritten:
    """A record is kept."""

    kind: ClassVar[str] = "memory_written"
    record_id: str
    name: str


@frozen(kw_only=True)
class MemoryValidationFailed:
    """A record was refused, by the quota or by the policy."""

    kind: ClassVar[str] = "memory_validation_failed"
    reason: str


@frozen(kw_only=True)
class MemoryRecalled:
    """A record was shown to the model, for the `recall_count`th time."""

    kind: ClassVar[str] = "memory_recalled"
    record_id: str
    name: str
    recall_count: int


@frozen(kw_only=True)
class PromotionSuggested:
    """A record has now been recalled so often that it may belong in the instructions."""

    kind: ClassVar[str] = "promotion_suggested"
    record_id: str
    name: str
    recall_count: int


MemoryCommand = WriteMemory | QueryMemory
MemoryEffect = PersistMemory | SearchMemory
MemoryAnswer = MemoryPersistResult | MemoryQueryResult
MemoryObservation = MemoryWritten | MemoryValidationFailed | MemoryRecalled | PromotionSuggested
