"""Real processes, which end, are killed, and leave their file to the next."""

import signal
import subprocess
import sys

import pytest
import trio
from crashes import relay

from greenroom import open_runtime
from support import shop
from support.agents import add, kinds, results, scripted


def command(folder, *arguments):
    return [sys.executable, shop.__file__, str(folder), *arguments]


def kill_when_ready(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL


def test_a_session_id_continues_its_conversation_in_a_new_process(tmp_path):
    said = [subprocess.check_output(command(tmp_path, "chat", word), text=True) for word in "ab"]
    assert said == ["a\n", "a+b\n"]


@pytest.mark.parametrize(
    ("moment", "asks", "shipping"),
    [("start", 1, "ok"), ("ship", 1, "in_doubt"), ("ask", 1, "ok"), ("approve", 0, "ok")],
)
async def test_after_a_kill_nothing_is_lost_or_repeated(tmp_path, sqlite, moment, asks, shipping):
    await trio.to_thread.run_sync(kill_when_ready, command(tmp_path, moment))
    desk, asked = shop.desk(tmp_path), []

    async def approve(request):
        asked.append(request.path)
        return True

    async with open_runtime(store=sqlite, agents=[desk], approve=approve) as runtime:
        assert len(await runtime.approvals.pending()) == (moment == "ask")
        [run] = await runtime.resume()
        outcome = await run.wait()
        assert (outcome.output, outcome.usage.tool_calls) == ("desk done", 3)
        [child_id] = [e.child_id async for e in run.events() if e.kind == "child_requested"]
        clerk = runtime.session(desk, id=(await runtime.get_run(child_id)).session_id)
        assert [message.result for message in await results(clerk)] == ["ok", shipping, "ok"]
        assert (await runtime.session(desk, id="ticket").run("Thanks")).output == "anything else?"
    assert asked == [("desk", "clerk")] * asks
    assert (tmp_path / "log").read_text().split() == ["reserved", "shipped", "refunded"]


async def test_calls_that_ended_in_reverse_order_replay_after_a_kill(tmp_path, sqlite):
    await trio.to_thread.run_sync(kill_when_ready, [sys.executable, relay.__file__, tmp_path])
    agent = relay.desk(tmp_path)
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).output == "done"
        said = [message.text for message in await results(runtime.session(agent, id="relay"))]
        assert said[:2] == ["slow", "quick"]
        finished = [event.tool async for event in run.events() if event.kind == "tool_finished"]
        assert finished[:2] == ["quick", "slow"]
        doubts = await runtime.doubts.pending()
        assert sorted(doubt.arguments["after"] for doubt in doubts) == ["quick", "slow"]
    assert sorted((tmp_path / "log").read_text().split()) == [
        "after-quick",
        "after-slow",
        "quick",
        "slow",
    ]


async def test_a_process_with_other_tools_replays_what_a_killed_one_recorded(tmp_path, sqlite):
    await trio.to_thread.run_sync(kill_when_ready, [sys.executable, relay.__file__, tmp_path])
    # Of the recorded calls, two have results and two had started. None of their tools is left.
    agent = scripted("", "", "done", name="desk", tools=[add])
    async with open_runtime(store=sqlite, agents=[agent]) as runtime:
        [run] = await runtime.resume()
        assert (await run.wait()).output == "done"
        assert await kinds(runtime.session(agent, id="relay")) == ["ok"] * 2 + ["in_doubt"] * 2
    [request] = agent.model.requests
    assert [spec.name for spec in request.tools] == ["add"]
