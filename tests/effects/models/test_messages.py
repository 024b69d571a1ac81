import json

import pytest

from greenroom import Agent, Image, ModelError
from greenroom.effects._models.messages.history import MessagesEncoder, joined
from greenroom.kernel import History, Message, ResultKind, ToolCall
from support.provider import open_provider
from support.provider.protocols import HELLO, MESSAGES, event

parse, events = MESSAGES.parse, MESSAGES.events
text, call, signed = MESSAGES.text, MESSAGES.call, MESSAGES.signed


def start(index, block):
    return event("content_block_start", index=index, content_block=block)


def delta(index, kind, **piece):
    return event("content_block_delta", index=index, delta={"type": f"{kind}_delta", **piece})


def document(*content, reason="end_turn", **fields):
    return json.dumps({"content": content, "stop_reason": reason, **fields}).encode()


def test_a_stream_and_a_document_give_the_same_reply():
    usage = {"input_tokens": 3, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 100}
    reply = parse(
        event("message_start", message={"content": [], "usage": usage | {"output_tokens": 1}}),
        start(0, {"type": "thinking", "thinking": ""}),
        delta(0, "thinking", thinking="Hm"),
        delta(0, "thinking", thinking="."),
        delta(0, "signature", signature="s"),
        event("ping"),
        start(1, text("On")),
        delta(1, "text", text=" it \ud83d"),
        delta(1, "text", text="\ude42"),
        start(2, call("a_b_123", "p")),
        delta(2, "input_json", partial_json='{"x"'),
        delta(2, "input_json", partial_json=":1}"),
        event("message_delta", delta={"stop_reason": "tool_use"}, usage={"output_tokens": 7}),
    )
    content = signed("s"), text("On it 🙂"), call("a_b_123", "p", x=1)
    assert reply == parse(document(*content, usage=usage | {"output_tokens": 7}))
    assert reply.calls == (ToolCall(name="a.b", arguments_json='{"x":1}', provider_id="p"),)
    assert (reply.input_tokens, reply.cached_tokens, reply.cache_write_tokens) == (123, 20, 100)
    assert (reply.output_tokens, json.loads(reply.opaque[0].data)) == (7, signed("s"))


def test_a_call_that_was_cut_off_or_refused_is_unfinished():
    def unfinished(*told):
        return [made.unfinished for made in parse(*told).calls]

    calls = call("f", "p"), call("f", "q", x=1)
    assert unfinished(document(*calls, reason="max_tokens")) == [False, True]
    assert unfinished(document(*calls, reason="refusal")) == [True, True]
    for written, expected in ("", True), ('{"x', True), ('{"x":1}', False):
        begun = start(0, calls[0]), delta(0, "input_json", partial_json=written)
        assert unfinished(*begun, *events(reason="max_tokens")) == [expected]


def test_the_servers_own_tools_are_not_calls():
    search = call("search", "s") | {"type": "server_tool_use"}
    reply = parse(start(0, search), delta(0, "input_json", partial_json="{}"), *events())
    assert (reply.calls, reply.stop) == ((), "end")


def error(type):
    return event("error", error={"type": type, "message": "Sorry."})


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        (error("overloaded_error"), "server"),
        (error("rate_limit_error"), "rate_limit"),
        (error("invalid_request_error"), "bad_request"),
        (error("billing_error"), "auth"),
        (error("request_too_large"), "overflow"),
        (event("message_delta", delta={"stop_reason": "schema_enforcement_failed"}), "server"),
        (event("message_start", message={}), "server"),
        (delta(5, "input_json", partial_json="{}"), "server"),
        (b"", "connection"),
    ],
)
def test_errors_inside_a_stream(ending, kind):
    with pytest.raises(ModelError) as caught:
        parse(start(0, text("So")), ending)
    assert caught.value.kind == kind


