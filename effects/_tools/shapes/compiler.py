"""From annotations to shapes."""

import typing
from collections import abc, deque
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import msgspec

from greenroom.effects._outputs.outlet import MAX_TEXT_BYTES
from greenroom.effects._tools.docstrings import parse_docstring
from greenroom.effects._tools.faults import Mismatch
from greenroom.effects._tools.scopes import Scope
from greenroom.effects._tools.shapes.combinators import Either, Recursive, Refined
from greenroom.effects._tools.shapes.containers import Array, Dictionary, Member, Record, Row
from greenroom.effects._tools.shapes.fields import (
    NO_DEFAULT,
    Field,
    fields_of,
    has_fields,
    is_typed_dict,
)
from greenroom.effects._tools.shapes.leaves import Anything, Choice, FilePath, Native
from greenroom.effects._tools.shapes.pydantic_types import (
    PydanticType,
    belongs_to_pydantic,
    is_pydantic_marker,
)
from greenroom.effects._tools.shapes.shape import Definitions, Schema, Shape
from greenroom.effects._tools.writing import write_json

_ARRAY_BUILDERS: Mapping[Any, Callable[[list[Any]], Any]] = {
    list: list,
    tuple: tuple,
    set: set,
    frozenset: frozenset,
    deque: deque,
    abc.Collection: list,
    abc.Sequence: list,
    abc.MutableSequence: list,
    abc.Set: frozenset,
    abc.MutableSet: set,
}
_DICTIONARIES = (dict, abc.Mapping, abc.MutableMapping)

# By name, since typing_extensions has its own of each.
_QUALIFIERS = ("Final", "NotRequired", "ReadOnly", "Required")


