"""A remote child runs on another worker, and all that holds of a local child holds of it."""

import sys

import pytest
import trio

from greenroom import Agent, Limits, Policy, Prices, tool
from greenroom.effects._stores.errors import StoreError
from greenroom.events import ChildRequested, TextDelta
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from greenroom.workflows import Spawn, Workflow
from support.agents import Gate, add, scripted


def above(child, name="parent", *, copies=1, also=(), terms=None, **options):
    calls = [Call(child.name, task="Go.")] * copies + [Call(each.__name__) for each in also]
    tools = [child.as_tool(**{"isolation": "remote", **(terms or {})}), *also]
    return Agent(
        ScriptedModel([calls, f"{name} done"], prices=PRICES), name=name, tools=tools, **options
    )


PRICES = Prices(input=1e6, output=1e6)  # One for each token.


def looping(name, *, latency):
    async def reply(request):
        await trio.sleep(latency)
        is_refused = request.messages[-1].code is not None
        return "I ran out." if is_refused else Call("add", a=len(request.messages), b=1)

    tools = [tool(add, cost={"credits": 1})]
    return Agent(FunctionModel(reply, prices=PRICES), name=name, tools=tools)


class Post:
    """A gate that notes on which workers it is entered."""

    def __init__(self, cluster, **options):
        self.gate, self.workers = Gate(**options), []

        async def wait() -> str:
            """Wait."""
            self.workers.append(cluster.here())
            return await self.gate.wait()

        self.agent = scripted(Call("wait"), "child done", name="child", tools=[wait])


async def child_of(client, run):
    async for event in run.events():
        if isinstance(event, ChildRequested):
            await trio.sleep(1)
            break
    return await client.get_run(event.child_id)


def owner_of(cluster, run):
    return next(n for n, each in cluster.members.items() if run.id in each.core.services.runs)


@pytest.mark.parametrize("workers", [1, 2])
async def test_it_runs_on_another_worker_if_there_is_one(open_cluster, autojump_clock, workers):
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        parent = above(post.agent, instructions="Be brief.", terms={"inherits": "system_only"})
        await cluster.add(parent, count=workers)
        session = client.session(parent)
        run = await session.start("Go.")
        await post.gate.entered()
        assert (post.workers == [owner_of(cluster, run)]) == (workers == 1)
        post.gate.open()
        outcome = await run.wait()
        assert (outcome.usage.model_calls, outcome.usage.sub_agents) == (4, 1)
        assert (await session.history())[2].text == "child done"
        assert "Be brief." in post.agent.model.requests[0].instructions
        await session.delete()


async def test_a_workflow_s_nodes_can_be_remote(open_cluster, autojump_clock):
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        flow = Workflow("flow", [Spawn("a", post.agent, isolation="remote")])
        await cluster.add(flow, count=2)
        run = await client.session(flow).start("Go.")
        await post.gate.entered()
        assert post.workers != [owner_of(cluster, run)]
        post.gate.open()
        assert (await run.wait()).output == "child done"


async def test_its_text_can_be_watched(open_cluster, autojump_clock):
    heard = trio.Event()

    async def reply(request):
        yield "Hello"
        await heard.wait()

    parent = above(Agent(FunctionModel(reply), name="child"))
    async with open_cluster() as (cluster, client):
        await cluster.add(parent, count=3)
        child = await child_of(client, await client.session(parent).start("Go."))
        async for event in child.events():
            if isinstance(event, TextDelta):
                heard.set()
        assert event.outcome.output == "Hello"


async def test_the_policies_and_terms_of_every_ancestor_bind_it(open_cluster, autojump_clock):
    ran = []

    def erase() -> str:
        """Erase."""
        ran.append("erase")

    def write() -> str:
        """Write."""
        ran.append("write")

    def read() -> str:
        """Read."""
        ran.append("read")

    calls = [Call("erase"), Call("write"), Call("read")]
    leaf = scripted(calls, "leaf done", name="leaf", tools=[erase, write, read])
    terms = {"allowed_tools": ["leaf", "erase", "read"]}
    root = above(above(leaf, "middle"), terms=terms, policy=Policy(vetoed=["erase"]))
    async with open_cluster() as (cluster, client):
        await cluster.add(root, count=3)
        assert (await client.session(root).run("Go.")).usage.sub_agents == 2
    assert ran == ["read"]


