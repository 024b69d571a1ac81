import os
from datetime import timedelta

import pytest
import trio

from greenroom import RunNotFound, SessionBusy, SessionNotFound, open_runtime
from greenroom.simulation import Call
from support.agents import Gate, Till, above, add, scripted, transcript

DAY = timedelta(days=1)


async def ids(runtime):
    return [each.id async for each in runtime.sessions()]


async def test_an_unfinished_tree_is_refused_or_cancelled(desk, anywhere):
    async with open_runtime(store=anywhere) as runtime:
        session, run, request = await desk.get_under_way(runtime)
        await session.start("Queued")
        with pytest.raises(SessionBusy, match="cancel=True"):
            await session.delete()
        with pytest.raises(ValueError, match="sub-agent"):
            await runtime.delete_session(request.session_id, cancel=True)
        with pytest.raises(SessionNotFound):
            await runtime.for_tenant("acme").delete_session("ticket", cancel=True)
        await session.delete(cancel=True)
        assert await runtime.session(desk.agent, id=request.session_id).history() == []
        assert await ids(runtime) == await runtime.approvals.pending() == []
        assert await runtime.doubts.pending() == await session.history() == []
        with pytest.raises(RunNotFound):
            await runtime.get_run(run.id)


async def test_another_runtime_stops_its_work_first(sqlite):
    gate = Gate()
    async with open_runtime(store=sqlite) as owner, open_runtime(store=sqlite) as other:
        await owner.session(gate.agent(), id="busy").start("Wait")
        await gate.entered()
        await other.delete_session("busy", cancel=True)
        assert (gate.inside, await ids(owner)) == (0, [])


@pytest.mark.parametrize("deleter", ["this", "another"])
async def test_a_session_that_was_kept_loaded_does_not_come_back(sqlite, deleter):
    agent = scripted(*[Call("add", a=1, b=1)] * 20, "long", tools=[add])
    async with open_runtime(store=sqlite) as runtime, open_runtime(store=sqlite) as other:
        await runtime.session(agent, id="s").run("Old words")
        await (runtime if deleter == "this" else other).delete_session("s")
        await other.session(scripted("hi", "hi"), id="s").run("New")
        await (session := runtime.session(scripted("hi", "again"), id="s")).run("Newer")
        assert [text for _, text in await transcript(session)] == ["New", "hi", "Newer", "again"]


async def test_deleted_text_is_gone_from_the_file(sqlite, tmp_path):
    words = os.urandom(8).hex()

    def stored():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    agent = above(scripted(words * 2000, name="child"))
    async with open_runtime(store=sqlite) as runtime:
        await runtime.session(scripted("stays"), id="kept").run("Hello")
        await runtime.session(agent, id=f"id-{words}").run(words, key=words, metadata={"a": words})
    assert words.encode() in stored()
    async with open_runtime(store=sqlite) as runtime:
        await runtime.delete_session(f"id-{words}")
    assert words.encode() not in stored() and b"stays" in stored()


async def test_pruning_takes_only_the_old_and_finished(autojump_clock, runtime):
    acme, agent, gate = runtime.for_tenant("acme"), scripted("hi", "again"), Gate()
    run = await acme.session(gate.agent(), id="in doubt").start("Wait")
    await gate.entered()
    await run.cancel()
    await acme.session(Till().agent(), id="waits").start("Refund")
    old = [f"old {number}" for number in range(300)]
    for id in ("revived", *old):
        await acme.session(agent, id=id).run("Hello")
    await trio.sleep(2 * DAY.total_seconds())
    await acme.session(agent, id="revived").run("Hello")
    await acme.fork_session("old 0", into="fork")

    seen = []
    assert await acme.prune(older_than=DAY, dry_run=True, report=seen.append) == 300
    assert [each.id for each in seen] == old and len(await ids(acme)) == 304
    assert await acme.prune(older_than=DAY) == 300
    assert await ids(acme) == ["in doubt", "waits", "revived", "fork"]
    assert await runtime.prune(older_than=DAY) == 1  # The operator's own.


async def test_pruning_a_database(durable):
    async with open_runtime(store=durable) as runtime:
        for view in (runtime, runtime.for_tenant("acme")):
            await view.session(above(scripted("hi", name="child"))).run("Hello")
    async with open_runtime(store=durable) as runtime:
        assert await runtime.prune(older_than=timedelta.max) == 0
        assert await runtime.prune(older_than=timedelta(0)) == 2
        assert await ids(runtime) == []


async def test_mistakes_delete_nothing(autojump_clock, runtime):
    [id] = await ids(runtime)
    for options in ({"older_than": 30}, {"older_than": -DAY}, {"older_than": DAY, "dry_run": "y"}):
        with pytest.raises((TypeError, ValueError), match="give"):
            await runtime.prune(**options)
    with pytest.raises(ValueError, match="True or False"):
        await runtime.delete_session(id, cancel="no")
    assert await ids(runtime) == [id]
