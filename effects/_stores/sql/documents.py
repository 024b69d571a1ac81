"""The JSON in the store's columns."""

from collections.abc import Callable
from typing import Any

import msgspec

from greenroom.effects._stores.records import Record
from greenroom.kernel import Event, Message, MessageAdded, Observation, _codec

# These fields of an event are the same in the message that it led to, and are stored only there.
_OF_THE_MESSAGE = ("text", "opaque", "images", "attachments", "calls")
_GIVEN_BY_THE_KERNEL = ("id", "secret")

# Looked up once, since hashing a union costs as much as encoding a small event.
_event_fields = _codec.converter.get_unstructure_hook(Event)
_observation_fields = _codec.converter.get_unstructure_hook(Observation)
_message_fields = _codec.converter.get_unstructure_hook(Message)
_encode = msgspec.json.Encoder().encode


class _Step(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A journal record. An observation that is a number is the message added at that position.

    The event lacks the fields named in `shared`, which the first such message has.
    """

    at_ms: int
    first: int
    event: dict[str, Any]
    observations: list[int | dict[str, Any]]
    shared: list[str] = []


def to_json(value: object, declared: Any = None) -> str:
    """`value` as text, which the database's own JSON functions can query."""
    return _codec.encode(value, declared).decode()


def record_to_json(record: Record) -> tuple[str, dict[int, str]]:
    """A record without the fields that have columns, and its messages by position."""
    observations: list[int | dict[str, Any]] = []
    messages: dict[int, dict[str, Any]] = {}
    for each in record.observations:
        if type(each) is MessageAdded:
            observations.append(each.position)
            messages[each.position] = _message_fields(each.message)
        else:
            observations.append(_observation_fields(each))
    step = _Step(record.at_ms, record.first, _event_fields(record.event), observations)
    if messages:
        step.shared = _leave_out_copies(step.event, next(iter(messages.values())))
    return _encode(step).decode(), {at: _encode(each).decode() for at, each in messages.items()}


def positions_in(data: str) -> list[int]:
    """Those of the messages that a record refers to."""
    observations = msgspec.json.decode(data, type=_Step).observations
    return [each for each in observations if isinstance(each, int)]


def record_from_json(
    data: str, *, step_seq: int, run_id: str, message_at: Callable[[int], Message]
) -> Record:
    """The record in `data`, joined to its messages."""
    structure: Callable[[object, Any], Any] = _codec.converter.structure
    step = msgspec.json.decode(data, type=_Step)
    observations = tuple(
        MessageAdded(position=each, message=message_at(each))
        if isinstance(each, int)
        else structure(each, Observation)
        for each in step.observations
    )
    if step.shared:
        first = next(each.message for each in observations if isinstance(each, MessageAdded))
        message = _message_fields(first)
        _content_of(step.event).update({name: _as_sent(message, name) for name in step.shared})
    return Record(
        step_seq=step_seq,
        run_id=run_id,
        at_ms=step.at_ms,
        first=step.first,
        event=structure(step.event, Event),
        observations=observations,
    )


def _leave_out_copies(event: dict[str, Any], message: dict[str, Any]) -> list[str]:
    content = _content_of(event)
    in_both = [name for name in _OF_THE_MESSAGE if name in content and name in message]
    shared = [name for name in in_both if _same(content[name], _as_sent(message, name))]
    for name in shared:
        del content[name]
    return shared


def _same(first: Any, second: Any) -> bool:
    """A sequence may be a tuple in one and a list in the other."""
    return bool(first == second or (isinstance(first, tuple) and list(first) == second))


def _content_of(event: dict[str, Any]) -> dict[str, Any]:
    content: dict[str, Any] = event.get("reply", event)
    return content


def _as_sent(message: dict[str, Any], name: str) -> Any:
    if name != "calls":
        return message[name]
    return [
        {k: v for k, v in call.items() if k not in _GIVEN_BY_THE_KERNEL} for call in message[name]
    ]
