"""The JSON form of the kernel's values. Importing this loads cattrs, so it is done on first use.

A union member is tagged with its `kind`. Fields at their default are left out, which makes those
defaults part of the stored format: add fields, but never change a default.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args

import msgspec
from cattrs import BaseValidationError, Converter
from cattrs.gen import make_dict_structure_fn, make_dict_unstructure_fn, override

from greenroom.kernel._context.protocol import ContextEffect
from greenroom.kernel._protocol.effects import CallProvider, Effect
from greenroom.kernel._protocol.events import Answer, Command, Event, WorkAnswer
from greenroom.kernel._protocol.observations import Observation
from greenroom.kernel._values.amounts import Amounts

T = TypeVar("T")

converter = Converter(omit_if_default=True, forbid_extra_keys=True, use_alias=True)
# A 60 that came back as 60.0 would be written, and shown to a model, in another way.
converter.register_structure_hook(float, lambda n, _: n if type(n) is int else float(n))
converter.register_unstructure_hook(Amounts, dict)
converter.register_structure_hook(Amounts, lambda amounts, _: Amounts(amounts))
_without_prompt: dict[str, Any] = {"messages": override(omit=True)}
converter.register_unstructure_hook(
    CallProvider,
    make_dict_unstructure_fn(
        CallProvider, converter, _cattrs_omit_if_default=True, **_without_prompt
    ),
)
converter.register_structure_hook(
    CallProvider, make_dict_structure_fn(CallProvider, converter, **_without_prompt)
)


def _tag(union: Any) -> None:
    """As cattrs' own tagged unions, which would compile a hook for every member on import."""
    kinds = {member: member.kind for member in get_args(union)}
    members = {kind: member for member, kind in kinds.items()}
    writer_of: Callable[[Any], Any] = cache(converter.get_unstructure_hook)
    reader_of: Callable[[Any], Any] = cache(converter.get_structure_hook)

    def unstructure(value: Any) -> dict[str, Any]:
        fields: dict[str, Any] = writer_of(type(value))(value)
        fields["kind"] = kinds[type(value)]
        return fields

    def structure(tagged: dict[str, Any], _: object) -> Any:
        fields = {**tagged}
        member = members[fields.pop("kind")]
        return reader_of(member)(fields, member)

    converter.register_unstructure_hook(union, unstructure)
    converter.register_structure_hook(union, structure)


_tag(Command)
converter.register_unstructure_hook(Command | None, converter.get_unstructure_hook(Command))
converter.register_structure_hook(Command | None, converter.get_structure_hook(Command))
for _union in (WorkAnswer, Answer, Event, ContextEffect, Effect, Observation):
    _tag(_union)


def encode(value: object, declared: Any = None) -> bytes:
    """`value` as JSON. Name the `declared` type if it is a union, so that it is tagged."""
    return msgspec.json.encode(converter.unstructure(value, declared))


def decode(data: bytes | str, declared: type[T]) -> T:
    """The value in `data`. Raises ValueError if it is not one of that type."""
    try:
        return converter.structure(msgspec.json.decode(data), declared)
    except (BaseValidationError, msgspec.DecodeError, RecursionError, KeyError, TypeError) as error:
        raise ValueError(f"not a valid {getattr(declared, '__name__', 'record')}") from error
