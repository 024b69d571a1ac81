"""The acting half of a turn: which calls of a reply start, and as what."""

from operator import attrgetter

from greenroom.kernel._loop import approvals, children, grants, handoffs, limits
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import gate, mounts
from greenroom.kernel._loop.results import close_call
from greenroom.kernel._protocol.effects import ExecuteTool
from greenroom.kernel._protocol.events import BudgetRefused
from greenroom.kernel._values.budgets import Budget
from greenroom.kernel._values.messages import ResultKind, ToolCall
from greenroom.kernel._values.tools import ToolSpec, tool_named

_CUT_OFF = "The call was not started: the reply was cut off before its arguments were complete."
_NO_BUDGET = "The call was not started: the budget for tool calls is spent."
_is_secret = attrgetter("secret")


def with_ids(
    calls: tuple[ToolCall, ...], offered: tuple[ToolSpec, ...], *, first_position: int
) -> tuple[ToolCall, ...]:
    """Name each call after the place of its result, since providers' ids cannot be trusted."""
    # If any tool is secret, so is a call to an unknown one, which may be that one misspelt.
    has_secrets = any(map(_is_secret, offered))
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


def open_calls(draft: Draft, calls: tuple[ToolCall, ...], offered: tuple[ToolSpec, ...]) -> None:
    """Start the calls of the newest message, or answer those that may not start."""
    run = draft.run
    allowed = run.limits.tool_calls
    tool_calls = run.usage.tool_calls
    if draft.state.mounts:
        mounts.spare_turn(draft)
    for call in gate.in_order(draft.state, calls):
        spec = tool_named(call.name, offered)
        if call.unfinished:
            close_call(draft, call.id, _CUT_OFF, ResultKind.FAILED, "input_invalid")
        elif spec is None:
            close_call(
                draft, call.id, _no_such_tool(call, offered), ResultKind.FAILED, "tool_unknown"
            )
        elif spec.sub_agent or spec.handoff:
            _delegate(draft, call, spec)
        elif allowed is not None and tool_calls >= allowed:
            _refuse(draft, call, Budget.TOOL_CALLS)
        elif clearance := gate.clear(draft, call, spec):
            tool_calls += 1
            run.calls[call.id].cost = spec.cost
            effect = ExecuteTool(
                id=draft.next_effect_id(),
                call=call,
                standing=grants.standing(draft.state, call.name),
                ask=clearance.ask,
                constraints=clearance.constraints,
            )
            draft.ask(effect)


def _delegate(draft: Draft, call: ToolCall, spec: ToolSpec) -> None:
    """A call to another agent passes no admission, so the kernel itself asks about it."""
    if (clearance := gate.clear(draft, call, spec)) is None:
        return
    if clearance.ask is not None and not grants.standing(draft.state, call.name):
        approvals.ask_for_policy(draft, call, spec, clearance.ask)
    elif spec.handoff:
        handoffs.accept(draft, call, spec.handoff)
    else:
        children.spawn(draft, call, spec.child)


def _no_such_tool(call: ToolCall, offered: tuple[ToolSpec, ...]) -> str:
    names = ", ".join(spec.name for spec in offered) or "none"
    return f"There is no tool named {call.name[:128]!r}. The tools are: {names}."


def _refuse(draft: Draft, call: ToolCall, budget: Budget) -> None:
    limits.note_spent(draft, budget)
    close_call(draft, call.id, _NO_BUDGET, ResultKind.DENIED, "budget_exceeded")


def on_refusal(draft: Draft, effect: ExecuteTool, answer: BudgetRefused) -> None:
    """Tell the model that the budget is spent."""
    _refuse(draft, effect.call, answer.budget)
