"""G1 and G2: however and whenever a run is cancelled, nothing is left and the session goes on."""

import itertools

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom import Agent, Limits, RunNotCompleted, open_runtime
from greenroom.events import RunEnded, TextDelta
from greenroom.simulation import Call, FunctionModel
from support.agents import (
    Gate,
    Till,
    above,
    add,
    assert_paired,
    kinds,
    live_tasks,
    looping,
    results,
    scripted,
    transcript,
)


async def by_cancel(session):
    run = await session.start("go", key="k")
    await trio.sleep(10)
    await run.cancel()


async def by_scope(session):
    with trio.move_on_after(10):
        await session.run("go", key="k")


async def by_timeout(session):
    await session.run("go", key="k", timeout=10)


async def by_leaving_the_stream(session):
    async with session.stream("go", key="k"):
        await trio.sleep(10)


async def by_scope_as_a_timeout_inside_it_ends(session):
    with trio.CancelScope() as scope:
        async with session.stream("go", key="k"):
            await trio.sleep(10)
            with trio.move_on_after(0):
                await trio.lowlevel.cancel_shielded_checkpoint()
                scope.cancel()
                await trio.lowlevel.checkpoint()


@pytest.mark.parametrize(
    ("cancel", "reason"),
    [
        (by_cancel, "user"),
        (by_scope_as_a_timeout_inside_it_ends, "user"),
        (by_scope, "deadline"),
        (by_timeout, "deadline"),
        (by_leaving_the_stream, "user"),
    ],
)
async def test_g1_each_way_of_cancelling_waits_for_the_whole_tree(
    autojump_clock, runtime, cancel, reason
):
    gate, before, began = Gate(cleanup=3), live_tasks(), trio.current_time()
    session = runtime.session(above(above(gate.agent(), "middle", copies=2), copies=2))
    await cancel(session)
    assert (gate.entries, gate.inside) == (4, 0)
    assert live_tasks() == before
    assert trio.current_time() - began == pytest.approx(13, abs=0.01)

    outcome = await session.run("go", key="k")
    assert (outcome.termination, outcome.cancel_reason) == ("user_abort", reason)
    assert (outcome.usage.model_calls, outcome.usage.tool_calls) == (7, 4)
    with pytest.raises(RunNotCompleted, match=f"cancelled \\({reason}\\)"):
        _ = outcome.output
    assert len(await results(session)) == 2
    assert (await session.run("next")).output == "parent done"


async def test_cancelling_a_parent_stops_a_looping_grandchild_before_it_returns(
    autojump_clock, runtime
):
    grandchild, before = looping(limits=Limits(turns=None)), live_tasks()
    run = await runtime.session(above(above(grandchild, "child"))).start("go")
    await trio.sleep(5.5)
    await run.cancel()
    assert live_tasks() == before
    await trio.sleep(100)
    assert len(grandchild.model.requests) == 6


@pytest.mark.parametrize("target", ["root", "child", "caller"])
async def test_g1_g2_g6_hold_for_a_cancel_at_every_step(autojump_clock, target):
    async def approve(request):
        return True

    async def cancel_after(steps, scope):
        for _ in range(steps):
            await trio.lowlevel.checkpoint()
        scope.cancel()

    async with open_runtime(approve=approve) as runtime:
        await runtime.session(scripted("ready")).run("ready?")
        before = live_tasks()
        for steps in itertools.count():
            till = Till(approval_timeout=60)
            clerk = till.agent()
            calls = [Call("clerk", task="a"), Call("add", a=1, b=2), Call("clerk", task="b")]
            desk = scripted(calls, "one two", "three", tools=[clerk.as_tool(), add])
            session = runtime.session(desk)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(cancel_after, steps, nursery.cancel_scope)
                if target == "caller":
                    await session.run("go", key="k", timeout=60)
                else:
                    with trio.CancelScope(shield=True):
                        run = await session.start("go", key="k", timeout=60)
            if target == "root":
                await run.cancel()
            elif target == "child":
                for child in run.children[:1]:
                    await child.cancel()
                await run.wait()

            assert live_tasks() == before
            assert await runtime.approvals.pending() == []
            if not await session.history():
                continue
            outcome = await session.run("go", key="k")
            ran = len(till.paid) + ("3" in [m.text for m in await results(session)])
            assert outcome.usage.tool_calls == ran
            assert outcome.usage.model_calls == len(desk.model.requests + clerk.model.requests)
            assert (await session.run("next")).termination == "completed"
            assert_paired(await session.history())
            if steps > 80:
                assert (outcome.termination, ran) == ("completed", 3)
                break


