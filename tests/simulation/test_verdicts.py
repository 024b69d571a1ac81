"""A correct scenario passes, a faulty one fails, and the story names the true cause."""

import gc
import random
import threading
from typing import Annotated

import pytest
import trio
from pydantic import AfterValidator, BaseModel

from greenroom import tool
from greenroom.simulation import (
    Call,
    Faults,
    SimulationError,
    SimulationFailure,
    always,
    cancel_everywhere,
    crash_everywhere,
    explore,
    simulate,
)
from support.agents import Till, nap, scripted


def calling(function, times=1, **arguments):
    """A scenario whose agent calls `function`, and which returns the results."""

    async def scenario(runtime):
        calls = [Call(function.__name__, **arguments)] * times
        session = runtime.session(scripted(*calls, "done", tools=[function]))
        await session.run("Go.")
        return [message.text for message in await session.history() if message.role == "tool"]

    return scenario


async def approve_all(runtime):
    while True:
        await runtime.approvals.approve((await runtime.approvals.next()).id)


def test_a_failure_inside_pytest_is_placed_at_the_users_line():
    async def scenario(runtime):
        with pytest.raises(KeyError):
            pass

    with pytest.raises(SimulationFailure, match=r"at \S*test_verdicts.py:\d+: with pytest.raises"):
        simulate(scenario)


def test_a_report_counts_in_the_singular():
    async def scenario(runtime):
        pass

    assert str(explore(scenario, seeds=1)) == "1 seed tried with 0 faults: 0 failed"


def test_an_idle_approver_does_not_excuse_a_deadlock():
    async def scenario(runtime):
        slots = trio.Semaphore(1)

        async def leaky() -> None:
            await slots.acquire()
            await trio.sleep(1)
            slots.release()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(approve_all, runtime)
            await calling(leaky)(runtime)
            await slots.acquire()
            nursery.cancel_scope.cancel()

    with pytest.raises(SimulationFailure, match="Deadlock"):
        cancel_everywhere(scenario)


def test_a_fault_does_not_excuse_what_fails_without_it():
    async def scenario(runtime):
        await runtime.session(Till().agent()).start("Go.")
        request = await runtime.approvals.next()
        await runtime.approvals.approve(request.id)
        await runtime.approvals.approve(request.id)

    with pytest.raises(SimulationFailure, match=r"(?s)fails with no fault.*ApprovalClosed"):
        explore(scenario, seeds=5, faults=Faults(model_latency=1))


def test_a_lost_request_cuts_a_scenario_short_while_another_run_waits_for_a_person():
    async def scenario(runtime):
        async with trio.open_nursery() as nursery:
            for _ in range(2):
                await runtime.session(Till().agent()).start("Go.")
                nursery.start_soon(runtime.approvals.next)

    assert cancel_everywhere(scenario).cut_short > 0


def test_polling_for_a_lost_request_is_cut_short():
    async def scenario(runtime):
        await runtime.session(Till().agent()).start("Go.")
        while not await runtime.approvals.pending():
            await trio.sleep(1)

    lost = "model_error@session_1/prompt_1/try_1=bad_request"
    assert simulate(scenario, faults=[lost], max_steps=20_000).cut_short


def test_a_long_delay_ends_early_beside_a_heartbeat():
    async def heartbeat():
        while True:
            await trio.sleep(1)

    async def scenario(runtime):
        till = Till()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(heartbeat)
            await runtime.session(till.agent()).run("Go.")
            nursery.cancel_scope.cancel()
        return till.paid

    trace = simulate(
        scenario, faults=Faults(missing_approval=1), approve=lambda _: True, max_steps=20_000
    )
    assert (trace.result, trace.seconds) == ([500], 1001)


def test_a_fault_between_two_delays_in_a_row_replays_where_it_struck():
    for seed in range(30):
        trace = simulate(calling(nap, seconds=1), seed=seed, faults=Faults(slow_store=1, cancel=1))
        assert len(set(trace.faults)) == len(trace.faults)


def test_delays_are_fine_enough_to_end_inside_a_narrow_window():
    async def scenario(runtime):
        balance = 0

        async def slow_deposit() -> None:
            nonlocal balance
            seen = balance
            await trio.sleep(0.3)
            balance = seen + 1

        async def late_deposit() -> None:
            nonlocal balance
            await trio.sleep(0.85)
            balance += 1

        calls = [Call("slow_deposit"), Call("late_deposit")]
        await runtime.session(scripted(calls, "done", tools=[slow_deposit, late_deposit])).run("")
        assert balance == 2

    with pytest.raises(SimulationFailure, match=r"took 0\.\d+ s longer"):
        explore(scenario, seeds=500, faults=Faults(tool_delay=0.5))


