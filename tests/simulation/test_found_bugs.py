"""Bugs that random agent trees found, each in its smallest form."""

from functools import partial

import pytest
import trio

from greenroom.simulation import Call, Faults, crash_everywhere, explore, simulate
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


@pytest.mark.filterwarnings("ignore:.*did not strike")
def test_a_decision_that_lands_while_its_tree_is_loading_is_not_lost():
    async def scenario(runtime):
        till = Till()
        run = await runtime.session(above(till.agent(), copies=2)).start("Go.")
        await trio.sleep(1)
        for request in await runtime.approvals.pending():
            await runtime.approvals.approve(request.id)
        await run.wait()
        return till.paid

    slow_load = f"slow_store@load {simulate(scenario).runs[1].session}/try_1=10"
    crashes = [f"crash@scenario#1:{step}=runtime" for step in range(1, 12)]
    traces = [simulate(scenario, faults=[crash, slow_load]) for crash in crashes]
    assert all(trace.result == [500, 500] for trace in traces if len(trace.faults) == 2)
    assert any(len(trace.faults) == 2 for trace in traces)


def test_a_caller_that_is_inside_a_dying_runtime_starts_nothing_there():
    async def scenario(runtime):
        session = runtime.session(scripted("one", "two", "three"))
        # The later callers are woken when the first has loaded the session, and the crash can
        # come before they run.
        async with trio.open_nursery() as nursery:
            for _ in range(3):
                nursery.start_soon(partial(session.run, "Go.", timeout=5))

    assert crash_everywhere(scenario).runs > 20


def test_a_crash_loses_the_cancel_of_a_run_that_it_loses_too():
    async def scenario(runtime):
        return (await runtime.session(scripted("done")).run("Go.")).termination

    faults = [
        "cancel@scenario#1:3=run_1",
        "slow_store@acquire session_1/try_1=10",
        "crash@journal#1:1+slow_store=runtime",
        "slow_store@heartbeat/try_1=10",
    ]
    trace = simulate(scenario, faults=faults)
    assert (len(trace.faults), trace.result) == (4, "completed")


def test_a_signal_that_lands_while_its_tree_is_loading_is_seen():
    async def scenario(runtime):
        agent = scripted("one", "two", latency=30)
        session = runtime.session(agent)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(session.run, "Go.")
            await trio.sleep(1)
            await session.signal("Mind the step.")
        return agent.model.requests[-1].messages[-1].text

    slow_load = "slow_store@load session_1/try_1=10"
    assert "Mind the step." in simulate(scenario, faults=[slow_load]).result


def test_a_topic_keeps_its_agents_while_sessions_come_and_go():
    async def scenario(runtime):
        session = runtime.session(scripted("Heard.", "Heard."))
        await session.subscribe("news")
        async with trio.open_nursery() as nursery:
            for change in (session.unsubscribe, session.subscribe):
                nursery.start_soon(change, "news")
            nursery.start_soon(runtime.publish, "news", "One.")
        await runtime.publish("news", "Two.")

    assert explore(scenario, seeds=100, faults=Faults(slow_store=0.3)).runs == 100


@pytest.mark.parametrize("name", ["dump", "read_result"])
def test_a_crash_during_a_call_with_bad_arguments_is_no_change_of_agent(name):
    async def dump() -> str:
        return "x" * 60_000

    async def scenario(runtime):
        agent = scripted(Call("dump"), Call(name, nonsense=1), "done", tools=[dump])
        assert (await runtime.session(agent).run("Go.")).output == "done"

    assert crash_everywhere(scenario).runs > 10
