"""Replay windows, the size limit and two-phase steps."""

import pytest
from attrs import evolve

from greenroom.kernel import (
    CancelOperation,
    CancelReason,
    CompleteRun,
    ConfigureRun,
    Diagnostics,
    FaultCode,
    FaultError,
    Interrupted,
    Lifecycle,
    ProviderResult,
    Reply,
    StartRun,
)

GO = StartRun(text="go")


@pytest.fixture
def host(transactional):
    return transactional


def conflict():
    return pytest.raises(FaultError, match=r"^transaction_conflict: ")


def test_a_resend_gives_the_original_step_even_after_the_end(host):
    ask = host.start()
    start, started = host.inputs[-1], host.last
    host.reply(host.turn(ask), text="done")
    before = host.kernel.snapshot()
    assert host.kernel.step(start) == started
    assert len(host.kernel.step(start).effects[0].messages) == 1
    prepared = host.kernel.prepare(start)
    assert (prepared.status, prepared.step, prepared.token) == ("replayed", started, None)
    assert host.kernel.snapshot() == before


@pytest.mark.parametrize(
    "change", [{"event": StartRun(text="other")}, {"observed_at_ms": 1}, {"operation_id": "other"}]
)
def test_an_event_id_names_one_whole_input(host, change):
    host.send(GO)
    step = host.kernel.step(evolve(host.inputs[0], **change))
    assert (step.fault.code, step.step_seq) == (FaultCode.DUPLICATE_EVENT_CONFLICT, 2)


def test_the_event_window_forgets_the_oldest_however_often_it_was_resent(host):
    host.send(ConfigureRun(event_replay_capacity=2))
    host.send(ConfigureRun())
    assert host.kernel.step(host.inputs[0]).step_seq == 1
    host.send(ConfigureRun())
    assert host.kernel.diagnostics().remembered_events == 2
    assert host.kernel.step(host.inputs[1]).step_seq == 2
    assert host.kernel.step(host.inputs[0]).step_seq == 4


@pytest.mark.parametrize("calls", [["look"], []], ids=["during the run", "after it"])
def test_an_answer_under_a_new_id_is_replayed_if_equal_and_refused_if_not(host, calls):
    ask = host.start()
    host.reply(ask, *calls)
    original, (figures, history) = host.last, host.state()
    host.reply(ask, *calls)
    assert host.last == original
    assert host.state() == (evolve(figures, accepted_inputs=4, remembered_events=4), history)
    other = ProviderResult(effect_id=ask.id, reply=Reply(text="other"))
    assert host.refused(other).code is FaultCode.UNEXPECTED_EFFECT_RESULT
    foreign = host.refused(host.inputs[2].event, operation_id="other")
    assert foreign.code is FaultCode.OPERATION_MISMATCH


def test_an_answer_that_left_its_window_is_refused(host):
    host.send(ConfigureRun(completed_effect_replay_capacity=1))
    host.turn(host.start())
    reply, result = host.inputs[-2:]
    assert host.kernel.diagnostics().remembered_effects == 1
    assert host.refused(reply.event).code is FaultCode.UNEXPECTED_EFFECT_RESULT
    host.send(result.event)
    assert host.last.input_event_id == result.event_id


def test_a_cancel_is_known_by_its_reason_and_its_set_of_outcomes(host):
    a, b = (
        Interrupted(effect_id=e.id, started=True) for e in host.reply(host.start(), "pay", "pay")
    )
    effects = host.send(CancelOperation(outcomes=(b, a)))
    assert host.send(CancelOperation(outcomes=(a, b, a))) == effects
    for other in (
        CancelOperation(outcomes=(a,)),
        CancelOperation(outcomes=(a, b), reason=CancelReason.DEADLINE),
    ):
        assert host.refused(other).code is FaultCode.DUPLICATE_EVENT_CONFLICT