def test_a_task_made_of_a_callable_object_is_swept_and_frozen_like_any_other():
    async def scenario(runtime):
        held = []

        class Hold:
            async def __call__(self):
                held.append("seat")
                await trio.sleep(1)
                held.clear()

        async def book() -> None:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(Hold())

        await calling(book)(runtime)
        await trio.sleep(5)
        assert not held

    with pytest.raises(SimulationFailure, match="crash@Hold#1"):
        crash_everywhere(scenario)


def test_a_validator_may_change_an_approved_argument():
    @tool(approval="required")
    async def invite(name: Annotated[str, AfterValidator(str.lower)]) -> str:
        return name

    async def scenario(runtime):
        agent = scripted(Call("invite", name="ADA"), "done", tools=[invite])
        return (await runtime.session(agent).run("Go.")).usage.tool_calls

    assert simulate(scenario, approve=lambda _: True).result == 1


def test_a_tool_may_run_an_agent_in_a_runtime_of_its_own():
    async def consult() -> str:
        return (await scripted("advice").run("Help.")).output

    assert simulate(calling(consult)).result == ["advice"]


@pytest.mark.parametrize(
    "call",
    [
        lambda: trio.from_thread.run(trio.sleep, 0),
        trio.from_thread.check_cancelled,
        lambda: trio.run(trio.sleep, 0),
        lambda: scripted("advice").run_sync("Help."),
    ],
)
def test_a_sync_tool_that_needs_its_thread_is_refused_and_not_passed_untested(call):
    def work() -> None:
        call()

    with pytest.raises(SimulationError, match="runs inline"):
        simulate(calling(work))


def test_a_thread_under_a_limiter_of_its_own_is_no_deadlock():
    async def work() -> None:
        released, limiter = threading.Event(), trio.CapacityLimiter(1)
        try:
            await trio.to_thread.run_sync(released.wait, limiter=limiter, abandon_on_cancel=True)
        finally:
            released.set()

    with pytest.raises(SimulationFailure, match="not deterministic"):
        simulate(calling(work))


def test_a_lock_that_a_crash_left_held_comes_with_a_way_out():
    async def scenario(runtime):
        lock = trio.Lock()

        async def work() -> None:
            async with lock:
                await trio.sleep(1)

        await calling(work, times=2)(runtime)

    with pytest.raises(SimulationFailure, match=r"Faults\.typical\(crash=0\)"):
        crash_everywhere(scenario)
    assert explore(scenario, seeds=50, faults=Faults.typical(crash=0)).faults > 50


def test_a_deadlock_behind_a_shield_leaves_nothing_for_the_garbage_collector():
    unwound = []

    async def work() -> None:
        try:
            with trio.CancelScope(shield=True):
                await trio.Event().wait()
        except BaseException as error:
            unwound.append(type(error))
            raise

    with pytest.raises(SimulationFailure, match="Deadlock"):
        simulate(calling(work))
    gc.collect()
    assert set(unwound) == {trio.Cancelled}


def test_an_async_invariant_is_refused_since_it_would_never_run():
    async def never(*trace):
        return False

    async def scenario(runtime):
        always(never)
        await trio.sleep(1)

    with pytest.raises(TypeError, match="cannot await"):
        simulate(scenario)
    with pytest.raises(TypeError, match="cannot await"):
        simulate(calling(nap, seconds=1), invariants=[never])


def test_the_digest_sees_inside_a_pydantic_result():
    class Roll(BaseModel):
        value: float

    async def scenario(runtime):
        return Roll(value=random.random())

    with pytest.raises(SimulationFailure, match="The results differ"):
        simulate(scenario)


def test_a_replay_line_that_no_longer_strikes_is_pointed_out():
    with pytest.warns(UserWarning, match="did not strike"):
        simulate(calling(nap, seconds=1), faults=["cancel@gone#1:1=run_1"])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"invariants": print}, "must be a list"),
        ({"agents": scripted()}, "must be a list"),
        ({"max_steps": "5"}, "whole number"),
        ({"max_steps": 0}, "whole number"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        simulate(calling(nap, seconds=1), **options)


def test_a_deadlock_on_an_empty_budget_names_it():
    async def scenario(runtime):
        await runtime.budget("pool").set(tokens=0)
        await runtime.session(scripted("Done.")).run("Go.", budget="pool")

    with pytest.raises(SimulationFailure, match="waits for the budget 'pool'"):
        simulate(scenario)
