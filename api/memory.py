"""Long-term memory: the option of an agent, its records, and the interface of a bank."""

from greenroom.actors._runtime.memories import Memories
from greenroom.effects._memory.bank import MemoryBank, MemoryConflict
from greenroom.effects._memory.contract import check_memory_bank
from greenroom.effects._memory.lifetime import is_live, merged, recalled
from greenroom.effects._memory.option import Memory
from greenroom.kernel._memory.records import (
    MemoryHit,
    MemoryPolicy,
    MemoryQuery,
    MemoryRecord,
    MemoryScope,
)

__all__ = [
    "Memories",
    "Memory",
    "MemoryBank",
    "MemoryConflict",
    "MemoryHit",
    "MemoryPolicy",
    "MemoryQuery",
    "MemoryRecord",
    "MemoryScope",
    "check_memory_bank",
    "is_live",
    "merged",
    "recalled",
]
