"""What only waits is unloaded, and wakes on its next input or timer."""

from contextvars import ContextVar

import pytest
import trio

from greenroom import Context, open_runtime, tool
from greenroom.simulation import Call
from support.agents import Gate, Till, above, kinds, live_tasks, scripted


async def unloaded(runtime):
    while runtime.statistics().runs:
        await trio.testing.wait_all_tasks_blocked(0.001)


async def test_a_waiting_tree_leaves_memory_and_its_waiters_do_not_notice(sqlite):
    till = Till()
    desk = above(above(till.agent(), "middle"), "desk", copies=2)
    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        await runtime.session(scripted("ready")).run("ready?")
        await unloaded(runtime)
        idle = live_tasks()

        async def approve_each_once_unloaded():
            for _ in range(2):
                request = await runtime.approvals.next()
                await unloaded(runtime)
                assert live_tasks() - idle == {trio.lowlevel.current_task()}
                await runtime.approvals.approve(request.id)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(approve_each_once_unloaded)
            async with runtime.session(desk).stream("go") as stream:
                events = [event async for event in stream]
    assert (events[-1].outcome.output, till.paid) == ("desk done", [500, 500])
    assert [event.kind for event in events].count("tool_finished") == 2


async def test_it_wakes_with_its_callers_deps_and_context_variables(sqlite):
    user, seen = ContextVar("user"), []

    @tool(approval="required")
    async def look(context: Context) -> None:
        seen.append((context.deps, user.get()))

    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        user.set("ana")
        run = await runtime.session(scripted(Call("look"), "done", tools=[look])).start(
            "go", deps=7
        )
        user.set("the approver")
        request = await runtime.approvals.next()
        await unloaded(runtime)
        await runtime.approvals.approve(request.id)
        await run.wait()
    assert seen == [(7, "ana")]


@pytest.mark.parametrize(
    ("terms", "options", "kind"),
    [({"approval_timeout": 3600}, {}, "denied"), ({}, {"timeout": 3600}, "not_started")],
)
@pytest.mark.parametrize("restart", [False, True])
async def test_a_timer_wakes_it_though_nobody_waits(
    sqlite, mock_clock, terms, options, kind, restart
):
    clerk = Till(**terms).agent()

    async def let_the_time_pass(runtime):
        await unloaded(runtime)
        mock_clock.jump(3601)
        feed = runtime.events()
        assert [(await anext(feed)).kind for _ in range(2)] == ["approval_requested", "run_ended"]
        return await kinds(runtime.session(clerk, id="s"))

    mock_clock.rate = 1
    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        await runtime.session(clerk, id="s").start("go", **options)
        await runtime.approvals.next()
        if not restart:
            assert await let_the_time_pass(runtime) == [kind]
            return
        await unloaded(runtime)
    async with open_runtime(store=sqlite, agents=[clerk]) as runtime:
        assert (len(await runtime.resume()), runtime.statistics().runs) == (1, 0)
        assert await let_the_time_pass(runtime) == [kind]


@pytest.mark.parametrize("how", ["cancel", "scope", "interrupt"])
async def test_it_can_be_cancelled_in_every_way(sqlite, how):
    desk = above(Till().agent())
    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        session = runtime.session(desk)
        async with trio.open_nursery() as caller:
            caller.start_soon(session.run, "go")
            request = await runtime.approvals.next()
            await unloaded(runtime)
            [run] = await runtime.resume()
            if how == "cancel":
                await run.cancel()
            elif how == "interrupt":
                await session.run("stop", if_busy="interrupt")
            else:
                caller.cancel_scope.cancel()
        child = await runtime.get_run(request.run_id)
        assert [(await each.wait()).cancel_reason for each in (run, child)] == ["user", "user"]
        assert await runtime.approvals.pending() == []


async def test_a_tree_with_a_tool_at_work_stays(sqlite):
    gate, till = Gate(), Till()
    agent = scripted(
        [Call("wait"), Call("refund", cents=1)], "done", tools=[gate.wait, till.refund]
    )
    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        session = runtime.session(agent)
        run = await session.start("go")
        request = await runtime.approvals.next()
        await gate.entered()
        await trio.testing.wait_all_tasks_blocked(0.05)
        assert runtime.statistics().runs == 1
        gate.open()
        await unloaded(runtime)
        await runtime.approvals.approve(request.id)
        await run.wait()
        assert await kinds(session) == ["ok", "ok"]
