"""Holds a call to its constraints. They judge the values that the function will receive."""

import dataclasses
from collections import deque
from collections.abc import Mapping, Set
from decimal import Decimal
from enum import Enum
from typing import Any

import attrs
import msgspec

from greenroom.effects._admission.passage import Passage
from greenroom.effects._tools.contract import Tool
from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.reading import read_object
from greenroom.effects._tools.writing import write_json
from greenroom.kernel._governance.verdicts import breach, values_at


def breach_by(passage: Passage) -> str | None:
    """The first constraint that a call breaks, in words. What it left out has its default."""
    arguments = {**_defaults_of(passage.tool), **passage.arguments}
    for constraint in passage.call.constraints:
        path = constraint.path.split(".")
        seen = _along(arguments, path)
        if not constraint.required and all(value is None for value in values_at(seen, path)):
            # Validation may have renamed it, in a way that nothing here can follow.
            seen = read_object(passage.call.arguments_json)
        if reason := breach((constraint,), seen):
            return reason
    return None


def _defaults_of(tool: Tool) -> Mapping[str, Any]:
    """A server's tool has defaults only in its schema."""
    properties = tool.spec.schema.get("properties", {})
    stated = {n: p["default"] for n, p in properties.items() if type(p) is dict and "default" in p}
    return {**stated, **tool.signature.defaults}


def _along(value: Any, path: list[str]) -> Any:
    """The part of `value` that is on `path`, in JSON's types."""
    if isinstance(value, Enum):
        return _along(value.value, path)
    if getattr(type(value), "__pydantic_root_model__", False):
        return _along(value.root, path)
    if isinstance(value, list | tuple | deque | Set):
        return [_along(item, path) for item in value]
    if path and (members := _members_of(value)) is not None:
        return {path[0]: _along(members.get(path[0]), path[1:])}
    if isinstance(value, Decimal):
        return float(value)
    if value is None or type(value) in (str, int, float, bool):
        return value
    try:
        return msgspec.json.decode(write_json(value))
    except Mismatch:
        return {}  # It is there, and is neither a number nor a choice.


def _members_of(value: Any) -> Mapping[str, Any] | None:
    """A record's fields, by the names that a model knows them by."""
    cls = type(value)
    if isinstance(value, Mapping):
        return {str(getattr(key, "value", key)): member for key, member in value.items()}
    if (fields := getattr(cls, "__pydantic_fields__", None)) is not None:
        names = {name: name for name in fields}
        names |= {alias: name for name, field in fields.items() for alias in _aliases_of(field)}
    elif isinstance(value, msgspec.Struct):
        names = dict(zip(value.__struct_encode_fields__, value.__struct_fields__, strict=True))
    elif attrs.has(cls):
        names = {field.alias: field.name for field in attrs.fields(cls)}
    elif dataclasses.is_dataclass(cls):
        names = {field.name: field.name for field in dataclasses.fields(cls)}
    else:
        return None
    extras = getattr(value, "__pydantic_extra__", None) or {}
    return extras | {key: getattr(value, name, None) for key, name in names.items()}


def _aliases_of(field: Any) -> list[str]:
    choices = getattr(field.validation_alias, "choices", [field.validation_alias])
    return [alias for alias in (field.alias, *choices) if isinstance(alias, str)]
