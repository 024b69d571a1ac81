"""What a function takes and returns, as a tool."""

import inspect
import typing
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, get_args, get_origin

import msgspec
from attrs import frozen

from greenroom.effects._tools.callables import innermost, open_signature
from greenroom.effects._tools.context import Context
from greenroom.effects._tools.scopes import Scope
from greenroom.effects._tools.shapes.compiler import Compiler
from greenroom.effects._tools.shapes.containers import Record
from greenroom.effects._tools.shapes.fields import Field
from greenroom.effects._tools.shapes.shape import Definitions, Shape


@frozen(kw_only=True)
class Signature:
    """The `arguments` that a model gives, the parameters that take a Context, and the `result`.

    A method that is still in its class `needs_instance`.
    """

    arguments: Record
    context_names: tuple[str, ...]
    needs_deps: bool
    needs_instance: bool
    result: Shape

    def schema_json(self) -> str:
        """The JSON Schema of the arguments."""
        definitions = Definitions()
        schema = self.arguments.schema(definitions)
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
        return compiler.shape(Any if annotation in (typing.NoReturn, typing.Never) else annotation)
    except TypeError as error:
        raise TypeError(f"in what it returns, {error}") from error.__cause__
