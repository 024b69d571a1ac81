"""Prompts that are too long: those that a provider refuses, and those that cannot fit."""

from attrs import evolve

from greenroom.kernel._context.protocol import ContextBudgetExceeded
from greenroom.kernel._context.units import tokens_in
from greenroom.kernel._loop.context import pressure
from greenroom.kernel._loop.context.frames import Frame
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import Ending, Overflow
from greenroom.kernel._protocol.effects import CallProvider
from greenroom.kernel._values.endings import Failure, FailureKind, Termination
from greenroom.kernel._values.tools import fixed_tokens

_LOWEST_CEILING = 256


def on_overflow(draft: Draft, effect: CallProvider, failure: Failure) -> None:
    """Compact and try again. The window is smaller than we thought, so remember that too."""
    state, run = draft.state, draft.run
    count = run.overflow.count + 1 if run.overflow else 1
    if count > state.config.context.overflow_retries:
        _give_up(draft, failure)
        return
    estimate = pressure.estimate_of(effect)
    run.overflow = Overflow(count, estimate, failure)
    ceiling = int((estimate + state.correction) * (0.9 if count == 1 else 0.5))
    state.context = evolve(state.context, forced=True, ceiling=max(_LOWEST_CEILING, ceiling))


def is_too_large(draft: Draft, frame: Frame) -> bool:
    """Whether a provider would surely refuse the prompt. If we guess the window, it must judge."""
    estimate, refused = frame.tokens + draft.transcript.tokens, draft.run.overflow
    if refused is not None and estimate >= refused.tokens:
        return True
    settings = draft.state.config.context
    return (
        settings.window is not None and estimate + min(0, draft.state.correction) > settings.budget
    )


def is_hopeless(draft: Draft, frame: Frame) -> bool:
    """Whether the prompt would be too large for a known window with no message but the task."""
    settings, task_position = draft.state.config.context, draft.run.task_position
    task = [entry for entry in draft.transcript.entries() if entry.position == task_position]
    least = fixed_tokens(frame.instructions, frame.tools) + tokens_in(task)
    return settings.window is not None and least + min(0, draft.state.correction) > settings.budget


def end_run(draft: Draft, frame: Frame) -> None:
    """End a run whose prompt is too large with nothing left to take out."""
    if draft.run.overflow is not None:
        _give_up(draft, draft.run.overflow.failure)
        return
    tokens, budget = frame.tokens + draft.transcript.tokens, draft.state.config.context.budget
    draft.observe(ContextBudgetExceeded(tokens=tokens, budget=budget))
    message = (
        f"The prompt takes about {tokens:,} tokens, and the window has room for {budget:,}. "
        "Shorten the instructions, tools, knowledge or the user's message, let a tool read large "
        "content in parts, or give the model's true size as ContextPolicy(window=...)."
    )
    _give_up(draft, Failure(FailureKind.OVERFLOW, message))


def _give_up(draft: Draft, failure: Failure) -> None:
    # A smaller prompt did not help, so the size has taught us nothing.
    draft.state.context = evolve(draft.state.context, ceiling=None)
    draft.run.ending = Ending(Termination.CONTEXT_OVERFLOW, failure)
