"""The three protocols behind one face, so that a test can run on each."""

import json
from contextlib import aclosing, asynccontextmanager

import pytest

from greenroom import Anthropic, Image, ModelSettings, OpenAIChat, OpenAIResponses
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.model import ModelRequest
from greenroom.kernel import History, Message
from support import provider as fake
from support.provider import rules, sdk_types

HELLO = Message("user", "Hello")
PICTURE = Image.from_bytes(b"\x89PNG\r\n\x1a\n and so on")


def event(type, **fields):
    data = json.dumps({"type": type, **fields})
    return f"event: {type}\ndata: {data}\n\n".encode()


class Protocol:
    """`reply` gives the events of a reply: signed reasoning, text, then (name, id) calls."""

    def refusal(self, body):
        return sdk_types.fault(body, sdk_types.params_of(self.name)) or self.rules(body)

    def model(self, provider, name="m", **settings):
        url = provider.url.removesuffix(self.not_in_base_url)
        return self.model_type(name, base_url=url, settings=ModelSettings(**settings), retries=0)

    @asynccontextmanager
    async def serving(self, answer):
        """A provider that holds requests to the rules, and sends the events of `answer(body)`."""

        async def handler(exchange):
            assert exchange.target == self.target
            if isinstance(events := answer(exchange.body), str):
                await exchange.respond(400, {"error": {"message": events}})
            else:
                await exchange.send(fake.sse(*events))
                await exchange.end()

        async with fake.open_provider(handler, refusal=self.refusal) as provider:
            yield provider

    async def body(self, messages=(HELLO,), *, settings=None, name="m", **request):
        """What is sent for this request, once a provider has accepted it."""
        async with self.serving(lambda body: self.reply("Hi")) as provider:
            await ask(self.model(provider, name, **settings or {}), messages, **request)
        return provider.requests[0]

    def parse(self, *events, step=None):
        """The reply in these events, which must not depend on how the bytes arrive."""
        body, shown = fake.sse(*events), []
        names = {"a_b_123": "a.b"}
        parser = self.model_type._parser_type(shown.append, origin="here", tool_names=names)
        for start in range(0, len(body), step or len(body) or 1):
            parser.feed(body[start : start + (step or len(body))])
        reply = parser.finish()
        assert "".join(shown) == reply.text
        assert step or reply == self.parse(body, step=1)
        return reply


async def ask(model, messages=(HELLO,), *, show=lambda text: None, **fields):
    fields = {"instructions": "", "tools": ()} | fields
    async with aclosing(Connections()) as connections:
        request = ModelRequest(messages=History(messages), **fields)
        return await model.reply(request, show, connections)


class Chat(Protocol):
    name, model_type, target, not_in_base_url = "chat", OpenAIChat, "/v1/chat/completions", ""
    rules = staticmethod(fake.refusal)

    def refusal(self, body):
        # Reasoning is an extension of other servers, which OpenAI's types do not have.
        plain = [{k: m[k] for k in m.keys() - {"reasoning_details"}} for m in body["messages"]]
        return super().refusal(body | {"messages": plain})

    def signed(self, signature):
        return {"type": "reasoning.encrypted", "data": signature}

    def reply(self, text="", *calls, signature=None):
        if signature:
            yield fake.chunk(reasoning_details=[self.signed(signature)])
        yield fake.text_chunk(text)
        for index, (name, id) in enumerate(calls):
            yield fake.call_chunk(name, "{}", id=id, index=index)
        yield fake.finish_chunk()

    def history(self, body):
        return body["messages"]

    def offered(self, body):
        return [tool["function"] for tool in body.get("tools", [])]


class Responses(Protocol):
    name, model_type, target, not_in_base_url = "responses", OpenAIResponses, "/v1/responses", ""
    rules = staticmethod(rules.responses_refusal)

    def signed(self, signature):
        return {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": signature}

    def text(self, text, **fields):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        return {"type": "message", "id": "msg", "role": "assistant", "content": content, **fields}

    def call(self, name, id, arguments="{}", **fields):
        ids = {"id": f"fc{id}", "call_id": id}
        return {"type": "function_call", **ids, "name": name, "arguments": arguments, **fields}

    def events(self, *items, status="completed", **response):
        for index, item in enumerate(items):
            yield event("response.output_item.done", output_index=index, item=item)
        yield event(f"response.{status}", response={"status": status, "output": items, **response})

    def reply(self, text="", *calls, signature=None):
        reasoning = [self.signed(signature)] if signature else []
        return self.events(*reasoning, self.text(text), *(self.call(*call) for call in calls))

    def history(self, body):
        return body["input"]

    def offered(self, body):
        return body.get("tools", [])


class Messages(Protocol):
    name, model_type, target, not_in_base_url = "messages", Anthropic, "/v1/messages", "/v1"
    rules = staticmethod(rules.messages_refusal)

    def refusal(self, body):
        # The SDK has dropped these two, which only older models and other servers take.
        return super().refusal({key: body[key] for key in body.keys() - {"temperature", "top_p"}})

    def signed(self, signature):
        return {"type": "thinking", "thinking": "Hm.", "signature": signature}

    def text(self, text):
        return {"type": "text", "text": text}

    def call(self, name, id, **arguments):
        return {"type": "tool_use", "id": id, "name": name, "input": arguments}

    def events(self, *blocks, reason="end_turn"):
        for index, block in enumerate(blocks):
            yield event("content_block_start", index=index, content_block=block)
        yield event("message_delta", delta={"stop_reason": reason})
        yield event("message_stop")

    def reply(self, text="", *calls, signature=None):
        thinking = [self.signed(signature)] if signature else []
        return self.events(*thinking, self.text(text), *(self.call(*call) for call in calls))

    def history(self, body):
        return [
            {key: block[key] for key in block if key != "cache_control"}
            for turn in body["messages"]
            for block in turn["content"]
        ]

    def offered(self, body):
        return body.get("tools", [])


CHAT, RESPONSES, MESSAGES = PROTOCOLS = Chat(), Responses(), Messages()
each_protocol = pytest.mark.parametrize("protocol", PROTOCOLS, ids=lambda protocol: protocol.name)
