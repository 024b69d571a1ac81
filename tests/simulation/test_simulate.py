"""One seed: determinism, virtual time, and what a failure says."""

import os
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import trio
from hypothesis import given

from greenroom import Agent, Context, tool
from greenroom.simulation import (
    Call,
    Faults,
    ScriptedModel,
    SimulationFailure,
    always,
    explore,
    simulate,
    strategies,
)
from support import crowd


def using(function, **arguments):
    return Agent(ScriptedModel([Call(function.__name__, **arguments), "done"]), tools=[function])


def failure_of(scenario, **options):
    with pytest.raises(SimulationFailure) as caught:
        simulate(scenario, **options)
    return caught.value


async def five_racing_tasks(runtime):
    order = []

    async def race(name):
        for _ in range(3):
            await trio.sleep(0)
            order.append(name)

    async with trio.open_nursery() as nursery:
        for name in "abcde":
            nursery.start_soon(race, name)
    return "".join(order)


def test_the_same_seed_gives_the_same_trace_and_other_seeds_explore():
    first, again = simulate(five_racing_tasks, seed=1), simulate(five_racing_tasks, seed=1)
    assert (first.digest, first.result) == (again.digest, again.result)
    others = [simulate(five_racing_tasks, seed=seed) for seed in range(20)]
    assert len({trace.result for trace in others}) == len({trace.digest for trace in others}) == 20
    # The order also changes from one step to the next within a run.
    assert any(trace.result[:5] != trace.result[5:10] for trace in others)


def test_one_more_task_leaves_the_order_of_the_others_alone():
    async def with_a_bystander(runtime):
        async def bystander():
            for _ in range(9):
                await trio.sleep(0)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(bystander)
            return await five_racing_tasks(runtime)

    assert simulate(with_a_bystander, seed=3).result == simulate(five_racing_tasks, seed=3).result


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_digests_are_the_same_in_another_process(hash_seed):
    program = (
        "from support.crowd import scenario; from greenroom.simulation import *\n"
        "for s in range(15): print(simulate(scenario, seed=s, faults=Faults.typical()).digest)"
    )
    environment = os.environ | {"PYTHONHASHSEED": hash_seed}
    tests = Path(crowd.__file__).parents[1]
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, cwd=tests)
    here = [simulate(crowd.scenario, seed=s, faults=Faults.typical()).digest for s in range(15)]
    assert printed.decode().split() == here


def test_trios_private_switches_are_used_in_one_module_and_put_back():
    from trio._core import _run

    import greenroom.simulation

    before = _run._r, _run._ALLOW_DETERMINISTIC_SCHEDULING
    failure_of(lambda runtime: trio.sleep_forever())
    assert before == (_run._r, _run._ALLOW_DETERMINISTIC_SCHEDULING)
    sources = Path(greenroom.simulation.__file__).parent.rglob("*.py")
    assert [p.name for p in sources if "trio._core" in p.read_text()] == ["_trio_internals.py"]


def test_a_day_of_waiting_is_virtual_and_sync_tools_run_inline():
    def peek(context: Context) -> list:
        return [threading.current_thread().name, context.now(), context.random.random()]

    async def scenario(runtime):
        began = runtime.now()
        await trio.sleep(86_400)
        session = runtime.session(using(peek))
        await session.run("Look.")
        return runtime.now() - began, (await session.history())[2].text, runtime.random.random()

    trace = simulate(scenario, seed=5)
    assert trace.result[0] == trace.seconds == 86_400
    assert threading.current_thread().name in trace.result[1]
    assert trace.result != simulate(scenario, seed=6).result


def test_the_trace_tells_what_the_world_saw():
    async def add(a: int) -> int:
        return a + 1

    async def scenario(runtime):
        return (await runtime.session(using(add, a=1)).run("Count.")).output

    trace = simulate(scenario)
    assert trace.result == "done"
    assert [(event.kind, event.detail) for event in trace.events] == [
        ("run_submitted", "Count."),
        ("model_started", "Count."),
        ("model_ended", 'add({"a": 1})'),
        ("tool_started", '{"a": 1}'),
        ("tool_ended", "2"),
        ("model_started", "2"),
        ("model_ended", "done"),
        ("run_ended", "done"),
    ]


def test_the_testing_options_of_a_runtime_apply():
    @tool(approval="required")
    def refund(cents: int) -> str:
        raise AssertionError("the real tool ran")

    async def scenario(runtime):
        session = runtime.session(Agent("openai:gpt-5-mini", name="clerk", tools=[refund]))
        await session.run("Refund.")
        return (await session.history())[2].text

    trace = simulate(
        scenario,
        approve=lambda request: True,
        models={"clerk": ScriptedModel([Call("refund", cents=5), "done"])},
        tools={"refund": lambda cents: f"faked {cents}"},
    )
    assert trace.result == "faked 5"


def test_the_wall_clock_is_reported_with_the_first_event_that_differs():
    async def stamp() -> int:
        return time.perf_counter_ns()

    async def scenario(runtime):
        await runtime.session(using(stamp)).run("When?")

    for search in (simulate, explore):
        with pytest.raises(SimulationFailure, match="not deterministic") as caught:
            search(scenario)
        assert "Event 4 differs" in caught.value.message
        assert caught.value.message.count("tool_ended 'stamp'") == 2


