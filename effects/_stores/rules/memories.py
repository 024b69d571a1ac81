"""What any process may do to long-term memory."""

from typing import Protocol

from greenroom.effects._memory.bank import MemoryConflict
from greenroom.effects._memory.lifetime import is_live, merged, recalled
from greenroom.effects._stores.writes import Forget, NoteRecalled, Remember
from greenroom.kernel._memory.records import MemoryRecord, MemoryScope

# Each write clears more than it adds, so nothing piles up and no sweep is needed.
CLEARED_PER_WRITE = 8
_TOKEN_LIFETIME_MS = 7 * 86_400_000


class Shelves(Protocol):
    """What these rules need of a store. An expired record is there until it is removed."""

    def by_id(self, scope: MemoryScope, id: str) -> MemoryRecord | None:
        """A record, if it is there."""

    def by_name(self, scope: MemoryScope, kind: str, name: str) -> MemoryRecord | None:
        """A record, if it is there."""

    def expired(self, scope: MemoryScope, now_ms: int) -> list[str]:
        """The ids of up to `CLEARED_PER_WRITE` records that are no longer live."""

    def add(self, number: int, record: MemoryRecord) -> None:
        """Keep and index a record."""

    def restate(self, record: MemoryRecord) -> None:
        """Replace a record with one that differs only in its recalls."""

    def remove(self, scope: MemoryScope, id: str) -> None:
        """Remove a record, if it is there."""

    def add_token(self, scope: MemoryScope, token: str, at_ms: int) -> bool:
        """Keep the token of a recall, and say whether it is new."""

    def clear_tokens(self, before_ms: int) -> None:
        """Remove up to `CLEARED_PER_WRITE` old tokens."""


def remember(shelves: Shelves, write: Remember, number: int) -> None:
    """Add a record, or replace the one with its key."""
    new, scope = write.record, write.record.scope
    old, holder = shelves.by_name(scope, new.kind, new.name), shelves.by_id(scope, new.id)
    if holder is not None and holder != old and is_live(holder, new.updated_ms):
        raise MemoryConflict(new.id)
    replaced = [each.id for each in (old, holder) if each is not None]
    for id in dict.fromkeys([*replaced, *shelves.expired(scope, new.updated_ms)]):
        shelves.remove(scope, id)
    shelves.add(number, merged(old, new))


def note_recalled(shelves: Shelves, write: NoteRecalled) -> None:
    """Count a recall, once."""
    if shelves.add_token(write.scope, write.token, write.at_ms):
        shelves.clear_tokens(write.at_ms - _TOKEN_LIFETIME_MS)
        for id in dict.fromkeys(write.ids):
            if record := shelves.by_id(write.scope, id):
                shelves.restate(recalled(record, write.at_ms))


def forget(shelves: Shelves, write: Forget) -> None:
    """Remove a record."""
    shelves.remove(write.scope, write.id)
