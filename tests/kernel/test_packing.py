import copy
import gc
import inspect
import pickle

import attrs
import pytest

from greenroom.kernel import Message, ToolCall
from greenroom.kernel._values.packing import packed

CALL = ToolCall(name="add", arguments_json='{"a":1}')


def test_a_packed_value_is_still_a_frozen_attrs_value():
    message = Message("assistant", "Adding.", calls=(CALL,))
    changed = attrs.evolve(message, text="half of a pair: \ud800")
    assert changed == Message("assistant", "half of a pair: \ufffd", calls=(CALL,)) != message
    assert attrs.asdict(message)["calls"][0]["name"] == "add"
    assert {message, copy.deepcopy(message), pickle.loads(pickle.dumps(message))} == {message}
    with pytest.raises(AttributeError):
        message.text = "other"


def test_it_keeps_its_signature_its_name_and_its_docstring():
    kinds = {name: each.kind for name, each in inspect.signature(Message).parameters.items()}
    assert list(kinds) == [field.name for field in attrs.fields(Message)]
    assert kinds["text"] is inspect.Parameter.POSITIONAL_OR_KEYWORD
    assert kinds["calls"] is inspect.Parameter.KEYWORD_ONLY
    assert Message.__qualname__ == "Message"
    assert Message.__doc__.startswith("One message")


def test_the_collector_does_not_see_it():
    assert not gc.is_tracked(Message("assistant", calls=(CALL,)))


@pytest.mark.parametrize(
    "options",
    [
        {"validator": attrs.validators.gt(0)},
        {"factory": int},
        {"eq": False},
        {"init": False},
        {"alias": "other"},
    ],
)
def test_a_field_that_would_lose_its_meaning_is_refused(options):
    with pytest.raises(TypeError, match="Count has a base, or a field with more than"):
        packed(attrs.make_class("Count", {"n": attrs.field(**options)}, frozen=True, slots=True))
