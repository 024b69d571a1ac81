"""Signals: to whom, from where, and how many."""

import json
import sys

import pytest
import trio

from greenroom import Agent, InboxFull, Loop, Rounds, SignalPolicy, open_runtime
from greenroom.kernel import Preempted, RoundPaced, SignalDisposed, SignalExpired
from greenroom.simulation import Call, FunctionModel
from support import steering
from support.agents import Gate, Till, above, kinds, transcript
from support.steering import news, observed, steered, unloaded, until


async def test_a_signal_is_read_once_at_the_next_call_and_watchers_get_its_payload(store):
    gate = Gate()
    agent = gate.agent()
    async with open_runtime(store=store) as runtime:
        session = runtime.session(agent)
        run = await session.start("go")
        await gate.entered()
        id = await session.signal("Red.", source="ci", payload={"job": 7}, dedupe_key="7")
        await session.signal("Red.", dedupe_key="7")
        gate.open()
        first, second = await observed(run, SignalDisposed)
        await session.run("again")
        assert not any("Red." in text for _, text in await transcript(session))
    assert (first.signal.id, json.loads(first.signal.payload_json)) == (id, {"job": 7})
    assert (second.disposition, news(agent)) == ("ignore", [[], ["Red."], []])


async def test_it_does_not_disturb_a_reply_that_is_streaming(autojump_clock, runtime):
    session, shown = runtime.session(steered("a b c d", "ok", latency=4)), []
    began = trio.current_time()
    async with session.stream("go") as stream:
        async for event in stream:
            if event.kind.startswith("text"):
                shown.append((round(trio.current_time() - began), getattr(event, "text", None)))
                if len(shown) == 1:
                    await session.signal("News.")
    assert shown == [(1, "a "), (2, "b "), (3, "c "), (4, "d"), (8, "ok")]


@pytest.mark.parametrize("exists", [False, True])
async def test_an_idle_session_keeps_it_through_a_restart(sqlite, exists):
    agent = steered("one", "two")
    async with open_runtime(store=sqlite) as runtime:
        session = runtime.session(agent, id="s")
        if exists:
            await session.run("go")
        await session.signal("News.", urgency="critical")
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        assert await runtime.resume() == []
        await runtime.session(agent, id="s").run("go")
    assert news(agent) == [[]] * exists + [["News."]]


async def test_it_may_expire_while_the_session_is_idle(autojump_clock, runtime):
    agent = steered("done")
    session = runtime.session(agent)
    await session.signal("Stale.", ttl=60)
    await session.signal("Fresh.", ttl=62)
    await trio.sleep(61)
    assert len(await observed(await session.start("go"), SignalExpired)) == 1
    assert news(agent) == [["Fresh."]]


async def test_wake_starts_a_run_only_for_what_no_run_has_seen(autojump_clock, runtime):
    agent = steered("woken", "first", "second", latency=10)
    session = runtime.session(agent)
    await session.signal("Idle.", wake=True)
    await trio.sleep(60)
    await session.start("go")
    await trio.sleep(1)
    await session.signal("Busy.", wake=True)
    await trio.sleep(60)
    assert (news(agent), runtime.statistics().runs) == ([["Idle."], [], ["Busy."]], 0)
    assert [role for role, _ in await transcript(session)].count("user") == 2


async def test_a_flood_that_wakes_queues_one_run_and_never_waits(autojump_clock, runtime):
    gate = Gate()
    session = runtime.session(gate.agent())
    async with trio.open_nursery() as nursery:
        for _ in range(100):
            nursery.start_soon(lambda: session.signal("News.", coalesce_key="k", wake=True))
    await gate.entered()
    for _ in range(100):
        await session.signal("News.", coalesce_key="k", wake=True)
    assert runtime.statistics().runs == 2


async def test_the_waking_run_sees_a_signal_that_its_owner_had_not_read(durable):
    gate = Gate()
    agent = gate.agent()
    async with open_runtime(store=durable) as worker, open_runtime(store=durable) as office:
        run = await worker.session(agent, id="s").start("go")
        await gate.entered()
        await worker.session(agent, id="s").signal("Stale.", ttl=0, wake=True)
        await office.session(agent, id="s").signal("Late.", wake=True)
        await run.cancel()
        await unloaded(worker)
    assert news(agent) == [[], ["Late."]]


