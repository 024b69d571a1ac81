"""A shape that is given as JSON Schema, where the others are read from annotations."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import msgspec

from greenroom.effects._tools.faults import MAX_FAULTS, Fault, Mismatch, mismatch
from greenroom.effects._tools.reading import read_object
from greenroom.effects._tools.shapes.shape import Attempts, Definitions, Schema

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError

_LONGEST_MESSAGE = 500


class RawSchema:
    """The JSON values that `schema` allows, loaded as they are. No `$ref` is ever fetched.

    It is a whole document, so it cannot be part of another shape. Raises Mismatch, with paths
    into the schema, if that is not valid or is beyond the limits on a tool's arguments.
    """

    def __init__(self, schema: Schema) -> None:
        import jsonschema_rs

        self._json = msgspec.json.encode(schema).decode()
        try:
            self._validator = jsonschema_rs.validator_for(
                read_object(self._json), offline=True, validate_formats=False, mask="The value"
            )
        except jsonschema_rs.ValidationError as error:
            raise Mismatch([_fault(error)]) from None
        except ValueError as error:
            raise mismatch(str(error)) from None

    def load(self, value: Any, attempts: Attempts) -> Any:
        self.check(value)
        return value

    def check(self, value: Any) -> None:
        try:
            errors = list(islice(self._validator.iter_errors(value), MAX_FAULTS + 1))
        except ValueError as error:
            raise mismatch(f"Not JSON: {error}") from None
        if errors:
            raise Mismatch([_fault(error) for error in errors])

    def schema(self, definitions: Definitions) -> Schema:
        return read_object(self._json)


def _fault(error: "ValidationError") -> Fault:
    fault = Fault(error.message[:_LONGEST_MESSAGE])
    for key in reversed(error.instance_path):
        fault = fault.under(key)
    return fault
