"""Entropy samples and alerts."""

import pytest

from greenroom.kernel import EntropyAlert, EntropySample, EntropyWatch, RepeatFuse, ResultKind
from greenroom.kernel._conduct.entropy import TurnHealth, score
from support.steered import Steered

WELL, ILL, UNDONE = TurnHealth(1, 0), TurnHealth(1, 1), TurnHealth(1, 0, True)
FAILED = {"result": ResultKind.FAILED}


@pytest.mark.parametrize(
    ("turns", "terms", "expected"),
    [
        ([WELL], {}, 0),
        ([WELL], {"streak": 1}, 0),
        ([WELL], {"streak": 3}, 0.35 * 2 / 5),
        ([WELL], {"streak": 60}, 0.35),
        ([WELL], {"streak": 2, "fuse": RepeatFuse(deny_after=0)}, 0.35),
        ([WELL], {"streak": 9, "fuse": RepeatFuse(deny_after=0, terminate_after=0)}, 0),
        ([TurnHealth(3, 0), ILL], {}, 0.30 / 4),
        ([WELL], {"pressure": 0.5}, 0.10),
        ([WELL], {"pressure": 7}, 0.20),
        ([UNDONE], {}, 0.15 / 3),
        ([UNDONE] * 5, {}, 0.15),
        ([TurnHealth(1, 1, True)] * 3, {"streak": 6, "pressure": 1}, 1),
    ],
)
def test_the_score(turns, terms, expected):
    usual = {"streak": 0, "fuse": RepeatFuse(), "pressure": 0}
    assert score(turns, **usual | terms) == pytest.approx(expected)


def scores(run):
    return [round(sample.score, 2) for sample in run.seen(EntropySample)]


def alerts(run):
    return [alert.turn for alert in run.seen(EntropyAlert)]


def test_without_a_watch_nothing_is_sampled():
    assert scores(Steered().start().turn(**FAILED)) == []


def test_each_turn_is_sampled_over_the_last_eight():
    run = Steered(entropy=EntropyWatch()).start().turn(**FAILED)
    for _ in range(8):
        run.turn()
    assert scores(run) == [0.3, 0.15, 0.1, 0.08, 0.06, 0.05, 0.04, 0.04, 0]


def test_a_long_prompt_and_a_rollback_raise_the_score():
    run = Steered(entropy=EntropyWatch()).start()
    assert scores(run.turn(text="word " * 10_240)) == [0.02]
    assert scores(run.turn(code="user_interrupt")) == [0.02, 0.07]


def test_by_default_it_alerts_at_065_and_does_not_tell_the_model():
    assert EntropyWatch() == EntropyWatch(threshold=0.65, hysteresis=0.1, cooldown_turns=4)
    run = Steered(entropy=EntropyWatch()).start()
    for _ in range(7):
        run.turn("look", **FAILED)
    assert (scores(run)[4:], alerts(run), run.shown) == ([0.58, 0.65, 0.65], [6], "")


@pytest.mark.parametrize(
    ("hysteresis", "cooldown_turns", "expected"),
    [(0.02, 0, [1, 3]), (0.02, 2, [1, 3]), (0.02, 4, [1, 5]), (0.05, 0, [1])],
)
def test_it_alerts_again_only_when_rearmed_and_cooled(hysteresis, cooldown_turns, expected):
    watch = EntropyWatch(threshold=0.19, hysteresis=hysteresis, cooldown_turns=cooldown_turns)
    run = Steered(entropy=watch).start().turn(**FAILED).turn()
    for _ in range(5):
        run.turn(**FAILED)
    assert (scores(run)[:3], alerts(run)) == ([0.3, 0.15, 0.2], expected)


def test_an_alert_may_reach_the_model_as_a_high_signal():
    run = Steered(entropy=EntropyWatch(threshold=0.3, notify_model=True)).start()
    assert "Signal from entropy (high)" in run.turn(**FAILED).shown
    assert run.turn(**FAILED).shown == ""