@pytest.mark.parametrize(
    ("limits", "is_kept"),
    [
        (Limits(model_calls=11, tokens=sys.maxsize), lambda used: used.model_calls == 11),
        (Limits(tool_calls=7), lambda used: used.tool_calls == 7),
        (Limits(spend={"credits": 6}), lambda used: used.spend == {"credits": 6}),
        # Each child's last call and the root's closing call overshoot, by under 150 tokens each.
        (Limits(tokens=900), lambda used: 900 <= used.tokens < 1500),
        (Limits(cost=900), lambda used: 900 <= used.cost < 1500),
    ],
    ids=["model_calls", "tool_calls", "spend", "tokens", "cost"],
)
async def test_remote_siblings_share_the_root_s_budget(
    open_cluster, autojump_clock, limits, is_kept
):
    child = looping("child", latency=0.1)
    root = above(child, copies=3, limits=limits)
    async with open_cluster() as (cluster, client):
        await cluster.add(root, count=2)
        usage = (await client.session(root).run("Go.")).usage
    assert usage.model_calls == len(child.model.requests) + len(root.model.requests)
    assert len({request.session_id for request in child.model.requests}) == 3
    assert is_kept(usage), usage


async def test_what_it_has_used_still_counts_after_its_parent_s_worker_dies(
    open_cluster, autojump_clock
):
    child = looping("child", latency=0.2)
    root = above(child, limits=Limits(model_calls=12))
    async with open_cluster() as (cluster, client):
        await cluster.add(root, count=3)
        run = await client.session(root).start("Go.")
        await trio.sleep(1)
        await cluster.kill(owner_of(cluster, run))
        assert (await run.wait()).usage.model_calls == 12


async def test_a_cancel_returns_once_every_remote_descendant_has_stopped(
    open_cluster, autojump_clock
):
    async with open_cluster() as (cluster, client):
        post = Post(cluster, cleanup=1)
        root = above(above(post.agent, "middle"))
        await cluster.add(root, count=3)
        run = await client.session(root).start("Go.")
        await post.gate.entered()
        assert (await run.cancel()).cancel_reason == "user"
        assert (post.gate.inside, cluster.live_runs()) == (0, 0)


async def test_it_can_be_cancelled_alone(open_cluster, autojump_clock):
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        await cluster.add(root := above(post.agent), count=2)
        run = await client.session(root).start("Go.")
        assert (await (await child_of(client, run)).cancel()).cancel_reason == "user"
        assert (await run.wait()).output == "parent done"


@pytest.mark.parametrize(
    ("ending", "pause"),
    [*(("approve", n / 4) for n in (0, 1, 2, 3, 8)), *(("cancel", n / 4) for n in (1, 2, 8))],
)
async def test_its_wait_for_a_person_ends_however_far_it_is_unloaded(
    open_cluster, autojump_clock, pause, ending
):
    refunds = []

    @tool(approval="required")
    async def refund() -> str:
        """Refund."""
        await trio.sleep(0.5)
        refunds.append(1)

    root = above(above(scripted(Call("refund"), "Done.", name="leaf", tools=[refund]), "middle"))
    async with open_cluster() as (cluster, client):
        await cluster.add(root, count=2, unload_after=0.3)
        run = await client.session(root).start("Go.")
        request = await client.approvals.next()
        assert request.path == ("parent", "middle", "leaf")
        await trio.sleep(pause)
        assert pause < 2 or cluster.live_runs() == 0
        await (run.cancel() if ending == "cancel" else client.approvals.approve(request.id))
        assert (await run.wait()).usage.sub_agents == 2
        assert (refunds, await client.approvals.pending()) == ([1] * (ending == "approve"), [])


@pytest.mark.parametrize("victim", ["host", "parent"])
async def test_a_death_on_either_side_leaves_its_call_in_doubt_and_not_repeated(
    open_cluster, autojump_clock, victim
):
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        await cluster.add(root := above(post.agent), count=3)
        run = await client.session(root).start("Go.")
        await post.gate.entered()
        await cluster.kill(post.workers[0] if victim == "host" else owner_of(cluster, run))
        assert (await run.wait()).output == "parent done"
        await trio.sleep(0.3)  # A host learns of the next epoch at its next look.
        assert (post.gate.entries, post.gate.inside) == (1, 0)
        assert [each.tool for each in await client.doubts.pending()] == ["wait"]


