"""Several runtimes on one store."""

import pytest
import trio

from greenroom import Context, GreenroomError, SessionBusy, open_runtime, tool
from greenroom.effects._stores.urls import open_store
from greenroom.effects._stores.writes import Evict
from greenroom.simulation import Call
from support.agents import Gate, Till, above, kinds, scripted, transcript


@pytest.mark.parametrize("unload_after", [None, 0])
async def test_a_runtime_without_the_agent_can_watch_and_approve(durable, unload_after):
    till = Till()
    async with (
        open_runtime(store=durable, unload_after=unload_after) as worker,
        open_runtime(store=durable) as office,
    ):
        started = await worker.session(above(till.agent())).start("go")
        request = await office.approvals.next()
        run = await office.get_run(started.id)
        await office.approvals.approve(request.id)
        *_, ended = [event async for event in run.events()]
        assert (ended.outcome.output, till.paid) == ("parent done", [500])
        assert office.statistics().runs == 0


@pytest.mark.parametrize("whom", ["root", "child"])
async def test_a_cancel_from_elsewhere_returns_once_the_owner_has_stopped(durable, whom):
    gate = Gate()
    async with open_runtime(store=durable) as worker, open_runtime(store=durable) as office:
        root = await worker.session(above(gate.agent())).start("go")
        await gate.entered()
        run = await office.get_run((root if whom == "root" else root.children[0]).id)
        assert ((await run.cancel()).cancel_reason, gate.inside) == ("user", 0)
        assert (await root.wait()).termination == ("user_abort" if whom == "root" else "completed")


async def test_messages_from_two_runtimes_take_turns_in_the_order_sent(durable):
    gate = Gate()
    agent = scripted(Call("wait"), "one", "two", "three", tools=[gate.wait])
    async with open_runtime(store=durable) as first, open_runtime(store=durable) as second:
        here, there = first.session(agent, id="s"), second.session(agent, id="s")
        runs = [await here.start("a")]
        await gate.entered()
        with pytest.raises(SessionBusy):
            await there.start("x", if_busy="reject")
        runs += [await there.start("b", key="k"), await here.start("c")]
        assert await here.start("b", key="k") == runs[1]
        gate.open()
        assert [(await run.wait()).output for run in runs] == ["one", "two", "three"]
        assert [text for role, text in await transcript(here) if role == "user"] == ["a", "b", "c"]


async def test_a_message_from_elsewhere_can_interrupt(durable):
    gate = Gate()
    agent = gate.agent()
    async with open_runtime(store=durable) as first, open_runtime(store=durable) as second:
        run = await first.session(agent, id="s").start("a")
        await gate.entered()
        assert (await second.session(agent, id="s").run("b", if_busy="interrupt")).output == "done"
        assert (await run.wait()).cancel_reason == "user"


async def test_of_runtimes_that_race_for_a_session_each_message_is_answered_once(durable):
    agent = scripted(*map(str, range(12)))
    async with (
        open_runtime(store=durable, agents=[agent]) as first,
        open_runtime(store=durable, agents=[agent]) as second,
    ):
        async with trio.open_nursery() as nursery:
            for number in range(12):
                nursery.start_soon(
                    (first, second)[number % 2].session(agent, id="s").run, f"m{number}"
                )
        said = await transcript(first.session(agent, id="s"))
    assert sorted(text for role, text in said if role == "user") == sorted(
        f"m{n}" for n in range(12)
    )
    assert [text for role, text in said if role == "assistant"] == [str(n) for n in range(12)]


async def test_after_resume_a_runtime_adopts_what_another_leaves_and_nothing_is_in_doubt(durable):
    gate = Gate()
    agent = above(gate.agent())

    async def open_the_gate_during_grace():
        await trio.testing.wait_all_tasks_blocked(0.05)
        gate.open()

    async with open_runtime(store=durable, agents=[agent]) as new, trio.open_nursery() as nursery:
        async with open_runtime(store=durable) as old:
            await old.session(agent).start("go")
            await gate.entered()
            assert len(await new.resume()) == 1
            assert new.statistics().runs == 0
            nursery.start_soon(open_the_gate_during_grace)
        ended = await anext(new.events())
        assert (ended.outcome.output, gate.entries) == ("parent done", 1)
        assert await new.doubts.pending() == []


