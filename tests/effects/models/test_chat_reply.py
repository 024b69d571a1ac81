import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from greenroom.effects._models.chat.history import ChatEncoder
from greenroom.effects._models.chat.reply import ChatReplyParser
from greenroom.effects._models.errors import ModelError
from greenroom.effects._models.reading import limits
from greenroom.kernel import History, Message, Reply, StopReason, ToolCall
from support.provider import DONE, chunk, finish_chunk, refusal, sse, text_chunk, usage_chunk
from support.provider import call_chunk as call

TOOLS = {"f": "f", "g": "g", "get_time": "get_time", "a_b_123": "a.b"}


def parse_pieces(pieces):
    shown = []
    parser = ChatReplyParser(shown.append, origin="here", tool_names=TOOLS)
    for piece in pieces:
        parser.feed(piece)
    reply = parser.finish()
    assert "".join(shown) == reply.text
    return reply


def parse(*chunks):
    body = sse(*chunks)
    reply = parse_pieces([body])
    assert parse_pieces(body[n : n + 1] for n in range(len(body))) == reply
    return reply


def failure(*chunks):
    with pytest.raises(ModelError) as caught:
        parse_pieces([sse(*chunks)])
    return caught.value


def document(reason="stop", **message):
    return json.dumps({"choices": [{"message": message, "finish_reason": reason}]}).encode()


