"""Work is counted in calls of functions, which no busy machine can change."""

import sys

from greenroom.kernel._codec import encode
from support.windows import Talk


def calls_made_by(function):
    count = 0

    def profile(frame, event, argument):
        nonlocal count
        count += event == "call"

    sys.setprofile(profile)
    try:
        function()
    finally:
        sys.setprofile(None)
    return count


def test_neither_the_work_of_a_turn_nor_a_checkpoint_grows_with_the_conversation():
    talk = Talk(8000).start()

    def turns(count):
        for number in range(count):
            talk.turn(5000 if number % 20 == 0 else 200)

    turns(200)
    early = calls_made_by(lambda: turns(200))
    turns(1500)
    assert calls_made_by(lambda: turns(200)) < 1.1 * early
    assert len(encode(talk.kernel.checkpoint())) < 12_000
    assert len(talk.kernel.history) < 100
