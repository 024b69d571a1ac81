"""On an asyncio host, tools run on its loop, and a cancel leaves no task on it."""

import asyncio

import pytest

from greenroom import Agent, Context
from greenroom.effects import invoke
from greenroom.serving import Grant, Toolbox, check_adapter
from greenroom.simulation import Call, ScriptedModel
from support.loops import Teller, on_asyncio
from support.serving import http_client, in_process, mcp_client, on_loopback, reply_in


@pytest.fixture(autouse=True)
def _without_the_sdks_watcher(monkeypatch):
    """For early clients, its streams start one task for the life of the loop, to watch uvicorn."""
    monkeypatch.setattr("sse_starlette.sse._ensure_watcher_started_on_this_loop", lambda: None)


@on_asyncio
async def test_tools_grants_and_deps_run_on_the_hosts_loop():
    loops = []

    async def grant(identity, tool, arguments):
        loops.append(asyncio.current_task().get_loop())
        return Grant()

    async def deps(tenant, metadata):
        loops.append(asyncio.current_task().get_loop())
        return await asyncio.sleep(0, "pool")

    async def query(context: Context[str]) -> str:
        loops.append(asyncio.current_task().get_loop())
        return await asyncio.sleep(0, context.deps)

    agent = Agent(ScriptedModel([Call("query"), "Done."]), tools=[query])
    async with in_process(Toolbox([query, agent], grant=grant), deps=deps) as client:
        assert (await client.post("/tools/query", json={})).json()["output"] == "pool"
        assert (await client.post("/tools/agent", json={"task": "Go"})).json()["output"] == "Done."
    assert loops == [asyncio.get_running_loop()] * 6
    await check_adapter(invoke)


@pytest.mark.parametrize("name", ["pay", "agent"])
@pytest.mark.parametrize("transport", ["http", "auto", "legacy"])
@on_asyncio
async def test_a_cancel_reaches_the_tool_once_and_lets_it_roll_back(transport, name):
    teller = Teller()
    agent = Agent(ScriptedModel([Call("pay"), "Paid."]), tools=[teller.pay])
    arguments = {"task": "Pay."} if name == "agent" else {}

    async def ignore(*progress):
        pass

    async with on_loopback(Toolbox([teller.pay, agent])) as (url, _):
        opened = http_client(url) if transport == "http" else mcp_client(url, transport)
        async with opened as client:
            call = asyncio.create_task(
                client.post(f"/tools/{name}", json=arguments)
                if transport == "http"
                else client.call_tool(name, arguments, progress_callback=ignore)
            )
            await teller.started.wait()
            call.cancel()
            await asyncio.wait([call, teller.task])
    assert teller.rolled_back


@on_asyncio
async def test_progress_crosses_from_an_asyncio_tool():
    heard = asyncio.Event()

    async def work(context: Context) -> bool:
        context.progress("Begun")
        return await heard.wait()

    async def hear(progress, total, message):
        assert message == "Begun"
        heard.set()

    async with on_loopback(Toolbox([work])) as (url, _), mcp_client(url) as client:
        assert reply_in(await client.call_tool("work", progress_callback=hear))["output"] is True