def test_a_result_that_differs_is_reported():
    async def scenario(runtime):
        return os.urandom(8).hex()

    assert "The results differ" in failure_of(scenario).message


def test_a_real_thread_is_reported_with_its_line():
    release = threading.Event()

    async def scenario(runtime):
        try:
            await trio.to_thread.run_sync(release.wait, abandon_on_cancel=True)
        finally:
            release.set()

    message = failure_of(scenario).message
    assert "not deterministic" in message and "trio.to_thread.run_sync(release.wait" in message


def test_real_io_is_reported_with_its_line():
    async def scenario(runtime):
        one, other = socket.socketpair()
        with one, other, trio.move_on_after(5):
            await trio.lowlevel.wait_readable(one)

    message = failure_of(scenario).message
    assert "not deterministic" in message and "wait_readable(one)" in message


def test_a_deadlock_says_who_waits_for_whom():
    async def scenario(runtime):
        locks = {"a": trio.Lock(), "b": trio.Lock()}

        async def both(first: str, second: str) -> None:
            async with locks[first]:
                await trio.sleep(1)
                await locks[second].acquire()

        calls = [Call("both", first="a", second="b"), Call("both", first="b", second="a")]
        await runtime.session(Agent(ScriptedModel([calls]), tools=[both])).run("Go.")

    failure = failure_of(scenario)
    assert failure.guarantee == "G8"
    assert "tool both#1 (waits for a lock held by tool both#2)" in failure.message
    assert "tool both#2 (waits for a lock held by tool both#1)" in failure.message
    assert "scenario#1 (waits for run_1)" in failure.message
    assert "run_1 (agent) waits for tool both, tool both" in failure.message


def test_a_request_that_nobody_answers_is_named():
    async def refund() -> None: ...

    async def scenario(runtime):
        gated = tool(refund, approval="required")
        await runtime.session(Agent(ScriptedModel([Call("refund")]), tools=[gated])).run("Go.")

    assert "waits for a person to approve refund" in failure_of(scenario).message


def test_a_scenario_that_never_rests_is_stopped():
    async def scenario(runtime):
        while True:
            await trio.sleep(1)

    assert "after 500 steps" in failure_of(scenario, max_steps=500).message


def test_a_task_left_behind_is_caught():
    async def leak() -> None:
        trio.lowlevel.spawn_system_task(trio.sleep_forever, name="leaked")

    async def scenario(runtime):
        await runtime.session(using(leak)).run("Go.")

    failure = failure_of(scenario)
    assert failure.guarantee == "G1" and "leaked#1" in failure.message


def test_an_invariant_is_checked_after_every_step():
    async def scenario(runtime):
        balance = [100]
        always(lambda: balance[0] == 100)
        balance[0] -= 10
        await trio.sleep(1)
        balance[0] += 10

    assert "always(lambda: balance[0] == 100)" in failure_of(scenario).message


def test_an_invariant_can_judge_the_trace():
    def short(trace):
        assert trace.seconds < 5, "too slow"

    assert simulate(lambda runtime: trio.sleep(1), invariants=[short]).seconds == 1
    assert "too slow" in failure_of(lambda runtime: trio.sleep(9), invariants=[short]).message


def test_the_scenarios_exception_is_the_cause_and_its_text_stays_text():
    async def scenario(runtime):
        raise KeyError("a") from None

    async def noisy(runtime):
        raise ValueError("\x1b[2J")

    assert isinstance(failure_of(scenario).__cause__, KeyError)
    assert "\\u001b[2J" in failure_of(noisy).message


def test_ctrl_c_is_not_a_failure():
    async def scenario(runtime):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate(scenario)


async def test_it_can_be_called_from_an_async_test():
    assert len(simulate(five_racing_tasks).result) == 15


@pytest.mark.parametrize(
    ("options", "error", "says"),
    [
        ({"seed": -1}, ValueError, "not a seed"),
        ({"seed": "7"}, ValueError, "not a seed"),
        ({"faults": "cancel"}, TypeError, "Faults.typical()"),
        ({"faults": ["cancel"]}, ValueError, "replay line"),
        ({"store": "sqlite:///a.db"}, TypeError, "no option 'store'"),
        ({"approve": True}, TypeError, "takes a function"),
    ],
)
def test_bad_options_are_refused(options, error, says):
    with pytest.raises(error) as caught:
        simulate(five_racing_tasks, **options)
    assert says in str(caught.value)


def test_a_scenario_must_be_an_async_function():
    with pytest.raises(TypeError, match="without calling it"):
        simulate(five_racing_tasks(None))
    assert "is an async function" in failure_of(lambda runtime: None).message


@given(strategies.agent_trees(depth=1), strategies.faults(), strategies.seeds())
def test_drawn_trees_and_faults_keep_the_guarantees(agent, faults, seed):
    async def scenario(runtime):
        return (await runtime.session(agent).run("Go.")).termination

    trace = simulate(scenario, seed=seed, faults=faults, approve=lambda request: True)
    ending = [e.status for e in trace.events if e.kind == "run_ended" and e.run_id == "run_1"]
    assert ending == [trace.result]
