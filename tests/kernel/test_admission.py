"""Which inputs a kernel takes: the envelope, the lifecycle, settings and answers."""

from typing import get_args

import pytest

from greenroom import kernel as k
from greenroom.kernel import (
    Answer,
    CancelOperation,
    CompleteRun,
    ConfigureRun,
    Failure,
    FailureKind,
    FaultCode,
    Interrupted,
    Lifecycle,
    Message,
    PreloadHistory,
    ProviderError,
    ProviderResult,
    Reply,
    Resume,
    StartRun,
    ToolCall,
    ToolSpec,
)
from support import samples

GO = StartRun(text="go")
FAILURE = Failure(FailureKind.SERVER, "down")


@pytest.mark.parametrize(
    ("envelope", "code"),
    [
        ({"version": 1}, FaultCode.VERSION_MISMATCH),
        ({"version": 3, "event_id": ""}, FaultCode.VERSION_MISMATCH),
        ({"event_id": ""}, FaultCode.INVALID_CONFIG),
        ({"operation_id": ""}, FaultCode.INVALID_CONFIG),
    ],
)
def test_a_bad_envelope_is_refused(either, envelope, code):
    assert either.refused(GO, **envelope).code is code


def test_a_fault_shows_the_next_number_and_uses_neither_it_nor_the_event_id(either):
    refused = either.kernel.step(either.input(CompleteRun(), event_id="a"))
    assert (refused.input_event_id, refused.step_seq) == ("a", 1)
    either.send(GO, event_id="a")
    assert (either.last.input_event_id, either.last.step_seq) == ("a", 1)


def test_the_first_accepted_input_binds_the_session(either):
    either.refused(CompleteRun(), operation_id="other")
    either.send(ConfigureRun())
    assert either.refused(CompleteRun(), operation_id="other").code is FaultCode.OPERATION_MISMATCH


def test_what_is_no_event_raises(host):
    before = host.state()
    with pytest.raises(TypeError, match="not a kernel event"):
        host.send("start_run")
    assert host.state() == before


def reach(host, state):
    match state:
        case Lifecycle.CONFIGURED:
            host.send(ConfigureRun())
        case Lifecycle.RUNNING:
            host.start()
        case Lifecycle.SUSPENDED:
            host.reply(host.start(), "helper")
        case Lifecycle.COMPLETED:
            host.reply(host.start(), text="done")
        case Lifecycle.CANCELLED:
            host.start()
            host.send(CancelOperation())
        case Lifecycle.FAILED:
            host.send(ProviderError(effect_id=host.start().id, failure=FAILURE))
    assert host.kernel.lifecycle is state


STATES = "created configured running suspended completed cancelled failed"
STAYS = "configured configured running suspended completed cancelled failed"
TRANSITIONS = {
    ConfigureRun(): STAYS,
    PreloadHistory(messages=(Message("user", "hi"),)): STAYS,
    GO: "running running - - running running running",
    Resume(): "- running - - - - -",
    CompleteRun(): "- - completed completed - - -",
    CancelOperation(): "cancelled cancelled cancelled cancelled - - -",
}


@pytest.mark.parametrize("state", Lifecycle)
@pytest.mark.parametrize("event", TRANSITIONS, ids=lambda event: event.kind)
def test_lifecycle(host, event, state):
    following = TRANSITIONS[event].split()[STATES.split().index(state)]
    reach(host, state)
    if following == "-":
        fault = host.refused(event)
        assert fault.code is FaultCode.INVALID_LIFECYCLE
        assert fault.message == f"{event.kind} is not allowed while the session is {state}"
    else:
        host.send(event)
        assert host.kernel.lifecycle == following


TAKES = {
    k.CallProvider: {ProviderResult, ProviderError, k.PromptChanged, k.BudgetRefused, Interrupted},
    k.ExecuteTool: {k.ToolResult, k.ApprovalRequired, k.BudgetRefused, Interrupted},
    k.RequestApproval: {k.ApprovalResult, k.ApprovalError},
    k.SpawnChild: {k.SubAgentCompleted, k.BudgetRefused, Interrupted},
    k.SetTimer: {k.TimerFired},
    k.Preempt: {k.PreemptResult},
    k.HandOff: {k.HandedOver},
    k.EvaluateMilestone: {k.MilestoneResult, Interrupted},
    k.SpoolLargeResult: {k.SpoolResult},
    k.ArchivePageOut: {k.ArchiveResult},
    k.WriteSummary: {k.SummaryResult, Interrupted},
    k.PersistMemory: {k.MemoryPersistResult},
    k.SearchMemory: {k.MemoryQueryResult},
    k.RunReducer: {k.ReducerResult, Interrupted},
}


