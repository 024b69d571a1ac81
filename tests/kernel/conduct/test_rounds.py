"""Paced rounds."""

import pytest

from greenroom.kernel import (
    BudgetExceeded,
    BudgetGrant,
    BudgetUsageReported,
    CancelOperation,
    CriteriaGateFired,
    Failure,
    FailureKind,
    Pace,
    Phase,
    ProviderError,
    RoundPaced,
    Rounds,
)
from support.steered import Steered, call, pace


def paced(**rounds):
    return Steered(rounds=Rounds(**rounds))


def test_pace_is_offered_only_with_rounds():
    assert ("pace" in paced().start().offered, "pace" in Steered().start().offered) == (True, False)


def test_the_kernel_answers_pace_runs_no_sibling_and_asks_for_a_report():
    run = paced().start().calls("pay", pace("stop"), pace("continue"))
    skipped = ("not_started", "superseded")
    assert run.results() == [skipped, ("ok", None), skipped]
    assert (run.ask.closing, run.offered) == (True, [])
    done = run.says("All quiet.").done
    assert (done.termination, done.text) == ("completed", "All quiet.")
    assert done.pace == Pace(next="stop", reason="because")


@pytest.mark.parametrize(
    "bad",
    [call("pace"), pace("nap"), pace(["stop"]), *(pace("sleep", delay_ms=d) for d in (-1, "5"))],
)
def test_a_bad_pace_is_the_models_to_mend(bad):
    run = paced().start().calls(bad)
    assert (run.results(), run.ask.closing) == ([("failed", "input_invalid")], False)


@pytest.mark.parametrize(
    ("bounds", "asked", "slept"),
    [
        ({}, {}, 60_000),
        ({"min_sleep": 5}, {}, 5000),
        ({"max_sleep": 5}, {}, 5000),
        ({"min_sleep": 5, "max_sleep": 9}, {"delay_ms": 1}, 5000),
        ({"min_sleep": 5, "max_sleep": 9}, {"delay_ms": 7000}, 7000),
        ({"min_sleep": 5, "max_sleep": 9}, {"delay_ms": 99_000}, 9000),
        ({}, {"delay_ms": 10**18}, 366 * 86_400_000),
    ],
)
def test_a_sleep_is_a_clamped_timer(bounds, asked, slept):
    run = paced(**bounds).start().calls(pace("sleep", **asked)).says()
    assert (run.only("set_timer").at_ms, run.kernel.lifecycle) == (1000 + slept, "suspended")
    assert "Round 2" in run.fire().ask.messages[-1].text
    assert run.says().done.waited_ms == slept


def test_sleeps_are_not_working_time():
    run = paced().start(seconds=10).calls(pace("sleep")).says().fire()
    assert not run.ask.closing
    run.now_ms += 10_000
    assert run.turn().says().done.termination == "timeout"


def test_each_round_has_the_whole_limit_on_turns_and_a_fresh_fuse():
    run = paced().start(turns=5)
    for _ in range(3):
        for _ in range(4):
            run.turn("look")
        run.calls(pace("continue")).says()
    assert set(run.results()) == {("ok", None)}
    for _ in range(5):
        run.turn()
    assert (run.says().done.termination, run.done.turns) == ("max_turns", 20)


@pytest.mark.parametrize("default", ["continue", "sleep"])
def test_the_default_follows_an_answer_until_the_last_round(default):
    run = paced(most=3, default=default).start()
    while run.says().done is None:
        if default == "sleep":
            run.fire()
    assert [each.pace.next for each in run.seen(RoundPaced)] == [default, default, "stop"]
    assert [each.budget for each in run.seen(BudgetExceeded)] == ["rounds"]


def test_the_usual_default_is_to_stop_and_the_usual_most_a_hundred():
    assert (paced().start().says().done.pace, Rounds().most) == (Pace(next="stop"), 100)


@pytest.mark.parametrize("granted", [0, 2])
def test_a_grant_lowers_the_most_and_hears_how_many_were_used(granted):
    run = paced().start(grant=BudgetGrant("g", rounds=granted))
    while run.done is None:
        run.calls(pace("continue")).says()
    assert [report.rounds for report in run.seen(BudgetUsageReported)] == [granted]


def test_only_stopping_meets_the_criteria_gate():
    run = Steered(rounds=Rounds(default="continue"), criteria=["right"]).start()
    assert not run.says().calls(pace("continue")).says().seen(CriteriaGateFired)
    assert "check your work" in run.calls(pace("stop")).shown
    assert run.calls(pace("stop")).says().done.termination == "completed"


def test_stopping_is_no_way_round_a_milestone():
    run = Steered(rounds=Rounds(most=1), milestones=[Phase("build")]).start().calls(pace("stop"))
    assert "build has not passed" in run.kernel.history[-1].text
    assert run.calls(pace("continue")).says().done.termination == "max_turns"
    assert run.start().says().verdict(True).done.termination == "completed"


def test_a_failed_run_stops():
    run = paced(default="continue").start()
    run.send(ProviderError(effect_id=run.ask.id, failure=Failure(FailureKind.AUTH, "no")))
    assert run.done.pace == Pace(next="stop", reason="error")


def test_a_cancel_ends_a_sleep():
    run = paced(default="sleep").start().says("Quiet.").send(CancelOperation())
    assert (run.done.text, run.done.pace.next, run.kernel.pending) == ("Quiet.", "stop", {})
