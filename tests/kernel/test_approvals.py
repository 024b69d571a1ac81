"""Waits for people."""

import pytest

from greenroom.kernel import (
    ApprovalError,
    ApprovalResult,
    ApprovalSettled,
    ConfigureRun,
    EffectFailed,
    Failure,
    FailureKind,
    FaultCode,
    Lifecycle,
    ResultKind,
    Termination,
    TimerFired,
    ToolCall,
    ToolGated,
    TransactionalKernel,
    Verdict,
)

FAILURE = Failure(FailureKind.INTERNAL, "the callback raised")


def gated(host, **wait):
    [execute] = host.reply(host.start(), ToolCall(name="pay", arguments_json='{"cents": "5"}'))
    return host.gate(execute, '{"cents":5}', **wait)


def test_the_validated_arguments_are_shown_and_then_run(host):
    [request] = gated(host)
    assert (request.call.arguments, request.expires_at_ms) == ({"cents": 5}, None)
    assert host.last.observations == (ToolGated(request=request),)
    assert host.kernel.lifecycle is Lifecycle.SUSPENDED

    [execute] = host.send(ApprovalResult(effect_id=request.id, approved=True, by="ana"))
    assert (execute.call, execute.approved) == (request.call, True)
    assert host.last.observations == (
        ApprovalSettled(effect_id=request.id, verdict=Verdict.APPROVED, by="ana"),
    )
    [ask] = host.result(execute, "paid")
    assert (ask.messages[-1].text, host.kernel.usage.tool_calls) == ("paid", 1)


def test_an_edit_runs_instead_and_the_model_is_told(host):
    [request], edit = gated(host), '{"cents":1}'
    [execute] = host.send(ApprovalResult(effect_id=request.id, approved=True, arguments_json=edit))
    assert execute.call.arguments == {"cents": 1}
    assert host.observed(ApprovalSettled)[0].arguments_json == edit
    [ask] = host.result(execute, "paid")
    assert ask.messages[1].calls[0].arguments == {"cents": "5"}
    assert ask.messages[2].text == f"[The approver changed the arguments to {edit}]\npaid"


@pytest.mark.parametrize(
    ("reason", "text"), [(None, "The call was denied."), ("no", "The call was denied: no")]
)
def test_a_denial_is_a_result_and_ignores_any_edit(host, reason, text):
    [request] = gated(host)
    [ask] = host.send(
        ApprovalResult(effect_id=request.id, approved=False, reason=reason, arguments_json="{}")
    )
    assert (ask.messages[-1].text, ask.messages[-1].result) == (text, ResultKind.DENIED)
    assert host.observed(ApprovalSettled) == [
        ApprovalSettled(effect_id=request.id, verdict=Verdict.DENIED, reason=reason)
    ]
    assert host.kernel.usage.tool_calls == 0


def test_a_waiting_call_does_not_hold_up_its_siblings(host):
    first, second = host.reply(host.start(), "pay", "look")
    [request] = host.gate(first)
    assert host.kernel.lifecycle is Lifecycle.RUNNING
    host.result(second)
    assert host.kernel.lifecycle is Lifecycle.SUSPENDED
    host.send(ApprovalResult(effect_id=request.id, approved=False))
    assert host.results() == [ResultKind.DENIED, ResultKind.OK]


@pytest.mark.parametrize(("setting", "retries"), [(None, 3), (0, 0), (1, 1)])
def test_a_request_that_fails_is_retried_and_then_ends_the_run(host, setting, retries):
    host.send(ConfigureRun(host_effect_retry_attempts=setting))
    [effect] = gated(host)
    for _ in range(retries + 1):
        request = effect
        [effect] = host.send(ApprovalError(effect_id=request.id, failure=FAILURE))
        assert effect.id != request.id
        assert host.last.observations[:2] == (
            EffectFailed(effect_id=request.id, failure=FAILURE),
            ApprovalSettled(effect_id=request.id, verdict=Verdict.WITHDRAWN),
        )
    assert (effect.result.termination, effect.result.failure) == (Termination.ERROR, FAILURE)
    assert host.results() == [ResultKind.NOT_STARTED]


def test_a_retry_keeps_the_first_expiry(host):
    request, _ = gated(host, expires_in_ms=100)
    host.now_ms = 60
    again, timer = host.send(ApprovalError(effect_id=request.id, failure=FAILURE))
    assert (again.call, again.expires_at_ms, timer.at_ms) == (request.call, 100, 100)
    assert list(host.kernel.pending) == [again.id, timer.id]


def test_a_wait_expires_by_its_timer(host):
    host.now_ms = 1000
    request, timer = gated(host, expires_in_ms=100)
    assert (timer.at_ms, timer.bounds, request.expires_at_ms) == (1100, request.id, 1100)
    host.now_ms = 1100
    [ask] = host.send(TimerFired(effect_id=timer.id))
    assert host.observed(ApprovalSettled)[0].verdict is Verdict.EXPIRED
    assert host.results() == [ResultKind.DENIED]
    late = ApprovalResult(effect_id=request.id, approved=True)
    assert host.refused(late).code is FaultCode.UNEXPECTED_EFFECT_RESULT
    assert host.reply(ask)[0].result.waited_ms == 100


def test_a_decision_drops_its_own_timer_alone(host):
    first, second = host.reply(host.start(), "pay", "pay")
    request, timer = host.gate(first, expires_in_ms=100)
    others = host.gate(second, expires_in_ms=100)
    effects = host.send(ApprovalResult(effect_id=request.id, approved=True))
    assert tuple(host.kernel.pending.values()) == others + effects
    assert host.refused(TimerFired(effect_id=timer.id)).code is FaultCode.UNEXPECTED_EFFECT_RESULT


def test_undecodable_bytes_typed_by_an_approver_can_be_stored(transactional):
    typed = b"\xff".decode(errors="surrogateescape")
    [execute] = transactional.reply(transactional.start(), "pay")
    [request] = transactional.gate(execute, f'{{"to":"{typed}"}}')
    [execute] = transactional.send(
        ApprovalResult(
            effect_id=request.id,
            approved=True,
            by=typed,
            reason=typed,
            arguments_json=f'{{"from":"{typed}"}}',
        )
    )
    assert execute.call.arguments == {"from": "\ufffd"}
    restored = TransactionalKernel.restore(transactional.kernel.snapshot())
    assert restored.step(transactional.inputs[-1]) == transactional.last
