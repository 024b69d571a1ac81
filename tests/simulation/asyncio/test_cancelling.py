"""Cancels and crashes, under asyncio's rules."""

import asyncio
import re

import pytest
import trio

from greenroom import tool
from greenroom.simulation import (
    Faults,
    SimulationFailure,
    cancel_everywhere,
    crash_everywhere,
    deadline_everywhere,
    explore,
    simulate,
)
from support.asyncio_tools import banking, calling, using


async def careless(bank):
    bank["A"] -= 10
    await asyncio.sleep(0)
    bank["B"] += 10


def test_the_story_follows_a_cancel_into_a_task_group():
    async def leg(bank):
        bank["A"] -= 10
        await asyncio.sleep(1)
        bank["B"] += 10

    async def transfer(bank):
        async with asyncio.TaskGroup() as group:
            group.create_task(leg(bank))

    with pytest.raises(SimulationFailure, match=r"A cancel then reached leg#1 at .*sleep\(1\)"):
        cancel_everywhere(banking(transfer))


def test_the_story_shows_a_rollback_that_was_cut_off_for_being_slow():
    with pytest.raises(SimulationFailure) as caught:
        cancel_everywhere(rolling_back(lambda seconds: asyncio.sleep(60 * seconds)))
    assert caught.value.message.count("At 10 s, another cancel reached tool move on asyncio#1") == 1


def rolling_back(sleep):
    async def transfer(bank):
        bank["A"] -= 10
        try:
            await sleep(1)
        except BaseException:
            await sleep(1)
            bank["A"] += 10
            raise
        bank["B"] += 10

    return banking(transfer)


@pytest.mark.parametrize("sweep", [cancel_everywhere, deadline_everywhere, crash_everywhere])
def test_lost_money_is_found_explained_and_replayed(sweep):
    with pytest.raises(SimulationFailure) as caught:
        sweep(banking(careless))
    failure, line = caught.value, careless.__code__.co_firstlineno + 2
    assert re.search(f"tool move on asyncio#1 at .*test_cancelling.py:{line}", failure.message)
    assert failure.message.endswith("runs_on='asyncio')")
    with pytest.raises(SimulationFailure) as again:
        simulate(banking(careless), faults=failure.faults, runs_on="asyncio")
    assert again.value.message == failure.message


def test_an_awaited_rollback_is_right_on_asyncio_and_wrong_on_trio():
    assert cancel_everywhere(rolling_back(asyncio.sleep)).runs > 20
    with pytest.raises(SimulationFailure, match="AssertionError"):
        cancel_everywhere(rolling_back(trio.sleep))


def test_a_second_cancel_of_the_run_does_not_interrupt_the_rollback():
    async def scenario(runtime):
        log = []

        async def slow() -> None:
            try:
                await asyncio.sleep(10)
            finally:
                await asyncio.sleep(2)
                log.append(asyncio.current_task().cancelling())

        run = await runtime.session(calling(slow)).start("Go", timeout=1)
        await asyncio.sleep(2)
        await run.cancel()
        return log

    trace = simulate(scenario)
    assert (trace.result, trace.seconds) == ([1], 3)


def test_a_crash_runs_no_rollback_and_no_timer():
    seen = set()

    async def scenario(runtime):
        log = []

        async def slow() -> None:
            asyncio.get_running_loop().call_later(5, log.append, "timer")
            async with asyncio.TaskGroup() as group:
                group.create_task(child())

        async def child():
            log.append("began")
            try:
                await asyncio.sleep(10)
            finally:
                log.append("finally")

        await runtime.session(calling(slow)).run("Go")
        await asyncio.sleep(60)
        seen.add(tuple(log))

    crash_everywhere(scenario)
    assert seen == {(), ("began",), ("began", "timer"), ("began", "timer", "finally")}


