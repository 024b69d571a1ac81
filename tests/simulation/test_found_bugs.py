"""Bugs that random agent trees found, each in its smallest form."""

import trio

from greenroom.simulation import crash_everywhere, simulate
from support.agents import Till, above, scripted


def test_two_watchers_can_wait_on_one_run():
    async def scenario(runtime):
        run = await runtime.session(scripted("one two", latency=1)).start("Go.")
        endings = []

        async def watch():
            endings.append([event.kind async for event in run.events()][-1])

        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            nursery.start_soon(watch)
        return endings

    assert simulate(scenario).result == ["run_ended"] * 2


def test_a_decision_that_lands_while_its_tree_is_loading_is_not_lost():
    async def scenario(runtime):
        till = Till()
        run = await runtime.session(above(till.agent(), copies=2)).start("Go.")
        await trio.sleep(1)
        for request in await runtime.approvals.pending():
            await runtime.approvals.approve(request.id)
        await run.wait()
        return till.paid

    crash = "crash@scenario#1:7=runtime"
    first_child = simulate(scenario).runs[1].session
    trace = simulate(scenario, faults=[crash, f"slow_store@load {first_child}/try_1=10"])
    assert (len(trace.faults), trace.result) == (2, [500, 500])


def test_a_caller_that_is_inside_a_dying_runtime_starts_nothing_there():
    async def call(runtime, steps_late):
        for _ in range(steps_late):
            await trio.lowlevel.checkpoint()
        await runtime.session(scripted("done")).run("Go.", timeout=5)

    async def scenario(runtime):
        async with trio.open_nursery() as nursery:
            for steps_late in range(4):
                nursery.start_soon(call, runtime, steps_late)

    assert crash_everywhere(scenario).runs > 20