async def test_g2_finished_started_and_unstarted_calls_each_get_their_own_result(
    autojump_clock, runtime
):
    gate, till = Gate(), Till()
    calls = [Call("wait"), Call("refund", cents=1), Call("add", a=1, b=2)]
    session = runtime.session(scripted(calls, tools=[gate.wait, till.refund, add]))
    run = await session.start("go")
    await wait_all_tasks_blocked()
    await run.cancel()
    assert await kinds(session) == ["in_doubt", "not_started", "ok"]


async def test_a_child_cancelled_alone_is_a_result_and_its_sibling_goes_on(autojump_clock, runtime):
    gate = Gate()
    session = runtime.session(above(gate.agent(), copies=2))
    run = await session.start("go")
    await gate.entered(2)
    first, second = run.children
    assert (await first.cancel()).termination == "user_abort"
    assert (gate.inside, run.children) == (1, [second])
    gate.open()
    assert (await run.wait()).output == "parent done"
    cancelled, finished = await results(session)
    assert "cancelled" in cancelled.text
    assert (cancelled.is_error, finished.text, run.children) == (True, "done", [])


async def test_cancelling_a_wait_or_a_watch_leaves_the_run_alone(autojump_clock, runtime):
    run = await runtime.session(scripted("done", latency=10)).start("go")
    with trio.move_on_after(1):
        await run.wait()
    async with run.events() as events:
        await anext(events)
    assert (await run.wait()).output == "done"


async def test_a_cancel_goes_on_when_its_caller_gives_up_and_the_first_reason_stands(
    autojump_clock, runtime
):
    gate = Gate(cleanup=10)
    run = await runtime.session(gate.agent()).start("go", timeout=5)
    await gate.entered()
    with trio.move_on_after(1):
        await run.cancel()
    assert (await run.wait()).cancel_reason == "user"
    assert await run.cancel() == await run.wait()


async def test_a_queued_run_is_cancelled_at_once_and_never_enters_the_conversation(store):
    gate = Gate()
    async with open_runtime(store=store) as runtime:
        session = runtime.session(gate.agent())
        _, second, third = [await session.start(text) for text in "abc"]
        assert (await second.cancel()).termination == "user_abort"
        assert [type(event) async for event in second.events()] == [RunEnded]
        gate.open()
        await third.wait()
        assert [text for role, text in await transcript(session) if role == "user"] == ["a", "c"]


async def test_a_tool_that_returns_in_spite_of_the_cancel_keeps_its_result(autojump_clock, runtime):
    async def commit() -> str:
        with trio.CancelScope(shield=True):
            await trio.sleep(5)
        return "committed"

    session = runtime.session(scripted(Call("commit"), tools=[commit]))
    assert (await session.run("go", timeout=1)).termination == "user_abort"
    assert [m.text for m in await results(session)] == ["committed"]


async def test_a_tool_may_cancel_its_own_run(autojump_clock, runtime):
    async def give_up() -> None:
        await run.cancel()

    run = await runtime.session(scripted(Call("give_up"), tools=[give_up], latency=1)).start("go")
    assert (await run.wait()).termination == "user_abort"


async def test_cancel_does_not_queue_behind_ten_thousand_unread_deltas(autojump_clock, runtime):
    async def flood(request):
        for _ in range(10_000):
            yield "x"
            await trio.lowlevel.checkpoint()
        await trio.sleep_forever()

    session = runtime.session(Agent(FunctionModel(flood)))
    async with session.stream("go") as events:
        await wait_all_tasks_blocked()
        assert (await events.run.cancel()).text == "x" * 10_000
        deltas = [event.text async for event in events if isinstance(event, TextDelta)]
    assert deltas == ["x" * 10_000]


async def test_two_thousand_cancelled_sessions_leave_no_task(autojump_clock, runtime):
    gate, before = Gate(), live_tasks()
    agent = gate.agent()
    async with trio.open_nursery() as nursery:
        for _ in range(2000):
            nursery.start_soon(runtime.session(agent).run, "go")
        await gate.entered(2000)
        nursery.cancel_scope.cancel()
    assert gate.inside == 0
    assert live_tasks() == before
