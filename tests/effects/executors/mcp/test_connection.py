"""Servers that are shared, will not start, die or will not stop."""

import socket
import sys

import pytest
import trio
import trio.testing

from greenroom import Agent, ToolError, open_runtime
from greenroom.effects import Harness, Mcp, McpServer, open_harness
from greenroom.simulation import Call, ScriptedModel


async def failure_to_list(server):
    async with open_harness(Harness(executors=[server])) as harness:
        with pytest.raises(ToolError) as caught:
            await harness.tools()
    return str(caught.value)


async def perform_all(harness, *requests):
    results = []

    async def perform(request):
        results.append(await harness.perform(request))

    async with trio.open_nursery() as nursery:
        for request in requests:
            nursery.start_soon(perform, request)
    return results


async def test_a_connection_is_opened_used_and_closed_by_different_tasks(odd):
    async def run(runtime):
        agent = Agent(ScriptedModel([Call("odd__ping"), "done"]), tools=[odd.server()])
        assert (await runtime.session(agent).run("go")).output == "done"

    async with open_runtime() as runtime:
        for crowd in (1, 10):
            async with trio.open_nursery() as nursery:
                for _ in range(crowd):
                    nursery.start_soon(run, runtime)
    assert (len(odd.noted("start")), len(odd.noted("call"))) == (1, 11)
    assert odd.survivors() == []


async def test_the_caller_that_began_a_connection_may_leave(odd):
    async with open_harness(Harness(executors=[odd.server()])) as harness:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(harness.perform, Mcp("odd", "die"))
            await trio.testing.wait_all_tasks_blocked()
            nursery.cancel_scope.cancel()
        assert (await harness.perform(Mcp("odd", "ping"))).ok
    assert (len(odd.noted("start")), odd.noted("call")) == (1, ["ping"])


async def test_a_server_that_exits_fails_every_pending_call_and_gets_none_again(odd):
    odd.plan("child")
    async with open_harness(Harness(executors=[odd.server()])) as harness:
        async with trio.open_nursery() as nursery:

            async def hang_twice():
                results.extend(await perform_all(harness, *[Mcp("odd", "hang")] * 2))

            results = []
            nursery.start_soon(hang_twice)
            while odd.noted("call").count("hang") < 2:
                await harness.perform(Mcp("odd", "ping"))
            odd.plan(pages=[["pong"]])
            results.append(await harness.perform(Mcp("odd", "die")))
        assert [result.error.code for result in results] == ["effect_in_doubt"] * 3
        assert all("exited with status 7" in result.text for result in results)
        assert [tool.name for tool in await harness.tools()] == ["odd__pong"]
        assert (await harness.perform(Mcp("odd", "pong"))).ok
    calls = [call for call in odd.noted("call") if call != "ping"]
    assert (calls, odd.survivors()) == (["hang", "hang", "die", "pong"], [])


async def test_a_call_that_was_not_sent_waits_for_the_restart(odd):
    async with open_harness(Harness(executors=[odd.server(max_concurrency=1)])) as harness:
        results = await perform_all(harness, *[Mcp("odd", "die")] * 2)
    assert [result.error.code for result in results] == ["effect_in_doubt"] * 2
    assert (len(odd.noted("start")), odd.noted("call")) == (2, ["die", "die"])


async def test_restarts_have_a_limit_and_a_later_use_tries_afresh(odd):
    async with open_harness(Harness(executors=[odd.server()])) as harness:
        await harness.tools()
        odd.plan("broken")
        await harness.perform(Mcp("odd", "die"))
        result = await harness.perform(Mcp("odd", "ping"))
        assert (result.error.code, odd.noted("call")) == ("effect_failed", ["die"])
        assert "has expired" in result.text
        # Each restart tries both handshakes.
        assert 1 + 2 * 2 <= len(odd.noted("start")) <= 1 + 5 * 2
        odd.plan()
        assert (await harness.perform(Mcp("odd", "ping"))).ok


@pytest.mark.parametrize("era", ["modern", "legacy"])
async def test_an_http_server_that_dies_and_comes_back(own_web, era):
    server = McpServer("desk", url=own_web.url(era), approval="none")
    async with open_harness(Harness(executors=[server])) as harness:
        tools = await harness.tools()
        results = await perform_all(harness, Mcp("desk", "die"))
        assert [result.error.code for result in results] == ["effect_in_doubt"]
        own_web.process.wait()
        own_web.start()
        journal = await harness.perform(Mcp("desk", "journal"))
        assert (journal.text, await harness.tools()) == ('["listed", "journal"]', tools)


