"""The JSON in the store's columns."""

from collections.abc import Callable
from typing import Any

import msgspec

from greenroom.effects._stores.records import Record
from greenroom.kernel import Event, Message, MessageAdded, Observation, _codec


class _Step(msgspec.Struct, forbid_unknown_fields=True):
    """A journal record. An observation that is a number is the message added at that position."""

    at_ms: int
    first: int
    event: dict[str, Any]
    observations: list[int | dict[str, Any]]


def to_json(value: object, declared: Any = None) -> str:
    """`value` as text, which SQLite's own JSON functions can query."""
    return _codec.encode(value, declared).decode()


def record_to_json(record: Record) -> str:
    """A record without its messages, and without the fields that have columns."""
    unstructure = _codec.converter.unstructure
    observations = [
        each.position if isinstance(each, MessageAdded) else unstructure(each, Observation)
        for each in record.observations
    ]
    step = _Step(record.at_ms, record.first, unstructure(record.event, Event), observations)
    return msgspec.json.encode(step).decode()


def record_from_json(
    data: bytes, *, step_seq: int, run_id: str, message_at: Callable[[int], Message]
) -> Record:
    """The record in `data`, joined to its messages."""
    structure: Callable[[object, Any], Any] = _codec.converter.structure
    step = msgspec.json.decode(data, type=_Step)
    return Record(
        step_seq=step_seq,
        run_id=run_id,
        at_ms=step.at_ms,
        first=step.first,
        event=structure(step.event, Event),
        observations=tuple(
            MessageAdded(position=each, message=message_at(each))
            if isinstance(each, int)
            else structure(each, Observation)
            for each in step.observations
        ),
    )
