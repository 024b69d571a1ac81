"""`greenroom serve`, as a real process."""

import re
import signal
import socket
from contextlib import asynccontextmanager

import pytest
from click.testing import CliRunner

from greenroom._cli.serve import serve
from support.served import Client, caller, keyed, refusal

DESK = """
import asyncio
from greenroom.serving import Toolbox

async def pack() -> str:
    print("packing", flush=True)
    return await asyncio.to_thread(input)

helper = Agent(ScriptedModel([Call("pack"), "Packed."]), name="helper", tools=[pack])
script = ScriptedModel([Call("helper", task="Pack."), "Sent."])
packer = Agent(script, name="packer", tools=[helper.as_tool()])
clerk = Agent(FunctionModel(refund_and_echo), name="clerk", tools=[refund])
toolbox = Toolbox([refund])
"""


@asynccontextmanager
async def serving(shell, *arguments, **options):
    async with shell.start("serve", *arguments, "--port", "0") as command:
        await command.out.expect("Listening on http://127.0.0.1:")
        await command.out.expect("\n")
        async with Client(re.search(r"http://\S+", command.out.text)[0], **options) as client:
            yield command, client


async def test_sigterm_drains_and_the_next_process_goes_on(shell):
    shell.write("desk.py", DESK)
    shell.env["GREENROOM_TOKEN"] = "s3cret"
    arguments, token = ["desk.py", "--store", "sqlite:///desk.db"], caller("Bearer s3cret")
    asking = {
        "prompt": "refund",
        "agent": "clerk",
        "on_disconnect": "cancel",
        "headers": keyed("k"),
    }

    async with serving(shell, *arguments, headers=token) as (command, client):
        assert refusal(await client.get("/v1/agents", headers=caller("")))[0] == 401
        assert [a["name"] for a in (await client.json("/v1/agents"))["items"]] == [
            "packer",
            "clerk",
        ]
        assert [tool["name"] for tool in (await client.json("/tools"))["tools"]] == ["refund"]
        assert (await client.get("/inspector/")).status_code == 200
        async with (
            client.stream_run(agent="packer") as packing,
            client.stream_run(**asking) as asked,
        ):
            request = await asked.until("approval_requested")
            await command.out.expect("packing")
            command.process.send_signal(signal.SIGTERM)
            assert (await asked.rest())[-1]["error"]["code"] == "interrupted"
            await command.type("done\n")
            assert (await packing.rest())[-1]["outcome"]["text"] == "Sent."
        result = await command.finish()
        assert (result.status, result.err) == (0, ""), result.err

    async with serving(shell, *arguments, headers=token) as (command, client):
        await client.post(f"/v1/approvals/{request['request_id']}/approve")
        async with client.stream_run(**asking) as again:
            assert (await again.rest())[-1]["outcome"]["text"] == "heard refunded 12"
        assert again.run_id == asked.run_id
        command.interrupt()
        assert (await command.finish()).status == 0


async def test_a_file_may_open_the_runtime_and_say_who_calls(shell):
    source = """
    from greenroom.server import Identity

    async def whose(context: Context[str]) -> str:
        await trio.sleep(0)
        return context.deps

    async def reply(request):
        return request.messages[-1].text if len(request.messages) > 1 else Call("whose")

    agent = Agent(FunctionModel(reply), tools=[whose])

    def authenticate(request):
        return Identity(tenant=request.headers["authorization"])

    def runtime():
        return open_runtime(agents=[agent], deps=lambda tenant, metadata: f"of {tenant}")
    """
    shell.write("own.py", source)
    async with serving(shell, "own.py", "--runs-on", "trio", "--no-inspector") as (command, client):
        assert (await client.run(headers=caller("acme")))["outcome"]["text"] == "of acme"
        assert (await client.get("/inspector/", headers=caller("acme"))).status_code == 404
        command.process.send_signal(signal.SIGTERM)
        result = await command.finish()
        assert (result.status, result.err) == (0, ""), result.err


AGENT = "a = Agent('openai:unused')\n"


@pytest.mark.parametrize(
    ("source", "arguments", "words"),
    [
        (AGENT, "bad.py --host 0.0.0.0", "needs a token"),
        (AGENT, "bad.py --port {taken}", "Cannot listen"),
        (AGENT, "bad.py:a,b", "no Agent or Toolbox 'b'"),
        (AGENT + "b = Agent('openai:other')", "bad.py", "Two agents are named"),
        (AGENT + "authenticate = print", "bad.py --token x", "would go unused"),
        (AGENT + "authenticate = 'x'", "bad.py", "Make it a function"),
        (AGENT + "runtime = open_runtime", "bad.py --store sqlite:///x.db", "would go unused"),
        (AGENT + "async def runtime(): ...", "bad.py --port 0", "async context manager"),
        (AGENT + "runtime = nullcontext", "bad.py --port 0", "yields a Runtime"),
        ("", "bad.py", "has no Agent or Toolbox"),
    ],
)
def test_a_mistake_is_told_in_one_line(tmp_path, monkeypatch, source, arguments, words):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    imports = "from contextlib import nullcontext\nfrom greenroom import Agent, open_runtime\n"
    (tmp_path / "bad.py").write_text(imports + source)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = CliRunner().invoke(serve, arguments.format(taken=taken.getsockname()[1]))
    [line] = result.output.splitlines()
    assert (result.exit_code, words in line) == (1, True), line
