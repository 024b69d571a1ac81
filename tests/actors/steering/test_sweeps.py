"""A critical signal, verifiers and sleeps, against a cancel and a crash at every step."""

import pytest
import trio

from greenroom import Agent, Loop, Milestone, Rounds, tool
from greenroom.simulation import (
    Call,
    Faults,
    FunctionModel,
    cancel_everywhere,
    crash_everywhere,
    explore,
)
from support.agents import above, assert_paired, nap, scripted
from support.steering import state_of, steered

SWEEPS = [cancel_everywhere, crash_everywhere]


async def preempted(runtime):
    told = []

    @tool(approval="required")
    async def pay() -> None:
        raise AssertionError("Nobody approved.")

    def reply(request):
        told.append("Halt." in state_of(request))
        if any(told):
            return "Halted."
        return [Call("nap", seconds=600), Call("child", task="t"), Call("pay")]

    child = above(scripted(Call("nap", seconds=600), "woke", tools=[nap]), "child")
    session = runtime.session(Agent(FunctionModel(reply), tools=[nap, child.as_tool(), pay]))
    run = await session.start("go")
    await trio.sleep(60)
    await session.signal("Halt.", urgency="critical")
    await run.wait()
    if (await session.run("Are you there?")).termination == "completed":
        assert any(told), "an acknowledged signal reaches this run or the next"
    assert_paired(await session.history())


async def paced(runtime):
    async def check(context, answer):
        await trio.sleep(1)
        return answer != "Not yet."

    loop = Loop(milestones=[Milestone("m", check=check)], rounds=Rounds(most=3, default="sleep"))
    session = runtime.session(steered("Not yet.", *["Done."] * 4, loop=loop))
    run = await session.start("go")
    await trio.sleep(30)
    await session.signal("Look.", urgency="low", deadline=5)
    assert (await run.wait()).termination in ("completed", "user_abort")


@pytest.mark.parametrize("scenario", [preempted, paced])
@pytest.mark.parametrize("sweep", SWEEPS)
def test_at_every_step(sweep, scenario):
    assert sweep(scenario).runs > 10


@pytest.mark.parametrize("scenario", [preempted, paced])
def test_under_a_slow_store_and_unloading(scenario):
    faults = Faults(slow_store=0.3, unload=0.5, actor_crash=0.3, crash=0.3, cancel=0.2)
    assert explore(scenario, seeds=40, faults=faults).runs == 40
