"""How full a prompt is."""

from attrs import evolve

from greenroom.kernel._loop.state import State
from greenroom.kernel._protocol.effects import CallProvider
from greenroom.kernel._values.tools import fixed_tokens

# A provider's figure may be wild, as when it adds up the rounds of its own tools.
_MOST_OVERHEAD_TOKENS = 2000
_MOST_TIMES_THE_ESTIMATE = 4
# Slow, because each time that a true limit is passed costs a refusal and a full compaction.
_RISE_OF_A_CEILING = 1.03


def budget(state: State) -> int:
    """The most tokens that the next prompt may have."""
    configured, ceiling = state.config.context.budget, state.context.ceiling
    return configured if ceiling is None else min(configured, ceiling)


def raise_ceiling(state: State) -> None:
    """Try a little more room, since the refusal that set the ceiling may have been a fluke."""
    if state.context.ceiling is not None:
        raised = int(state.context.ceiling * _RISE_OF_A_CEILING)
        still_binds = raised < state.config.context.budget
        state.context = evolve(state.context, ceiling=raised if still_binds else None)


def estimate_of(effect: CallProvider) -> int:
    """Our own count of a prompt."""
    return fixed_tokens(effect.instructions, effect.tools) + effect.messages.estimated_tokens


def correct(state: State, effect: CallProvider, counted: int) -> None:
    """Learn from the provider's count of a prompt how far off our estimates are."""
    estimate = estimate_of(effect)
    most = _MOST_TIMES_THE_ESTIMATE * estimate + _MOST_OVERHEAD_TOKENS
    state.correction = min(max(counted, (estimate + 1) // 2), most) - estimate


def rescale(state: State, before: int, after: int) -> None:
    """The estimate of the prompt has shrunk, so its error has too."""
    state.correction = int(state.correction * min(1, after / max(1, before)))
