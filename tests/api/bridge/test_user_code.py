"""Async user code runs on the library that opened the runtime, unless it is marked."""

import asyncio
import threading
from contextvars import ContextVar

import aiosqlite
import pytest
import sniffio
import trio

from greenroom import Agent, Context, Hooks, Memory, open_runtime, tool
from greenroom.effects import invoke
from greenroom.events import TextDelta, ToolProgress
from greenroom.simulation import Call, FunctionModel, ScriptedModel
from greenroom.teams import Deadlock, message_tools
from greenroom.telemetry import uninstrument
from support.agents import results, scripted
from support.banks import VectorBank, remember
from support.loops import on_asyncio, own_threads
from support.traces import Backend

user = ContextVar("user", default="nobody")


async def library() -> str:
    return sniffio.current_async_library()


async def result_of(function, **arguments):
    """What the model reads of one call."""
    agent = scripted(Call("it", **arguments), "done", tools=[tool(function, name="it")])
    await agent.run("go")
    return agent.model.requests[-1].messages[-1].text


@on_asyncio
async def test_a_tool_uses_the_callers_connection():
    async with aiosqlite.connect(":memory:") as database:

        async def count(context: Context[aiosqlite.Connection]) -> int:
            assert asyncio.get_running_loop() is loop
            [(answer,)] = await context.deps.execute_fetchall("select 6 * 7")
            return answer

        loop, agent = asyncio.get_running_loop(), scripted(Call("count"), "done", tools=[count])
        await agent.run("go", deps=database)
    assert agent.model.requests[-1].messages[-1].text == "42"


@on_asyncio
async def test_every_kind_of_callback_runs_on_asyncio():
    seen = {}

    def noting(name, value=None):
        async def callback(*arguments):
            seen[name] = await library()
            return value

        return callback

    class Bank(VectorBank):
        async def save(self, record):
            seen["save " + record.name] = await library()
            return await super().save(record)

    async def model(request):
        seen["model"] = await library()
        return "done" if request.messages[-1].role == "tool" else [Call("pay"), remember("tea")]

    @tool(approval="required")
    def pay(context: Context[str]):
        return noting("what a sync tool returns")()

    names = ["before_model", "after_model", "before_tool", "after_tool"]
    agent = Agent(
        FunctionModel(model),
        instructions=noting("instructions", "Pay."),
        tools=[pay],
        hooks=Hooks(**{name: noting(name) for name in names}),
        memory=Memory(bank=Bank()),
    )
    async with open_runtime(approve=noting("approve", True), deps=noting("deps", "x")) as runtime:
        assert (await runtime.session(agent).run("go")).output == "done"
        await runtime.memory(bank=Bank()).write("cake", "Lemon")
    names += ["model", "instructions", "approve", "deps", "what a sync tool returns"]
    assert seen == dict.fromkeys([*names, "save tea", "save cake"], "asyncio")


async def libraries_of_marked_tools():
    marks = [None, "trio", "asyncio"]
    tools = [tool(library, name=str(mark), runs_on=mark) for mark in marks]
    async with open_runtime() as runtime:
        session = runtime.session(scripted([Call(t.name) for t in tools], "done", tools=tools))
        await session.run("go")
        direct = [(await invoke(t, capabilities=[t.capability])).output for t in tools]
        assert [message.text for message in await results(session)] == direct
    return direct


@on_asyncio
async def test_marks_under_asyncio():
    assert await libraries_of_marked_tools() == ["asyncio", "trio", "asyncio"]


async def test_marks_under_trio_start_a_thread_that_ends_with_the_runtime():
    threads = own_threads()
    assert await libraries_of_marked_tools() == ["trio", "trio", "asyncio"]
    assert own_threads() <= threads


async def test_under_trio_a_marked_tool_is_cancelled_once_and_what_it_left_ends_too():
    story, started = [], threading.Event()

    async def background():
        try:
            await asyncio.Event().wait()
        finally:
            story.append("background ended")

    @tool(runs_on="asyncio")
    async def pay() -> str:
        left = asyncio.create_task(background())
        started.set()
        try:
            await asyncio.shield(left)
        finally:
            await asyncio.sleep(0)
            story.append("rolled back")

    async with open_runtime() as runtime:
        run = await runtime.session(scripted(Call("pay"), tools=[pay])).start("go")
        await trio.to_thread.run_sync(started.wait)
        await run.cancel()
        assert story == ["rolled back"]
    assert story == ["rolled back", "background ended"]


async def streamed_by_asyncio_code():
    @tool(runs_on="asyncio")
    async def work(context: Context) -> None:
        context.progress("halfway")
        await asyncio.sleep(0)

    async def model(request):
        if request.messages[-1].role == "user":
            yield Call("work")
        else:
            yield await library()

    agent = Agent(FunctionModel(model, runs_on="asyncio"), tools=[work])
    async with open_runtime() as runtime, runtime.session(agent).stream("go") as stream:
        events = [event async for event in stream]
    assert [each.message for each in events if isinstance(each, ToolProgress)] == ["halfway"]
    assert "".join(each.text for each in events if isinstance(each, TextDelta)) == "asyncio"


test_text_and_progress_reach_a_trio_watcher = streamed_by_asyncio_code
test_text_and_progress_reach_an_asyncio_watcher = on_asyncio(streamed_by_asyncio_code)


async def sleep_on_asyncio() -> None:
    await asyncio.sleep(0.001)


