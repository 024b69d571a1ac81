"""A client's sessions run on the workers."""

import sys
from collections import Counter

import pytest
import trio

from greenroom import Agent, Context, ModelError, UnknownAgent, open_runtime, tool
from greenroom.cluster import Cluster, ClusterError
from greenroom.events import (
    BudgetEmpty,
    Replied,
    RunEnded,
    TextDelta,
    TextReset,
    ToolProgress,
    ToolStarted,
)
from greenroom.simulation import Call, FunctionModel
from support.agents import Gate, scripted


def locator(cluster):
    async def reply(request):
        return cluster.here()

    return Agent(FunctionModel(reply), name="locator")


async def homes_of(client, agent, count=24):
    runs = [await client.session(agent, id=f"s{n}").start("Where?") for n in range(count)]
    return [(await run.wait()).output for run in runs]


async def test_sessions_are_spread_and_move_only_to_a_new_worker(open_cluster, autojump_clock):
    async with open_cluster() as (cluster, client):
        agent = locator(cluster)
        await cluster.add(agent, count=2)
        before = await homes_of(client, agent)
        assert await homes_of(client, agent) == before
        await cluster.add(agent)
        after = await homes_of(client, agent)
        assert min(Counter(after)[name] for name in ("w0", "w1", "w2")) >= 4
        assert all(new in (old, "w2") for old, new in zip(before, after, strict=True))
        assert len(await client.session(agent, id="s0").history()) == 6


async def test_a_session_whose_home_lacks_the_agent_goes_to_the_next_worker(
    open_cluster, autojump_clock
):
    async with open_cluster() as (cluster, client):
        agent = locator(cluster)
        await cluster.add(scripted(name="old"))
        await cluster.add(agent)
        assert set(await homes_of(client, agent, count=8)) == {"w1"}


async def test_inputs_that_keep_coming_do_not_renew_the_head_start_of_a_home(
    open_cluster, autojump_clock
):
    async with open_cluster() as (cluster, client):
        agent = locator(cluster)
        await cluster.add(scripted(name="old"))
        await cluster.add(agent)
        sessions = [client.session(agent, id=f"s{n}") for n in range(8)]
        for session in sessions:
            await session.start("Where?")
        for _ in range(6):
            await trio.sleep(0.4)
            for session in sessions:
                await session.signal("News.", urgency="low")
        assert await cluster.store.unfinished_runs(None, limit=99) == []


async def test_a_backlog_of_other_workers_sessions_hides_none_of_a_worker_s_own(
    open_cluster, autojump_clock, monkeypatch
):
    monkeypatch.setattr("greenroom.actors._ownership.adoption._TREES_PER_READ", 2)
    async with open_cluster() as (cluster, client):
        agent = locator(cluster)
        await cluster.add(agent, count=2)
        usual = await homes_of(client, agent, count=16)
        await cluster.members["w0"].core.sessions.wait_empty()
        cluster.members["w0"].core.sessions.close()  # It keeps its heartbeat, and takes nothing.
        runs = [await client.session(agent, id=f"s{n}").start("Where?") for n in range(16)]
        await trio.sleep(0.7)
        waiting = {run.id for run in await cluster.store.unfinished_runs(None, limit=99)}
        assert [run.id in waiting for run in runs] == [home == "w0" for home in usual]
        assert {(await run.wait()).output for run in runs} == {"w1"}


async def test_text_and_progress_come_while_the_run_goes_on(open_cluster, autojump_clock):
    heard, used = trio.Event(), trio.Event()

    async def work(context: Context[None]) -> str:
        """Work."""
        context.progress("half")
        await used.wait()
        return "worked"

    async def reply(request):
        if request.messages[-1].role == "user":
            yield Call("work")
        elif request.attempt == 0:
            yield "Wrong \ud800"
            await trio.sleep(1)
            raise ModelError("Overloaded.", kind="server")
        else:
            yield "It is "
            await heard.wait()
            yield "done."

    agent, shown, kinds = Agent(FunctionModel(reply), name="a", tools=[work]), "", []
    async with open_cluster() as (cluster, client):
        await cluster.add(agent, count=2)
        async with client.session(agent).stream("Go.") as events:
            async for event in events:
                kinds.append(type(event))
                if isinstance(event, ToolProgress):
                    used.set()
                shown = "" if isinstance(event, TextReset) else shown
                shown += event.text if isinstance(event, TextDelta) else ""
                if shown == "It is ":
                    heard.set()
    assert shown == "It is done."
    assert [kinds.count(each) for each in (ToolStarted, ToolProgress, TextReset)] == [1, 1, 1]
    assert kinds[-2:] == [Replied, RunEnded]


async def test_the_deltas_of_a_run_that_was_too_quick_to_see_still_add_up(
    open_cluster, autojump_clock
):
    agent = scripted("All at once.")
    async with open_cluster() as (cluster, client):
        await cluster.add(agent)
        run = await client.session(agent).start("Go.")
        await run.wait()
        deltas = [event.text async for event in run.events() if isinstance(event, TextDelta)]
    assert deltas == ["All at once."]


