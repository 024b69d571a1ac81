import pytest
import trio

from greenroom import SessionExists, SessionNotFound, open_runtime
from greenroom.simulation import Call
from support.agents import Gate, Till, add, assert_paired, scripted

SCRIPT = [Call("add", a=1, b=1), Call("add", a=2, b=2)], "four", "second", "third"


async def test_a_fork_at_each_turn_goes_on_with_any_agent(anywhere):
    async with open_runtime(store=anywhere) as runtime:
        source = runtime.session(scripted(*SCRIPT, tools=[add]))
        await source.run("Add")
        await source.run("Again")
        history = await source.history()
        other = scripted(*["other"] * 4, name="other")
        for turn, length in [(1, 4), (2, 5), (3, 7), (None, 7)]:
            fork = await source.fork(turn=turn)
            assert await fork.history() == history[:length]
            assert (await fork.ledger()).entries == ()
            assert (await runtime.session(other, id=fork.id).run("And?")).output == "other"
            assert_paired(await fork.history())
        assert await source.history() == history


async def test_a_running_source_loses_only_its_open_turn(store):
    gate = Gate()
    async with open_runtime(store=store) as runtime:
        agent = scripted("hi", Call("wait"), "done", tools=[gate.wait])
        source = runtime.session(agent)
        await source.run("Hello")
        run = await source.start("Wait")
        await gate.entered()
        fork = await source.fork(into="copy")
        assert [message.text for message in await fork.history()] == ["Hello", "hi", "Wait"]
        with pytest.raises(ValueError, match="has finished 1"):
            await source.fork(turn=2)
        gate.open()
        assert ((await run.wait()).output, gate.entries) == ("done", 1)


async def test_grants_and_keys_stay_behind(autojump_clock, runtime):
    till, call = Till(), Call("refund", cents=1)
    source = runtime.session(scripted(call, "done", call, "done", tools=[till.refund]))
    first = await source.start("Refund", key="k")
    await runtime.approvals.approve((await runtime.approvals.next()).id, standing=True)
    await first.wait()
    fork = await source.fork()
    assert await fork.start("Refund", key="k") != first
    assert ((await runtime.approvals.next()).session_id, till.paid) == (fork.id, [1])


async def test_mistakes_make_nothing(autojump_clock, runtime):
    acme = runtime.for_tenant("acme")
    await acme.session(scripted("hi"), id="a").run("Hello")
    for options, error in [
        ({"into": "a"}, SessionExists),
        ({"into": "child_" + "0" * 24}, ValueError),
        ({"into": ""}, ValueError),
        ({"turn": 0}, ValueError),
        ({"turn": True}, ValueError),
    ]:
        with pytest.raises(error):
            await acme.fork_session("a", **options)
    with pytest.raises(SessionNotFound):
        await runtime.for_tenant("other").fork_session("a")
    assert [(each.id, each.message_count) async for each in acme.sessions()] == [("a", 2)]


async def test_of_forks_into_one_id_one_wins(store):
    async def attempt():
        try:
            outcomes.append(await runtime.fork_session("a", into="b"))
        except SessionExists:
            outcomes.append("refused")

    outcomes = []
    async with open_runtime(store=store) as runtime:
        await runtime.session(scripted("hi"), id="a").run("Hello")
        async with trio.open_nursery() as nursery:
            for _ in range(4):
                nursery.start_soon(attempt)
        assert sorted(outcomes) == ["b", "refused", "refused", "refused"]
        assert [each.message_count async for each in runtime.sessions()] == [2, 2]
