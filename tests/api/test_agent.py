"""An agent that runs by itself."""

import signal
import subprocess
import sys

import pytest
import trio

from greenroom import Context, Limits, ModelError, open_runtime
from greenroom.events import TextDelta
from greenroom.simulation import Call
from support.agents import Gate, Till, above, add, live_tasks, looping, scripted


def test_run_sync_gives_an_outcome_and_keeps_no_conversation():
    agent = scripted(Call("add", a=1, b=2), "3", tools=[add])
    assert [agent.run_sync("1 + 2?").output for _ in range(2)] == ["3", "3"]


def test_run_sync_takes_the_options_of_a_run():
    def greet(context: Context[str]) -> str:
        return f"{context.deps} {context.metadata['user']}"

    agent = scripted(Call("greet"), "done", tools=[greet])
    agent.run_sync("go", deps="hello", metadata={"user": "ana"})
    assert agent.model.requests[-1].messages[-1].text == "hello ana"
    assert looping(latency=0).run_sync("go", limits=Limits(turns=1)).termination == "max_turns"
    with pytest.raises(TypeError, match="no option 'turns'"):
        agent.run_sync("go", turns=1)


def test_a_sync_tool_may_call_run_sync():
    def consult() -> str:
        return scripted("inner").run_sync("go").output

    agent = scripted(Call("consult"), "done", tools=[consult])
    agent.run_sync("go")
    assert agent.model.requests[-1].messages[-1].text == "inner"


async def test_run_sync_refuses_to_block_the_loop():
    with pytest.raises(RuntimeError, match=r"await agent\.run"):
        scripted("done").run_sync("go")


def test_an_agent_is_frozen():
    with pytest.raises(AttributeError):
        scripted().name = "other"


async def test_without_a_callback_a_gated_call_is_denied_and_says_how_to_approve():
    till = Till()
    clerk = till.agent()
    assert (await above(clerk).run("go")).output == "parent done"
    result = clerk.model.requests[-1].messages[-1]
    assert (result.result, till.paid) == ("denied", [])
    assert "approve=" in result.text


async def test_cancelling_run_leaves_no_task(autojump_clock):
    gate, before = Gate(cleanup=1), live_tasks()
    with trio.move_on_after(5) as scope:
        await above(gate.agent()).run("go")
    assert (scope.cancelled_caught, gate.entries, gate.inside) == (True, 1, 0)
    assert live_tasks() == before


async def test_with_no_key_or_network_a_call_an_approval_a_stream_and_an_error(autojump_clock):
    till = Till()
    script = (
        Call("refund", cents=5),
        ModelError("Busy."),
        "All done.",
        ModelError("No.", kind="auth"),
    )

    async def approve(request):
        return True

    async with open_runtime(approve=approve) as runtime:
        session = runtime.session(scripted(*script, tools=[till.refund], latency=1))
        async with session.stream("go") as events:
            words = [event.text async for event in events if isinstance(event, TextDelta)]
        assert (words, till.paid) == (["All ", "done."], [5])
        assert (await session.run("again")).error.kind == "auth"


INTERRUPTED = """
import sys, threading, trio
from greenroom import Agent
from greenroom.simulation import Call, ScriptedModel

async def waiting() -> None:
    print("ready", flush=True)
    try:
        await trio.sleep_forever()
    finally:
        with trio.CancelScope(shield=True):
            await trio.lowlevel.checkpoint()
        print("cleaned up")

def blocking() -> None:
    print("ready", flush=True)
    threading.Event().wait()

child = Agent(ScriptedModel([Call(sys.argv[1])]), name="child", tools=[waiting, blocking])
agent = Agent(ScriptedModel([Call("child", task="go")]), tools=[child.as_tool()])
try:
    agent.run_sync("go") if sys.argv[2] == "run_sync" else trio.run(agent.run, "go")
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.mark.parametrize(
    ("tool", "way", "expected"),
    [
        ("waiting", "run_sync", "cleaned up\ninterrupted\n"),
        ("waiting", "run", "cleaned up\ninterrupted\n"),
        ("blocking", "run_sync", "interrupted\n"),
    ],
)
def test_ctrl_c_cancels_the_run_and_is_raised_bare(tool, way, expected):
    with subprocess.Popen(
        [sys.executable, "-c", INTERRUPTED, tool, way],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        # A test runner in the background may have been told to ignore the signal.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[0] == expected
        finally:
            process.kill()
