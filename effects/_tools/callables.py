"""Sees through partials, wrappers, methods and callable objects."""

import inspect
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any


def innermost(function: Callable[..., Any]) -> Any:
    """The function on which the annotations were written."""
    *_, last = layers_of(function)
    return last


def name_of(function: Callable[..., Any]) -> str:
    """The name of a function, or of the class of a callable object."""
    named = next(layer for layer in layers_of(function) if not _is_bare_partial(layer))
    return getattr(named, "__name__", type(named).__name__)


def docstring_of(function: Callable[..., Any]) -> str:
    """The outermost docstring; but that of `__call__` is preferred to that of its class."""
    layers = [layer for layer in layers_of(function) if not _is_bare_partial(layer)]
    layers.sort(key=lambda layer: not hasattr(layer, "__name__"))
    return next(filter(None, map(inspect.getdoc, layers)), "")


def is_async(function: Callable[..., Any]) -> bool:
    """Whether calling it only makes a coroutine. A sync wrapper of an async function does more."""
    while isinstance(function, partial):
        function = function.func
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def open_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Its signature, without whatever a partial has bound, which is not the model's to set."""
    if isinstance(function, partial):
        # A copy, since `update_wrapper` makes `inspect` overlook the bound arguments.
        function = partial(function.func, *function.args, **function.keywords)
    signature = inspect.signature(function)
    partials = [layer for layer in layers_of(function) if isinstance(layer, partial)]
    bound = {name for layer in partials for name in layer.keywords}
    return signature.replace(
        parameters=[each for each in signature.parameters.values() if each.name not in bound]
    )


def check_callback(label: str, function: object, *arguments: str) -> None:
    """Raise TypeError now if a user's `function` could not be called with these `arguments`."""
    problem = f"{label} must be a function that takes ({', '.join(arguments)})."
    if not callable(function):
        raise TypeError(problem)
    try:
        inspect.signature(function, follow_wrapped=False).bind(*arguments)
    except TypeError:
        raise TypeError(problem) from None
    except ValueError:
        pass  # Some built-ins have no signature.


def names_taken_by(function: Callable[..., Any], offered: Collection[str]) -> list[str]:
    """Which of a tool's arguments a predicate or a key function takes. Raises ValueError."""
    parameters = inspect.signature(function).parameters.values()
    for parameter in parameters:
        is_variadic = parameter.kind in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
        if (
            parameter.name not in offered
            and parameter.default is parameter.empty
            and not is_variadic
        ):
            raise ValueError(
                f"takes `{parameter.name}`, but it is called with the tool's arguments by name: "
                f"{', '.join(offered) or 'none'}"
            )
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return list(offered)
    return [parameter.name for parameter in parameters if parameter.name in offered]


def _is_bare_partial(function: Any) -> bool:
    return isinstance(function, partial) and not hasattr(function, "__name__")


def layers_of(function: Any) -> Iterator[Any]:
    """`function`, then what it calls, and so on inwards."""
    yield function
    if isinstance(function, partial):
        yield from layers_of(function.func)
    elif inspect.ismethod(function):
        yield from layers_of(function.__func__)
    elif hasattr(function, "__wrapped__"):
        yield from layers_of(function.__wrapped__)
    elif inspect.isfunction(type(function).__call__):
        yield from layers_of(type(function).__call__)
