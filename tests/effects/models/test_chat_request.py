import json
import re

import pytest
from attrs import evolve

from greenroom.effects._models.chat.history import ChatEncoder
from greenroom.effects._models.chat.reply import ChatReplyParser
from greenroom.kernel import History, Message, ToolCall, ToolSpec
from support.provider import DONE, call_chunk, chunk, refusal, sse
from support.provider.protocols import CHAT, PICTURE

HELLO = Message("user", "Hello")


def encode(messages, *, origin="here"):
    encoded = ChatEncoder(origin=origin).encode(History(messages))
    body = {"messages": json.loads(b"[%b]" % b",".join(encoded))}
    assert refusal(body) is None
    return body


def turn(*calls, opaque=()):
    results = [Message("tool", f"result of {call.id}", call_id=call.id) for call in calls]
    return [Message("assistant", calls=calls, opaque=opaque), *results]


def call(id, provider_id=""):
    return ToolCall(name="f", id=id, provider_id=provider_id)


async def test_a_whole_request():
    spec = ToolSpec(name="f", description="Do it.", schema_json='{"type":"object"}')
    function = {"name": "f", "arguments": "{}"}
    schema = {"type": "object", "properties": {}}
    history = [HELLO, *turn(call("k", "p"))]
    assert await CHAT.body(history, tools=(spec,), instructions="Be\ud800") == {
        "model": "m",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [
            {"role": "system", "content": "Be\ufffd"},
            {"role": "user", "content": "Hello"},
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "p", "type": "function", "function": function}],
            },
            {"role": "tool", "content": "result of k", "tool_call_id": "p"},
        ],
        "tools": [
            {
                "type": "function",
                "function": {"name": "f", "description": "Do it.", "parameters": schema},
            }
        ],
    }


async def test_no_tools_means_no_key():
    assert "tools" not in await CHAT.body([HELLO])


def test_unusable_provider_ids_give_way_to_the_kernels():
    first = turn(call("k1", "p"), call("k2", "p"), call("k3"), call("k4", "x" * 41))
    body = encode([HELLO, *first, *turn(call("k5", "p"), call("k6", "k2"))])
    answered = [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"]
    assert answered == ["p", "k2", "k3", "k4", "k5", "k6"]


@pytest.mark.parametrize(
    "change",
    [{"arguments_json": text} for text in ("", '{"x', "[]", '{"x":NaN}', '{"x":"\\ud800"}')]
    + [{"arguments_json": '{"x":' * 300 + "1" + "}" * 300}]
    + [{"arguments_json": '{"x":1}', "unfinished": True}],
)
def test_bad_arguments_go_as_an_empty_object(change):
    body = encode([HELLO, *turn(evolve(call("k"), **change))])
    assert body["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


def test_the_images_of_a_turn_follow_its_last_result():
    calls, first, second = turn(call("k1"), call("k2"))
    history = [HELLO, calls, evolve(first, images=(PICTURE,)), second]
    messages = encode(history)["messages"]
    assert [m["role"] for m in messages] == ["user", "assistant", "tool", "tool", "user"]
    label, image = messages[-1]["content"]
    assert "k1" in label["text"]
    assert image["image_url"]["url"] == f"data:image/png;base64,{PICTURE.base64}"
    for_mistral = encode(history, origin="pixtral")["messages"]
    assert [m["role"] for m in for_mistral[-3:]] == ["tool", "assistant", "user"]


def test_another_models_calls_get_the_stand_ins_that_a_server_demands():
    history = [HELLO, *turn(call("k1"), call("k2"))]
    deepseek = encode(history, origin="m at https://api.deepseek.com")["messages"][1]
    assert deepseek["reasoning_content"] == ""
    gemini = encode(history, origin="m at https://generativelanguage.googleapis.com")["messages"][1]
    assert ["extra_content" in c for c in gemini["tool_calls"]] == [True, False]


def test_mistral_gets_its_own_ids_and_a_reply_before_each_user_message():
    history = [HELLO, *turn(call("k1"), call("k2", "abcDEF123")), HELLO, HELLO]
    messages = encode(history, origin="openai:Devstral-Small at here")["messages"]
    roles = "user assistant tool tool assistant user assistant user"
    assert " ".join(m["role"] for m in messages) == roles
    assert re.fullmatch(r"[a-z0-9]{9}", messages[2]["tool_call_id"])
    assert messages[3]["tool_call_id"] == "abcDEF123"
    assert len(encode(history)["messages"]) == len(history)


def sent_back(*chunks, to="here"):
    parser = ChatReplyParser(lambda text: None, origin="here", tool_names={})
    parser.feed(sse(call_chunk("f", id="p"), *chunks, DONE))
    reply = parser.finish()
    made = [evolve(c, id=f"k{n}") for n, c in enumerate(reply.calls)]
    return encode([HELLO, *turn(*made, opaque=reply.opaque)], origin=to)["messages"][1]


def detail(**fields):
    return {"type": "reasoning.text", "index": 0, **fields}


SIGNATURE = {"google": {"thought_signature": "c2ln"}}
ENCRYPTED = {"type": "reasoning.encrypted", "index": 0, "data": "abc"}


@pytest.mark.parametrize(
    ("deltas", "fields"),
    [
        ([{"reasoning_content": "a"}, {"reasoning_content": "b"}], {"reasoning_content": "ab"}),
        ([{"reasoning_content": ""}], {"reasoning_content": ""}),
        ([{"reasoning": "a", "reasoning_details": [detail(text="unsigned")]}], {}),
        ([{"extra_content": SIGNATURE}], {"extra_content": SIGNATURE}),
        (
            [
                {"reasoning_details": [detail(text="a", signature="")]},
                {"reasoning_details": [detail(text="b"), detail(signature="s"), ENCRYPTED]},
            ],
            {"reasoning_details": [detail(text="ab", signature="s"), ENCRYPTED]},
        ),
    ],
)
def test_reasoning_goes_back_to_its_origin_alone_if_it_is_needed(deltas, fields):
    chunks = [chunk(**delta) for delta in deltas]
    assert sent_back(*chunks) == sent_back() | fields
    assert sent_back(*chunks, to="elsewhere") == sent_back()


def test_a_signature_goes_back_on_its_own_call():
    signed = chunk(tool_calls=[{"id": "q", "function": {"name": "g"}, "extra_content": SIGNATURE}])
    assert [c.get("extra_content") for c in sent_back(signed)["tool_calls"]] == [None, SIGNATURE]
    assert "extra_content" not in sent_back(signed, to="elsewhere")["tool_calls"][1]
