"""The model-and-tools loop, and children."""

import pytest

from greenroom.kernel import (
    CallProvider,
    ChildSpawned,
    CompleteRun,
    ConfigureRun,
    EffectFailed,
    Failure,
    FailureKind,
    Interrupted,
    Lifecycle,
    Message,
    MessageAdded,
    Opaque,
    PreloadHistory,
    ProviderError,
    ResultKind,
    RunFinished,
    RunResult,
    StartRun,
    StopReason,
    SubAgentCompleted,
    Termination,
    ToolCall,
    ToolSpec,
    Usage,
)


def test_a_tool_turn_and_then_an_answer(host):
    ask = host.start()
    assert (ask.id, ask.instructions, ask.closing) == ("s:step:2:effect:0", "Be brief.", False)
    assert [tool.name for tool in ask.tools] == ["look", "pay", "helper"]

    call = ToolCall(name="look", arguments_json='{"n": 1}')
    [execute] = host.reply(ask, call, input_tokens=10, output_tokens=2)
    assert (execute.call.arguments, execute.approved) == ({"n": 1}, False)

    [again] = host.result(execute)
    assert again.messages == [
        Message("user", "go"),
        Message("assistant", calls=(execute.call,)),
        Message("tool", "found", call_id=execute.call.id, tool="look", result=ResultKind.OK),
    ]
    assert ask.messages == [Message("user", "go")]

    [done] = host.reply(again, text="here", input_tokens=20, output_tokens=3)
    usage = Usage(input_tokens=30, output_tokens=5, model_calls=2, tool_calls=1)
    assert done.result == RunResult(
        termination=Termination.COMPLETED, text="here", usage=usage, turns=1
    )
    assert host.last.observations[-1] == RunFinished(result=done.result)
    assert not host.kernel.pending


def test_the_next_run_keeps_the_conversation_and_step_numbers_but_not_the_counters(host):
    host.reply(host.turn(host.start(turns=1)), text="first")
    [ask] = host.send(StartRun(text="more", run_id="second"))
    assert (ask.id, ask.closing) == ("s:step:6:effect:0", False)
    assert [message.text for message in ask.messages] == ["go", "", "found", "first", "more"]
    assert (host.kernel.run_id, host.kernel.usage) == ("second", Usage())
    [done] = host.reply(ask)
    assert (done.result.turns, done.result.text, host.kernel.run_id) == (0, "", None)


def test_results_are_reported_on_arrival_and_enter_history_in_call_order(host):
    first, second, third = host.reply(host.start(), "look", "pay", "look")
    assert list(host.kernel.pending) == [f"s:step:3:effect:{n}" for n in range(3)]
    for effect, text, position in [(third, "c", 4), (first, "a", 2)]:
        assert host.result(effect, text) == ()
        assert [(o.position, o.message.text) for o in host.observed(MessageAdded)] == [
            (position, text)
        ]
        assert len(host.kernel.history) == 2
    [ask] = host.result(second, "b")
    assert [message.text for message in ask.messages[2:]] == ["a", "b", "c"]
    assert host.reply(ask)[0].result.turns == 1


def test_call_ids_are_the_kernels_own(host):
    call = ToolCall(name="look", id="same", provider_id="wire")
    effects = host.reply(host.start(), call, call)
    host.result(effects[0])
    effects += host.reply(*host.result(effects[1]), call)
    assert len({effect.call.id for effect in effects}) == 3
    assert {effect.call.provider_id for effect in effects} == {"wire"}


def test_opaque_parts_are_kept_in_order(host):
    parts = tuple(Opaque(origin="m", kind=kind, data=" é\n") for kind in ("reasoning", "signature"))
    assert host.turn(host.start(), opaque=parts).messages[1].opaque == parts


@pytest.mark.parametrize("name", ["look", "helper"])
def test_an_unfinished_call_never_runs_but_its_siblings_do(host, name):
    cut = ToolCall(name=name, arguments_json='{"n": 1', unfinished=True)
    [execute] = host.reply(host.start(), "pay", cut, stop=StopReason.LENGTH)
    assert execute.call.name == "pay"
    [ask] = host.result(execute)
    assert host.results() == [ResultKind.OK, ResultKind.FAILED]
    assert "cut off" in ask.messages[-1].text


def test_an_unknown_tool_is_a_result_that_names_the_known_ones(host):
    [ask] = host.reply(host.start(), "lock")
    assert ask.messages[-1].text == (
        "There is no tool named 'lock'. The tools are: look, pay, helper."
    )
    assert ask.messages[-1].is_error
    assert host.kernel.usage.tool_calls == 0


def test_a_refused_reply_ends_the_run_and_is_marked(host):
    [done] = host.reply(host.start(), text="Once upon", stop=StopReason.REFUSAL)
    assert done.result.termination is Termination.COMPLETED
    assert host.kernel.history[-1].incomplete


@pytest.mark.parametrize("started", [True, False])
def test_a_failed_call_is_a_result_and_counts_only_if_it_started(host, started):
    [execute] = host.reply(host.start(), "look")
    [ask] = host.result(execute, "no", result=ResultKind.FAILED, started=started)
    assert ask.messages[-1].is_error
    assert host.kernel.usage.tool_calls == int(started)


