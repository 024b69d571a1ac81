"""Mounting, leasing and pinning change what is offered, and only what is offered runs."""

import pytest
import trio

from greenroom import events, open_runtime
from greenroom.kernel import CapabilityChanged, ControlRequestRejected
from greenroom.simulation import Call
from support.agents import Gate, results
from support.governed import Bank, codes, governed, offered, play

PAYMENTS = [Call("pay", cents=cents) for cents in (1, 2, 3, 4)]


async def changes(run):
    async with run.events() as seen:
        observed = [each.observation async for each in seen if isinstance(each, events.Observed)]
    kinds = (CapabilityChanged, ControlRequestRejected)
    return [getattr(o, "change", None) or o.reason for o in observed if isinstance(o, kinds)]


async def test_what_is_not_mounted_is_neither_offered_nor_run():
    bank, clerk = Bank(), governed(None, name="clerk")
    tools = [bank.tool(mounted=False), clerk.as_tool(mounted=False), bank.tool("look")]
    agent = governed(None, [Call("pay"), Call("clerk", task="Go")], tools=tools)
    assert codes(await play(agent)) == ["tool_unknown"] * 2
    assert (offered(agent), bank.ran, clerk.model.requests) == ([["look"]] * 2, [], [])


async def test_a_mount_lasts_for_one_session_across_restarts(sqlite):
    bank = Bank()
    agent = governed(None, PAYMENTS[0], "done", PAYMENTS[1], tools=[bank.tool(mounted=False)])
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(agent, id="one").mount("pay")
    for id in ("one", "one", "two"):
        async with open_runtime(store=sqlite) as runtime:
            await runtime.session(agent, id=id).run("Go")
    assert bank.cents == [1, 2]


async def test_a_lease_counts_turns_across_runs(runtime, autojump_clock):
    bank = Bank()
    agent = governed(None, PAYMENTS[0], "done", *PAYMENTS[1:], tools=[bank.tool(mounted=False)])
    session = runtime.session(agent)
    await session.mount("pay", turns=2)
    await session.run("Go")
    assert await changes(await session.start("Again")) == ["expired"]
    assert (bank.cents, offered(agent)) == ([1, 2], [["pay"]] * 3 + [[]] * 3)


@pytest.mark.parametrize("during", ["a model call", "a tool call"])
async def test_a_lease_begins_with_the_first_prompt_to_show_it(runtime, autojump_clock, during):
    bank, gate = Bank(), Gate()
    tools = [bank.tool(mounted=False), gate.wait]
    session = runtime.session(governed(None, Call("wait"), *PAYMENTS, tools=tools, latency=10))
    run = await session.start("Go")
    await (trio.sleep(5) if during == "a model call" else gate.entered())
    await session.mount("pay", turns=1)
    gate.open()
    assert (await changes(run), bank.cents) == (["mounted", "expired"], [1])


async def test_an_unmount_stops_a_call_that_the_model_is_writing(runtime, autojump_clock):
    bank = Bank()
    session = runtime.session(governed(None, Call("pay"), tools=[bank.tool()], latency=10))
    run = await session.start("Go")
    await trio.sleep(5)
    await session.unmount("pay")
    assert (await changes(run), bank.ran) == (["unmounted"], [])


async def test_a_started_call_goes_on_and_a_waiting_one_is_denied(runtime, autojump_clock):
    bank, gate = Bank(), Gate()
    tools = [gate.wait, bank.tool(approval="required")]
    session = runtime.session(governed(None, [Call("wait"), Call("pay")], tools=tools))
    run = await session.start("Go")
    request = await runtime.approvals.next()
    await gate.entered()
    await session.unmount("wait")
    await session.unmount("pay")
    await runtime.approvals.approve(request.id)
    gate.open()
    await run.wait()
    assert (codes(await results(session)), bank.ran) == ([None, "capability_denied"], [])


async def test_a_second_runtime_leases_and_pins_during_a_run(durable):
    bank, gate = Bank(), Gate()
    tools = [gate.wait, bank.tool(mounted=False), bank.tool("look", mounted=False)]
    agent = governed(None, Call("wait"), *PAYMENTS[:2], tools=tools)
    async with open_runtime(store=durable) as owner, open_runtime(store=durable) as other:
        run = await owner.session(agent, id="s").start("Go")
        await gate.entered()
        remote = other.session(agent, id="s")
        await remote.mount("pay", turns=1)
        await remote.mount("look", pinned=True)
        await remote.unmount("look")
        async with run.events() as seen:
            async for event in seen:
                if isinstance(getattr(event, "observation", None), ControlRequestRejected):
                    gate.open()
        assert await changes(run) == ["mounted", "pinned", "tool:look is pinned.", "expired"]
    assert (bank.cents, offered(agent)[-1]) == ([1], ["wait", "look"])


@pytest.mark.parametrize("approved_at_home", [True, False])
async def test_an_unmount_from_elsewhere_comes_before_a_later_approval(sqlite, approved_at_home):
    bank = Bank()
    agent = governed(None, Call("pay"), tools=[bank.tool(approval="required")])
    async with open_runtime(store=sqlite) as owner, open_runtime(store=sqlite) as other:
        run = await owner.session(agent, id="s").start("Go")
        request = await owner.approvals.next()
        await other.session(agent, id="s").unmount("pay")
        await (owner if approved_at_home else other).approvals.approve(request.id)
        await run.wait()
    assert bank.ran == []


async def test_a_bad_mount_is_refused_at_once(runtime, autojump_clock):
    session = runtime.session(governed(None, tools=[Bank().tool()]))
    with pytest.raises(ValueError, match="Did you mean 'pay'"):
        await session.mount("pya")
    with pytest.raises(ValueError, match="from 1 up"):
        await session.mount("pay", turns=0)
    with pytest.raises(ValueError, match="cannot have a lease too"):
        await session.mount("pay", turns=1, pinned=True)
