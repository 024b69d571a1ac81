"""The adapter against a server on loopback."""

import gc
import gzip
import itertools
import logging
import traceback
from contextlib import aclosing, asynccontextmanager

import pytest
import trio
import trio.testing

from greenroom.effects._models.chat import OpenAIChat
from greenroom.effects._models.connections import SILENCE_SECONDS, Connections
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.exchange import DRAIN_SECONDS
from greenroom.effects._models.model import ModelRequest
from greenroom.kernel import History, Message, ToolCall, ToolSpec
from support.provider import DONE, call_chunk, finish_chunk, open_provider, sse, text_chunk

KEY = "sk-not/a-real-key"
HELLO = Message("user", "Hello")


async def ask(url, connections, *, show=lambda text: None, messages=(HELLO,), tools=(), **options):
    request = ModelRequest(instructions="", messages=History(messages), tools=tools)
    return await OpenAIChat("m", base_url=url, **options).reply(request, show, connections)


@asynccontextmanager
async def serving(handler):
    async with open_provider(handler) as provider, aclosing(Connections()) as connections:
        yield provider, connections
    gc.collect(0)  # An abandoned socket or generator warns here.


async def failure(handler, **options):
    async with serving(handler) as (provider, connections):
        with pytest.raises(ModelError) as caught:
            await ask(provider.url, connections, **options)
    assert str(caught.value).startswith(provider.url)
    assert len(provider.requests) == 1
    return caught.value


async def say_hi(exchange):
    await exchange.stream(text_chunk("Hi"), finish_chunk())