async def test_a_stream_follows_its_run_from_a_dead_worker_to_the_next(
    open_cluster, autojump_clock
):
    async def reply(request):
        hosts.append(cluster.here())
        yield f"From {hosts[-1]}"
        await trio.sleep(60 if len(hosts) == 1 else 1)
        yield "."

    agent, hosts, shown = Agent(FunctionModel(reply), name="a"), [], ""
    async with open_cluster() as (cluster, client):
        await cluster.add(agent, count=2)
        async with client.session(agent).stream("Go.") as events:
            async for event in events:
                shown = "" if isinstance(event, TextReset) else shown
                shown += event.text if isinstance(event, TextDelta) else ""
                if len(hosts) == 1 and shown == f"From {hosts[0]}":
                    await cluster.kill(hosts[0])
    assert hosts[0] != hosts[1] and shown == f"From {hosts[1]}."


async def test_a_watcher_sees_a_wait_for_funds(open_cluster, autojump_clock):
    agent = scripted("Paid.")
    async with open_cluster() as (cluster, client):
        await cluster.add(agent)
        await client.budget("b").set(tokens=0)
        async with client.session(agent).stream("Go.", budget="b") as events:
            async for event in events:
                if isinstance(event, BudgetEmpty):
                    await client.budget("b").set(tokens=1000)
    assert event.outcome.output == "Paid."


async def test_another_client_approves_signals_and_cancels(open_cluster, autojump_clock):
    @tool(approval="required")
    def refund(context: Context[str]) -> str:
        """Refund."""
        return context.deps

    gate = Gate(cleanup=1)
    agent = scripted(Call("refund"), Call("wait"), Call("wait"), tools=[refund, gate.wait])
    async with open_cluster() as (cluster, client):
        await cluster.add(agent, count=2, deps=lambda tenant, metadata: f"{tenant} {metadata}")
        session = client.for_tenant("acme").session(agent, id="s")
        run = await session.start("Go.", metadata={"n": 1})
        async with open_runtime(store=cluster.store, cluster=cluster) as other:
            await other.approvals.approve((await other.approvals.next()).id)
            await gate.entered()
            await other.for_tenant("acme").session(agent, id="s").signal("No!", urgency="critical")
            await gate.entered(2)
            await (await other.get_run(run.id)).cancel()
        assert gate.inside == 0
        assert (await run.wait()).cancel_reason == "user"
        assert (await session.history())[2].text == "acme {'n': 1}"


async def test_draining_lets_a_tool_finish_and_holds_no_other_session_up(
    open_cluster, autojump_clock
):
    gate = Gate()
    slow = scripted(Call("wait"), "Done.", name="slow", tools=[gate.wait])
    async with open_cluster() as (cluster, client):
        agent = locator(cluster)
        await cluster.add(slow, agent, grace=300)
        run = await client.session(slow).start("Go.")
        await gate.entered()
        await cluster.add(slow, agent)
        cluster.nursery.start_soon(cluster.close, "w0")
        assert set(await homes_of(client, agent, count=8)) == {"w1"}
        gate.open()
        assert (await run.wait()).output == "Done."
        assert (gate.entries, await client.doubts.pending()) == (1, [])


async def test_what_a_client_cannot_do_is_refused_with_the_fix(open_cluster, autojump_clock):
    agent = scripted("Hello.")
    async with open_cluster() as (cluster, client):
        with pytest.raises(ClusterError, match=r"no worker on this store.*add_workers"):
            await client.session(agent).run("Go.")
        await cluster.add(agent)
        with pytest.raises(UnknownAgent, match=r"'other'.*agents="):
            await client.session(scripted(name="other")).run("Go.")
        with pytest.raises(ValueError, match=r"cannot reach a worker.*metadata="):
            await client.session(agent).run("Go.", deps=object())
        assert [each async for each in client.sessions()] == []
        for options, problem in [
            ({}, "postgresql://"),
            ({"store": cluster.store, "approve": print}, "approve= belongs"),
            ({"store": cluster.store, "tools": {"add": print}}, "tools= belongs"),
            ({"store": cluster.store, "models": {"agent": "openai:x"}}, "models= belongs"),
        ]:
            with pytest.raises(ValueError, match=problem):
                async with open_runtime(cluster=cluster, **options):
                    pass
    with pytest.raises(TypeError, match=r"Cluster\('desk'\)"):
        async with open_runtime(cluster="desk"):
            pass


async def test_without_a_connection_it_says_so_and_does_not_even_import_ray(tmp_path):
    cluster, was_imported = Cluster(), "ray" in sys.modules
    for attempt in (cluster.workers, cluster.drain, lambda: cluster.add_workers(scripted)):
        with pytest.raises(ClusterError, match=r'ray.init\(address="auto"\)'):
            await attempt()
    with pytest.raises(ClusterError, match="not connected"):
        async with open_runtime(store=f"sqlite:///{tmp_path}/store.db", cluster=cluster):
            pass
    assert ("ray" in sys.modules) == was_imported


async def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="letters, digits"):
        Cluster("a/b")
    with pytest.raises(TypeError, match="top of a module"):
        await Cluster().add_workers(lambda cluster: None)
    for name, value in {"count": 0, "library": "curio", "timeout": 0}.items():
        with pytest.raises(ValueError, match=f"{name}="):
            await Cluster().add_workers(scripted, **{name: value})
    for option in ("max_task_retries", "name"):
        with pytest.raises(ValueError, match=f"leave out '{option}'"):
            await Cluster().add_workers(scripted, ray_options={option: 1})
