"""The runtime against a fake provider on loopback, which refuses an invalid history."""

import attrs
import pytest
import trio

from greenroom import Agent, OpenAIChat, open_runtime
from greenroom.events import TextDelta
from support.agents import Gate, Till, above, add, kinds, live_tasks, results
from support.provider import call_chunk, finish_chunk, open_provider, text_chunk, usage_chunk


def agent_at(url, *tools, **options):
    return Agent(OpenAIChat("fake", base_url=url, **options), tools=tools)


async def say_done(exchange):
    await exchange.stream(text_chunk("done"), finish_chunk(), usage_chunk(10, 2))


def calling(name, arguments):
    """A handler that calls a tool in its first reply."""

    async def handler(exchange):
        if len(exchange.body["messages"]) > 1:
            return await say_done(exchange)
        call = call_chunk(name, arguments, id="c1")
        await exchange.stream(call, finish_chunk("tool_calls"), usage_chunk(5, 1))
        return None

    return handler


async def test_a_model_named_by_a_string_reads_the_environment_and_reuses_its_connection(
    monkeypatch,
):
    async with open_provider(calling("add", {"a": 1, "b": 2})) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        outcome = await Agent("openai:fake", tools=[add]).run("go")
        await provider.wait_all_closed()
    usage = outcome.usage
    assert (outcome.output, usage.input_tokens, usage.output_tokens) == ("done", 15, 3)
    assert (provider.requests[1]["messages"][-1]["content"], provider.connections) == ("3", 1)


async def test_a_tool_cancelled_while_it_runs_has_one_result_and_the_next_turn_works():
    gate = Gate()
    async with open_provider(calling("wait", {})) as provider, open_runtime() as runtime:
        session = runtime.session(agent_at(provider.url, gate.wait))
        run = await session.start("go")
        await gate.entered()
        await run.cancel()
        assert (await session.run("next")).output == "done"
        assert await kinds(session) == ["in_doubt"]
    assert "had started" in provider.requests[1]["messages"][2]["content"]


async def test_a_tool_cancelled_before_it_starts_has_one_result_and_the_next_turn_works():
    handler = calling("refund", {"cents": 1})
    async with open_provider(handler) as provider, open_runtime() as runtime:
        session = runtime.session(agent_at(provider.url, Till().refund))
        run = await session.start("go")
        await runtime.approvals.next()
        await run.cancel()
        assert (await session.run("next")).output == "done"
        assert await kinds(session) == ["not_started"]
    assert "not started" in provider.requests[1]["messages"][2]["content"]


async def test_five_of_ten_chunks_are_stored_as_incomplete_and_a_half_built_call_never_runs(sqlite):
    gate = Gate()

    async def handler(exchange):
        if len(exchange.body["messages"]) > 1:
            return await say_done(exchange)
        await exchange.send(call_chunk("wait", "{", id="c1"), *map(text_chunk, "01234"))
        return await exchange.hang()

    async with open_provider(handler) as provider:
        agent, text = agent_at(provider.url, gate.wait), ""
        async with (
            open_runtime(store=sqlite) as runtime,
            runtime.session(agent, id="s").stream("Count to nine") as events,
        ):
            while text != "01234":
                event = await anext(events)
                text += event.text if isinstance(event, TextDelta) else ""
            await events.run.cancel()
            await provider.wait_all_closed()
        async with open_runtime(store=sqlite) as runtime:
            session = runtime.session(agent, id="s")
            _, reply = await session.history()
            assert (reply.text, reply.incomplete, reply.calls) == ("01234", True, ())
            assert (await session.run("Go on")).output == "done"
    assert gate.entries == 0


@pytest.mark.parametrize("arguments", ["", "  ", None])
@pytest.mark.parametrize(("name", "kind"), [("ping", "ok"), ("add", "failed")])
async def test_empty_blank_and_missing_arguments_are_an_empty_object(arguments, name, kind):
    async def ping() -> str:
        return "pong"

    async with open_provider(calling(name, arguments)) as provider, open_runtime() as runtime:
        session = runtime.session(agent_at(provider.url, ping, add))
        assert (await session.run("go")).output == "done"
        assert [message.result for message in await results(session)] == [kind]