def test_a_cancel_reaches_every_await_and_arrives_once():
    reached = set()

    async def scenario(runtime):
        async def stop(name, awaitable):
            try:
                await awaitable
            except asyncio.CancelledError:
                await asyncio.sleep(0)
                await asyncio.sleep(1)
                reached.add(name)
                raise

        async def child(name):
            await stop(f"{name} 1", asyncio.sleep(0))
            await stop(f"{name} 2", asyncio.sleep(0))

        async def busy() -> None:
            await stop("first", asyncio.sleep(0))
            await stop("second", asyncio.sleep(0))
            await stop("timer", asyncio.sleep(1))
            await stop("thread", asyncio.to_thread(int))
            await asyncio.gather(child("left"), child("right"), return_exceptions=True)

        await runtime.session(calling(busy)).run("Go")

    cancel_everywhere(scenario)
    assert reached == {
        "first",
        "second",
        "timer",
        "thread",
        "left 1",
        "left 2",
        "right 1",
        "right 2",
    }


def test_asyncio_that_only_a_clean_up_uses_starts_the_sweep_again():
    async def scenario(runtime):
        undone = []

        async def ask() -> None:
            try:
                await runtime.session(calling(int_tool)).run("Go")
            except BaseException:
                await asyncio.sleep(1)
                undone.append(True)
                raise

        def int_tool() -> int:
            return 1

        await runtime.session(calling(ask)).run("Go")
        assert not undone, "it was undone"

    with pytest.raises(SimulationFailure, match=r"(?s)it was undone.*runs_on='asyncio'"):
        cancel_everywhere(scenario)


def test_a_tool_that_ignores_its_cancel_is_cancelled_again_as_in_production():
    @tool(timeout=1)
    async def deaf() -> None:
        try:
            await asyncio.sleep(100)
        except asyncio.CancelledError:
            await asyncio.sleep(100)

    trace = simulate(using(deaf))
    assert "timed out" in trace.result
    assert trace.seconds == pytest.approx(11)


def test_a_tool_that_never_stops_is_reported_and_cleared_away():
    @tool(timeout=1)
    async def immortal() -> None:
        while True:
            try:  # noqa: SIM105
                await asyncio.sleep(100)
            except asyncio.CancelledError:
                pass

    with pytest.raises(SimulationFailure, match=r"(?s)not come to rest.*asyncio.sleep\(100\)"):
        simulate(using(immortal), max_steps=200)


async def shielded(bank):
    async def both():
        bank["A"] -= 10
        await asyncio.sleep(1)
        bank["B"] += 10

    await asyncio.shield(both())


def test_shielded_work_goes_on_after_its_run_and_the_story_says_so():
    with pytest.raises(SimulationFailure, match=r"A tool has left both#1 at .*asyncio.sleep\(1\)"):
        cancel_everywhere(banking(shielded))

    async def patient(runtime):
        bank = {"A": 100, "B": 0}

        async def move() -> None:
            await shielded(bank)

        await runtime.session(calling(move)).run("Go")
        return bank

    cancel_everywhere(patient, invariants=[lambda trace: sum(trace.result.values()) == 100])


def test_a_task_that_a_tool_leaves_for_good_breaks_g1_unlike_one_of_the_scenario():
    async def idle():
        await asyncio.Event().wait()

    async def leak() -> None:
        asyncio.create_task(idle())  # noqa: RUF006

    with pytest.raises(SimulationFailure, match=r"idle#1 at .*Event\(\).wait") as caught:
        simulate(using(leak))
    assert caught.value.guarantee == "G1"

    async def scenario(runtime):
        return asyncio.create_task(idle()).done()

    assert simulate(scenario).result is False


def test_a_deadlock_says_where_each_task_stands():
    async def embrace() -> None:
        async def take(first, second):
            async with first:
                await asyncio.sleep(1)
                async with second:
                    pass

        left, right = asyncio.Lock(), asyncio.Lock()
        await asyncio.gather(take(left, right), take(right, left))

    with pytest.raises(SimulationFailure, match="Deadlock") as caught:
        simulate(using(embrace))
    assert len(re.findall(r"take#\d \(waits for a lock\) .*with second", caught.value.message)) == 2


def test_every_guarantee_holds_under_every_fault():
    report = explore(rolling_back(asyncio.sleep), seeds=30, faults=Faults.typical(crash=0))
    assert report.faults > 10
