"""Asking the model: whether it may be asked, and what it is shown."""

from greenroom.kernel._loop import limits, signals
from greenroom.kernel._loop.context import compacting, frames, knowing, overflow
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import offers
from greenroom.kernel._protocol.effects import CallProvider
from greenroom.kernel._values.budgets import budget_against_model_call
from greenroom.kernel._values.history import History


def call_model(draft: Draft) -> None:
    """Ask the model, unless the run must end or the host has a chore to do first."""
    limits.check_limits(draft)
    state, run = draft.state, draft.run
    if run.spent is not None and budget_against_model_call(run.limits, run.usage, closing=True):
        limits.end_as_spent(draft)
        return
    if state.signals.waiting:
        signals.turn_into_notes(draft)
    if state.context.knowledge:
        knowing.keep_to_budget(draft)
    closing = run.spent is not None or run.stuck or run.round.pace is not None
    frame = _fitted_frame(draft, closing)
    if frame is None:
        return
    transcript = draft.transcript
    effect = CallProvider(
        id=draft.next_effect_id(),
        instructions=frame.instructions,
        tools=frame.tools,
        message_count=transcript.count,
        messages=History(transcript, frame.state_turn),
        closing=closing,
        state_turn=frame.state_turn,
        notes_shown=frame.notes_shown,
        frozen_prefix_len=len(transcript.settled),
        replies_by=state.replies_by,
        carried_text=run.text if run.cut_offs else "",
    )
    draft.ask(effect)


def _fitted_frame(draft: Draft, closing: bool) -> frames.Frame | None:
    """Make the prompt fit. None if that gives the host a chore first, or ends the run."""
    state, frame = draft.state, _frame(draft, closing)
    was_too_large = overflow.is_too_large(draft, frame)
    if was_too_large:
        knowing.sweep(draft)
        frame = _frame(draft, closing)
        if overflow.is_hopeless(draft, frame):  # So the conversation is not compacted in vain.
            overflow.end_run(draft, frame)
            return None
    if compacting.make_room(draft, frame):
        if state.chores:
            return None
        frame = _frame(draft, closing)
    elif not was_too_large:
        return frame
    if not overflow.is_too_large(draft, frame):
        return frame
    frame = frames.frame_of(draft, frame.tools, with_summaries=False)
    if not overflow.is_too_large(draft, frame):
        return frame
    overflow.end_run(draft, frame)
    return None


def _frame(draft: Draft, closing: bool) -> frames.Frame:
    return frames.frame_of(draft, () if closing else offers.offered(draft.state))
