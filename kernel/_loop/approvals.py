"""Waits for people. A wait is state here, not a parked task, so it survives a restart."""

import msgspec
from attrs import evolve

from greenroom.kernel._governance.edits import arguments_behind
from greenroom.kernel._loop import children, grants, handoffs
from greenroom.kernel._loop.draft import Draft
from greenroom.kernel._loop.governance import gate, offers
from greenroom.kernel._loop.results import close_call, close_unstarted, count_as_started
from greenroom.kernel._loop.state import Ending
from greenroom.kernel._protocol.effects import ExecuteTool, RequestApproval, SetTimer
from greenroom.kernel._protocol.events import (
    ApprovalError,
    ApprovalRequired,
    ApprovalResult,
    TimerFired,
)
from greenroom.kernel._protocol.observations import (
    ApprovalSettled,
    EffectFailed,
    ToolGated,
    Verdict,
)
from greenroom.kernel._values.endings import Termination
from greenroom.kernel._values.messages import ResultKind, ToolCall
from greenroom.kernel._values.permissions import ProposedEffect, Question
from greenroom.kernel._values.text import clipped
from greenroom.kernel._values.tools import ToolSpec

_LONGEST_EDIT_SHOWN = 4000
_UNMOUNTED = "The call was not started: its tool was unmounted while it waited for approval."
_UNTRACEABLE = (
    "the approver's edit of its effect changes more than the call's arguments, so a policy cannot "
    "check it."
)
_EXPIRED = "The call was not started: nobody approved it in time."


def on_required(draft: Draft, effect: ExecuteTool, answer: ApprovalRequired) -> None:
    """Ask about the validated arguments, which are the ones that will run."""
    wait_ms = answer.expires_in_ms
    expires_at_ms = None if wait_ms is None else draft.state.now_ms + wait_ms
    if answer.question.effect is not None:
        count_as_started(draft, effect.call.id)
    call = evolve(effect.call, arguments_json=answer.arguments_json)
    _ask(draft, call, answer.question, expires_at_ms)


def ask_for_policy(draft: Draft, call: ToolCall, spec: ToolSpec, reason: str) -> None:
    """Ask about a call to another agent, unless it lacks an argument."""
    arguments = call.arguments
    if missing := [name for name in spec.schema.get("required", ()) if name not in arguments]:
        text = f"The arguments are invalid, so {call.name} did not run.\n{missing[0]}: missing"
        close_call(draft, call.id, text, ResultKind.FAILED, "input_invalid")
        return
    call = evolve(call, arguments_json=msgspec.json.encode(arguments).decode())
    _ask(draft, call, Question(reason=reason), None)


def on_decision(draft: Draft, request: RequestApproval, answer: ApprovalResult) -> None:
    """Issue the call again with its grant, or tell the model that it was denied."""
    call, holds_secret = request.call, request.question.redacted_json is not None
    edit = answer.arguments_json if answer.approved else None
    settled = ApprovalSettled(
        effect_id=request.id,
        verdict=Verdict.APPROVED if answer.approved else Verdict.DENIED,
        by=answer.by,
        reason=answer.reason,
        arguments_json=edit,
        standing=answer.approved and answer.standing,
        secret=call.secret or holds_secret,
    )
    _settle(draft, request, settled)
    if not answer.approved:
        because = f": {answer.reason}" if answer.reason else "."
        text = f"The call was denied{because}"
        close_call(draft, call.id, text, ResultKind.DENIED, "approval_denied")
        return
    if answer.standing:
        grants.add(draft.state, request, answer.level)
    # The wait may have been long, so the call must pass today's mounts and policies.
    spec = offers.known_tool(draft.state, call.name)
    if spec is None or not offers.is_mounted(draft.state, spec):
        close_call(draft, call.id, _UNMOUNTED, ResultKind.DENIED, "capability_denied")
    elif edit is None:
        _issue(draft, call, spec, request.question.effect, answer.level)
    else:
        _issue_edited(draft, request, spec, edit, answer.level)