def test_text_calls_and_usage():
    chunks = [text_chunk("On "), text_chunk("it."), call("a_b_123", '{"x"', id="p1")]
    assert parse(*chunks, call(None, ":1}"), finish_chunk(), usage_chunk(7, 3), DONE) == Reply(
        text="On it.",
        calls=(ToolCall(name="a.b", arguments_json='{"x":1}', provider_id="p1"),),
        stop=StopReason.TOOL_CALLS,
        input_tokens=7,
        output_tokens=3,
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_framing(newline):
    body = (
        '\ufeffdata:{"choices":\n: a comment\ndata: [{"delta":{"content":"é\u2028🙂"}}]}\nid: 1\n\n'
        "event: ping\ndata: still here\n\ndata:\n\ndata: [DONE]"
    )
    assert parse(body.replace("\n", newline).encode()).text == "é\u2028🙂"


def test_plain_json_has_one_call_per_entry():
    entry = {"index": 0, "id": "same", "function": {"name": "f", "arguments": {"x": 1}}}
    reply = parse(b"\xef\xbb\xbf \n", document(None, content="Hi", tool_calls=[entry, entry]))
    assert (reply.text, [c.arguments for c in reply.calls]) == ("Hi", [{"x": 1}, {"x": 1}])


def test_a_whole_message_in_a_stream_counts_once():
    whole = json.loads(document(content="Hi"))
    assert parse(whole).text == parse(text_chunk("Hi"), whole).text == "Hi"


def test_nothing_counts_after_done():
    assert parse(text_chunk("a"), DONE, text_chunk("b"), b"data: junk\n\n").text == "a"


X, Y = '{"x":1}', '{"y":2}'
FX, FY, GY = ("f", X), ("f", Y), ("g", Y)
SLOPPY_CALLS = {
    "interleaved": (
        [call("f", id="a"), call("g", id="b", index=1), call(None, X), call(None, Y, index=1)],
        [FX, GY],
    ),
    "interleaved by id alone": (
        [call("f", id="a"), call("g", id="b"), call(None, X, id="a"), call(None, Y, id="b")],
        [FX, GY],
    ),
    "no index": (
        [call("f", id="a", index=None), call(None, X, index=None), call(*FY, id="b", index=None)],
        [FX, FY],
    ),
    "no index or id": ([call(*FX, index=None), call(*FX, index=None)], [FX, FX]),
    "all 0, no id": ([call("f"), call(None, X), call("f"), call(None, Y)], [FX, FY]),
    "all 0, one id": ([call(*FX, id="a"), call(*FY, id="a"), call(*GY, id="a")], [FX, FY, GY]),
    "one id, good indices": ([call(*FX, id="a"), call(*FX, id="a", index=1)], [FX, FX]),
    "restarting": (
        [call(*FX, id="a"), call(*GY, id="b", index=1), call("f", id="c"), call(None, Y)],
        [FX, GY, FY],
    ),
    "numbered fragments": ([call("f", '{"x"', id="a"), call(None, ":1}", index=1)], [FX]),
    "new id each time": (
        [call("f", id="a"), call(None, '{"x"', id="b"), call("f", ":1}", id="c")],
        [FX],
    ),
    "new id on an empty last fragment": ([call(*FX, id="a"), call(None, "", id="b")], [FX]),
    "late id and name": ([call(None, '{"x"'), call("f", ":1}", id="a")], [FX]),
    "repeated name": ([call("f", '{"x":'), call("f", "{}"), call("f", "}")], [("f", '{"x":{}}')]),
    "name again at the end": ([call(*FX, id="a"), call("f", "", id="a")], [FX]),
    "sent twice": ([call(*FX, id="a"), call(*FX, id="a")], [FX]),
    "sent twice, once in pieces": (
        [call(*FX, id="a"), call("f", '{"x"', id="a"), call(None, ":1}")],
        [FX],
    ),
    "name in fragments": ([call("get_"), call("time"), call(None, X)], [("get_time", X)]),
    "name growing": ([call("get_"), call("get_time", X)], [("get_time", X)]),
    "two without arguments": ([call("f"), call("g")], [("f", "{}"), ("g", "{}")]),
    "placeholder": ([call("f", "{}", id="a"), call(*FX, id="a")], [("f", "{}" + X)]),
    "empty entry": ([call("", "", id=""), call(*FX, index=1)], [FX]),
    "no name": ([call(None, X, id="a")], [("", X)]),
    "malformed": ([call("f", "{'x': 1")], [("f", "{'x': 1")]),
}


@pytest.mark.parametrize("name", SLOPPY_CALLS)
def test_sloppy_calls(name):
    chunks, expected = SLOPPY_CALLS[name]
    calls = parse(*chunks, finish_chunk("tool_calls")).calls
    assert [(c.name, c.arguments_json) for c in calls] == expected
    assert not any(c.id or c.unfinished for c in calls)


@pytest.mark.parametrize("given", [{}, *({"arguments": a} for a in ("", " \n", None, "null", {}))])
def test_no_arguments_mean_an_empty_object(given):
    calls = [{"function": {"name": "f", **given}}]
    for reply in parse(document(tool_calls=calls)), parse(chunk(tool_calls=calls), DONE):
        assert reply.calls == (ToolCall(name="f", arguments_json="{}"),)


@pytest.mark.parametrize("arguments", [None, "", '{"x": 1', "12", "null"])
@pytest.mark.parametrize(
    ("reason", "stop"),
    [("length", "length"), ("MAX_TOKENS", "length"), ("content_filter: OTHER", "refusal")],
)
def test_a_call_that_was_cut_off_is_unfinished(arguments, reason, stop):
    calls = [call(*FX), call("g", arguments, index=1)]
    reply = parse(*calls, finish_chunk(reason), finish_chunk("tool_calls"), DONE)
    assert (reply.stop, [c.unfinished for c in reply.calls]) == (stop, [False, True])


def test_a_stream_cut_anywhere_before_its_finish_reason_is_transient():
    body = sse(call("f", id="a"), call(None, '{"x"'), call(None, ":1}"), finish_chunk()).rstrip()
    assert all(failure(body[:length]).transient for length in range(len(body)))
    assert parse(body).calls == parse(body, b'\n\ndata: {"usa').calls != ()


def test_a_finish_reason_does_not_cover_what_follows_it():
    assert failure(call(*FX), finish_chunk("tool_calls"), call("g", index=1)).transient


@pytest.mark.parametrize("reason", ["tool_calls", "eos_token", None, "", 7])
def test_other_finish_reasons_are_a_plain_end(reason):
    assert parse(text_chunk("a"), finish_chunk(reason), DONE).stop == "end"


def test_refusal():
    reply = parse(chunk(refusal="No"), chunk(refusal=" "), chunk("stop", refusal="way"))
    assert (reply.text, reply.stop) == ("No way", "refusal")
    assert parse(document(content="Yes", refusal=" ")).stop == "end"


@pytest.mark.parametrize("count", [-1, 10**12, "5", 1.5, True, None, [], float("nan")])
def test_bad_usage_is_no_usage(count):
    reply = parse(finish_chunk(), usage_chunk(count, 4))
    assert (reply.input_tokens, reply.output_tokens) == (None, 4)


@pytest.mark.parametrize(
    ("event", "kind"),
    [
        ({"error": {"message": "slow down", "code": 429}}, "rate_limit"),
        ({"error": "it broke"}, "server"),
        ({"object": "error", "message": "maximum context length is 8"}, "overflow"),
        ({"choices": [{"error": {"code": 403, "message": "no"}}]}, "auth"),
        (b'event: error\ndata: {"type": "invalid_request_error"}\n\n', "bad_request"),
        (b'error: {"code": 400, "message": "exceeds the available context size"}\n\n', "overflow"),
        (b'{"error": {"message": "it broke"}}\n', "server"),
        (b"data: {garbled\n\n", "server"),
        (finish_chunk("error"), "server"),
    ],
)
def test_an_error_inside_a_stream(event, kind):
    assert failure(call("f"), event, DONE).kind == kind


@pytest.mark.parametrize("body", [b"<html>Log in</html>", b"{}", b"[]", b'{"choices": [', DONE])
def test_a_body_that_is_no_reply(body):
    assert failure(body).kind == "server"


def test_surrogates_are_joined_or_replaced():
    pieces = ["a\ud83d", "", "\ude42", "\udc00b", "\ud83d"]
    assert parse(*map(text_chunk, pieces), DONE).text == "a🙂\ufffdb\ufffd"


@pytest.mark.parametrize("number", [b"NaN", b"1e999", b"9" * 5000], ids=["nan", "1e999", "long"])
def test_an_impossible_number_does_not_become_another_argument(number):
    body = document(tool_calls=[{"function": {"name": "f", "arguments": {"x": "N"}}}])
    [found] = parse(body.replace(b'"N"', number)).calls
    assert found.arguments_json in ('{"x":NaN}', '{"x":Infinity}')


@pytest.mark.parametrize("depth", [300, 100_000])
def test_deep_nesting_is_refused(depth):
    assert "200 levels" in str(failure(b'data: {"x":%b%b}\n\n' % (b"[" * depth, b"]" * depth)))


@pytest.mark.parametrize(
    ("limit", "chunks"),
    [
        ("MAX_BODY_BYTES", [b": ping\n"] * 50),
        ("MAX_EVENT_CHARACTERS", [b"data: " + b"x" * 200]),
        ("MAX_EVENT_CHARACTERS", [b"data: x\n"] * 200),
        ("MAX_EVENT_CHARACTERS", [document(content="x" * 200)]),
        ("MAX_REPLY_CHARACTERS", [text_chunk("x")] * 101),
        ("MAX_REPLY_CHARACTERS", [call(None, "x")] * 101),
        ("MAX_REPLY_CHARACTERS", [chunk(reasoning="x")] * 101),
        ("MAX_CALLS", [call("f", index=n) for n in range(101)]),
    ],
)
def test_limits(monkeypatch, limit, chunks):
    monkeypatch.setattr(limits, limit, 100)
    error = failure(*chunks)
    assert "more than 100" in str(error)
    assert not error.transient


def test_reasoning_is_kept_apart_and_in_order():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "so"}]}
    reply = parse(
        chunk(reasoning="Let me\r\n"),
        chunk(reasoning=" see"),
        chunk(content=[thinking, {"type": "text", "text": "4"}]),
        DONE,
    )
    assert reply.text == "4"
    assert [(part.origin, part.kind, part.data) for part in reply.opaque] == [
        ("here", "reasoning", "Let me\r\n see"),
        ("here", "thinking", "so"),
    ]