class Compiler:
    """Compiles the annotations of one function. Raises TypeError for one that JSON cannot hold."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._in_progress: dict[Any, Recursive] = {}
        self._self_referring: set[Recursive] = set()
        self._finished: dict[Any, Shape] = {}

    def members(
        self, fields: Iterable[Field], descriptions: Mapping[str, str]
    ) -> dict[str, Member]:
        """The members of a record with these fields."""
        members = {}
        for field in fields:
            try:
                shape = self.shape(field.annotation)
                notes = _default_note(field.default)
            except TypeError as error:
                raise TypeError(f"in `{field.name}`, {error}") from error.__cause__
            if field.name in descriptions:
                notes["description"] = descriptions[field.name]
            members[field.name] = Member(
                shape=shape, required=field.required, attribute=field.attribute, notes=notes
            )
        return members

    def shape(self, annotation: Any) -> Shape:
        """The shape of a resolved annotation."""
        origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
        if annotation is Any or annotation is object:
            return Anything()
        if belongs_to_pydantic(annotation):
            return PydanticType(annotation)
        if origin is Annotated:
            return self._refined(arguments[0], arguments[1:])
        if origin is typing.Union or origin is UnionType:
            return self._either(arguments)
        if origin is Literal:
            return Choice(arguments)
        if isinstance(annotation, TypeVar):
            return self.shape(self._scope.resolve(annotation.__bound__ or Any))
        if isinstance(annotation, typing.NewType):
            return self.shape(annotation.__supertype__)
        if type(origin).__name__ == "TypeAliasType":
            return self._named(annotation, lambda: self._alias(origin, arguments))
        if isinstance(origin, type):
            return self._class(annotation, origin, arguments)
        if arguments and getattr(origin, "__name__", None) in _QUALIFIERS:
            return self.shape(arguments[0])
        return _native(annotation)

    def _class(self, annotation: Any, cls: type, arguments: tuple[Any, ...]) -> Shape:
        if cls is tuple and arguments and arguments[-1] is not ...:
            return Row([self.shape(argument) for argument in arguments])
        if cls in _ARRAY_BUILDERS:
            return Array(cls, _ARRAY_BUILDERS[cls], self.shape(arguments[0] if arguments else Any))
        if cls in _DICTIONARIES:
            key, value = arguments or (Any, Any)
            return Dictionary(self.shape(key), self.shape(value))
        if issubclass(cls, Enum):
            return Choice(cls)
        if issubclass(cls, PurePath):
            return FilePath(cls)
        if has_fields(cls):
            return self._named(annotation, lambda: self._record(cls, arguments))
        return _native(annotation)

    def _either(self, options: tuple[Any, ...]) -> Shape:
        # `float` takes integers too, so it goes after any `int`.
        ordered = sorted(options, key=lambda option: option is float and int in options)
        shapes = [self.shape(option) for option in ordered if option is not NoneType]
        return Either(shapes, nullable=NoneType in options)

    def _refined(self, base: Any, markers: tuple[Any, ...]) -> Shape:
        shape = self.shape(base)
        texts = [marker for marker in markers if isinstance(marker, str)]
        notes = {"description": texts[-1]} if texts else {}
        constraint: Shape = Anything()
        if metas := [marker for marker in markers if isinstance(marker, msgspec.Meta)]:
            if isinstance(shape, Native):
                shape = _native(Annotated[(base, *metas)])
            else:
                # msgspec sees the bare container; the items stay with their own shape.
                bare = {Array: list, Dictionary: dict}.get(type(shape), Any)
                constraint = _native(Annotated[(bare, *metas)])
        return Refined(shape, constraint, notes)

    def _alias(self, alias: Any, arguments: tuple[Any, ...]) -> Shape:
        bindings = dict(zip(alias.__type_params__, arguments, strict=False))
        return self.shape(_substitute(self._scope.resolve(alias.__value__), bindings))

    def _record(self, cls: type, arguments: tuple[Any, ...]) -> Shape:
        bindings = _bindings(cls, arguments)
        hints = self._scope.class_hints(cls)
        hints = {name: _substitute(hint, bindings) for name, hint in hints.items()}
        # A dataclass with no docstring is given its signature for one.
        text = cls.__doc__ or ""
        docstring = parse_docstring("" if text.startswith(f"{cls.__name__}(") else text)
        members = self.members(fields_of(cls, hints), docstring.parameters)
        return Record(dict if is_typed_dict(cls) else cls, members, docstring.description)

    def _named(self, annotation: Any, build: Callable[[], Shape]) -> Shape:
        """The shape of a class or an alias, which unlike other annotations can contain itself."""
        if reference := self._in_progress.get(annotation):
            self._self_referring.add(reference)
            return reference
        if annotation not in self._finished:
            reference = self._in_progress[annotation] = Recursive(annotation.__name__)
            reference.target = build()
            del self._in_progress[annotation]
            is_recursive = reference in self._self_referring
            self._finished[annotation] = reference if is_recursive else reference.target
        return self._finished[annotation]


def _native(annotation: Any) -> Native:
    shape = Native(annotation)
    try:
        shape.schema(Definitions())
    except (TypeError, NameError) as error:
        if get_origin(annotation) is Annotated:
            raise TypeError(str(error)) from None
        raise TypeError(
            f"{annotation!r} has no JSON form; use plain types and containers, or an attrs class, "
            "a dataclass, a TypedDict or a Pydantic model"
        ) from error
    return shape


def _bindings(cls: type, arguments: tuple[Any, ...]) -> dict[Any, Any]:
    """What the type variables of `cls` and of its bases stand for."""
    bindings = dict(zip(getattr(cls, "__parameters__", ()), arguments, strict=False))
    for base in vars(cls).get("__orig_bases__", ()):
        if isinstance(parent := get_origin(base) or base, type):
            passed = tuple(_substitute(argument, bindings) for argument in get_args(base))
            bindings = _bindings(parent, passed) | bindings
    return bindings


def _substitute(annotation: Any, bindings: Mapping[Any, Any]) -> Any:
    if isinstance(annotation, TypeVar):
        return bindings.get(annotation, annotation)
    variables = getattr(annotation, "__parameters__", ()) if get_origin(annotation) else ()
    if not variables:
        return annotation
    return annotation[tuple(bindings.get(variable, variable) for variable in variables)]


def _default_note(default: Any) -> Schema:
    if is_pydantic_marker(default) and hasattr(default, "default_factory"):
        raise TypeError("a Field is not a default; write `Annotated[type, Field(...)] = default`")
    if default is NO_DEFAULT:
        return {}
    try:
        written = write_json(default)
    except Mismatch:
        # A sentinel: the field is optional all the same.
        return {}
    return {"default": msgspec.json.decode(written)} if len(written) <= MAX_TEXT_BYTES else {}
