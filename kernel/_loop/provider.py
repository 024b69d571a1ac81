"""What the answers to a model call mean."""

from attrs import evolve

from greenroom.kernel._loop import calls, cut_offs, limits, objections, results, rounds
from greenroom.kernel._loop.conduct import concluding, fuse
from greenroom.kernel._loop.context import overflow, pressure
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import offers
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._protocol.effects import CallProvider
from greenroom.kernel._protocol.events import (
    BudgetRefused,
    Interrupted,
    PromptChanged,
    ProviderError,
    ProviderResult,
)
from greenroom.kernel._protocol.observations import EffectFailed
from greenroom.kernel._values.budgets import ONE_MODEL_CALL
from greenroom.kernel._values.endings import FailureKind, Termination
from greenroom.kernel._values.history import CUT_OFF
from greenroom.kernel._values.messages import Message, StopReason
from greenroom.kernel._values.tools import ToolSpec, usage_of


def on_reply(draft: Draft, effect: CallProvider, answer: ProviderResult) -> None:
    """Record the reply, then take the first of these that applies."""
    run, offered = draft.run, offers.offered(draft.state)
    message = _record(draft, effect, answer, offered)
    ends_the_run = effect.closing and (run.spent is not None or run.stuck)
    is_part_of_an_answer = message.code == CUT_OFF and not message.calls
    if is_part_of_an_answer and not ends_the_run and cut_offs.carries_on(draft):
        return
    run.cut_offs = 0
    if answer.objection is not None and not ends_the_run:
        objections.send_back(draft, message, answer.objection)
    elif effect.closing:
        _close(draft, message)
    elif not message.calls:
        concluding.conclude(draft)
    elif not (rounds.is_paced(draft, message.calls) or fuse.trips(draft, message.calls, offered)):
        calls.open_calls(draft, message.calls, offered)


def _record(
    draft: Draft, effect: CallProvider, answer: ProviderResult, offered: tuple[ToolSpec, ...]
) -> Message:
    state, run, reply = draft.state, draft.run, answer.reply
    # A tool that is hidden for now is as secret as ever.
    known = offered if offered is state.config.tools else (*offered, *state.config.tools)
    message = Message(
        "assistant",
        reply.text,
        calls=calls.with_ids(reply.calls, known, first_position=effect.message_count + 1),
        opaque=reply.opaque,
        incomplete=reply.stop in (StopReason.LENGTH, StopReason.REFUSAL),
        code=CUT_OFF if reply.stop is StopReason.LENGTH else None,
    )
    draft.add_message(message)
    results.keep_places(draft, message.calls)
    run.usage += usage_of(reply, effect.instructions, effect.messages, effect.tools, answer.cost)
    run.text, run.incomplete = effect.carried_text + reply.text, message.incomplete
    run.overflow, state.replied_ms = None, state.now_ms
    if effect.notes_shown:
        state.notes = state.notes[effect.notes_shown :]
    if reply.input_tokens is not None:
        pressure.correct(state, effect, reply.input_tokens)
    return message


def _close(draft: Draft, reply: Message) -> None:
    """A closing call has no tools, so whatever the reply holds is the last word."""
    run, paced = draft.run, draft.state.config.loop.rounds
    if run.stuck:
        run.ending = Ending(Termination.NO_PROGRESS)
    elif run.spent is not None:
        limits.end_as_spent(draft)
    elif paced is None:
        run.ending = Ending(Termination.COMPLETED)
    for call in reply.calls:
        results.close_unstarted(draft, call.id)
    if paced is not None and run.ending is None:
        rounds.end_round(draft, paced)


def on_change(draft: Draft, effect: CallProvider, answer: PromptChanged) -> None:
    """Take the new settings. Nothing is pending now, so the model is asked afresh."""
    state = draft.state
    state.config = evolve(state.config, instructions=answer.instructions, tools=answer.tools)


def on_error(draft: Draft, effect: CallProvider, answer: ProviderError) -> None:
    """End the run, unless a shorter prompt may do: other retries are the host's job."""
    draft.observe(EffectFailed(effect_id=effect.id, failure=answer.failure))
    draft.run.usage += answer.usage
    if answer.failure.kind is FailureKind.OVERFLOW:
        overflow.on_overflow(draft, effect, answer.failure)
    else:
        draft.run.ending = Ending(Termination.ERROR, answer.failure)


def on_refusal(draft: Draft, effect: CallProvider, answer: BudgetRefused) -> None:
    """Try the closing call instead, unless that was it."""
    limits.note_spent(draft, answer.budget)
    if effect.closing:
        limits.end_as_spent(draft)


def on_interruption(draft: Draft, effect: CallProvider, answer: Interrupted) -> None:
    """Keep the text that was already shown."""
    run = draft.run
    if answer.started:
        run.usage += answer.usage or ONE_MODEL_CALL
    if answer.text:
        draft.add_message(Message("assistant", answer.text, incomplete=True))
        run.text, run.incomplete = effect.carried_text + answer.text, True
