"""From whatever a tool returned to JSON."""

import dataclasses
import math
from collections import deque
from collections.abc import Iterable, Mapping, Sequence, Set, ValuesView
from enum import Enum
from pathlib import PurePath
from typing import Any

import attrs
import msgspec

from greenroom.effects._outputs.outlet import PLAIN, Outlet
from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.request import MAX_BATCH, EffectRequest
from greenroom.effects._tools.faults import Mismatch, mismatch
from greenroom.effects._tools.reading import MAX_ARGUMENT_BYTES, MAX_DEPTH
from greenroom.kernel import Image
from greenroom.kernel._values.messages import clean_text

# Python refuses to print an integer of more than 4,300 digits.
_MAX_DIGITS = 4000
_INTEGER_BOUND = 10**_MAX_DIGITS

MAX_RESULT_VALUES = 250_000
"""Each takes a microsecond or two to write, during which nothing else runs."""
_TOO_MANY_VALUES = f"\n[output truncated after {MAX_RESULT_VALUES:,} values]"


def write_json(value: object, outlet: Outlet = PLAIN) -> str:
    """`value` as compact JSON. Raises Mismatch.

    Only as much as `outlet` lets a model read is exact: what nobody will read is not worked out.
    """
    return msgspec.json.encode(_Simplifier(outlet).simplify(value, depth=1)).decode()


def write_result(value: object, outlet: Outlet) -> str:
    """As `write_json`, but refuses what would be written as data and was meant as more."""
    for each in value[:MAX_BATCH] if isinstance(value, (list, tuple)) else (value,):
        if isinstance(each, EffectRequest):
            raise mismatch("Only a tool's one request is performed. For several, use Batch([...])")
        if isinstance(each, (Image, ToolOutput)):
            raise mismatch("A list is sent as JSON. Return one ToolOutput(text, images=[...])")
    simplifier = _Simplifier(outlet, MAX_RESULT_VALUES)
    text = msgspec.json.encode(simplifier.simplify(value, depth=1)).decode()
    return text + _TOO_MANY_VALUES if simplifier.has_left_out else text


def arguments_json(arguments: object) -> str:
    """Arguments that a program gives, as a model would write them. Raises TypeError.

    Any that are over the limit stay over it, so that they are refused and not cut.
    """
    try:
        return write_json(arguments, Outlet(text_bytes=MAX_ARGUMENT_BYTES))
    except Mismatch as error:
        raise TypeError(f"The arguments are not JSON. {error}") from None


class _Simplifier:
    """Reduces a value to JSON's own types. msgspec alone would write NaN as null.

    Types are tested against tuples, since `A | B` would build a union for every value.
    """

    def __init__(self, outlet: Outlet, most_values: float = math.inf) -> None:
        self.has_left_out = False
        self._outlet = outlet
        self._values_left = most_values
        # Never less than the room that is really left in the text.
        self._room = outlet.text_bytes

    def simplify(self, value: Any, depth: int) -> Any:
        self._values_left -= 1
        if isinstance(value, Enum):
            return self.simplify(value.value, depth)
        if value is None or isinstance(value, (str, int, float)):
            return self._scalar(value)
        if depth > MAX_DEPTH:
            raise mismatch(f"Nested more than {MAX_DEPTH} levels deep, or contains itself")
        if isinstance(value, (dict, Mapping)):
            return self._object(value.items(), depth)
        if isinstance(value, (list, tuple, deque, range, ValuesView)):
            return self._array(value, depth)
        if isinstance(value, Set):
            # A set's own order changes from one process to the next.
            return sorted(self._array(value, depth), key=msgspec.json.encode)
        if hasattr(type(value), "__pydantic_serializer__"):
            return self.simplify(_convert_foreign(value), depth)
        if (names := _field_names(type(value))) is not None:
            return self._object(((name, getattr(value, name)) for name in names), depth)
        return self.simplify(msgspec.to_builtins(value, enc_hook=_convert_foreign), depth)

    def _scalar(self, value: str | float | None) -> str | float | None:
        self._room -= 1
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            # Redacted first, or the cut could leave half of a secret.
            text = clean_text(self._outlet.redact(value)[: 2 * self._outlet.text_bytes])
            self._room -= len(text)
            return text
        if isinstance(value, int):
            if abs(value) >= _INTEGER_BOUND:
                raise mismatch(f"An integer may have at most {_MAX_DIGITS} digits")
            self._room -= value.bit_length() // 4
            return int(value)
        if not math.isfinite(value):
            raise mismatch(f"JSON has no way to write {value}")
        return float(value)

    def _array(self, values: Iterable[Any], depth: int) -> list[Any]:
        self._room -= 1
        simple = []
        for index, value in enumerate(values):
            if self._room < 0 or self._values_left <= 0:
                self.has_left_out = True
                break
            try:
                simple.append(self.simplify(value, depth + 1))
            except Mismatch as error:
                raise Mismatch(error.under(index)) from None
        return simple

    def _object(self, entries: Iterable[tuple[Any, Any]], depth: int) -> dict[str, Any]:
        self._room -= 1
        simple = {}
        for key, value in entries:
            if self._room < 0 or self._values_left <= 0:
                self.has_left_out = True
                break
            name = self.simplify(key, depth + 1)
            if isinstance(name, (list, dict)):
                raise mismatch(f"A `{type(key).__name__}` cannot be a key in JSON")
            if not isinstance(name, str):
                name = msgspec.json.encode(name).decode()
            if name in simple:
                raise mismatch(f"Two keys are both written {name!r}")
            try:
                simple[name] = self.simplify(value, depth + 1)
            except Mismatch as error:
                raise Mismatch(error.under(name)) from None
        return simple


def _field_names(cls: type) -> Sequence[str] | None:
    """The public fields of an attrs class or a dataclass. None for any other class."""
    if attrs.has(cls):
        names = [field.name for field in attrs.fields(cls)]
    elif dataclasses.is_dataclass(cls):
        names = [field.name for field in dataclasses.fields(cls)]
    else:
        return None
    return [name for name in names if not name.startswith("_")]


def _convert_foreign(value: Any) -> Any:
    """The JSON form of a value that msgspec does not know how to write."""
    cls = type(value)
    if isinstance(value, PurePath):
        return str(value)
    if hasattr(cls, "__pydantic_serializer__"):
        return cls.__pydantic_serializer__.to_python(value, mode="json", warnings="error")
    if hasattr(cls, "__get_pydantic_core_schema__"):
        from pydantic import TypeAdapter

        return TypeAdapter(cls).dump_python(value, mode="json")
    raise mismatch(f"JSON has no way to write a `{cls.__name__}`")