async def evict_everyone(url):
    """As another runtime does to one whose heartbeat is late."""
    store = await open_store(url)
    await store.write([Evict(owner=owner.id) for owner in await store.owners()])
    await store.aclose()


async def test_an_owner_that_was_evicted_stops_with_lease_lost_and_repeats_nothing(durable, caplog):
    entries, stopped, reasons = trio.Semaphore(0), trio.Event(), []

    async def wait() -> None:
        entries.release()
        try:
            await trio.sleep_forever()
        except trio.Cancelled as cancelled:
            reasons.append(cancelled.reason)
            stopped.set()
            raise

    agent = scripted(Call("wait"), "done", tools=[wait])
    async with open_runtime(store=durable) as runtime:
        session = runtime.session(agent)
        run = await session.start("go")
        await entries.acquire()
        await evict_everyone(durable)
        await stopped.wait()
        assert (await run.wait()).output == "done"
        assert (await kinds(session), entries.value, reasons) == (["in_doubt"], 0, ["lease_lost"])
    assert "lease_lost" in caplog.text


@pytest.mark.parametrize("happened", [True, False])
async def test_the_host_hears_of_a_call_in_doubt_and_a_person_settles_it(durable, happened):
    gate = Gate()
    pay = tool(gate.wait, idempotency=lambda: "once")
    agent = scripted(Call("wait"), "unsure", Call("wait"), "done", tools=[pay])
    async with open_runtime(store=durable, grace=0) as runtime:
        await runtime.for_tenant("acme").session(agent, id="s").start("go")
        await gate.entered()
    async with open_runtime(store=durable, agents=[agent]) as runtime:
        acme, globex = runtime.for_tenant("acme"), runtime.for_tenant("globex")
        await runtime.resume()
        feed = acme.events()
        doubted, ended = await anext(feed), await anext(feed)
        assert (doubted.kind, doubted.session_id, ended.kind) == ("call_in_doubt", "s", "run_ended")
        [call] = await acme.doubts.pending()
        assert (call.id, call.tool, await globex.doubts.pending()) == (doubted.doubt_id, "wait", [])
        with pytest.raises(GreenroomError, match="No call"):
            await globex.doubts.settle(call.id, happened=happened)
        await acme.doubts.settle(call.id, happened=happened, result="Receipt 7.", by="ana")
        with pytest.raises(GreenroomError, match="No call"):
            await acme.doubts.settle(call.id, happened=not happened)

        gate.open()
        session = acme.session(agent, id="s")
        await session.run("again")
        await session.run("and again")
        [note] = [message for message in await session.history() if message.code == "call_settled"]
        assert note in agent.model.requests[2].messages and note.text.startswith("[ana has checked")
        assert agent.model.requests[3].messages[-1].text == (
            "Receipt 7." if happened else "through"
        )
        assert (await session.ledger()).entries[2].phase == ("committed" if happened else "failed")


async def test_a_repeatable_call_is_made_again_under_the_same_effect_id(durable):
    gate, ids = Gate(), []

    @tool(repeatable=True, idempotency=lambda: "once", cost={"credits": 1})
    async def wait(context: Context) -> str:
        ids.append(context.effect_id)
        return await gate.wait()

    agent = above(scripted(Call("wait"), "done", tools=[wait]))
    async with open_runtime(store=durable, grace=0) as runtime:
        await runtime.session(agent).start("go")
        await gate.entered()
    gate.open()
    async with open_runtime(store=durable, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).usage.spend == {"credits": 1}
        assert await runtime.doubts.pending() == await runtime.idempotency.unsettled() == []
    assert ids == ids[:1] * 2


async def test_the_feeds_cursor_survives_a_restart(durable):
    clerk = Till().agent()
    async with open_runtime(store=durable) as runtime:
        await runtime.session(scripted("hi")).run("go")
        await runtime.session(clerk, id="s").start("go")
        feed = runtime.events()
        ended, asked = await anext(feed), await anext(feed)
    assert (ended.kind, asked.kind, asked.path) == ("run_ended", "approval_requested", ("clerk",))
    async with open_runtime(store=durable, agents=[clerk]) as runtime:
        assert await anext(runtime.events(after=ended.id)) == asked
        await runtime.approvals.approve(asked.request_id)
        assert (await anext(runtime.events(after=asked.id))).outcome.output == "done"
