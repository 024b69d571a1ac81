"""An agent as a served tool."""

from dataclasses import dataclass

import pytest
import trio

from greenroom import Agent, Context, Limits, tool
from greenroom.serving import Toolbox
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from support.serving import by_header, in_process, mcp_client, on_loopback, reply_in

TASK = {"task": "Refund order 12."}


def calling(name, **arguments):
    """A model that makes one call, and answers with its result."""

    async def reply(request):
        last = request.messages[-1]
        return last.text if last.role == "tool" else Call(name, **arguments)

    return FunctionModel(reply)


@tool(approval="required")
async def refund() -> str:
    return "Refunded."


CLERK = Agent(calling("refund"), name="clerk", tools=[refund])
DESK = Agent(calling("clerk", **TASK), name="desk", tools=[CLERK.as_tool()])


async def test_it_runs_for_the_callers_tenant_with_its_deps():
    async def whoami(context: Context[str]) -> str:
        return f"{context.deps}, {context.metadata['caller']}"

    agent = Agent(calling("whoami"), tools=[whoami])
    toolbox = Toolbox([agent.as_tool(name="ask", description="Ask me.")])
    options = {"authenticate": by_header, "deps": lambda tenant, metadata: f"deps of {tenant}"}
    async with in_process(toolbox, **options) as client:
        client.headers["Authorization"] = "acme/ana"
        (listed,) = (await client.get("/tools")).json()["tools"]
        reply = (await client.post("/tools/ask", json=TASK)).json()
        assert len([each async for each in client.runtime.for_tenant("acme").sessions()]) == 1
    assert (listed["description"], listed["inputSchema"]["required"]) == ("Ask me.", ["task"])
    assert reply["output"] == "deps of acme, ana"
    assert toolbox.agents == (agent,)


async def test_its_output_type_is_json():
    @dataclass
    class Quote:
        cents: int

    agent = Agent(ScriptedModel(['{"cents": 5}']), output_type=Quote)
    async with in_process(Toolbox([agent])) as client:
        assert (await client.post("/tools/agent", json=TASK)).json()["output"] == {"cents": 5}


async def test_a_run_that_does_not_complete_is_an_error_without_the_providers_words(caplog):
    async def fail(request):
        raise OSError("password")

    async def idle():
        return "nothing"

    broken = Agent(FunctionModel(fail), name="broken")
    endless = Agent(calling("idle"), name="endless", tools=[idle], limits=Limits(turns=1))
    async with in_process(Toolbox([broken, endless])) as client:
        failed = await client.post("/tools/broken", json=TASK)
        limited = await client.post("/tools/endless", json=TASK)
    assert failed.status_code == 500
    assert "password" not in failed.text and "password" in caplog.text
    assert "did not complete: max_turns" in limited.json()["error"]["message"]


@pytest.mark.parametrize("name", ["clerk", "desk"])
@pytest.mark.parametrize("wait", [0, 60])
async def test_a_gated_call_that_nobody_answers_is_denied(name, wait, autojump_clock):
    async with in_process(Toolbox([CLERK, DESK], approval_wait=wait)) as client:
        bystander = await client.runtime.session(CLERK).start("Refund order 13.")
        reply = (await client.post(f"/tools/{name}", json=TASK)).json()
        assert [each.run_id for each in await client.runtime.approvals.pending()] == [bystander.id]
    assert "needs a person's approval" in reply["output"]
    assert trio.current_time() == wait


async def test_a_person_can_answer_within_the_wait(tmp_path):
    async def approve(approvals):
        await approvals.approve((await approvals.next()).id)

    toolbox = Toolbox([DESK], approval_wait=300)
    options = {"store": f"sqlite:///{tmp_path}/desk.db", "unload_after": 0}
    async with in_process(toolbox, **options) as client, trio.open_nursery() as nursery:
        nursery.start_soon(approve, client.runtime.approvals)
        assert (await client.post("/tools/desk", json=TASK)).json()["output"] == "Refunded."


@pytest.mark.parametrize(("seconds", "status"), [(100, 200), (1000, 504)])
async def test_the_runtimes_callback_has_as_long_as_the_agent(seconds, status, autojump_clock):
    async def approve(request):
        await trio.sleep(seconds)
        return True

    async with in_process(Toolbox([DESK]), approve=approve) as client:
        assert (await client.post("/tools/desk", json=TASK)).status_code == status
        assert await client.runtime.approvals.pending() == []
    assert trio.current_time() == pytest.approx(min(seconds, 600))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_progress_and_a_cancel_cross_mcp(mode):
    heard, stopped = [], trio.Event()

    async def search(context: Context):
        context.progress("Page 1")
        try:
            await trio.sleep_forever()
        finally:
            stopped.set()

    async def hear(progress, total, message):
        heard.append(message)
        if message == "Page 1":
            scope.cancel()

    toolbox = Toolbox([Agent(calling("search"), tools=[search]), CLERK])
    async with on_loopback(toolbox) as (url, runtime), mcp_client(url, mode) as client:
        with trio.CancelScope() as scope:
            await client.call_tool("agent", TASK, progress_callback=hear)
        notices = runtime.events()
        in_doubt, ended = await anext(notices), await anext(notices)
        assert in_doubt.tool == "search"
        assert ended.outcome.cancel_reason == "user" and stopped.is_set()
        assert "approval" in reply_in(await client.call_tool("clerk", TASK))["output"]
    assert heard == ["Calling search", "Page 1"]
