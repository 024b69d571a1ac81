"""The close of a turn, once every call has its result."""

from greenroom.kernel._loop import handoffs
from greenroom.kernel._loop.conduct import rollback, watch
from greenroom.kernel._loop.context import spooling
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import mounts, skills
from greenroom.kernel._values.messages import Message


def close(draft: Draft) -> None:
    """Close a turn of a run that goes on, and count it unless it is rolled back."""
    state, run = draft.state, draft.run
    results = _move_results(draft)
    rolled_back = run.handoff is None and rollback.of_turn(draft, results)
    run.task_before_turn = None
    if not rolled_back:
        run.turns += 1
        _count_for_leases(draft)
    if state.config.loop.entropy is not None:
        watch.sample(draft, state.config.loop.entropy, results, rolled_back)
    if run.handoff is not None:
        handoffs.take_effect(draft, run.handoff)


def close_last(draft: Draft) -> None:
    """Close the open turn of a run that ends. A lease must not outlast it for that."""
    _move_results(draft)
    _count_for_leases(draft)
    if draft.run.handoff is not None:
        handoffs.take_effect(draft, draft.run.handoff)


def _move_results(draft: Draft) -> list[Message]:
    run = draft.run
    results, longest_wait_ms = [], 0
    for call in run.calls.values():
        assert call.result is not None
        results.append(call.result)
        longest_wait_ms = max(longest_wait_ms, call.waited_ms)
    run.waited_ms += longest_wait_ms  # The calls waited side by side.
    run.calls = {}
    spooling.append_results(draft, results)
    return results


def _count_for_leases(draft: Draft) -> None:
    state = draft.state
    state.turns += 1
    if state.mounts or state.active_skills:
        mounts.expire(draft)
        skills.expire(draft)
