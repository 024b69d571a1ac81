"""Which answers each effect takes, and the rule for each."""

from collections.abc import Callable
from typing import Any

from greenroom.kernel._loop import approvals, calls, children, provider
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import State
from greenroom.kernel._protocol import effects, events

_RULES: dict[tuple[type, type], Callable[[Draft, Any, Any], None]] = {
    (effects.CallProvider, events.ProviderResult): provider.on_reply,
    (effects.CallProvider, events.ProviderError): provider.on_error,
    (effects.CallProvider, events.PromptChanged): provider.on_change,
    (effects.CallProvider, events.BudgetRefused): provider.on_refusal,
    (effects.CallProvider, events.Interrupted): provider.on_interruption,
    (effects.ExecuteTool, events.ToolResult): calls.on_result,
    (effects.ExecuteTool, events.BudgetRefused): calls.on_refusal,
    (effects.ExecuteTool, events.Interrupted): calls.on_interruption,
    (effects.ExecuteTool, events.ApprovalRequired): approvals.on_required,
    (effects.RequestApproval, events.ApprovalResult): approvals.on_decision,
    (effects.RequestApproval, events.ApprovalError): approvals.on_error,
    (effects.SetTimer, events.TimerFired): approvals.on_expiry,
    (effects.SpawnChild, events.SubAgentCompleted): children.on_completion,
    (effects.SpawnChild, events.Interrupted): calls.on_interruption,
}


def is_awaited(state: State, answer: events.Answer) -> bool:
    """Whether its effect is pending, and takes this kind of answer."""
    return (type(state.pending.get(answer.effect_id)), type(answer)) in _RULES


def apply(draft: Draft, answer: events.Answer) -> None:
    """Settle the effect that awaits `answer`."""
    effect = draft.state.pending.pop(answer.effect_id)
    _RULES[type(effect), type(answer)](draft, effect, answer)
