"""Replies recorded from real providers."""

from contextlib import aclosing

import pytest

from greenroom.effects._models.chat import OpenAIChat
from greenroom.effects._models.chat.reply import ChatReplyParser
from greenroom.effects._models.classify import error_from_response
from greenroom.effects._models.connections import Connections
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.model import ModelRequest
from greenroom.kernel import History, Message
from support.provider import open_provider
from support.reference import DATA, load, needs_reference_data

pytestmark = needs_reference_data


@pytest.fixture(params=sorted(path.name for path in DATA.glob("replies/chat-*.json")))
def case(request):
    return load(f"replies/{request.param}", None)


def summary(reply, shown):
    assert "".join(shown) == reply.text
    return {
        "text": reply.text,
        "calls": [{"name": call.name, "arguments": call.arguments} for call in reply.calls],
        "stop": reply.stop,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "has_reasoning": any(part.data for part in reply.opaque),
    }


@pytest.mark.parametrize("step", [2**30, 1], ids=["whole", "byte by byte"])
def test_parsed(case, step):
    body, shown = case["body"].encode(), []
    parser = ChatReplyParser(shown.append, origin="here", tool_names={})
    try:
        if case["status"] != 200:
            raise error_from_response(case["status"], case["body"])
        for start in range(0, len(body), step):
            parser.feed(body[start : start + step])
        found = summary(parser.finish(), shown)
    except ModelError as error:
        found = {"error": error.kind}
    assert found == case["expect"]


async def test_served(case):
    async def handler(exchange):
        headers = {"content-type": case["content_type"]}
        await exchange.respond(case["status"], case["body"], headers=headers)

    request = ModelRequest(instructions="", messages=History([Message("user", "Hi")]), tools=())
    async with open_provider(handler) as provider, aclosing(Connections()) as connections:
        model, shown = OpenAIChat("m", base_url=provider.url), []
        try:
            found = summary(await model.reply(request, shown.append, connections), shown)
        except ModelError as error:
            found = {"error": error.kind}
    assert found == case["expect"]
