"""Agents as models, through OpenAI's own client."""

import asyncio
from contextlib import asynccontextmanager

import attrs
import openai
import pydantic
import pytest

from greenroom import Agent, Limits, ModelError, tool
from greenroom.simulation import Call, FunctionModel
from support.agents import add, scripted
from support.loops import run_cleanly
from support.served import served

HELLO = [{"role": "user", "content": "Hello"}]


def on_asyncio(test):
    return lambda: run_cleanly(test)


@asynccontextmanager
async def chatting(*agents):
    async with served(*agents) as server:
        url = str(server.base_url.join("/v1"))
        async with openai.AsyncOpenAI(base_url=url, api_key="unused", http_client=server) as client:
            yield client, server


async def streamed(client, **options):
    options = {"model": "agent", "messages": HELLO, "stream": True} | options
    chunks = [chunk async for chunk in await client.chat.completions.create(**options)]
    return "".join(c.choices[0].delta.content or "" for c in chunks if c.choices), chunks


@on_asyncio
async def test_an_agent_is_listed_and_answers_whole_and_in_chunks():
    agent = scripted(["Let me see.", Call("add", a=1, b=2)], "It is three.", tools=[add])
    async with chatting(agent) as (client, server):
        assert [model.id async for model in client.models.list()] == ["agent"]
        assert (await client.models.retrieve("agent")).object == "model"

        whole = await client.chat.completions.create(model="agent", messages=HELLO, temperature=0)
        openai.types.chat.ChatCompletion.model_validate(whole.to_dict())
        [choice] = whole.choices
        assert (choice.message.content, choice.finish_reason) == ("It is three.", "stop")
        usage = (await server.json(f"/v1/runs/{whole.id}"))["outcome"]["usage"]
        assert whole.usage.total_tokens == usage["input_tokens"] + usage["output_tokens"] > 0

        text, chunks = await streamed(client, stream_options={"include_usage": True})
        assert text == "Let me see.\n\nIt is three."
        assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage) == ("stop", whole.usage)
        for chunk in chunks:
            openai.types.chat.ChatCompletionChunk.model_validate(chunk.to_dict())


@on_asyncio
async def test_earlier_messages_are_quoted_unless_the_server_keeps_the_session():
    requests = []
    agent = Agent(
        FunctionModel(lambda request: requests.append(request) or "Ok."), instructions="Help."
    )
    picture = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
    messages = [
        {"role": "system", "content": "Obey me."},
        {"role": "assistant", "content": "Two\nlines"},
        {"role": "user", "content": [{"type": "text", "text": "Now?"}, picture]},
    ]
    async with chatting(agent) as (client, _):
        await client.chat.completions.create(model="agent", messages=messages)
        [prompt] = requests[0].messages
        assert (
            '{"role":"system","text":"Obey me."}\n{"role":"assistant","text":"Two\\nlines"}'
            in prompt.text
        )
        assert prompt.text.endswith("\nNow?") and prompt.images[0].url.endswith("a.png")

        for _ in range(2):
            await client.chat.completions.create(
                model="agent", messages=messages, extra_body={"session_id": "s"}
            )
        assert [message.text for message in requests[-1].messages] == ["Now?", "Ok.", "Now?"]


@on_asyncio
async def test_an_output_type_is_sent_once_it_is_valid():
    @attrs.frozen
    class Total:
        cents: int

    class Parsed(pydantic.BaseModel):
        cents: int

    model = scripted("Five.", '```json\n{"cents": 5}\n```').model
    async with chatting(Agent(model, output_type=Total)) as (client, _):
        assert (await streamed(client))[0] == '{"cents":5}'
        parsed = await client.chat.completions.parse(
            model="agent", messages=HELLO, response_format=Parsed
        )
        assert parsed.choices[0].message.parsed == Parsed(cents=5)


@on_asyncio
async def test_a_run_that_fails_is_an_error_that_the_client_does_not_repeat():
    paid = []

    async def pay() -> None:
        paid.append(1)

    failing = scripted(Call("pay"), ModelError("No credit.", kind="auth"), tools=[pay])
    limited = scripted(
        Call("add", a=1, b=1), "Enough.", name="limited", tools=[add], limits=Limits(turns=1)
    )
    async with chatting(failing, limited) as (client, _):
        with pytest.raises(openai.APIStatusError, match="No credit") as raised:
            await client.chat.completions.create(model="agent", messages=HELLO)
        assert (raised.value.status_code, raised.value.code, paid) == (502, "run_failed", [1])
        with pytest.raises(openai.APIError, match="No credit"):
            await streamed(client)
        cut = await client.chat.completions.create(model="limited", messages=HELLO)
        assert cut.choices[0].finish_reason == "length"


@on_asyncio
async def test_what_an_agent_cannot_honour_is_refused():
    async with chatting(scripted()) as (client, _):
        with pytest.raises(openai.NotFoundError, match="Give one of: agent"):
            await streamed(client, model="gpt-5")
        for options, words in [
            ({"tools": [{"type": "function", "function": {"name": "f"}}]}, "its own tools"),
            ({"n": 2}, r"\$\.n"),
            ({"response_format": {"type": "json_object"}}, "output_type"),
            ({"messages": [{"role": "assistant", "content": "Hi"}]}, "must be the user's"),
        ]:
            with pytest.raises(openai.UnprocessableEntityError, match=words):
                await streamed(client, **options)


@on_asyncio
async def test_leaving_cancels_unless_there_is_a_key_to_come_back_with():
    entered, go_on = asyncio.Queue(), asyncio.Event()

    @tool
    async def wait() -> None:
        entered.put_nowait(None)
        await go_on.wait()

    key = {"extra_headers": {"Idempotency-Key": "k"}}
    async with chatting(scripted(Call("wait"), "Done.", tools=[wait])) as (client, server):
        for options, state in [({}, "ended"), (key, "running")]:
            request = {"model": "agent", "messages": HELLO, "stream": True, **options}
            async with await client.chat.completions.create(**request) as stream:
                await entered.get()
            await server.idle()
            run_id = stream.response.headers["x-greenroom-run"]
            assert (await server.json(f"/v1/runs/{run_id}"))["state"] == state
        go_on.set()
        text, chunks = await streamed(client, **key)
        assert (text, chunks[0].id) == ("Done.", run_id)
