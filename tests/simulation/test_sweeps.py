"""Striking after every scheduler step."""

import pytest
import trio

from greenroom import Agent, tool
from greenroom.simulation import (
    Call,
    ScriptedModel,
    SimulationFailure,
    cancel_everywhere,
    cancel_twice_everywhere,
    crash_everywhere,
    deadline_everywhere,
)

SWEEPS = [cancel_everywhere, deadline_everywhere, cancel_twice_everywhere, crash_everywhere]


def banking(transfer):
    async def scenario(runtime):
        bank = {"A": 100, "B": 0}

        async def move() -> None:
            await transfer(bank)

        agent = Agent(ScriptedModel([Call("move"), "done"]), name="teller", tools=[move])
        await runtime.session(agent).run("Move 10 from A to B")
        assert sum(bank.values()) == 100

    return scenario


async def careless(bank):
    bank["A"] -= 10
    await trio.lowlevel.checkpoint()
    bank["B"] += 10


async def rolling_back(bank):
    bank["A"] -= 10
    try:
        await trio.sleep(1)
    except trio.Cancelled:
        bank["A"] += 10
        raise
    bank["B"] += 10


@pytest.mark.parametrize("sweep", SWEEPS)
def test_money_lost_at_a_single_checkpoint_is_found_and_explained(sweep):
    with pytest.raises(SimulationFailure) as caught:
        sweep(banking(careless))
    line = careless.__code__.co_firstlineno + 2
    assert f"test_sweeps.py:{line}: await trio.lowlevel.checkpoint()" in caught.value.message
    assert len(caught.value.faults) == 1


@pytest.mark.parametrize("sweep", SWEEPS[:3])
def test_a_rollback_survives_every_cancel(sweep):
    assert sweep(banking(rolling_back)).runs > 20


def test_a_rollback_does_not_survive_a_crash():
    report = crash_everywhere(banking(rolling_back), check=False)
    assert 0 < len(report.failures) < report.runs
    assert str(report).startswith(f"{report.runs} points tried")


def test_each_await_of_a_tool_is_a_point():
    reached = set()

    async def five_awaits(bank):
        for number in range(5):
            try:
                await trio.sleep(0)
            except trio.Cancelled:
                reached.add(number)
                raise

    cancel_everywhere(banking(five_awaits))
    assert reached == set(range(5))


async def approving_at_depth(runtime):
    refunds = []

    @tool(approval="required")
    def refund() -> None:
        refunds.append(1)

    clerk = Agent(ScriptedModel([Call("refund"), "made"]), name="clerk", tools=[refund])
    desk = Agent(ScriptedModel([Call("clerk", task="Refund."), "done"]), tools=[clerk.as_tool()])
    run = await runtime.session(desk).start("Refund me.")
    await runtime.approvals.approve((await runtime.approvals.next()).id)
    outcome = await run.wait()
    assert len(refunds) <= 1
    return outcome.termination, outcome.cancel_reason


@pytest.mark.parametrize(
    ("sweep", "endings"),
    [
        (cancel_everywhere, {("completed", None), ("user_abort", "user")}),
        (deadline_everywhere, {("completed", None), ("user_abort", "deadline")}),
        (crash_everywhere, {("completed", None)}),
    ],
)
def test_a_tree_with_an_approval_gets_ordinary_outcomes(sweep, endings):
    seen = set()
    report = sweep(approving_at_depth, invariants=[lambda trace: seen.add(trace.result)])
    assert seen == endings
    assert (report.cut_short > 0) == (sweep is not crash_everywhere)


def test_children_are_cancelled_alone_too():
    hit = set()
    cancel_everywhere(
        approving_at_depth,
        invariants=[
            lambda t: hit.update(e.run_id for e in t.events if e.kind == "cancel_requested")
        ],
    )
    assert len(hit) == 2


@pytest.mark.parametrize("sweep", SWEEPS)
def test_a_sweep_that_tried_nothing_fails(sweep):
    async def idle(runtime):
        await trio.sleep(1)

    with pytest.raises(SimulationFailure, match="started no run"):
        sweep(idle)
    report = sweep(idle, check=False)
    assert report.runs == 0 and len(report.failures) == 1


def test_a_scenario_that_fails_unprovoked_is_not_swept():
    async def broken(bank):
        bank["A"] = 0

    with pytest.raises(SimulationFailure, match="fails with no fault"):
        cancel_everywhere(banking(broken))
