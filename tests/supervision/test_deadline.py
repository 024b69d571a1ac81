import math

import pytest
import trio

from greenroom.supervision import Deadline, cleanup_scope


async def test_a_deadline_runs_down(autojump_clock):
    deadline = Deadline.after(10)
    await trio.sleep(4)
    assert (deadline.at, deadline.remaining, deadline.expired) == (10, 6, False)
    with deadline.scope():
        await trio.sleep_forever()
    assert (trio.current_time(), deadline.expired) == (10, True)
    await trio.sleep(1)
    assert deadline.remaining == 0


def test_never_needs_no_clock():
    never = Deadline.never()
    assert never == Deadline.after(None) == never.less(5) == never.less(math.inf)
    assert (never.remaining, never.expired) == (math.inf, False)


async def test_deadlines_for_children(autojump_clock):
    deadline = Deadline.after(10)
    assert deadline.less(3).at == 7
    assert deadline.less(30).expired
    assert Deadline.after(-1).expired
    assert deadline.earliest(Deadline.never()) == Deadline.never().earliest(deadline) == deadline


async def test_cleanup_outlives_cancellation_but_not_its_deadline(autojump_clock):
    with trio.move_on_after(1) as outer:
        try:
            await trio.sleep_forever()
        finally:
            with cleanup_scope(2):
                await trio.sleep_forever()
    assert outer.cancelled_caught
    assert trio.current_time() == 3


@pytest.mark.parametrize("call", [Deadline.after, Deadline(1).less, cleanup_scope])
def test_nan_is_refused(call):
    with pytest.raises(ValueError, match="number of seconds"):
        call(math.nan)
