"""Resolves annotations that were written as strings."""

import inspect
import typing
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any


class Scope:
    """The names that a function's annotations can see.

    Python keeps no record of the locals around a definition. They are found on the stack if the
    code that defined the function is still running, and else only in the function's closure.
    """

    def __init__(self, function: Any) -> None:
        self._globals: dict[str, Any] = getattr(function, "__globals__", {})
        self._locals = _closure(function) | _enclosing_locals(function) | _type_parameters(function)

    def resolve(self, annotation: Any) -> Any:
        """`annotation` with no strings left in it. Raises TypeError."""
        holder = SimpleNamespace(__annotations__={"value": annotation})
        return _hints(holder, self._globals, self._locals)["value"]

    def class_hints(self, cls: type) -> dict[str, Any]:
        """The resolved annotations of a class and its bases. Raises TypeError."""
        is_neighbour = cls.__module__ == self._globals.get("__name__")
        names = dict(self._globals) if is_neighbour else {}
        if is_neighbour and "<locals>" in cls.__qualname__:
            names |= self._locals
        names |= _enclosing_locals(cls) | _type_parameters(cls) | {cls.__name__: cls}
        names |= {name: value for name, value in vars(cls).items() if isinstance(value, type)}
        return _hints(cls, None, names)


def _hints(
    owner: Any, global_names: dict[str, Any] | None, local_names: Mapping[str, Any]
) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, global_names, local_names, include_extras=True)
    except (NameError, AttributeError, SyntaxError) as error:
        raise TypeError(
            f"an annotation cannot be resolved ({error}); define or import what it names at the "
            "top level of the module, before the tool and not under TYPE_CHECKING"
        ) from error


def _closure(function: Any) -> dict[str, Any]:
    if not inspect.isfunction(function):
        return {}
    names = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            names[name] = cell.cell_contents
        except ValueError:
            continue  # Not assigned yet.
    return names


def _enclosing_locals(definition: Any) -> dict[str, Any]:
    names: dict[str, Any] = {}
    qualified_name = getattr(definition, "__qualname__", "")
    frame = inspect.currentframe() if "." in qualified_name else None
    while frame is not None:
        same_module = frame.f_globals.get("__name__") == definition.__module__
        if same_module and qualified_name.startswith(f"{frame.f_code.co_qualname}."):
            names = dict(frame.f_locals) | names
        frame = frame.f_back
    return names


def _type_parameters(definition: Any) -> dict[str, Any]:
    return {variable.__name__: variable for variable in getattr(definition, "__type_params__", ())}