@pytest.mark.parametrize("answer", get_args(Answer))
@pytest.mark.parametrize("kind", [kind for kind in get_args(k.Effect) if kind is not k.Done])
def test_an_effect_takes_one_answer_of_its_own_kinds(host, kind, answer):
    effect = samples.make_pending(host.send, kind)
    event = samples.answer(answer, effect.id)
    if answer in TAKES[kind]:
        host.send(event)
        assert effect.id not in host.kernel.pending
        host.refused(event)
    else:
        assert host.refused(event).code is FaultCode.UNEXPECTED_EFFECT_RESULT


@pytest.mark.parametrize("state", Lifecycle)
@pytest.mark.parametrize("command", get_args(k.Command))
def test_a_command_is_accepted_in_every_state(host, command, state):
    reach(host, state)
    before = host.kernel.step_seq
    host.send(samples.COMMANDS[command])
    assert host.kernel.step_seq == before + 1


@pytest.mark.parametrize("state", Lifecycle)
def test_an_answer_to_nothing_is_refused_in_every_state(host, state):
    reach(host, state)
    live = state in (Lifecycle.RUNNING, Lifecycle.SUSPENDED)
    code = FaultCode.UNEXPECTED_EFFECT_RESULT if live else FaultCode.INVALID_LIFECYCLE
    assert host.refused(ProviderResult(effect_id="unknown", reply=Reply())).code is code


@pytest.mark.parametrize(
    ("setting", "lowest", "highest"),
    [
        ("host_effect_retry_attempts", 0, 16),
        ("event_replay_capacity", 1, 65_536),
        ("completed_effect_replay_capacity", 1, 65_536),
        ("max_input_bytes", 256, 64 * 1024 * 1024),
    ],
)
def test_a_patch_with_a_value_out_of_range_is_refused_whole(either, setting, lowest, highest):
    for value in (lowest - 1, highest + 1, float(highest), True, "many"):
        fault = either.refused(ConfigureRun(instructions="new", **{setting: value}))
        assert fault.code is FaultCode.INVALID_CONFIG
        assert setting in fault.message
    for value in (lowest, highest):
        either.send(ConfigureRun(**{setting: value}))
    assert either.send(GO)[0].instructions == ""


@pytest.mark.parametrize(
    ("patch", "cause"),
    [
        (ConfigureRun(tools=(ToolSpec(name="a"), ToolSpec(name="a"))), "same name"),
        (ConfigureRun(instructions="\ud800"), "lone surrogate"),
    ],
    ids=["tools", "instructions"],
)
def test_an_unusable_patch_is_refused(either, patch, cause):
    fault = either.refused(patch)
    assert fault.code is FaultCode.INVALID_CONFIG
    assert cause in fault.message


@pytest.mark.parametrize("stop", [CancelOperation, k.PreemptResult])
def test_a_bad_answer_cannot_come_in_as_an_outcome(host, stop):
    [look] = host.reply(host.start(), "look")
    unpaired = PreloadHistory(messages=(Message("tool", call_id="a"),))
    outcomes = (k.ToolResult(effect_id=look.id, text="", command=unpaired),)
    answers = {} if stop is CancelOperation else {"effect_id": host.send(samples.CRITICAL)[0].id}
    assert host.refused(stop(outcomes=outcomes, **answers)).code is FaultCode.INVALID_CONFIG


def test_a_patch_keeps_what_it_leaves_out_and_can_clear_the_rest(host):
    host.send(ConfigureRun(instructions="Be brief.", tools=(ToolSpec(name="look"),)))
    host.send(ConfigureRun(tools=()))
    assert (host.kernel.config.instructions, host.kernel.config.tools) == ("Be brief.", ())


CALLS = Message("assistant", calls=(ToolCall(name="t", id="a"), ToolCall(name="t", id="b")))
A, B = Message("tool", call_id="a"), Message("tool", call_id="b")


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ((CALLS, A), "call 'b' has no result"),
        ((CALLS, B, A), "message 1 should be the result of call 'a'"),
        ((CALLS, A, Message("user", "hi"), B), "message 2 should be the result of call 'b'"),
        ((CALLS, A, B, B), "message 3 is a result for 'b', which awaits none"),
        ((A,), "message 0 is a result for 'a', which awaits none"),
    ],
)
def test_a_badly_paired_history_is_not_preloaded(host, messages, cause):
    fault = host.refused(PreloadHistory(messages=messages))
    assert (fault.code, fault.message) == (FaultCode.INVALID_CONFIG, cause)


def test_resume_asks_the_model_about_the_preloaded_history(host):
    messages = (Message("user", "hi"), CALLS, A, B)
    host.send(PreloadHistory(messages=messages))
    [ask] = host.send(Resume(run_id="r"))
    assert (ask.messages, host.kernel.run_id) == (messages, "r")
