import gc
import weakref

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom.supervision import ActorStopped, Mailbox, Pool, RestartPolicy, cleanup_scope

POLICY = RestartPolicy(max_restarts=2, within=100, backoff=1)


@pytest.fixture
async def pool(nursery):
    pool = Pool("pool", policy=POLICY)
    await nursery.start(pool.run)
    return pool


def members(pool):
    return [(member.name, member.state, member.restarts) for member in pool.statistics().children]


async def crash():
    raise ValueError("boom")


async def test_a_member_is_one_named_task_and_is_forgotten(autojump_clock, pool):
    class Actor:
        async def run(self):
            names.append(trio.lowlevel.current_task().name)
            await trio.sleep(1)

    actor, names, mailbox = Actor(), [], Mailbox(1)
    reference = weakref.ref(actor)
    tasks = trio.lowlevel.current_statistics().tasks_living
    pool.start_soon("twin", actor.run, mailbox=mailbox)
    pool.start_soon("twin", actor.run)
    del actor
    await wait_all_tasks_blocked()
    assert trio.lowlevel.current_statistics().tasks_living == tasks + 2
    assert names == ["twin", "twin"]
    await trio.sleep(2)
    gc.collect()
    assert (members(pool), reference(), mailbox.closed) == ([], None, True)


async def test_each_member_has_its_own_allowance(autojump_clock, pool):
    given_up, mailbox = [], Mailbox(1)

    def on_give_up(error):
        given_up.append((trio.current_time(), str(error)))

    pool.start_soon("steady", trio.sleep_forever)
    pool.start_soon("a", crash, mailbox=mailbox, on_give_up=on_give_up)
    await trio.sleep(2)
    assert members(pool) == [("steady", "running", 0), ("a", "restarting", 1)]
    assert not mailbox.closed
    pool.start_soon("b", crash, on_give_up=on_give_up)
    await trio.sleep(10)
    assert given_up == [(3, "boom"), (5, "boom")]
    assert members(pool) == [("steady", "running", 0)]
    assert mailbox.closed


async def test_a_broken_callback_harms_nobody(autojump_clock, pool, caplog):
    pool.start_soon("a", crash, on_give_up=lambda error: 1 / 0)
    await trio.sleep(10)
    assert pool.statistics().state == "running"
    assert "ZeroDivisionError" in caplog.text


async def test_kill_is_a_crash(autojump_clock, pool):
    given_up = []
    pool.start_soon("a", trio.sleep_forever, on_give_up=given_up.append)
    assert pool.kill("a")  # Before its task has taken a step.
    await wait_all_tasks_blocked()
    assert not pool.kill("a")
    assert not pool.kill("nobody")
    for restarts in (1, 2):
        await trio.sleep(5)
        assert members(pool) == [("a", "running", restarts)]
        assert pool.kill("a")
    await trio.sleep(5)
    assert [type(error) for error in given_up] == [ActorStopped]


async def test_a_member_that_finishes_despite_a_kill_is_not_run_again(autojump_clock, pool):
    async def finish():
        with cleanup_scope(5):
            await trio.sleep(1)

    pool.start_soon("a", finish)
    pool.kill("a")
    await trio.sleep(1.5)
    assert members(pool) == []


async def test_cancelling_stops_all_members_at_once_and_is_no_crash(autojump_clock, caplog):
    pool, given_up = Pool("pool", policy=RestartPolicy(max_restarts=0)), []

    async def slow_then_broken():
        try:
            await trio.sleep_forever()
        finally:
            with cleanup_scope(5):
                await trio.sleep(2)
            with pytest.raises(ActorStopped, match="stopping"):
                pool.start_soon("late", trio.sleep_forever)
            raise ValueError("in cleanup")

    async def broken_beside_a_cancellation():
        try:
            await trio.sleep_forever()
        except trio.Cancelled as cancelled:
            raise BaseExceptionGroup("", [cancelled, ValueError("in a group")]) from None

    async with trio.open_nursery() as nursery:
        await nursery.start(pool.run)
        for run in (slow_then_broken, slow_then_broken, broken_beside_a_cancellation):
            pool.start_soon("a", run, on_give_up=given_up.append)
        nursery.cancel_scope.deadline = 1
    assert (trio.current_time(), given_up, members(pool)) == (3, [], [])
    assert "in cleanup" in caplog.text
    assert "in a group" in caplog.text


async def test_cancelling_during_a_back_off(autojump_clock):
    pool, mailbox = Pool("pool", policy=POLICY), Mailbox(1)
    async with trio.open_nursery() as nursery:
        await nursery.start(pool.run)
        pool.start_soon("a", crash, mailbox=mailbox)
        nursery.cancel_scope.deadline = 0.5
    assert (trio.current_time(), mailbox.closed) == (0.5, True)
    assert str(pool.statistics()) == "pool: stopped"


async def test_an_exit_is_not_a_crash():
    async def leave():
        raise SystemExit

    pool = Pool("pool")
    with pytest.RaisesGroup(SystemExit, flatten_subgroups=True):
        async with trio.open_nursery() as nursery:
            await nursery.start(pool.run)
            pool.start_soon("a", leave)


async def test_misuse(autojump_clock, pool):
    with pytest.raises(RuntimeError, match="already running"):
        await pool.run()
    with pytest.raises(ActorStopped, match="'idle' is stopped"):
        Pool("idle").start_soon("a", trio.sleep_forever)


async def test_a_long_tree_is_elided_and_names_stay_text(autojump_clock, pool):
    for _ in range(25):
        pool.start_soon("a\nb", trio.sleep_forever)
    assert str(pool.statistics()).splitlines() == [
        "pool: running",
        *[r"  'a\nb': running"] * 20,
        "  ... and 5 more",
    ]
