"""Whatever a server sends ends as a reply that can be stored and sent back, or as a ModelError."""

import json

import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

from greenroom import ModelError
from greenroom.effects._models.reading import limits
from greenroom.kernel import History, Message, Reply
from greenroom.kernel._codec import decode, encode
from support.provider.protocols import HELLO, MESSAGES, RESPONSES, each_protocol, event

junk = st.sampled_from(
    [None, True, -1, 10**700, float("nan"), "", "\ud800", "\0", [], [1], [{}], {}, {"a": []}]
)


def spoilt(value, data):
    if data.draw(st.integers(0, 11)) == 11:
        return data.draw(junk)
    if isinstance(value, dict):
        return {key: spoilt(item, data) for key, item in value.items()}
    return [spoilt(item, data) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("protocol", [RESPONSES, MESSAGES], ids=lambda protocol: protocol.name)
@given(data=st.data())
def test_any_field_may_be_of_the_wrong_type(protocol, data):
    events = protocol.reply("Hi", ("f", "p"), signature="s")
    chunks = [spoilt(json.loads(sent.partition(b"data:")[2]), data) for sent in events]
    try:
        reply = protocol.parse(*chunks, step=50)
    except ModelError:
        return
    assert decode(encode(reply), Reply) == reply
    calls = tuple(evolve(call, id=f"k{n}") for n, call in enumerate(reply.calls))
    said = Message("assistant", reply.text, calls=calls, opaque=reply.opaque)
    assert all(protocol.model_type._encoder_type(origin="here").encode(History([HELLO, said])))


@each_protocol
@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"{}", b'{"detail":"Hm"}', b"[1]"])
def test_a_body_that_is_no_reply(protocol, body):
    with pytest.raises(ModelError):
        protocol.parse(body)


@each_protocol
@pytest.mark.parametrize(("limit", "value"), [("MAX_REPLY_CHARACTERS", 500), ("MAX_CALLS", 2)])
def test_a_runaway_reply_is_refused_for_good(protocol, limit, value, monkeypatch):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ModelError, match="too large") as caught:
        protocol.parse(*protocol.reply("x" * 600, ("f", "p"), ("f", "q"), ("f", "r")))
    assert not caught.value.transient


def test_endless_empty_parts_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARTS", 5)
    for protocol, name in (
        (RESPONSES, "response.output_item.added"),
        (MESSAGES, "content_block_start"),
    ):
        with pytest.raises(ModelError, match="more than 5 parts"):
            protocol.parse(*(event(name, index=n, output_index=n) for n in range(6)))
