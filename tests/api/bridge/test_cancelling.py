"""Cancellation crosses in both directions, and whoever cancels waits for the end."""

import asyncio
import itertools
import logging

import anyio
import pytest
import trio

from greenroom import Agent, RuntimeClosed, Termination, open_runtime, tool
from greenroom.effects._bridge import to_asyncio
from greenroom.simulation import Call, FunctionModel
from support.agents import above, add, assert_paired, scripted
from support.loops import Teller, on_asyncio, run_cleanly, turns


def paying(teller):
    return scripted(Call("pay"), "paid", tools=[teller.pay])


async def last_result(session):
    return [message for message in await session.history() if message.role == "tool"][-1]


@on_asyncio
async def test_cancel_returns_only_when_the_asyncio_task_of_a_child_has_ended():
    teller = Teller(patient=True)
    async with open_runtime() as runtime:
        run = await runtime.session(above(paying(teller))).start("go")
        await teller.started.wait()
        cancelling = asyncio.create_task(run.cancel())
        await teller.rolling_back.wait()
        await turns(50)
        assert not cancelling.done()
        teller.may_roll_back.set()
        assert (await cancelling).termination is Termination.USER_ABORT
        assert teller.rolled_back
        assert teller.task.done()


@on_asyncio
async def test_cancelling_the_caller_over_and_over_does_not_cut_the_rollback_short():
    teller = Teller(patient=True)
    caller = asyncio.create_task(paying(teller).run("go"))
    await teller.started.wait()
    caller.cancel()
    await teller.rolling_back.wait()
    for _ in range(50):
        caller.cancel()
        await turns(1)
    assert not caller.done()
    teller.may_roll_back.set()
    with pytest.raises(asyncio.CancelledError):
        await caller
    assert teller.rolled_back


@on_asyncio
async def test_asyncio_timeout_cancels_the_run_and_the_conversation_goes_on():
    teller = Teller()

    async def expire(timeout):
        await teller.started.wait()
        timeout.reschedule(0)

    async with open_runtime() as runtime, asyncio.TaskGroup() as group:
        session = runtime.session(paying(teller))
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(None) as timeout:
                group.create_task(expire(timeout))
                await session.run("go")
        assert teller.rolled_back
        assert asyncio.current_task().cancelling() == 0
        assert (await session.run("again")).output == "paid"
        assert_paired(await session.history())


@on_asyncio
async def test_a_failure_in_a_task_group_cancels_the_runs_beside_it():
    tellers = [Teller() for _ in range(3)]
    with pytest.raises(ExceptionGroup) as caught:
        async with asyncio.TaskGroup() as group:
            for teller in tellers:
                group.create_task(paying(teller).run("go"))
            for teller in tellers:
                await teller.started.wait()
            raise KeyError
    assert [type(error) for error in caught.value.exceptions] == [KeyError]
    assert all(teller.rolled_back for teller in tellers)


@on_asyncio
async def test_an_anyio_scope_waits_for_the_rollback_without_cancelling_at_every_turn():
    teller, callers = Teller(patient=True), []

    async def watch(session):
        callers.append(asyncio.current_task())
        async with session.stream("go") as events:
            async for _ in events:
                pass

    async with open_runtime() as runtime:
        async with anyio.create_task_group() as group:
            group.start_soon(watch, runtime.session(paying(teller)))
            await teller.started.wait()
            group.cancel_scope.cancel()
            with anyio.CancelScope(shield=True):
                await teller.rolling_back.wait()
                cancels = callers[0].cancelling()
                await turns(50)
                assert callers[0].cancelling() == cancels
                teller.may_roll_back.set()
        assert teller.rolled_back
        assert runtime.statistics().runs == 0


@on_asyncio
async def test_the_timeout_of_a_tool_reaches_its_task():
    teller = Teller()
    async with open_runtime() as runtime:
        agent = scripted(Call("pay"), "late", tools=[tool(teller.pay, timeout=0.001)])
        session = runtime.session(agent)
        assert (await session.run("go")).output == "late"
        assert "timed out" in (await last_result(session)).text
        assert teller.rolled_back


@on_asyncio
async def test_a_tool_that_answers_its_cancel_with_a_value_keeps_that_result():
    started = asyncio.Event()

    async def pay() -> str:
        started.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            return "half was paid"

    async with open_runtime() as runtime:
        session = runtime.session(scripted(Call("pay"), "paid", tools=[pay]))
        run = await session.start("go")
        await started.wait()
        assert (await run.cancel()).termination is Termination.USER_ABORT
        assert (await last_result(session)).text == "half was paid"


@on_asyncio
async def test_a_tool_that_goes_on_after_its_cancel_is_cancelled_until_it_ends(monkeypatch, caplog):
    monkeypatch.setattr(to_asyncio, "CLEANUP_SECONDS", 0)
    started, cancels = asyncio.Event(), []

    async def stubborn() -> str:
        started.set()
        for attempt in range(3):
            try:
                await asyncio.Event().wait()
            except asyncio.CancelledError:
                cancels.append(attempt)
        return "gave up"

    async with open_runtime() as runtime:
        run = await runtime.session(scripted(Call("stubborn"), tools=[stubborn])).start("go")
        await started.wait()
        await run.cancel()
    assert cancels == [0, 1, 2]
    (record,) = [each for each in caplog.records if each.levelno >= logging.ERROR]
    assert "stubborn still runs" in record.getMessage()


