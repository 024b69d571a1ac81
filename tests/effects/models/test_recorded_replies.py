"""Replies recorded from real providers."""

import pytest

from greenroom import ModelError
from greenroom.effects._models.classify import error_from_response
from greenroom.effects._models.layout import LAYOUT
from support.provider import open_provider
from support.provider.protocols import PROTOCOLS, ask
from support.reference import DATA, load, needs_reference_data

pytestmark = [needs_reference_data, pytest.mark.usefixtures("certificates_read_once")]

# The reference reads `completion_tokens` alone. Gemini also bills the thinking in its total.
CORRECTIONS = {"chat-gemini-1.json": {"output_tokens": 109 - 35}}


def recorded(name):
    case = load(f"replies/{name}", None)
    case["expect"] |= CORRECTIONS.get(name, {})
    return next(protocol for protocol in PROTOCOLS if protocol.name == case["protocol"]), case


each_reply = pytest.mark.parametrize("name", sorted(p.name for p in DATA.glob("replies/*.json")))


def summary(reply):
    return {
        "text": reply.text,
        "calls": [{"name": call.name, "arguments": call.arguments} for call in reply.calls],
        "stop": reply.stop,
        "input_tokens": reply.input_tokens,
        "output_tokens": reply.output_tokens,
        "has_reasoning": any(part.data and part.kind != LAYOUT for part in reply.opaque),
    }


@each_reply
def test_parsed_in_any_chunking(name):
    protocol, case = recorded(name)
    for step in 2**30, 1, 7, 1000:
        try:
            if case["status"] != 200:
                raise error_from_response(case["status"], case["body"])
            found = summary(protocol.parse(case["body"].encode(), step=step))
        except ModelError as error:
            found = {"error": error.kind}
        assert found == case["expect"]


@each_reply
async def test_served(name):
    protocol, case = recorded(name)

    async def handler(exchange):
        headers = {"content-type": case["content_type"]}
        await exchange.respond(case["status"], case["body"], headers=headers)

    async with open_provider(handler, refusal=protocol.refusal) as provider:
        try:
            found = summary(await ask(protocol.model(provider)))
        except ModelError as error:
            found = {"error": error.kind}
    assert (found, provider.refusals) == (case["expect"], [])


@pytest.mark.parametrize(
    ("name", "read", "written"),
    [
        ("chat-azure-1.json", 159, 0),
        ("responses-deepseek-1.json", 256, 0),
        ("messages-anthropic-13.json", 1111, 418),
    ],
)
def test_cached_tokens(name, read, written):
    protocol, case = recorded(name)
    reply = protocol.parse(case["body"].encode())
    assert (reply.cached_tokens, reply.cache_write_tokens) == (read, written)
