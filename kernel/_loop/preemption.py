"""Asking the host to stop what is in flight, so that the run can go on without it."""

from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._protocol.effects import Preempt


def request(draft: Draft) -> bool:
    """Ask, unless nothing is in flight or the host has been asked already. Say whether it did."""
    state = draft.state
    if not state.awaits_host or any(isinstance(each, Preempt) for each in state.pending.values()):
        return False
    draft.ask(Preempt(id=draft.next_effect_id(), effect_ids=tuple(state.pending)))
    return True
