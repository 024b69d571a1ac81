"""Which code runs on which library."""

import asyncio
import contextvars

import pytest
import trio

from greenroom import Agent, Context, Hooks, tool
from greenroom.simulation import (
    Call,
    Faults,
    FunctionModel,
    SimulationError,
    ToolProfile,
    WhatIf,
    explore,
    simulate,
)
from greenroom.simulation._engine import stranding
from support.asyncio_tools import calling, result_of, using


def library():
    return "trio" if trio.lowlevel.in_trio_task() else "asyncio"


async def in_a_timeout():
    async with asyncio.timeout(5), asyncio.Lock():
        pass


async def in_a_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(asyncio.sleep(1))


async def by_its_task():
    asyncio.current_task().uncancel()


FIRST_USES = {
    "its task": by_its_task,
    "a bare yield": lambda: asyncio.sleep(0),
    "sleep": lambda: asyncio.sleep(1),
    "timeout": in_a_timeout,
    "task group": in_a_group,
    "gather": lambda: asyncio.gather(asyncio.sleep(1), asyncio.sleep(2)),
    "wait_for": lambda: asyncio.wait_for(asyncio.sleep(1), 2),
    "shield": lambda: asyncio.shield(asyncio.sleep(1)),
    "to_thread": lambda: asyncio.to_thread(int),
}


@pytest.mark.parametrize("use", FIRST_USES)
def test_any_use_of_asyncio_is_noticed_even_by_a_tool_that_catches_errors(use, caplog):
    async def work() -> str:
        try:
            await FIRST_USES[use]()
        except Exception as error:
            return repr(error)
        return library()

    assert simulate(using(work)).result == "asyncio"
    assert not caplog.records


def test_code_that_uses_neither_is_on_trio_unless_it_is_told_or_its_caller_is_not():
    async def where() -> str:
        return library()

    async def from_asyncio(runtime):
        await asyncio.sleep(1)
        return await using(where)(runtime)

    assert simulate(using(where)).result == "trio"
    assert simulate(using(where), runs_on="asyncio").result == "asyncio"
    assert simulate(from_asyncio).result == "asyncio"
    with pytest.raises(ValueError, match='give "trio" or "asyncio"'):
        simulate(using(where), runs_on="uvloop")


async def on_asyncio() -> str:
    await asyncio.sleep(1)
    return library()


async def on_trio() -> str:
    await trio.sleep(1)
    return library()


def both(first, second):
    async def scenario(runtime):
        return [await result_of(runtime, calling(each)) for each in (first, second)]

    return scenario


def test_marks_are_honoured_and_an_unmarked_mix_fails_as_it_would_in_production():
    assert simulate(both(tool(runs_on="trio")(on_trio), on_asyncio)).result == ["trio", "asyncio"]
    marked = tool(runs_on="asyncio")(on_asyncio)
    assert simulate(both(on_trio, marked)).result == ["trio", "asyncio"]
    with pytest.raises(SimulationError, match="on_trio is written for trio"):
        simulate(both(on_trio, on_asyncio))
    with pytest.raises(SimulationError, match="on_asyncio is written for asyncio"):
        simulate(using(on_asyncio), runs_on="trio")


def test_a_scenario_and_a_model_on_trio_can_drive_asyncio_tools():
    async def think(request):
        await trio.sleep(1)
        last = request.messages[-1]
        return last.text if last.role == "tool" else Call("on_asyncio")

    async def scenario(runtime):
        with trio.fail_after(10):
            agent = Agent(FunctionModel(think), tools=[on_asyncio])
            return (await runtime.session(agent).run("Go")).output

    trace = simulate(scenario)
    assert (trace.result, trace.seconds) == ("asyncio", 3)


def test_a_scenario_that_uses_both_libraries_is_told_so():
    async def scenario(runtime):
        await trio.sleep(1)
        await asyncio.sleep(1)

    with pytest.raises(SimulationError, match="uses both"):
        simulate(scenario)


