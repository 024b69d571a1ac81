"""Moments that a random signal seldom finds, each brought about on purpose."""

import pytest
import trio

from greenroom import RuntimeClosed, open_runtime
from greenroom.effects._stores.errors import StoreUnavailable
from greenroom.effects._stores.urls import open_store
from greenroom.effects._stores.writes import Append, Evict, Heartbeat
from support.agents import Gate, Till, above, scripted


@pytest.fixture
async def store(sqlite):
    """One whose methods a test may replace."""
    store = await open_store(sqlite)
    yield store
    await store.aclose()


async def until(condition):
    with trio.fail_after(20):
        while not condition():
            await trio.testing.wait_all_tasks_blocked(0.001)


async def test_a_crash_halfway_through_a_cancel_does_not_revive_the_parent(sqlite, store):
    gate, write = Gate(), store.write
    agent = above(gate.agent())

    async def lose_the_roots_steps(batch):
        lost = [isinstance(each, Append) and each.session.id == "root" for each in batch]
        kept = iter(await write([each for each, no in zip(batch, lost, strict=True) if not no]))
        return [StoreUnavailable("gone") if no else next(kept) for no in lost]

    async with open_runtime(store=store) as runtime:
        run = await runtime.session(agent, id="root").start("go")
        await gate.entered()
        store.write = lose_the_roots_steps
        with pytest.raises(StoreUnavailable):
            await run.cancel()
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        assert (await (await runtime.get_run(run.id)).wait()).cancel_reason == "user"


async def test_a_tree_that_another_runtime_finishes_while_it_is_being_read(sqlite, store, caplog):
    gate, load = Gate(), store.load
    agent = above(gate.agent())
    async with open_runtime(store=sqlite) as first:
        run = await first.session(agent, id="root").start("go")
        await gate.entered()
        gate.open()

    async def load_too_late(session):
        if session.id != "root":
            async with open_runtime(store=sqlite, agents=[agent]) as rival:
                await (await rival.get_run(run.id)).wait()
        return await load(session)

    store.load = load_too_late
    async with open_runtime(store=store, agents=[agent]) as runtime:
        await runtime.resume()
        assert (await (await runtime.get_run(run.id)).wait()).output == "parent done"
    assert (gate.entries, caplog.text) == (1, "")


async def leave_with_a_tool_at_work(store, gate, task_status):
    """Its grace outlasts the test. One of its trees stops at once, and is given up."""
    async with open_runtime(store=store, grace=3600) as runtime:
        await runtime.session(scripted("late", latency=3600)).start("go")
        run = await runtime.session(above(gate.agent())).start("go")
        await gate.entered()
        task_status.started((runtime, run))


@pytest.mark.parametrize("news", ["cancel", "eviction"])
async def test_a_runtime_that_is_leaving_still_hears_from_others(sqlite, store, news):
    gate = Gate()
    async with open_runtime(store=sqlite) as office, trio.open_nursery() as nursery:
        leaving, run = await nursery.start(leave_with_a_tool_at_work, sqlite, gate)
        await until(lambda: leaving.statistics().runs == 2)
        try:
            with trio.fail_after(20):
                if news == "cancel":
                    assert (await (await office.get_run(run.id)).cancel()).cancel_reason == "user"
                else:
                    await store.write([Evict(owner=owner.id) for owner in await store.owners()])
                await until(lambda: not gate.inside)
        finally:
            gate.open()


async def test_leaving_does_not_cancel_the_run_of_a_caller_who_still_waits(sqlite):
    gate, clerk = Gate(), Till().agent()

    async def call(runtime):
        with pytest.raises(RuntimeClosed):
            await runtime.session(clerk).run("go")

    async def end_the_grace(runtime):
        await until(lambda: runtime.statistics().runs == 1)
        await trio.testing.wait_all_tasks_blocked(0.05)
        gate.open()

    async with trio.open_nursery() as callers, open_runtime(store=sqlite) as runtime:
        callers.start_soon(call, runtime)
        request = await runtime.approvals.next()
        await runtime.session(gate.agent()).start("go")
        await gate.entered()
        callers.start_soon(end_the_grace, runtime)
    async with open_runtime(store=sqlite, agents=[clerk]) as runtime:
        await runtime.approvals.approve(request.id)
        assert (await (await runtime.get_run(request.run_id)).wait()).output == "done"


async def test_a_runtime_whose_runs_are_all_dormant_is_not_taken_for_dead(sqlite, store):
    write, beaten = store.write, trio.Event()

    async def note_heartbeats(batch):
        if any(isinstance(each, Heartbeat) for each in batch):
            beaten.set()
        return await write(batch)

    async with open_runtime(store=store, lease=1, unload_after=0) as runtime:
        await runtime.session(Till().agent()).start("go")
        await runtime.approvals.next()
        await until(lambda: not runtime.statistics().runs)
        store.write = note_heartbeats
        with trio.fail_after(20):
            await beaten.wait()
        assert len(await store.owners()) == 1


async def test_the_caller_of_a_dormant_run_sits_out_an_outage(store):
    read, failures, outputs = store.run, [], []

    async def fail_twice(run_id):
        if len(failures) < 2:
            failures.append(run_id)
            raise StoreUnavailable("gone")
        return await read(run_id)

    async def call(session):
        outputs.append((await session.run("go")).output)

    store.run = fail_twice
    async with open_runtime(store=store, unload_after=0) as runtime, trio.open_nursery() as nursery:
        nursery.start_soon(call, runtime.session(Till().agent()))
        request = await runtime.approvals.next()
        await until(lambda: len(failures) == 2)
        await runtime.approvals.approve(request.id)
    assert outputs == ["done"]


async def test_a_cancel_does_not_wait_behind_the_adoption_of_many_trees(sqlite, store):
    gate, load, adopted = Gate(), store.load, []
    slow = scripted("late", name="slow", latency=3600)

    async def load_slowly(session):
        adopted.append(session)
        await trio.sleep(0.1)
        return await load(session)

    async with open_runtime(store=store, agents=[slow]) as worker:
        run = await worker.session(gate.agent()).start("go")
        await gate.entered()
        await worker.resume()
        store.load = load_slowly
        async with open_runtime(store=sqlite) as old:
            for _ in range(100):
                await old.session(slow).start("go")
        await until(lambda: adopted)
        async with open_runtime(store=sqlite) as office:
            await (await office.get_run(run.id)).cancel()
        assert len(adopted) < 100
        store.load = load
        await until(lambda: worker.statistics().runs == 100)
