"""A fake model server on loopback. It speaks Chat Completions unless given other rules.

    async def handler(exchange):
        await exchange.stream(text_chunk("Hello"), finish_chunk())

    async with open_provider(handler) as provider:
        model = OpenAIChat("fake", base_url=provider.url)

The sockets are real, so a clock that jumps by itself would fire the client's timeouts.
"""

import json
import re
from contextlib import asynccontextmanager, suppress
from functools import partial

import h11
import trio

DONE = b"data: [DONE]\n\n"


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def text_chunk(text):
    return chunk(content=text)


def call_chunk(name=None, arguments=None, *, id=None, index=0):
    """A tool call or a fragment of one. Whatever is None is left out; a dict is sent as text."""
    if isinstance(arguments, dict):
        arguments = json.dumps(arguments)
    function = _without_none(name=name, arguments=arguments)
    return chunk(tool_calls=[_without_none(index=index, id=id, type="function", function=function)])


def finish_chunk(reason="stop"):
    return chunk(reason)


def usage_chunk(input_tokens, output_tokens):
    usage = {"prompt_tokens": input_tokens, "completion_tokens": output_tokens}
    return {"choices": [], "usage": usage}


def sse(*chunks):
    """Chunks as server-sent events. Bytes are passed as they are."""
    return b"".join(
        item if isinstance(item, bytes) else b"data: %b\n\n" % json.dumps(item).encode()
        for item in chunks
    )


def _without_none(**fields):
    return {name: value for name, value in fields.items() if value is not None}


def refusal(body):
    """Why OpenAI, or a stricter compatible server, would refuse this request; else None."""
    if not body.get("messages"):
        return "messages must not be empty"
    if body.get("tools") == []:
        return "tools must not be empty"
    names = [tool["function"]["name"] for tool in body.get("tools", [])]
    if len(set(names)) < len(names):
        return "tool names must be unique"
    seen, unanswered = set(), set()
    for message in body["messages"]:
        calls = message.get("tool_calls")
        if calls == []:
            return "tool_calls must not be empty"
        content = message.get("content") or ""
        if isinstance(content, list) and message["role"] != "user":
            return "only a user message may have images"
        if not calls and isinstance(content, str) and not content.strip():
            return f"a message from {message['role']} has no content"
        if message["role"] == "tool":
            if message.get("tool_call_id") not in unanswered:
                return "a tool message must answer a call in the preceding assistant message"
            unanswered.remove(message["tool_call_id"])
        elif unanswered:
            break
        for call in calls or []:
            if not 0 < len(call["id"]) <= 40 or call["id"] in seen:
                return f"the call id {call['id']!r} is empty, too long or repeated"
            if not _is_json_object(call["function"]["arguments"]):
                return "arguments must be a JSON object"
            seen.add(call["id"])
            unanswered.add(call["id"])
            names.append(call["function"]["name"])
    if unanswered:
        return f"these calls have no tool message: {sorted(unanswered)}"
    for name in names:
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            return f"the tool name {name!r} is not allowed"
    return None


def _is_json_object(text):
    try:
        return isinstance(json.loads(text, parse_constant=int), dict)  # `int` refuses NaN.
    except (ValueError, RecursionError):
        return False


class Exchange:
    """One request (`target`, `headers`, the parsed `body`) and the ways to answer it.

    A handler that returns without ending its response has its connection closed.
    """

    def __init__(self, wire, request, body):
        self._wire = wire
        self.target = request.target.decode()
        self.headers = {name.decode(): value.decode() for name, value in request.headers}
        self.body = body

    async def respond(self, status, body=b"", *, headers=None):
        """Send a whole response. A body that is neither bytes nor text goes as JSON."""
        if not isinstance(body, bytes):
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
        usual = {"content-type": "application/json", "content-length": str(len(body))}
        await self.start(status, headers=usual | (headers or {}))
        await self._wire.send(h11.Data(data=body), h11.EndOfMessage())

    async def stream(self, *chunks):
        """Send these chunks, then [DONE], and end the response."""
        await self.send(*chunks, DONE)
        await self.end()

    async def start(self, status=200, *, headers=None):
        """Send the head of a response."""
        headers = {"content-type": "text/event-stream"} | (headers or {})
        await self._wire.send(h11.Response(status_code=status, headers=list(headers.items())))

    async def send(self, *chunks):
        """Send chunks or raw bytes one at a time, starting the response if need be."""
        if self._wire.http.our_state is h11.SEND_RESPONSE:
            await self.start()
        for item in chunks:
            await self._wire.send(h11.Data(data=sse(item)))

    async def end(self):
        """End the body properly, adding nothing to it."""
        await self._wire.send(h11.EndOfMessage())

    async def hang(self):
        """Say nothing more, until the client goes away."""
        while await self._wire.stream.receive_some():
            pass

    async def cut(self):
        """Close the connection in the middle of the response."""
        await self._wire.stream.aclose()


class _Wire:
    def __init__(self, stream):
        self.stream = stream
        self.http = h11.Connection(h11.SERVER)

    async def send(self, *events):
        await self.stream.send_all(b"".join(map(self.http.send, events)))

    async def receive(self):
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.stream.receive_some())
        return event


class Provider:
    """A running server.

    `requests` holds every parsed body, and `refusals` the reason for each 400 that it gave
    without asking the handler. `connections` counts all it accepted.
    """

    def __init__(self, handler, port, refusal):
        self.url = f"http://127.0.0.1:{port}/v1"
        self.requests = []
        self.refusals = []
        self.connections = 0
        self.open_connections = 0
        self._handler = handler
        self._refusal = refusal
        self._one_closed = trio.Event()

    async def wait_all_closed(self):
        """Wait until no connection is open. A handler sees a close only in `send` or `hang`."""
        with trio.fail_after(30):
            while self.open_connections:
                await self._one_closed.wait()

    async def _serve(self, stream):
        self.connections += 1
        self.open_connections += 1
        wire = _Wire(stream)
        try:
            with suppress(trio.BrokenResourceError, h11.RemoteProtocolError):
                while isinstance(request := await wire.receive(), h11.Request):
                    await self._answer(wire, request)
                    if wire.http.our_state is not h11.DONE:
                        break
                    wire.http.start_next_cycle()
        finally:
            self.open_connections -= 1
            self._one_closed.set()
            self._one_closed = trio.Event()

    async def _answer(self, wire, request):
        data = bytearray()
        while isinstance(event := await wire.receive(), h11.Data):
            data += event.data
        exchange = Exchange(wire, request, json.loads(data))
        self.requests.append(exchange.body)
        if reason := self._refusal(exchange.body):
            self.refusals.append(reason)
            error = {"message": reason, "type": "invalid_request_error"}
            await exchange.respond(400, {"error": error})
        else:
            await self._handler(exchange)


@asynccontextmanager
async def open_provider(handler, *, refusal=refusal):
    """Serve each request that `refusal` lets through with `await handler(exchange)`."""
    [listener] = await trio.open_tcp_listeners(0, host="127.0.0.1")
    provider = Provider(handler, listener.socket.getsockname()[1], refusal)
    try:
        async with trio.open_nursery() as nursery:
            await nursery.start(partial(trio.serve_listeners, provider._serve, [listener]))
            yield provider
            nursery.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        if len(group.exceptions) > 1:
            raise
        [error] = group.exceptions
    else:
        return
    raise error  # Bare, so that `pytest.raises` works around the block.