@on_asyncio
async def test_a_tool_that_someone_else_cancels_is_in_doubt_and_its_run_goes_on():
    teller = Teller()
    async with open_runtime() as runtime:
        session = runtime.session(paying(teller))
        run = await session.start("go")
        await teller.started.wait()
        teller.task.cancel()
        assert (await run.wait()).output == "paid"
        assert "pay was cut short" in (await last_result(session)).text
        assert [doubt.tool for doubt in await runtime.doubts.pending()] == ["pay"]


@on_asyncio
async def test_closing_a_runtime_ends_its_tools_and_sends_its_waiters_away():
    teller = Teller()
    async with open_runtime() as runtime:
        run = await runtime.session(paying(teller)).start("go")
        waiter = asyncio.create_task(runtime.approvals.next())
        await teller.started.wait()
    assert teller.rolled_back
    with pytest.raises(RuntimeClosed):
        await waiter
    assert (await run.wait()).termination is Termination.USER_ABORT
    with pytest.raises(RuntimeClosed):
        await runtime.get_run(run.id)


@on_asyncio
async def test_with_a_store_closing_lets_a_tool_finish_and_the_run_resumes(tmp_path):
    started, closing, payments = asyncio.Event(), asyncio.Event(), []

    async def pay() -> None:
        started.set()
        await closing.wait()
        await turns(50)
        payments.append("paid")

    agent, store = scripted(Call("pay"), "done", tools=[pay]), f"sqlite:///{tmp_path}/a.db"
    async with open_runtime(store=store) as runtime:
        await runtime.session(agent).start("go")
        await started.wait()
        closing.set()
    async with open_runtime(store=store, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).output == "done"
        assert await runtime.doubts.pending() == []
    assert payments == ["paid"]


@on_asyncio
async def test_a_runtime_that_fails_raises_its_failure_at_the_end_of_the_block():
    @tool(runs_on="trio")
    async def interrupt() -> None:
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        async with open_runtime() as runtime:
            await runtime.session(scripted(Call("interrupt"), tools=[interrupt])).run("go")
    assert isinstance(caught.value.__context__, RuntimeClosed)


async def cancelled_after(count, call):
    """Whether a cancel after so many turns of the loop came in time, or else the result."""
    task = asyncio.ensure_future(call)
    await turns(count)
    task.cancel()
    await asyncio.wait([task])
    return task.cancelled(), None if task.cancelled() else task.result()


@on_asyncio
async def test_a_cancel_at_any_turn_of_the_loop_leaves_no_run():
    async def never(request):
        await asyncio.Event().wait()

    async with open_runtime() as runtime:
        for count in itertools.count(1):
            start = runtime.session(Agent(FunctionModel(never))).start("go")
            was_cancelled, run = await cancelled_after(count, start)
            if not was_cancelled:
                break
            assert runtime.statistics().runs == 0
        await run.cancel()


def test_a_cancel_at_any_turn_of_the_loop_leaves_no_runtime():
    run_cleanly(cancel_a_whole_runtime_at_each_turn)


async def cancel_a_whole_runtime_at_each_turn():
    agent = scripted(Call("add", a=1, b=2), "3", tools=[add])
    await agent.run("go")  # So that the turns do not go on imports.
    for count in itertools.count(1):
        was_cancelled, outcome = await cancelled_after(count, agent.run("go"))
        assert len(asyncio.all_tasks()) == 1
        assert not trio.lowlevel.in_trio_run()
        if not was_cancelled:
            break
    assert outcome.output == "3"


async def read_impatiently(read):
    """As a heartbeat does: give up on each read a little later, until one is in time."""
    # An idle trio is woken by a thread, which on a busy machine can take any number of turns.
    for count in (*range(1, 256), *(2**power for power in range(8, 20))):
        was_cancelled, value = await cancelled_after(count, read())
        if not was_cancelled:
            return value
    pytest.fail("What a cancelled read took is lost")


async def read_all_impatiently(items):
    found = []

    async def read():
        return await anext(items, None)

    while (item := await read_impatiently(read)) is not None:
        found.append(item)
    return found


@on_asyncio
async def test_a_read_that_is_cancelled_loses_nothing():
    gated = scripted(Call("add", a=1, b=2), "3", tools=[tool(add, approval="required")])
    async with open_runtime() as runtime:
        run = await runtime.session(gated, id="s").start("go")
        await anext(runtime.events())
        request = await read_impatiently(runtime.approvals.next)
        await runtime.approvals.approve(request.id)
        await run.wait()
        assert await read_all_impatiently(run.events()) == [each async for each in run.events()]
        assert [each.id for each in await read_all_impatiently(runtime.sessions())] == ["s"]
        async with runtime.map(scripted("ok"), list("abc")) as batch:
            assert sorted(each.item for each in await read_all_impatiently(batch)) == list("abc")
