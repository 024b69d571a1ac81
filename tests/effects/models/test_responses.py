import json

import pytest
from attrs import evolve

from greenroom import Agent, ModelError
from greenroom.effects._models.responses.history import ResponsesEncoder
from greenroom.kernel import History, Message, Reply, ToolCall, ToolSpec
from support.provider.protocols import HELLO, RESPONSES, event

parse, events = RESPONSES.parse, RESPONSES.events
text, call, signed = RESPONSES.text, RESPONSES.call, RESPONSES.signed


def item(stage, fields, index=0):
    return event(f"response.output_item.{stage}", output_index=index, item=fields)


def delta(kind, piece, index=0):
    return event(f"response.{kind}.delta", output_index=index, delta=piece)


def last(*output, status="completed", **fields):
    return [*events(*output, status=status, **fields)][-1]


def document(*output, **fields):
    return json.dumps({"status": "completed", "error": None, "output": output} | fields).encode()


def test_a_reply_is_the_same_whichever_of_its_three_tellings_come():
    items = [text("On it."), call("a_b_123", "p", '{"x":1}')]
    usage = {"input_tokens": 9, "output_tokens": 3, "input_tokens_details": {"cached_tokens": 4}}
    begun = [item("added", text("")), item("added", call("a_b_123", "p", ""), 1)]
    begun += [delta("output_text", "On "), delta("function_call_arguments", '{"x"', 1)]
    rest = [delta("output_text", "it.", None), delta("function_call_arguments", ":1}", 1)]
    done = [item("done", items[0]), item("done", items[1], 1)]
    full, bare = last(*items, usage=usage), last(usage=usage)
    for told in (
        [*begun, *rest, *done, full],
        [*begun, *rest, bare],
        [*begun, full],
        [*done, *done, bare],
        [full],
        [document(*items, usage=usage)],
    ):
        assert parse(*told) == Reply(
            text="On it.",
            calls=(ToolCall(name="a.b", arguments_json='{"x":1}', provider_id="p"),),
            stop="tool_calls",
            input_tokens=9,
            output_tokens=3,
            cached_tokens=4,
        )


def test_calls_are_neither_lost_nor_doubled_by_careless_ids_and_indices():
    streamed = [item(stage, call("f", id)) for id in "pq" for stage in ("added", "done")]
    reply = parse(*streamed, last(signed("s"), call("f", "r"), call("f", "s")))
    assert [made.provider_id for made in reply.calls] == ["p", "q"]


def test_reasoning_is_kept_as_it_was_when_done():
    told = [item("added", signed("early")), item("done", signed("done")), last(signed("late"))]
    assert json.loads(parse(*told).opaque[0].data) == signed("done")
    assert json.loads(parse(item("done", signed(None)), told[-1]).opaque[0].data) == signed("late")


@pytest.mark.parametrize(
    ("reason", "stop"), [("max_output_tokens", "length"), ("content_filter", "refusal")]
)
def test_a_call_that_was_cut_off_is_unfinished(reason, stop):
    calls = call("f", "p"), call("f", "q", '{"x'), call("f", "r", "")
    reply = parse(*events(*calls, status="incomplete", incomplete_details={"reason": reason}))
    assert (reply.stop, [made.unfinished for made in reply.calls]) == (stop, [False, True, True])


def test_a_refusal_is_shown():
    whole = text("", content=[{"type": "refusal", "refusal": "No."}])
    for told in [delta("refusal", "No."), last()], [document(whole)]:
        assert parse(*told) == Reply(text="No.", stop="refusal")


def failed(code):
    return last(status="failed", error={"code": code, "message": "Sorry."})


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        (failed("server_error"), "server"),
        (failed("rate_limit_exceeded"), "rate_limit"),
        (failed("context_length_exceeded"), "overflow"),
        (failed("insufficient_quota"), "auth"),
        (failed("invalid_prompt"), "bad_request"),
        (failed("image_file_not_found"), "bad_request"),
        (last(status="failed"), "server"),
        (event("error", code="rate_limit_exceeded", message="Slow down."), "rate_limit"),
        (b'data: {"type":"response.output_text.delta",\n\n', "server"),
        (b"data: [DONE]\n\n", "connection"),
        (b"", "connection"),
    ],
)
def test_errors_inside_a_stream(ending, kind):
    with pytest.raises(ModelError) as caught:
        parse(delta("output_text", "So"), ending)
    assert caught.value.kind == kind


def sent_back(*output, origin="here", **changes):
    reply = parse(*events(*output))
    said = Message("assistant", reply.text, calls=reply.calls, opaque=reply.opaque)
    [_, encoded] = ResponsesEncoder(origin=origin).encode(History([HELLO, evolve(said, **changes)]))
    return json.loads(b"[%b]" % encoded)


def test_items_go_back_in_order_with_their_ids_and_phases():
    said = [text(word, status="completed", phase="commentary", id=word) for word in ("One", "Two")]
    output = [signed("a"), said[0], call("f", "p"), signed("b"), said[1], call("f", "q")]
    assert sent_back(*output) == output
    foreign = sent_back(*output, origin="elsewhere")
    assert [entry.get("content") or entry["call_id"] for entry in foreign] == ["OneTwo", "p", "q"]
    assert not any(entry.keys() & {"id", "phase"} for entry in foreign)


def test_reasoning_stays_behind_if_it_is_only_an_id_or_led_to_nothing():
    assert sent_back(signed(None), text("Hi")) == sent_back(text("Hi"))
    assert sent_back(signed("a"), text(" ")) == sent_back()


def test_text_that_the_host_replaced_does_not_come_back():
    sent = json.dumps(sent_back(signed("a"), text("Secret"), text="Withheld, all of it."))
    assert ("Secret" in sent, "Withheld, all of it." in sent) == (False, True)


async def test_a_request_is_stateless_and_its_tools_are_not_strict():
    body = await RESPONSES.body(instructions="Be brief.", tools=(ToolSpec(name="f"),))
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    assert (body["instructions"], body["tools"][0]["strict"]) == ("Be brief.", False)
    assert "include" not in await RESPONSES.body(name="gpt-4.1")


async def test_the_prefix(monkeypatch):
    async with RESPONSES.serving(lambda body: RESPONSES.reply(body["model"])) as provider:
        monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
        assert (await Agent("openai-responses:gpt-5").run("Who?")).output == "gpt-5"
