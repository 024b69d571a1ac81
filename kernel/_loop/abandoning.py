"""What becomes of the effects that the host has stopped working on."""

from greenroom.kernel._context.protocol import ContextEffect
from greenroom.kernel._loop import approvals, memory, results
from greenroom.kernel._loop.context import chores
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._memory.protocol import MemoryEffect
from greenroom.kernel._protocol.effects import ExecuteTool, RequestApproval, SpawnChild
from greenroom.kernel._protocol.events import Interrupted
from greenroom.kernel._protocol.observations import ChildSpawned


def abandon_pending(draft: Draft) -> None:
    """Give every open call a result. What this very step asked for never reaches the host."""
    state = draft.state
    unsent = {effect.id for effect in draft.effects}
    draft.effects.clear()
    draft.observations[:] = [o for o in draft.observations if not isinstance(o, ChildSpawned)]
    pending, state.pending, state.signal_timer = state.pending, {}, None
    for effect in pending.values():
        if isinstance(effect, RequestApproval):
            approvals.withdraw(draft, effect)
        elif isinstance(effect, ExecuteTool | SpawnChild) and draft.run.workflow is None:
            outcome = Interrupted(effect_id=effect.id, started=effect.id not in unsent)
            results.on_interruption(draft, effect, outcome)
        elif isinstance(effect, ContextEffect):
            chores.put_back(draft, effect)
        elif isinstance(effect, MemoryEffect):
            memory.abandon(draft, effect)
