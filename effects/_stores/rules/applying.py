"""The rule for each write. A rule refuses before it changes anything, so it needs no rollback."""

from collections.abc import Callable
from typing import Any

from greenroom.effects._idempotency.records import BeginKey, EndKey, KeyTaken
from greenroom.effects._memory.bank import MemoryConflict
from greenroom.effects._stores import writes
from greenroom.effects._stores.errors import (
    ApprovalClosed,
    DuplicateKey,
    InboxFull,
    LeaseLost,
    NotInDoubt,
)
from greenroom.effects._stores.rules import budgets, inputs, leasing, memories, steps, topics
from greenroom.effects._stores.rules.tables import Tables

_RULES: dict[type, Callable[[Tables, Any], None]] = {
    writes.Heartbeat: lambda tables, write: tables.note_heartbeat(write),
    writes.Evict: leasing.evict,
    writes.Acquire: leasing.acquire,
    writes.Release: leasing.release,
    writes.Erase: leasing.erase,
    writes.Submit: inputs.submit,
    writes.Decide: inputs.decide,
    writes.Cancel: inputs.cancel,
    writes.Settle: inputs.settle,
    writes.Post: inputs.post,
    writes.Intend: steps.intend,
    writes.Append: steps.append,
    writes.Withdraw: steps.withdraw,
    BeginKey: lambda tables, write: tables.begin_key(write, None),
    EndKey: lambda tables, write: tables.end_key(write),
    writes.Subscribe: topics.subscribe,
    writes.Unsubscribe: topics.unsubscribe,
    writes.Remember: lambda t, write: memories.remember(t.shelves, write, t.next_number()),
    writes.NoteRecalled: lambda tables, write: memories.note_recalled(tables.shelves, write),
    writes.Fund: lambda tables, write: budgets.fund(tables.purses, write),
    writes.Forget: lambda tables, write: memories.forget(tables.shelves, write),
}
_REFUSALS = (
    LeaseLost,
    DuplicateKey,
    ApprovalClosed,
    NotInDoubt,
    KeyTaken,
    InboxFull,
    MemoryConflict,
)


def apply(tables: Tables, write: writes.Write) -> Exception | None:
    """Apply a write, or give its refusal."""
    try:
        _RULES[type(write)](tables, write)
    except _REFUSALS as refusal:
        return refusal.with_traceback(None)
    return None
