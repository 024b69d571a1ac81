"""How a record changes and when it ends, for every bank."""

from attrs import evolve

from greenroom.kernel._memory.records import MemoryRecord

_MS_PER_DAY = 86_400_000
_LAST_MS = 2**62


def expires_ms(record: MemoryRecord) -> int | None:
    """When it is forgotten, if ever."""
    if record.pinned or record.ttl_days is None:
        return None
    return record.updated_ms + round(min(record.ttl_days * _MS_PER_DAY, _LAST_MS))


def is_live(record: MemoryRecord, now_ms: int) -> bool:
    """Whether a record is still remembered: it is pinned, or its `ttl_days` have not run out."""
    end = expires_ms(record)
    return end is None or now_ms < end


def merged(old: MemoryRecord | None, new: MemoryRecord) -> MemoryRecord:
    """What saving `new` leaves: it, with the id, age and recalls of `old` if that is still live."""
    if old is None or not is_live(old, new.updated_ms):
        return new
    return evolve(
        new,
        id=old.id,
        created_ms=old.created_ms,
        updated_ms=max(old.updated_ms, new.updated_ms),
        last_recalled_ms=old.last_recalled_ms,
        recall_count=old.recall_count,
    )


def recalled(record: MemoryRecord, at_ms: int) -> MemoryRecord:
    """A record after one more recall."""
    last_ms = max(at_ms, record.last_recalled_ms or 0)
    return evolve(record, recall_count=record.recall_count + 1, last_recalled_ms=last_ms)
