import collections
import math

import attrs
import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st
from trio.testing import wait_all_tasks_blocked

from greenroom.supervision import FairLimiter, LimiterStatistics


async def order_of_service(limiter, jobs):
    """Queue `jobs`, each keyed by its first letter, behind a holder of the only permit."""
    served = []

    async def work(job):
        async with limiter.permit(job[0]):
            served.append(job)

    async with trio.open_nursery() as nursery, limiter.permit("holder"):
        for job in jobs:
            nursery.start_soon(work, job)
            await wait_all_tasks_blocked()
    return served


async def test_keys_take_turns_and_each_keeps_its_order():
    served = await order_of_service(FairLimiter(1), ["a1", "a2", "a3", "b1", "b2", "c1"])
    assert served == ["a1", "b1", "c1", "a2", "b2", "a3"]


async def test_a_free_permit_does_not_yield_but_notices_cancellation():
    limiter = FairLimiter(1)
    ran = []

    async def bystander():
        ran.append("bystander")

    async with trio.open_nursery() as nursery:
        nursery.start_soon(bystander)
        async with limiter.permit("a"):
            pass
        assert ran == []
    with trio.CancelScope() as scope:
        scope.cancel()
        async with limiter.permit("a"):
            ran.append("cancelled")
    assert ran == ["bystander"]
    assert limiter.statistics() == LimiterStatistics(total=1, held=0, waiting=0, keys=0)


async def test_an_error_gives_the_permit_back():
    limiter = FairLimiter(1)
    with pytest.raises(ValueError, match="boom"):
        async with limiter.permit("a"):
            raise ValueError("boom")
    assert limiter.statistics().held == 0


def test_bad_sizes_are_refused():
    with pytest.raises(ValueError, match="total=0"):
        FairLimiter(0)
    with pytest.raises(ValueError, match="share=0"):
        FairLimiter(1, share=0)
    with pytest.raises(ValueError, match=r"total=1\.5"):
        FairLimiter(1).total = 1.5


@attrs.define(eq=False)
class Job:
    key: str
    scope: trio.CancelScope = attrs.Factory(trio.CancelScope)
    state: str = "waiting"


# Several moves are made in one step, so that cancellations race with hand-overs.
MOVES = st.one_of(
    st.tuples(st.just("arrive"), st.sampled_from("aabc")),
    st.tuples(st.just("arrive"), st.sampled_from("ab")),
    st.tuples(st.just("cancel"), st.integers(0, 20)),
    st.tuples(st.just("resize"), st.integers(1, 4)),
)


@settings(max_examples=150)
@given(
    share=st.none() | st.integers(1, 2),
    steps=st.lists(st.lists(MOVES, min_size=1, max_size=4), min_size=5, max_size=25),
)
def test_no_permit_is_lost_overdrawn_or_left_idle(share, steps):
    limiter, jobs = FairLimiter(2, share=share), []
    most = share or math.inf

    async def work(job):
        jobs.append(job)
        with job.scope:
            async with limiter.permit(job.key):
                job.state = "holding"
                await trio.sleep_forever()
        job.state = "gone"

    def check(ceiling):
        held = collections.Counter(job.key for job in jobs if job.state == "holding")
        waiting = [job.key for job in jobs if job.state == "waiting"]
        assert limiter.statistics() == LimiterStatistics(
            limiter.total, held.total(), len(waiting), len({*held, *waiting})
        )
        assert held.total() <= ceiling
        assert all(count <= most for count in held.values())
        assert held.total() >= limiter.total or all(held[key] == most for key in waiting)
        for key in held:
            states = [job.state for job in jobs if job.key == key and job.state != "gone"]
            assert "waiting" not in states[: held[key]]

    async def main():
        async with trio.open_nursery() as nursery:
            for moves in steps:
                ceiling = max(limiter.total, limiter.statistics().held)
                live = [job for job in jobs if job.state != "gone"]
                for move, argument in moves:
                    if move == "arrive":
                        nursery.start_soon(work, Job(argument))
                    elif move == "resize":
                        limiter.total = argument
                        ceiling = max(ceiling, argument)
                    elif live:
                        live[argument % len(live)].scope.cancel()
                await wait_all_tasks_blocked()
                check(ceiling)
            nursery.cancel_scope.cancel()
        assert limiter.statistics() == LimiterStatistics(limiter.total, 0, 0, 0)

    trio.run(main)
