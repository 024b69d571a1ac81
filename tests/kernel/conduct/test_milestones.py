"""Milestones."""

import pytest

from greenroom.kernel import (
    CancelOperation,
    CriteriaGateFired,
    Failure,
    FailureKind,
    Interrupted,
    LoadMilestoneContract,
    MilestoneAdvanced,
    MilestoneBlocked,
    Phase,
    RolledBack,
    Usage,
)
from support.steered import Steered

DESIGN = Phase("design", criteria=["It is simple."], evidence=["A sketch."], unlocks=["pay"])
BUILD = Phase("build")
BROKEN = Failure(FailureKind.INTERNAL, "no verdict")


def test_a_pass_unlocks_and_announces_and_the_last_keeps_the_answer():
    run = Steered(milestones=[DESIGN, BUILD]).start()
    assert all(text in run.shown for text in ("1 of 2: design", "It is simple.", "A sketch."))
    assert "pay" not in run.offered
    assert run.turn("pay").results() == [("failed", "tool_unknown")]
    asked = run.says("A sketch").only("evaluate_milestone")
    assert (asked.phase, asked.answer, asked.attempt) == (DESIGN, "A sketch", 1)

    run.verdict(True)
    assert run.seen(MilestoneAdvanced) == [MilestoneAdvanced(name="design", unlocked=("pay",))]
    assert all(text in run.shown for text in ("2 of 2: build", "You may now use: pay"))
    assert run.turn("pay").results()[-1] == ("ok", None)
    done = run.says("Built.").verdict(True).done
    assert (done.termination, done.text) == ("completed", "Built.")
    assert "pay" not in run.start().offered


def test_a_failure_is_explained_and_counts_a_turn():
    run = Steered(milestones=[BUILD]).start(turns=3)
    for attempt in (1, 2, 3):
        assert run.says().only("evaluate_milestone").attempt == attempt
        assert "build has not passed. Red." in run.verdict(reason="Red.").shown
    assert [each.attempt for each in run.seen(MilestoneBlocked)] == [1, 2, 3]
    assert run.says().done.termination == "max_turns"


def test_a_long_reason_is_clipped():
    run = Steered(milestones=[BUILD]).start().says().verdict(reason="x" * 100_000)
    assert len(run.seen(MilestoneBlocked)[0].reason) <= 4000


@pytest.mark.parametrize(("when_spent", "left"), [("terminate", 6), ("rollback", 2)])
def test_spent_attempts_end_the_run(when_spent, left):
    build = Phase("build", attempts=2, when_spent=when_spent)
    run = Steered(milestones=[DESIGN, build]).start().says().verdict(True)
    run.turn("pay").says().verdict().says("My best.").verdict()
    assert (run.done.termination, run.done.text) == ("milestone_exceeded", "My best.")
    assert len(run.kernel.history) == left
    if when_spent == "rollback":
        assert run.seen(RolledBack) == [RolledBack(position=2, ran=("pay",))]
        assert "were not undone: pay" in run.start().shown


def test_or_move_on_without_unlocking():
    design = Phase("design", unlocks=["pay"], attempts=1, when_spent="continue")
    run = Steered(milestones=[design, BUILD]).start().says().verdict()
    assert ("2 of 2" in run.shown, "pay" in run.offered) == (True, False)
    assert run.says().only("evaluate_milestone").attempt == 1


def test_milestones_take_the_place_of_the_criteria_gate():
    run = Steered(milestones=[BUILD], criteria=["right"]).start().says().verdict(True)
    assert (run.done.termination, run.seen(CriteriaGateFired)) == ("completed", [])


def test_a_verifier_that_fails_is_tried_three_more_times():
    run = Steered(milestones=[Phase("build", attempts=1)]).start().says()
    ids = set()
    while run.done is None:
        ids.add(run.only("evaluate_milestone").id)
        run.verdict(failure=BROKEN)
    assert (len(ids), run.done.termination, run.done.failure) == (4, "error", BROKEN)


def test_a_verdict_resets_that_count_and_a_judge_is_paid_for():
    run = Steered(milestones=[DESIGN, BUILD]).start()
    for _ in range(2):
        run.says().verdict(failure=BROKEN).verdict(failure=BROKEN)
        run.verdict(True, usage=Usage(model_calls=1))
    assert (run.done.termination, run.done.usage.model_calls) == ("completed", 4)


@pytest.mark.parametrize("started", [False, True])
def test_a_cancel_pays_for_a_judge_that_had_started(started):
    run = Steered(milestones=[BUILD]).start().says()
    cut = Interrupted(effect_id=run.only("evaluate_milestone").id, started=started)
    done = run.send(CancelOperation(outcomes=(cut,))).done
    assert (done.termination, done.usage.model_calls) == ("user_abort", 1 + started)


def test_a_new_contract_starts_again_and_voids_the_verdict_in_flight():
    run = Steered(milestones=[DESIGN, BUILD]).start().says().verdict(True).says()
    run.send(LoadMilestoneContract(phases=(DESIGN, Phase("ship")))).verdict(True)
    assert ("1 of 2: design" in run.shown, "pay" in run.offered) == (True, False)
