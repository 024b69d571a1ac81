"""The repeat fuse."""

import pytest

from greenroom.kernel import RepeatFuse, RepeatFuseTripped
from support.steered import Steered, call

RAN, DENIED = ("ok", None), ("denied", "repeat_fuse")


def test_the_fifth_identical_reply_is_denied_and_the_eighth_ends_the_run():
    run = Steered().start()
    for _ in range(8):
        assert not run.ask.closing
        run.turn("look")
    assert run.results() == [RAN] * 4 + [DENIED] * 4
    trips = [(trip.streak, trip.action) for trip in run.seen(RepeatFuseTripped)]
    assert trips == [(5, "deny"), (6, "deny"), (7, "deny"), (8, "terminate")]
    assert (run.ask.closing, run.offered) == (True, [])
    done = run.says("I am stuck.").done
    assert (done.termination, done.text, done.turns) == ("no_progress", "I am stuck.", 8)
    assert run.start().turn("look").results()[-1] == RAN


@pytest.mark.parametrize(
    "other",
    [["pay", "look"], ["look"], ["look", "pay", "pay"], ["look", call("pay", cents=1)]],
    ids=["order", "fewer", "more", "arguments"],
)
def test_any_difference_starts_a_new_streak(other):
    run = Steered(fuse=RepeatFuse(deny_after=2)).start()
    run.turn("look", "pay").turn(*other).turn("look", "pay")
    assert set(run.results()) == {RAN}
    assert run.turn("look", "pay").results()[-2:] == [DENIED] * 2


@pytest.mark.parametrize("exempt", ["poll", "plan"])
def test_polling_and_meta_calls_neither_count_nor_break_a_streak(exempt):
    run = Steered(fuse=RepeatFuse(deny_after=2)).start().turn("look")
    for _ in range(10):
        run.turn(exempt)
    assert set(run.results()) == {RAN}
    assert run.turn(exempt, "look").results()[-2:] == [DENIED] * 2


@pytest.mark.parametrize(
    ("deny_after", "terminate_after", "ran", "termination"),
    [(0, 3, 2, "no_progress"), (3, 0, 2, "max_turns"), (0, 0, 12, "max_turns")],
)
def test_zero_turns_a_stage_off(deny_after, terminate_after, ran, termination):
    fuse = RepeatFuse(deny_after=deny_after, terminate_after=terminate_after)
    run = Steered(fuse=fuse).start(turns=12)
    while not run.ask.closing:
        run.turn("look")
    assert (run.results().count(RAN), run.says().done.termination) == (ran, termination)


def test_a_call_in_the_closing_reply_does_not_run():
    run = Steered(fuse=RepeatFuse(deny_after=0, terminate_after=2)).start()
    done = run.turn("look").turn("look").calls("pay").done
    assert (done.termination, run.results()[-1][0]) == ("no_progress", "not_started")