@pytest.mark.parametrize("kind", FailureKind)
def test_a_provider_error_ends_the_run_by_its_kind_and_not_its_text(host, kind):
    ask, failure = host.start(), Failure(kind, "413: context length exceeded")
    [done] = host.send(ProviderError(effect_id=ask.id, failure=failure))
    termination = "context_overflow" if kind is FailureKind.OVERFLOW else "error"
    assert (done.result.termination, done.result.failure) == (termination, failure)
    assert done.result.usage == Usage(model_calls=1)
    assert host.observed(EffectFailed) == [EffectFailed(effect_id=ask.id, failure=failure)]


def test_an_interrupted_model_call_is_made_again_under_a_new_id(host):
    ask = host.start()
    [again] = host.send(Interrupted(effect_id=ask.id, started=True))
    assert again.id != ask.id
    assert (again.messages, host.kernel.usage) == (ask.messages, Usage(model_calls=1))


def test_the_run_goes_on_after_a_call_in_doubt_without_repeating_it(host):
    [execute] = host.reply(host.start(), "pay")
    [ask] = host.send(Interrupted(effect_id=execute.id, started=True))
    assert isinstance(ask, CallProvider)
    assert host.results() == [ResultKind.IN_DOUBT]


def test_usage_is_estimated_where_the_provider_gives_none(host):
    tool = ToolSpec(name="look", description="d" * 38, schema_json="{}")
    host.send(ConfigureRun(instructions="i" * 400, tools=(tool,)))
    [ask] = host.send(StartRun(text="u" * 4000))
    host.reply(ask, ToolCall(name="look", arguments_json="a" * 36), text="t" * 80)
    assert host.kernel.usage == Usage(input_tokens=1110, output_tokens=30, model_calls=1)


def test_a_reported_count_of_zero_is_believed(host):
    [done] = host.reply(host.start(), text="free", input_tokens=0, output_tokens=0)
    assert done.result.usage.tokens == 0


def test_settings_changed_during_a_run_apply_to_the_next_model_call(host):
    [execute] = host.reply(host.start(), "look")
    assert host.send(ConfigureRun(instructions="Be kind.", tools=())) == ()
    [ask] = host.result(execute)
    assert (ask.instructions, ask.tools) == ("Be kind.", ())


def test_a_tool_removed_while_the_model_wrote_does_not_run(host):
    ask = host.start()
    host.send(ConfigureRun(tools=()))
    host.reply(ask, "pay")
    assert host.results() == [ResultKind.FAILED]


def test_messages_preloaded_during_a_turn_wait_for_its_end(host):
    [execute] = host.reply(host.start(), "look")
    host.send(PreloadHistory(messages=(Message("user", "also"),)))
    [ask] = host.result(execute)
    assert [message.text for message in ask.messages[2:]] == ["found", "also"]
    host.send(PreloadHistory(messages=(Message("user", "late"),)))
    host.reply(ask, text="done")
    assert [message.text for message in host.kernel.history[4:]] == ["done", "late"]


def test_complete_run_closes_whatever_is_open(host):
    _, gated = host.reply(host.start(), "look", "pay", text="working")
    host.gate(gated, expires_in_ms=5)
    [done] = host.send(CompleteRun())
    assert (done.result.termination, done.result.text) == (Termination.COMPLETED, "working")
    assert host.results() == [ResultKind.IN_DOUBT, ResultKind.NOT_STARTED]
    assert not host.kernel.pending


def test_a_child_is_one_effect_whose_text_and_usage_come_back(host):
    spawn, execute = host.reply(host.start(), "helper", "look", input_tokens=1, output_tokens=1)
    assert host.observed(ChildSpawned) == [ChildSpawned(spawn=spawn)]
    assert host.kernel.lifecycle is Lifecycle.RUNNING
    host.result(execute)
    assert host.kernel.lifecycle is Lifecycle.SUSPENDED

    used = Usage(input_tokens=10, output_tokens=20, model_calls=3, tool_calls=4)
    result = RunResult(termination=Termination.COMPLETED, text="42", usage=used, turns=9)
    [ask] = host.send(SubAgentCompleted(effect_id=spawn.id, result=result))
    assert (ask.messages[2].text, ask.messages[2].result) == ("42", ResultKind.OK)
    assert host.kernel.usage == Usage(
        input_tokens=11, output_tokens=21, model_calls=4, tool_calls=5, sub_agents=1
    )
    assert host.reply(ask)[0].result.turns == 1


@pytest.mark.parametrize("termination", [t for t in Termination if t is not Termination.COMPLETED])
def test_a_child_that_did_not_complete_is_a_result_that_is_paid_for(host, termination):
    [spawn] = host.reply(host.start(), "helper")
    result = RunResult(
        termination=termination,
        text="so far",
        usage=Usage(model_calls=2),
        failure=Failure(FailureKind.SERVER, "down"),
    )
    [ask] = host.send(SubAgentCompleted(effect_id=spawn.id, result=result))
    told = ask.messages[-1]
    cause = "cancelled" if termination is Termination.USER_ABORT else termination
    assert told.result is ResultKind.FAILED
    assert all(part in told.text for part in (cause, "down", "so far"))
    assert host.kernel.usage.model_calls == 3
