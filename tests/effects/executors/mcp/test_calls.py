"""What must hold on both transports and in both eras of the protocol."""

import json

import pytest
import trio

from greenroom import Agent, open_runtime
from greenroom.effects import Harness, Mcp, McpServer, open_harness
from greenroom.events import ToolProgress
from greenroom.simulation import Call, FunctionModel, ScriptedModel

ERAS = ["modern", "legacy"]


async def results_of(runtime, server, *calls):
    session = runtime.session(Agent(ScriptedModel([*calls, "done"]), tools=[server]))
    assert (await session.run("go")).output == "done"
    return [message for message in await session.history() if message.role == "tool"]


async def journal(runtime, server, **arguments):
    (message,) = await results_of(runtime, server, Call("desk__journal", **arguments))
    return json.loads(message.text)


async def a_tool_is_called(runtime, server):
    arguments = {"self": None, "nested": {"é": [None, 1.5]}}
    calls = Call("desk__add", a=1, b=2), Call("desk__echo", nothing=None, nested=arguments)
    total, echo = await results_of(runtime, server, *calls)
    assert (total.result, total.text) == ("ok", "3")
    assert json.loads(echo.text) == {"nothing": None, "nested": arguments}


async def bad_arguments_never_reach_the_server(runtime, server):
    before = (await journal(runtime, server)).count("add")
    (message,) = await results_of(runtime, server, Call("desk__add", a="1"))
    assert '$.a: The value is not of type "integer"' in message.text
    assert '"b" is a required property' in message.text
    assert (await journal(runtime, server)).count("add") == before


async def media_are_shown_or_named(runtime, server):
    (message,) = await results_of(runtime, server, Call("desk__media"))
    assert [image.media_type for image in message.images] == ["image/png"]
    assert message.text.splitlines() == [
        "A chart.",
        "[image not shown: image/png]",
        "[audio not shown: audio/wav]",
        "[link to log: file:///log]",
        "[resource: file:///a]",
        "A",
        "[resource not shown: file:///b, binary]",
        "[structured]",
        '{"points":3}',
    ]


async def errors_are_failures(runtime, server):
    calls = Call("desk__fail", how="result"), Call("desk__fail", how="protocol")
    result, protocol = await results_of(runtime, server, *calls)
    assert (result.result, protocol.result) == ("failed", "failed")
    assert "Out of stock." in result.text
    assert "No such order" in protocol.text


async def progress_reaches_watchers(runtime, server):
    session = runtime.session(Agent(ScriptedModel([Call("desk__count"), "done"]), tools=[server]))
    async with session.stream("go") as events:
        reports = [event.message async for event in events if isinstance(event, ToolProgress)]
    assert reports[-1] == "2"
    assert set(reports) <= {"Counting (1/2)", "2"}


async def calls_run_side_by_side(runtime, server):
    messages = await results_of(runtime, server, [Call("desk__meet", party=5)] * 5)
    assert [message.text for message in messages] == ["Met."] * 5


async def the_next_model_call_sees_a_new_tool(runtime, server):
    offered = []
    script = [Call("desk__redefine", name="new", description="New."), Call("desk__new"), "done"]

    async def reply(request):
        offered.append("desk__new" in {tool.name for tool in request.tools})
        return script.pop(0)

    await runtime.session(Agent(FunctionModel(reply), tools=[server])).run("go")
    assert offered == [False, True, True]


async def a_cancel_is_passed_on(runtime, server):
    session = runtime.session(Agent(ScriptedModel([Call("desk__hang")]), tools=[server]))
    run = await session.start("go")
    await journal(runtime, server, after="hang")
    await run.cancel()
    assert (await session.history())[-1].result == "in_doubt"
    assert (await journal(runtime, server, after="cancelled")).count("hang") == 1


CASES = [
    a_tool_is_called,
    bad_arguments_never_reach_the_server,
    media_are_shown_or_named,
    errors_are_failures,
    progress_reaches_watchers,
    calls_run_side_by_side,
    the_next_model_call_sees_a_new_tool,
    a_cancel_is_passed_on,
]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("era", ERAS)
async def test_over_http(web, era, case):
    async with open_runtime() as runtime:
        await case(runtime, McpServer("desk", url=web.url(era), approval="none"))


@pytest.mark.parametrize("era", ERAS)
async def test_over_stdio(desk_command, era):
    """One process serves every case, because it is slow to start."""
    server = McpServer("desk", command=desk_command(era), approval="none")
    async with open_runtime() as runtime:
        for case in CASES:
            await case(runtime, server)


@pytest.mark.parametrize("era", ERAS)
async def test_a_timeout_is_passed_on(web, era, mock_clock):
    async def run_out_of_time():
        await harness.perform(Mcp("desk", "journal", {"after": "hang"}))
        mock_clock.jump(60)

    mock_clock.rate = 1
    server = McpServer("desk", url=web.url(era), approval="none")
    async with open_harness(Harness(executors=[server])) as harness:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(run_out_of_time)
            result = await harness.perform(Mcp("desk", "hang"))
        assert result.error.code == "deadline_exceeded"
        assert (await harness.perform(Mcp("desk", "journal", {"after": "cancelled"}))).ok


@pytest.mark.parametrize("era", ERAS)
async def test_the_list_is_read_again_only_when_it_may_have_changed(web, era):
    server = McpServer("desk", url=web.url(era), approval="none")
    async with open_harness(Harness(executors=[server])) as harness:
        first, second = await harness.tools(), await harness.tools()
        entries = json.loads((await harness.perform(Mcp("desk", "journal"))).text)
        assert entries == ["listed", "journal"]
        assert first == second == await harness.tools()


async def test_a_change_that_another_client_made_is_noticed(web):
    url = web.url("modern")
    watching, changing = (Harness(executors=[McpServer("desk", url=url)]) for _ in range(2))
    async with open_harness(watching) as watcher, open_harness(changing) as changer:
        await watcher.tools()
        change = Mcp("desk", "redefine", {"name": "new", "description": "New."})
        assert (await changer.perform(change, approved=True)).ok
        with trio.fail_after(30):
            while "desk__new" not in {tool.name for tool in await watcher.tools()}:
                await trio.lowlevel.checkpoint()


async def test_calls_beyond_the_limit_wait_their_turn(web):
    url = web.url("modern")
    narrow = McpServer("desk", url=url, approval="none", max_concurrency=2)
    onlooker = McpServer("desk", url=url, approval="none")
    async with open_runtime() as runtime:
        model = ScriptedModel([[Call("desk__hang")] * 5])
        run = await runtime.session(Agent(model, tools=[narrow])).start("go")
        await journal(runtime, onlooker, after="hang", times=2)
        await run.cancel()
        assert (await journal(runtime, onlooker, after="cancelled", times=2)).count("hang") == 2
