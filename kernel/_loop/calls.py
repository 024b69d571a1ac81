"""The acting half of a turn. Calls run side by side; their results enter history in call order."""

from greenroom.kernel._loop import grants, limits
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import OpenCall
from greenroom.kernel._protocol.effects import ExecuteTool, SpawnChild
from greenroom.kernel._protocol.events import BudgetRefused, Interrupted, ToolResult
from greenroom.kernel._protocol.observations import ChildSpawned, MessageAdded
from greenroom.kernel._values.budgets import ONE_TOOL_CALL, Budget, Usage
from greenroom.kernel._values.messages import Message, ResultKind, ToolCall, ToolSpec

NOT_STARTED = "The call was not started: the run ended first."
IN_DOUBT = "The call had started when it was interrupted; it may or may not have taken effect."
_CUT_OFF = "The call was not started: the reply was cut off before its arguments were complete."
_EDITED = "[The approver changed the arguments to "
_NO_BUDGET = "The call was not started: the budget for tool calls is spent."


def with_ids(
    calls: tuple[ToolCall, ...], offered: tuple[ToolSpec, ...], *, first_position: int
) -> tuple[ToolCall, ...]:
    """Name each call after the place of its result, since providers' ids cannot be trusted."""
    # If any tool is secret, so is a call to an unknown one, which may be that one misspelt.
    has_secrets = any(spec.secret for spec in offered)
    open_tools = [spec.name for spec in offered if not spec.secret] if has_secrets else None
    return tuple(
        ToolCall(
            id=f"call_{position}",
            name=call.name,
            arguments_json=call.arguments_json,
            provider_id=call.provider_id,
            unfinished=call.unfinished,
            secret=open_tools is not None and call.name not in open_tools,
        )
        for position, call in enumerate(calls, first_position)
    )


def keep_places(draft: Draft, calls: tuple[ToolCall, ...]) -> None:
    """Keep a place in history for the result of each call of the newest message."""
    for position, call in enumerate(calls, len(draft.transcript.messages)):
        draft.run.calls[call.id] = OpenCall(tool=call.name, position=position, secret=call.secret)


def open_calls(draft: Draft, calls: tuple[ToolCall, ...], offered: tuple[ToolSpec, ...]) -> None:
    """Start the calls of the newest message, or answer those that may not start."""
    run = draft.run
    allowed = run.limits.tool_calls
    tool_calls = run.usage.tool_calls
    keep_places(draft, calls)
    for call in calls:
        spec = next((spec for spec in offered if spec.name == call.name), None)
        if call.unfinished:
            close_call(draft, call.id, _CUT_OFF, ResultKind.FAILED, "input_invalid")
        elif spec is None:
            close_call(
                draft, call.id, _no_such_tool(call, offered), ResultKind.FAILED, "tool_unknown"
            )
        elif spec.sub_agent:
            spawn = SpawnChild(id=draft.next_effect_id(), call=call)
            draft.ask(spawn)
            draft.observe(ChildSpawned(spawn=spawn))
        elif allowed is not None and tool_calls >= allowed:
            _refuse(draft, call, Budget.TOOL_CALLS)
        else:
            tool_calls += 1
            run.calls[call.id].cost = spec.cost
            standing = grants.standing(draft.state, call.name)
            draft.ask(ExecuteTool(id=draft.next_effect_id(), call=call, standing=standing))


def _no_such_tool(call: ToolCall, offered: tuple[ToolSpec, ...]) -> str:
    names = ", ".join(spec.name for spec in offered) or "none"
    return f"There is no tool named {call.name[:128]!r}. The tools are: {names}."


def _refuse(draft: Draft, call: ToolCall, budget: Budget) -> None:
    limits.note_spent(draft, budget)
    close_call(draft, call.id, _NO_BUDGET, ResultKind.DENIED, "budget_exceeded")


def close_call(
    draft: Draft, call_id: str, text: str, result: ResultKind, code: str | None = None
) -> None:
    """Give a call a result that the kernel has worked out."""
    _close(draft, call_id, ToolResult(effect_id="", text=text, result=result, code=code))


def _close(draft: Draft, call_id: str, answer: ToolResult) -> None:
    call, text = draft.run.calls[call_id], answer.text
    if call.edited_to is not None:
        text = f"{_EDITED}{call.edited_to}]\n{text}"
    call.result = Message(
        "tool",
        text,
        call_id=call_id,
        tool=call.tool,
        result=answer.result,
        code=answer.code,
        nothing_happened=answer.nothing_happened,
        images=answer.images,
        attachments=answer.attachments,
        secret=call.secret,
    )
    draft.observe(MessageAdded(position=call.position, message=call.result))


def without_edit_note(text: str) -> str:
    """A result as the tool gave it."""
    return text.partition("\n")[2] if text.startswith(_EDITED) else text


def close_turn(draft: Draft) -> None:
    """Move the results, of which every call has one by now, into history."""
    run = draft.run
    longest_wait_ms = 0
    for call in run.calls.values():
        assert call.result is not None
        draft.transcript.append(call.result)
        longest_wait_ms = max(longest_wait_ms, call.waited_ms)
    run.waited_ms += longest_wait_ms  # The calls waited side by side.
    run.calls = {}


def count_as_started(draft: Draft, call_id: str) -> None:
    """Add a call and its cost to the run's usage, once."""
    call = draft.run.calls[call_id]
    if not call.counted:
        call.counted = True
        draft.run.usage += Usage(tool_calls=1, spend=call.cost) if call.cost else ONE_TOOL_CALL


def on_result(draft: Draft, effect: ExecuteTool, answer: ToolResult) -> None:
    """Record what the tool gave."""
    if answer.started:
        count_as_started(draft, effect.call.id)
    _close(draft, effect.call.id, answer)


def on_refusal(draft: Draft, effect: ExecuteTool, answer: BudgetRefused) -> None:
    """Tell the model that the budget is spent."""
    _refuse(draft, effect.call, answer.budget)


def on_interruption(draft: Draft, effect: ExecuteTool | SpawnChild, answer: Interrupted) -> None:
    """Tell the model whether the call had started."""
    if not answer.started:
        close_call(draft, effect.call.id, NOT_STARTED, ResultKind.NOT_STARTED, "cancelled")
        return
    if isinstance(effect, ExecuteTool):
        count_as_started(draft, effect.call.id)
    close_call(draft, effect.call.id, IN_DOUBT, ResultKind.IN_DOUBT, "cancelled")
