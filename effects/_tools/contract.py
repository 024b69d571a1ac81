"""A typed function, and the terms on which a model may call it."""

import inspect
from collections.abc import Callable
from types import MethodType
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    ParamSpec,
    Protocol,
    Self,
    TypeVar,
    Unpack,
    overload,
)

from attrs import evolve, field, frozen

from greenroom.effects._tool_names import checked_name
from greenroom.effects._tools.callables import (
    docstring_of,
    is_async,
    layers_of,
    name_of,
    names_taken_by,
)
from greenroom.effects._tools.docstrings import parse_docstring
from greenroom.effects._tools.faults import InvalidArguments, Mismatch
from greenroom.effects._tools.reading import read_object
from greenroom.effects._tools.shapes.shape import Shape
from greenroom.effects._tools.signature import Signature, read_signature
from greenroom.effects._tools.terms import TermOptions, Terms, checked_terms
from greenroom.kernel import ToolSpec

if TYPE_CHECKING:
    import typing_extensions

    # The defaults let a bare `Tool` mean any tool.
    P = typing_extensions.ParamSpec("P", default=...)
    R = typing_extensions.TypeVar("R", covariant=True, default=Any)
else:
    P = ParamSpec("P")
    R = TypeVar("R", covariant=True)
Q = ParamSpec("Q")
T = TypeVar("T")
Instance = TypeVar("Instance")


