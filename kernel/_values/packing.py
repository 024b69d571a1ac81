"""Frozen attrs classes that are cheap to make and to keep.

A turn makes some thirty values, and the memory store keeps half of them. attrs sets each field of
a frozen one by a call of its own, and the garbage collector then visits it for as long as it
lives. A msgspec `Struct` is filled in C, and can stay out of the collector's sight.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import attrs
import msgspec
from msgspec.structs import force_setattr

T = TypeVar("T")

# What attrs adds to a class, and a `Struct` has of its own.
_REPLACED = {
    "__annotations__",
    "__delattr__",
    "__eq__",
    "__getstate__",
    "__hash__",
    "__init__",
    "__match_args__",
    "__ne__",
    "__setattr__",
    "__setstate__",
    "__slots__",
    "__weakref__",
}


def packed(cls: type[T]) -> type[T]:
    """Remake a `@frozen` class as a `Struct`, which `evolve`, `fields` and cattrs still take.

    Only for plain data: the collector could not free a cycle that passed through an instance.
    """
    fields: tuple[attrs.Attribute[Any], ...] = attrs.fields(cast("type[attrs.AttrsInstance]", cls))
    if cls.__bases__ != (object,) or not all(map(_is_plain, fields)):
        raise TypeError(f"{cls.__name__} has a base, or a field with more than a converter.")
    slots = set(vars(cls)["__slots__"])
    namespace = {name: item for name, item in vars(cls).items() if name not in _REPLACED | slots}
    if converters := [(each.name, each.converter) for each in fields if each.converter]:
        namespace["__post_init__"] = _converting(converters)
    # One `Struct` takes all of its own fields by keyword, or none.
    keywords = [_declared(each) for each in fields if each.kw_only]
    base = msgspec.defstruct("Packed", keywords, kw_only=True, frozen=True, gc=False)
    positional = [_declared(each) for each in fields if not each.kw_only]
    struct = msgspec.defstruct(
        cls.__name__, positional, bases=(base,), module=cls.__module__, namespace=namespace
    )
    return cast("type[T]", struct)


def _is_plain(field: "attrs.Attribute[Any]") -> bool:
    has_factory = isinstance(field.default, attrs.Factory)  # type: ignore[arg-type]
    is_ordinary = field.init and field.eq and field.alias == field.name
    return is_ordinary and not has_factory and field.validator is None


def _declared(field: "attrs.Attribute[Any]") -> tuple[str, Any, Any]:
    default = msgspec.NODEFAULT if field.default is attrs.NOTHING else field.default
    return field.name, field.type, default


def _converting(converters: list[tuple[str, Any]]) -> Callable[[msgspec.Struct], None]:
    def convert_fields(value: msgspec.Struct) -> None:
        for name, convert in converters:
            given = getattr(value, name)
            if (converted := convert(given)) is not given:
                force_setattr(value, name, converted)

    return convert_fields