def test_hooks_callbacks_and_models_run_on_asyncio_and_share_context_variables():
    user = contextvars.ContextVar("user")

    async def think(request):
        await asyncio.sleep(1)
        last = request.messages[-1]
        yield last.text if last.role == "tool" else Call("greet")

    async def before(context, call):
        await asyncio.sleep(10)
        user.set("ana")

    async def approve(request):
        await asyncio.sleep(100)
        return True

    async def deps(tenant, metadata):
        await asyncio.sleep(1000)
        return "Hello"

    @tool(approval="required")
    async def greet(context: Context[str]) -> str:
        context.progress("Halfway")
        return f"{context.deps}, {user.get()}"

    async def scenario(runtime):
        agent = Agent(FunctionModel(think), tools=[greet], hooks=Hooks(before_tool=before))
        return (await runtime.session(agent).run("Go")).output

    trace = simulate(scenario, approve=approve, deps=deps)
    assert trace.result == "Hello, ana"
    assert trace.seconds > 1111


def test_a_sync_wrapper_of_asyncio_code_is_noticed():
    def wrapper() -> str:
        return on_asyncio()

    assert simulate(using(wrapper)).result == "asyncio"


async def impatient(runtime):
    """An application in small: tasks, a timeout around a run, and a stream."""

    async def give_up():
        session = runtime.session(calling(on_asyncio))
        try:
            async with asyncio.timeout(0.5):
                await session.run("Go")
        except TimeoutError:
            return "timed out"

    async def watch():
        async with runtime.session(calling(on_asyncio)).stream("Go") as events:
            return [event async for event in events][-1].outcome.termination

    return await asyncio.gather(give_up(), asyncio.create_task(watch()))


def test_a_scenario_can_be_written_for_asyncio():
    trace = simulate(impatient)
    assert (trace.result, trace.seconds) == (["timed out", "completed"], 1)
    assert explore(impatient, seeds=25, faults=Faults.typical()).faults > 20


@pytest.mark.parametrize("polls", [False, True])
def test_an_asyncio_scenario_whose_request_is_taken_away_is_cut_short(polls, monkeypatch):
    monkeypatch.setattr(stranding, "_EMPTY_POLLS_THAT_MAKE_A_WAIT", 10)

    async def scenario(runtime):
        async def approver():
            while polls and not await runtime.approvals.pending():
                await asyncio.sleep(1)
            await runtime.approvals.approve((await runtime.approvals.next()).id)

        agent = calling(tool(approval="required")(on_asyncio))
        await asyncio.gather(runtime.session(agent).run("Go"), approver())

    assert explore(scenario, seeds=2, faults=Faults(malformed_call=1)).cut_short == 2
    assert explore(scenario, seeds=5, faults=Faults(crash=1)).cut_short == 0


def test_a_tool_can_run_an_agent_of_its_own():
    async def delegate() -> str:
        await asyncio.sleep(1)
        return (await calling(on_asyncio).run("Go")).output

    trace = simulate(using(delegate))
    assert (trace.result, trace.seconds) == ("done", 2)
    explore(using(delegate), seeds=10, faults=Faults(cancel=1, crash=1))


def test_seeds_from_a_generator_are_all_tried_though_the_search_begins_again():
    assert explore(using(on_asyncio), seeds=(seed for seed in (5, 6, 7))).runs == 3


def test_an_asyncio_program_can_simulate():
    async def main():
        result = simulate(using(on_asyncio)).result
        await asyncio.sleep(0)
        return result

    assert asyncio.run(main()) == "asyncio"


def test_a_study_runs_asyncio_hooks_models_and_results_on_virtual_time():
    async def think(request):
        await asyncio.sleep(1)
        return "done" if request.messages[-1].role == "tool" else Call("on_asyncio")

    async def before(context, call):
        await asyncio.sleep(10)

    async def result():
        await asyncio.sleep(100)

    agent = Agent(FunctionModel(think), tools=[on_asyncio], hooks=Hooks(before_tool=before))
    study = WhatIf(agent, "Go", rate=1, tools={"on_asyncio": ToolProfile(result=result)})
    [figures] = study.run(arrivals=10).configurations
    assert figures.time.p50 == pytest.approx(112)
