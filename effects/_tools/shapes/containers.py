"""Shapes of JSON arrays and objects."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import repeat
from typing import Any

import msgspec
from attrs import frozen

from greenroom.effects._tools.faults import (
    MAX_FAULTS,
    Fault,
    Mismatch,
    mismatch,
    rejection,
    wrong_type,
)
from greenroom.effects._tools.shapes.shape import Attempts, Definitions, Schema, Shape


def _load_items(shapes: Iterable[Shape], values: list[Any], attempts: Attempts) -> list[Any]:
    loaded = []
    faults: list[Fault] = []
    for index, (shape, value) in enumerate(zip(shapes, values, strict=False)):
        try:
            loaded.append(shape.load(value, attempts))
        except Mismatch as error:
            faults += error.under(index)
            if len(faults) > MAX_FAULTS:
                break
    if faults:
        raise Mismatch(faults)
    return loaded


def _check_member(shape: Shape, value: Any, key: str | int) -> None:
    try:
        shape.check(value)
    except Mismatch as error:
        raise Mismatch(error.under(key)) from None


@frozen
class Array:
    """Any number of items of one shape. `cls` is the annotated class and `build` makes one."""

    cls: type[Iterable[Any]]
    build: Callable[[list[Any]], Any]
    item: Shape

    def load(self, value: Any, attempts: Attempts) -> Any:
        if not isinstance(value, list):
            raise wrong_type("array", value)
        items = _load_items(repeat(self.item), value, attempts)
        try:
            return self.build(items)
        except TypeError:
            raise mismatch("Expected items that a set can hold") from None

    def check(self, value: Any) -> None:
        # Lists, tuples and sets are the same to whoever reads the JSON.
        is_array = isinstance(value, (self.cls, list, tuple, set, frozenset))
        if not is_array or isinstance(value, str | bytes | Mapping):
            raise wrong_type("array", value)
        for index, item in enumerate(value):
            _check_member(self.item, item, index)

    def schema(self, definitions: Definitions) -> Schema:
        return {"type": "array", "items": self.item.schema(definitions)}


@frozen
class Row:
    """A tuple of fixed length, with a shape for each position."""

    items: Sequence[Shape]

    def load(self, value: Any, attempts: Attempts) -> Any:
        self._check_length(value)
        return tuple(_load_items(self.items, value, attempts))

    def check(self, value: Any) -> None:
        self._check_length(value)
        for index, shape in enumerate(self.items):
            _check_member(shape, value[index], index)

    def schema(self, definitions: Definitions) -> Schema:
        items = [item.schema(definitions) for item in self.items]
        # `items` adds nothing to `prefixItems`, but providers refuse an array without it.
        return {
            "type": "array",
            "prefixItems": items,
            "items": {},
            "minItems": len(items),
            "maxItems": len(items),
        }

    def _check_length(self, value: Any) -> None:
        if not isinstance(value, list | tuple):
            raise wrong_type("array", value)
        if len(value) != len(self.items):
            raise mismatch(f"Expected `array` of length {len(self.items)}, got {len(value)}")


@frozen
class Dictionary:
    """Any number of entries, with one shape for the keys and one for the values."""

    key: Shape
    value: Shape

    def load(self, value: Any, attempts: Attempts) -> Any:
        if not isinstance(value, dict):
            raise wrong_type("object", value)
        loaded = {}
        faults: list[Fault] = []
        for name, member in value.items():
            try:
                key = self._load_key(name, attempts)
                if key in loaded:
                    raise mismatch("This is an earlier key, spelled another way")
                loaded[key] = self.value.load(member, attempts)
            except Mismatch as error:
                faults += error.under(name)
                if len(faults) > MAX_FAULTS:
                    break
        if faults:
            raise Mismatch(faults)
        return loaded

    def check(self, value: Any) -> None:
        if not isinstance(value, Mapping):
            raise wrong_type("object", value)
        for key, member in value.items():
            _check_member(self.key, key, str(key))
            _check_member(self.value, member, str(key))

    def schema(self, definitions: Definitions) -> Schema:
        schema = {"type": "object", "additionalProperties": self.value.schema(definitions)}
        names = self.key.schema(definitions)
        if names.get("type") == "integer":
            schema["propertyNames"] = {"pattern": "^-?[0-9]+$"}
        elif names.get("type") == "string" and len(names) > 1:
            schema["propertyNames"] = names
        return schema

    def _load_key(self, name: str, attempts: Attempts) -> Any:
        try:
            return self.key.load(name, attempts)
        except Mismatch as error:
            problem = error.faults[0].message
        # JSON has only strings for keys, so that is how a number must be written.
        try:
            return self.key.load(msgspec.json.decode(name, type=int | float), attempts)
        except (Mismatch, msgspec.DecodeError):
            raise mismatch(f"Invalid key: {problem}") from None


@frozen(kw_only=True)
class Member:
    """One field of a record. `notes` join its schema; `attribute` is where an instance has it."""

    shape: Shape
    required: bool
    attribute: str
    notes: Schema


@frozen
class Record:
    """Named fields and no others. They make an instance of `cls`, which may be `dict`."""

    cls: type
    members: Mapping[str, Member]
    description: str = ""

    def load(self, value: Any, attempts: Attempts) -> Any:
        if not isinstance(value, dict):
            raise wrong_type("object", value)
        loaded = {}
        faults: list[Fault] = []
        for name, member in self.members.items():
            if name in value:
                try:
                    loaded[name] = member.shape.load(value[name], attempts)
                except Mismatch as error:
                    faults += error.under(name)
            elif member.required:
                faults.append(Fault("Required, but missing").under(name))
        if faults or len(loaded) < len(value):
            raise Mismatch(faults + self._unknown_names(value))
        if self.cls is dict:
            return loaded
        try:
            return self.cls(**loaded)
        except BaseException as error:
            raise rejection(error) from None

    def check(self, value: Any) -> None:
        if not isinstance(value, self.cls):
            raise wrong_type(self.cls.__name__, value)
        for name, member in self.members.items():
            if not isinstance(value, dict):
                _check_member(member.shape, getattr(value, member.attribute), name)
            elif name in value:
                _check_member(member.shape, value[name], name)
            elif member.required:
                raise Mismatch([Fault("Required, but missing").under(name)])

    def schema(self, definitions: Definitions) -> Schema:
        schema: Schema = {"type": "object"}
        if self.description:
            schema["description"] = self.description
        schema["properties"] = {
            name: member.shape.schema(definitions) | member.notes
            for name, member in self.members.items()
        }
        if required := [name for name, member in self.members.items() if member.required]:
            schema["required"] = required
        schema["additionalProperties"] = False
        return schema

    def _unknown_names(self, value: dict[str, Any]) -> list[Fault]:
        fault = Fault(f"Unknown name; the names allowed are: {', '.join(self.members) or 'none'}")
        unknown = [name for name in value if name not in self.members]
        return [fault.under(name) for name in unknown[: MAX_FAULTS + 1]]
