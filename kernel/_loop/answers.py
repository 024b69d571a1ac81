"""Which answers each effect takes, and the rule for each."""

from collections.abc import Callable, Iterable
from typing import Any

from greenroom.kernel._conduct.protocol import EvaluateMilestone, MilestoneResult
from greenroom.kernel._context import protocol as context
from greenroom.kernel._loop import (
    abandoning,
    approvals,
    calls,
    children,
    commands,
    handoffs,
    memory,
    preemption,
    provider,
    results,
    rounds,
    signals,
    workflows,
)
from greenroom.kernel._loop.conduct import milestones
from greenroom.kernel._loop.context import chores
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import State
from greenroom.kernel._memory import protocol as remembering
from greenroom.kernel._protocol import effects, events
from greenroom.kernel._protocol.observations import Preempted
from greenroom.kernel._workflows.protocol import ReducerResult, RunReducer


def _on_timer(draft: Draft, timer: effects.SetTimer, answer: events.TimerFired) -> None:
    if timer.purpose == "approval":
        approvals.on_expiry(draft, timer, answer)
    elif timer.purpose == "sleep":
        rounds.wake(draft)
    else:
        signals.on_deadline(draft)


def _on_preempted(draft: Draft, effect: effects.Preempt, answer: events.PreemptResult) -> None:
    if answer.failure is not None:
        if draft.may_retry(effect.id, answer.failure):
            preemption.request(draft)
        return
    draft.run.host_failures = 0
    draft.observe(Preempted(effect_ids=effect.effect_ids))
    apply_outcomes(draft, answer.outcomes)
    abandoning.abandon_pending(draft)
    if draft.run.round.asleep_since_ms is not None:
        rounds.wake(draft)


_RULES: dict[tuple[type, type], Callable[[Draft, Any, Any], None]] = {
    (effects.CallProvider, events.ProviderResult): provider.on_reply,
    (effects.CallProvider, events.ProviderError): provider.on_error,
    (effects.CallProvider, events.PromptChanged): provider.on_change,
    (effects.CallProvider, events.BudgetRefused): provider.on_refusal,
    (effects.CallProvider, events.Interrupted): provider.on_interruption,
    (effects.ExecuteTool, events.ToolResult): commands.on_tool_result,
    (effects.ExecuteTool, events.BudgetRefused): calls.on_refusal,
    (effects.ExecuteTool, events.Interrupted): results.on_interruption,
    (effects.ExecuteTool, events.ApprovalRequired): approvals.on_required,
    (effects.RequestApproval, events.ApprovalResult): approvals.on_decision,
    (effects.RequestApproval, events.ApprovalError): approvals.on_error,
    (effects.SetTimer, events.TimerFired): _on_timer,
    (effects.SpawnChild, events.SubAgentCompleted): children.on_completion,
    (effects.SpawnChild, events.Interrupted): results.on_interruption,
    (effects.SpawnChild, events.BudgetRefused): children.on_refusal,
    (effects.Preempt, events.PreemptResult): _on_preempted,
    (effects.HandOff, events.HandedOver): handoffs.on_settings,
    (EvaluateMilestone, MilestoneResult): milestones.on_verdict,
    (EvaluateMilestone, events.Interrupted): milestones.on_interruption,
    (context.SpoolLargeResult, context.SpoolResult): chores.on_spooled,
    (context.ArchivePageOut, context.ArchiveResult): chores.on_archived,
    (context.WriteSummary, context.SummaryResult): chores.on_summary,
    (context.WriteSummary, events.Interrupted): chores.on_summary_interrupted,
    (remembering.PersistMemory, remembering.MemoryPersistResult): memory.on_persisted,
    (remembering.SearchMemory, remembering.MemoryQueryResult): memory.on_found,
}
_ONLY_IN_WORKFLOWS = {(RunReducer, ReducerResult), (RunReducer, events.Interrupted)}


def is_awaited(state: State, answer: events.Answer) -> bool:
    """Whether its effect is pending, and takes this kind of answer."""
    pair = (type(state.pending.get(answer.effect_id)), type(answer))
    return pair in _RULES or pair in _ONLY_IN_WORKFLOWS


def apply(draft: Draft, answer: events.Answer) -> None:
    """Settle the effect that awaits `answer`."""
    effect = draft.state.pending.pop(answer.effect_id)
    run = draft.state.run
    if run and run.workflow and isinstance(effect, effects.SpawnChild | RunReducer):
        workflows.on_answer(draft, run.workflow, effect, answer)
    else:
        _RULES[type(effect), type(answer)](draft, effect, answer)


def apply_outcomes(draft: Draft, outcomes: Iterable[events.Answer]) -> None:
    """Keep whatever the host's work had come to when it was stopped."""
    draft.is_stopping = True
    for outcome in outcomes:
        if is_awaited(draft.state, outcome):
            apply(draft, outcome)