async def test_g2_an_empty_prompt_reply_or_result_leaves_a_valid_history():
    async def nothing() -> str:
        return ""

    async def handler(exchange):
        calls = [call_chunk("nothing", {}, id="c1")] if len(provider.requests) == 1 else []
        await exchange.stream(*calls, finish_chunk("tool_calls" if calls else "stop"))

    async with open_provider(handler) as provider, open_runtime() as runtime:
        session = runtime.session(agent_at(provider.url, nothing, retries=0))
        await session.run("")
        await session.run(" ")
    assert (len(provider.requests), provider.refusals) == (3, [])


async def test_retry_after_from_a_server_is_waited_out(mock_clock):
    times = []

    async def handler(exchange):
        times.append(trio.current_time())
        if len(times) > 1:
            return await say_done(exchange)
        return await exchange.respond(429, headers={"retry-after": "7"})

    async with open_provider(handler) as provider, open_runtime() as runtime:
        run = await runtime.session(agent_at(provider.url)).start("go")
        while len(times) < 2:
            await trio.testing.wait_all_tasks_blocked(0.01)
            mock_clock.jump(1)
        assert (await run.wait()).output == "done"
    assert times[1] - times[0] >= 7


async def test_g7_one_keys_retry_after_holds_no_permit_of_the_endpoint(mock_clock):
    limited = trio.Event()

    async def handler(exchange):
        if limited.is_set():
            return await say_done(exchange)
        limited.set()
        return await exchange.respond(429, headers={"retry-after": "60"})

    async with open_provider(handler) as provider, open_runtime() as runtime:
        paused = agent_at(provider.url, api_key="one", max_concurrency=1, retries=0)
        assert (await runtime.session(paused).run("go")).error.kind == "rate_limit"
        await runtime.session(paused).start("go")
        await trio.testing.wait_all_tasks_blocked()
        healthy = await runtime.session(agent_at(provider.url, api_key="two")).start("go")
        # The clock stands still, so the paused call cannot have made room.
        assert (await healthy.wait()).output == "done"
        assert runtime.statistics().runs == 1


@pytest.mark.parametrize(
    ("reason", "pieces", "incomplete"),
    [("stop", 1, False), ("length", 4, True), ("content_filter", 1, True)],
)
async def test_a_reply_that_the_provider_cut_short_says_so(reason, pieces, incomplete):
    async def handler(exchange):
        await exchange.stream(text_chunk("You owe $1"), finish_chunk(reason))

    async with open_provider(handler) as provider, open_runtime() as runtime:
        outcome = await runtime.session(agent_at(provider.url)).run("go")
        parent = runtime.session(above(agent_at(provider.url)))
        await parent.run("go")
        [result] = await results(parent)
    assert (outcome.output, outcome.incomplete) == ("You owe $1" * pieces, incomplete)
    assert ("cut short" in result.text) == incomplete


@pytest.mark.parametrize("others_limit", [100, None])
async def test_models_at_one_endpoint_share_its_smallest_limit(others_limit):
    gate = Gate()

    async def handler(exchange):
        await gate.wait()
        await say_done(exchange)

    async with open_provider(handler) as provider, open_runtime() as runtime:
        runs = [await runtime.session(agent_at(provider.url, max_concurrency=2)).start("go")]
        await gate.entered()
        other = agent_at(provider.url, max_concurrency=others_limit)
        runs.append(await runtime.session(above(other, copies=5)).start("go"))
        await gate.entered(2)
        await trio.testing.wait_all_tasks_blocked(0.05)
        assert gate.entries == 2
        gate.open()
        assert [(await run.wait()).usage.model_calls for run in runs] == [1, 7]


async def test_a_dead_server_gives_one_clear_line(dead_url):
    before = live_tasks()
    outcome = await agent_at(dead_url, retries=0).run("go")
    assert (outcome.termination, outcome.error.kind) == ("error", "connection")
    assert dead_url in str(outcome.error)
    assert str(outcome.error).isprintable()
    assert live_tasks() == before


async def test_a_missing_key_gives_one_clear_line_without_a_connection(monkeypatch):
    from greenroom.effects._models.chat import adapter

    async with open_provider(say_done) as provider:
        # Only the vendor's own server is known to need a key, so the fake takes its place.
        monkeypatch.setattr(adapter, "OPENAI", attrs.evolve(adapter.OPENAI, url=provider.url))
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        outcome = await Agent("openai:fake").run("go")
    assert (outcome.error.kind, provider.connections) == ("auth", 0)
    assert "OPENAI_API_KEY" in str(outcome.error)
    assert str(outcome.error).isprintable()
