"""What follows a reply without calls: cut-offs and the criteria gate."""

import pytest

from greenroom.kernel import (
    CancelOperation,
    CriteriaGateFired,
    Interrupted,
    StopReason,
    ToolCall,
)
from support.steered import Steered

CUT = {"stop": StopReason.LENGTH}


def test_a_cut_off_answer_is_continued_and_joined():
    run = Steered().start().says("Once ", **CUT)
    assert "cut off" in run.shown
    done = run.says("upon ", **CUT).says("a time").done
    assert (done.text, done.incomplete, done.turns) == ("Once upon a time", False, 0)
    assert [message.incomplete for message in run.kernel.history] == [False, True, True, False]


@pytest.mark.parametrize(("loop", "pieces"), [({}, 4), ({"cut_off_retries": 0}, 1)])
def test_it_is_continued_three_times_and_then_taken_as_it_is(loop, pieces):
    run = Steered(**loop).start()
    while run.done is None:
        run.says("x", **CUT)
    assert (run.done.termination, run.done.incomplete) == ("completed", True)
    assert run.done.text == "x" * pieces


def test_a_whole_reply_resets_the_count_and_the_text():
    run = Steered(cut_off_retries=1).start().says("a", **CUT).turn()
    assert run.says("b", **CUT).says("c").done.text == "bc"


def test_a_cut_off_call_fails_and_is_not_continued():
    run = Steered().start().says("", calls=(ToolCall(name="pay", unfinished=True),), **CUT)
    assert (run.results(), run.shown) == ([("failed", "input_invalid")], "")


def test_a_closing_reply_ends_the_run_though_it_is_cut_off():
    done = Steered(criteria=["right"]).start(turns=1).turn().says("So fa", **CUT).done
    assert (done.termination, done.incomplete) == ("max_turns", True)


def test_limits_bind_the_continuations():
    run = Steered().start(model_calls=2).says("a", **CUT)
    done = run.says("b", **CUT).done
    assert (done.termination, done.text) == ("call_budget", "ab")


def test_a_cancel_keeps_the_pieces_and_leaves_no_note():
    run = Steered().start().says("a", **CUT)
    shown = Interrupted(effect_id=run.ask.id, started=True, text="b")
    assert run.send(CancelOperation(outcomes=(shown,))).done.text == "ab"
    assert run.start().shown == ""


def test_the_gate_fires_once_in_each_run():
    run = Steered(criteria=["It rhymes."]).start(criteria=("It is short.",))
    assert "Done when: It rhymes.\nDone when: It is short." in run.shown
    assert "check your work" in run.says("draft").shown
    assert "check your work" not in run.turn().shown
    assert (run.says("final").done.text, run.done.turns) == ("final", 1)
    run.start().says()
    fired = [each.criteria for each in run.seen(CriteriaGateFired)]
    assert fired == [("It rhymes.", "It is short."), ("It rhymes.",)]


def test_without_the_gate_criteria_are_only_shown():
    run = Steered(criteria_gate=False).start(criteria=("It rhymes.",))
    assert "It rhymes." in run.shown
    assert run.says().done.termination == "completed"


def test_an_answer_is_made_whole_before_the_gate_fires():
    run = Steered(criteria=["right"]).start().says("a", **CUT)
    assert not run.seen(CriteriaGateFired)
    assert run.says("b").says("c").done.text == "c"
