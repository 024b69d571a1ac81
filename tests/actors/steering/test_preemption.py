"""A critical signal stops all that is in flight, and the run goes on."""

import pytest
import trio

from greenroom import ApprovalClosed, open_runtime
from greenroom.simulation import Call
from support.agents import Gate, Till, above, add, kinds, live_tasks, results, transcript
from support.steering import news, steered, unloaded


async def halt(session):
    await session.signal("Halt.", urgency="critical")


async def test_a_model_call_is_cut_short_and_what_it_showed_is_kept(autojump_clock, runtime):
    agent = steered("one two three four", latency=4)
    session, shown = runtime.session(agent), []
    async with session.stream("go") as stream:
        async for event in stream:
            if event.kind.startswith("text"):
                shown.append(event.text)
                if len(shown) == 2:
                    await halt(session)
    assert "".join(shown) == "one two one two three four"
    assert [text for _, text in await transcript(session)] == ["go", "one two ", event.outcome.text]
    assert (news(agent), event.outcome.usage.model_calls) == ([[], ["Halt."]], 2)


async def test_tools_a_tree_of_children_and_an_approval_all_stop(autojump_clock, runtime):
    gate, till, idle = Gate(cleanup=5), Till(), live_tasks()
    child = above(gate.agent(), "child", copies=2)
    turn = [Call("add", a=1, b=1), Call("wait"), Call("child", task="t"), Call("refund", cents=1)]
    tools = [add, gate.wait, child.as_tool(), till.refund]
    agent = steered(turn, Call("add", a=2, b=2), "Halted.", tools=tools, latency=1)
    session = runtime.session(agent)
    run = await session.start("go")
    await gate.entered(3)
    request, [below] = await runtime.approvals.next(), run.children

    await halt(session)
    await trio.sleep(4)
    assert len(agent.model.requests) == 1, "the model is asked only once all have cleaned up"
    await trio.sleep(1.5)
    assert (gate.inside, list(run.children), news(agent)) == (0, [], [[], ["Halt."]])
    assert (await below.wait()).termination == "user_abort"
    assert await runtime.approvals.pending() == []
    with pytest.raises(ApprovalClosed):
        await runtime.approvals.approve(request.id)

    outcome = await run.wait()
    assert (outcome.output, outcome.usage.tool_calls, till.paid) == ("Halted.", 5, [])
    assert await kinds(session) == ["ok", "in_doubt", "failed", "not_started", "ok"]
    await trio.testing.wait_all_tasks_blocked()
    assert live_tasks() == idle


async def test_a_high_signal_does_so_at_its_deadline(autojump_clock, runtime):
    gate = Gate()
    session = runtime.session(gate.agent())
    run = await session.start("go")
    await gate.entered()
    await session.signal("Soon.", urgency="high", deadline=30)
    await trio.sleep(29)
    assert gate.inside == 1
    await trio.sleep(2)
    assert (gate.inside, (await run.wait()).output) == (0, "done")


async def test_a_tool_may_send_one_to_its_own_session(autojump_clock, runtime):
    async def alarm() -> None:
        await halt(session)
        await trio.sleep_forever()

    session = runtime.session(steered(Call("alarm"), "done", tools=[alarm]))
    assert ((await session.run("go")).output, await kinds(session)) == ("done", ["in_doubt"])


async def test_a_cancel_during_the_clean_up_ends_the_run(autojump_clock, runtime):
    gate = Gate(cleanup=5)
    agent = above(gate.agent())
    session = runtime.session(agent)
    run = await session.start("go")
    await gate.entered()
    await halt(session)
    await trio.sleep(1)
    assert ((await run.cancel()).termination, gate.inside) == ("user_abort", 0)
    assert (await session.run("again")).output == "parent done"
    assert news(agent) == [[], ["Halt."]]


@pytest.mark.parametrize("depth", [0, 1])
async def test_a_stop_during_the_clean_up_is_resumed(sqlite, depth):
    entered, leaving, may_leave = [], trio.Event(), trio.Event()

    async def wait() -> None:
        entered.append(True)
        try:
            await halt(session)
            await trio.sleep_forever()
        finally:
            leaving.set()
            with trio.CancelScope(shield=True):
                await may_leave.wait()

    agent = steered(Call("wait"), "done", tools=[wait])
    agent = above(agent) if depth else agent
    async with open_runtime(store=sqlite) as runtime:
        session = runtime.session(agent, id="s")
        await session.start("go")
        await leaving.wait()
        may_leave.set()
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).termination == "completed"
        assert len(await results(runtime.session(agent, id="s"))) == 1
    assert (entered, news(agent)) == ([True], [[], ["Halt."]])


@pytest.mark.parametrize("depth", [0, 1])
async def test_it_comes_before_an_approval_that_waited_with_it(sqlite, depth):
    till = Till()
    agent = above(till.agent()) if depth else till.agent()
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(agent, id="s").start("go")
        request = await runtime.approvals.next()
    async with open_runtime(store=sqlite) as office:
        await office.approvals.approve(request.id)
        await halt(office.session(agent, id="s"))
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert ((await run.wait()).termination, till.paid) == ("completed", [])


async def test_it_wakes_a_dormant_tree_and_withdraws_its_request(sqlite):
    agent = above(Till().agent())
    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        session = runtime.session(agent)
        run = await session.start("go")
        await runtime.approvals.next()
        await unloaded(runtime)
        await halt(session)
        assert ((await run.wait()).output, await runtime.approvals.pending()) == ("parent done", [])
