"""How calls end. Each gets exactly one result, whatever ends it."""

from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.state import OpenCall
from greenroom.kernel._protocol.effects import ExecuteTool, SpawnChild
from greenroom.kernel._protocol.events import Interrupted, ToolResult
from greenroom.kernel._protocol.observations import MessageAdded
from greenroom.kernel._values.budgets import ONE_TOOL_CALL, Usage
from greenroom.kernel._values.messages import Message, ResultKind, ToolCall

_NOT_STARTED = "The call was not started: the run ended first."
_OVERTAKEN = "The call was not started: it was interrupted first."
IN_DOUBT = "The call had started when it was interrupted; it may or may not have taken effect."
_EDITED = "[The approver changed the arguments to "


def keep_places(draft: Draft, calls: tuple[ToolCall, ...]) -> None:
    """Keep a place in history for the result of each call of the newest message."""
    for position, call in enumerate(calls, draft.transcript.count):
        draft.run.calls[call.id] = OpenCall(tool=call.name, position=position, secret=call.secret)


def close_call(
    draft: Draft, call_id: str, text: str, result: ResultKind, code: str | None = None
) -> None:
    """Give a call a result that the kernel has worked out."""
    close_with(draft, call_id, ToolResult(effect_id="", text=text, result=result, code=code))


def close_with(draft: Draft, call_id: str, answer: ToolResult) -> None:
    """Give a call the host's result."""
    state, call, text = draft.state, draft.run.calls[call_id], answer.text
    if call.edited_to is not None:
        text = f"{_EDITED}{call.edited_to}]\n{text}"
    if state.slots and not call.counted:
        state.slots = tuple(slot for slot in state.slots if slot.call_id != call_id)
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
        secret=call.secret or answer.secret,
        tokens=answer.tokens,
    )
    draft.observe(MessageAdded(position=call.position, message=call.result))


def close_unstarted(draft: Draft, call_id: str) -> None:
    """Close a call that a cancel or a signal came before."""
    text = _NOT_STARTED if draft.run.ending else _OVERTAKEN
    close_call(draft, call_id, text, ResultKind.NOT_STARTED, "cancelled")


def without_edit_note(text: str) -> str:
    """A result as the tool gave it."""
    return text.partition("\n")[2] if text.startswith(_EDITED) else text


def count_as_started(draft: Draft, call_id: str) -> None:
    """Add a call and its cost to the run's usage, once."""
    run = draft.run
    call = run.calls[call_id]
    if not call.counted:
        call.counted = True
        run.usage += Usage(tool_calls=1, spend=call.cost) if call.cost else ONE_TOOL_CALL


def on_interruption(draft: Draft, effect: ExecuteTool | SpawnChild, answer: Interrupted) -> None:
    """Tell the model whether the call had started."""
    if not answer.started:
        close_unstarted(draft, effect.call.id)
        return
    if isinstance(effect, ExecuteTool):
        count_as_started(draft, effect.call.id)
    draft.run.calls[effect.call.id].counted = True
    close_call(draft, effect.call.id, IN_DOUBT, ResultKind.IN_DOUBT, "cancelled")
