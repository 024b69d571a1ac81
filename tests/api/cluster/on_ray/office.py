"""What the workers of these tests import."""

import asyncio
import os

import trio
from clustered.agents import open_worker

from greenroom import Agent, Context, open_runtime, tool
from greenroom.simulation import Call, FunctionModel, ScriptedModel


async def speak(request):
    """Its second word waits for the file that the prompt names."""
    yield "Hello, "
    while not await trio.Path(request.messages[0].text).exists():
        await trio.sleep(0.05)
    yield "world."


@tool(approval="required")
def sign() -> int:
    """Give the id of this process."""
    return os.getpid()


async def hang(context: Context[None]) -> str:
    """Never return."""
    mark = trio.Path(context.metadata["mark"])
    await mark.write_text(str(os.getpid()))
    try:
        await trio.sleep_forever()
    finally:
        os.remove(mark)


async def count_callers(request):
    folder = trio.Path(request.messages[0].text)
    await (mine := folder / request.run_id).touch()
    await trio.sleep(0.1)
    callers = len(list(await folder.iterdir()))
    await mine.unlink()
    return f"{callers} {os.getpid()}"


async def nap() -> str:
    """Sleep under asyncio's rules."""
    async with asyncio.timeout(60):
        await asyncio.sleep(0.01)
    return "Rested."


def scripted(name, *script, tools):
    return Agent(ScriptedModel(script), name=name, tools=tools)


speaker = Agent(FunctionModel(speak), name="speaker")
limited = Agent(FunctionModel(count_callers, name="limited", max_concurrency=2), name="limited")
hanger = scripted("hanger", Call("hang"), "Stopped.", tools=[hang])
signer = scripted("signer", Call("sign"), "Signed.", tools=[sign])
sleeper = scripted("sleeper", Call("nap"), "Slept.", tools=[nap])
manager = scripted(
    "manager",
    Call("signer", task="Sign."),
    Call("hanger", task="Hang."),
    tools=[signer.as_tool(isolation="remote"), hanger.as_tool(isolation="remote")],
)


def open_office(cluster):
    return open_worker(cluster, agents=[speaker, limited, hanger, manager])


def open_annex(cluster):
    return open_worker(cluster, agents=[sleeper])


def open_nothing(cluster):
    return open_runtime(store="nonsense://", cluster=cluster)