def test_each_run_has_its_own_cancel(host):
    for _ in range(2):
        host.send(GO)
        host.send(CancelOperation())
        assert host.kernel.diagnostics().lifecycle is Lifecycle.CANCELLED


def test_an_input_is_measured_in_bytes(host):
    host.send(ConfigureRun(max_input_bytes=256))
    fault = host.refused(StartRun(text="é" * 100))
    assert fault.code is FaultCode.RESOURCE_LIMIT_EXCEEDED
    assert "max_input_bytes is 256" in fault.message
    host.send(StartRun(text="e" * 100))


def test_a_size_limit_must_admit_the_input_that_sets_it(host):
    patch = ConfigureRun(max_input_bytes=256, instructions="x" * 256)
    assert host.refused(patch).code is FaultCode.INVALID_CONFIG


def test_an_input_that_cannot_be_logged_is_refused(host):
    assert host.refused(GO, event_id="\ud800").code is FaultCode.INVALID_CONFIG


def test_a_staged_step_shows_nowhere_and_excludes_all_else_until_its_commit(host):
    host.send(ConfigureRun())
    figures = host.kernel.diagnostics()
    prepared = host.kernel.prepare(host.input(GO))
    assert (prepared.status, prepared.base_generation) == ("prepared", 1)
    assert host.state() == (evolve(figures, staged=True), [])

    assert host.refused(CompleteRun()).code is FaultCode.TRANSACTION_CONFLICT
    other = host.kernel.prepare(host.inputs[0])
    assert (other.status, other.token, other.step.step_seq) == ("rejected", None, 2)
    with conflict():
        host.kernel.snapshot()

    assert host.kernel.commit(prepared.token) == prepared.step
    assert host.kernel.diagnostics() == Diagnostics(
        lifecycle=Lifecycle.RUNNING,
        next_step_seq=3,
        accepted_inputs=2,
        remembered_events=2,
        remembered_effects=0,
        pending_effects=1,
        staged=False,
        poisoned=False,
    )


def test_a_rejected_input_stages_nothing(host):
    prepared = host.kernel.prepare(host.input(CompleteRun()))
    assert (prepared.status, prepared.token) == ("rejected", None)
    assert not host.kernel.diagnostics().staged


def test_abort_restores_the_state_and_a_retry_gives_the_same_step(host):
    first, _ = host.reply(host.start(), "look", "pay")
    host.result(first)
    before, cancel = host.kernel.snapshot(), host.input(CancelOperation())
    prepared = host.kernel.prepare(cancel)
    host.kernel.abort(prepared.token)
    assert host.kernel.snapshot() == before
    retried = host.kernel.prepare(cancel)
    assert retried.step == prepared.step
    assert retried.token != prepared.token


def test_an_aborted_first_input_does_not_bind_the_session(host):
    host.kernel.abort(host.kernel.prepare(host.input(GO, operation_id="other")).token)
    assert host.send(GO)[0].id == "s:step:1:effect:0"


@pytest.mark.parametrize("finish", ["commit", "abort"])
def test_finishing_with_nothing_staged_is_a_harmless_conflict(host, finish):
    with conflict():
        getattr(host.kernel, finish)("any")
    host.send(GO)


@pytest.mark.parametrize("finish", ["commit", "abort"])
def test_a_wrong_token_poisons_the_kernel_for_good(host, finish):
    token = host.kernel.prepare(host.input(GO)).token
    with conflict():
        getattr(host.kernel, finish)("wrong")
    for attempt in (host.kernel.commit, host.kernel.abort, lambda _: host.kernel.snapshot()):
        with conflict():
            attempt(token)
    fault = host.refused(ConfigureRun())
    assert fault.code is FaultCode.TRANSACTION_CONFLICT
    assert "rebuild it from your log" in fault.message
    figures = host.kernel.diagnostics()
    assert (figures.poisoned, figures.lifecycle) == (True, Lifecycle.CREATED)
