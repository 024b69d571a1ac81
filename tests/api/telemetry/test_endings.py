"""However work ends, its span does. The `backend` fixture checks that it is exactly once."""

import time

import pytest
import trio

from greenroom import Agent, Limits, ModelError, open_runtime, tool
from greenroom.simulation import Call, ScriptedModel

CHAT = "chat scripted"


@tool(approval="required")
async def refund() -> str:
    return "refunded"


async def hang() -> None:
    await trio.sleep_forever()


def agent_calling(function, name):
    return Agent(ScriptedModel([Call(name), "done"]), name="a", tools=[function])


async def test_each_attempt_and_fallback_has_a_span(backend, autojump_clock):
    slow = ScriptedModel(["late", "late"], name="slow", latency=9, timeout=1, retries=1)
    flaky = ScriptedModel([ModelError("No.", kind="rate_limit"), "done"], name="flaky")
    await Agent([slow, flaky], name="a").run("go")
    assert backend.outline() == [
        "invoke_agent a",
        *["  chat slow !timeout"] * 2,
        "  chat flaky !rate_limit",
        "  chat flaky",
    ]
    assert [each["greenroom.attempt"] for each in backend.named("chat flaky")] == [0, 1]


def test_a_run_that_fails_or_reaches_a_limit_says_why(backend):
    Agent(ScriptedModel([ModelError("No.", kind="auth")]), name="a").run_sync("go")
    agent_calling(refund, "refund").run_sync("go", limits=Limits(turns=1))
    runs = [line for line in backend.outline() if line.startswith("invoke")]
    assert runs == ["invoke_agent a !auth", "invoke_agent a !max_turns"]


def test_calls_that_fail_or_never_start_have_spans(backend):
    async def crash() -> None:
        raise KeyError

    script = [[Call("crash"), Call("refund"), Call("made_up")], "done"]
    Agent(ScriptedModel(script), name="a", tools=[crash, refund]).run_sync("go")
    assert sorted(line for line in backend.outline() if "execute_tool" in line) == [
        "  execute_tool _OTHER !tool_unknown",
        "  execute_tool crash !execution_failed",
        "  execute_tool refund !approval_denied",
    ]


async def test_a_timeout_ends_the_spans_of_the_whole_tree(backend, autojump_clock):
    child = agent_calling(hang, "hang")
    parent = Agent(ScriptedModel([Call("a", task="go")]), name="p", tools=[child.as_tool()])
    await parent.run("go", timeout=5)
    assert [line.strip() for line in backend.outline() if CHAT not in line] == [
        "invoke_agent p !timeout",
        "execute_tool a !failed",
        "invoke_agent a !timeout",
        "execute_tool hang !cancelled",
    ]
    assert backend.named("execute_tool hang")[0]["greenroom.tool.result"] == "in_doubt"


async def test_closing_ends_the_spans_of_running_and_queued_runs(backend, autojump_clock):
    async with open_runtime() as runtime:
        session = runtime.session(Agent(ScriptedModel(["slow"], latency=9), name="a"))
        await session.start("1")
        await session.start("2")
        await trio.sleep(1)
    cancelled = "invoke_agent a !cancelled"
    assert backend.outline() == [cancelled, f"  {CHAT} !cancelled", cancelled]


async def test_a_cancel_at_any_moment_leaves_no_span_open(backend):
    child = agent_calling(refund, "refund")
    parent = Agent(ScriptedModel([Call("a", task="go"), "ok"]), tools=[child.as_tool()])

    async def approve(request):
        return True

    async with open_runtime(approve=approve) as runtime:
        for passes in range(1000):
            run = await runtime.session(parent).start("go")
            for _ in range(passes):
                await trio.lowlevel.checkpoint()
            await run.cancel()
            assert backend.are_all_ended
            if (await run.wait()).termination == "completed":
                break
    assert 10 < passes < 999


async def test_one_span_covers_a_call_and_its_wait_for_approval(backend, monkeypatch):
    clock = [1.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])

    async def approve(request):
        clock[0] += 60
        return True

    @tool(approval="required")
    async def refund() -> None:
        clock[0] += 2

    await agent_calling(refund, "refund").run("go", approve=approve)
    [span] = [span for span in backend.spans if span.name == "execute_tool refund"]
    asked, settled = span.events
    assert asked.name == "greenroom.approval.requested"
    assert settled.attributes == {"greenroom.approval.verdict": "approved"}
    [point] = backend.points()["gen_ai.execute_tool.duration"]
    assert (point.count, point.sum) == (1, 2)


FIRST_LIFE = ["invoke_agent a ...", f"  {CHAT}", "  execute_tool refund ..."]
SECOND_LIFE = ["invoke_agent a", "  execute_tool refund", f"  {CHAT}"]


def indented(lines):
    return [f"  {line}" for line in lines]


async def test_a_run_that_was_unloaded_goes_on_in_its_trace(backend, tmp_path, autojump_clock):
    async with open_runtime(store=f"sqlite:///{tmp_path}/s.db") as runtime:
        run = await runtime.session(agent_calling(refund, "refund")).start("go")
        request = await runtime.approvals.next()
        await trio.sleep(5)
        assert backend.outline() == FIRST_LIFE
        await runtime.approvals.approve(request.id)
        await run.wait()
    assert backend.outline() == FIRST_LIFE + indented(SECOND_LIFE)
    assert [point.count for point in backend.points()["gen_ai.invoke_agent.duration"]] == [1]


@pytest.mark.parametrize("has_caller", [True, False])
async def test_another_runtime_goes_on_under_the_first_caller(backend, tmp_path, has_caller):
    agent = agent_calling(refund, "refund")
    options = {"store": f"sqlite:///{tmp_path}/s.db", "agents": [agent], "unload_after": None}
    async with open_runtime(**options) as runtime:
        if has_caller:
            with backend.span("ask"):
                run = await runtime.session(agent).start("go")
        else:
            run = await runtime.session(agent).start("go")
        request = await runtime.approvals.next()
    with backend.span("approve"):
        async with open_runtime(**options) as runtime:
            await runtime.approvals.approve(request.id)
            await (await runtime.get_run(run.id)).wait()
    if has_caller:
        assert backend.outline() == ["ask", *indented(FIRST_LIFE + SECOND_LIFE), "approve"]
    else:
        assert backend.outline() == [*FIRST_LIFE, "approve", *SECOND_LIFE]
    assert {each["greenroom.run.id"] for each in backend.named("invoke_agent a")} == {run.id}


async def test_a_sub_agent_is_resumed_under_its_parent(backend, tmp_path):
    child = agent_calling(refund, "refund")
    parent = Agent(ScriptedModel([Call("a", task="go"), "ok"]), name="p", tools=[child.as_tool()])
    options = {"store": f"sqlite:///{tmp_path}/s.db", "agents": [parent], "unload_after": None}
    async with open_runtime(**options) as runtime:
        run = await runtime.session(parent).start("go")
        request = await runtime.approvals.next()
    async with open_runtime(**options) as runtime:
        await runtime.approvals.approve(request.id)
        await (await runtime.get_run(run.id)).wait()
    assert backend.outline() == [
        *("invoke_agent p ...", f"  {CHAT}", "  execute_tool a ..."),
        *indented(indented(FIRST_LIFE)),
        *("invoke_agent p", *indented(SECOND_LIFE), "  execute_tool a", f"  {CHAT}"),
    ]