def sent_back(*content):
    reply = parse(*events(*content))
    said = Message("assistant", reply.text, calls=reply.calls, opaque=reply.opaque)
    encoded = MessagesEncoder(origin="here").encode(History([HELLO, said]))
    return json.loads(bytes(joined(encoded)))[1]["content"]


def test_blocks_go_back_in_order_but_for_thinking_that_led_to_nothing():
    hidden = {"type": "redacted_thinking", "data": "abc"}
    content = [signed("a"), text("One"), call("f", "p"), hidden, text("Two"), call("f", "q", x=1)]
    assert sent_back(*content) == content
    assert sent_back(*content, signed("")) == content


def turn(*ids, result=ResultKind.OK):
    results = [Message("tool", "Done.", call_id=id, result=result) for id in ids]
    return [Message("assistant", calls=tuple(ToolCall(id=id, name="f") for id in ids)), *results]


def breakpoints(body):
    blocks = body["system"] + [block for turn in body["messages"] for block in turn["content"]]
    return {
        block.get("text") or block["tool_use_id"]: block["cache_control"]
        for block in blocks
        if "cache_control" in block
    }


@pytest.mark.parametrize(
    ("settings", "control"),
    [
        ({}, {"type": "ephemeral"}),
        ({"prompt_cache": "1h"}, {"type": "ephemeral", "ttl": "1h"}),
        ({"prompt_cache": False}, None),
    ],
)
async def test_breakpoints_mark_the_instructions_and_the_last_two_requests(settings, control):
    history = [HELLO, *turn("a", "b"), *turn("c", "d")]
    body = await MESSAGES.body(history, instructions="Be brief.", settings=settings)
    assert breakpoints(body) == (dict.fromkeys(["Be brief.", "b", "d"], control) if control else {})


async def test_a_failed_result_is_marked():
    body = await MESSAGES.body([HELLO, *turn("a"), *turn("b", result=ResultKind.DENIED)])
    results = [block for block in MESSAGES.history(body) if block["type"] == "tool_result"]
    assert [result.get("is_error") for result in results] == [None, True]


async def test_a_thinking_budget_waits_for_the_end_of_a_turn_that_began_without():
    settings = {"reasoning": 40_000}
    assert "thinking" not in await MESSAGES.body([HELLO, *turn("a")], settings=settings)
    body = await MESSAGES.body([HELLO, *turn("a"), HELLO], settings=settings)
    assert body["thinking"] == {"type": "enabled", "budget_tokens": 40_000}
    assert body["max_tokens"] > 40_000


async def test_a_thinking_budget_holds_through_a_turn_that_began_with_it():
    replies = [MESSAGES.reply("", ("f", "p"), signature="s"), MESSAGES.reply("", ("f", "q"))]
    replies.append(MESSAGES.reply("Done."))
    async with MESSAGES.serving(lambda body: replies.pop(0)) as provider:
        await Agent(MESSAGES.model(provider, reasoning=2000)).run("Go.")
    assert ["thinking" in body for body in provider.requests] == [True] * 3


async def test_an_image_past_the_providers_limit_gives_way_to_a_note():
    large = Image.from_bytes(b"GIF89a" + bytes(4 * 2**20))
    [block] = MESSAGES.history(await MESSAGES.body([Message("user", images=(large,))]))
    assert "left out" in block["text"]


async def test_the_prefix_and_the_environment(monkeypatch):
    async def handler(exchange):
        assert exchange.headers["anthropic-version"] == "2023-06-01"
        assert "authorization" not in exchange.headers
        await exchange.respond(401, {"error": {"message": f"No {exchange.headers['x-api-key']}"}})

    async with open_provider(handler, refusal=MESSAGES.refusal) as provider:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url.removesuffix("/v1"))
        monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-not-a-real-key")
        outcome = await Agent("anthropic:claude").run("Who?")
    assert str(outcome.error).endswith("No *** (Check ANTHROPIC_API_KEY or api_key=.)")
