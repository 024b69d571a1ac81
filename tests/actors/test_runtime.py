"""Opening, inspecting and leaving a runtime."""

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom import RuntimeClosed, open_runtime
from greenroom.simulation import Call
from support.agents import Gate, Till, above, live_tasks, scripted


async def test_leaving_in_memory_cancels_every_run_and_leaves_no_task(autojump_clock):
    gate, before = Gate(cleanup=2), live_tasks()
    async with open_runtime() as runtime:
        session = runtime.session(above(gate.agent()))
        runs = [await session.start("running", timeout=60), await session.start("queued")]
        runs.append(await runtime.session(Till(approval_timeout=60).agent()).start("asking"))
        await gate.entered()
    assert (gate.inside, live_tasks()) == (0, before)
    assert [(await run.wait()).cancel_reason for run in runs] == ["host_shutdown"] * 3


async def test_cancelling_the_block_at_any_step_leaves_no_task(store):
    before = live_tasks()

    async def use():
        async with open_runtime(store=store, grace=0) as runtime:
            await runtime.session(above(Gate().agent())).run("go")

    for steps in range(0, 60, 1 if store is None else 6):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(use)
            for _ in range(steps):
                await trio.lowlevel.checkpoint()
            nursery.cancel_scope.cancel()
        assert live_tasks() == before


@pytest.mark.parametrize(
    "error", [KeyError("mine"), KeyboardInterrupt(), ExceptionGroup("mine", [OSError()])], ids=repr
)
async def test_an_exception_leaves_the_block_as_it_was_raised(store, error):
    with pytest.raises(type(error)) as caught:
        async with open_runtime(store=store, grace=0) as runtime:
            await runtime.session(Gate().agent()).start("go")
            raise error
    assert repr(caught.value) == repr(error)


async def test_a_keyboard_interrupt_in_a_tool_leaves_the_block_bare():
    async def interrupt() -> None:
        raise KeyboardInterrupt

    before = live_tasks()
    with pytest.raises(BaseException) as caught:
        await above(scripted(Call("interrupt"), tools=[interrupt])).run("go")
    assert caught.type is KeyboardInterrupt
    assert live_tasks() == before


async def test_use_after_close_is_refused_clearly(store):
    agent = scripted("done")
    async with open_runtime(store=store) as runtime:
        session = runtime.session(agent)
        run = await session.start("go")
        outcome = await run.wait()
    for use in (
        lambda: session.run("go"),
        lambda: runtime.session(agent).start("go"),
        session.history,
        run.cancel,
        lambda: anext(run.events()),
        lambda: runtime.get_run(run.id),
        runtime.resume,
        runtime.approvals.next,
        runtime.approvals.pending,
        lambda: runtime.approvals.approve("id"),
    ):
        with pytest.raises(RuntimeClosed, match="inside `async with open_runtime"):
            await use()
    assert await run.wait() == outcome
    assert runtime.statistics().runs == 0


async def test_closing_releases_waiters_outside_the_block(sqlite):
    released = []

    async def wait(call):
        with pytest.raises(RuntimeClosed):
            await call()
        released.append(call)

    async def watch():
        async for _ in run.events():
            pass

    async with trio.open_nursery() as nursery, open_runtime(store=sqlite) as runtime:
        run = await runtime.session(above(Till().agent())).start("go")
        await runtime.approvals.next()
        for call in runtime.approvals.next, run.wait, run.children[0].wait, watch:
            nursery.start_soon(wait, call)
        await wait_all_tasks_blocked(0.02)
    assert len(released) == 4


async def test_statistics_count_live_work_and_draw_the_tree(autojump_clock, runtime):
    gate = Gate()
    session = runtime.session(above(gate.agent(), "desk", copies=2), id="ticket")
    runs = [await session.start("a"), await session.start("b")]
    runs.append(await runtime.session(Till().agent()).start("c"))
    await wait_all_tasks_blocked()

    busy = runtime.statistics()
    assert (busy.sessions, busy.runs, busy.jobs, busy.approvals) == (4, 5, 2, 1)
    actors = {actor.name: actor for actor in busy.tree.children}
    assert list(actors) == [
        "journal",
        "approvals",
        "tools",
        "models",
        "backends",
        "timeouts",
        "steward",
        "sessions",
    ]
    [desk] = [actor for actor in actors["sessions"].children if "ticket" in actor.name]
    assert [[job.name for job in child.children] for child in desk.children] == [["tool wait"]] * 2
    assert "    desk in session ticket: running" in str(busy)

    for run in reversed(runs):
        await run.cancel()
    idle = runtime.statistics()
    assert (idle.sessions, idle.runs, idle.jobs, idle.approvals) == (0, 0, 0, 0)


async def test_wall_time_follows_trios_clock(autojump_clock, runtime):
    began = runtime.now()
    await trio.sleep(3600)
    assert runtime.now() - began == pytest.approx(3600)
