"""What a function takes and returns, as a tool."""

import inspect
import typing
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

import msgspec
from attrs import Factory, frozen

from greenroom.effects._outputs.output import ToolOutput
from greenroom.effects._requests.request import EffectRequest
from greenroom.effects._tools.callables import innermost, open_signature
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.scopes import Scope
from greenroom.effects._tools.shapes.compiler import Compiler
from greenroom.effects._tools.shapes.containers import Record
from greenroom.effects._tools.shapes.fields import Field
from greenroom.effects._tools.shapes.leaves import Anything
from greenroom.effects._tools.shapes.shape import Definitions, Shape
from greenroom.kernel import Image


@frozen(kw_only=True)
class Signature:
    """The `arguments` that a model gives, the parameters that take a Context, and the `result`.

    A method that is still in its class `needs_instance`.
    """

    arguments: Shape
    context_names: tuple[str, ...] = ()
    needs_deps: bool = False
    needs_instance: bool = False
    result: Shape = Anything()
    defaults: Mapping[str, Any] = Factory(dict)

    def schema_json(self) -> str:
        """The JSON Schema of the arguments."""
        return schema_json(self.arguments)


def schema_json(shape: Shape) -> str:
    """The whole JSON Schema of a shape."""
    definitions = Definitions()
    schema = shape.schema(definitions)
    if definitions.schemas:
        schema["$defs"] = definitions.schemas
    return msgspec.json.encode(schema).decode()


def read_signature(function: Callable[..., Any], descriptions: Mapping[str, str]) -> Signature:
    """Raises TypeError, with the reason, for a function that cannot be a tool."""
    source = innermost(function)
    if inspect.isgeneratorfunction(source) or inspect.isasyncgenfunction(source):
        raise TypeError("it is a generator; return one result, and report with Context.progress")
    try:
        signature = open_signature(function)
    except ValueError:
        raise TypeError("it has no signature; wrap it in a function with annotations") from None
    parameters = list(signature.parameters.values())
    needs_instance = _is_method(function, parameters)
    scope = Scope(source)

    fields = []
    contexts = {}
    for parameter in parameters[1:] if needs_instance else parameters:
        field = _field(parameter, scope)
        if (deps := _deps_of(field.annotation)) is None:
            fields.append(field)
        else:
            contexts[field.name] = deps

    compiler = Compiler(scope)
    return Signature(
        arguments=Record(dict, compiler.members(fields, descriptions)),
        context_names=tuple(contexts),
        needs_deps=any(deps not in (NoneType, Any) for deps in contexts.values()),
        needs_instance=needs_instance,
        result=_result(signature.return_annotation, scope, compiler),
        defaults={field.name: field.default for field in fields if not field.required},
    )


def _is_method(function: Callable[..., Any], parameters: list[inspect.Parameter]) -> bool:
    if not inspect.isfunction(function) or not parameters:
        return False
    owner = function.__qualname__.rpartition(".")[0]
    return parameters[0].name == "self" and bool(owner) and not owner.endswith("<locals>")


def _field(parameter: inspect.Parameter, scope: Scope) -> Field:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise TypeError(f"`{parameter}` has no schema; name each parameter, or take a list or dict")
    if parameter.kind is parameter.POSITIONAL_ONLY:
        raise TypeError(f"`{parameter.name}` is positional-only, but a model passes it by name")
    is_annotated = parameter.annotation is not parameter.empty
    try:
        annotation = scope.resolve(parameter.annotation) if is_annotated else Any
    except TypeError as error:
        raise TypeError(f"in `{parameter.name}`, {error}") from error.__cause__
    return Field(
        name=parameter.name,
        annotation=annotation,
        required=parameter.default is parameter.empty,
        default=parameter.default,
    )


def _deps_of(annotation: Any) -> Any:
    """The `X` of `Context[X]`, optional or not. None for any other annotation."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Context:
        return (arguments[0] or NoneType) if arguments else Any
    if origin is Annotated:
        return _deps_of(arguments[0])
    if origin is typing.Union or origin is UnionType:
        return next(filter(None, map(_deps_of, arguments)), None)
    return None


def _result(annotation: Any, scope: Scope, compiler: Compiler) -> Shape:
    try:
        annotation = Any if annotation is inspect.Signature.empty else scope.resolve(annotation)
        if (get_origin(annotation) or annotation) in (Awaitable, Coroutine):
            annotation = (get_args(annotation) or (Any,))[-1]
        if annotation in (typing.NoReturn, typing.Never):
            return Anything()
        is_union = get_origin(annotation) in (typing.Union, UnionType)
        options = get_args(annotation) if is_union else (annotation,)
        plain = tuple(option for option in options if not _is_for_the_host(option))
        if len(plain) < len(options):
            annotation = typing.Union[plain] if plain else Any  # noqa: UP007
        return compiler.shape(annotation)
    except TypeError as error:
        raise TypeError(f"in what it returns, {error}") from error.__cause__


def _is_for_the_host(annotation: Any) -> bool:
    """Whether such a result is taken as it is, and never written as JSON."""
    is_class = isinstance(annotation, type) and get_origin(annotation) is None
    return is_class and issubclass(annotation, EffectRequest | ToolOutput | Image)
