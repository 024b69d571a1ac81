"""Whatever is in a history, each provider accepts it."""

import json

import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from greenroom import Image
from greenroom.effects._models.writing.aliases import wire_name
from greenroom.effects._models.writing.tools import encode_tools
from greenroom.kernel import History, Message, ResultKind, ToolCall, ToolSpec
from greenroom.kernel._values.history import Transcript
from support.provider.protocols import HELLO, PICTURE, PROTOCOLS, ask, each_protocol

pytestmark = pytest.mark.usefixtures("certificates_read_once")

LINK = Image.from_url("https://pictures.invalid/a.png")

texts = st.sampled_from(["", " \n", "a", '"}]'])
images = st.sampled_from([(), (), (PICTURE,), (LINK, PICTURE)])
provider_ids = st.sampled_from(["", " ", "1", "2", "functions.f:0", "call_2", "x" * 70])
arguments = st.sampled_from(["{}", '{"x":1}', "", '{"x', "[]", '{"x":NaN}'])
turns = st.fixed_dictionaries(
    {
        "writer": st.sampled_from(PROTOCOLS),
        "signature": st.sampled_from([None, "signed"]),
        "text": texts,
        "calls": st.lists(st.tuples(st.text(max_size=70), provider_ids, arguments), max_size=3),
        "images": images,
        "result": st.sampled_from(ResultKind),
        "prompts": st.lists(texts, max_size=2),
    }
)


def messages_of(turn, position, origin):
    writer, text, pictures = turn["writer"], turn["text"], turn["images"]
    events = writer.reply(text, *[("f", "")] * len(turn["calls"]), signature=turn["signature"])
    opaque = tuple(evolve(part, origin=origin) for part in writer.parse(*events, step=999).opaque)
    calls = tuple(
        ToolCall(id=f"call_{position + n}", name=name, provider_id=id, arguments_json=written)
        for n, (name, id, written) in enumerate(turn["calls"], 1)
    )
    yield Message("assistant", text, calls=calls, opaque=opaque)
    for call in calls:
        yield Message("tool", text, call_id=call.id, result=turn["result"], images=pictures)
    for prompt in turn["prompts"] or [""] * (not calls):
        yield Message("user", prompt, images=pictures)


@each_protocol
@settings(max_examples=25)
@given(turns=st.lists(turns, min_size=1, max_size=3))
async def test_any_history_is_accepted_and_its_past_never_changes(protocol, turns):
    async with protocol.serving(lambda body: protocol.reply("Hi")) as provider:
        model, transcript, before = protocol.model(provider), Transcript([HELLO]), []
        for turn in turns:
            origin = f"{model.name} at {model.endpoint}" if turn["writer"] is protocol else "other"
            for message in messages_of(turn, len(transcript.messages), origin):
                transcript.append(message)
            await ask(model, transcript)
            now = protocol.history(provider.requests[-1])
            assert now[: len(before)] == before
            before = now
        await ask(model, list(transcript.messages))  # As after a restart.
    assert provider.requests[-1] == provider.requests[-2]


@each_protocol
async def test_images_reach_the_model_from_users_and_from_tools(protocol):
    call = ToolCall(id="k", name="f")
    history = [
        Message("user", "Look.", images=(LINK,)),
        Message("assistant", calls=(call,)),
        Message("tool", "Taken.", call_id="k", images=(PICTURE,)),
    ]
    sent = json.dumps(await protocol.body(history))
    places = [sent.index(part) for part in ("Look.", LINK.url, "Taken.", PICTURE.base64)]
    assert places == sorted(places)


@each_protocol
async def test_messages_and_tools_are_encoded_once(protocol, monkeypatch):
    encoder_type = protocol.model_type._encoder_type
    positions, original = [], encoder_type.__call__

    def counting(self, history, position):
        positions.append(position)
        return original(self, history, position)

    monkeypatch.setattr(encoder_type, "__call__", counting)
    transcript, misses = Transcript(), encode_tools.cache_info().misses
    async with protocol.serving(lambda body: protocol.reply("Hi")) as provider:
        for _ in range(3):
            transcript.append(HELLO)
            await ask(protocol.model(provider), transcript, tools=(ToolSpec(name="once"),))
    assert positions == [0, 1, 2]
    assert encode_tools.cache_info().misses == misses + 1


@each_protocol
def test_a_view_is_encoded_without_what_came_later(protocol):
    transcript = Transcript([HELLO])
    encoder, early = protocol.model_type._encoder_type(origin="here"), History(transcript)
    transcript.append(Message("assistant", "Hi"))
    assert encoder.encode(History(transcript))[:1] == encoder.encode(early)


def test_aliases_are_distinct_and_stable():
    names = ["a.b", "a_b", "a-b", "9", "x" * 79 + "1", "x" * 79 + "2", wire_name("a.b")]
    aliases = [wire_name(name) for name in names]
    assert len(set(aliases)) == len(names)
    assert aliases[:3] == ["a_b_2e7336dc8eba", "a_b", "a-b"]


@each_protocol
@pytest.mark.parametrize("keyword", ["anyOf", "oneOf", "allOf"])
async def test_a_rule_at_the_root_of_a_schema_moves_to_the_description(protocol, keyword):
    spec = ToolSpec(name="f", schema_json=json.dumps({keyword: [{"required": ["x"]}]}))
    [offered] = protocol.offered(await protocol.body(tools=(spec,)))
    assert keyword in offered.pop("description")
    assert keyword not in json.dumps(offered)
