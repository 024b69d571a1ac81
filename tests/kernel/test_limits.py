"""Limits, the closing call and time."""

import math

import pytest

from greenroom.kernel import (
    ApprovalResult,
    Budget,
    BudgetExceeded,
    BudgetRefused,
    ChildSpawned,
    ConfigureRun,
    Done,
    Interrupted,
    Limits,
    ResultKind,
    RunResult,
    SubAgentCompleted,
    Termination,
    Usage,
)


def approve(host, request):
    return host.send(ApprovalResult(effect_id=request.id, approved=True))


def end_child(host, spawn, **result):
    result = RunResult(termination=Termination.COMPLETED, **result)
    return host.send(SubAgentCompleted(effect_id=spawn.id, result=result))


@pytest.mark.parametrize(
    ("limits", "budget", "termination"),
    [
        ({"turns": 3}, Budget.TURNS, Termination.MAX_TURNS),
        ({"tokens": 30}, Budget.TOKENS, Termination.TOKEN_BUDGET),
        ({"seconds": 1.5}, Budget.SECONDS, Termination.TIMEOUT),
        ({"model_calls": 4}, Budget.MODEL_CALLS, Termination.CALL_BUDGET),
        ({"turns": 3, "tokens": 30, "seconds": 1.5}, Budget.TURNS, Termination.MAX_TURNS),
        ({"tokens": 30, "seconds": 1.5}, Budget.TOKENS, Termination.TOKEN_BUDGET),
    ],
)
def test_the_first_limit_reached_earns_one_closing_call(host, limits, budget, termination):
    ask = host.start(**limits)
    for _ in range(3):
        assert not ask.closing
        host.now_ms += 500
        ask = host.turn(ask, input_tokens=7, output_tokens=3)
    assert (ask.closing, ask.tools) == (True, ())
    assert host.observed(BudgetExceeded) == [BudgetExceeded(budget=budget)]
    [done] = host.reply(ask, text="summary")
    assert (done.result.termination, done.result.text) == (termination, "summary")
    assert (done.result.turns, done.result.usage.model_calls) == (3, 4)


def test_calls_beyond_the_tool_budget_are_refused_and_the_run_closes(host):
    first, second = host.reply(host.turn(host.start(tool_calls=3)), "look", "look", "look")
    assert host.observed(BudgetExceeded) == [BudgetExceeded(budget=Budget.TOOL_CALLS)]
    host.result(first)
    [ask] = host.result(second)
    assert ask.closing
    assert host.results() == [ResultKind.OK] * 3 + [ResultKind.DENIED]
    [done] = host.reply(ask)
    assert (done.result.termination, done.result.usage.tool_calls) == (Termination.CALL_BUDGET, 3)


def test_a_run_that_needs_exactly_its_tool_budget_completes(host):
    [done] = host.reply(host.turn(host.start(tool_calls=1)))
    assert done.result.termination is Termination.COMPLETED


def test_calls_in_the_closing_reply_never_start(host):
    [done] = host.reply(host.start(turns=0), "pay", "helper")
    assert done.result.termination is Termination.MAX_TURNS
    assert host.results() == [ResultKind.NOT_STARTED] * 2
    assert not host.observed(ChildSpawned)
    assert done.result.usage.tool_calls == 0


def test_a_model_that_only_calls_unknown_tools_stops_at_the_default_of_50_turns(host):
    effect = host.start()
    for number in range(51):
        [effect] = host.reply(effect, f"missing_{number}")
    assert (effect.result.termination, effect.result.turns) == (Termination.MAX_TURNS, 50)


def test_none_is_no_limit(host):
    ask = host.start(turns=None)
    for tool in ["look", "pay"] * 30:
        [call] = host.reply(ask, tool)
        [ask] = host.result(call)
    assert not ask.closing


def test_with_no_model_calls_there_is_no_closing_call(host):
    assert host.start(model_calls=0).result == RunResult(termination=Termination.CALL_BUDGET)


