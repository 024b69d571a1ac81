"""Rounds, whose sleeps are durable timers."""

import pytest
import trio

from greenroom import Limits, Loop, Rounds, open_runtime
from greenroom.kernel import RoundPaced
from greenroom.simulation import Call
from support.agents import above
from support.steering import news, steered, unloaded, until

HOUR = 3600
SLEEP = Call("pace", next="sleep", reason="Nothing yet.", delay_ms=HOUR * 1000)
STOP = Call("pace", next="stop", reason="It is up.")


def watcher(**options):
    return steered(SLEEP, "Down.", STOP, "Up.", loop=Loop(rounds=Rounds()), **options)


async def test_a_run_sleeps_between_rounds_and_says_why_it_stopped(autojump_clock, runtime):
    began = trio.current_time()
    outcome = await runtime.session(watcher(limits=Limits(seconds=5))).run("go")
    assert (outcome.output, outcome.pace.reason) == ("Up.", "It is up.")
    assert trio.current_time() - began == pytest.approx(HOUR, abs=0.01)


async def test_a_childs_sleep_is_not_its_parents_working_time(autojump_clock, runtime):
    parent = above(watcher(), limits=Limits(seconds=5))
    assert (await runtime.session(parent).run("go")).output == "parent done"


async def test_a_timeout_ends_a_sleep(autojump_clock, runtime):
    outcome = await runtime.session(watcher()).run("go", timeout=60)
    assert (outcome.cancel_reason, outcome.text) == ("deadline", "Down.")


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("waker", ["timer", "signal"])
async def test_a_sleep_is_unloaded_and_outlives_a_restart(sqlite, mock_clock, restart, waker):
    mock_clock.rate = 1
    agent = watcher()

    async def wake(runtime, run_id):
        session = runtime.session(agent, id="s")
        await session.signal("Later.", urgency="low")
        await unloaded(runtime)
        assert len(agent.model.requests) == 2
        if waker == "timer":
            mock_clock.jump(HOUR)
        else:
            await session.signal("Now.")
        assert (await (await runtime.get_run(run_id)).wait()).output == "Up."

    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        run = await runtime.session(agent, id="s").start("go")
        await until(run, RoundPaced)
        await unloaded(runtime)
        if not restart:
            await wake(runtime, run.id)
    if restart:
        async with open_runtime(store=sqlite, agents=[agent], unload_after=0) as runtime:
            await runtime.resume()
            await wake(runtime, run.id)
    assert news(agent)[2] == (["Now.", "Later."] if waker == "signal" else ["Later."])


async def test_any_number_of_waking_signals_may_come_to_a_run_that_sleeps_on(sqlite):
    loop = Loop(rounds=Rounds(default="sleep", min_sleep=HOUR))
    agent = steered(*["Quiet."] * 71, loop=loop)
    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        session = runtime.session(agent)
        await session.start("go")
        for number in range(70):
            await unloaded(runtime)
            await session.signal(str(number), wake=True)
        await unloaded(runtime)
    assert news(agent) == [[], *([str(number)] for number in range(70))]


async def test_a_sleep_that_a_signal_ended_does_not_end_the_next(autojump_clock, runtime):
    agent = steered(SLEEP, "Down.", SLEEP, "Down.", "Up.", loop=Loop(rounds=Rounds()))
    session, began = runtime.session(agent), trio.current_time()
    run = await session.start("go")
    await trio.sleep(100)
    await session.signal("Look.", urgency="low", deadline=20)
    await run.wait()
    assert trio.current_time() - began == pytest.approx(120 + HOUR, abs=0.01)
