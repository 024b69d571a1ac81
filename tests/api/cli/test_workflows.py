"""`greenroom run` on a workflow."""

from support.provider import finish_chunk, open_provider, text_chunk

FLOW = """
from greenroom.workflows import Reduce, Spawn, Workflow

writer = Agent(ScriptedModel(["a draft"]), name="writer")
flow = Workflow("post", [Spawn("draft", writer), Reduce("loud", lambda draft: draft.upper())])
"""
FILE = "agents: {poet: {model: 'openai:fake'}}\nnodes: [{name: write, agent: poet}]\n"


async def test_a_workflow_is_found_among_its_agents_and_its_nodes_are_noted(shell):
    shell.write("post.py", FLOW)
    result = await shell.run("run", "post.py", "Go.")
    assert (result.status, result.out) == (0, "A DRAFT\n")
    assert "[post] draft (completed) -> a draft" in result.err


async def test_a_file_that_defines_its_agents_runs(shell):
    async def handler(exchange):
        await exchange.stream(text_chunk("A poem."), finish_chunk())

    shell.write("poem.yaml", FILE, prelude="")
    shell.write("bad.yaml", FILE.replace("agent: poet", "agent: poat"), prelude="")
    async with open_provider(handler) as provider:
        shell.env["OPENAI_BASE_URL"] = provider.url
        good, bad = [await shell.run("run", file, "Go.") for file in ("poem.yaml", "bad.yaml")]
    assert (good.status, good.out) == (0, "A poem.\n")
    assert bad.status == 1 and "Did you mean 'poet'?" in bad.err and "Traceback" not in bad.err
