"""Policies at work. What needs only a name is judged here, and the rest travels with the call."""

import math

from attrs import frozen

from greenroom.kernel._governance import rates, verdicts
from greenroom.kernel._governance.policy import Constraint, Policy, RateLimit
from greenroom.kernel._loop import grants
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.results import close_call
from greenroom.kernel._loop.state import State
from greenroom.kernel._values.messages import ResultKind, ToolCall
from greenroom.kernel._values.tools import ToolSpec

# These touch nothing but their own session, so no pattern or default applies to them.
_INWARD_TOOLS = ("read_result", "update_plan")


@frozen
class Clearance:
    """A call may go on if it meets the `constraints`, and a person agrees if there is an `ask`."""

    ask: str | None = None
    constraints: tuple[Constraint, ...] = ()


_FREE = Clearance()


def in_order(state: State, calls: tuple[ToolCall, ...]) -> tuple[ToolCall, ...]:
    """A reply's calls, with those last that might take a slot only to be denied by admission."""
    policies = state.config.policies
    if len(calls) < 2 or not any(policy.rate_limits for policy in policies):
        return calls

    def looks_denied(call: ToolCall) -> bool:
        constraints = verdicts.constraints_on(policies, call.name)
        is_limited = bool(constraints and rates.limits_on(policies, call.name))
        return is_limited and verdicts.breach(constraints, call.arguments) is not None

    return tuple(sorted(calls, key=looks_denied))


def clear(
    draft: Draft, call: ToolCall, spec: ToolSpec, *, approved: bool = False
) -> Clearance | None:
    """The terms on which a call may go on. If it may not, it is closed and there are none."""
    state = draft.state
    if not state.config.policies:
        return _FREE
    policies = _policies_for(state, spec)
    rule = verdicts.ruling(policies, call.name)
    constraints = verdicts.constraints_on(policies, call.name)
    asks = rule.action == "ask_user"
    refusal = None
    if rule.action == "deny":
        refusal = f"a policy denies it. {rule.reason}".rstrip()
    elif spec.sub_agent or spec.handoff:
        refusal = verdicts.breach(constraints, call.arguments)
    will_wait = asks and not approved and not grants.standing(state, call.name)
    if refusal is None and not will_wait and (limits := rates.limits_on(policies, call.name)):
        # A person's word on this very call outranks a rate limit. A standing grant does not.
        refusal = _take_slot(state, call, limits, must_fit=not (asks and approved))
    if refusal is not None:
        deny(draft, call, refusal)
        return None
    return Clearance((rule.reason or "A policy asks for approval.") if asks else None, constraints)


def judges_arguments(state: State, spec: ToolSpec) -> bool:
    """Whether the policies' verdict on a call could change with what its effect is to do."""
    policies = _policies_for(state, spec)
    # The request to a server names the tool that it calls.
    names_a_tool = bool(policies) and spec.part_of.startswith("mcp_server:")
    return names_a_tool or bool(verdicts.constraints_on(policies, spec.name))


def deny(draft: Draft, call: ToolCall, reason: str) -> None:
    """Close a call that a policy forbids."""
    text = f"{call.name} did not run: {reason}"
    close_call(draft, call.id, text, ResultKind.DENIED, "governance_denied")


def _policies_for(state: State, spec: ToolSpec) -> tuple[Policy, ...]:
    policies = state.config.policies
    if spec.meta and spec.name in _INWARD_TOOLS:
        return tuple(verdicts.naming(policy, spec.name) for policy in policies)
    return policies


def _take_slot(
    state: State, call: ToolCall, limits: list[RateLimit], *, must_fit: bool
) -> str | None:
    """Count the call against its rate limits, or say why not. One that never starts is refunded."""
    now_ms = state.now_ms
    others = [slot for slot in state.slots if slot.call_id != call.id and slot.until_ms > now_ms]
    wait_ms = rates.wait_ms(limits, others, now_ms) if must_fit else 0
    if wait_ms == math.inf:
        return "its rate limit allows no calls."
    if wait_ms > 0:
        return f"it is over its rate limit. Retry after {wait_ms / 1000:.15g} seconds."
    until_ms = now_ms + max(map(rates.window_ms, limits))
    state.slots = (*others, rates.Slot(call.name, call.id, now_ms, until_ms))
    return None
