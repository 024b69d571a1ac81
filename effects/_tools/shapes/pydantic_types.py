"""Pydantic's types. Only an annotation that comes from Pydantic makes this import it."""

from typing import Annotated, Any, get_args, get_origin

import msgspec

from greenroom.effects._tools.faults import MAX_FAULTS, Fault, Mismatch, rejection
from greenroom.effects._tools.shapes.shape import Attempts, Definitions, Schema


def belongs_to_pydantic(annotation: Any) -> bool:
    """Whether this is a model, a type such as `HttpUrl`, or annotated with a `Field`."""
    if get_origin(annotation) is Annotated:
        return any(is_pydantic_marker(marker) for marker in annotation.__metadata__)
    return _is_model(annotation) or hasattr(annotation, "__get_pydantic_core_schema__")


def is_pydantic_marker(value: object) -> bool:
    """Whether this is a `Field`, a constraint or a validator that only Pydantic enforces."""
    package = type(value).__module__.partition(".")[0]
    is_custom = hasattr(value, "__get_pydantic_core_schema__")
    return is_custom or package in ("pydantic", "annotated_types")


def _is_model(annotation: Any) -> bool:
    return hasattr(annotation, "__pydantic_validator__")


def _holds_model(annotation: Any) -> bool:
    return _is_model(annotation) or any(map(_holds_model, get_args(annotation)))


class PydanticType:
    """A type that Pydantic validates. A model is as strict as its own configuration says."""

    def __init__(self, annotation: Any) -> None:
        try:
            import pydantic
        except ImportError:
            raise TypeError(f"{annotation} needs Pydantic, which is not installed") from None

        self._invalid = pydantic.ValidationError
        self._strict = None if _holds_model(annotation) else True
        try:
            self._adapter = pydantic.TypeAdapter(annotation)
            self.schema(Definitions())
        except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
            raise TypeError(error.message) from error

    def load(self, value: Any, attempts: Attempts) -> Any:
        # Strict validation takes a string for a date only if it comes from JSON.
        try:
            return self._adapter.validate_json(msgspec.json.encode(value), strict=self._strict)
        except BaseException as error:
            raise self._mismatch(error) from None

    def check(self, value: Any) -> None:
        try:
            self._adapter.validate_python(value, strict=True)
        except BaseException as error:
            raise self._mismatch(error) from None

    def schema(self, definitions: Definitions) -> Schema:
        return definitions.adopt(
            lambda suffix: self._adapter.json_schema(ref_template="#/$defs/{model}" + suffix)
        )

    def _mismatch(self, error: BaseException) -> Mismatch:
        if not isinstance(error, self._invalid):
            return rejection(error)
        faults = []
        for detail in error.errors(include_url=False, include_input=False)[: MAX_FAULTS + 1]:
            fault = Fault(detail["msg"])
            for key in reversed(detail["loc"]):
                fault = fault.under(key)
            faults.append(fault)
        return Mismatch(faults)
