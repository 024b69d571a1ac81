"""Policies at work. What needs only a name is judged here, and the rest travels with the call."""

import math

from attrs import frozen

from greenroom.kernel._governance import rates, verdicts
from greenroom.kernel._governance.policy import Constraint
from greenroom.kernel._loop import grants
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.results import close_call
from greenroom.kernel._values.messages import ResultKind, ToolCall
from greenroom.kernel._values.tools import ToolSpec

# These touch nothing but their own session, so only a rule that names them applies.
_INWARD_TOOLS = ("read_result", "update_plan")


@frozen
class Clearance:
    """A call may go on, if it meets the `constraints`, and with a reason to `ask` once approved."""

    ask: str | None = None
    constraints: tuple[Constraint, ...] = ()


_FREE = Clearance()


def clear(
    draft: Draft, call: ToolCall, spec: ToolSpec | None, *, approved: bool = False
) -> Clearance | None:
    """The terms on which a call may go on. If it may not, it is closed and there are none."""
    state, policies = draft.state, draft.state.config.policies
    if not policies:
        return _FREE
    is_inward = spec is not None and spec.meta and call.name in _INWARD_TOOLS
    rule = verdicts.ruling(policies, call.name, by_name_only=is_inward)
    constraints = () if is_inward else verdicts.constraints_on(policies, call.name)
    asks = rule.action == "ask_user"
    refusal = None
    if rule.action == "deny":
        refusal = f"a policy denies it. {rule.reason}".rstrip()
    elif spec is not None and (spec.sub_agent or spec.handoff):
        refusal = verdicts.breach(constraints, call.arguments)
    if refusal is None and not is_inward:
        # A person's word on this very call outranks a rate limit. A standing grant does not.
        is_up_to_a_person = asks and (approved or not grants.standing(state, call.name))
        refusal = _take_slot(draft, call, must_fit=not is_up_to_a_person)
    if refusal is not None:
        text = f"{call.name} did not run: {refusal}"
        close_call(draft, call.id, text, ResultKind.DENIED, "governance_denied")
        return None
    return Clearance((rule.reason or "A policy asks for approval.") if asks else None, constraints)


def _take_slot(draft: Draft, call: ToolCall, *, must_fit: bool) -> str | None:
    """Count the call against its rate limits, or say why not. One that never starts is refunded."""
    state, policies = draft.state, draft.state.config.policies
    if not (limits := rates.limits_on(policies, call.name)):
        return None
    others = [slot for slot in state.slots if slot.call_id != call.id]
    state.slots = rates.still_counted(policies, others, state.now_ms)
    wait_ms = rates.wait_ms(limits, state.slots, state.now_ms) if must_fit else 0
    if wait_ms == math.inf:
        return "its rate limit allows no calls."
    if wait_ms > 0:
        return f"it is over its rate limit. Retry after {math.ceil(wait_ms) / 1000:g} seconds."
    state.slots += (rates.Slot(call.name, call.id, state.now_ms),)
    return None