async def test_text_is_shown_as_it_arrives_and_aliases_map_back(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
    shown = trio.Event()

    async def handler(exchange):
        assert exchange.target == "/v1/chat/completions"
        assert exchange.headers["authorization"] == f"Bearer {KEY}"
        await exchange.send(text_chunk("Hi"))
        await shown.wait()
        await exchange.stream(call_chunk(exchange.body["tools"][0]["function"]["name"], {"x": 1}))

    async with serving(handler) as (provider, connections):
        tools = (ToolSpec(name="files.read"),)
        reply = await ask(provider.url + "/", connections, show=lambda _: shown.set(), tools=tools)
    assert reply.calls == (ToolCall(name="files.read", arguments_json='{"x": 1}'),)


async def test_connections_are_reused_then_closed():
    async with serving(say_hi) as (provider, connections):
        for _ in range(3):
            async with trio.open_nursery() as nursery:
                for _ in range(12):
                    nursery.start_soon(ask, provider.url, connections)
        assert len(provider.requests) == 36
        assert provider.open_connections == provider.connections <= 12
        await connections.aclose()
        await provider.wait_all_closed()


async def test_a_refusal_keeps_the_connection():
    unanswered = Message("assistant", calls=(ToolCall(name="f", id="k"),))
    async with serving(say_hi) as (provider, connections):
        with pytest.raises(ModelError, match="HTTP 400: these calls have no tool message"):
            await ask(provider.url, connections, messages=[HELLO, unanswered, HELLO])
        await ask(provider.url, connections)
        assert provider.connections == 1


async def test_a_connection_that_the_server_closed_is_replaced():
    async def handler(exchange):
        await exchange.start(headers={"connection": "close"})
        await say_hi(exchange)

    async with serving(handler) as (provider, connections):
        assert [(await ask(provider.url, connections)).text for _ in range(2)] == ["Hi", "Hi"]
        assert provider.connections == 2


async def start_and_hang(exchange):
    await exchange.send(text_chunk("Hi"))
    await exchange.hang()


async def test_cancel_mid_stream_closes_the_connection():
    async with serving(start_and_hang) as (provider, connections):
        with trio.CancelScope() as scope:
            await ask(provider.url, connections, show=lambda _: scope.cancel())
        assert scope.cancelled_caught
        await provider.wait_all_closed()


async def test_an_error_in_show_is_not_disguised():
    def show(text):
        raise OSError("no terminal")

    async with serving(start_and_hang) as (provider, connections):
        with pytest.raises(OSError, match="no terminal"):
            await ask(provider.url, connections, show=show)
        await provider.wait_all_closed()


class CancelAfterSteps(trio.abc.Instrument):
    def __init__(self, steps):
        self.scope, self.steps, self.task = trio.CancelScope(), steps, trio.lowlevel.current_task()

    def after_task_step(self, task):
        self.steps -= task is self.task
        if self.steps == 0:
            self.scope.cancel()


async def test_cancel_at_every_step_leaks_nothing():
    async with serving(say_hi) as (provider, connections):
        for steps in itertools.count(1):
            canceller = CancelAfterSteps(steps)
            trio.lowlevel.add_instrument(canceller)
            with canceller.scope:
                await ask(provider.url, connections)
            trio.lowlevel.remove_instrument(canceller)
            if not canceller.scope.cancel_called:
                break
        assert steps > 5
        assert (await ask(provider.url, connections)).text == "Hi"
        await connections.aclose()
        await provider.wait_all_closed()


async def jump_after(shown, clock, seconds):
    await shown.wait()
    await trio.testing.wait_all_tasks_blocked()
    clock.jump(seconds)


async def test_silence_is_a_timeout(mock_clock):
    shown = trio.Event()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(jump_after, shown, mock_clock, SILENCE_SECONDS)
        error = await failure(start_and_hang, show=lambda _: shown.set())
    assert error.kind == "timeout"


async def test_a_body_left_open_after_done_is_not_waited_for(mock_clock):
    async def handler(exchange):
        await exchange.send(sse(text_chunk("Hi"), DONE))
        await exchange.hang()

    shown = trio.Event()
    async with serving(handler) as (provider, connections), trio.open_nursery() as nursery:
        nursery.start_soon(jump_after, shown, mock_clock, DRAIN_SECONDS)
        assert (await ask(provider.url, connections, show=lambda _: shown.set())).text == "Hi"
        await provider.wait_all_closed()


@pytest.mark.parametrize("chunks", [[], [call_chunk("f")]])
async def test_a_cut_connection(chunks):
    async def handler(exchange):
        if chunks:
            await exchange.send(*chunks)
        await exchange.cut()

    assert (await failure(handler)).kind == "connection"


async def test_a_finished_reply_outlives_a_cut():
    async def handler(exchange):
        await exchange.send(text_chunk("Hi"), finish_chunk())
        await exchange.cut()

    async with serving(handler) as (provider, connections):
        assert (await ask(provider.url, connections)).text == "Hi"


async def test_compressed_plain_json_under_the_wrong_content_type():
    async def handler(exchange):
        body = gzip.compress(b'{"choices": [{"message": {"content": "Hi"}}]}')
        headers = {"content-type": "text/event-stream", "content-encoding": "gzip"}
        await exchange.respond(200, body, headers=headers)

    async with serving(handler) as (provider, connections):
        assert (await ask(provider.url, connections)).text == "Hi"


async def test_a_body_that_cannot_be_decompressed():
    async def handler(exchange):
        await exchange.respond(200, b"not gzip", headers={"content-encoding": "gzip"})

    assert (await failure(handler)).transient


async def test_a_dead_server():
    with trio.socket.socket() as not_listening:
        await not_listening.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1"
        async with aclosing(Connections()) as connections:
            with pytest.raises(ModelError, match=f"^{url}: cannot connect.*running.$") as caught:
                await ask(url, connections)
    assert caught.value.kind == "connection"


async def test_a_failed_handshake_says_why():
    async def speak_no_tls(stream):
        await stream.receive_some()
        await stream.send_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")
        await trio.sleep_forever()

    listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
    async with trio.open_nursery() as nursery, aclosing(Connections()) as connections:
        await nursery.start(trio.serve_listeners, speak_no_tls, listeners)
        with pytest.raises(ModelError, match=r"cannot connect \(\[SSL"):
            await ask(f"https://127.0.0.1:{listeners[0].socket.getsockname()[1]}", connections)
        nursery.cancel_scope.cancel()


async def test_a_rate_limit_carries_its_pause():
    error = await failure(lambda exchange: exchange.respond(429, headers={"Retry-After": "7"}))
    assert (error.kind, error.retry_after) == ("rate_limit", 7)


async def test_a_custom_server_is_tried_without_a_key():
    async def handler(exchange):
        assert "authorization" not in exchange.headers
        await exchange.respond(401)

    assert "set OPENAI_API_KEY" in str(await failure(handler))


@pytest.mark.parametrize("status", [200, 401])
@pytest.mark.parametrize("padding", [0, 470])
async def test_an_error_is_one_short_line_without_the_key(status, padding, caplog):
    async def handler(exchange):
        message = f"{'x' * padding}\n\x1b[2J\ud800{KEY}" + " more\n" * 999
        await exchange.respond(status, {"error": {"message": message}})

    caplog.set_level(logging.DEBUG)
    error = await failure(handler, api_key=KEY)
    assert str(error).isprintable()
    assert len(str(error)) < 700
    assert error.__context__ is None
    assert "sk-" not in "".join(traceback.format_exception(error)) + caplog.text


async def test_an_endless_error_body_is_cut_short():
    async def handler(exchange):
        await exchange.start(503)
        while True:
            await exchange.send(b"x" * 4096)

    assert (await failure(handler)).kind == "server"


async def test_credentials_in_the_url_are_sent_but_never_shown():
    async def handler(exchange):
        assert exchange.headers["authorization"] == "Basic bWU6cEBzcw=="
        assert exchange.target == "/v1/chat/completions?token=hush"
        await exchange.respond(401, f"p@ss {exchange.headers['authorization']} {exchange.target}")

    async with serving(handler) as (provider, connections):
        with pytest.raises(ModelError, match=r": \*\*\* Basic \*\*\* \S+token=\*\*\* "):
            await ask(provider.url.replace("//", "//me:p%40ss@") + "?token=hush", connections)


async def test_redirects_are_not_followed():
    error = await failure(lambda exchange: exchange.respond(307, headers={"location": "/v2"}))
    assert "Redirects are not followed" in str(error)
    assert not error.transient


async def test_loopback_skips_the_proxy(monkeypatch):
    async with open_provider(say_hi) as proxy, serving(say_hi) as (provider, connections):
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        await ask(provider.url, connections)
    assert (proxy.connections, provider.connections) == (0, 1)
