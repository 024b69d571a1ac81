"""Holds a request to the types in its provider's own SDK, with unknown keys forbidden."""

from collections import abc
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict


@cache
def params_of(protocol):
    if protocol == "chat":
        from openai.types.chat.completion_create_params import CompletionCreateParams as Params
    elif protocol == "responses":
        from openai.types.responses.response_create_params import ResponseCreateParams as Params
    else:
        from anthropic.types.message_create_params import MessageCreateParams as Params
    return Params


@cache
def _fields(typed_dict):
    return get_type_hints(typed_dict, include_extras=True)


def fault(value, kind, path="body"):
    """Where `value` is not of the type `kind`; None if it is."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Required, NotRequired, Annotated):
        return fault(value, arguments[0], path)
    if origin in (Union, UnionType):
        faults = []
        for member in arguments:
            if not (found := fault(value, member, path)):
                return None
            faults.append(found)
        return max(faults, key=lambda found: found.count("."))
    if is_typeddict(kind) and isinstance(value, dict):
        return _object_fault(value, _fields(kind), path)
    if origin is dict and isinstance(value, dict):
        return _first(fault(item, arguments[1], f"{path}.{key}") for key, item in value.items())
    is_sequence = origin in (list, abc.Iterable, abc.Sequence) or "SequenceNotStr" in str(origin)
    if is_sequence and isinstance(value, list):
        return _first(fault(item, arguments[0], f"{path}.{n}") for n, item in enumerate(value))
    if origin is Literal:
        fits = any(type(value) is type(one) and value == one for one in arguments)
    else:
        fits = kind in (object, Any, type(value)) or (kind, type(value)) == (float, int)
    return None if fits else f"{path} has the wrong type"


def _object_fault(value, fields, path):
    required = {name for name, kind in fields.items() if get_origin(kind) is Required}
    if wrong := (value.keys() - fields.keys()) | (required - value.keys()):
        return f"{path} has or lacks {sorted(wrong)}"
    return _first(fault(item, fields[key], f"{path}.{key}") for key, item in value.items())


def _first(faults):
    return next(filter(None, faults), None)
