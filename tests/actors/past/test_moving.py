"""Exports that are whole, and what they become."""

import json
from contextlib import suppress
from pathlib import Path

import pytest

from greenroom import SessionBusy, SessionNotFound, StoreError, open_runtime
from greenroom.simulation import Call
from support.agents import Gate, Till, above, add, results, scripted

VERSION_1 = Path(__file__).with_name("version-1.jsonl").read_bytes()


async def exported(session):
    return [line async for line in session.export()]


async def test_an_unfinished_tree_is_moved_and_resumed(desk, anywhere):
    async with open_runtime() as source:
        session, run, request = await desk.get_under_way(source)
        lines, doubts = await exported(session), await source.doubts.pending()
        ledger = await source.session(desk.agent, id=request.session_id).ledger()
        keys = await source.idempotency.unsettled()
    async with open_runtime(store=anywhere, agents=[desk.agent]) as runtime:
        info = await runtime.import_session(lines)
        assert (info.id, info.agent, info.state) == ("ticket", "desk", "stopped")
        session, child = (
            runtime.session(desk.agent, id=id) for id in ("ticket", request.session_id)
        )
        assert await exported(session) == lines
        assert await child.ledger() == ledger
        assert await runtime.approvals.pending() == [request]
        assert await runtime.doubts.pending() == doubts != []
        assert await runtime.idempotency.unsettled() == keys != []

        assert await runtime.resume() == [run]
        await runtime.approvals.approve(request.id)
        assert (await (await runtime.get_run(run.id)).wait()).output == "desk done"
        assert desk.log == ["charge", "ship", "refund 5"]
        assert [each.tool for each in await runtime.doubts.pending()] == ["charge", "ship"]
        assert (await session.run("Hello", key="first")).output == "Grüß Gott"
        assert (await anext(runtime.events())).tool == "ship"  # Nothing older is in the feed.


async def test_a_long_session_keeps_its_events_and_its_withdrawn_runs(store):
    gate = Gate()
    script = [*[Call("add", a=1, b=2), "three"] * 70, Call("wait"), "done", "more"]
    async with open_runtime() as source, open_runtime(store=store) as target:
        session = source.session(agent := scripted(*script, tools=[add, gate.wait]), id="long")
        for _ in range(70):
            await session.run("Add")
        runs = [await session.start("Wait"), await session.start("Never mind")]
        await runs[1].cancel()
        gate.open()
        await runs[0].wait()
        fork = await session.fork(turn=3)
        for each in (session, fork):
            await target.import_session(each.export())
            copy = target.session(agent, id=each.id)
            assert await exported(copy) == await exported(each)
            assert await copy.history() == await each.history()
        for run in runs:
            copy = await target.get_run(run.id)
            stored = [event async for event in (await source.get_run(run.id)).events()]
            assert [event async for event in copy.events()] == stored
        assert (await target.session(agent, id="long").run("More")).output == "more"


async def test_a_stored_cancel_moves_too(desk, midway, forge):
    def add_cancel(lines):
        letter = {"run_id": lines[2]["request"]["id"], "event": {"kind": "cancel_operation"}}
        lines.insert(-2, {"kind": "letter", **letter})

    async with open_runtime(agents=[desk.agent]) as runtime:
        await runtime.import_session(lines := forge(midway, add_cancel))
        again = [line async for line in runtime.for_tenant("acme").export_session("ticket")]
        assert list(map(json.loads, again)) == list(map(json.loads, lines))
        [run] = await runtime.resume()
        assert ((await run.wait()).cancel_reason, desk.log) == ("user", [])


async def test_what_is_in_the_inbox_moves_too(desk, sqlite):
    async with open_runtime(store=sqlite, grace=0) as runtime:
        session, run, request = await desk.get_under_way(runtime)
    async with open_runtime(store=sqlite) as runtime:
        await runtime.approvals.approve(request.id, arguments={"cents": 3})
        await runtime.doubts.settle((await runtime.doubts.pending())[0].id, happened=True)
        lines = [line async for line in runtime.export_session("ticket")]
    async with open_runtime() as runtime:
        await runtime.import_session(lines)
        assert await runtime.approvals.pending() == []
        session = runtime.session(desk.agent, id="ticket")
        [run] = await session.resume()
        await run.wait()
        assert desk.log == ["charge", "ship", "refund 3"]
        assert [message.code for message in await session.history()].count("call_settled") == 1


async def test_a_runtime_that_has_resumed_adopts_an_import(desk, midway):
    async with open_runtime(agents=[desk.agent], approve=lambda request: True) as runtime:
        await runtime.resume()
        await runtime.import_session(midway)
        async for notice in runtime.events():
            if hasattr(notice, "outcome"):
                break
        assert (notice.outcome.output, desk.log) == ("desk done", ["refund 5"])


async def test_an_export_that_a_call_overtakes_has_no_end(store):
    till = Till()
    async with open_runtime(store=store) as runtime:
        session = runtime.session(till.agent())
        run = await session.start("Refund")
        request = await runtime.approvals.next()
        export = session.export()
        lines = [await anext(export)]
        await runtime.approvals.approve(request.id)
        await run.wait()
        with pytest.raises(SessionBusy, match="could repeat a call"):
            async for line in export:
                lines.append(line)
        assert json.loads(lines[-1])["kind"] != "end"


async def test_exports_of_a_busy_session_never_repeat_a_started_call(sqlite):
    started, exports = [], []

    async def count(number: int) -> int:
        started.append(number)
        return number

    agent = scripted(
        *(Call("count", number=n) for n in range(12)), "done", tools=[count], latency=0.004
    )
    async with open_runtime(store=sqlite) as runtime:
        session = runtime.session(agent, id="busy")
        await session.start("Count")
        while len(started) < 12 or not exports:
            with suppress(SessionBusy):
                exports.append((set(started), await exported(session)))
    for before, lines in exports[:: max(1, len(exports) // 8)]:
        started.clear()
        async with open_runtime() as runtime:
            await runtime.import_session(lines)
            for run in await (copy := runtime.session(agent, id="busy")).resume():
                await run.wait()
            assert not before & set(started) and len(await results(copy)) == 12


async def test_only_the_tenants_own_roots_are_exported(autojump_clock, runtime):
    acme = runtime.for_tenant("acme")
    await acme.session(above(Till().agent()), id="ticket").start("Refund")
    request = await acme.approvals.next()
    for view in (runtime, runtime.for_tenant("other")):
        with pytest.raises(SessionNotFound):
            await anext(view.export_session("ticket"))
    with pytest.raises(ValueError, match="sub-agent"):
        await anext(acme.export_session(request.session_id))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_version_1_is_read_however_it_was_saved(encoding):
    data = VERSION_1.decode().replace("\n", "\r\n\r\n").rstrip().encode(encoding)
    async with open_runtime() as runtime:
        await runtime.import_session(data[at : at + 3] for at in range(0, len(data), 3))
        export = runtime.for_tenant("acme").export_session("ticket")
        assert b"".join([line async for line in export]) == VERSION_1


async def test_an_import_under_way_cannot_be_used(desk, midway, durable):
    async def slowly():
        for line in midway[:-1]:
            yield line
        assert [each.state async for each in runtime.sessions()] == ["incomplete"]
        assert await session.history() == []
        for use in (session.resume, lambda: session.start("Hi"), lambda: anext(session.export())):
            with pytest.raises(StoreError):
                await use()
        yield midway[-1]

    async with open_runtime(store=durable) as runtime:
        session = runtime.for_tenant("acme").session(desk.agent, id="ticket")
        assert (await runtime.import_session(slowly())).state == "stopped"