async def test_a_flood_during_a_run_is_bounded_and_critical_gets_through(autojump_clock, runtime):
    gate = Gate()
    loop = Loop(signals=SignalPolicy(queue_max=3))
    agent = steered(Call("wait"), "done", tools=[gate.wait], loop=loop)
    session = runtime.session(agent)
    run = await session.start("go")
    await gate.entered()
    for number in range(600):
        await session.signal(str(number))
        await trio.sleep(0.001)
    await session.signal("Stop.", urgency="critical")
    assert max(each.queue_depth for each in await observed(run, SignalDisposed)) == 3
    assert news(agent) == [[], ["Stop.", "0", "1"]]


async def test_an_idle_session_takes_256_until_it_has_run(store):
    async with open_runtime(store=store) as runtime:
        agent = steered(*["done"] * 4)
        session = runtime.session(agent)
        for number in range(256):
            await session.signal(str(number))
        with pytest.raises(InboxFull, match="256"):
            await session.signal("One more.")
        fates = await observed(await session.start("go"), SignalDisposed)
        assert [each.disposition for each in fates] == ["queue"] * 256
        assert [text for prompt in news(agent) for text in prompt] == list(map(str, range(256)))
        await session.signal("One more.")


@pytest.mark.parametrize(("urgency", "ending"), [("low", "completed"), ("critical", "max_turns")])
async def test_an_endless_stream_does_not_make_an_endless_run(
    autojump_clock, runtime, urgency, ending
):
    async def slowly(request):
        await trio.sleep(2.5)
        return "done"

    session = runtime.session(Agent(FunctionModel(slowly)))
    run = await session.start("go")
    for _ in range(100):
        await session.signal("Tick.", urgency=urgency)
        await trio.sleep(1)
    assert (runtime.statistics().runs, (await run.wait()).termination) == (0, ending)


async def test_a_dormant_wait_for_approval_takes_a_signal_and_goes_on_waiting(sqlite):
    till = Till()
    agent = till.agent()
    async with open_runtime(store=sqlite, unload_after=0) as runtime:
        session = runtime.session(agent)
        run = await session.start("go")
        request = await runtime.approvals.next()
        await unloaded(runtime)
        await session.signal("News.", urgency="high")
        await until(run, SignalDisposed)
        await unloaded(runtime)
        await runtime.approvals.approve(request.id)
        await run.wait()
    assert (till.paid, news(agent)) == ([500], [[], ["News."]])


async def test_another_process_stops_a_tool(sqlite):
    gate = Gate()
    agent = gate.agent()
    async with open_runtime(store=sqlite) as runtime:
        session = runtime.session(agent, id="s")
        run = await session.start("go")
        await gate.entered()
        await trio.run_process([sys.executable, steering.__file__, sqlite, "s", "critical", "Halt"])
        assert len(await observed(run, Preempted)) == 1
        assert (await kinds(session), gate.inside) == (["in_doubt"], 0)
    assert news(agent) == [[], ["Halt"]]


@pytest.mark.parametrize("unload_after", [None, 0])
async def test_another_runtime_ends_a_sleep(durable, unload_after):
    agent = steered("Down.", "Up.", loop=Loop(rounds=Rounds(most=2, default="sleep")))
    async with (
        open_runtime(store=durable, unload_after=unload_after) as worker,
        open_runtime(store=durable) as office,
    ):
        run = await worker.session(agent, id="s").start("go")
        await until(run, RoundPaced)
        if unload_after == 0:
            await unloaded(worker)
        await office.session(agent, id="s").signal("Look.")
        with trio.fail_after(30):  # Sooner than the sleep would end.
            assert (await run.wait()).output == "Up."
    assert news(agent) == [[], ["Look."]]


async def test_a_tenant_signals_only_its_own_session(store):
    agent = steered("done")
    async with open_runtime(store=store) as runtime:
        viewers = runtime, runtime.for_tenant("acme"), runtime.for_tenant("bolt")
        for viewer in viewers[1:]:
            await viewer.session(agent, id="s").signal(viewer.tenant, dedupe_key="same")
        for viewer in viewers:
            await viewer.session(agent, id="s").run("go")
    assert news(agent) == [[], ["acme"], ["bolt"]]


async def test_a_childs_session_takes_no_signal(autojump_clock, runtime):
    gate = Gate()
    child = gate.agent()
    run = await runtime.session(above(child)).start("go")
    await gate.entered()
    with pytest.raises(ValueError, match="sub-agent's"):
        await runtime.session(child, id=run.children[0].session_id).signal("News.")