async def yield_to_asyncio() -> None:
    await asyncio.sleep(0)


async def time_out_on_asyncio() -> None:
    async with asyncio.timeout(1):
        await asyncio.Event().wait()


async def group_on_asyncio() -> None:
    async with asyncio.TaskGroup():
        pass


ASYNCIO_CODE = [sleep_on_asyncio, yield_to_asyncio, time_out_on_asyncio, group_on_asyncio]


@pytest.mark.parametrize("function", ASYNCIO_CODE)
async def test_an_asyncio_tool_under_trio_says_what_to_do(function, caplog):
    text = await result_of(function)
    assert f"{function.__name__} is written for asyncio" in text
    assert '@tool(runs_on="asyncio")' in text
    assert text in caplog.text


@on_asyncio
async def test_so_does_one_that_is_wrongly_marked():
    for function in ASYNCIO_CODE:
        marked = tool(function, runs_on="trio")
        result = await invoke(marked, capabilities=[marked.capability])
        assert "is written for asyncio" in result.text


@on_asyncio
async def test_a_trio_tool_under_asyncio_says_what_to_do():
    async def sleep() -> None:
        await trio.sleep(0.001)

    async def wait() -> None:
        await trio.Event().wait()

    async def fan_out() -> None:
        async with trio.open_nursery():
            pass

    async def in_a_thread() -> None:
        await trio.to_thread.run_sync(int)

    for function in (sleep, wait, fan_out, in_a_thread):
        text = await result_of(function)
        assert f"{function.__name__} is written for trio" in text
        assert '@tool(runs_on="trio")' in text


async def test_an_asyncio_hook_under_trio_says_what_to_do():
    async def audit(context, request):
        await asyncio.sleep(0.001)

    outcome = await Agent(ScriptedModel(["hi"]), hooks=Hooks(before_model=audit)).run("go")
    assert "audit is written for asyncio" in str(outcome.error)


@on_asyncio
async def test_the_failures_of_a_tool_stay_its_own():
    async def fail(how: str) -> None:
        raise {"exit": SystemExit, "bug": RuntimeError, "cancel": asyncio.CancelledError}[how]

    assert await result_of(fail, how="exit") == "it failed with SystemExit."
    assert await result_of(fail, how="bug") == "it failed with RuntimeError."
    assert "fail was cut short" in await result_of(fail, how="cancel")


@on_asyncio
async def test_each_tool_sees_the_variables_of_its_own_caller_and_of_its_hook():
    async def whose() -> str:
        return user.get()

    async def promote(context, call):
        user.set(user.get().title())

    tools = [tool(whose, name=str(mark), runs_on=mark) for mark in (None, "trio")]
    model = ScriptedModel([[Call(each.name) for each in tools], "done"])
    agent = Agent(model, tools=tools, hooks=Hooks(before_tool=promote))

    async def as_user(name):
        user.set(name)
        session = runtime.session(agent)
        await session.run("go")
        return [user.get(), *(message.text for message in await results(session))]

    async with open_runtime() as runtime:
        seen = await asyncio.gather(as_user("ana"), as_user("bo"))
    assert seen == [["ana", "Ana", "Ana"], ["bo", "Bo", "Bo"]]


@on_asyncio
async def test_spans_nest_across_both_crossings():
    backend = Backend()

    async def query() -> None:
        with backend.span("select"):
            await asyncio.sleep(0)

    backend.instrument()
    try:
        with backend.span("request"):
            await scripted(Call("query"), "done", tools=[query]).run("go")
    finally:
        uninstrument()
    assert [line for line in backend.outline() if "chat" not in line] == [
        "request",
        "  invoke_agent agent",
        "    execute_tool query",
        "      select",
    ]


async def calling_back(runs_on):
    """A tool uses its own runtime, opens another, and is stopped short of a deadlock."""

    @tool(runs_on=runs_on)
    async def consult() -> list[str]:
        outcomes = await asyncio.gather(
            runtime.session(scripted("same runtime")).run("go"),
            scripted("another runtime").run("go"),
        )
        with pytest.raises(Deadlock):
            await asyncio.wait_for(session.ask(session, "Are you there?"), 60)
        return [outcome.output for outcome in outcomes]

    async with open_runtime() as runtime:
        session = runtime.session(scripted(Call("consult"), "done", tools=[consult]))
        await session.run("go")
        [result] = await results(session)
    assert result.text == '["same runtime","another runtime"]'


@on_asyncio
async def test_an_asyncio_tool_calls_back():
    await calling_back(None)


async def test_a_marked_tool_calls_back_from_its_thread():
    await calling_back("asyncio")


@on_asyncio
async def test_a_callback_and_a_sync_tool_call_back():
    async def approve(request):
        return request in await runtime.approvals.pending()

    @tool(approval="required")
    def count() -> int:
        return len(asyncio.run(session.history()))

    async with open_runtime(approve=approve) as runtime:
        session = runtime.session(scripted(Call("count"), "done", tools=[count]))
        await session.run("go")
        assert [message.text for message in await results(session)] == ["2"]


@on_asyncio
async def test_built_in_tools_stay_on_trio():
    helper = scripted("It is 3.", name="helper")
    call = Call("ask_agent", to="helper", text="1 + 2?")
    async with open_runtime() as runtime:
        tools = message_tools(ask={"helper": helper})
        session = runtime.session(scripted(call, "done", tools=tools))
        await session.run("go")
        assert [message.text for message in await results(session)] == ["It is 3."]