@frozen(kw_only=True, eq=False)
class Tool(Generic[P, R]):
    """A function that a model may call. Make one with `tool`.

    Calling it calls the plain function, with no validation, approval or timeout.
    `terms` are the options that it was made with. A `blocking` tool is a sync function, which
    runs in a thread.
    """

    function: Callable[P, R] = field(repr=False)
    signature: Signature = field(repr=False)
    spec: ToolSpec = field(repr=lambda spec: repr(spec.name))
    terms: Terms = field(repr=False)
    blocking: bool

    @property
    def name(self) -> str:
        """What the model calls it."""
        return self.spec.name

    @property
    def description(self) -> str:
        """What the model is told about it."""
        return self.spec.description

    @property
    def capability(self) -> str:
        """What a caller must hold."""
        return self.terms.capability

    @property
    def wants_context(self) -> bool:
        """Whether it has a `Context` parameter."""
        return bool(self.signature.context_names)

    @property
    def needs_deps(self) -> bool:
        """Whether that `Context` names a type of dependencies."""
        return self.signature.needs_deps

    def parse(self, arguments_json: str) -> dict[str, Any]:
        """The function's keyword arguments, validated. Raises InvalidArguments."""
        try:
            arguments: dict[str, Any] = self.signature.arguments.load(
                read_object(arguments_json), {}
            )
        except Mismatch as error:
            raise InvalidArguments(error.faults) from None
        return arguments

    def with_function(self, function: Callable[Q, T]) -> "Tool[Q, T]":
        """The same name, description and terms around another function, such as a test double.

        The arguments are the new function's own, unless it takes `**kwargs`, as a mock does.
        """
        function = _plain_function(function)
        double: Tool[Any, Any] = evolve(self, function=function, blocking=not is_async(function))  # type: ignore[arg-type]
        parameters = inspect.signature(function).parameters.values()
        if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
            return double
        own = to_tool(tool(function, name=self.name, description=self.description))
        return evolve(
            double,
            signature=own.signature,
            spec=evolve(self.spec, schema_json=own.spec.schema_json),
        )

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Call the plain function."""
        return self.function(*args, **kwargs)

    @overload
    def __get__(self, instance: None, owner: type | None = None) -> Self: ...
    @overload
    def __get__(
        self: "Tool[Concatenate[Instance, Q], T]", instance: Instance, owner: type | None = None
    ) -> "Tool[Q, T]": ...
    @overload
    def __get__(self, instance: object, owner: type | None = None) -> Self: ...
    def __get__(self, instance: object, owner: type | None = None) -> "Tool[Any, Any]":
        if instance is None or not self.signature.needs_instance:
            return self
        return evolve(
            self,
            function=MethodType(self.function, instance),
            signature=evolve(self.signature, needs_instance=False),
        )


class _Decorator(Protocol):
    def __call__(self, function: Callable[Q, T], /) -> Tool[Q, T]: ...


@overload
def tool(
    function: Callable[Q, T],
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    **terms: Unpack[TermOptions],
) -> Tool[Q, T]: ...
@overload
def tool(
    *, name: str | None = None, description: str | None = None, **terms: Unpack[TermOptions]
) -> _Decorator: ...
def tool(
    function: Callable[Q, T] | None = None,
    /,
    *,
    name: str | None = None,
    description: str | None = None,
    **terms: Unpack[TermOptions],
) -> Tool[Q, T] | _Decorator:
    """Make a function or a method a tool. Use it bare, or with the terms of its contract.

    The name and the description default to the function's name and docstring. The terms are
    `capability`, `approval`, `approval_level`, `approval_timeout`, `timeout`, `idempotency`,
    `repeatable`, `cost`, `sensitivity`, `annotations`, `policy`, `polling`, `mounted` and
    `runs_on`.

    Raises ValueError for a bad option, and TypeError for a function that cannot be a tool.
    """
    if not isinstance(description, str | None) or (description and description.isspace()):
        raise ValueError(f"description={description!r}: give a string that is not blank.")

    def decorate(function: Callable[..., Any], /) -> Tool[Any, Any]:
        for layer in layers_of(function):
            if isinstance(layer, Tool):
                # Starting afresh would quietly drop its approval.
                raise TypeError(
                    f"{layer.name!r} is a tool already. To wrap it or to give it other terms, "
                    "make a new tool from its `.function`."
                )
        function = _plain_function(function)
        tool_name = checked_name(name_of(function) if name is None else name)
        docstring = parse_docstring(docstring_of(function))
        try:
            signature = read_signature(function, docstring.parameters)
        except TypeError as error:
            raise TypeError(f"{tool_name!r} cannot be a tool: {error}.") from error.__cause__
        text = docstring.description if description is None else description
        made = _assemble(function, signature, tool_name, text, terms)
        _check_functions_of_arguments(made)
        return made

    return decorate if function is None else decorate(function)


def make_tool(
    function: Callable[..., Any],
    *,
    name: str,
    description: str,
    arguments: Shape,
    **terms: Unpack[TermOptions],
) -> Tool:
    """A tool whose `arguments` are not those of a signature. The function takes `**arguments`."""
    return _assemble(
        function, Signature(arguments=arguments), checked_name(name), description, terms
    )


def _assemble(
    function: Callable[..., Any],
    signature: Signature,
    name: str,
    description: str,
    options: TermOptions,
) -> Tool:
    terms = checked_terms(name, options)
    spec = ToolSpec(
        name=name,
        description=description.strip(),
        schema_json=signature.schema_json(),
        capability=terms.capability,
        cost=terms.cost,
        secret=terms.sensitivity == "secret",
        polling=terms.polling,
        mounted=terms.mounted,
    )
    return Tool(
        function=function,
        signature=signature,
        spec=spec,
        terms=terms,
        blocking=not is_async(function),
    )


def _check_functions_of_arguments(made: Tool) -> None:
    terms = made.terms
    functions = {
        "approval": terms.approval,
        "idempotency": terms.idempotency and terms.idempotency.key,
    }
    for option, function in functions.items():
        try:
            if callable(function):
                names_taken_by(function, list(made.spec.schema["properties"]))
        except ValueError as error:
            raise ValueError(f"The {option} function of {made.name!r} {error}.") from None


def to_tool(candidate: Callable[..., Any]) -> Tool:
    """A tool that is ready to run, from a tool or a function. Raises as `tool` does."""
    made = candidate if isinstance(candidate, Tool) else tool(_plain_function(candidate))
    if made.signature.needs_instance:
        raise TypeError(f"{made.name!r} is a method: take it from an instance, not from its class.")
    return made


def _plain_function(candidate: Callable[Q, T]) -> Callable[Q, T]:
    if isinstance(candidate, type) or not callable(candidate):
        found = "a class" if isinstance(candidate, type) else f"of type {type(candidate).__name__}"
        raise TypeError(f"A tool is made from a function, but this is {found}.")
    return candidate.function if isinstance(candidate, Tool) else candidate
