"""What runs on trio and does real I/O, through libraries that ask which loop they are on."""

import os
import sys

import pytest

from greenroom import Agent, OpenAIChat, open_runtime
from greenroom.effects import McpServer
from greenroom.effects._bridge.entries import bridged, bridged_context
from greenroom.events import TextDelta
from greenroom.simulation import Call
from support.agents import results, scripted
from support.loops import on_asyncio, run_cleanly
from support.provider import open_provider, text_chunk

SERVER = """
import json, os, sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shop", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "pid", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": str(os.getpid())}]},
}
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = RESULTS.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


@on_asyncio
async def test_leaving_a_stream_closes_the_models_connection():
    async def handler(exchange):
        await exchange.start()
        await exchange.send(text_chunk("Hello"))
        await exchange.hang()

    async with bridged_context(open_provider)(handler) as provider, open_runtime() as runtime:
        agent = Agent(OpenAIChat("fake", base_url=provider.url))
        async with runtime.session(agent).stream("Hi") as events:
            while not isinstance(event := await anext(events), TextDelta):
                pass
        await bridged(provider.wait_all_closed)()
        assert (event.text, (await events.run.wait()).cancel_reason) == ("Hello", "user")


def test_an_mcp_server_is_called_and_ends_with_the_runtime():
    async def main():
        shop = McpServer("shop", command=[sys.executable, "-S", "-c", SERVER])
        async with open_runtime(approve=lambda request: True) as runtime:
            session = runtime.session(scripted(Call("shop__pid"), "done", tools=[shop]))
            await session.run("go")
            [result] = await results(session)
        with pytest.raises(ProcessLookupError):
            os.kill(int(result.text), 0)

    run_cleanly(main)
