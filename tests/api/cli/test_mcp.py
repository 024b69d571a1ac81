"""`greenroom mcp`, with the official client and with bare pipes."""

import json
import signal
import sys

import trio
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from greenroom._cli.hosting import load_hosted
from support.serving import reply_in

SHOP = """
import anyio, asyncio, os, subprocess
from greenroom.serving import Toolbox

print("Loading")

def add(a: int, b: int) -> int:
    subprocess.run("cat; echo Adding", shell=True)
    return a + b

hanging = []

async def hang(context: Context) -> None:
    hanging.append(anyio.Event())
    context.progress("Hanging")
    try:
        await anyio.sleep_forever()
    finally:
        print("Cleaned up")
        hanging[-1].set()

async def has_stopped() -> bool:
    await hanging[-1].wait()
    return True

clerk = Agent(FunctionModel(refund_and_echo), name="clerk", tools=[refund])
toolbox = Toolbox([add, hang, has_stopped, clerk])
"""


async def test_the_official_client_lists_calls_and_cancels(shell):
    async def cancel(*progress):
        scope.cancel()

    shell.write("shop.py", SHOP)
    arguments = ["-m", "greenroom", "mcp", "shop.py", "--runs-on", "trio"]
    command = StdioServerParameters(command=sys.executable, args=arguments, cwd=shell.folder)
    with (shell.folder / "stderr").open("w") as stderr:
        async with Client(stdio_client(command, stderr)) as client:
            listed = (await client.list_tools()).tools
            assert [each.name for each in listed] == ["add", "hang", "has_stopped", "clerk"]
            assert reply_in(await client.call_tool("add", {"a": 1, "b": 2}))["output"] == 3
            asked = reply_in(await client.call_tool("clerk", {"task": "refund it"}))
            assert "needs a person's approval" in asked["output"]
            with trio.CancelScope() as scope:
                await client.call_tool("hang", progress_callback=cancel)
            assert reply_in(await client.call_tool("has_stopped"))["ok"]
    assert (shell.folder / "stderr").read_text().startswith("Loading\nAdding\n")


def line(method, id=None, **params):
    head = {"jsonrpc": "2.0", "id": id} if id else {"jsonrpc": "2.0"}
    return json.dumps(head | {"method": method, "params": params}) + "\n"


CLIENT = {"name": "test", "version": "1"}
HANDSHAKE = line(
    "initialize", 1, protocolVersion="2025-06-18", capabilities={}, clientInfo=CLIENT
) + line("notifications/initialized")


async def test_it_outlasts_bad_lines_and_cleans_up_when_it_is_stopped(shell):
    shell.write("shop.py", SHOP)
    async with shell.start("mcp", "shop.py") as command:
        await command.type(HANDSHAKE + "not JSON\n")
        await command.type(line("tools/call", 2, name="add", arguments={"a": "x" * 5_000_000}))
        await command.type(line("tools/call", 3, name="hang", _meta={"progressToken": 3}))
        await command.out.expect("Hanging")
        command.process.send_signal(signal.SIGTERM)
        result = await command.finish()
    assert result.status == 0
    assert "Cleaned up" in result.err
    assert "Traceback" not in result.err
    replies = {each.get("id"): each for each in map(json.loads, result.out.splitlines())}
    assert "longer than the limit" in replies[2]["error"]["message"]


async def test_a_file_without_a_toolbox_serves_its_agents(shell):
    shell.write("desk.py", "desk = Agent(FunctionModel(echo_last), name='desk')")
    async with shell.start("mcp", "desk.py") as command:
        await command.type(HANDSHAKE + line("tools/call", 2, name="desk", arguments={"task": "hi"}))
        await command.out.expect("heard hi")
        await command.keyboard.aclose()
        assert (await command.finish()).status == 0


def test_a_toolboxs_agent_is_not_served_around_its_grant(shell, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    shell.write("boxed_shop.py", SHOP + "other = Agent(FunctionModel(echo_last), name='other')")
    hosted = load_hosted(str(shell.folder / "boxed_shop.py"), store=None, model=None)
    assert [agent.name for agent in hosted.agents] == ["other"]
