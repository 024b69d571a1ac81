"""Whose memory a run uses."""

from typing import Any

from greenroom.effects._host import Host
from greenroom.effects._memory.option import NAMESPACE_RULE, Memory, is_namespace
from greenroom.effects._tools.context import Context
from greenroom.kernel import MemoryScope


async def scope_of(memory: Memory, context: Context[Any], host: Host) -> MemoryScope:
    """The tenant is the session's, and nothing that a model says has a part in it."""
    namespace = memory.namespace
    if isinstance(namespace, str):
        return MemoryScope(context.tenant, namespace)
    given = await host.call_either(namespace, context)
    if not is_namespace(given):
        raise ValueError(f"The namespace function of a Memory must return {NAMESPACE_RULE}.")
    return MemoryScope(context.tenant, given)