def _issue_edited(
    draft: Draft, request: RequestApproval, spec: ToolSpec, edit: str, level: int
) -> None:
    """An edit of an effect is judged as the edit of the arguments that it amounts to."""
    call, proposed = request.call, request.question.effect
    holds_secret = request.question.redacted_json is not None
    draft.run.calls[call.id].edited_to = (
        "others, which hold a secret" if holds_secret else clipped(edit, _LONGEST_EDIT_SHOWN)
    )
    if proposed is None:
        _issue(draft, evolve(call, arguments_json=edit), spec, None, level)
        return
    if gate.judges_arguments(draft.state, spec):
        if (arguments_json := arguments_behind(call, proposed.payload_json, edit)) is None:
            gate.deny(draft, call, _UNTRACEABLE)
            return
        call = evolve(call, arguments_json=arguments_json)
    _issue(draft, call, spec, evolve(proposed, payload_json=edit), level)


def _issue(
    draft: Draft, call: ToolCall, spec: ToolSpec, proposed: ProposedEffect | None, level: int
) -> None:
    if (clearance := gate.clear(draft, call, spec, approved=True)) is None:
        return
    if spec.handoff:
        handoffs.accept(draft, call, spec.handoff)
    elif spec.sub_agent:
        children.spawn(draft, call, spec.child)
    else:
        effect = ExecuteTool(
            id=draft.next_effect_id(),
            call=call,
            approved=True,
            level=level,
            effect=proposed,
            constraints=clearance.constraints,
        )
        draft.ask(effect)


def on_error(draft: Draft, request: RequestApproval, answer: ApprovalError) -> None:
    """Ask again, a bounded number of times, and then end the run with this turn."""
    draft.observe(EffectFailed(effect_id=request.id, failure=answer.failure))
    call = draft.run.calls[request.call.id]
    call.failed_requests += 1
    if call.failed_requests > draft.state.config.host_effect_retry_attempts:
        withdraw(draft, request)
        draft.run.after_turn = Ending(Termination.ERROR, answer.failure)
    else:
        _settle(draft, request, ApprovalSettled(effect_id=request.id, verdict=Verdict.WITHDRAWN))
        _ask(draft, request.call, request.question, request.expires_at_ms)


def on_expiry(draft: Draft, timer: SetTimer, answer: TimerFired) -> None:
    """Deny the call whose wait the timer bounds."""
    request = draft.state.pending.pop(timer.bounds)
    assert isinstance(request, RequestApproval)
    _settle(draft, request, ApprovalSettled(effect_id=request.id, verdict=Verdict.EXPIRED))
    close_call(draft, request.call.id, _EXPIRED, ResultKind.DENIED, "approval_expired")


def withdraw(draft: Draft, request: RequestApproval) -> None:
    """Stop waiting, because the run is ending or is preempted."""
    _settle(draft, request, ApprovalSettled(effect_id=request.id, verdict=Verdict.WITHDRAWN))
    close_unstarted(draft, request.call.id)


def _ask(draft: Draft, call: ToolCall, question: Question, expires_at_ms: int | None) -> None:
    request = RequestApproval(
        id=draft.next_effect_id(),
        call=call,
        requested_at_ms=draft.state.now_ms,
        expires_at_ms=expires_at_ms,
        question=question,
        speaker=draft.state.config.speaker,
    )
    draft.ask(request)
    draft.observe(ToolGated(request=request))
    if expires_at_ms is not None:
        draft.ask(SetTimer(id=draft.next_effect_id(), at_ms=expires_at_ms, bounds=request.id))


def _settle(draft: Draft, request: RequestApproval, settled: ApprovalSettled) -> None:
    draft.observe(settled)
    draft.run.calls[request.call.id].waited_ms += draft.state.now_ms - request.requested_at_ms
    if request.expires_at_ms is not None:
        pending = draft.state.pending
        for effect in list(pending.values()):
            if isinstance(effect, SetTimer) and effect.bounds == request.id:
                del pending[effect.id]
