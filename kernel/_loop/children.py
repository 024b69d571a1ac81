"""Sub-agents. However a child ends, its parent gets a result and pays for what it used."""

from greenroom.kernel._loop import preemption
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.results import close_call, close_with
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._protocol.effects import SpawnChild
from greenroom.kernel._protocol.events import BudgetRefused, SubAgentCompleted, ToolResult
from greenroom.kernel._protocol.observations import BudgetExceeded, ChildSpawned
from greenroom.kernel._values.attachments import Attachments, Display
from greenroom.kernel._values.budgets import ONE_SUB_AGENT, Budget
from greenroom.kernel._values.children import ChildTerms
from greenroom.kernel._values.endings import Failure, FailureKind, RunResult, Termination
from greenroom.kernel._values.messages import ResultKind, ToolCall

_NONE_LEFT = "The sub-agent was not started: no more may be (Limits.sub_agents)."
_PATCH_FOLLOWS = "[It worked in a worktree. These are its changes, which are not applied.]"
_TOO_MANY = "The sub-agent was not started: at most {} may run at once. Try again later."


def spawn(draft: Draft, call: ToolCall, terms: ChildTerms) -> None:
    """Start a child for a call, if the quotas have room."""
    if refusal := _refusal(draft):
        _refuse(draft, call, refusal)
        return
    effect = SpawnChild(id=draft.next_effect_id(), call=call, terms=terms)
    draft.ask(effect)
    draft.observe(ChildSpawned(spawn=effect))


def _refusal(draft: Draft) -> str | None:
    total, at_once = draft.run.limits.sub_agents, draft.run.limits.concurrent_sub_agents
    if total is None and at_once is None:
        return None
    running = sum(isinstance(effect, SpawnChild) for effect in draft.state.pending.values())
    if total is not None and draft.run.usage.sub_agents + running >= total:
        return _NONE_LEFT
    return _TOO_MANY.format(at_once) if at_once is not None and running >= at_once else None


def _refuse(draft: Draft, call: ToolCall, text: str) -> None:
    draft.observe(BudgetExceeded(budget=Budget.SUB_AGENTS))
    close_call(draft, call.id, text, ResultKind.DENIED, "budget_exceeded")


def on_refusal(draft: Draft, effect: SpawnChild, answer: BudgetRefused) -> None:
    """Tell the model that the tree has had all its sub-agents."""
    _refuse(draft, effect.call, _NONE_LEFT)


def on_completion(draft: Draft, effect: SpawnChild, answer: SubAgentCompleted) -> None:
    """Make the child's ending the result of the call that started it, or try the child again."""
    run, result, terms = draft.run, answer.result, effect.terms
    call = run.calls[effect.call.id]
    run.usage += result.usage + ONE_SUB_AGENT if answer.started else result.usage
    call.counted = call.counted or answer.started
    call.waited_ms += result.waited_ms
    if result.termination is Termination.COMPLETED:
        note = "\n[The sub-agent's reply was cut short.]" if result.incomplete else ""
        _close(draft, effect, result, result.text + note, ResultKind.OK)
        return
    # A cancel is somebody's wish, and no failure of the child's.
    has_failed = result.termination is not Termination.USER_ABORT and not draft.is_stopping
    may_retry = has_failed and answer.started and call.failed_requests < terms.retries
    if terms.on_failure == "retry" and may_retry:
        call.failed_requests += 1
        spawn(draft, effect.call, terms)
        return
    _close(draft, effect, result, _explain(result), ResultKind.FAILED)
    if terms.on_failure == "propagate" and has_failed and run.after_turn is None:
        run.after_turn = Ending(Termination.ERROR, _propagated(effect.call.name, result))
        preemption.request(draft)


def _propagated(name: str, result: RunResult) -> Failure:
    """A provider's refusal keeps its kind, which tells a caller that more runs would fail too."""
    message, failure = f"Sub-agent {name!r} ended as {result.termination}.", result.failure
    if failure is None:
        return Failure(FailureKind.SUB_AGENT, message)
    is_refusal = failure.kind in (FailureKind.AUTH, FailureKind.RATE_LIMIT)
    kind = failure.kind if is_refusal else FailureKind.SUB_AGENT
    return Failure(kind, f"{message} {failure.message}")


def _close(
    draft: Draft, effect: SpawnChild, result: RunResult, text: str, kind: ResultKind
) -> None:
    attachments = None
    if result.patch:
        text += f"\n\n{_PATCH_FOLLOWS}\n{result.patch}"
        attachments = Attachments(display=Display(result.patch, "diff"))
    answer = ToolResult(effect_id=effect.id, text=text, result=kind, attachments=attachments)
    close_with(draft, effect.call.id, answer)


def _explain(result: RunResult) -> str:
    if result.termination is Termination.USER_ABORT:
        text = "The sub-agent had started and was cancelled."
    else:
        text = f"The sub-agent did not finish ({result.termination})."
    if result.failure is not None:
        text += f" {result.failure.message}"
    if result.usage.tool_calls:
        text += " The tools that it called may have taken effect."
    if result.text:
        text += f"\nIts last reply: {result.text}"
    return text
