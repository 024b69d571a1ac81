"""`memory` and `remember`. Each leaves a command, and the kernel gives the call its result."""

from greenroom.actors._builtins.backstage import Backstage, backstage_of
from greenroom.actors._memory.scopes import scope_of
from greenroom.effects._stores.records import derived_id
from greenroom.effects._tools.context import Context
from greenroom.kernel import MemoryQuery, MemoryRecord, MemoryScope, QueryMemory, WriteMemory
from greenroom.kernel._memory.records import MemoryKind


async def memory(context: Context[None], query: str, top_k: int = 5) -> None:
    """Search what you have remembered in earlier conversations."""
    backstage = backstage_of(context)
    wanted = MemoryQuery(scope=await _scope(backstage, context), text=query, top_k=top_k)
    backstage.command = QueryMemory(query=wanted)


async def remember(
    context: Context[None], name: str, content: str, description: str, kind: MemoryKind = "project"
) -> None:
    """Keep a fact for later conversations. One with the same name and kind is replaced.

    Args:
        name: A short name for it.
        content: The fact itself.
        description: One line that says what it is about.
    """
    backstage = backstage_of(context)
    now_ms, redact = backstage.services.host.now_ms(), backstage.run.role.rules.outlet.redact
    record = MemoryRecord(
        id=derived_id("memory", context.run_id, context.effect_id),
        scope=await _scope(backstage, context),
        name=redact(name),
        kind=kind,
        content=redact(content),
        description=redact(description),
        created_ms=now_ms,
        updated_ms=now_ms,
    )
    backstage.command = WriteMemory(record=record)


async def _scope(backstage: Backstage, context: Context[None]) -> MemoryScope:
    option = backstage.run.role.memory
    assert option is not None
    return await scope_of(option, context, backstage.services.host)
