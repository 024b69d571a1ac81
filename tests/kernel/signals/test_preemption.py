"""Critical signals, and signals between rounds."""

import pytest

from greenroom.kernel import (
    ApprovalRequired,
    ApprovalSettled,
    Budget,
    BudgetRefused,
    CancelOperation,
    Failure,
    FailureKind,
    Interrupted,
    MilestoneBlocked,
    Phase,
    RoundPaced,
    Rounds,
    SignalsPending,
    StopReason,
    ToolResult,
)
from support.agents import assert_paired
from support.steered import Steered, pace


def stop(run, **terms):
    return run.signal("Stop.", "critical", **terms)


def cut(effect, **how):
    return Interrupted(effect_id=effect.id, **{"started": True} | how)


def test_every_call_is_closed_as_it_stood_and_the_model_is_asked():
    run = Steered().start().calls("look", "look", "look", "pay", "helper")
    finished, started, unstarted, gated = run.pending("execute_tool")
    run.send(ApprovalRequired(effect_id=gated.id, arguments_json="{}", expires_in_ms=500))
    in_flight = tuple(run.kernel.pending)
    assert stop(stop(run)).only("preempt_sub_agents").effect_ids == in_flight
    result = ToolResult(effect_id=finished.id, text="found")
    run.preempted(result, cut(started), cut(unstarted, started=False))
    kinds = [kind for kind, _ in run.results()]
    assert kinds == ["ok", "in_doubt", "not_started", "not_started", "in_doubt"]
    assert [each.verdict for each in run.seen(ApprovalSettled)] == ["withdrawn"]
    assert list(run.kernel.pending.values()) == [run.ask]
    assert_paired(run.ask.messages)
    assert run.shown.count("Signal (critical): Stop.") == 2
    assert (run.says().done.termination, run.done.turns) == ("completed", 1)


def test_a_model_call_is_superseded_and_its_text_kept():
    run = stop(Steered().start())
    run.preempted(cut(run.ask, text="I was say"))
    assert (run.ask.messages[1].text, run.ask.messages[1].incomplete) == ("I was say", True)
    assert (run.says("Stopped.").done.text, run.done.usage.model_calls) == ("Stopped.", 2)


def test_the_limit_on_turns_bounds_superseded_calls_and_the_closing_call_finishes():
    run = Steered().start(turns=3)
    for _ in range(3):
        stop(run).preempted(cut(run.ask))
    assert not stop(run).pending("preempt_sub_agents")
    assert run.says().done.termination == "max_turns"
    assert run.seen(SignalsPending) == [SignalsPending(count=1)]


def test_the_calls_of_a_reply_that_came_first_do_not_start():
    run = stop(Steered().start()).calls("pay")
    run.preempted(cut(run.only("execute_tool"), started=False))
    assert run.results() == [("not_started", "cancelled")]


def test_an_answer_that_came_first_does_not_end_the_run():
    assert "Stop." in stop(Steered().start()).says().preempted().shown


def test_tools_are_stopped_though_the_budget_is_spent():
    run = Steered().start().calls("look", "pay")
    refused = run.pending("execute_tool")[1]
    run.send(BudgetRefused(effect_id=refused.id, budget=Budget.TOOL_CALLS))
    assert "Stop." in stop(run).preempted().shown


def test_a_signal_that_has_stopped_work_does_not_expire_meanwhile():
    run = stop(Steered().start().calls("pay"), ttl_ms=1000)
    run.now_ms += 30_000
    assert "Stop." in run.preempted().shown


def test_a_cut_off_answer_is_given_up():
    run = stop(Steered().start().says("Once ", stop=StopReason.LENGTH))
    assert "cut off" not in run.preempted(cut(run.ask, text="upon")).shown
    assert run.says("Stopped.").done.text == "Stopped."


def test_a_verifier_is_stopped_and_no_attempt_is_used():
    run = stop(Steered(milestones=[Phase("build", attempts=1)]).start().says()).preempted()
    assert ("Stop." in run.shown, run.seen(MilestoneBlocked)) == (True, [])
    assert run.says().verdict(True).done.termination == "completed"


def test_a_host_that_cannot_preempt_is_asked_three_more_times():
    run, asked = stop(Steered().start().calls("pay")), 0
    while run.done is None:
        run.preempted(failure=Failure(FailureKind.INTERNAL, "stuck"))
        asked += 1
    assert (asked, run.done.termination, run.results()[0][0]) == (4, "error", "in_doubt")


def test_a_cancel_wins_and_the_signal_reaches_the_next_run():
    run = stop(Steered().start().calls("pay")).send(CancelOperation())
    assert (run.done.termination, run.kernel.pending) == ("user_abort", {})
    assert "Stop." in run.start().shown


@pytest.mark.parametrize("urgency", ["normal", "high", "critical"])
def test_a_signal_ends_a_sleep(urgency):
    run = Steered(rounds=Rounds(default="sleep")).start().says().signal("a", "low")
    assert run.kernel.lifecycle == "suspended"
    run.signal("b", urgency)
    assert list(run.kernel.pending.values()) == [run.ask]
    assert f"Signal ({urgency}): b\nSignal (low): a" in run.shown


def test_a_low_one_does_at_its_deadline():
    run = Steered(rounds=Rounds(default="sleep")).start().says()
    assert "Signal (normal)" in run.signal(urgency="low", deadline_ms=2000).fire().shown
    assert (run.now_ms, run.pending("set_timer")) == (2000, [])


@pytest.mark.parametrize("wish", ["sleep", "stop"])
def test_news_that_comes_as_a_round_ends_is_seen_with_tools_in_the_next(wish):
    run = Steered(rounds=Rounds()).start().signal().calls(pace(wish))
    assert (run.ask.closing, run.shown) == (True, "")
    assert not stop(run).pending("preempt_sub_agents")
    assert ("news" in run.says().shown, "look" in run.offered) == (True, True)
    assert run.seen(RoundPaced)[0].pace.next == "continue"


def test_but_it_earns_no_round_past_the_last():
    run = Steered(rounds=Rounds(most=1)).start().signal().calls(pace("stop")).says()
    assert (run.done.termination, run.seen(SignalsPending)[0].count) == ("completed", 1)


@pytest.mark.parametrize("terms", [{"urgency": "low"}, {"ttl_ms": 10}])
def test_low_or_stale_news_lets_the_sleep_begin(terms):
    run = Steered(rounds=Rounds()).start().calls(pace("sleep")).signal(**terms)
    run.now_ms += 10
    assert run.says().kernel.lifecycle == "suspended"