@given(
    st.lists(st.text(), max_size=4),
    st.lists(st.dictionaries(st.text(), st.text(), max_size=2), max_size=3),
    st.data(),
)
def test_any_fragments_in_any_packets(texts, arguments, data):
    def split(whole):
        cuts = sorted(data.draw(st.lists(st.integers(0, len(whole)), max_size=6)))
        return [whole[start:end] for start, end in pairwise([0, *cuts, len(whole)])]

    indices, ids, repeated_names = data.draw(st.tuples(*[st.booleans()] * 3))
    chunks = [chunk(role="assistant"), *map(text_chunk, texts)]
    for number, value in enumerate(arguments):
        index = number if indices else 0
        chunks.append(call("f", id=f"p{number}" if ids else None, index=index))
        for piece in split(json.dumps(value, ensure_ascii=False)):
            chunks.append(call("f" if repeated_names else None, piece, index=index))
    body = "".join(f"data: {json.dumps(c, ensure_ascii=False)}\r\n\r\n" for c in chunks)
    reply = parse_pieces(split(body.encode() + DONE))
    assert reply.text == "".join(texts)
    assert [json.loads(c.arguments_json) for c in reply.calls] == arguments


words = st.sampled_from(["", "f", "g", "{", "}", "{}", "\ud83d", "length", "reasoning.text"])
junk = st.recursive(
    words | st.none() | st.booleans() | st.integers() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=3,
)


def sloppy(*loose, **shaped):
    fields = dict.fromkeys(loose, words | junk) | {k: v | junk for k, v in shaped.items()}
    return st.fixed_dictionaries({}, optional=fields)


deltas = sloppy(
    *("content", "refusal", "reasoning_content", "extra_content"),
    reasoning_details=st.lists(sloppy("type", "index", "text", "signature"), max_size=2),
    tool_calls=st.lists(
        sloppy("id", "index", "extra_content", function=sloppy("name", "arguments")), max_size=3
    ),
)
choices = st.builds(
    lambda d, reason: {"choices": [{"delta": d, "finish_reason": reason}]}, deltas, junk
)


@settings(max_examples=200)
@given(st.lists(choices | sloppy("choices", "usage", "error") | st.binary(), max_size=4))
def test_junk_ends_as_a_model_error_or_a_reply_that_can_be_sent_back(chunks):
    try:
        reply = parse_pieces([sse(*chunks, b"\n\n", DONE)])
    except ModelError:
        return
    calls = tuple(
        ToolCall(name=c.name, arguments_json=c.arguments_json, provider_id=c.provider_id, id=str(n))
        for n, c in enumerate(reply.calls)
    )
    said = Message("assistant", reply.text, calls=calls, opaque=reply.opaque)
    history = History([Message("user"), said, *(Message("tool", call_id=c.id) for c in calls)])
    messages = ChatEncoder(origin="here").encode(history)
    assert refusal({"messages": json.loads(b"[%b]" % b",".join(messages))}) is None
