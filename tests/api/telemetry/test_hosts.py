"""Spans within a host's own: a FastAPI request on asyncio, and a call to a served tool."""

import asyncio

import httpx2
import pytest
import trio
from fastapi import FastAPI

from greenroom import Agent, open_runtime, tool
from greenroom.effects import Harness
from greenroom.serving import Toolbox
from greenroom.simulation import Call, ScriptedModel
from support.loops import on_asyncio
from support.serving import by_header, in_process


@on_asyncio
async def test_requests_side_by_side_each_keep_their_tree(backend):
    both_are_in = asyncio.Barrier(2)

    async def find_order(customer: str) -> str:
        with backend.span("SELECT"):
            await both_are_in.wait()
        return "private result"

    script = ScriptedModel([Call("find_order", customer="private name"), "private answer"])
    clerk = Agent(script, name="clerk", instructions="private rules", tools=[find_order])
    script = ScriptedModel([Call("clerk", task="private task"), "private reply"])
    desk = Agent(script, name="desk", tools=[clerk.as_tool()])
    app = FastAPI()

    @app.middleware("http")
    async def trace_request(request, call_next):
        with backend.span("POST /ask"):
            return await call_next(request)

    @app.post("/ask")
    async def ask():
        return (await runtime.session(desk).run("private prompt")).output

    client = httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://localhost")
    with backend.span("startup"):
        async with open_runtime() as runtime, client:
            await asyncio.gather(client.post("/ask"), client.post("/ask"))
    request = [
        "  POST /ask",
        "    invoke_agent desk",
        "      chat scripted",
        "      execute_tool clerk",
        "        invoke_agent clerk",
        "          chat scripted",
        "          execute_tool find_order",
        "            SELECT",
        "          chat scripted",
        "      chat scripted",
    ]
    assert backend.outline() == ["startup", *request, *request]
    assert "private" not in backend.everything()
    assert backend.named("invoke_agent desk")[0]["gen_ai.request.model"] == "scripted"


async def test_a_request_continues_its_callers_trace_unless_the_host_has_a_span(backend):
    toolbox = Toolbox([Agent(ScriptedModel(["Hello."]), name="clerk")])

    async def trace_of_a_call(traceparent):
        await client.post("/tools/clerk", json={"task": "go"}, headers={"traceparent": traceparent})
        return backend.spans[-1].context.trace_id

    sent = f"00-{7:032x}-{8:016x}-01"
    async with in_process(toolbox) as client:
        assert await trace_of_a_call(sent) == 7
        assert await trace_of_a_call("nonsense") != 7
        with backend.span("POST") as own:
            assert await trace_of_a_call(sent) == own.context.trace_id


async def test_a_served_call_has_a_span_however_it_ends(backend, autojump_clock):
    async def hang(name: str):
        with backend.span("SELECT"):
            await trio.sleep_forever()

    toolbox = Toolbox([hang, Agent(ScriptedModel(["private reply"]), name="clerk")])
    async with in_process(toolbox, authenticate=by_header) as client:
        client.headers["Authorization"] = "acme"
        await client.post("/tools/clerk", json={"task": "private task"})
        await client.post("/tools/hang", json={})
        with trio.move_on_after(1):
            await client.post("/tools/hang", json={"name": "private name"})
    assert backend.outline() == [
        "execute_tool clerk",
        "  invoke_agent clerk",
        "    chat scripted",
        "execute_tool hang !input_invalid",
        "execute_tool hang !cancelled",
        "  SELECT",
    ]
    assert backend.named("execute_tool clerk")[0]["greenroom.tenant"] == "acme"
    assert len(backend.points()["gen_ai.execute_tool.duration"]) == 3
    assert "private" not in backend.everything()


@pytest.mark.parametrize(
    ("sensitivity", "arguments", "result"),
    [("internal", '{"text":"[REDACTED]!"}', "[REDACTED]!"), ("secret", "[secret]", "[secret]")],
)
async def test_the_content_of_a_served_call_has_no_secret(backend, sensitivity, arguments, result):
    @tool(sensitivity=sensitivity)
    async def echo(text: str) -> str:
        return text

    backend.instrument(content=True)
    async with in_process(Toolbox([echo], harness=Harness(redact=["hunter2"]))) as client:
        await client.post("/tools/echo", json={"text": "hunter2!"})
    (span,) = backend.named("execute_tool echo")
    assert (span["gen_ai.tool.call.arguments"], span["gen_ai.tool.call.result"]) == (
        arguments,
        result,
    )
