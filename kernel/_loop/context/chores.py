"""What the host must keep or write before the next model call: one thing at a time, in order."""

from attrs import evolve

from greenroom.kernel._context import state_turn
from greenroom.kernel._context.protocol import (
    ArchivePageOut,
    ArchiveResult,
    ContextEffect,
    LargeResultSpooled,
    PageOutArchived,
    SpoolLargeResult,
    SpoolResult,
    SummaryResult,
    WriteSummary,
)
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._protocol.events import Interrupted
from greenroom.kernel._protocol.observations import EffectFailed
from greenroom.kernel._values.budgets import ONE_MODEL_CALL
from greenroom.kernel._values.endings import Failure
from greenroom.kernel._values.text import clipped, size_in_bytes


def ask_next(draft: Draft) -> None:
    """Ask for the oldest."""
    state = draft.state
    chore, state.chores = state.chores[0], state.chores[1:]
    if isinstance(chore, ArchivePageOut) and state.context.summaries:
        chore = evolve(chore, summary=state.context.summaries[-1])
    draft.ask(evolve(chore, id=draft.next_effect_id()))


def put_back(draft: Draft, chore: ContextEffect) -> None:
    """Keep what the host may not have kept, for this run or the next. A summary can be spared."""
    if not isinstance(chore, WriteSummary):
        draft.state.chores = (evolve(chore, id=""), *draft.state.chores)


def on_spooled(draft: Draft, effect: SpoolLargeResult, answer: SpoolResult) -> None:
    """Let go of the original."""
    if _is_done(draft, effect, answer.failure):
        size = size_in_bytes(effect.output)
        spooled = LargeResultSpooled(call_id=effect.call_id, size=size, spool_ref=answer.spool_ref)
        draft.observe(spooled)


def on_archived(draft: Draft, effect: ArchivePageOut, answer: ArchiveResult) -> None:
    """Let go of the messages."""
    if _is_done(draft, effect, answer.failure):
        draft.observe(PageOutArchived(count=len(effect.archived), archive_ref=answer.archive_ref))


def on_summary(draft: Draft, effect: WriteSummary, answer: SummaryResult) -> None:
    """A real summary covers all the earlier ones too."""
    state = draft.state
    draft.run.usage += answer.usage
    if answer.failure is not None:
        draft.observe(EffectFailed(effect_id=effect.id, failure=answer.failure))
    elif text := answer.text.strip():
        summary = clipped(text, state_turn.summary_size(pressure.budget(state)))
        state.context = evolve(state.context, summaries=(summary,))


def on_summary_interrupted(draft: Draft, effect: WriteSummary, answer: Interrupted) -> None:
    """The keyword summary stands."""
    if answer.started:
        draft.run.usage += answer.usage or ONE_MODEL_CALL


def _is_done(draft: Draft, chore: ContextEffect, failure: Failure | None) -> bool:
    if failure is None:
        draft.run.host_failures = 0
    else:
        draft.may_retry(chore.id, failure)
        put_back(draft, chore)
    return failure is None
