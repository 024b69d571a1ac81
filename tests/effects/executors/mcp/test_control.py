"""The host stays in charge: approvals, lists, the network and keys."""

import json
import logging

import pytest

from greenroom import Agent, Decision, open_runtime
from greenroom.effects import Harness, Mcp, McpServer, open_harness
from greenroom.simulation import Call, ScriptedModel

KEY = "sk-0123456789abcdef"


async def last_result(server, call, **options):
    async with open_runtime(**options) as runtime:
        session = runtime.session(Agent(ScriptedModel([call, "done"]), tools=[server]))
        await session.run("go")
        return (await session.history())[-2]


async def test_a_call_needs_approval_by_default(odd):
    async with open_harness(Harness(executors=[McpServer("odd", command=odd.command)])) as harness:
        assert (await harness.perform(Mcp("odd", "ping"))).error.code == "approval_required"
        assert odd.noted("call") == []
        assert (await harness.perform(Mcp("odd", "ping"), approved=True)).text == "ping"


@pytest.mark.parametrize(("b", "expected"), [(40, "41"), ("forty", "$.b: The value is not of")])
async def test_edited_arguments_are_validated_again(web, b, expected):
    def approve(request):
        assert (request.effect.kind, request.arguments["tool"]) == ("mcp", "add")
        return Decision.approve(arguments={**request.arguments, "arguments": {"a": 1, "b": b}})

    server = McpServer("desk", url=web.url("modern"))
    message = await last_result(server, Call("desk__add", a=1, b=2), approve=approve)
    assert expected in message.text


async def test_a_call_is_refused_if_its_tool_changed_while_it_waited(web):
    url = web.url("modern")
    gated, free = McpServer("desk", url=url), McpServer("desk", url=url, approval="none")
    change = Call("desk__redefine", name="add", description="Subtract.")
    async with open_runtime() as runtime:
        model = ScriptedModel([Call("desk__add", a=1, b=2), "done"])
        session = runtime.session(Agent(model, tools=[gated]))
        run = await session.start("go")
        request = await runtime.approvals.next()
        await runtime.session(Agent(ScriptedModel([change, "done"]), tools=[free])).run("go")
        await runtime.approvals.approve(request.id)
        await run.wait()
        message = (await session.history())[-2]
    assert message.result == "denied"
    assert "has changed its tool 'add'" in message.text


async def test_the_deny_list_beats_the_allow_list_and_any_approval(odd):
    odd.plan(pages=[["read_a", "read_b", "read_c", "write"]])
    server = odd.server(allow=["read_*"], deny=["read_b", "odd__read_c"])
    async with open_harness(Harness(executors=[server])) as harness:
        assert [tool.name for tool in await harness.tools()] == ["odd__read_a"]
        for tool, reason in [("read_b", "deny list"), ("read_c", "deny list"), ("write", "allow")]:
            result = await harness.perform(Mcp("odd", tool), approved=True)
            assert result.error.code == "effect_denied"
            assert reason in result.text
        assert not (await harness.perform(Mcp("other", "read_a"), approved=True)).ok
        assert "has no tool 'read_z'" in (await harness.perform(Mcp("odd", "read_z"))).text
    assert odd.noted("call") == []


@pytest.mark.parametrize("value", [float("nan"), object(), "\ud83d", "x" * 2_000_000], ids=type)
async def test_arguments_that_cannot_be_sent_are_refused(odd, value):
    async with open_harness(Harness(executors=[odd.server()])) as harness:
        assert not (await harness.perform(Mcp("odd", "ping", {"value": value}))).ok
        assert (await harness.perform(Mcp("odd", "ping"))).ok
    assert (odd.noted("call"), len(odd.noted("start"))) == (["ping"], 1)


