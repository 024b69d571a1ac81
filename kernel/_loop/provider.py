"""The reasoning half of a turn: asking the model, and what its answers mean."""

from attrs import evolve

from greenroom.kernel._loop import calls, limits, objections
from greenroom.kernel._loop.draft import Draft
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
from greenroom.kernel._values.budgets import ONE_MODEL_CALL, budget_against_model_call, usage_of
from greenroom.kernel._values.endings import FailureKind, Termination
from greenroom.kernel._values.history import History
from greenroom.kernel._values.messages import Message, StopReason


def call_model(draft: Draft) -> None:
    """Ask the model, or end the run if not even a closing call fits."""
    limits.check_limits(draft)
    run, config = draft.run, draft.state.config
    closing = run.spent is not None
    if closing and budget_against_model_call(run.limits, run.usage, closing=True):
        limits.end_as_spent(draft)
        return
    messages = History(draft.transcript)
    draft.ask(
        CallProvider(
            id=draft.next_effect_id(),
            instructions=config.instructions,
            tools=() if closing else config.tools,
            message_count=len(messages),
            messages=messages,
            closing=closing,
        )
    )


def on_reply(draft: Draft, effect: CallProvider, answer: ProviderResult) -> None:
    """Record the reply, then start its calls or end the run."""
    run, reply, offered = draft.run, answer.reply, draft.state.config.tools
    message = Message(
        "assistant",
        reply.text,
        calls=calls.with_ids(reply.calls, offered, first_position=effect.message_count + 1),
        opaque=reply.opaque,
        incomplete=reply.stop in (StopReason.LENGTH, StopReason.REFUSAL),
    )
    draft.add_message(message)
    run.usage += usage_of(reply, effect.instructions, effect.messages, effect.tools, answer.cost)
    run.text, run.incomplete = reply.text, message.incomplete
    if effect.closing or answer.objection is None:
        calls.open_calls(draft, message.calls, offered)
    if effect.closing:
        limits.end_as_spent(draft)
    elif answer.objection is not None:
        objections.send_back(draft, message, answer.objection)
    elif not message.calls:
        run.ending = Ending(Termination.COMPLETED)


def on_change(draft: Draft, effect: CallProvider, answer: PromptChanged) -> None:
    """Take the new settings. Nothing is pending now, so the model is asked afresh."""
    state = draft.state
    state.config = evolve(state.config, instructions=answer.instructions, tools=answer.tools)


def on_error(draft: Draft, effect: CallProvider, answer: ProviderError) -> None:
    """End the run: retrying is the host's job."""
    overflow = answer.failure.kind is FailureKind.OVERFLOW
    termination = Termination.CONTEXT_OVERFLOW if overflow else Termination.ERROR
    draft.observe(EffectFailed(effect_id=effect.id, failure=answer.failure))
    draft.run.usage += answer.usage
    draft.run.ending = Ending(termination, answer.failure)


def on_refusal(draft: Draft, effect: CallProvider, answer: BudgetRefused) -> None:
    """Try the closing call instead, unless that was it."""
    limits.note_spent(draft, answer.budget)
    if effect.closing:
        limits.end_as_spent(draft)


def on_interruption(draft: Draft, effect: CallProvider, answer: Interrupted) -> None:
    """Keep the text that was already shown."""
    if answer.started:
        draft.run.usage += answer.usage or ONE_MODEL_CALL
    if answer.text:
        draft.add_message(Message("assistant", answer.text, incomplete=True))
        draft.run.text, draft.run.incomplete = answer.text, True
