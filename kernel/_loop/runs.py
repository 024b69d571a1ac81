"""The life of a run.

The rules for events only record what happened. `advance` then derives what comes next, so there
is one place that closes a turn and one that ends a run, whatever the cause.
"""

from greenroom.kernel._loop import answers, approvals, calls, provider, settings
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending, RunState
from greenroom.kernel._protocol.effects import Done, ExecuteTool, RequestApproval, SpawnChild
from greenroom.kernel._protocol.events import (
    CancelOperation,
    CompleteRun,
    Interrupted,
    Resume,
    StartRun,
)
from greenroom.kernel._protocol.observations import ChildSpawned, RunFinished
from greenroom.kernel._values.endings import RunResult, Termination
from greenroom.kernel._values.messages import Message


def resume(draft: Draft, event: Resume | StartRun) -> None:
    """Begin a run with fresh counters."""
    draft.state.run = RunState(id=event.run_id, limits=event.limits, started_ms=draft.state.now_ms)


def start(draft: Draft, event: StartRun) -> None:
    """Begin a run with the user's message."""
    resume(draft, event)
    draft.add_message(Message("user", event.text, images=event.images))


def complete(draft: Draft, event: CompleteRun) -> None:
    """End the run at the host's word."""
    draft.run.ending = Ending(Termination.COMPLETED)


def cancel(draft: Draft, event: CancelOperation) -> None:
    """Keep whatever the host's work had come to, then end the run."""
    if draft.state.run is None:
        resume(draft, Resume())
    for outcome in event.outcomes:
        if answers.is_awaited(draft.state, outcome):
            answers.apply(draft, outcome)
    draft.run.ending = Ending(Termination.USER_ABORT, cancel_reason=event.reason)


def advance(draft: Draft) -> None:
    """Take the run as far as it can go without the host."""
    run = draft.state.run
    if run is None:
        return
    if not draft.state.pending:
        run.ending = run.ending or run.after_turn
    if run.ending is None and not draft.state.pending:
        if run.calls:
            calls.close_turn(draft)
            run.turns += 1
        settings.release_held(draft)
        provider.call_model(draft)
    if run.ending is not None:
        _finish(draft, run.ending)


def _finish(draft: Draft, ending: Ending) -> None:
    _abandon_pending(draft)
    calls.close_turn(draft)
    settings.release_held(draft)
    run = draft.run
    result = RunResult(
        termination=ending.termination,
        text=run.text,
        incomplete=run.incomplete,
        usage=run.usage,
        turns=run.turns,
        waited_ms=run.waited_ms,
        failure=ending.failure,
        cancel_reason=ending.cancel_reason,
    )
    draft.state.run = None
    draft.state.last_termination = ending.termination
    draft.observe(RunFinished(result=result))
    draft.effects.append(Done(id=draft.next_effect_id(), result=result))


def _abandon_pending(draft: Draft) -> None:
    """Give every open call a result. What this very step asked for never reaches the host."""
    unsent = {effect.id for effect in draft.effects}
    draft.effects.clear()
    draft.observations[:] = [o for o in draft.observations if not isinstance(o, ChildSpawned)]
    pending, draft.state.pending = draft.state.pending, {}
    for effect in pending.values():
        if isinstance(effect, RequestApproval):
            approvals.withdraw(draft, effect)
        elif isinstance(effect, ExecuteTool | SpawnChild):
            outcome = Interrupted(effect_id=effect.id, started=effect.id not in unsent)
            calls.on_interruption(draft, effect, outcome)