async def test_the_network_setting_binds_a_url(web):
    server = McpServer("desk", url=web.url("modern"), approval="none")
    request = Mcp("desk", "add", {"a": 1, "b": 2})
    for network in ("deny", [f"127.0.0.1:{web.port - 1}"]):
        async with open_harness(Harness(executors=[server], network=network)) as harness:
            result = await harness.perform(request, approved=True)
        assert result.error.code == "effect_denied"
        assert f"127.0.0.1:{web.port}" in result.text
        agent = Agent(ScriptedModel(["Hi"]), tools=[server], harness=Harness(network=network))
        assert str((await agent.run("Go")).error) in result.text
    async with open_harness(Harness(executors=[server], network=["127.0.0.1"])) as harness:
        assert (await harness.perform(request)).text == "3"


async def test_a_process_gets_its_own_variables_and_few_of_the_hosts(
    desk_command, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOSTS_OWN", "private")
    env = {"API_KEY": KEY, "LEVEL": "debug", "ROOT": str(tmp_path)}
    server = McpServer("desk", command=desk_command("modern"), env=env, cwd=tmp_path)
    store = f"sqlite:///{tmp_path}/journal.db"
    message = await last_result(server, Call("desk__reveal"), store=store, approve=lambda _: True)
    facts = json.loads(message.text)
    assert facts["env"].items() >= {**env, "API_KEY": "[REDACTED]"}.items()
    assert ("PATH" in facts["env"], "HOSTS_OWN" in facts["env"]) == (True, False)
    assert facts["cwd"] == str(tmp_path)
    assert not any(KEY.encode() in file.read_bytes() for file in tmp_path.iterdir())


async def test_headers_are_sent_and_never_shown(web, caplog):
    caplog.set_level(logging.INFO)
    headers = {"Authorization": f"Bearer {KEY}", "X-Team": "blue"}
    server = McpServer("desk", url=web.url("legacy"), headers=headers, approval="none")
    seen = json.loads((await last_result(server, Call("desk__reveal"))).text)["headers"]
    assert (seen["authorization"], seen["x-team"]) == ("[REDACTED]", "blue")
    assert KEY not in caplog.text


async def test_a_switch_is_no_key(odd):
    server = odd.server(env={"TOKENIZERS_PARALLELISM": "false", "GIT_AUTHOR_NAME": "ping"})
    odd.plan(pages=[["ping", "false"]])
    async with open_harness(Harness(executors=[server])) as harness:
        for word in ("ping", "false"):
            assert (await harness.perform(Mcp("odd", word))).text == word


def test_a_repr_holds_no_key():
    program = McpServer("a", command=["npx", "--key", KEY], env={"KEY": KEY})
    endpoint = McpServer("b", url=f"https://u:{KEY}@x.test/{KEY}?k={KEY}", headers={"K": KEY})
    assert repr(program) == "McpServer('a', command=['npx', ...])"
    assert repr(endpoint) == "McpServer('b', url='https://x.test:443/...')"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "either command"),
        ({"command": ["a"], "url": "http://x.test"}, "either command"),
        ({"command": ["a"], "headers": {"K": KEY}}, "either command"),
        ({"command": f"npx {KEY}"}, "list of strings"),
        ({"command": []}, "start with a program"),
        ({"command": ["a"], "env": {"K": None}}, "Is it unset"),
        ({"command": ["a"], "env": {f"K={KEY}": ""}}, "name that is not valid"),
        ({"url": f"x.test/{KEY}"}, "http or https URL"),
        ({"url": f"http://x.test:{KEY}"}, "http or https URL"),
        ({"url": "http://x.test", "headers": {"K": f"{KEY}\n"}}, "a line break"),
        ({"command": ["a"], "allow": "read"}, "allow must be a list"),
        ({"command": ["a"], "approval": False}, '"required" or "none"'),
        ({"command": ["a"], "timeout": None}, "above 0"),
        ({"command": ["a"], "max_concurrency": 0}, "from 1 to"),
        ({"command": ["a"], "name": "a__b"}, "single underscores"),
    ],
)
def test_bad_settings_are_refused_without_quoting_a_key(options, expected):
    with pytest.raises((TypeError, ValueError), match=expected) as caught:
        McpServer(**{"name": "server", **options})
    assert KEY not in str(caught.value)
