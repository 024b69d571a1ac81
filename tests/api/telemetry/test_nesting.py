import pytest
import trio
from opentelemetry import baggage, context

from greenroom import Agent, open_runtime
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from greenroom.workflows import Reduce, Spawn, Workflow

CHAT = "chat scripted"


def test_a_sub_agent_nests_under_its_call_and_the_run_under_its_caller(backend):
    def find() -> str:
        with backend.span("query"):
            return "found"

    clerk = Agent(ScriptedModel([Call("find"), "ok"]), name="clerk", tools=[find])
    script = [Call("clerk", task="Find it."), "done"]
    desk = Agent(ScriptedModel(script), name="desk", tools=[clerk.as_tool()])
    with backend.span("GET /"):
        desk.run_sync("Hello")
    assert backend.outline() == [
        "GET /",
        "  invoke_agent desk",
        f"    {CHAT}",
        "    execute_tool clerk",
        "      invoke_agent clerk",
        f"        {CHAT}",
        "        execute_tool find",
        "          query",
        f"        {CHAT}",
        f"    {CHAT}",
    ]


async def test_calls_and_sessions_side_by_side_keep_their_own_spans(backend, autojump_clock):
    async def work(label: str) -> None:
        await trio.sleep(1)
        with backend.span(f"{label} of {baggage.get_baggage('user')}"):
            await trio.sleep(1)

    script = [[Call("work", label="a"), Call("work", label="b")], "done"]
    agent = Agent(ScriptedModel(script), tools=[work])

    async def serve(user):
        context.attach(baggage.set_baggage("user", user))
        with backend.span(user):
            await runtime.session(agent).run("go")

    async with open_runtime() as runtime, trio.open_nursery() as nursery:
        nursery.start_soon(serve, "ana")
        nursery.start_soon(serve, "bo")
    for user in ("ana", "bo"):
        [request] = [span for span in backend.spans if span.name == user]
        assert backend.outline(request.context.span_id)[2:6] == [
            "  execute_tool work",
            f"    a of {user}",
            "  execute_tool work",
            f"    b of {user}",
        ]


async def test_a_queued_run_belongs_to_its_own_caller(backend, autojump_clock):
    agent = Agent(ScriptedModel(["one", "two"], latency=1), name="a")
    async with open_runtime() as runtime:
        session = runtime.session(agent)
        with backend.span("first"):
            await session.start("1")
        await session.run("2")
    assert backend.outline() == [
        *("first", "  invoke_agent a", f"    {CHAT}"),
        *("invoke_agent a", f"  {CHAT}"),
    ]


def test_a_span_that_a_model_opens_nests_under_its_chat(backend):
    async def reply(request):
        with backend.span("POST"):
            return "done"

    Agent(FunctionModel(reply), name="a").run_sync("go")
    assert backend.outline() == ["invoke_agent a", "  chat function", "    POST"]


def test_each_agent_that_is_handed_the_conversation_has_a_span(backend):
    billing = Agent(
        ScriptedModel([Call("transfer_to_triage")]), name="billing", handoffs=["triage"]
    )
    script = [Call("transfer_to_billing"), "done"]
    Agent(ScriptedModel(script), name="triage", handoffs=[billing]).run_sync("Hello")
    assert backend.outline() == [
        "invoke_agent triage",
        f"  {CHAT}",
        "  execute_tool transfer_to_billing",
        "  invoke_agent billing",
        f"    {CHAT}",
        "    execute_tool transfer_to_triage",
        "  invoke_agent triage",
        f"    {CHAT}",
    ]
    assert [point.count for point in backend.points()["gen_ai.invoke_agent.duration"]] == [1]


@pytest.mark.parametrize("fails", [False, True])
def test_the_nodes_of_a_workflow_nest_under_it(backend, fails):
    def report(notes: str) -> str:
        with backend.span("render"):
            pass
        return notes[99] if fails else notes

    writer = Agent(ScriptedModel(["noted"]), name="writer")
    Workflow("study", [Spawn("notes", writer), Reduce("report", report)]).run_sync("go")
    error = " !internal" if fails else ""
    assert backend.outline() == [
        f"invoke_workflow study{error}",
        "  invoke_agent writer",
        f"    {CHAT}",
        f"  execute_tool report{error}",
        "    render",
    ]
    assert backend.named("invoke_agent writer")[0]["greenroom.workflow.node"] == "notes"
