"""Shapes that hold no other shape."""

from collections.abc import Iterable
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any

import msgspec
from attrs import frozen

from greenroom.effects._tools.faults import Fault, Mismatch, mismatch, rejection, wrong_type
from greenroom.effects._tools.shapes.shape import Attempts, Definitions, Schema

_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


class Anything:
    """Any JSON value."""

    def load(self, value: Any, attempts: Attempts) -> Any:
        return value

    def check(self, value: Any) -> None:
        pass

    def schema(self, definitions: Definitions) -> Schema:
        return {}


@frozen
class Native:
    """A type that msgspec validates, strictly: a number, a string, a date and so on."""

    annotation: Any

    def load(self, value: Any, attempts: Attempts) -> Any:
        if type(value) is self.annotation:
            return value
        try:
            loaded = msgspec.convert(value, self.annotation, str_keys=True)
        except msgspec.ValidationError as error:
            message, _, path = str(error).partition(" - at `$")
            raise Mismatch([Fault(message, path.removesuffix("`"))]) from None
        except BaseException as error:
            raise rejection(error) from None
        if isinstance(loaded, Decimal) and not loaded.is_finite():
            raise mismatch("Expected a finite number")
        return loaded

    def check(self, value: Any) -> None:
        # msgspec refuses subclasses of float, which numerical libraries return.
        if not (self.annotation is float and isinstance(value, float)):
            self.load(value, {})

    def schema(self, definitions: Definitions) -> Schema:
        return definitions.adopt(
            lambda suffix: msgspec.json.schema(
                self.annotation, ref_template="#/$defs/{name}" + suffix
            )
        )


@frozen
class FilePath:
    """A `pathlib` path, written as a string."""

    cls: type[PurePath]

    def load(self, value: Any, attempts: Attempts) -> Any:
        if not isinstance(value, str):
            raise wrong_type("str", value)
        return self.cls(value)

    def check(self, value: Any) -> None:
        if not isinstance(value, self.cls):
            raise wrong_type(self.cls.__name__, value)

    def schema(self, definitions: Definitions) -> Schema:
        return {"type": "string"}


class Choice:
    """One of a few constants: the members of an enum, or the values of a `Literal`."""

    def __init__(self, options: Iterable[Any]) -> None:
        # The type is in the key because 1, 1.0 and True are equal.
        self._options: dict[tuple[type, Any], Any] = {}
        for option in options:
            written = option.value if isinstance(option, Enum) else option
            if type(written) not in _JSON_TYPES:
                raise TypeError(f"{option!r} is not a string, a number, a boolean or None")
            self._options[type(written), written] = option
        self._written = [written for _, written in self._options]
        self._expectation = f"Expected one of {msgspec.json.encode(self._written).decode()}"

    def load(self, value: Any, attempts: Attempts) -> Any:
        try:
            return self._options[type(value), value]
        except (KeyError, TypeError):
            raise mismatch(self._expectation) from None

    def check(self, value: Any) -> None:
        self.load(value.value if isinstance(value, Enum) else value, {})

    def schema(self, definitions: Definitions) -> Schema:
        schema: Schema = {"enum": self._written}
        kinds = {kind for kind, _ in self._options}
        return {"type": _JSON_TYPES[kinds.pop()], **schema} if len(kinds) == 1 else schema
