"""What reaches a tool, where it runs, and what stands in for it."""

import contextvars
import threading

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from greenroom import Agent, Context, open_runtime
from greenroom.simulation import Call, ScriptedModel
from support.agents import Till, above, add, kinds, results, scripted

request_id = contextvars.ContextVar("request_id", default=None)


def spy(seen, *, calls=1):
    async def look(context: Context[str]) -> None:
        seen.append(context)

    return scripted([Call("look")] * calls, "done", name="spy", tools=[look])


async def test_a_grandchilds_context_has_the_callers_deps_tenant_and_metadata(
    autojump_clock, runtime
):
    seen, deps = [], object()
    leaf = spy(seen, calls=2)
    session = runtime.for_tenant("acme").session(above(above(leaf, "middle")))
    await session.run("go", deps=deps, metadata={"user": [7]})
    assert [(c.deps, c.tenant, c.metadata, c.deadline) for c in seen] == [
        (deps, "acme", {"user": [7]}, None)
    ] * 2
    assert seen[0].effect_id != seen[1].effect_id
    assert leaf.model.requests[0].tools[0].schema["properties"] == {}


async def test_queued_runs_keep_their_own_deps_and_metadata(autojump_clock, runtime):
    seen = []
    agent = scripted(*[Call("look"), "done"] * 2, tools=spy(seen).tools, latency=1)
    session, metadata = runtime.session(agent), {"n": 1}
    await session.start("a", deps="first", metadata=metadata)
    metadata["n"] = 2
    await session.run("b")
    assert [(c.deps, c.metadata) for c in seen] == [("first", {"n": 1}), (None, {})]


async def test_the_factory_builds_deps_once_for_a_tree_that_was_given_none(autojump_clock):
    seen, built = [], []

    async def build(tenant, metadata):
        built.append((tenant, metadata))
        await trio.sleep(1)
        return "built"

    agent = above(spy(seen, calls=2), copies=2)
    async with open_runtime(deps=build) as runtime:
        await runtime.for_tenant("acme").session(agent).run("go", metadata={"n": 1})
        await runtime.session(agent).run("go", deps="given")
    assert built == [("acme", {"n": 1})]
    assert [context.deps for context in seen] == ["built"] * 4 + ["given"] * 4


async def test_a_failing_factory_keeps_the_tool_from_starting():
    seen = []
    async with open_runtime(deps=lambda tenant, metadata: 1 / 0) as runtime:
        session = runtime.session(spy(seen))
        assert (await session.run("go")).usage.tool_calls == 0
        assert (await kinds(session), seen) == (["failed"], [])


async def test_a_durable_run_that_needs_deps_is_refused_without_a_factory(sqlite):
    async with open_runtime(store=sqlite) as runtime:
        session = runtime.session(above(spy([])))
        with pytest.raises(ValueError, match=r"open_runtime\(deps=fn\)"):
            await session.start("go", deps="only until the next restart")
        assert await session.history() == await runtime.resume() == []


async def test_tools_and_callbacks_see_the_context_variables_of_their_own_caller():
    async def read_async() -> str:
        value = request_id.get()
        request_id.set("spoiled")
        return value

    def read_sync() -> str:
        return request_id.get()

    async def approve(request):
        approvers.append(request_id.get())
        return True

    async def send(name):
        request_id.set(name)
        runs.append(await session.start(name))

    script = Call("read_async"), Call("read_sync"), Call("refund", cents=1), "done"
    leaf = scripted(*script, name="leaf", tools=[read_async, read_sync, Till().refund])
    root = scripted(*[Call("leaf", task="go"), "done"] * 2, tools=[leaf.as_tool()])
    approvers, runs = [], []
    async with open_runtime(approve=approve) as runtime:
        session = runtime.session(root)
        for name in "ab":
            async with trio.open_nursery() as nursery:
                nursery.start_soon(send, name)
        await runs[-1].wait()
    finals = [request.messages for request in leaf.model.requests if len(request.messages) == 7]
    assert [(m[2].text, m[4].text) for m in finals] == [("a", "a"), ("b", "b")]
    assert approvers == ["a", "b"]


async def test_as_tool_is_named_after_the_agent_and_takes_a_task(autojump_clock, runtime):
    clerk = scripted("found it", name="clerk")
    calls = [Call("clerk", task="find 12"), Call("ask", task=12), Call("ask")]
    desk = scripted(calls, "", tools=[clerk.as_tool(), clerk.as_tool(name="ask", description="A")])
    session = runtime.session(desk)
    await session.run("private")
    plain, renamed = desk.model.requests[0].tools
    assert (plain.name, plain.schema["required"], renamed.description) == ("clerk", ["task"], "A")
    assert [[m.text for m in r.messages] for r in clerk.model.requests] == [["find 12"]]
    assert await kinds(session) == ["ok", "failed", "failed"]


