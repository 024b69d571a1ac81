"""A tree of many children shares the process, and still ends as any other does."""

from itertools import pairwise

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom import Agent, Limits, open_runtime
from greenroom.simulation import Call, FunctionModel
from support.agents import Gate, above, add, assert_paired, kinds, live_tasks

CHILDREN = 200


@pytest.mark.parametrize("fans", [[400], [20, 20]], ids=["flat", "nested"])
async def test_g7_a_neighbours_turn_waits_for_few_of_the_children(autojump_clock, runtime, fans):
    calls, seen_at_each_turn = [], []

    def work(request):
        calls.append(None)
        return Call("add", a=1, b=1) if len(request.messages) == 1 else "done"

    def count(request):
        seen_at_each_turn.append(len(calls))
        return Call("add", a=len(request.messages), b=1) if len(calls) < 800 else "done"

    flood = Agent(FunctionModel(work), name="child", tools=[add])
    for level, fan in enumerate(fans):
        flood = above(flood, f"level_{level}", copies=fan)
    neighbour = Agent(FunctionModel(count), tools=[add], limits=Limits(turns=1000))
    runs = [await runtime.session(agent).start("go") for agent in (neighbour, flood)]
    assert [(await run.wait()).termination for run in runs] == ["completed"] * 2
    assert max(later - earlier for earlier, later in pairwise(seen_at_each_turn)) < 100


async def test_all_the_children_of_a_crowd_can_wait_at_once(autojump_clock, runtime):
    gate = Gate()
    session = runtime.session(above(gate.agent(), copies=CHILDREN))
    run = await session.start("go")
    await gate.entered(CHILDREN)
    gate.open()
    await run.wait()
    assert await kinds(session) == ["ok"] * CHILDREN


async def test_a_cancel_closes_the_calls_of_children_that_were_yet_to_start(
    autojump_clock, runtime
):
    gate = Gate()
    session = runtime.session(above(gate.agent(), copies=CHILDREN))
    await runtime.session(Agent(FunctionModel(lambda request: "done"))).run("Warm up.")
    await wait_all_tasks_blocked()
    before = live_tasks()
    run = await session.start("go")
    while len(run.children) < 50:
        await trio.lowlevel.checkpoint()
    await run.cancel()
    await wait_all_tasks_blocked()
    assert live_tasks() == before
    assert_paired(await session.history())
    assert (await kinds(session))[-100:] == ["not_started"] * 100


async def test_a_stop_leaves_the_children_that_were_yet_to_start_for_the_next_runtime(tmp_path):
    store, started = f"sqlite:///{tmp_path}/crowd.db", []

    def work(request):
        started.append(request.session_id)
        return "done"

    agent = above(Agent(FunctionModel(work), name="child"), copies=CHILDREN)
    async with open_runtime(store=store) as runtime:
        run = await runtime.session(agent, id="crowd").start("go")
        while not run.children:
            await trio.lowlevel.checkpoint()
    assert len(started) < CHILDREN
    async with open_runtime(store=store, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        await run.wait()
        assert await kinds(runtime.session(agent, id="crowd")) == ["ok"] * CHILDREN
    assert len(set(started)) == CHILDREN