async def test_a_silent_host_is_shut_out_and_a_local_sibling_may_finish(
    open_cluster, autojump_clock
):
    sibling = Gate()
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        await cluster.add(root := above(post.agent, also=[sibling.wait]), count=3, lease=4000)
        run = await client.session(root).start("Go.")
        await post.gate.entered()
        cluster.cut_off.add(post.workers[0])
        await cluster.evict(post.workers[0])
        await trio.sleep(1)
        sibling.open()
        assert (await run.wait()).output == "parent done"
        await trio.sleep(0.3)
        assert (post.gate.entries, post.gate.inside, sibling.entries) == (1, 0, 1)
        assert [each.path for each in await client.doubts.pending()] == [("parent", "child")]


async def test_a_cancel_that_meets_a_dead_host_still_ends_the_child(open_cluster, autojump_clock):
    async with open_cluster() as (cluster, client):
        post = Post(cluster, cleanup=2)
        await cluster.add(root := above(post.agent), count=3)
        run = await client.session(root).start("Go.")
        child = await child_of(client, run)
        cluster.nursery.start_soon(run.cancel)
        await trio.sleep(1)
        await cluster.kill(post.workers[0])
        assert (await run.wait()).cancel_reason == (await child.wait()).cancel_reason == "user"


@pytest.mark.parametrize("leaver", ["host", "parent"])
async def test_draining_either_side_leaves_nothing_in_doubt(open_cluster, autojump_clock, leaver):
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        await cluster.add(root := above(post.agent), count=2)
        run = await client.session(root).start("Go.")
        await post.gate.entered()
        name = post.workers[0] if leaver == "host" else owner_of(cluster, run)
        cluster.nursery.start_soon(cluster.close, name)
        await trio.sleep(1)
        post.gate.open()
        assert (await run.wait()).output == "parent done"
        assert (post.gate.entries, await client.doubts.pending()) == (1, [])


async def test_a_child_that_cannot_be_stored_is_not_tried_over_and_over(
    open_cluster, autojump_clock
):
    child = scripted("Poison.", name="child")
    async with open_cluster() as (cluster, client):
        write = cluster.store.write

        async def refuse_poison(batch):
            return [
                StoreError("Too big.") if "Poison." in repr(each) else (await write([each]))[0]
                for each in batch
            ]

        cluster.store.write = refuse_poison
        await cluster.add(root := above(child), count=2)
        await client.session(root).start("Go.")
        await trio.sleep(4)
    assert len(child.model.requests) == 2  # Once for each worker that may take the tree.


@pytest.mark.parametrize("target", ["root", "child"])
async def test_a_cancel_does_not_wait_out_the_grace_of_a_draining_host(
    open_cluster, autojump_clock, target
):
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        await cluster.add(root := above(post.agent), count=2, grace=15)
        run = await client.session(root).start("Go.")
        child = await child_of(client, run)
        cluster.nursery.start_soon(cluster.close, post.workers[0])
        await trio.sleep(1)
        with trio.fail_after(10):
            assert (await (run if target == "root" else child).cancel()).cancel_reason == "user"
        assert (post.gate.entries, post.gate.inside) == (1, 0)


async def test_a_timeout_still_stops_the_tools_of_a_tree_that_has_lost_a_host(
    open_cluster, autojump_clock
):
    sibling = Gate()
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        await cluster.add(root := above(post.agent, also=[sibling.wait]), count=2)
        await client.session(root).start("Go.", timeout=20)
        await post.gate.entered()
        await cluster.kill(post.workers[0])
        await trio.sleep(21)
        assert (sibling.entries, sibling.inside) == (1, 0)


@pytest.mark.parametrize("ending", ["completed", "user_abort"])
async def test_a_host_that_has_a_heartbeat_but_never_answers_is_given_up(
    open_cluster, autojump_clock, ending
):
    async with open_cluster() as (cluster, client):
        post = Post(cluster)
        await cluster.add(root := above(post.agent), count=2, lease=4)
        run = await client.session(root).start("Go.")
        await post.gate.entered()
        cluster.cut_off.add(post.workers[0])
        with trio.fail_after(20):
            outcome = await (run.wait() if ending == "completed" else run.cancel())
        await trio.sleep(0.3)
        assert (outcome.termination, post.gate.entries, post.gate.inside) == (ending, 1, 0)