@pytest.mark.parametrize(("model_calls", "again"), [(1, False), (2, True)])
def test_an_interrupted_closing_call_is_repeated_only_if_it_fits(host, model_calls, again):
    ask = host.start(turns=0, model_calls=model_calls)
    [effect] = host.send(Interrupted(effect_id=ask.id, started=True))
    assert effect.closing if again else isinstance(effect, Done)


def test_what_a_child_used_counts_against_the_limits(host):
    [spawn] = host.reply(host.start(tokens=1000), "helper")
    [ask] = end_child(host, spawn, usage=Usage(output_tokens=1000))
    assert host.reply(ask)[0].result.termination is Termination.TOKEN_BUDGET


def test_a_refused_model_call_gives_way_to_the_closing_call_which_may_be_refused_too(host):
    [ask] = host.send(BudgetRefused(effect_id=host.start().id, budget=Budget.TOKENS))
    assert ask.closing
    [done] = host.send(BudgetRefused(effect_id=ask.id, budget=Budget.MODEL_CALLS))
    assert done.result == RunResult(termination=Termination.TOKEN_BUDGET)


def test_a_refused_tool_call_is_denied_and_the_run_closes(host):
    [execute] = host.reply(host.start(), "look")
    [ask] = host.send(BudgetRefused(effect_id=execute.id, budget=Budget.TOOL_CALLS))
    assert ask.closing
    assert (host.results(), host.kernel.usage.tool_calls) == ([ResultKind.DENIED], 0)


def test_seconds_start_with_the_run(host):
    host.now_ms = 1
    host.send(ConfigureRun())
    host.now_ms = 1_000_000
    assert not host.turn(host.start(seconds=1)).closing


@pytest.mark.parametrize(("worked_ms", "closing"), [(999, False), (1000, True)])
def test_seconds_leave_out_waits_for_people(host, worked_ms, closing):
    [execute] = host.reply(host.start(seconds=1), "pay")
    host.now_ms += 400
    [request] = host.gate(execute)
    host.now_ms += 60_000
    [execute] = approve(host, request)
    host.now_ms += worked_ms - 400
    [ask] = host.result(execute)
    assert ask.closing is closing
    assert host.reply(ask)[0].result.waited_ms == 60_000


def test_waits_side_by_side_count_once_and_those_of_two_turns_add_up(host):
    ask = host.start()
    for _ in range(2):
        for [request] in [host.gate(execute) for execute in host.reply(ask, "pay", "pay")]:
            host.now_ms += 1000
            following = host.result(*approve(host, request))
        [ask] = following
    assert host.reply(ask)[0].result.waited_ms == 4000


@pytest.mark.parametrize(("waited_ms", "closing"), [(4500, False), (4000, True)])
def test_seconds_count_a_childs_work_but_not_its_waits(host, waited_ms, closing):
    [spawn] = host.reply(host.start(seconds=1), "helper")
    host.now_ms = 5000
    assert end_child(host, spawn, waited_ms=waited_ms)[0].closing is closing


@pytest.mark.parametrize("earlier_ms", [1, 0, -1])
def test_time_never_runs_backwards(host, earlier_ms):
    ask = host.start(seconds=1)
    host.now_ms = 5000
    [execute] = host.reply(ask, "pay")
    host.now_ms = earlier_ms
    request, timer = host.gate(execute, expires_in_ms=10)
    assert (request.requested_at_ms, timer.at_ms) == (5000, 5010)
    [ask] = host.result(*approve(host, request))
    assert ask.closing
    assert host.reply(ask)[0].result.waited_ms == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [("seconds", value) for value in (-1, math.inf, math.nan, "1")]
    + [("turns", value) for value in (-1, 1.5, True, "1", 2**63)]
    + [(name, -1) for name in ("tokens", "model_calls", "tool_calls", "depth")],
)
def test_a_bad_limit_is_refused_by_name(name, value):
    with pytest.raises(ValueError, match=rf"Limits\({name}=.*None for no limit"):
        Limits(**{name: value})