async def test_a_childs_session_can_be_read_but_not_run(autojump_clock, runtime):
    clerk = Till().agent()
    await runtime.session(above(clerk)).start("go")
    session = runtime.session(clerk, id=(await runtime.approvals.next()).session_id)
    assert (await session.history())[0].text == "task 0"
    with pytest.raises(ValueError, match="only its parent"):
        await session.start("go")


async def test_doubles_replace_models_and_tools_by_name_at_every_depth():
    till, doubled = Till(), []

    async def fake_refund(cents: int) -> str:
        doubled.append(cents)
        return "faked"

    clerk = Agent("openai:small", name="clerk", tools=[till.refund])
    desk = Agent("openai:small", name="desk", tools=[clerk.as_tool()])
    models = {
        "desk": ScriptedModel([Call("clerk", task="go"), "desk done"]),
        "openai:small": ScriptedModel([Call("refund", cents=5), "clerk done"]),
    }
    async with open_runtime(models=models, tools={"refund": fake_refund}) as runtime:
        run = await runtime.session(desk).start("go")
        request = await runtime.approvals.next()
        assert doubled == []
        await runtime.approvals.approve(request.id)
        assert (await run.wait()).output == "desk done"
    assert (doubled, till.paid) == ([5], [])


@pytest.mark.parametrize(
    ("doubles", "meant"),
    [
        ({"tools": {"refnd": add}}, "refund"),
        ({"tools": {"Clerk": add}}, "clerk"),
        ({"models": {"clerks": ScriptedModel(["done"])}}, "clerk"),
    ],
)
async def test_a_misspelt_double_is_refused_before_the_real_thing_runs(doubles, meant):
    clerk = Till().agent()
    async with open_runtime(**doubles) as runtime:
        with pytest.raises(ValueError, match=f"the real '{meant}' would run"):
            await runtime.session(above(clerk)).start("go")
    assert not clerk.model.requests


async def test_a_double_for_another_agent_is_no_misspelling():
    first, second = scripted("real", name="worker_1"), scripted("real", name="worker_2")
    doubles = {"models": {"worker_2": ScriptedModel(["swapped"])}, "tools": {"unrelated": add}}
    async with open_runtime(agents=[second], **doubles) as runtime:
        assert (await runtime.session(first).run("go")).output == "real"
        assert (await runtime.session(second).run("go")).output == "swapped"


async def test_a_function_can_stand_in_for_a_sub_agent():
    async def fake_clerk(task: str) -> str:
        return f"faked {task}"

    async with open_runtime(tools={"clerk": fake_clerk}) as runtime:
        session = runtime.session(above(Agent("openai:small", name="clerk")))
        await session.run("go")
        assert [message.text for message in await results(session)] == ["faked task 0"]


class Threads:
    """A sync tool that blocks until it is released."""

    def __init__(self):
        self.entered = trio.Semaphore(0)
        self.released = threading.Event()
        self.callers = []

    def block(self, who: str) -> str:
        self.callers.append(who)
        trio.from_thread.run_sync(self.entered.release)
        assert self.released.wait(30)
        return "released"

    def agent(self, who, calls):
        return scripted([Call("block", who=who)] * calls, "done", tools=[self.block])


async def test_sync_tools_share_bounded_threads_and_one_tree_gets_half():
    threads = Threads()
    async with open_runtime(threads=4) as runtime:
        runs = []
        for who, expected in [("a", 2), ("b", 2), ("c", 0)]:
            runs.append(await runtime.session(threads.agent(who, calls=5)).start("go"))
            for _ in range(expected):
                await threads.entered.acquire()
        await wait_all_tasks_blocked(0.02)
        assert threads.callers == ["a", "a", "b", "b"]
        assert (await scripted(Call("add", a=1, b=1), "ok", tools=[add]).run("go")).output == "ok"
        threads.released.set()
        assert [(await run.wait()).usage.tool_calls for run in runs] == [5, 5, 5]


async def test_g1_a_cancelled_thread_is_abandoned_and_its_call_is_in_doubt():
    threads = Threads()
    async with open_runtime(threads=1) as runtime:
        session = runtime.session(threads.agent("a", calls=2))
        run = await session.start("go")
        await threads.entered.acquire()
        await run.cancel()
        threads.released.set()
        assert sorted(await kinds(session)) == ["in_doubt", "not_started"]
    assert threads.callers == ["a"]


async def test_g7_a_tool_whose_threads_are_stuck_is_refused_for_that_tenant_alone():
    threads = Threads()
    async with open_runtime(threads=2) as runtime:

        async def enter_and_abandon(tenant):
            run = await runtime.for_tenant(tenant).session(threads.agent(tenant, 1)).start("go")
            await threads.entered.acquire()
            await run.cancel()

        for _ in range(2 + 128):
            await enter_and_abandon("acme")
        session = runtime.for_tenant("acme").session(threads.agent("one too many", 1))
        assert (await session.run("go")).usage.tool_calls == 0
        assert "not started" in (await results(session))[0].text
        await enter_and_abandon("globex")
        threads.released.set()
    assert threads.callers == ["acme"] * 130 + ["globex"]
