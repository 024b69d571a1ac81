"""Sub-agents. However a child ends, its parent gets a result and pays for what it used."""

from greenroom.kernel._loop.calls import close_call
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._protocol.effects import SpawnChild
from greenroom.kernel._protocol.events import SubAgentCompleted
from greenroom.kernel._values.endings import RunResult, Termination
from greenroom.kernel._values.messages import ResultKind


def on_completion(draft: Draft, effect: SpawnChild, answer: SubAgentCompleted) -> None:
    """Make the child's ending the result of the call that started it."""
    result = answer.result
    draft.run.usage += result.usage
    draft.run.calls[effect.call.id].waited_ms += result.waited_ms
    if result.termination is Termination.COMPLETED:
        note = "\n[The sub-agent's reply was cut short.]" if result.incomplete else ""
        close_call(draft, effect.call.id, result.text + note, ResultKind.OK)
    else:
        close_call(draft, effect.call.id, _explain(result), ResultKind.FAILED)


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
