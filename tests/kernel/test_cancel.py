"""Cancelling: one step closes every call, whatever had become of it."""

import pytest

from greenroom.kernel import (
    ApprovalError,
    ApprovalRequired,
    ApprovalResult,
    ApprovalSettled,
    Budget,
    BudgetRefused,
    CancelOperation,
    CancelReason,
    ChildSpawned,
    Failure,
    FailureKind,
    FaultCode,
    Interrupted,
    Lifecycle,
    Message,
    ProviderError,
    ProviderResult,
    Reply,
    ResultKind,
    RunResult,
    StartRun,
    SubAgentCompleted,
    Termination,
    TimerFired,
    ToolCall,
    ToolResult,
    Usage,
    Verdict,
)

FAILURE = Failure(FailureKind.SERVER, "down")


def cancel(host, *outcomes, reason=CancelReason.USER):
    [done] = host.send(CancelOperation(reason=reason, outcomes=outcomes))
    assert (done.result.termination, done.result.failure) == (Termination.USER_ABORT, None)
    assert host.kernel.lifecycle is Lifecycle.CANCELLED
    assert not host.kernel.pending
    return done.result


@pytest.mark.parametrize("reason", ["user", "deadline", "lease_lost", "host_shutdown"])
def test_each_reason_is_reported_and_the_conversation_goes_on(host, reason):
    host.reply(host.start(), "look")
    assert cancel(host, reason=CancelReason(reason)).cancel_reason == reason
    [ask] = host.send(StartRun(text="again"))
    assert [message.role for message in ask.messages] == ["user", "assistant", "tool", "user"]
    assert host.reply(ask)[0].result.cancel_reason is None


def test_a_session_can_be_cancelled_before_its_first_run(host):
    assert cancel(host).usage == Usage()
    assert not host.kernel.history


@pytest.mark.parametrize(
    ("answer", "fields", "kept", "model_calls"),
    [
        (Interrupted, {"started": False}, [], 0),
        (Interrupted, {"started": True}, [], 1),
        (
            Interrupted,
            {"started": True, "text": "Hel"},
            [Message("assistant", "Hel", incomplete=True)],
            1,
        ),
        (ProviderResult, {"reply": Reply(text="Hello")}, [Message("assistant", "Hello")], 1),
        (ProviderError, {"failure": FAILURE}, [], 1),
        (BudgetRefused, {"budget": Budget.TOKENS}, [], 0),
    ],
)
def test_outcomes_of_a_model_call(host, answer, fields, kept, model_calls):
    result = cancel(host, answer(effect_id=host.start().id, **fields))
    assert host.kernel.history[1:] == kept
    assert (result.text, result.usage.model_calls) == (kept[0].text if kept else "", model_calls)


def test_the_calls_of_a_reply_that_came_with_the_cancel_never_start(host):
    reply = Reply(calls=(ToolCall(name="pay"), ToolCall(name="helper")))
    result = cancel(host, ProviderResult(effect_id=host.start().id, reply=reply))
    assert (host.results(), result.usage.tool_calls) == ([ResultKind.NOT_STARTED] * 2, 0)
    assert not host.observed(ChildSpawned)


@pytest.mark.parametrize(
    ("answer", "fields", "kind", "tool_calls"),
    [
        (ToolResult, {"text": "paid"}, ResultKind.OK, 1),
        (ToolResult, {"text": "no", "result": ResultKind.FAILED}, ResultKind.FAILED, 1),
        (Interrupted, {"started": False}, ResultKind.NOT_STARTED, 0),
        (Interrupted, {"started": True}, ResultKind.IN_DOUBT, 1),
        (BudgetRefused, {"budget": Budget.TOOL_CALLS}, ResultKind.DENIED, 0),
        (ApprovalRequired, {"arguments_json": "{}", "expires_in_ms": 5}, ResultKind.NOT_STARTED, 0),
    ],
)
def test_outcomes_of_a_tool_call(host, answer, fields, kind, tool_calls):
    [execute] = host.reply(host.start(), "pay")
    result = cancel(host, answer(effect_id=execute.id, **fields))
    assert (host.results(), result.usage.tool_calls) == ([kind], tool_calls)


@pytest.mark.parametrize(
    ("answer", "fields", "kind", "verdicts"),
    [
        (ApprovalResult, {"approved": True}, ResultKind.NOT_STARTED, [Verdict.APPROVED]),
        (ApprovalResult, {"approved": False}, ResultKind.DENIED, [Verdict.DENIED]),
        (ApprovalError, {"failure": FAILURE}, ResultKind.NOT_STARTED, [Verdict.WITHDRAWN] * 2),
        (TimerFired, {}, ResultKind.DENIED, [Verdict.EXPIRED]),
    ],
)
def test_outcomes_of_a_wait(host, answer, fields, kind, verdicts):
    request, timer = host.gate(*host.reply(host.start(), "pay"), expires_in_ms=5)
    cancel(host, answer(effect_id=(timer if answer is TimerFired else request).id, **fields))
    assert host.results() == [kind]
    assert [settled.verdict for settled in host.observed(ApprovalSettled)] == verdicts


def test_outcomes_of_children(host):
    first, second, third = host.reply(host.start(), "helper", "helper", "helper")
    finished = RunResult(termination=Termination.COMPLETED, usage=Usage(model_calls=2))
    stopped = RunResult(termination=Termination.USER_ABORT, usage=Usage(model_calls=4))
    result = cancel(
        host,
        Interrupted(effect_id=third.id, started=False),
        SubAgentCompleted(effect_id=second.id, result=stopped),
        SubAgentCompleted(effect_id=first.id, result=finished),
    )
    assert host.results() == [ResultKind.OK, ResultKind.FAILED, ResultKind.NOT_STARTED]
    assert result.usage.model_calls == 7


def test_with_no_outcome_a_call_is_in_doubt_and_a_request_is_withdrawn(host):
    _, gated, finished = host.reply(host.start(), "look", "pay", "look")
    host.result(finished)
    [request] = host.gate(gated)
    host.now_ms = 70
    assert cancel(host).waited_ms == 70
    assert host.results() == [ResultKind.IN_DOUBT, ResultKind.NOT_STARTED, ResultKind.OK]
    assert host.observed(ApprovalSettled) == [
        ApprovalSettled(effect_id=request.id, verdict=Verdict.WITHDRAWN)
    ]


def test_stale_and_mismatched_outcomes_are_ignored(host):
    answered, running = host.reply(host.start(), "look", "look")
    host.result(answered)
    cancel(
        host,
        Interrupted(effect_id=answered.id, started=False),
        Interrupted(effect_id="unknown", started=False),
        TimerFired(effect_id=running.id),
    )
    assert host.results() == [ResultKind.OK, ResultKind.IN_DOUBT]


def test_an_outcome_must_name_an_effect(host):
    host.start()
    event = CancelOperation(outcomes=(Interrupted(effect_id="", started=True),))
    assert host.refused(event).code is FaultCode.INVALID_CONFIG


def test_a_late_answer_does_not_reach_the_next_run(host):
    late = ProviderResult(effect_id=host.start().id, reply=Reply(text="late"))
    cancel(host)
    assert host.refused(late).code is FaultCode.INVALID_LIFECYCLE
    host.send(StartRun(text="again"))
    assert host.refused(late).code is FaultCode.UNEXPECTED_EFFECT_RESULT