async def test_a_gateways_timeout_leaves_a_call_in_doubt(web):
    server = McpServer("desk", url=web.url("gateway"), approval="none")
    async with open_harness(Harness(executors=[server])) as harness:
        result = await harness.perform(Mcp("desk", "echo"))
    assert (result.error.code, "HTTP 504" in result.text) == ("effect_in_doubt", True)


async def test_an_http_reply_past_the_limit_fails_only_its_own_call(web):
    server = McpServer("desk", url=web.url("modern"), approval="none")
    async with open_harness(Harness(executors=[server])) as harness:
        flooded = await harness.perform(Mcp("desk", "fail", {"how": "flood"}))
        assert "more than 33,554,432 bytes" in flooded.text
        assert (await harness.perform(Mcp("desk", "echo"))).ok


async def test_closing_ends_a_stubborn_server_and_its_child(odd):
    odd.plan("stubborn", "child")
    with trio.CancelScope() as scope:
        async with open_harness(Harness(executors=[odd.server()])) as harness:
            await harness.tools()
            assert len(odd.survivors()) == 2
            scope.cancel()
    assert odd.survivors() == []


async def test_a_failed_start_ends_the_run_with_the_servers_last_words(odd, caplog):
    odd.plan("chatty", "broken")
    server = odd.server(env={"KEY": "sk-0123456789"})
    outcome = await Agent(ScriptedModel(["never"]), tools=[server]).run("go")
    text = str(outcome.error)
    assert "The MCP server 'odd' exited with status 1." in text
    assert "The key [REDACTED] has expired." in text
    assert len(text) < 5000
    assert "sk-0123456789" not in caplog.text


@pytest.mark.parametrize(
    ("command", "cwd", "expected"),
    [
        ("no-such-program", ".", "was not found. Install it"),
        ("npx -y server", ".", "its arguments separately"),
        (__file__, ".", "Permission denied"),
        (sys.executable, "missing", "cannot be entered"),
    ],
    ids=["missing", "unsplit", "not executable", "bad cwd"],
)
async def test_a_command_that_cannot_start(tmp_path, command, cwd, expected):
    assert expected in await failure_to_list(McpServer("a", command=[command], cwd=tmp_path / cwd))


async def test_a_server_that_never_answers(odd):
    odd.plan("mute")
    assert "raise connect_timeout" in await failure_to_list(odd.server(connect_timeout=0.3))
    assert odd.survivors() == []


async def test_a_port_that_nobody_listens_on():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        authority = f"127.0.0.1:{held.getsockname()[1]}"
        text = await failure_to_list(McpServer("a", url=f"http://{authority}/mcp"))
    assert f"at {authority} cannot be reached" in text
    assert "Check the URL" in text


@pytest.mark.parametrize(
    ("status", "expected"),
    [(401, "valid key in headers"), (404, "ends in /mcp"), (502, "Gateway"), (200, "content type")],
)
async def test_a_url_that_refuses(web, status, expected):
    server = McpServer("a", url=f"http://127.0.0.1:{web.port}/status/{status}")
    assert expected in await failure_to_list(server)


async def test_a_missing_extra_is_named(odd, monkeypatch):
    monkeypatch.setitem(sys.modules, "jsonschema_rs", None)
    assert "pip install '.[mcp]'" in await failure_to_list(odd.server())


@pytest.mark.parametrize("quirk", ["strict", "chatty"])
async def test_a_server_with_bad_manners_works(odd, quirk):
    odd.plan(quirk)
    async with open_harness(Harness(executors=[odd.server()])) as harness:
        assert (await harness.perform(Mcp("odd", "ping", {"halves": 1}))).text == "ping\ufffd"


async def test_replies_are_bounded_and_checked(odd):
    harness = Harness(executors=[odd.server()], output_bytes=4 * 1024 * 1024)
    async with open_harness(harness) as harness:
        long = (await harness.perform(Mcp("odd", "ping", {"times": 300_000}))).text
        assert (len(long), long[-11:]) == (1024 * 1024, " truncated]")
        malformed = await harness.perform(Mcp("odd", "ping", {"content": "text"}))
        assert "not valid MCP" in malformed.text
        assert "more than 33,554,432 bytes" in (await harness.perform(Mcp("odd", "flood"))).text
        assert (await harness.perform(Mcp("odd", "ping"))).ok
