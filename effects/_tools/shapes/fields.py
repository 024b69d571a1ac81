"""The fields of attrs classes, dataclasses and TypedDicts, in one form."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin

import attrs
from attrs import frozen

NO_DEFAULT: Any = inspect.Parameter.empty


@frozen(kw_only=True)
class Field:
    """A value passed by `name`. An optional one that a factory fills in has `NO_DEFAULT`."""

    name: str
    annotation: Any
    required: bool
    default: Any = NO_DEFAULT
    attribute: str = attrs.Factory(lambda self: self.name, takes_self=True)


def is_typed_dict(cls: type) -> bool:
    """Unlike `typing.is_typeddict`, this knows those of typing_extensions too."""
    return issubclass(cls, dict) and hasattr(cls, "__required_keys__")


def has_fields(cls: type) -> bool:
    """Whether `fields_of` can read this class."""
    return attrs.has(cls) or dataclasses.is_dataclass(cls) or is_typed_dict(cls)


def fields_of(cls: type, hints: Mapping[str, Any]) -> Iterator[Field]:
    """What the constructor of `cls` takes, given its resolved annotations."""
    if attrs.has(cls):
        return _attrs_fields(cls, hints)
    if is_typed_dict(cls):
        return _typed_dict_fields(cls, hints)
    return _dataclass_fields(cls, hints)


def _attrs_fields(cls: Any, hints: Mapping[str, Any]) -> Iterator[Field]:
    for field in attrs.fields(cls):
        if field.init:
            required = field.default is attrs.NOTHING
            is_constant = not required and not hasattr(field.default, "factory")
            yield Field(
                name=field.alias,
                attribute=field.name,
                annotation=hints.get(field.name, field.type or Any),
                required=required,
                default=field.default if is_constant else NO_DEFAULT,
            )


def _dataclass_fields(cls: Any, hints: Mapping[str, Any]) -> Iterator[Field]:
    if any(isinstance(hint, dataclasses.InitVar) for hint in hints.values()):
        raise TypeError(f"{cls.__name__} has an InitVar; make that an ordinary field")
    for field in dataclasses.fields(cls):
        if field.init:
            is_constant = field.default is not dataclasses.MISSING
            yield Field(
                name=field.name,
                annotation=hints[field.name],
                required=not is_constant and field.default_factory is dataclasses.MISSING,
                default=field.default if is_constant else NO_DEFAULT,
            )


def _typed_dict_fields(cls: Any, hints: Mapping[str, Any]) -> Iterator[Field]:
    for name, hint in hints.items():
        # `__required_keys__` misses these two markers when annotations are postponed.
        marker = get_origin(get_args(hint)[0] if get_origin(hint) is Annotated else hint)
        required = marker is Required or (
            marker is not NotRequired and name in cls.__required_keys__
        )
        yield Field(name=name, annotation=hint, required=required)
