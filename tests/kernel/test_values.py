"""Messages and views of history."""

import pytest

from greenroom.kernel import History, Message, ToolCall


def test_a_view_ends_where_the_conversation_did(host):
    ask = host.start()
    host.turn(ask)
    view, first = ask.messages, Message("user", "go")
    assert (len(view), list(view), view[-1], view[:9]) == (1, [first], first, [first])
    assert view.estimated_tokens == History([first]).estimated_tokens
    with pytest.raises(IndexError):
        view[1]


def test_a_derived_value_is_computed_once_for_each_message(host):
    computed = []

    def role(history, position):
        computed.append(position)
        return history[position].role

    early = host.start()
    late = host.turn(early)
    assert list(early.messages.derive(role)) == ["user"]
    assert list(late.messages.derive(role)) == ["user", "assistant", "tool"]
    assert list(early.messages.derive(role)) == ["user"]
    assert computed == [0, 1, 2]


def test_lone_surrogates_are_replaced_and_other_text_is_kept():
    assert Message("user", "é\ud800😀\0").text == "é\ufffd😀\0"


@pytest.mark.parametrize("text", ["", "[1]", '{"a":', '{"a":NaN}', "[" * 100_000], ids=len)
def test_arguments_that_are_no_json_object_read_as_empty(text):
    assert ToolCall(name="look", arguments_json=text).arguments == {}


def test_arguments_cannot_be_changed_through_a_call():
    call = ToolCall(name="pay", arguments_json='{"cents":5}')
    call.arguments["cents"] = 500
    assert call.arguments == {"cents": 5}
